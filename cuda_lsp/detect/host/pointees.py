"""What the operands of a step point into, where all paths agree on the kind of memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuda_lsp.execute.host import shared
from cuda_lsp.execute.host.origins import Origin, origin_of
from cuda_lsp.execute.host.placement import runs_on_host
from cuda_lsp.execute.host.resources import buffers_of
from cuda_lsp.execute.host.trace import HostTrace, Operand, Step, Use
from cuda_lsp.execute.host.unseen import may_reassign
from cuda_lsp.execute.values import Buffer, Site


class Misuse(NamedTuple):
    """A step uses memory of a kind that it cannot take."""

    use: Use
    origins: tuple[Origin, ...]
    """One for each allocation or declaration that the pointer may come from. All are in one space."""
    inner: Site | None = None
    """For a launch, the kernel's access."""

    @property
    def site(self) -> Site:
        return self.use.step.site

    @property
    def origin(self) -> Origin:
        return self.origins[0]


def misuses(step: Step, operand: Operand, is_wrong: Callable[[Origin], bool]) -> Iterator[Misuse]:
    """Yields one misuse if all that an operand may point into is wrong. Most operands are cleared before any condition
    is worked out, and before any function is run that does not allocate.
    """
    suspects = (origin for buffer in buffers_of(operand.value) for origin in suspected_origins(step.trace, buffer))
    if any(map(is_wrong, suspects)) and not step.is_guessed and runs_on_host(step.site):
        uses = step.uses_of(operand)
        origins = sure_origins(uses)
        if origins and all(map(is_wrong, origins)):
            yield Misuse(uses[0], origins)


def suspected_origins(trace: HostTrace, buffer: Buffer) -> tuple[Origin, ...]:
    if origin := origin_of(buffer):
        return (origin,)
    holder = shared.shared_pointer(trace, buffer)
    return shared.allocated_into(trace.project, holder) if holder else ()


def sure_origins(uses: list[Use]) -> tuple[Origin, ...]:
    """The origins of the buffers that one operand may refer to. Empty unless all are known, and share a space."""
    found: list[Origin] = []
    for use in uses:
        if not (origins := _origins(use)):
            return ()
        found += origins
    return tuple(found) if len({origin.space for origin in found}) == 1 else ()


def _origins(use: Use) -> tuple[Origin, ...] | None:
    trace, buffer = use.step.trace, use.buffer
    if (origin := origin_of(buffer)) is None:
        holder = shared.shared_pointer(trace, buffer)
        return shared.only_origins(trace.project, holder) if holder else None
    first = trace.uses[buffer][0]
    if first.mode == "make" and (first.step.is_guessed or not trace.logic.both(first.when, use.when)):
        return None
    # Code that was not followed may have given a variable at file scope another value since.
    holders = shared.holders_of(trace, buffer) if any(map(may_reassign, trace.between(first.step, use.step))) else ()
    others = (shared.only_origins(trace.project, holder) for holder in holders)
    is_kept = all(stored and all(other.space == origin.space for other in stored) for stored in others)
    return (origin,) if is_kept else None
