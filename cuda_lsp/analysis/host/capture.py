"""Which work is captured into a graph instead of being run, and which calls a capture forbids."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.analysis.host.history import History, Step
from cuda_lsp.analysis.host.streams import LEGACY, Handle, Streams
from cuda_lsp.analysis.host.unseen import may_wait
from cuda_lsp.api import cccl, runtime
from cuda_lsp.execute.values import ZERO, Input, number
from cuda_lsp.syntax.nodes import Call

Offence = Literal["waits", "allocates", "legacy", "callback", "outside", "unjoined", "default"]


class Violation(NamedTuple):
    offence: Offence
    step: Step
    begin: Step
    other: Step | None = None
    """The work that was never joined, or the record of an event outside the capture."""


class Capture:
    """The steps from one `cudaStreamBeginCapture` to its end: the work that is captured, and the forbidden calls."""

    def __init__(self, history: History, streams: Streams, begin: Step, origin: Handle) -> None:
        self._history, self._streams, self.begin, self._origin = history, streams, begin, origin
        self.work: list[Step] = []
        self.doubtful: list[Step] = []
        """Work that may or may not be captured."""
        self.violations: list[Violation] = []
        self._behind: dict[Handle, frozenset[Step]] = {origin: frozenset()}
        """The streams and events that take part, each with the captured work that it comes after."""
        self._outside: dict[Handle, Step] = {}
        """The events that were recorded meanwhile on other streams."""
        self._is_clear = origin.kind != "vague"
        """Whether every stream and event so far is known."""
        if origin is LEGACY:
            self._forbid("default", begin)
        else:
            self._follow()

    def _follow(self) -> None:
        history, logic = self._history, self._history.logic
        for step in history.steps[self.begin.index + 1 :]:
            if not logic.both(step.when, self.begin.when):
                continue
            stream, routine = self._streams.of(step), step.routine
            if routine and routine.orders == "end-capture" and stream and stream.may_be(self._origin):
                self._end(step)
                return
            if step.kind == "gap" or (step.kind == "unseen" and step.uses and may_wait(history.project, step)):
                self._is_clear = False
            if routine and not routine.capturable and (offence := self._offence(step, stream)):
                self._forbid(offence, step)
            elif stream and step.is_work:
                self._enqueue(step, stream)

    def _offence(self, step: Step, stream: Handle | None) -> Offence | None:
        routine, node = step.routine, step.site.node
        assert routine
        if not routine.is_cuda:
            policy = step.site.unit.code(node.arguments[0]) if isinstance(node, Call) and node.arguments else ""
            return "waits" if routine.waits and policy.partition(".")[0] in cccl.DEVICE_POLICIES[:2] else None
        if routine.allocates or routine.has("released"):
            mode = self.begin.arguments[-1]
            is_strict = isinstance(mode, Input) and mode.kind == "derived" and mode.name.startswith(("cu", "CU", "hip"))
            words = {word for link in self.begin.site.chain() for word in link.frame.function.words}
            return "allocates" if is_strict and words.isdisjoint(runtime.RELAXED_CAPTURE) else None
        if routine.waits == "device":
            return "waits"
        if routine.waits == "event":
            return "waits" if self._streams.event(step) in self._behind else None
        if stream is LEGACY:
            return "legacy" if self._origin.blocking is not False else None
        return ("waits" if routine.waits else "callback") if stream in self._behind else None

    def _enqueue(self, step: Step, stream: Handle) -> None:
        orders = step.routine.orders if step.routine else None
        event = self._streams.event(step) if orders else stream
        if "vague" in (stream.kind, event.kind) and stream != self._origin:
            self._is_clear = False
        if orders == "await" and event in self._behind:
            self._behind[stream] = self._behind.get(stream, frozenset()) | self._behind[event]
        elif orders == "await" and stream in self._behind:
            self._is_clear &= event.kind != "vague"
            is_external = number(step.argument("flags") or ZERO) != 0
            if self._is_clear and event in self._outside and not is_external:
                self._forbid("outside", step, self._outside[event])
        elif orders == "record" and stream in self._behind:
            self._behind[event] = self._behind[stream]
        elif orders == "record":
            self._behind.pop(event, None)
            self._outside[event] = step
        elif stream in self._behind:
            self._behind[stream] |= {step}
            self.work.append(step)
        elif stream is LEGACY and self._origin.blocking:
            self._forbid("legacy", step)
        if stream not in self._behind:
            self.doubtful += [step] if not self._is_clear or any(map(stream.may_be, self._behind)) else []

    def _end(self, step: Step) -> None:
        loose = (work for work in self.work if work not in self._behind[self._origin] and work.is_sure)
        work = next((work for work in loose if self._history.logic.implies(step.when, work.when)), None)
        if work and self._is_clear:
            self._forbid("unjoined", step, work)

    def _forbid(self, offence: Offence, step: Step, other: Step | None = None) -> None:
        """Notes a violation that is certain. A branch in a helper is not, since only the first call may take it."""
        history, begin = self._history, self.begin
        if step.site.frame is begin.site.frame:
            is_certain = history.go_together(begin.when, step.when)
        else:
            is_certain = history.logic.implies(history.logic.unless(begin.when, history.failing), step.when)
        if is_certain and step.is_sure and begin.is_sure:
            self.violations.append(Violation(offence, step, begin, other))


def captures(history: History, streams: Streams) -> Iterator[Capture]:
    for step in history.steps:
        if step.routine and step.routine.orders == "begin-capture" and (origin := streams.of(step)):
            yield Capture(history, streams, step, origin)
