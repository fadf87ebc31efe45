"""Which stream a step works on, and which streams may be one and the same."""

from typing import Literal, NamedTuple

from cuda_lsp.analysis.host.history import History, Step
from cuda_lsp.analysis.host.resources import Resource, unknown_buffer
from cuda_lsp.api import runtime, table
from cuda_lsp.execute.values import ZERO, Buffer, Input, Value, number
from cuda_lsp.project.preprocessor import definitions

_PER_THREAD_VALUE, _LEGACY_VALUE = 2, 1


class Handle(NamedTuple):
    """A stream or an event."""

    kind: Literal["legacy", "per-thread", "made", "given", "vague"]
    """One that the run has `made` is like no other. A `vague` one may be any."""
    buffer: Buffer | None = None
    blocking: bool | None = None
    """Whether a stream is ordered with the legacy default stream. None if that is not known."""

    def may_be(self, other: "Handle") -> bool:
        """Two parameters, or two members of one object, are taken to differ, since the code tells them apart."""
        kinds = {self.kind, other.kind}
        if self == other or "vague" in kinds:
            return True
        if kinds == {"given"}:
            assert self.buffer and self.buffer.owner and other.buffer and other.buffer.owner
            one, another = self.buffer.owner, other.buffer.owner
            return one.owner is not another.owner or one.kind != another.kind
        return "given" in kinds and "made" not in kinds

    def may_follow(self, other: "Handle") -> bool:
        """Whether work on this stream may wait for earlier work on another, with no event between."""
        one_is_legacy = LEGACY in (self, other)
        return self.may_be(other) or (one_is_legacy and False not in (self.blocking, other.blocking))


LEGACY, PER_THREAD = Handle("legacy", None, True), Handle("per-thread", None, True)


class Streams:
    def __init__(self, history: History) -> None:
        self._history = history
        project, source = history.project, history.function.source
        defined = project.settings(source.path).defines
        is_own = any(
            name in defined or definitions(project, source, name).defined for name in runtime.PER_THREAD_MACROS
        )
        self._default = PER_THREAD if is_own else LEGACY
        self._known: dict[Step, Handle | None] = {}

    def of(self, step: Step) -> Handle | None:
        """The stream that a step works on, or waits for. None if it has to do with none."""
        if step not in self._known:
            self._known[step] = self._stream_of(step)
        return self._known[step]

    def _stream_of(self, step: Step) -> Handle | None:
        routine = step.routine
        value = step.launch.stream if step.launch else step.argument("stream")
        if value is None and not (routine and routine.enqueues):
            return None
        if routine and not routine.is_cuda:
            return Handle("vague", unknown_buffer())
        name = value.name if isinstance(value, Input) else ""
        if name in runtime.LEGACY_STREAMS or number(value) == _LEGACY_VALUE:
            return LEGACY
        if name in runtime.PER_THREAD_STREAMS or number(value) == _PER_THREAD_VALUE:
            return PER_THREAD
        found = None if name == runtime.DEFAULT_STREAM_FLAG else self.handle(step, value or ZERO)
        return found or (PER_THREAD if step.name.endswith(table.PER_THREAD_SUFFIXES) else self._default)

    def event(self, step: Step) -> Handle:
        return self.handle(step, step.argument("event") or ZERO) or Handle("vague", unknown_buffer())

    def handle(self, step: Step, value: Value) -> Handle | None:
        history = self._history
        buffer = history.referent(step, value)
        if buffer is None:
            return None
        if type(buffer) is Resource and buffer.maker:
            return Handle("made", buffer, _is_blocking(history.uses[buffer][0].step.argument("flags")))
        return Handle("given" if history.is_given(buffer) and history.is_definite(buffer) else "vague", buffer)


def _is_blocking(flags: Value | None) -> bool | None:
    name = flags.name if isinstance(flags, Input) else ""
    if name in runtime.NON_BLOCKING_FLAGS or number(flags) == 1:
        return False
    return True if flags is None or number(flags) == 0 or name in runtime.BLOCKING_FLAGS else None
