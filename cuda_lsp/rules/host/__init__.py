"""Faults in host code: lifetimes, missing waits and races between streams."""

from collections.abc import Iterator

from cuda_lsp.api.cccl import RUNNING_LIBRARIES
from cuda_lsp.detect.host.names import CLOCK_WORDS, LIFETIME_WORDS, lifetime_names
from cuda_lsp.rules.check import Alarm, Check, FileCheck
from cuda_lsp.rules.host import manuals, unchecked_call
from cuda_lsp.rules.kernel.gap_rule import GAP, gap_alarm
from cuda_lsp.rules.kernel.manuals import UNINITIALIZED_READ
from cuda_lsp.rules.memory.direction import DIRECTION
from cuda_lsp.rules.memory.sides import HOST_ACCESS, HOST_POINTER
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import LAUNCH_WORDS

_WORDS = LIFETIME_WORDS | CLOCK_WORDS
_GAP_WORDS = _WORDS | LAUNCH_WORDS | RUNNING_LIBRARIES


def _check(cx: Context) -> Iterator[Alarm]:
    """Runs a function that holds one of the words. This limits the rules, and so is no shortcut to switch off."""
    words = cx.function.words
    if words.isdisjoint(_WORDS) and words.isdisjoint(lifetime_names(cx.project, cx.function.source)):
        return iter(())
    return _judge(cx)


def _judge(cx: Context) -> Iterator[Alarm]:
    if cx.function.space == "host" and not cx.function.partial:
        from cuda_lsp.rules.host.judge import judge

        yield from judge(cx.project, cx.function)


def _check_launches(cx: Context) -> Iterator[Alarm]:
    """A function that only launches can still race with itself, if it names two streams."""
    streams = {tuple(map(cx.unit.code, launch.configuration[3:])) for launch in cx.function.kernel_calls}
    return _judge(cx) if len(streams) > 1 else iter(())


def _gaps(cx: Context) -> Iterator[Alarm]:
    if cx.function.space == "host":
        from cuda_lsp.detect.host.gaps import gaps

        yield from (gap_alarm(cx.function, gap) for gap in gaps(cx.project, cx.function))


_RULES = (*manuals.RULES, UNINITIALIZED_READ, HOST_ACCESS, HOST_POINTER, DIRECTION)
CHECKS: tuple[Check | FileCheck, ...] = (
    Check(_RULES, _WORDS, _check, lifetime_names, in_body=True, group="history", deep=True),
    Check((manuals.STREAM_RACE,), LAUNCH_WORDS, _check_launches, in_body=True, group="history", deep=True),
    Check((GAP,), _GAP_WORDS, _gaps, lifetime_names, in_body=True, group="history", deep=True),
    unchecked_call.CHECK,
)
