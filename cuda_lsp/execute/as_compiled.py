"""Runs a kernel as the compiler sees it: with its arguments, its place in the grid and all of memory unknown."""

from functools import cache
from typing import NamedTuple

from cuda_lsp.api import device
from cuda_lsp.execute.device import Device, KernelLaunch
from cuda_lsp.execute.state import CHOSEN_BY_DATA, Branch
from cuda_lsp.execute.trace import AccessKind
from cuda_lsp.execute.values import UINT32, Address, Known, Pointer, Site, Unknown, Value, number
from cuda_lsp.ir.ops import Variable
from cuda_lsp.project.project import Project
from cuda_lsp.sema.types import UNSIGNED
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Node

_RUN_TIME = "a value that only the run has"


class ArrayUse(NamedTuple):
    site: Site
    subscript: Value | None
    writes: bool
    rounds: tuple[Branch, ...]
    """The tests of the loops around it that have a run-time bound, one for each round that has begun."""


class AsCompiled(Device):
    def __init__(self, project: Project, launch: KernelLaunch) -> None:
        one = (Known(1, UINT32),) * 3
        arguments = tuple(Unknown(_RUN_TIME, 0, each.variable.type) for each in launch.instance.parameters)
        super().__init__(project, launch._replace(arguments=arguments, block=one), (0, 0, 0), {})
        self.uses: dict[Variable, list[ArrayUse]] = {}
        self._is_uncapped = cache(_is_uncapped)

    def built_in(self, name: str, axis: int) -> Value:
        return Unknown(_RUN_TIME, 0, UNSIGNED)

    def access(
        self, kind: AccessKind, address: Value, node: Node, value: Value | None = None, block_scope: bool = False
    ) -> Value:
        if type(address) is not Pointer:
            return Unknown(address.reason if type(address) is Unknown else "a pointer that is not known", 0)
        var = address.buffer.var
        may_be_folded = var is not None and var.init is not None and number(address.offset) is not None
        return Unknown("an element of a table" if may_be_folded else _RUN_TIME, 0, address.type)

    def local_access(self, address: Address, node: Node, writes: bool, value: Value) -> Value:
        if type(address.cell) is Variable and address.cell.is_array and not address.path and self.state.alive:
            rounds = tuple([branch for branch in self.state.doubts if self._is_open_loop(branch)])
            self.uses.setdefault(address.cell, []).append(ArrayUse(self.site(node), address.subscript, writes, rounds))
        return value

    def _is_open_loop(self, branch: Branch) -> bool:
        return is_run_time(branch.condition, True) and self._is_uncapped(branch.site.node)


def is_run_time(value: Value | None, in_a_loop: bool) -> bool:
    return type(value) is Unknown and (value.reason == _RUN_TIME or (in_a_loop and value.reason == CHOSEN_BY_DATA))


def _is_uncapped(test: Node) -> bool:
    """Whether it is the test of a loop that the compiler cannot unroll in full, as it can `i < 8 && i < n`."""
    loop = test.parent
    if not (isinstance(loop, nodes.Loop) and test is loop.condition):
        return False
    held = [name.var.init for name in test.find(nodes.Name) if name.var and name.var.init]
    parts = (node for expr in (test, *held) for node in expr.walk())
    is_capped = any(
        getattr(node, "operator", "") in ("&&", "%", "&") or isinstance(node, nodes.Choice) or _is_minimum(node)
        for node in parts
    )
    return not is_capped and not any(jump.keyword == "break" for jump in loop.body.find(nodes.Jump))


def _is_minimum(node: Node) -> bool:
    operator = device.OPERATORS.get(node.name) if isinstance(node, nodes.Call) else None
    return operator is not None and operator.name in ("min", "fmin")
