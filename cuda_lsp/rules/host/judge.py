"""Puts each question to the history of one function, and decides where a fault is shown.

A fault that lies wholly inside a helper is the helper's to report. A caller reports it only if it takes the caller's
arguments to show it.
"""

from collections.abc import Hashable, Iterator
from itertools import takewhile

from cuda_lsp.detect.host.footprints import Footprints
from cuda_lsp.detect.host.logic import TooComplex
from cuda_lsp.detect.host.order import Order
from cuda_lsp.detect.host.run import history_of
from cuda_lsp.execute.values import Site
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import arm_is_taken, arms_around
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import functions
from cuda_lsp.rules.check import Alarm, Note
from cuda_lsp.rules.host import lifetimes, manuals, ordering, sides
from cuda_lsp.rules.host.wording import Fault
from cuda_lsp.rules.kernel.manuals import UNINITIALIZED_READ
from cuda_lsp.rules.memory import spaces
from cuda_lsp.rules.memory.direction import DIRECTION
from cuda_lsp.rules.memory.sides import HOST_ACCESS, HOST_POINTER
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.source import Anchor, Directive
from cuda_lsp.syntax.units import Function

_QUESTIONS = {
    lifetimes.late_uses: manuals.USE_AFTER_FREE,
    lifetimes.lost: manuals.MEMORY_LEAK,
    lifetimes.unwritten: UNINITIALIZED_READ,
    ordering.missing_waits: manuals.MISSING_SYNCHRONIZE,
    ordering.races: manuals.STREAM_RACE,
    ordering.spoiled_captures: manuals.ILLEGAL_IN_CAPTURE,
    sides.host_accesses: HOST_ACCESS,
    sides.host_pointers: HOST_POINTER,
    sides.wrong_directions: DIRECTION,
}


def judge(project: Project, function: Function) -> Iterator[Alarm]:
    for fault in _faults(project, function):
        chain = fault.at.chain()
        if any(_key(fault) in map(_key, _faults(project, helper)) for helper in _helpers_around(fault)):
            continue
        if fault.rule in spaces.CHECK.rules and any(_has_quick_alarm(project, fault.rule, site) for site in chain):
            continue
        if fault.others and _may_be_in_two_builds(project, fault.at, fault.others[0][0]):
            continue
        shown = chain[0]
        places = [(fault.at, fault.here), *fault.others]
        notes = [Note(site.place, text) for site, text in places]
        notes += [Note(call.place, "through this call") for site, _ in places for call in site.chain()[:-1]]
        related = {note.place: note for note in reversed(notes) if note.place != shown.place}
        yield Alarm(fault.rule, shown.place, fault.message, tuple(related.values())[::-1], fault.fixes)


@query
def _faults(project: Project, function: Function) -> tuple[Fault, ...]:
    history = history_of(project, function)
    if history is None:
        return ()
    settings, order, footprints = project.settings(function.source.path), Order(history), Footprints(history)
    asked = [question for question, rule in _QUESTIONS.items() if rule.runs_under(settings)]
    try:
        return tuple(fault for question in asked for fault in question(order, footprints))
    except TooComplex:
        return ()


def _has_quick_alarm(project: Project, rule: Rule, site: Site) -> bool:
    """Whether the quick check of memory spaces, which runs no code, already reports the rule at a site."""
    at = site.place
    places = (alarm.place for alarm in _quick_alarms(project, at.anchor) if alarm.rule is rule)
    return any(place.first < at.last and at.first < place.last for place in places)


@query
def _quick_alarms(project: Project, anchor: Anchor) -> tuple[Alarm, ...]:
    contexts = (Context(project, function) for function in functions(project, anchor))
    return tuple(alarm for cx in contexts for alarm in spaces.CHECK.run(cx) if isinstance(alarm, Alarm))


def _helpers_around(fault: Fault) -> list[Function]:
    """The helpers that may show the fault when run by themselves: those whose call holds both of its ends.

    A leak ends at an exit of whichever function is run, so every helper on the way to its allocation counts.
    """
    chain = fault.at.chain()
    if fault.others and fault.rule is not manuals.MEMORY_LEAK:
        pairs = zip(chain[:-1], fault.others[0][0].chain()[:-1], strict=False)
        common_calls = sum(1 for _ in takewhile(lambda pair: pair[0].node is pair[1].node, pairs))
        chain = chain[: common_calls + 1]
    return [site.frame.function for site in chain[1:]]


def _may_be_in_two_builds(project: Project, one: Site, other: Site) -> bool:
    """Whether each end has an `#if` of its own, and one of those is undecided. A build may choose between them."""
    ours, theirs = _arms_to(one), _arms_to(other)
    is_parted = not (ours <= theirs or theirs <= ours)
    return is_parted and any(arm_is_taken(project, arm) is None for arm in ours ^ theirs)


def _arms_to(site: Site) -> set[Directive]:
    """The `#if` arms within functions, around a site and the calls that lead to it."""
    return {
        arm
        for place in [link.place for link in site.chain()]
        for arm in arms_around(place.anchor.source.arm_at(place.start))
        if arm.start > place.anchor.start
    }


def _key(fault: Fault) -> Hashable:
    return fault.rule.name, fault.at.place
