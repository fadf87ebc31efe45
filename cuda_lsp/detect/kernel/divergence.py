"""Barriers that some threads of a block come to, while others go on without them."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from cuda_lsp.detect.kernel.candidates import Candidate, Witness, identity
from cuda_lsp.execute import lanes, structure
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.lanes import Mask
from cuda_lsp.execute.trace import Access, Barrier, Rejoin, Trace, Unseen
from cuda_lsp.execute.values import GUESS, PURE, Site, Taint, inputs_of


@dataclass(eq=False)
class Divergence(Candidate):
    """Its site is the first barrier that some threads skip."""

    rejoin: Rejoin
    waiting: int
    skipping: int | None
    """A thread that comes to the barrier, and one that does not. None if data decides."""
    skipped: tuple[Site, ...]
    """All the barriers that the condition keeps threads from."""
    moments: tuple[int, ...]
    """The positions in the trace at which the threads that skipped it go on."""

    @property
    def condition(self) -> Site:
        return self.rejoin.cause.site

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.skipped

    @property
    def suspicion(self) -> str:
        return f"`{self.condition.text}` may keep some threads from this barrier"

    @property
    def key(self) -> Hashable:
        return identity(self.condition)

    @property
    def causes(self) -> tuple[Hashable, ...]:
        return (self.key,)

    @property
    def related_inputs(self) -> Taint:
        return PURE

    def is_reached_in(self, run: Run) -> bool:
        """Where the threads part all the same and only have no work left, the run says nothing against the fault."""
        rejoins = (event for trace in run.traces for event in trace.events if type(event) is Rejoin)
        return super().is_reached_in(run) and all(each.cause.site.node is not self.condition.node for each in rejoins)


def has_barrier_at_risk(trace: Trace) -> bool:
    """Whether a barrier stands in a branch or a loop whose conditions tell threads apart."""
    return structure.may_be_skipped({event.site for event in trace.events if type(event) is Barrier}, trace.divergent)


def divergences(run: Run) -> Iterator[Divergence]:
    if any(type(event) is Barrier for event in run.first.events):
        untaken = () if run.is_heavy else run.untaken_ways
        may_differ = has_barrier_at_risk(run.first) or any(structure.guards_calls(*way) for way in untaken)
        for trace in run.ends() if may_differ or run.is_small else [run.first]:
            yield from _in_block(run, trace)


def _in_block(run: Run, trace: Trace) -> Iterator[Divergence]:
    for at, event in enumerate(trace.events):
        if type(event) is not Rejoin:
            continue
        is_decided = event.cause.certainty == "decided"
        going_on = _next_work(trace, at, event)
        if is_decided and structure.skips_one_iteration(event.cause.site, event.barrier.site):
            going_on = {at: event.mask, **going_on}
        if going_on:
            barriers = _skipped(trace, event)
            skipping = lanes.first(going_on[min(going_on)]) if is_decided else None
            inputs = inputs_of(event.cause.condition)
            # A block's size or a type that is left to the caller may be any, so our sample is as good as another.
            inputs = inputs.difference(GUESS.inputs, *(extent.inputs for extent in run.launch.block)) or inputs
            sites, waiting = tuple([barrier.site for barrier in barriers]), lanes.first(barriers[0].mask)
            yield Divergence(Witness(run, trace, inputs), sites[0], event, waiting, skipping, sites, tuple(going_on))


def _skipped(trace: Trace, rejoin: Rejoin) -> list[Barrier]:
    barriers = (event for event in trace.events if type(event) is Barrier)
    return [one for one in barriers if any(b.fork is rejoin.cause.fork for b in one.path)] or [rejoin.barrier]


def _next_work(trace: Trace, at: int, rejoin: Rejoin) -> dict[int, Mask]:
    """Where threads that skip the barrier next do some work, and which. Those with none left count as returned."""
    is_decided = rejoin.cause.certainty == "decided"
    for end, event in enumerate(trace.events[at + 1 :], at + 1):
        if not isinstance(event, (Access, Barrier, Unseen)) or not lanes.count(working := event.mask & rejoin.mask):
            continue
        if type(event) is Barrier and is_decided and not lanes.count(event.mask & rejoin.barrier.mask):
            continue  # It may be the twin of the one that they skipped.
        if type(event) is Unseen and (event.is_gap or not event.waits):
            continue
        if not is_decided and any(branch.certainty != "uniform" for branch in event.doubts) and type(event) is Access:
            continue  # The same data may keep them from this too.
        return {end: working}
    return {}
