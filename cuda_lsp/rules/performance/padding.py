"""Finds the padding of a shared array that ends a bank conflict, by running the kernel again with it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.detect.costs import requests
from cuda_lsp.detect.costs.accesses import Key, Measure, measures_in
from cuda_lsp.detect.kernel.candidates import identity
from cuda_lsp.execute import lanes
from cuda_lsp.execute.device import Device
from cuda_lsp.execute.kernels import Run, Subject
from cuda_lsp.execute.trace import Access, Trace
from cuda_lsp.execute.values import Value, number
from cuda_lsp.gpu.limits import DEFAULT_SHARED
from cuda_lsp.ir import ops
from cuda_lsp.lints.footprint import footprint
from cuda_lsp.lints.instances import instances
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.sema.members import size_of
from cuda_lsp.sema.types import DOUBLE, Type
from cuda_lsp.sema.values import number as constant
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Extent, Node, Var
from cuda_lsp.syntax.units import Function

_MOST_BYTES = 32
"""The most padding that one row is given."""


class Padding(NamedTuple):
    extent: Expr
    """The array's last extent, which the padding is added to."""
    elements: int
    ends: frozenset[Key]
    """The accesses whose conflicts the padding ends."""


class _Padded(Device):
    """Runs a block with longer rows in one array."""

    def __init__(self, subject: Subject, run: Run, var: Var, elements: int) -> None:
        super().__init__(subject.project, run.launch, (0, 0, 0), {})
        self._var, self._elements = var, elements
        self.row = self.added = 0
        """The bytes of a row as it was, and of its padding."""

    def static(self, op: ops.Static, of: Type | None) -> Value:
        return super().static(op, self._padded(of) if op.var is self._var and of else of)

    def _padded(self, of: Type) -> Type:
        if of.element and of.element.kind == "array":
            return of._replace(element=self._padded(of.element))
        if not of.length or not (size := size_of(self.project, of.element)):
            return of
        self.row, self.added = of.length * size, self._elements * size
        return of._replace(length=of.length + self._elements)


def padding_for(var: Var, conflicts: Sequence[Measure], subjects: Sequence[Subject]) -> Padding | None:
    """The least padding that ends the most of an array's conflicts, and makes none of its launches slower."""
    extents = [step.size for step in var.type.derived if isinstance(step, Extent)] if var.type else []
    if len(extents) < 2 or extents[0] is None or not var.uses:
        return None
    if not all(_names_an_element(use, len(extents)) for use in var.uses):
        return None
    runs = {each.subject: each.run for each in conflicts}
    trials = [
        *runs.items(),
        *((subject, subject.usual) for subject in subjects if subject.usual and subject not in runs),
    ]
    wanted = {identity(each.site) for each in conflicts}
    kernels = {(subject.project, run.launch.instance.function) for subject, run in trials}
    best = None
    for elements in (1, 2, 4, 8, 16, 32):
        outcomes = [_try(subject, run, var, elements) for subject, run in trials]
        if None not in outcomes and all(
            _fits_in_every_instance(project, kernel, var, extents[0], elements) for project, kernel in kernels
        ):
            ends = frozenset(wanted.difference(*filter(None, outcomes)))
            if len(ends) > (len(best.ends) if best else 0):
                best = Padding(extents[0], elements, ends)
        if best and best.ends == wanted:
            break
    return best


def _names_an_element(use: Node, dimensions: int) -> bool:
    """Whether a use reaches one element only. Code that keeps an address may count on contiguous rows."""
    for _ in range(dimensions):
        if not isinstance(use.parent, nodes.Index) or use.parent.base is not use:
            return False
        use = use.parent
    if not (isinstance(use.parent, nodes.Unary) and use.parent.operator == "&"):
        return True
    address: Node = use.parent
    while isinstance(address.parent, nodes.Cast):
        address = address.parent
    return isinstance(address.parent, nodes.Index) or getattr(address.parent, "operator", "") == "*"


def _try(subject: Subject, run: Run, var: Var, elements: int) -> set[Key] | None:
    """The accesses that still conflict. None if the padding does harm."""
    machine = _Padded(subject, run, var, elements)
    trace = machine.run_kernel()
    old, new = list(_accesses(run.first, var)), list(_accesses(trace, var))
    if not old:
        return set()
    if not 0 < machine.added <= _MOST_BYTES or len(old) != len(new) or not _fits(subject, run, old[0], new[0]):
        return None
    if not all(_is_same_element(a, b, machine.row, machine.added) for a, b in zip(old, new, strict=True)):
        return None
    before, after = (_of_array(measures_in(subject, run, each), var) for each in (run.first, trace))
    if sum(each.total for each in after.values()) > sum(each.total for each in before.values()):
        return None
    return {key for key, each in after.items() if each.is_costly}


def _accesses(trace: Trace, var: Var) -> Iterator[Access]:
    return (access for access in trace.accesses() if access.buffer and access.buffer.var is var)


def _of_array(found: dict[Key, Measure], var: Var) -> dict[Key, Measure]:
    return {key: each for key, each in found.items() if each.access.buffer and each.access.buffer.var is var}


def _fits(subject: Subject, run: Run, old: Access, new: Access) -> bool:
    """Whether the kernel's static shared memory stays within what a block may have."""
    assert old.buffer and new.buffer
    instance, before, after = run.launch.instance, number(old.buffer.size), number(new.buffer.size)
    memory = footprint(subject.project, instance.function, instance.bindings)
    if memory is None or before is None or after is None:
        return False
    return max(memory.shared.size, before) + after - before <= DEFAULT_SHARED


def _fits_in_every_instance(project: Project, kernel: Function, var: Var, extent: Expr, elements: int) -> bool:
    """Also in the instances that no run has shown. A type that is not known is taken to be as large as `double`."""
    home = unit_of(var)
    for given in map(dict, instances(project, kernel) if kernel.templates else ()):
        bindings = tuple(
            (each.name, given.get(each.name) or (DOUBLE if each.kind == "type-parameter" else None))
            for each in kernel.templates
        )
        memory = footprint(project, kernel, bindings)
        sizes = [part.layout.size for part in memory.shared.parts if part.place == home.place(var)] if memory else []
        row = constant(Context(project, home, bindings if home is kernel else ()), extent)
        if not (memory and sizes and row) or memory.shared.size + sum(sizes) // row * elements > DEFAULT_SHARED:
            return False
    return True


def _is_same_element(old: Access, new: Access, row: int, added: int) -> bool:
    """Whether an access stays within its row, and keeps the alignment that its width needs."""
    size = old.size or 1
    if added % requests.instruction_width(size):
        return False
    if old.offset is None or new.offset is None:
        return old.offset is new.offset
    is_moved = (new.offset != old.offset + old.offset // row * added) | (old.offset % row + size > row)
    return not lanes.count(old.mask & is_moved)
