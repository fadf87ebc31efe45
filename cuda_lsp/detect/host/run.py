"""Runs a host function for what it does with memory, streams and events.

It differs from a run for a launch's numbers in what it follows: every helper that calls CUDA or is handed its memory,
two rounds of a loop whose bound is not known, and pointers on which paths disagree.
"""

from collections.abc import Hashable, Iterable, Sequence

from cuda_lsp.api import cccl, device, guesses, helpers, host_values, runtime, standard
from cuda_lsp.api.routine import Routine
from cuda_lsp.detect.host.history import History, Interval, Mode, Step
from cuda_lsp.detect.host.logic import TooComplex, When
from cuda_lsp.detect.host.names import GPU_WORDS, LIFETIME_WORDS, helper_names
from cuda_lsp.detect.host.policies import is_device_policy, on_stream
from cuda_lsp.detect.host.recorder import Recorder
from cuda_lsp.detect.host.resources import Resource, options_of, owners, rejoined
from cuda_lsp.detect.host.unseen import destructor_of, may_keep, may_own
from cuda_lsp.execute import calls, places
from cuda_lsp.execute.host import SMALL_HELPER, Host, HostAccess, HostEvent, HostLaunch, LibraryCall
from cuda_lsp.execute.machine import Given
from cuda_lsp.execute.state import State, merged
from cuda_lsp.execute.trace import AccessKind
from cuda_lsp.execute.values import (
    START,
    UNSET,
    ZERO,
    Address,
    Aggregate,
    FunctionValue,
    Input,
    Pointer,
    Value,
    inputs_of,
)
from cuda_lsp.ir import ops
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.nodes import Call, Name, Node
from cuda_lsp.syntax.units import Function

_BUDGET, _CALLERS_BUDGET = 20_000, 5_000
"""The steps that one run may take. The second is for a function that leaves all work with memory to its helpers, which
have runs of their own. Past two thirds of the budget, no further helper is entered.
"""
_DEEPEST = 8
_TINY_HELPER = 240
"""In characters. Such a function is entered for its result, whatever it does."""
_MOST_HANDLES = 32
_WATCHED = frozenset([ops.Declare, ops.Block, ops.Binary, ops.Make, ops.Lambda, ops.Opaque, ops.Return])


@query
def history_of(project: Project, function: Function) -> History | None:
    """Runs a function and returns its history. None if its conditions are too tangled to compare."""
    run = _Run(project, function)
    try:
        run.history.given.update(run.run_function().parameters)
    except TooComplex:
        return None
    run.history.is_complete = run.trace.complete
    return run.history


class _Run(Host):
    def __init__(self, project: Project, function: Function) -> None:
        super().__init__(project, function, frozenset())
        self.budget = _CALLERS_BUDGET if function.words.isdisjoint(LIFETIME_WORDS) else _BUDGET
        self.history = History(project, self.frame.function)
        self._recorder = Recorder(self, self.history)
        self._passed_over: Function | None = None
        """The definition of the call that is about to be noted as unseen."""
        self._exposed: set[nodes.Var | None] = set()
        """The variables that code which is not followed can reach."""
        self._guards: list[tuple[Node, When, Function | None]] = []
        """The objects in scope whose destructors may wait."""
        self._readings: dict[Input, Step] = {}
        self._started: Step | None = None
        self._return: Node = self.frame.function
        self._work = 0
        """The position after the last call of CUDA or launch."""

    # What the executor records.

    def record(self, event: HostEvent) -> None:
        if not self.state.alive:
            return
        if type(event) is HostAccess:
            if event.pointer.buffer.space != "host" or event.pointer.buffer in self.history.uses:
                self._recorder.access(event)
        elif type(event) is HostLaunch:
            self._recorder.launch(event)
            self._work = self.progress()
        elif type(event) is LibraryCall:
            self._recorder.call(event)
            self._work = self.progress() if event.routine.library != "libc" else self._work

    def made(self, value: Value, routine: Routine, node: Node) -> Value:
        if type(value) is Pointer:
            old = value.buffer
            return value._replace(buffer=Resource(old.name, old.space, old.size, self.site(node), routine))
        assert isinstance(value, Input)
        return self._handle(value.name, node, routine)

    def _handle(self, name: str, node: Node, maker: Routine | None = None) -> Pointer:
        return Pointer(Resource(name, "global", None, self.site(node), maker), START, None, None)

    def progress(self) -> int:
        return len(self.history.steps)

    def comparison(self, operator: str, left: Value, right: Value, node: Node) -> None:
        pass

    def fail(self, node: Node) -> None:
        history = self.history
        history.failing = history.logic.either(history.failing, history.logic.of_path(self.state.path))
        self.leave("")

    def static(self, op: ops.Static, of: Type | None) -> Value:
        address = super().static(op, of)
        if type(address) is Address and isinstance(address.cell, Input):
            self.history.given.add(address.cell)
        elif type(address) is Pointer and "__managed__" in op.var.qualifiers:
            address.buffer.space = "managed"
        return address

    def access(self, kind: AccessKind, address: Value, node: Node, value: Value | None = None) -> Value:
        found = super().access(kind, address, node, value)
        if value is not None:
            self._hand_on(value, node)
        elif (
            type(address) is Pointer and address.buffer.space != "host" and not isinstance(found, (Pointer, Aggregate))
        ):
            return self.unknown("a value in memory", address.type, node)  # A kernel or a copy may have changed it.
        return found

    # Which code is followed.

    def enters(self, function: Function, arguments: list[Given]) -> bool:
        self._passed_over = None if "virtual" in function.specifiers else function
        if self._passed_over is None or function.space == "kernel" or function.is_destructor:
            return False
        if len(self.active) > _DEEPEST or 3 * self.steps > 2 * self.budget:
            return False
        words = function.words
        is_entered = (
            (function.length <= _TINY_HELPER and "for" not in words)
            or not words.isdisjoint(GPU_WORDS)
            or (function.length <= SMALL_HELPER and _is_a_status(arguments))
            or any(map(self._is_followed, arguments))
            or not words.isdisjoint(helper_names(self.project, function.source))
        )
        self._passed_over = None if is_entered else function
        return is_entered

    def _is_followed(self, argument: Given) -> bool:
        value = argument.value or argument.place or ZERO
        buffers = (o.buffer for pointer in self._recorder.pointers_in(value) for o in options_of(pointer))
        return any(buffer and buffer.space != "host" and buffer in self.history.uses for buffer in buffers)

    def intrinsic(self, name: str) -> bool:
        return name in helpers.TIMER_CALLS

    def library(
        self, callee: FunctionValue, receiver: Value | None, arguments: list[Given], node: Node
    ) -> Value | None:
        name = callee.overloads.path[-1]
        if receiver is None and (name in standard.CLOCKS or name in helpers.TIMER_CALLS):
            return self._read_clock(name, arguments, node)
        if name == cccl.ON_STREAM and type(receiver) is Address and len(arguments) == 1:
            policy = places.peek(self, receiver)
            if isinstance(policy, Input) and is_device_policy(policy):
                return on_stream(policy, places.value_of(self, arguments[0]))
        if name == "new":
            self._expose([node])
        result = super().library(callee, receiver, arguments, node)
        if result is None and is_macro_name(name) and not guesses.ONLY_CHECKS.search(name):
            for argument in arguments:  # A macro that we cannot see may assign to what it is given.
                places.value_of(self, argument)
                places.forget(self, argument.place, name, argument.node)
        if result is not None and device.PURE.fullmatch(name) and any(map(self._is_followed, arguments)):
            return None  # It is only named like a function of the device, as `curandGenerate` is.
        if result is not None and receiver is not None and name not in host_values.ONLY_TELL:
            self.unseen(name, (), node)  # It passes for a getter, as `stream.synchronize()` does.
        return result

    def unseen(self, reason: str, handed: Sequence[Value], node: Node, assembly: str | None = None) -> None:
        callee, self._passed_over = self._passed_over, None
        if self.state.alive:
            step = self._recorder.step("unseen", self.site(node))
            step.callee = callee if callee and callee.name == step.name else None
            mode: Mode = "keep" if may_keep(step) else "lend"
            self._recorder.hand(step, handed, mode, node.arguments if isinstance(node, Call) else ())
            self._exposed.update(_variable_at(value) for value in handed if mode == "keep")
        super().unseen(reason, handed, node, assembly)

    def run(self, op: ops.Op) -> Value:
        if type(op) not in _WATCHED:
            return super().run(op)
        if type(op) is ops.Return and len(self.active) == 1:
            self._return = op.node
        guards = len(self._guards)
        value = super().run(op)
        if type(op) is ops.Block:
            self._leave_block(op, guards)
        elif type(op) is ops.Declare:
            self._declared(op)
        elif type(op) is ops.Binary:
            if op.operator == "-" and self._readings and self.compared:
                self._note_interval(*self.compared, op.node)
        elif type(op) is ops.Make:
            if may_own(self.project, op.type):
                self._hand_on(value, op.node)
        elif type(op) is ops.Lambda:
            self._expose([] if op.inline else [found for found in self.frame.function.lambdas if found.captures])
        elif type(op) is ops.Opaque and isinstance(op.node, (nodes.Opaque, nodes.New)):
            self._expose([op.node])
        return value

    def _declared(self, op: ops.Declare) -> None:
        variable, of = op.variable, op.variable.type
        if not self.state.alive or variable.node is None or variable.reference:
            return
        if op.init is None and (handles := self._uncreated(variable.name, of, variable.node)):
            self.state.cells[variable] = handles
        else:
            self.assigned(Address(variable, (), of), self.state.cells[variable], variable.node)
        if of and (of.kind == "record" or of.simple_name == cccl.DEVICE_CONTAINER):
            destructor = destructor_of(self.project, of)
            if destructor or of.kind != "record":
                self._guards.append((variable.node, self.history.logic.of_path(self.state.path), destructor))

    def _uncreated(self, name: str, of: Type | None, node: Node) -> Value | None:
        """What a stream or an event holds that is declared without a value, or an array of them."""
        if of and of.kind == "array" and of.length and of.length <= _MOST_HANDLES:
            items = [self._uncreated(f"{name}[{at}]", of.element, node) for at in range(of.length)]
            return Aggregate(of, {at: item for at, item in enumerate(items) if item}, UNSET) if items[0] else None
        return self._handle(name, node) if of and of.name in runtime.HANDLE_TYPES else None

    def _leave_block(self, block: ops.Block, guards: int) -> None:
        if len(block.items) > 1 and any(type(item) is not ops.Declare for item in block.items):
            for node, when, destructor in self._guards[guards:]:
                self._recorder.step("unseen", self.site(node), when).callee = destructor
            del self._guards[guards:]

    # Where pointers go.

    def meet(self, a: State, b: State) -> State:
        before = a.cells.copy()
        state, lost = merged(a, b), list[Value]()
        for cell, value in [(cell, value) for cell, value in state.cells.items() if before.get(cell) is not value]:
            state.cells[cell] = rejoined(value, lost)
        outer, self.state = self.state, state
        for value in lost:
            self.lose_track(value)
        self.state = outer
        return state

    def lose_track(self, value: Value) -> None:
        pointers = self._recorder.pointers_in(value)
        self.history.lost.update(o.buffer for pointer in pointers for o in options_of(pointer) if o.buffer)

    def inspected(self, pointer: Value) -> None:
        self.lose_track(pointer)

    def assigned(self, address: Address, value: Value, node: Node) -> None:
        if address.type and address.type.name in cccl.CONTAINERS and isinstance(value, Input) and self.state.alive:
            self._recorder.step("unseen", self.site(node))  # It may be copied from the other side, which waits.
        if not isinstance(value, (Pointer, Aggregate, Address)):
            return
        cell = address.cell
        if type(value) is Pointer and type(value.buffer) is Resource:
            value.buffer.held_by(self._name_of(address, value.buffer.name), self._depth_of(cell))
        whole = Address(cell, (), cell.type if type(cell) is ops.Variable else None)
        # A variable with no declaration stands for one that is declared where we cannot see.
        is_exposed = type(cell) is ops.Variable and (cell.node is None or cell.node in self._exposed)
        if (
            isinstance(cell, (Input, tuple))  # The second is what a parameter or a loop refers to.
            or is_exposed
            or (type(cell) is Call and places.place_type(self, whole) is None)  # An unseen call may return a reference.
            or (address.path and may_own(self.project, places.place_type(self, whole)))
        ):
            self._hand_on(value, node)

    def _depth_of(self, cell: Hashable) -> int:
        """Of the frame that a variable belongs to. A helper may store through a pointer to its caller's."""
        frames = enumerate(self.active[:-1], 1)
        return next((at for at, frame in frames if cell in getattr(frame, "variables", ())), len(self.active))

    def _name_of(self, address: Address, fallback: str) -> str:
        path = places.full_path(address)
        if not isinstance(address.cell, (ops.Variable, Input)) or None in path or not address.cell.name:
            return fallback
        name = address.cell.name + "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path)
        return name.removeprefix("this.")

    def _hand_on(self, value: Value, node: Node) -> None:
        if self.state.alive and isinstance(value, (Pointer, Aggregate, Address)):
            if next(self._recorder.pointers_in(value), None):
                self._recorder.hand(self._recorder.step("store", self.site(node)), [value], "keep")
            self._exposed.add(_variable_at(value))

    def _expose(self, holders: Iterable[Node]) -> None:
        """Code that is not run where it stands can reach the variables that it names."""
        for holder in holders:
            named = {name.var for name in holder.find(Name) if name.var and not name.var.is_within(holder)}
            self._exposed |= named
            for cell, value in list(self.state.cells.items()):
                if type(cell) is ops.Variable and cell.node in named:
                    self._hand_on(value, holder)

    def leave(self, target: str) -> None:
        if target == "return":
            self._returning(self._return)
        super().leave(target)

    def arrive(self, target: str, since: int) -> None:
        if target == "return":
            self._returning(self.frame.function)
        super().arrive(target, since)

    def _returning(self, node: Node) -> None:
        if len(self.active) == 1 and self.state.alive:
            self._hand_on(self.state.cells.get(calls.RESULT, ZERO), node)
            self._recorder.step("exit", self.site(node))

    # Loops.

    def is_worth_repeating(self, since: int) -> bool:
        return self._work > since

    def rounds_in_doubt(self, since: int) -> int:
        return 2 if self._work > since else 1

    def skipped(self, reason: str, since: int, node: Node) -> None:
        """The rounds that are left out may do to the other elements of an array what the first did to theirs."""
        if not self.state.alive:
            return
        done = self.history.steps[since:]
        if self._work > since and any(
            step.kind == "unseen" or step.synchronizes or step.argument("device") for step in done
        ):
            self._recorder.step("gap", self.site(node))
        used = {use.buffer for step in done if step.kind != "access" for use in step.uses}
        for value in self.state.cells.values() if used else ():
            if type(value) is Aggregate and _has_elements(value):
                pointers = list(self._recorder.pointers_in(value))
                if any(option.buffer in used for pointer in pointers for option in options_of(pointer)):
                    self.lose_track(value)

    # Clocks.

    def _read_clock(self, name: str, arguments: list[Given], node: Node) -> Value:
        reading = Input(name, "derived", None, self.site(node))
        if not self.state.alive:
            return reading
        self._readings[reading] = step = self._recorder.step("clock", self.site(node))
        if name == helpers.TIMER_START:
            self._started = step
        elif name == helpers.TIMER_STOP and self._started:
            self.history.intervals.append(Interval(self._started, step, node))
        elif (position := standard.CLOCKS.get(name)) is not None and position < len(arguments):
            places.store(self, places.element(self, places.value_of(self, arguments[position]), None), reading, node)
        return reading

    def _note_interval(self, later: Value, earlier: Value, node: Node) -> None:
        start, stop = (
            {self._readings[one] for part in inputs_of(side) for one in owners(part) if one in self._readings}
            for side in (earlier, later)
        )
        if len(start) == len(stop) == 1 and (pair := (*start, *stop))[0].index < pair[1].index:
            self.history.intervals.append(Interval(pair[0], pair[1], node))


def _is_a_status(arguments: list[Given]) -> bool:
    """Whether the first argument is what a library's call has returned, so that the function is a check."""
    first = arguments[0].node if arguments else None
    return isinstance(first, Call) and guesses.LIBRARY_CALL.search(first.name) is not None


def _variable_at(value: Value) -> nodes.Var | None:
    return value.cell.node if type(value) is Address and type(value.cell) is ops.Variable else None


def _has_elements(value: Value) -> bool:
    fields = value.fields.items() if type(value) is Aggregate else ()
    return any(type(key) is int or _has_elements(field) for key, field in fields)
