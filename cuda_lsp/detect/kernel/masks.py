"""Warp operations whose mask disagrees with the lanes that make them."""

from collections.abc import Hashable
from typing import NamedTuple

from cuda_lsp.detect.kernel.evidence import Trial, Witness, believed, identity, is_free, is_sure
from cuda_lsp.execute import lanes
from cuda_lsp.execute.kernels import HEAVY, Run, Subject
from cuda_lsp.execute.lanes import Mask, np
from cuda_lsp.execute.scenarios import MIXED, ROUND, SMALL
from cuda_lsp.execute.trace import Barrier, Trace, WarpOperation
from cuda_lsp.execute.values import UINT64, Site


class WrongMask(NamedTuple):
    site: Site
    mask: int
    thread: int
    """A caller that the mask leaves out, or else a thread that it names."""
    waits_at: Site | None
    """Where a thread that the mask names goes instead. None if the mask leaves out a caller."""
    witness: Witness

    @property
    def sites(self) -> tuple[Site, ...]:
        return (self.site,)

    @property
    def suspicion(self) -> str:
        return f"the mask of `{self.site.text}` may name other lanes than make the call"

    @property
    def key(self) -> Hashable:
        return identity(self.site)


def wrong_masks(subject: Subject) -> list[WrongMask]:
    run, trial = subject.usual, Trial(subject, wrong_masks_in)
    return [one for one in (wrong_masks_in(run) if run else ()) if believed(subject, one, _is_shown(trial, one))]


def _is_shown(trial: Trial, found: WrongMask) -> bool:
    inputs = found.witness.inputs
    return not inputs or (is_free(inputs) and trial.always(found, (ROUND, MIXED, SMALL)))


def wrong_masks_in(run: Run) -> list[WrongMask]:
    found: dict[Hashable, WrongMask] = {}
    if not any(type(event) is WarpOperation for event in run.first.events):
        return []
    for trace in run.ends() if run.first.steps <= HEAVY else [run.first]:
        for at, event in enumerate(trace.events):
            if type(event) is WarpOperation and is_sure(event.doubts) and (one := _judged(run, trace, at, event)):
                found.setdefault(one.site.node, one)
    return list(found.values())


def _judged(run: Run, trace: Trace, at: int, event: WarpOperation) -> WrongMask | None:
    warp = trace.warp
    if event.members is None or (
        type(event.members.value) is int and event.members.value == 2**warp - 1 and event.mask.all()
    ):
        return None
    rank = np.arange(trace.threads, dtype="uint32")
    members = lanes.cast(lanes.spread(event.members.value, UINT64, trace.threads), UINT64)
    witness = Witness(run, trace, event.members.inputs | event.control)
    if lanes.count(left_out := event.mask & (members >> rank % warp & 1 == 0)):
        thread = lanes.first(left_out)
        return WrongMask(event.site, int(members[thread]), thread, None, witness)
    named = np.bitwise_or.reduceat(np.where(event.mask, members, 0), np.arange(0, trace.threads, warp))[rank // warp]
    absent = ~event.mask & (named >> rank % warp & 1 == 1)
    if not lanes.count(absent) or _may_call_elsewhere(trace, event, absent):
        return None
    # Lanes that run to the kernel's end are not waited for. Those that stop at a barrier never get there.
    barriers = (later for later in trace.events[at:] if type(later) is Barrier and is_sure(later.doubts))
    barrier = next((later for later in barriers if lanes.count(later.mask & absent)), None)
    thread = lanes.first(barrier.mask & absent) if barrier else 0
    return WrongMask(event.site, int(named[thread]), thread, barrier.site, witness) if barrier else None


def _may_call_elsewhere(trace: Trace, event: WarpOperation, absent: Mask) -> bool:
    """Whether the absent lanes make a warp operation of their own. From sm_70 on, each side of a branch may."""
    others = (other for other in trace.events if type(other) is WarpOperation)
    return any(lanes.count(other.mask & absent) and not lanes.count(other.mask & event.mask) for other in others)
