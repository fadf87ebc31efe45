"""Barriers that some threads of a block come to, while others go on without them."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.detect.kernel.evidence import Trial, Witness, believed, identity, is_free
from cuda_lsp.execute import lanes
from cuda_lsp.execute.kernels import HEAVY, Run, Subject
from cuda_lsp.execute.lanes import Mask, np
from cuda_lsp.execute.scenarios import MIXED, ROUND, SMALL, Scenario, solve
from cuda_lsp.execute.trace import Access, Barrier, Comparison, Rejoin, Trace, Unseen
from cuda_lsp.execute.values import GUESS, Site, inputs_of
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import parts_of
from cuda_lsp.syntax import nodes


class Divergence(NamedTuple):
    barrier: Site
    cause: Site
    """The condition on which the threads part."""
    waiting: int
    skipping: int | None
    """A thread that comes to the barrier, and one that does not. None if data decides."""
    witness: Witness
    merged: tuple[Site, ...]
    """The other barriers that the condition keeps threads from."""

    @property
    def sites(self) -> tuple[Site, ...]:
        return (self.barrier,)

    @property
    def suspicion(self) -> str:
        return f"`{self.cause.text}` may keep some threads from this barrier"

    @property
    def key(self) -> Hashable:
        return identity(self.cause)


def divergences(subject: Subject) -> list[Divergence]:
    """One divergence for each condition, at the first barrier that it keeps threads from.

    Today's callers may all pass sizes that hide a fault, so the launcher is also run alone. Only faults that rest on
    its inputs are taken from that run. A branch on data has none, and so `_may_be_padded` need not be asked again.
    """
    found = [
        one
        for one in _of_launch(subject)
        if believed(subject, one, one.skipping is not None or not _may_be_padded(subject, one.cause))
    ]
    if found or subject.usual is None or not _has_barrier_at_risk(subject.usual.first):
        return found
    alone = subject.alone()
    return [] if alone is subject else [one for one in _of_launch(alone) if one.witness.inputs]


def _may_be_padded(subject: Subject, test: Site) -> bool:
    """Whether a bound in a loop is rounded, so that all threads may take equally many rounds whatever the data is."""
    cx = Context(subject.project, test.unit)
    bounds = (node.right for node in test.node.find(nodes.Binary) if node.operator in ("<", ">="))
    return bool(test.node.enclosing(nodes.Loop)) and any(_rounds(p) for bound in bounds for p in parts_of(cx, bound))


def _rounds(part: nodes.Node) -> bool:
    """`round_up(n, 32)`, `(n + 31) / 32 * 32` or `(n + 31) & ~31`."""
    if not isinstance(part, nodes.Binary):
        return isinstance(part, nodes.Call) and guesses.ROUNDS_TO_A_MULTIPLE.search(part.name) is not None
    inner = {getattr(node, "operator", "") for node in part.walk()}
    return (part.operator == "*" and "/" in inner) or (part.operator == "&" and "~" in inner)


def _has_barrier_at_risk(trace: Trace) -> bool:
    """Whether a barrier stands in a branch or a loop whose conditions tell threads apart."""
    sites = {event.site for event in trace.events if type(event) is Barrier}
    barriers = {link.node for site in sites for link in site.chain()}
    statements = (test.enclosing(nodes.Statement) for test in trace.divergent if barriers)
    holders = (
        s.enclosing(nodes.Loop) if isinstance(s, nodes.If) and any(s.find(nodes.Jump)) else s for s in statements
    )
    return any(barrier.is_within(holder) for holder in holders for barrier in barriers)


def _of_launch(subject: Subject) -> list[Divergence]:
    run = subject.usual
    if run is None:
        return []
    found, trial = _in_run(run), Trial(subject, _in_run)
    is_open = any(type(event) is Barrier and event.control for event in run.first.events)
    is_open = is_open and (not subject.is_heavy or _has_barrier_at_risk(run.first))
    if is_open and not found and (small := subject.run(SMALL)):
        found = [one for one in _in_run(small) if len(one.witness.inputs) == 1]
    return [one for one in found if believed(subject, one, _is_shown(trial, one))] or (
        _with_one_item(subject, run) if is_open else []
    )


def _with_one_item(subject: Subject, run: Run) -> list[Divergence]:
    """Runs a grid-stride loop with one item. Any block may be the one where the items end, and then it is the first."""
    barriers = [event.site.node for event in run.first.events if type(event) is Barrier]
    for test in (event for event in run.first.events if type(event) is Comparison):
        loop, inputs = test.site.node.parent, test.bound.inputs
        is_open = inputs and is_free(inputs) and inputs.isdisjoint(test.own.inputs)
        if is_open and isinstance(loop, nodes.Loop) and any(barrier.is_within(loop) for barrier in barriers):
            ones = Scenario(run.scenario.style, run.scenario.size, run.scenario.chosen | dict.fromkeys(inputs, 1))
            scenario = solve(subject.conditions, ones, inputs)
            least = subject.run_in(scenario) if scenario else None
            return [one for one in (_in_run(least) if least else ()) if one.cause.node is test.site.node]
    return []


def _is_shown(trial: Trial, found: Divergence) -> bool:
    inputs = found.witness.inputs
    if any(one.kind == "wrapped" for one in inputs):
        return False
    # A member of a struct of parameters is as free as a parameter, even if we do not see it being filled in.
    if not inputs or (len(inputs) == 1 and (is_free(inputs) or all(one.owner for one in inputs))):
        return True
    return trial.always(found, (MIXED,) if is_free(inputs) else (ROUND, MIXED))


def _in_run(run: Run) -> list[Divergence]:
    found: dict[Hashable, Divergence] = {}
    if any(type(event) is Barrier for event in run.first.events):
        traces = run.ends() if run.first.steps <= HEAVY or _has_barrier_at_risk(run.first) else [run.first]
        for one in (one for trace in traces for one in _in_block(run, trace)):
            found.setdefault(one.key, one)
    return list(found.values())


def _in_block(run: Run, trace: Trace) -> Iterator[Divergence]:
    for at, event in enumerate(trace.events):
        if type(event) is Rejoin and (skipping := _going_on(trace, at, event)) is not None:
            barrier, *others = _skipped(trace, event)
            thread = lanes.first(skipping) if event.cause.certainty == "decided" else None
            inputs = inputs_of(event.cause.condition)
            # A block's size or a type that is left to the caller may be any, so our sample is as good as another.
            inputs = inputs.difference(GUESS.inputs, *(extent.inputs for extent in run.launch.block)) or inputs
            witness, merged = Witness(run, trace, inputs), tuple([other.site for other in others])
            yield Divergence(barrier.site, event.cause.site, lanes.first(barrier.mask), thread, witness, merged)


def _skipped(trace: Trace, rejoin: Rejoin) -> list[Barrier]:
    barriers = (event for event in trace.events if type(event) is Barrier)
    return [one for one in barriers if any(b.fork is rejoin.cause.fork for b in one.path)] or [rejoin.barrier]


def _going_on(trace: Trace, at: int, rejoin: Rejoin) -> Mask:
    """The threads that skip the barrier and then do some work. Those with nothing left to do count as returned."""
    skipping, is_decided = rejoin.mask, rejoin.cause.certainty == "decided"
    if is_decided and _skips_a_round(rejoin) and not _is_paired(trace, at, rejoin):
        return skipping
    for end, event in enumerate(trace.events[at + 1 :], at + 1):
        if not isinstance(event, (Access, Barrier, Unseen)) or not lanes.count(working := event.mask & skipping):
            continue
        if type(event) is Barrier and is_decided and not lanes.count(event.mask & rejoin.barrier.mask):
            continue  # It may be the twin of the one that they skipped.
        if type(event) is Unseen and (event.is_gap or not event.waits):
            continue
        if not is_decided and any(branch.certainty != "uniform" for branch in event.doubts) and type(event) is Access:
            continue  # The same data may keep them from this too.
        return None if is_decided and _is_paired(trace, end, rejoin) else working
    return None


def _skips_a_round(rejoin: Rejoin) -> bool:
    """Whether the barrier is under a branch inside a loop, in which the threads that skip it stay."""
    branch = rejoin.cause.site.node.parent
    is_inside = isinstance(branch, nodes.If) and rejoin.barrier.site.node.is_within(branch)
    return (
        is_inside
        and branch is not None
        and branch.enclosing(nodes.Loop) is not None
        and not any(branch.find(nodes.Jump))
    )


def _is_paired(trace: Trace, end: int, rejoin: Rejoin) -> bool:
    """Whether whole warps have taken different ways, on which they may have waited equally often."""
    warps = np.flatnonzero(rejoin.barrier.mask) // trace.warp
    if np.isin(np.flatnonzero(rejoin.mask) // trace.warp, warps).any():
        return False
    one, other = lanes.first(rejoin.barrier.mask), lanes.first(rejoin.mask)
    lead = 0
    for event in trace.events[:end]:
        if type(event) is Barrier:
            lead += int(event.mask[one]) - int(event.mask[other])
        elif type(event) is Unseen and event.waits and event.mask[other] and not event.mask[one]:
            return True
    return lead == 0
