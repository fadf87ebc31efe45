"""Two accesses to the same bytes, one of them a write, that nothing orders.

A block's barrier orders its threads, a warp operation the lanes that it names, and only a wait of the grid two blocks.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

from cuda_lsp.detect.kernel import flags, overlaps
from cuda_lsp.detect.kernel.evidence import Trial, Witness, believed, identity, index_of, is_free, is_sure
from cuda_lsp.detect.kernel.overlaps import Words
from cuda_lsp.detect.kernel.warp_order import WarpOrder
from cuda_lsp.execute import lanes
from cuda_lsp.execute.device import ATOMIC_RESULT
from cuda_lsp.execute.kernels import HEAVY, Run, Subject
from cuda_lsp.execute.lanes import Lanes, Mask, np
from cuda_lsp.execute.scenarios import MIXED, ROUND, SMALL
from cuda_lsp.execute.trace import Access, Barrier, Consumption, Event, Sketch, Trace, Unseen, WarpOperation
from cuda_lsp.execute.values import GUESS, Buffer, Site, Unknown, label_of, number
from cuda_lsp.gpu.limits import FIRST_WITHOUT_LOCKSTEP
from cuda_lsp.syntax.nodes import Binary, Loop, Name, Node

Reach = Literal["lanes", "warps", "blocks"]
"""How far apart two threads are."""
_MOST_PAIRS = 600
"""Of the pairs of accesses that collide in one buffer and interval, so many are examined. The rest are not proved."""
_MOST_INPUTS = 5
_MOST_ALIKE = 8
"""How many races are kept for any two places in the source."""


class Touch(NamedTuple):
    access: Access
    thread: int
    trace: Trace

    @property
    def offset(self) -> int:
        offset = self.access.offset
        return offset if type(offset) is int else int(offset[self.thread])


class Race(NamedTuple):
    first: Touch
    second: Touch
    """In the order of the run. They are the same access if many threads make it at once."""
    reach: Reach
    witness: Witness
    merged: frozenset[Site] = frozenset()
    """The accesses of all the races with the same cause."""
    is_proved: bool = True
    """False if it may well be harmless, in a way that the run cannot tell."""

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.first.access.site, self.second.access.site

    @property
    def suspicion(self) -> str:
        return f"threads may race on `{self.second.access.site.text}`"

    @property
    def key(self) -> Hashable:
        """Where inputs go into a global address, it is the same race only if the same two threads collide."""
        is_open = self.witness.inputs and not self.is_shared
        threads = (self.first.thread, self.second.thread, self.second.trace.index) if is_open else ()
        return tuple(map(identity, self.sites)), self.reach, threads, self.is_proved

    @property
    def is_shared(self) -> bool:
        return self.first.access.buffer is not None and self.first.access.buffer.space == "shared"

    @property
    def can_be_ordered(self) -> bool:
        """Whether a barrier between the two would mend it."""
        return self.reach != "blocks" and self.first.access is not self.second.access


class _Entry(NamedTuple):
    access: Access
    mask: Mask
    warp_steps: int
    """The warp operations that came before it."""
    trace: Trace


def races(subject: Subject, between_blocks: bool) -> list[Race]:
    """The races to report: at most one for each interval between barriers, and one for each other buffer."""
    run = subject.usual
    if run is None or run.has_twin_threads:
        return []
    question = partial(races_in, only_shared=subject.is_guessed, between_blocks=between_blocks)
    trial, reported = Trial(subject, question), dict[Hashable, Race]()
    sites: dict[Hashable, set[Site]] = {}
    for race in question(run):
        if _is_ordered_by_lockstep(subject, race):
            continue
        if (cause := _cause(race)) not in reported and believed(subject, race, _is_shown(subject, trial, race)):
            reported[cause] = race
        sites.setdefault(cause, set()).update(race.sites)
    return [race._replace(merged=frozenset(sites[cause])) for cause, race in reported.items()]


def races_in(run: Run, only_shared: bool = False, between_blocks: bool = True) -> list[Race]:
    found = [race for trace in _unlike_blocks(run, only_shared) for race in _in_block(run, trace, only_shared)]
    return found + list(_between_blocks(run)) if between_blocks and not only_shared else found


def _is_ordered_by_lockstep(subject: Subject, race: Race) -> bool:
    """Whether it is among the lanes of a warp, in code that is only for GPUs on which they move together."""
    if race.reach != "lanes" or not race.can_be_ordered or (race.is_shared and not is_warp_level(race)):
        return False
    targets = subject.project.settings(race.first.access.site.chain()[0].place.path).targets
    is_old = bool(targets) and all(target.number < FIRST_WITHOUT_LOCKSTEP for target in targets)
    return is_old or subject.project.platform.is_amd


def _unlike_blocks(run: Run, only_first: bool) -> list[Trace]:
    """The blocks to search within: all of a small grid, and else the first, and those that go another way."""
    first = run.first
    if only_first or first.steps > HEAVY:
        return [first]
    if run.is_small:
        return run.ends()
    spaces = {access.buffer.space for access in first.accesses() if access.buffer}
    has_shared = "shared" in spaces or "__shared__" in run.launch.instance.function.words
    others = [*run.neighbours(), run.last] if has_shared else run.neighbours()
    return [first, *run.unlike_the_first(others)]


def _cause(race: Race) -> Hashable:
    if race.is_shared and race.can_be_ordered:
        events = race.second.trace.events
        before = events[: index_of(race.second.access, events)]
        return next((event.site.node for event in reversed(before) if type(event) is Barrier), None)
    return race.first.access.buffer


def _is_shown(subject: Subject, trial: Trial, race: Race) -> bool:
    inputs = race.witness.inputs
    if not race.is_proved:
        return False
    if any(one.kind == "wrapped" for one in inputs | race.first.access.control | race.second.access.control):
        return False
    if race.is_shared and race.first.access.size is race.second.access.size is None:
        inputs -= GUESS.inputs  # A template's type may well have the size that we guess.
    if any(one.kind == "assumed" for one in inputs):
        return False
    if _may_be_an_overflow(race) and trial.is_refuted(race, trial.others((SMALL,))):
        return False
    if inputs:
        if not (race.is_shared or is_free(inputs)) or len(inputs) > _MOST_INPUTS:
            return False
        # A block that follows a mixed sample may be one warp, and never come to the race.
        if not trial.always(race, (MIXED, ROUND) if race.is_shared else (MIXED,)):
            return False
        # A stride is far larger than the extents inside it, which no style of samples makes it.
        scenario = race.witness.run.scenario
        larger = (subject.varied(scenario, one, scenario.number(one) * 64) for one in inputs if len(inputs) > 1)
        return not trial.is_refuted(race, chain(trial.others((ROUND,)), larger))
    # The addresses are fixed, but with other inputs the threads may take other ways, past other barriers.
    own = _waits(race.witness.trace)
    is_decided = bool(race.first.access.control or race.second.access.control) and not race.is_shared
    others = (run for run in trial.others((MIXED, ROUND)) if is_decided or not _waits(run.first) <= own)
    return not trial.is_refuted(race, others)


def _may_be_an_overflow(race: Race) -> bool:
    """Whether two arrays that are carved from dynamic shared memory may overlap only because a sample is too large."""
    a, b = race.first.access, race.second.access
    is_carved = a.buffer is not None and a.buffer.var is not None and "extern" in a.buffer.var.qualifiers
    return is_carved and a.writes and b.writes and a.site.node is not b.site.node and bool(a.control or b.control)


def _waits(trace: Trace) -> set[object]:
    waiting = (e for e in trace.events if isinstance(e, (Barrier, WarpOperation)) or (type(e) is Unseen and e.waits))
    return {event.site.node for event in waiting if not (type(event) is Unseen and event.is_gap)}


def _may_order(event: Event, before: Event | None, has_atomics: bool) -> bool:
    """Whether code other than a barrier may make threads wait: what we cannot see, a fence with a flag, or a lock."""
    return (type(event) is Unseen and event.waits) or flags.may_wait_on_a_flag(event, before, has_atomics)


def _intervals(trace: Trace) -> Iterator[list[_Entry]]:
    """The accesses between one barrier and the next, of the threads that came through the first."""
    entries: list[_Entry] = []
    present, warp_steps, before, has_atomics = None, 0, None, flags.has_atomics(trace)
    for event in trace.events:
        if isinstance(event, Access):
            if event.buffer and event.offset is not None and _is_evidence(event, False):
                entries.append(
                    _Entry(event, event.mask if present is None else event.mask & present, warp_steps, trace)
                )
        elif type(event) is WarpOperation:
            warp_steps += 1
        elif type(event) is Barrier or _may_order(event, before, has_atomics):
            yield entries
            entries, present = [], event.mask if type(event) is Barrier else present
        before = event
    yield entries


def _is_evidence(access: Access, between_blocks: bool) -> bool:
    """Whether an access can prove a race. Under a branch on data, only a count or a flag is meant for many threads."""
    if not access.doubts or (is_sure(access.doubts) and not between_blocks):
        return True
    conditions = [branch.condition for branch in access.doubts]
    is_elected = any(type(condition) is Unknown and condition.reason == ATOMIC_RESULT for condition in conditions)
    is_elected = is_elected or any(_is_a_turn(branch.site.node) for branch in access.doubts)
    is_opaque = any(branch.certainty == "opaque" for branch in access.doubts)
    is_for_many = any(branch.certainty == "varying" for branch in access.doubts)
    is_flag = between_blocks and number(access.value) is not None
    is_count = (access.kind in ("update", "atomic") or is_flag) and type(access.offset) is int
    return is_count and is_for_many and not (is_elected or is_opaque)


def _is_a_turn(test: Node) -> bool:
    """Whether it is for equality with the counter of a loop around it, by which threads take turns."""
    sides = (test.left, test.right) if isinstance(test, Binary) and test.operator == "==" else ()
    declared = (side.var.parent for side in sides if isinstance(side, Name) and side.var)
    return any(each and isinstance(each.parent, Loop) and each is not each.parent.body for each in declared)


def _by_buffer(entries: Sequence[_Entry]) -> Iterator[list[_Entry]]:
    """Groups accesses by buffer, and drops the groups that only read or that are atomic for the whole device."""
    groups: dict[Buffer | None, list[_Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.access.buffer, []).append(entry)
    for group in groups.values():
        if {e.access.kind for e in group} not in ({"read"}, {"atomic"}) or any(e.access.block_scope for e in group):
            yield group


def _touched(entries: list[_Entry]) -> list[Words]:
    word = overlaps.word_size([entry.access for entry in entries])
    return [overlaps.words_of(entry.access, entry.mask, word) for entry in entries]


def _in_block(run: Run, trace: Trace, only_shared: bool) -> Iterator[Race]:
    order = WarpOrder(trace)
    for interval in _intervals(trace):
        found: list[Race] = []
        for entries in _by_buffer(interval):
            buffer = entries[0].access.buffer
            is_wanted = buffer and (buffer.space == "shared" or not only_shared)
            if is_wanted and (touched := overlaps.contested(_touched(entries))):
                by_warp = [each._replace(owners=each.threads // trace.warp) for each in touched]
                by_lane = [
                    each._replace(words=order.apart(each.words, each.threads, entry.warp_steps))
                    for entry, each in zip(entries, touched, strict=True)
                ]
                found += [*_among(run, entries, by_warp, "warps", None), *_among(run, entries, by_lane, "lanes", order)]
        at = {id(entry.access): position for position, entry in enumerate(interval)} if found else {}
        yield from sorted(found, key=lambda r: (r.reach == "lanes", r.second.access.writes, at[id(r.second.access)]))


def _between_blocks(run: Run) -> Iterator[Race]:
    own = _before_grid_waits(run.first)
    if run.is_small:
        groups = [run.ends()[1:]]
    else:
        rivals = run.neighbours() if any(entry.access.writes for entry in own) else []
        if rivals and run.has_fixed_grid and run.first.steps <= HEAVY:
            rivals += [run.last]
        groups = [[rival] for rival in dict.fromkeys(rivals) if rival is not run.first]
    for others in groups:
        numbers = {trace: at for at, trace in enumerate((run.first, *others))}
        for entries in _by_buffer([*own, *(entry for trace in others for entry in _before_grid_waits(trace))]):
            by_block = [
                each._replace(owners=np.full(len(each.threads), numbers[entry.trace]))
                for entry, each in zip(entries, _touched(entries), strict=True)
            ]
            yield from _among(run, entries, by_block, "blocks", None)


def _among(
    run: Run, entries: list[_Entry], touched: list[Words], reach: Reach, order: WarpOrder | None
) -> Iterator[Race]:
    """The races among the accesses to one buffer. The words of each have the owners that `reach` calls for."""
    touched, examined = overlaps.contested(touched), 0
    alike: Counter[Hashable] = Counter()
    for one, other in overlaps.collisions(touched):
        earlier, later = entries[one], entries[other]
        places = earlier.access.site.node, later.access.site.node
        if alike[places] >= _MOST_ALIKE or not _conflict(earlier, later, reach):
            continue
        firsts, seconds = overlaps.colliding(touched[one], touched[other])
        if (examined := examined + 1) > _MOST_PAIRS:
            yield _race(run, earlier, int(firsts[0]), later, int(seconds[0]), reach)._replace(is_proved=False)
            return
        harmful = ~_are_harmless(earlier, firsts, later, seconds)
        if order and earlier.warp_steps != later.warp_steps:
            harmful &= ~order.orders(firsts, earlier.warp_steps, seconds, later.warp_steps)
        if lanes.count(harmful):
            proved = harmful & ~_may_be_harmless(earlier, firsts, later, seconds, reach)
            is_proved = bool(lanes.count(proved))
            at = lanes.first(proved if is_proved else harmful)
            alike[places] += is_proved
            yield _race(run, earlier, int(firsts[at]), later, int(seconds[at]), reach)._replace(is_proved=is_proved)


def _race(run: Run, earlier: _Entry, first: int, later: _Entry, second: int, reach: Reach) -> Race:
    a, b = earlier.access, later.access
    witness = Witness(run, earlier.trace, a.inputs | b.inputs)
    return Race(Touch(a, first, earlier.trace), Touch(b, second, later.trace), reach, witness)


def _before_grid_waits(trace: Trace) -> list[_Entry]:
    """The accesses to global memory up to the first thing that may make blocks wait for one another."""
    entries: list[_Entry] = []
    before, has_atomics = None, flags.has_atomics(trace)
    for event in trace.events:
        if type(event) is Access:
            if (
                event.buffer
                and event.buffer.space != "shared"
                and event.offset is not None
                and _is_evidence(event, True)
            ):
                entries.append(_Entry(event, event.mask, 0, trace))
        elif type(event) is Unseen and event.is_gap and not (event.doubts and has_atomics):
            pass  # Skipped iterations wait as those before them did, which was for no other block.
        elif (type(event) is Barrier and event.grid_wide) or _may_order(event, before, has_atomics):
            break
        before = event
    return entries


def _conflict(earlier: _Entry, later: _Entry, reach: Reach) -> bool:
    """Whether two accesses that collide can both happen, and need to be ordered."""
    a, b = earlier.access, later.access
    if (a.size is None) != (b.size is None) or (reach != "blocks" and not _are_compatible(a, b)):
        return False
    if reach == "lanes" and Sketch in (type(a), type(b)):
        return False
    if "atomic" not in (a.kind, b.kind):
        return True
    if a.kind == b.kind:
        return reach == "blocks" and (a.block_scope or b.block_scope)
    other = later if a.kind == "atomic" else earlier
    if other.access.kind != "read":
        return True
    if other.access.volatile:
        return False
    return other is later if a.buffer and a.buffer.space == "shared" else not _precedes_an_atomic(other)


def _precedes_an_atomic(read: _Entry) -> bool:
    """Whether a read may be the usual test before an atomic on its buffer, in this iteration of a loop or another."""
    own = [access for access in read.trace.accesses() if access.buffer is read.access.buffer]
    first = next(at for at, access in enumerate(own) if access.site.node is read.access.site.node)
    return any(access.kind == "atomic" for access in own[first:])


def _are_compatible(a: Access, b: Access) -> bool:
    """Whether whatever leads to one of them leads to the other too. Two unknown conditions may exclude each other."""
    one, other = ({(branch.fork, branch.taken) for branch in access.doubts} for access in (a, b))
    return one <= other or other <= one


def _of(values: Lanes, threads: Lanes) -> Lanes:
    return np.full(len(threads), values) if type(values) is int else values[threads]


def _labels(access: Access) -> Lanes:
    return label_of(access.value) if access.value else None


def _are_harmless(earlier: _Entry, firsts: Lanes, later: _Entry, seconds: Lanes) -> Mask:
    """For pairs of threads, whether both write the same value, or the reader has written there itself."""
    a, b = earlier.access, later.access
    if a.kind == b.kind == "write" or _sets_bits(a, b):
        one, other = _labels(a), _labels(b)
        if one is not None and other is not None:
            return _of(one, firsts) == _of(other, seconds)
    if a.kind == "write" and b.kind == "read" and earlier.trace is later.trace:
        # If the writers disagree, that is the race to report.
        return a.mask[seconds] & (_of(a.offset, seconds) == _of(a.offset, firsts))
    return np.zeros(len(firsts), "bool")


def _sets_bits(a: Access, b: Access) -> bool:
    """Setting the same bits twice loses nothing."""
    return a.site.node is b.site.node and getattr(a.site.node.parent, "operator", "") in ("|=", "&=")


def _may_be_harmless(earlier: _Entry, firsts: Lanes, later: _Entry, seconds: Lanes, reach: Reach) -> Mask:
    """For pairs of threads, whether both may be writing the same, or the reader of global memory may drop the value."""
    a, b = earlier.access, later.access
    # Code that declares memory volatile takes care of its order, but for the lockstep of a warp, which is gone.
    if a.volatile and b.volatile and reach != "lanes" and not a.kind == b.kind != "read":
        return np.ones(len(firsts), "bool")
    if a.buffer and a.buffer.space != "shared" and "read" in (a.kind, b.kind):
        return ~(_users(earlier)[firsts] if a.kind == "read" else _users(later)[seconds])
    are_writes = a.kind == b.kind == "write"
    is_on_data = are_writes and reach == "blocks" and bool(a.doubts and b.doubts)
    is_one_statement = _sets_bits(a, b) or (are_writes and a.site.node is b.site.node)
    return np.full(len(firsts), is_on_data or (is_one_statement and (_labels(a) is None or _labels(b) is None)))


def _users(read: _Entry) -> Mask:
    """The threads that use what they read. Code often clamps an index to stay in bounds, and drops the value."""
    events, users = read.trace.events, np.zeros(read.trace.threads, "bool")
    at = index_of(read.access, events)
    for event in events[at:]:
        if type(event) is Consumption and at in event.reads:
            users |= event.mask
    return users


def is_warp_level(race: Race) -> bool:
    """Whether a race among lanes is in code that is written for warps, so that it wants a warp's barrier."""
    a, b = race.first.access, race.second.access
    if a.volatile or b.volatile or b.writes or any(type(event) is WarpOperation for event in race.first.trace.events):
        return True
    warps = (len(np.unique(np.flatnonzero(access.mask) // race.first.trace.warp)) for access in (a, b))
    return any(count in (1, lanes.count(access.mask)) for count, access in zip(warps, (a, b), strict=True))
