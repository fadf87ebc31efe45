"""The local arrays of a kernel that an index keeps out of registers.

Registers have no addresses, so an array lives in them only if the compiler can tell every index. The kernel is
therefore run as the compiler sees it. ptxas still turns a few such accesses to a small array into chains of selects, so
an array counts only past `_SURELY_IN_MEMORY`.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from cuda_lsp.detect.kernel.candidates import identity
from cuda_lsp.execute.as_compiled import ArrayUse, AsCompiled, is_run_time
from cuda_lsp.execute.device import KernelLaunch
from cuda_lsp.execute.values import Site, number
from cuda_lsp.ir.ops import Variable
from cuda_lsp.project.project import Project
from cuda_lsp.sema.members import size_of
from cuda_lsp.sema.types import Type

_SURELY_IN_MEMORY = ((16, 8), (8, 16), (6, 32), (4, 48), (2, 96), (1, 256))
"""Pairs of a weight of accesses, and the elements from which ptxas 13.0 leaves an array in memory on every target."""
_IN_A_LOOP, _BY_ITS_COUNTER = 4, 3
"""The weight of an access in each of the two rounds that are run of a loop with a run-time bound. Others weigh 1."""


class LocalArray(NamedTuple):
    variable: Variable
    size: int | None
    """The array's size in bytes."""
    site: Site
    """The first access whose index is no constant."""


def arrays_in_memory(project: Project, launch: KernelLaunch) -> Iterator[LocalArray]:
    machine = AsCompiled(project, launch)
    machine.run_kernel()
    for variable, uses in machine.uses.items():
        if not variable.node or variable.node.kind != "variable" or all(use.writes for use in uses):
            continue
        of, weighed = machine.sized.get(variable, variable.type), list(_weighed(uses))
        weight, elements = sum(each for _, each in weighed), _elements(of)
        if any(weight >= least and elements >= fewest for least, fewest in _SURELY_IN_MEMORY):
            yield LocalArray(variable, size_of(project, of), weighed[0][0])


def _elements(of: Type | None) -> int:
    lengths = []
    while of and of.kind == "array":
        lengths.append(of.length or 0)
        of = of.element
    return prod(lengths)


def _weighed(uses: list[ArrayUse]) -> Iterator[tuple[Site, int]]:
    """Yields the accesses whose index is unknown at compile time, each with its weight.

    An index that the run knows is such a one too, if it changes between the rounds of a loop with a run-time bound.
    """
    by_round: dict[tuple[object, ...], tuple[ArrayUse, set[int | None]]] = {}
    for use in uses:
        if is_run_time(use.subscript, bool(use.rounds)):
            yield use.site, _IN_A_LOOP if use.rounds else 1
        elif use.rounds and number(use.subscript) is not None:
            key = identity(use.site), use.writes, *(branch.fork for branch in use.rounds)
            by_round.setdefault(key, (use, set()))[1].add(number(use.subscript))
    for key, (use, subscripts) in by_round.items():
        earlier = by_round.get(key[:-1])
        if earlier and earlier[1] != subscripts:
            yield use.site, 2 * _BY_ITS_COUNTER
