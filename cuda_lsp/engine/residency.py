"""How much of an SM each launched size of each instance of a kernel fills."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.engine.instances import Compiled, instance_name, instances_of, may_be
from cuda_lsp.engine.kernels import KernelReport
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK, warp_size
from cuda_lsp.gpu.occupancy import Occupancy, occupancy
from cuda_lsp.gpu.targets import Target
from cuda_lsp.lints.bounds import Bounds, bounds_of
from cuda_lsp.lints.footprint import MemoryFootprint, footprint
from cuda_lsp.lints.launches import Kernel
from cuda_lsp.project.project import Project
from cuda_lsp.project.targets import targets_of
from cuda_lsp.sema.values import volume

_MOST_REGISTERS = 255
"""For one thread."""


class Residency(NamedTuple):
    target: Target
    instance: str
    bounds: Bounds | None
    footprint: MemoryFootprint | None
    threads: int | None
    """The threads of a block: those of the launch, or else the launch bound."""
    is_launched: bool
    """Whether `threads` comes from a launch."""
    dynamic_shared: int | None
    compiled: Compiled | None

    @property
    def static_shared(self) -> tuple[int, bool]:
        """The bytes of static shared memory, and whether the figure is exact rather than a lower bound."""
        if self.compiled and self.compiled.shared_bytes is not None:
            return self.compiled.shared_bytes, True
        return (self.footprint.shared.size, self.footprint.shared.exact) if self.footprint else (0, False)

    @property
    def shared(self) -> tuple[int, bool]:
        size, is_exact = self.static_shared
        return size + (self.dynamic_shared or 0), is_exact and self.dynamic_shared is not None

    @property
    def local(self) -> tuple[int, bool]:
        """The bytes of local memory, and whether ptxas gave that figure.

        Without it the declared arrays are counted, though they may be kept in registers, and registers may spill.
        """
        if self.compiled and self.compiled.local_bytes is not None:
            return self.compiled.local_bytes, True
        return self.footprint.local.size if self.footprint else 0, False

    @property
    def is_upper_bound(self) -> bool:
        return not (self.compiled and self.shared[1] and self.is_launched)

    @property
    def occupancy(self) -> Occupancy | None:
        """The occupancy at `threads`. If that is unknown, it is the best that a compiled kernel can reach."""
        if self.threads:
            return self._at(self.threads)
        return max((found for _, found in self.curve() if self.compiled), key=lambda each: each.fraction, default=None)

    @property
    def is_limit_sure(self) -> bool:
        """Whether nothing that is not known may be a tighter limit than those that `occupancy` names."""
        found = self.occupancy
        if found is None or not found.blocks:
            return found is not None
        if not self.shared[1] or self.target.is_amd:
            return False
        worst = found if self.compiled else occupancy(self.target, self.threads or 0, self.shared[0], _MOST_REGISTERS)
        return worst is not None and worst.blocks == found.blocks

    def curve(self) -> list[tuple[int, Occupancy]]:
        """The occupancy at each block size that the launch bound allows, with all else unchanged."""
        warp, most = warp_size(self.target), (self.bounds and self.bounds.threads) or MAX_THREADS_PER_BLOCK
        sizes = range(warp, min(most + warp - 1, MAX_THREADS_PER_BLOCK) + 1, warp)
        return [(threads, found) for threads in sizes if (found := self._at(threads))]

    def _at(self, threads: int) -> Occupancy | None:
        return occupancy(self.target, threads, self.shared[0], self.compiled.registers if self.compiled else None)


def residencies(project: Project, report: KernelReport, compiled: Sequence[Compiled]) -> list[Residency]:
    """Returns a row for each target, launched size and compiled instance. Each target has at least one."""
    own, found = instances_of(project, report.function, compiled), list[Residency]()
    for target in targets_of(project, report.function.source.path):
        with project.for_arch(target.number):
            found += _on_target(project, report, target, [each for each in own if each.target == target])
    return list(dict.fromkeys(found))


def _on_target(project: Project, report: KernelReport, target: Target, own: list[Compiled]) -> Iterator[Residency]:
    generic = Kernel(report.function)
    sizes = dict.fromkeys((each.kernel or generic, volume(each.block), each.dynamic_shared) for each in report.sizes)
    unlaunched = [each for each in own if not any(may_be(each, kernel) for kernel, _, _ in sizes)]

    def row(kernel: Kernel, threads: int | None, shared: int | None, instance: Compiled | None) -> Residency:
        bounds, name = bounds_of(project, *kernel), instance.instance if instance else instance_name(kernel)
        block = threads or (bounds.threads if bounds else None)
        return Residency(target, name, bounds, footprint(project, *kernel), block, bool(threads), shared, instance)

    for kernel, threads, shared in sorted(sizes, key=lambda size: (size[1] is None, size[1], size[2] or 0)):
        fitting: Sequence[Compiled | None] = [each for each in own if may_be(each, kernel)]
        yield from (row(kernel, threads, shared, each) for each in fitting or [None])
    yield from (row(generic, None, None, each) for each in unlaunched)
    if not sizes and not own:
        yield row(generic, None, None, None)


def headline(rows: Sequence[Residency]) -> Residency:
    """Picks the row that represents a target: its largest known launch, of the instance with most registers."""
    return max(
        rows,
        key=lambda row: (row.is_launched, row.threads or 0, row.compiled.registers if row.compiled else 0, row.shared),
    )


def percentage(fraction: float, is_upper_bound: bool) -> str:
    return f"{'at most ' if is_upper_bound and fraction else ''}{fraction:.0%}"


def limits(names: Sequence[str], is_sure: bool) -> str:
    """Names what limits an occupancy, with a question mark if registers or shared memory may limit it sooner."""
    return ", ".join(names) + "?" * (not is_sure) if names else "-"


def target_names(names: Sequence[str]) -> str:
    """Joins the names of targets briefly, as in `sm_80,86,90`."""
    return ",".join(name.removeprefix("sm_") if at else name for at, name in enumerate(dict.fromkeys(names)))
