"""What the run of a function shows of its sizes: the bytes of a call, the room in a buffer, and counts of elements."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cuda_lsp.detect.certainties import Certainties
from cuda_lsp.detect.configurations import configurations
from cuda_lsp.detect.host.pointees import sure_origins, suspected_origins
from cuda_lsp.detect.polynomials import Polynomial, as_number, constant, polynomial, times
from cuda_lsp.execute.host import HostTrace, Step, run_host
from cuda_lsp.execute.host.origins import Origin
from cuda_lsp.execute.host.placement import is_at
from cuda_lsp.execute.host.resources import buffers_of
from cuda_lsp.execute.host.trace import Operand
from cuda_lsp.execute.values import GUESS, Pointer, Value, number
from cuda_lsp.lints import counts
from cuda_lsp.lints.sized_calls import BufferArgument, SizedCall
from cuda_lsp.sema.context import Context

_MOST_ITERATIONS = 4
"""A call that the run makes many times is judged by the first so many, and by the last."""


class Sizing(NamedTuple):
    """One time that the run makes a sized call."""

    sized: SizedCall
    step: Step
    size: Polynomial

    def operand(self, buffer: BufferArgument) -> Operand | None:
        operands = self.step.operands[:1] if self.sized.allocates else self.step.operands
        return next((each for each in operands if self.sized.allocates or buffer.pointer.is_within(each.node)), None)

    def origins(self, buffer: BufferArgument) -> tuple[Origin, ...]:
        """The allocations that a buffer may come from. `is_certain` tells whether they are all."""
        operand = self.operand(buffer)
        found = [suspected_origins(self.step.trace, each) for each in buffers_of(operand.value)] if operand else []
        return tuple(origin for origins in found for origin in origins) if all(found) else ()

    def is_certain(self, buffer: BufferArgument) -> bool:
        operand = self.operand(buffer)
        return operand is not None and len(sure_origins(self.step.uses_of(operand))) == len(self.origins(buffer))

    def offset(self, buffer: BufferArgument) -> Polynomial:
        """The bytes that a pointer is known to skip at the start of its allocation."""
        pointer = operand.value if (operand := self.operand(buffer)) else None
        return polynomial(pointer.offset) if type(pointer) is Pointer and pointer.size else {}

    @property
    def is_tested(self) -> bool:
        """Whether its size is a constant that the code compares with something that we cannot work out."""
        size = as_number(self.size)
        return size is not None and Certainties(self.step).is_tested(size, size)


def capacity(origin: Origin) -> Polynomial | None:
    """The bytes of an allocation. One from another function's run shares no unknown with the sizes of this one."""
    return polynomial(origin.size) if origin.size else None


class Sizes:
    def __init__(self, cx: Context) -> None:
        self._cx = cx

    @cached_property
    def _trace(self) -> HostTrace:
        return run_host(self._cx.project, self._cx.function)

    @cached_property
    def _own_calls(self) -> list[tuple[Step, Value]]:
        calls = (step for step in self._trace.steps if step.kind == "call" and not step.site.frame.call)
        return [(step, size) for step in calls if (size := step.argument("bytes"))]

    def sizings(self, sized: SizedCall) -> list[Sizing]:
        made = [pair for pair in self._own_calls if is_at(pair[0].site, sized.call)]
        chosen = (*made[:_MOST_ITERATIONS], *made[_MOST_ITERATIONS:][-1:])
        return [Sizing(sized, step, polynomial(size)) for step, size in chosen]

    def is_scaled_elsewhere(self, count: Polynomial) -> bool:
        """Whether some call of the function takes `count * sizeof(T)` bytes."""
        return any(times(count, unit) == size for size, unit in self._scaled)

    @cached_property
    def _scaled(self) -> list[tuple[Polynomial, Polynomial]]:
        cx = self._cx.enter(self._trace.function)
        return [
            (polynomial(size), constant(unit) if unit else polynomial(GUESS))
            for step, size in self._own_calls
            for unit in (counts.units(cx, step.written("bytes")) if cx else ())
        ]

    def index_bounds(self, sizing: Sizing, buffer: BufferArgument) -> Iterator[Polynomial]:
        """The `n` of each `i < n` whose `i` indexes the buffer, in the function or in a kernel that it is handed to."""
        for test in counts.index_tests(buffer.var):
            yield from (polynomial(made.right) for made in self._trace.comparisons if is_at(made.site, test))
        pointer = operand.value if (operand := sizing.operand(buffer)) else None
        if type(pointer) is not Pointer:
            return
        for each in configurations(self._cx.project, self._cx.function):
            arguments = each.launch.arguments or ()
            positions = [at for at, given in enumerate(arguments) if _is_start_of(given, pointer)]
            kernel = each.kernel() if positions else None
            limits = counts.bounding_parameters(kernel.function, positions) if kernel else ()
            yield from (polynomial(given) for at, given in enumerate(arguments) if at in limits)


def _is_start_of(value: Value, pointer: Pointer) -> bool:
    return type(value) is Pointer and value.buffer is pointer.buffer and number(value.offset) == 0
