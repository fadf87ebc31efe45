"""The sizes for which a launch's extents pass the GPU's limits, or come to 0."""

from collections.abc import Callable, Iterator

from cuda_lsp.detect.needs import Failure, Need, last_that_holds
from cuda_lsp.execute.arithmetic import product, to_width
from cuda_lsp.execute.host import HostLaunch
from cuda_lsp.execute.scenarios import LARGE, Scenario, typical_value
from cuda_lsp.execute.terms import core_of, spelled, substituted
from cuda_lsp.execute.values import INT64, Input, Term, Value, inputs_of, number
from cuda_lsp.gpu.limits import MAX_BLOCK, MAX_GRID, MAX_THREADS_PER_BLOCK
from cuda_lsp.sema.types import DIM3
from cuda_lsp.sema.values import AXES

_POWERS = [2**bits for bits in range(31)]
_Extent = Callable[[int], int | None]


def too_large(launch: HostLaunch, is_amd: bool) -> Iterator[Need]:
    threads = product([to_width(extent, INT64) for extent in launch.block])
    limits: list[tuple[Failure, str, Value, int]] = [("block", "the block", threads, MAX_THREADS_PER_BLOCK)]
    if not is_amd:
        limits.append(("block", "the block's z", launch.block[2], MAX_BLOCK[2]))
        limits += [("grid", f"the grid's {AXES[axis]}", launch.grid[axis], MAX_GRID[axis]) for axis in (1, 2)]
    for failure, part, extent, limit in limits:
        for core, at in _by_its_core(extent, exactly=True):
            if (most := _threshold(at, limit)) is not None:
                yield Need(launch, core, "<=", most, failure, part, limit)


def empty(launch: HostLaunch) -> Iterator[Need]:
    for name, extents in (("grid", launch.grid), ("block", launch.block)):
        for axis, extent in zip(AXES, extents, strict=True):
            for core, at in _by_its_core(extent, exactly=False):
                if at(0) == 0 and (most := 0 if at(1) else _threshold(at, 0, _POWERS[:20])) is not None:
                    yield Need(launch, core, ">=", most + 1, "empty", f"the {name}'s {axis}")


def _by_its_core(extent: Value, exactly: bool) -> Iterator[tuple[Term, _Extent]]:
    """Yields an extent as a function of the one number that it is worked out from, if that number can be spelled."""
    inputs = inputs_of(extent)
    # A `dim3` that is handed in is the caller's choice, and no size.
    if any(typical_value(one) is not None or (one.owner and one.owner.type == DIM3) for one in inputs):
        return
    if isinstance(extent, Term) and inputs and spelled(core := core_of(extent)):
        count = Input("a count", "free")
        count.width = INT64 if exactly else core.width
        shape = substituted(extent, {core: count}, exactly)
        yield core, lambda value: number(Scenario(LARGE, 1, {count: value}).evaluate(shape))


def _threshold(at: _Extent, limit: int, trials: list[int] = _POWERS) -> int | None:
    """The last number whose extent stays within a limit. None unless all below it do, and none above."""

    def fits(value: int) -> bool:
        return (at(value) or 0) <= limit

    if fits(trials[-1]) or not fits(1):
        return None
    first = next(value for value in trials if not fits(value))
    return None if any(fits(value) for value in trials if value > first) else last_that_holds(fits, first // 2, first)
