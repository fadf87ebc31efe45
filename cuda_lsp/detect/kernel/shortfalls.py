"""Grids that are rounded down, and so leave the last elements with no thread."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.detect.kernel.evidence import Witness, index_of, is_free
from cuda_lsp.execute.kernels import Run, Subject
from cuda_lsp.execute.lanes import np
from cuda_lsp.execute.scenarios import ROUND
from cuda_lsp.execute.trace import Access, Comparison, Trace, Unseen
from cuda_lsp.execute.values import Site
from cuda_lsp.syntax import nodes


class Shortfall(NamedTuple):
    """A grid that ends less than a block before the bound which the kernel tests its index against."""

    test: Site
    covered: int
    bound: int
    witness: Witness


def shortfall(subject: Subject) -> Shortfall | None:
    run, launcher = subject.usual, subject.launch.site.frame.function
    # A launcher that looks at a remainder, or that launches again, may see to the tail itself.
    if run is None or subject.is_guessed or "%" in launcher.text or _is_one_of_several(subject):
        return None
    found = next(_shortfalls(run), None)
    if found is None or not found.witness.inputs:
        return found
    exact = subject.run(ROUND)
    return found if is_free(found.witness.inputs) and exact and not any(_shortfalls(exact)) else None


def _is_one_of_several(subject: Subject) -> bool:
    node, launcher = subject.launch.site.node, subject.launch.site.frame.function
    block = node.enclosing(nodes.Block)
    return node.enclosing(nodes.Loop) is not None or any(
        o is not node and o.is_within(block) for o in launcher.kernel_calls
    )


def _shortfalls(run: Run) -> Iterator[Shortfall]:
    trace = run.last
    if trace.stopped or any(type(event) is Unseen and event.is_gap for event in trace.events):
        return
    tests = [event for event in trace.events if type(event) is Comparison and event.operator in ("<", ">=")]
    for test in (test for test in tests if not test.doubts and test.mask.all()):
        bound = test.bound.value
        furthest = max(int(other.own.value.max()) for other in tests if other.bound.value == bound)
        for axis in range(3):
            index = trace.in_grid(axis)
            is_own = trace.block[axis] > 1 and np.array_equal(test.own.value, index) and furthest == index.max()
            is_loop = isinstance(test.site.node.enclosing(nodes.Statement), nodes.Loop)
            is_short = 0 < bound - (furthest + 1) < trace.block[axis] and run.grid[axis] > 1
            is_related = test.bound.inputs <= run.launch.grid[axis].inputs
            if is_own and not is_loop and is_short and is_related and _guards_all(trace, test):
                yield Shortfall(test.site, furthest + 1, bound, Witness(run, trace, test.bound.inputs))


def _guards_all(trace: Trace, test: Comparison) -> bool:
    """Whether no write comes before the test, as one would if the test were about a neighbour or a border."""
    before = trace.events[: index_of(test, trace.events)]
    return not any(type(event) is Access and event.writes for event in before)
