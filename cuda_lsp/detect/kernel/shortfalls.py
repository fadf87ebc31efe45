"""Grids that are rounded down, and so leave the last elements with no thread."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from cuda_lsp.detect.kernel.candidates import Candidate, Witness
from cuda_lsp.execute import structure
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.lanes import np
from cuda_lsp.execute.trace import Comparison, Trace, Unseen


@dataclass(eq=False)
class Shortfall(Candidate):
    """A grid that ends less than a block before the bound which the kernel tests its index against."""

    test: Comparison
    covered: int

    @property
    def suspicion(self) -> str:
        return f"the grid may end before `{self.site.text}` fails, and leave the rest with no thread"

    @property
    def causes(self) -> tuple[Hashable, ...]:
        return (Shortfall,)


def shortfalls(run: Run) -> Iterator[Shortfall]:
    if run.is_guessed or not any(_short_axes(run, run.first, test) for test in _tests(run.first)):
        return
    trace = run.last
    if trace.stopped or any(type(event) is Unseen and event.is_gap for event in trace.events):
        return
    tests = _tests(trace)
    for test in (test for test in tests if not test.doubts and test.mask.all()):
        furthest = max(int(other.own.value.max()) for other in tests if other.bound.value == test.bound.value)
        if any(furthest == trace.in_grid(axis).max() for axis in _short_axes(run, trace, test)):
            yield Shortfall(Witness(run, trace, test.bound.inputs), test.site, test, furthest + 1)


def _tests(trace: Trace) -> list[Comparison]:
    return [event for event in trace.events if type(event) is Comparison and event.operator in ("<", ">=")]


def _short_axes(run: Run, trace: Trace, test: Comparison) -> list[int]:
    """The axes whose index in the grid a branch tests, against a bound that lies just past the grid's end."""
    return [
        axis
        for axis, (blocks, threads) in enumerate(zip(run.grid, trace.block, strict=True))
        if blocks > 1
        and 0 < test.bound.value - blocks * threads < threads
        and test.bound.inputs <= run.launch.grid[axis].inputs
        and np.array_equal(test.own.value, trace.in_grid(axis))
        and not structure.is_loop_test(test.site)
    ]
