"""Puts each question to the launches of one kernel."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice

from cuda_lsp import switches
from cuda_lsp.detect.kernel import bounds, coverage, unwritten
from cuda_lsp.detect.kernel.subjects import guessed, judged
from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.kernels import Subject
from cuda_lsp.rules.check import Alarm, Followed
from cuda_lsp.rules.device.index_overflow import RULE as OVERFLOW
from cuda_lsp.rules.kernel import alarms, manuals
from cuda_lsp.rules.kernel.gap_rule import GAP, gap_alarm
from cuda_lsp.rules.kernel.races import race_alarms
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.calls import uses_of
from cuda_lsp.sema.context import Context

Judge = Callable[[Subject], Iterator[Alarm]]
_RULES = (*manuals.OF_KERNELS, OVERFLOW)
_TELLING = ("__syncthreads", "__shared__", "sync", "_cast", "*)")
"""A device function that nobody calls is run by itself if its text holds one of these."""


def judge_kernel(cx: Context) -> Iterator[Alarm | Followed]:
    project, function = cx.project, cx.function
    if function.space != "kernel":
        is_telling = any(word in function.text for word in _TELLING) or not switches.shortcuts()
        if (
            not is_telling
            or function.unfinished
            or (function.piece and function.piece.record)
            or any(True for _ in uses_of(project, function))
        ):
            return
    settings = project.settings(function.source.path)
    wants_gaps = GAP.runs_under(settings)
    active = frozenset([rule.name for rule in _RULES if wants_gaps or rule.runs_under(settings)])
    if not function.unfinished:
        yield from _launched(cx, active) if judged(cx) else _with_no_launch(cx, active)
    if function.space == "kernel":
        gaps = list(islice(coverage.gaps(cx), None if wants_gaps else 1 if judged(cx) else 0))
        yield Followed(function.qualified, function.name_place, coverage.verdict(cx, gaps))
        yield from (gap_alarm(function, gap) for gap in gaps if wants_gaps)


def all_gaps(cx: Context) -> list[Gap]:
    """Puts every question to a kernel, whichever rules are active, and returns its gaps."""
    deque(_launched(cx, frozenset([rule.name for rule in _RULES])), maxlen=0)
    return list(coverage.gaps(cx))


def _launched(cx: Context, active: frozenset[str]) -> Iterator[Alarm]:
    reported: dict[object, Rule] = {}
    judges = [judge for judge, rule in _JUDGES.items() if rule.name in active]
    for subject in judged(cx):
        for alarm in chain(race_alarms(subject, active), *(judge(subject) for judge in judges)):
            # In a block of one warp, the barrier that a larger block lacks is a warp's.
            key = manuals.MISSING_BARRIER if alarm.rule is manuals.MISSING_WARP_SYNC else alarm.rule, alarm.place
            if key not in reported:
                reported[key] = alarm.rule
                yield alarm
            elif reported[key] is alarm.rule:
                yield alarm._replace(fixes=())  # The engine adds its places to the first one's.


def _with_no_launch(cx: Context, active: frozenset[str]) -> Iterator[Alarm]:
    """A test of `threadIdx` implies that the block reaches past it. Other faults must show in every plausible shape."""
    subjects = guessed(cx)
    usual = next((subject for subject in subjects if _is_plausible(subject)), None)
    if usual is None:
        return
    if manuals.DIVERGENT_BARRIER.name in active:
        yield from alarms.divergent(usual)

    def faults(subject: Subject) -> list[Alarm]:
        return [*race_alarms(subject, active), *alarms.misaligned(subject), *alarms.wrong_masks(subject)]

    if not (found := faults(usual)):
        return
    others = [subject for subject in subjects if _is_plausible(subject)]
    complete = [subject for subject in others if not _reads_unwritten(subject)]
    for subject in complete or others:
        shown = {alarm.place for alarm in faults(subject)}
        found = [
            alarm
            for alarm in found
            if alarm.place in shown or (subject.is_one_warp and alarm.rule is manuals.MISSING_BARRIER)
        ]
    yield from found


def _is_plausible(subject: Subject) -> bool:
    run = subject.usual
    return run is not None and all(overrun.witness.inputs for overrun in bounds.overruns_in(run, [run.first]))


def _reads_unwritten(subject: Subject) -> bool:
    return subject.usual is not None and bool(unwritten.unwritten_in(subject.usual, as_proof=False))


_JUDGES: dict[Judge, Rule] = {
    alarms.divergent: manuals.DIVERGENT_BARRIER,
    alarms.signalled_early: manuals.DATA_RACE,
    alarms.out_of_bounds: manuals.OUT_OF_BOUNDS,
    alarms.wrong_masks: manuals.WARP_MASK,
    alarms.unwritten_reads: manuals.UNINITIALIZED_READ,
    alarms.misaligned: manuals.MISALIGNED,
    alarms.wrapped: OVERFLOW,
}
