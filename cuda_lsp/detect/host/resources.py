"""What a run follows: allocations, streams and events. A value refers to each of them as a pointer to a buffer."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api.routine import Routine
from cuda_lsp.execute.arithmetic import binary, both, chosen, negated, truth
from cuda_lsp.execute.values import (
    START,
    TRUE,
    Address,
    Aggregate,
    Buffer,
    Input,
    Pointer,
    Site,
    Space,
    Term,
    Value,
    number,
)

_MOST_OPTIONS = 8


class Resource(Buffer):
    """What one call of a library allocated or created. With no `maker`, a handle that was only declared."""

    __slots__ = ("_depth", "holders", "maker")

    def __init__(self, name: str, space: Space, size: Value | None, origin: Site, maker: Routine | None) -> None:
        super().__init__(name, space, size, origin)
        self.maker = maker
        self.holders: set[str] = set()
        """The variables that it was put in, in the outermost frame that it has reached."""
        self._depth = len(origin.chain())

    def held_by(self, holder: str, depth: int) -> None:
        """It is named after the first variable that holds it in the outermost frame."""
        if depth < self._depth:
            self.name, self.holders, self._depth = holder, set(), depth
        if depth == self._depth:
            self.holders.add(holder)

    @property
    def is_outermost(self) -> bool:
        """Whether it has reached the function that the run started in."""
        return self._depth == 1

    @property
    def is_memory_of_cuda(self) -> bool:
        return self.maker is not None and self.maker.is_cuda and bool(self.maker.allocates and self.maker.released_by)


def is_stream_ordered(buffer: Buffer) -> bool:
    """Whether it is from `cudaMallocAsync` or one of its kin."""
    return type(buffer) is Resource and buffer.maker is not None and buffer.maker.enqueues


def unknown_buffer() -> Buffer:
    """A buffer that nothing else refers to. It stands for one that the run cannot identify."""
    return Buffer("", "global")


class Option(NamedTuple):
    condition: Value
    buffer: Buffer | None
    """None for the null pointer."""
    offset: Value = START


class Either(Buffer):
    """What a pointer points into where paths meet that disagree about it."""

    __slots__ = ("options",)

    def __init__(self, options: list[Option], present: Value) -> None:
        super().__init__(next((option.buffer.name for option in options if option.buffer), ""), "global")
        self.options = options
        self.present = present


def options_of(value: Value) -> list[Option]:
    """The buffers that a pointer or a handle may refer to, each with the condition under which it does."""
    if type(value) is Pointer:
        if type(value.buffer) is not Either:
            return [Option(TRUE, value.buffer, value.offset)]
        return [option._replace(offset=binary("+", option.offset, value.offset)) for option in value.buffer.options]
    if isinstance(value, Input):
        return [Option(TRUE, value.pointee())]
    if type(value) is Address and isinstance(value.cell, Input) and value.subscript is not None and not value.path:
        return [Option(TRUE, value.cell.pointee())]
    return [Option(TRUE, None if number(value) == 0 else unknown_buffer())]


def rejoined(value: Value, lost: list[Value]) -> Value:
    """A value from where paths meet, with a pointer in place of each choice between pointers.

    `lost` receives what cannot be followed any further.
    """
    if type(value) is Aggregate:
        fields = {key: rejoined(field, lost) for key, field in value.fields.items()}
        return value if all(fields[key] is value.fields[key] for key in fields) else value._replace(fields=fields)
    if type(value) is not Term or value.operator != "?":
        return value
    condition, *sides = value.operands
    lost += [side for side in sides if type(side) in (Address, Aggregate)]
    pointer = next((side for side in sides if type(side) is Pointer), None)
    if pointer is None:
        return value
    options = [
        option._replace(condition=both(taken, option.condition))
        for taken, side in zip((condition, negated(condition)), sides, strict=True)
        for option in options_of(side)
    ]
    if len(options) > _MOST_OPTIONS:
        lost += sides
        options = [Option(TRUE, unknown_buffer())]
    return pointer._replace(buffer=Either(options, chosen(condition, *map(truth, sides))), offset=START)


def owners(value: Input | None) -> Iterator[Input]:
    """An input, and those that it is a part of."""
    while value:
        yield value
        value = value.owner
