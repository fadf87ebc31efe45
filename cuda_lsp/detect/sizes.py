"""What the run of a function shows of its sizes: the bytes of a call, the room in a buffer, and counts of elements."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cuda_lsp.detect.configurations import configurations
from cuda_lsp.detect.host_runs import Certainties, host_run, is_at
from cuda_lsp.detect.polynomials import Polynomial, as_number, constant, polynomial, times
from cuda_lsp.execute.host import Escape, HostTrace, LibraryCall
from cuda_lsp.execute.values import GUESS, Address, Pointer, Term, Value, number
from cuda_lsp.lints.memory.counts import factors, index_tests
from cuda_lsp.lints.memory.origins import Origin
from cuda_lsp.lints.memory.sized_calls import BufferArgument, SizedCall
from cuda_lsp.sema import inference, layout, values
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Call, Name, Node, SizeOf, Var
from cuda_lsp.syntax.spacing import character_after
from cuda_lsp.syntax.units import Function, initial_items

_MOST_ROUNDS = 4
"""A call that the run makes many times is judged by the first so many, and by the last."""


class Sizing(NamedTuple):
    """One time that the run makes a sized call."""

    sized: SizedCall
    event: LibraryCall
    size: Polynomial

    def pointer(self, buffer: BufferArgument) -> Value | None:
        if self.sized.allocates:
            return self.event.result
        pairs = zip(self.sized.call.arguments, self.event.arguments, strict=False)
        return next((value for argument, value in pairs if buffer.pointer.is_within(argument)), None)


def width_of(cx: Context, of: Type | None) -> int | None:
    found = layout.layout(cx, of)
    return found.size if found else None


class Sizes:
    def __init__(self, cx: Context) -> None:
        self._cx = cx

    @cached_property
    def _trace(self) -> HostTrace:
        return host_run(self._cx.project, self._cx.function)

    @cached_property
    def _own_calls(self) -> list[LibraryCall]:
        calls = (event for event in self._trace.events if type(event) is LibraryCall)
        return [call for call in calls if not call.site.frame.call and call.routine.has("bytes")]

    def sizings(self, sized: SizedCall) -> list[Sizing]:
        made = [event for event in self._own_calls if is_at(event.site, sized.call)]
        chosen = (*made[:_MOST_ROUNDS], *made[_MOST_ROUNDS:][-1:])
        given = ((event, event.routine.argument("bytes", event.arguments)) for event in chosen)
        return [Sizing(sized, event, polynomial(size)) for event, size in given if size]

    def is_tested(self, sizing: Sizing) -> bool:
        """Whether its size is a constant that the code compares with something that we cannot work out."""
        size = as_number(sizing.size)
        return size is not None and Certainties(self._trace, sizing.event).is_tested(size, size)

    def offset(self, sizing: Sizing, buffer: BufferArgument) -> Polynomial:
        """The bytes that a pointer is known to skip at the start of its allocation."""
        pointer = sizing.pointer(buffer)
        if type(pointer) is Pointer and pointer.size and not buffer.is_symbol:
            return polynomial(pointer.offset)
        if type(pointer) is Address and pointer.subscript and not pointer.path:
            return times(polynomial(pointer.subscript), constant(width_of(self._cx, pointer.type) or 0))
        return {}

    def capacity(self, sizing: Sizing, buffer: BufferArgument, origin: Origin) -> Polynomial | None:
        """The bytes of one of the allocations that a pointer may come from."""
        home = self._cx if origin.unit is self._cx.unit else self._cx.enter(origin.unit)
        if home is None or origin.unit.partial:
            return None
        if isinstance(origin.node, Var):
            if "vector" in origin.maker:
                return self._vector_bytes(home, origin.node)
            return _variable_bytes(home, origin, origin.node)
        for pointer in _alternatives(sizing.pointer(buffer)):
            made = pointer.buffer
            if made.origin and is_at(made.origin, origin.node):
                return polynomial(made.size) if made.size else None
        return _constant_bytes(home, origin.node)

    def _vector_bytes(self, home: Context, var: Var) -> Polynomial | None:
        """The bytes that a local vector is constructed with, if nothing changes it afterwards."""
        items, opening = initial_items(var), character_after(home.unit.rope.text, var.end)
        if not (home is self._cx and var.init and items and opening == "(" and home.writes.is_stable(var)):
            return None
        count = inference.type_of(home, items[0])
        width = width_of(home, inference.element_of(inference.variable_type(home, var)))
        made = [event for event in self._trace.events if type(event) is Escape and is_at(event.site, var.init)]
        if not (width and count and count.kind == "integer" and len(made) == 1):
            return None
        return times(constant(width), polynomial(made[0].values[0]))

    def is_scaled_elsewhere(self, count: Polynomial) -> bool:
        """Whether some call of the function takes `count * sizeof(T)` bytes."""
        return any(times(count, unit) == size for size, unit in self._scaled)

    @cached_property
    def _scaled(self) -> list[tuple[Polynomial, Polynomial]]:
        found = []
        for event in self._own_calls:
            call, cx = event.site.node, self._cx.enter(event.site.frame.function)
            written = event.routine.argument("bytes", call.arguments) if isinstance(call, Call) else None
            size = event.routine.argument("bytes", event.arguments)
            if cx and written and size and len(parts := factors(cx, written)) > 1:
                units = [values.number(cx, part) for part in parts if isinstance(part, SizeOf)]
                found += [(polynomial(size), constant(u) if u else polynomial(GUESS)) for u in units if u != 1]
        return found

    def index_bounds(self, sizing: Sizing, buffer: BufferArgument) -> Iterator[Polynomial]:
        """The `n` of each `i < n` whose `i` indexes the buffer, in the function or in a kernel that it is handed to."""
        var = buffer.pointer.var if isinstance(buffer.pointer, Name) else None
        for test in index_tests({var}) if var else ():
            yield from (polynomial(made.right) for made in self._trace.comparisons if is_at(made.site, test))
        pointer = sizing.pointer(buffer)
        if type(pointer) is not Pointer:
            return
        for each in configurations(self._cx.project, self._cx.function):
            arguments = each.launch.arguments or ()
            positions = [at for at, given in enumerate(arguments) if _is_start_of(given, pointer)]
            kernel = each.kernel() if positions else None
            parameters = dict(enumerate(kernel.function.parameters)) if kernel else {}
            tests = index_tests({parameters[at] for at in positions if at in parameters})
            limits = {test.right.var for test in tests if isinstance(test.right, Name)}
            yield from (polynomial(given) for at, given in enumerate(arguments) if parameters.get(at, at) in limits)


def _is_start_of(value: Value, pointer: Pointer) -> bool:
    return type(value) is Pointer and value.buffer is pointer.buffer and number(value.offset) == 0


def _alternatives(value: Value | None) -> Iterator[Pointer]:
    """The pointers that branches choose between."""
    terms = [term for term in value.walk() if term.operator == "?"] if isinstance(value, Term) else []
    return (each for each in (value, *(side for term in terms for side in term.operands)) if type(each) is Pointer)


def _variable_bytes(cx: Context, origin: Origin, var: Var) -> Polynomial | None:
    is_plain = origin.maker in ("local", "global", "__device__", "__constant__", "__managed__")
    of = inference.variable_type(cx, var) if is_plain else None
    width = width_of(cx, of) if of and of.kind != "foreign" else None
    return constant(width) if width else None


def _constant_bytes(home: Context, allocation: Node) -> Polynomial | None:
    """The size of an allocation that the run did not come by, if its own function always asks for the same."""
    events = host_run(home.project, home.unit).events if isinstance(home.unit, Function) else []
    made = [event.result for event in events if type(event) is LibraryCall and is_at(event.site, allocation)]
    sizes = [polynomial(pointer.buffer.size) for pointer in made if type(pointer) is Pointer and pointer.buffer.size]
    return sizes[0] if len(made) == len(sizes) == 1 and as_number(sizes[0]) else None
