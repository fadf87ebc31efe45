"""Chooses the launches by which a kernel is judged, or the shapes that are plausible where none is in sight."""

from collections.abc import Generator, Hashable, Iterator
from itertools import islice, zip_longest
from math import prod

from cuda_lsp.execute.host import HostLaunch
from cuda_lsp.execute.kernels import Subject
from cuda_lsp.execute.launchers import Launcher, launch_key, launchers_of
from cuda_lsp.execute.scenarios import RAGGED
from cuda_lsp.execute.values import (
    UINT32,
    ZERO,
    FunctionValue,
    Input,
    Known,
    Unknown,
    Value,
    inputs_of,
    number,
    site_of,
)
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK, WARP
from cuda_lsp.ir import ops
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.overloads import Candidate
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Extent, Name
from cuda_lsp.syntax.units import Function

MOST_LAUNCHES = 3
"""The most launches of one kernel that are run. Those that differ in block or template arguments are preferred."""
_MOST_TRIED = 8
_ROWS = ((256, 1, 1), (128, 1, 1), (64, 1, 1), (512, 1, 1), (1024, 1, 1), (32, 1, 1))
_TILES = ((32, 8, 1), (16, 16, 1), (32, 32, 1), (8, 8, 1), (32, 4, 1))


def subjects_of(cx: Context) -> list[Subject]:
    """Some of the kernel's launches, each run from as far up as a scenario can be found for."""
    seen: set[Hashable] = set()
    kin: dict[int, Subject] = {}
    found: list[Subject] = []
    others: list[Iterator[Subject]] = []
    for launcher in launchers_of(cx):
        others.append(_solvable(cx.project, cx.function, launcher, seen, kin))
        found += islice(others[-1], 1)
        if len(found) == MOST_LAUNCHES or (found and found[-1].is_heavy and not found[-1].is_one_warp):
            return found
    in_turn = (subject for row in zip_longest(*others) for subject in row if subject)
    return [*found, *islice(in_turn, MOST_LAUNCHES - len(found))]


def _solvable(
    project: Project, kernel: Function, launcher: Launcher, seen: set[Hashable], kin: dict[int, Subject]
) -> Generator[Subject, None, bool]:
    """Yields the launches that a scenario reaches and whose keys are not `seen`. Returns whether it reaches any."""
    is_reached = False
    own = {launch.site.place: launch for launch in launcher.launches}
    for caller in launcher.callers():
        if any(_knows_less(launch, own.get(launch.site.place)) for launch in caller.launches[:1]):
            continue
        is_reached |= yield from _solvable(project, kernel, caller, seen, kin)
        if is_reached and launcher.launches and all(launch_key(launch) in seen for launch in launcher.launches):
            break  # Another caller would only repeat them.
    if is_reached:
        return True  # What the callers never reach, the program never does.
    unlike = {launch_key(launch): launch for launch in reversed(launcher.launches)}
    launches = [launch for launch in launcher.launches if unlike[launch_key(launch)] is launch]
    for launch in sorted([*launches[:1], *launches[:0:-1]], key=_is_narrow)[:_MOST_TRIED]:
        if launch_key(launch) in seen:
            is_reached = True
        elif (subject := Subject(project, launch, kin=kin)).runs(kernel):
            is_reached = True
            seen.add(launch_key(launch))
            yield subject
    return is_reached


def _is_narrow(launch: HostLaunch) -> bool:
    """Whether its block is one warp at most, and so shows no race between warps."""
    return prod(number(extent) or MAX_THREADS_PER_BLOCK for extent in launch.block) <= WARP


def _knows_less(from_caller: HostLaunch, own: HostLaunch | None) -> bool:
    """Whether a caller only turns free inputs into the results of code that we cannot see."""

    def derived(launch: HostLaunch) -> int:
        return sum(any(one.kind == "derived" for one in inputs_of(extent)) for extent in (*launch.grid, *launch.block))

    is_whole = own is not None and type(own.kernel) is FunctionValue and not own.site.frame.function.head.template
    return own is not None and is_whole and derived(from_caller) > derived(own)


def guessed_subjects(project: Project, function: Function) -> Iterator[Subject]:
    """Yields a launch of a kernel or a device function for each common shape of a block, the most common first."""
    has_rows = "threadIdx.y" in function.text.replace(" ", "")
    site = site_of(function)
    is_kernel = function.space == "kernel"
    arguments = tuple(
        Input(var.name, "free") if is_kernel or (var.type and "*" in var.type.derived) else Unknown("a parameter")
        for var in function.parameters
    )
    for shape in _TILES if has_rows else _ROWS:
        block = tuple(Known(extent, UINT32) for extent in shape)
        grid = tuple(Known(-(-RAGGED.sizes[0] // extent) if extent > 1 else 1, UINT32) for extent in shape)
        kernel = FunctionValue(ops.Overloads((function.name,), (Candidate(function),)), _templates(function, block[0]))
        yield Subject(project, HostLaunch(site, (), kernel, grid, block, ZERO, ZERO, arguments, {}), True)


def _templates(function: Function, threads: Known) -> tuple[Type | Value | None, ...]:
    """A parameter that is the one extent of a shared array is taken for the block's size."""
    shared = [var.type.derived for var in function.variables if "__shared__" in var.qualifiers and var.type]
    sizes = [steps[0].size for steps in shared if len(steps) == 1 and isinstance(steps[0], Extent)]
    extents = {size.var for size in sizes if isinstance(size, Name)}
    return tuple(threads if var in extents and len(extents) == 1 else None for var in function.templates)
