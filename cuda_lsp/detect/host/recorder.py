"""Turns what the executor records into the steps of a history, each with the memory that it uses."""

from collections.abc import Hashable, Iterator, Sequence

from cuda_lsp.api.cccl import OUTPUTS
from cuda_lsp.api.routine import Role, Routine
from cuda_lsp.api.runtime import ADDRESS_TYPES
from cuda_lsp.detect.host.history import History, Mode, Step, StepKind, Use
from cuda_lsp.detect.host.logic import When
from cuda_lsp.detect.host.policies import policy_of
from cuda_lsp.detect.host.resources import options_of
from cuda_lsp.detect.host.unseen import runs_in_place
from cuda_lsp.execute import places
from cuda_lsp.execute.arithmetic import binary, to_width
from cuda_lsp.execute.host import Host, HostAccess, HostLaunch, LibraryCall
from cuda_lsp.execute.values import (
    GUESS,
    INT64,
    Address,
    Aggregate,
    Closure,
    Input,
    Known,
    Pointer,
    Site,
    Value,
    parts_of,
)
from cuda_lsp.syntax.nodes import Call, Expr, Index, KernelCall, Member, Node, Unary

_MODES: dict[Role, Mode] = {
    "source": "read",
    "target": "write",
    "updated": "update",
    "released": "release",
    "pointer": "name",
    "registered": "name",
    "stream": "name",
    "event": "name",
    "start": "name",
    "_": "lend",
}


class Recorder:
    def __init__(self, machine: Host, history: History) -> None:
        self._machine = machine
        self._history = history

    def step(self, kind: StepKind, site: Site, when: When | None = None) -> Step:
        history, state = self._history, self._machine.state
        when = history.logic.of_path(state.path) if when is None else when
        is_sure = GUESS not in state.inputs and runs_in_place(site)
        history.steps.append(step := Step(len(history.steps), kind, site, when, is_sure))
        return step

    def use(
        self,
        step: Step,
        pointer: Value,
        mode: Mode,
        size: Value | None = None,
        node: Node | None = None,
        position: int | None = None,
        is_direct: bool = True,
    ) -> None:
        if not isinstance(pointer, (Pointer, Input, Address)) and mode != "release":
            return
        logic = self._history.logic
        options = ((option, logic.both(step.when, logic.of(option.condition))) for option in options_of(pointer))
        possible = [(option.buffer, option.offset, when) for option, when in options if option.buffer and when]
        is_sure = step.is_sure and len({buffer for buffer, _, _ in possible}) == 1
        for buffer, offset, when in possible:
            use = Use(step, buffer, mode, when, is_sure, offset, size, node, position, is_direct)
            step.uses.append(use)
            self._history.uses.setdefault(buffer, []).append(use)

    def pointers_in(self, value: Value, seen: set[Hashable] | None = None) -> Iterator[Pointer]:
        """The pointers that code which is handed a value can reach."""
        seen = set() if seen is None else seen
        cells = self._machine.state.cells
        if type(value) is Pointer:
            yield value
            if type(held := cells.get(value.buffer)) is Aggregate and value.buffer not in seen:
                seen.add(value.buffer)
                yield from self.pointers_in(held, seen)
        elif type(value) is Address and value.cell in cells and value[:2] not in seen:
            seen.add(value[:2])
            known = value.path[: value.path.index(None)] if None in value.path else value.path
            yield from self.pointers_in(places.peek(self._machine, Address(value.cell, known)), seen)
        for part in [held for _, held in value.copies] if type(value) is Closure else parts_of(value):
            yield from self.pointers_in(part, seen)

    def hand(self, step: Step, values: Sequence[Value], mode: Mode, written: Sequence[Node] = ()) -> None:
        """Use every pointer that some arguments are or lead to."""
        for position, value in enumerate(values):
            node = written[position] if position < len(written) else None
            if isinstance(value, Input) and (not value.width or (value.type and value.type.name in ADDRESS_TYPES)):
                self.use(step, value, mode, None, node, position)
            for pointer in self.pointers_in(value):
                self.use(step, pointer, mode, None, node, position, pointer is value)

    def access(self, event: HostAccess) -> None:
        pointer, step = event.pointer, self.step("access", event.site)
        mode: Mode = "update" if event.kind == "atomic" else event.kind
        step.arguments = (pointer,)
        self.use(step, pointer, mode, Known(pointer.size or 1, INT64), _pointer_in(event.site.node))

    def launch(self, event: HostLaunch) -> None:
        step = self.step("launch", event.site, self._history.logic.of_path(event.path))
        step.launch, node = event, event.site.node
        written: Sequence[Node] = ()
        if isinstance(node, KernelCall):
            written = node.arguments
        elif isinstance(node, Call) and event.routine:
            written = event.routine.arguments("...", node.arguments)
        arguments = event.arguments or ()
        self.use(step, event.stream, "name", None, stream_argument(step))
        self.hand(step, arguments, "launch", written if len(written) == len(arguments) else ())

    def call(self, event: LibraryCall) -> None:
        step, routine, node = self.step("call", event.site), event.routine, event.site.node
        step.routine, step.arguments = routine, event.arguments
        written = node.arguments if isinstance(node, Call) else []
        if type(event.result) is Pointer:
            self.use(step, event.result, "make", event.result.buffer.size)
        if routine.library in ("cub", "thrust") and not routine.has("released"):
            self.hand(step, event.arguments, "lend", written)
            if policy_of(step) and (output := OUTPUTS.get(routine.name, len(written))) < len(written):
                self.use(step, event.arguments[output], "write", None, written[output], output)
            return
        size = self._size(routine, event.arguments)
        for role, mode in _MODES.items():
            for position in routine.positions(role):
                for value, expr in zip(event.arguments[position : position + 1], written[position:], strict=False):
                    self.use(step, value, mode, size, expr, position)
                    # A copy of a pointer, as `cudaMemcpyToSymbol(table, &d, sizeof d)` makes, may outlive the call.
                    inner = self.pointers_in(value) if mode in ("read", "lend") else ()
                    for pointer in (pointer for pointer in inner if pointer is not value):
                        self.use(step, pointer, "keep" if mode == "read" else "lend", is_direct=False)

    def _size(self, routine: Routine, arguments: Sequence[Value]) -> Value | None:
        """The bytes of a copy or a fill, if they form one range."""
        size = routine.argument("bytes", arguments)
        if size is None or routine.has("height") or routine.has("count"):
            return None
        return binary("*", to_width(self._machine.settled(size), INT64), Known(routine.unit, INT64))


def stream_argument(step: Step) -> Node | None:
    """The expression that names the stream of a call or a launch."""
    node = step.site.node
    if isinstance(node, KernelCall):
        return node.configuration[3] if len(node.configuration) > 3 else None
    routine = step.launch.routine if step.launch else step.routine
    return routine.argument("stream", node.arguments) if routine and isinstance(node, Call) else None


def _pointer_in(access: Node) -> Expr | None:
    """The `p` of `p[i].x`, `*p` and `p->x`."""
    while isinstance(access, Member) and not access.arrow:
        access = access.base
    if isinstance(access, (Index, Member)):
        return access.base
    return access.operand if isinstance(access, Unary) else access if isinstance(access, Expr) else None
