"""Words a race, and decides which of the three rules it belongs to."""

from collections.abc import Iterator

from cuda_lsp.detect.kernel.races import Race, is_warp_level, races
from cuda_lsp.execute.kernels import Subject
from cuda_lsp.execute.values import Site
from cuda_lsp.fixes.proposals import Proposal
from cuda_lsp.rules.check import Alarm
from cuda_lsp.rules.kernel import repairs
from cuda_lsp.rules.kernel.elements import array_of
from cuda_lsp.rules.kernel.manuals import DATA_RACE, MISSING_BARRIER, MISSING_WARP_SYNC
from cuda_lsp.rules.kernel.wording import VERBS, given, in_own_file, notes, places_of, thread
from cuda_lsp.rules.rule import Rule

_DOING = {"read": "reading", "write": "writing", "update": "updating", "atomic": "updating"}
_DONE = {"read": "read", "write": "written", "update": "updated", "atomic": "updated atomically"}


def race_alarms(subject: Subject, active: frozenset[str]) -> Iterator[Alarm]:
    if active.isdisjoint(rule.name for rule in (MISSING_BARRIER, MISSING_WARP_SYNC, DATA_RACE)):
        return
    for race in races(subject, DATA_RACE.name in active):
        rule = _rule(race)
        first, second = _parting(race)
        at, accesses = in_own_file(second), (race.first.access, race.second.access)
        related = notes(subject, at, *((access.site, f"{_DONE[access.kind]} here") for access in accesses))
        is_next_round = race.can_be_ordered and repairs.is_next_round(first, second, race)
        message = given(subject, race.witness) + "in the next round, " * is_next_round + _account(race, rule)
        fixes = _fixes(subject, race, rule, first, second) if at is second else ()
        yield Alarm(rule, at.place, message, related, fixes, places_of(race.merged))


def _rule(race: Race) -> Rule:
    if not (race.is_shared and race.can_be_ordered):
        return DATA_RACE
    return MISSING_WARP_SYNC if race.reach == "lanes" and is_warp_level(race) else MISSING_BARRIER


def _parting(race: Race) -> tuple[Site, Site]:
    """The two accesses, or the calls that lead to them, in the innermost function that runs both."""
    pairs = list(zip(race.first.access.site.chain(), race.second.access.site.chain(), strict=False))
    return next((pair for pair in pairs if pair[0].node is not pair[1].node), pairs[-1])


def _account(race: Race, rule: Rule) -> str:
    a, b = race.first.access, race.second.access
    one, other = (thread(race.witness, touch.thread, touch.trace, race.reach == "blocks") for touch in race[:2])
    place = array_of(race.witness.run, b).element(race.second.offset)
    if a.kind == b.kind == "atomic":
        return f"{one} and {other} both update {place}, and a `_block` atomic does not protect against other blocks"
    if a.site.node is b.site.node and a.kind == b.kind and not race.can_be_ordered:
        if a.kind == "update":
            return f"{one} and {other} both update {place} with no atomic, so one of the updates may be lost"
        return f"{one} and {other} write different values to {place}, so either may win"
    between = {
        MISSING_BARRIER: "no barrier is between",
        MISSING_WARP_SYNC: "the lanes of a warp need not move together",
    }
    why = between.get(rule, "nothing orders two blocks" if race.reach == "blocks" else between[MISSING_BARRIER])
    if not b.writes:
        return f"{other} may read {place} before {one} has written it, since {why}"
    return f"{other} {VERBS[b.kind]} {place} while {one} may still be {_DOING[a.kind]} it, since {why}"


def _fixes(subject: Subject, race: Race, rule: Rule, first: Site, second: Site) -> tuple[Proposal, ...]:
    if race.can_be_ordered:
        return repairs.barrier(subject.project, race, first, second, rule is MISSING_WARP_SYNC)
    are_updates = race.first.access.kind == race.second.access.kind == "update"
    return repairs.atomic(subject.project, race.second.access) if are_updates else ()
