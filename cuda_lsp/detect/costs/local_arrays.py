"""The local arrays of a kernel that an index keeps out of registers.

Registers have no addresses, so an array lives in them only if the compiler can tell every index. The kernel is
therefore run as the compiler sees it: with its arguments, its place in the grid and all of memory unknown. ptxas still
turns a few such accesses to a small array into chains of selects, so an array counts only past `_SURELY_IN_MEMORY`.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from cuda_lsp.api import device
from cuda_lsp.detect.kernel.evidence import identity
from cuda_lsp.execute.device import Device, KernelLaunch
from cuda_lsp.execute.state import CHOSEN_BY_DATA, Branch
from cuda_lsp.execute.trace import AccessKind
from cuda_lsp.execute.values import UINT32, Address, Known, Pointer, Site, Unknown, Value, number
from cuda_lsp.ir.ops import Variable
from cuda_lsp.project.project import Project
from cuda_lsp.sema.members import size_of
from cuda_lsp.sema.types import UNSIGNED, Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Node, Var

_SURELY_IN_MEMORY = ((16, 8), (8, 16), (6, 32), (4, 48), (2, 96), (1, 256))
"""Pairs of a weight of accesses, and the elements from which ptxas 13.0 leaves an array in memory on every target."""
_IN_A_LOOP, _BY_ITS_COUNTER = 4, 3
"""The weight of an access in each of the two rounds that are run of a loop with a run-time bound. Others weigh 1."""
_RUN_TIME = "a value that only the run has"


class LocalArray(NamedTuple):
    var: Var
    size: int | None
    """The array's size in bytes."""
    site: Site
    """The first access whose index is no constant."""


class _Use(NamedTuple):
    site: Site
    subscript: Value | None
    writes: bool
    rounds: tuple[Branch, ...]
    """The tests of the loops around it that have a run-time bound, one for each round that has begun."""


class _AsCompiled(Device):
    def __init__(self, project: Project, launch: KernelLaunch) -> None:
        one = (Known(1, UINT32),) * 3
        arguments = tuple(Unknown(_RUN_TIME, 0, each.variable.type) for each in launch.instance.parameters)
        super().__init__(project, launch._replace(arguments=arguments, block=one), (0, 0, 0), {})
        self.uses: dict[Variable, list[_Use]] = {}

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
            rounds = tuple(filter(_is_open_loop, self.state.doubts))
            self.uses.setdefault(address.cell, []).append(_Use(self.site(node), address.subscript, writes, rounds))
        return value


def arrays_in_memory(project: Project, launch: KernelLaunch) -> Iterator[LocalArray]:
    machine = _AsCompiled(project, launch)
    machine.run_kernel()
    for variable, uses in machine.uses.items():
        if not variable.node or variable.node.kind != "variable" or all(use.writes for use in uses):
            continue
        of, weighed = machine.sized.get(variable, variable.type), list(_weighed(uses))
        weight, elements = sum(each for _, each in weighed), _elements(of)
        if any(weight >= least and elements >= fewest for least, fewest in _SURELY_IN_MEMORY):
            yield LocalArray(variable.node, size_of(project, of), weighed[0][0])


def _elements(of: Type | None) -> int:
    lengths = []
    while of and of.kind == "array":
        lengths.append(of.length or 0)
        of = of.element
    return prod(lengths)


def _is_run_time(value: Value | None, in_a_loop: bool) -> bool:
    return type(value) is Unknown and (value.reason == _RUN_TIME or (in_a_loop and value.reason == CHOSEN_BY_DATA))


def _is_open_loop(branch: Branch) -> bool:
    """Whether it is the test of a loop that the compiler cannot unroll in full, as it can `i < 8 && i < n`."""
    test, loop = branch.site.node, branch.site.node.parent
    if not (isinstance(loop, nodes.Loop) and test is loop.condition and _is_run_time(branch.condition, True)):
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


def _weighed(uses: list[_Use]) -> Iterator[tuple[Site, int]]:
    """Yields the accesses whose index is unknown at compile time, each with its weight.

    An index that the run knows is such a one too, if it changes between the rounds of a loop with a run-time bound.
    """
    by_round: dict[tuple[object, ...], tuple[_Use, set[int | None]]] = {}
    for use in uses:
        if _is_run_time(use.subscript, bool(use.rounds)):
            yield use.site, _IN_A_LOOP if use.rounds else 1
        elif use.rounds and number(use.subscript) is not None:
            key = identity(use.site), use.writes, *(branch.fork for branch in use.rounds)
            by_round.setdefault(key, (use, set()))[1].add(number(use.subscript))
    for key, (use, subscripts) in by_round.items():
        earlier = by_round.get(key[:-1])
        if earlier and earlier[1] != subscripts:
            yield use.site, 2 * _BY_ITS_COUNTER
