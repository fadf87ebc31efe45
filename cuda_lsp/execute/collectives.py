"""What tensor-core calls, asynchronous copies and CUB's block reduction do to shared memory.

Which lane touches which element is the library's own affair. A `Sketch` therefore claims only a few elements that some
lane of the warp is sure to touch, which is enough to show a race with another warp.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

from cuda_lsp.api import collectives
from cuda_lsp.execute import calls, places
from cuda_lsp.execute.arithmetic import binary, moved
from cuda_lsp.execute.lanes import Mask
from cuda_lsp.execute.machine import Given
from cuda_lsp.execute.trace import AccessKind, Sketch
from cuda_lsp.execute.values import (
    INT32,
    ZERO,
    Address,
    Aggregate,
    FunctionValue,
    Known,
    Pointer,
    Unknown,
    Value,
    number,
)
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Node

if TYPE_CHECKING:
    from cuda_lsp.execute.device import Device

_STORAGE = "the storage of a reduction"
_IN_REGISTERS = "an element of a fragment"
_is_class = lru_cache(maxsize=4096)(collectives.is_class)


def construct(m: "Device", of: Type, given: list[Given]) -> Value | None:
    if of.simple_name in collectives.FUNCTORS | {collectives.FRAGMENT} and not given:
        return Unknown(f"a `{of.simple_name}`", None, of)
    threads = of.arguments[1] if of.simple_name == collectives.BLOCK_REDUCTION and len(of.arguments) > 1 else None
    return _reduction(m, threads.value, given) if isinstance(threads, Int) else None


def call(m: "Device", callee: FunctionValue, receiver: Value | None, given: list[Given], node: Node) -> Value | None:
    name = callee.overloads.path[-1]
    if receiver is not None:
        owner = places.peek(m, receiver) if type(receiver) is Address else None
        storage = owner.fields.get(_STORAGE) if type(owner) is Aggregate else None
        is_reduction = name in collectives.REDUCING_METHODS
        return _reduce(m, storage, given, node) if type(storage) is Pointer and is_reduction else None
    if _is_class(callee.overloads.path):
        size = callee.templates[1] if name == collectives.BLOCK_REDUCTION and len(callee.templates) > 1 else None
        reduction = _reduction(m, number(size), given) if type(size) is Known else None
        reason = f"the constructor of `{name}`"
        return reduction or calls.unseen(m, reason, given, node, Type("foreign", name), outputs=())
    if name in collectives.FUNCTORS and not given:
        return ZERO
    if name in collectives.MATRIX_ACCESSES and len(given) > 2:
        return _move_matrix(m, name, given, node)
    if name == collectives.ASYNCHRONOUS_COPY and len(given) > 2:
        return _copy(m, name, given, node)
    if name in collectives.MATRIX_ARITHMETIC and given:
        places.forget(m, given[0].place, _IN_REGISTERS, node)
        return ZERO
    return None


def _reduction(m: "Device", threads: int | None, given: list[Given]) -> Value | None:
    """Constructs a block reduction. One that is declared for a single warp, or for another block size, gives None."""
    storage = given[0].place if len(given) == 1 else None
    if type(storage) is not Pointer or threads != m.trace.threads or threads <= m.trace.warp:
        return None
    return Aggregate(None, {_STORAGE: storage._replace(type=None, size=1)}, Unknown("a reduction"))


def _reduce(m: "Device", storage: Pointer, given: list[Given], node: Node) -> Value:
    handed = [places.value_of(m, argument) for argument in given]
    warp = Known((m.rank // m.trace.warp).astype("int32"), INT32)
    _sketch(m, "write", moved(storage, warp), m.rank % m.trace.warp == 0, node)
    m.unseen("a reduction over the block", [storage, *handed], node)
    _sketch(m, "read", moved(storage, Known(1)), m.rank == 0, node)
    return Unknown("the result of a reduction")


def _move_matrix(m: "Device", name: str, given: list[Given], node: Node) -> Value:
    kind, position = collectives.MATRIX_ACCESSES[name]
    corner, pitch = (m.settled(places.value_of(m, argument)) for argument in (given[position], given[2]))
    if kind == "read":
        places.forget(m, given[0].place, _IN_REGISTERS, node)
    if type(corner) is not Pointer:
        m.unseen(f"`{name}`", (), node)
        return ZERO
    side, lane = collectives.SMALLEST_SIDE, (m.rank % m.trace.warp).astype("int32")
    element = binary("+", binary("*", Known(lane // side), pitch), Known(lane % side))
    m.warp_operation(node)
    _sketch(m, kind, moved(corner, element), lane < side * side, node)
    m.touched(f"`{name}`", corner, node)
    return ZERO


def _copy(m: "Device", name: str, given: list[Given], node: Node) -> Value:
    target, source, size = (m.settled(places.value_of(m, argument)) for argument in given[:3])
    if type(target) is not Pointer:
        m.access("write", target, node, Unknown(f"what `{name}` writes"))
    elif number(size):
        _sketch(m, "write", target._replace(size=number(size)), m.state.mask, node)
    for pointer in (target, source):
        if type(pointer) is Pointer:
            m.touched(f"`{name}`", pointer, node)
    return ZERO


def _sketch(m: "Device", kind: AccessKind, address: Value, threads: Mask, node: Node) -> None:
    state = m.state
    if type(address) is Pointer and address.buffer.space == "shared" and type(at := address.offset) is Known:
        where = address.buffer, at.value, address.size, address.type
        m.record(Sketch(m.site(node), state.mask & threads, state.doubts, kind, *where, at.inputs, state.inputs))
