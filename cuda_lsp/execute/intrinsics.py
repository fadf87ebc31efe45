"""What the built-in functions of device code do in a run."""

from typing import TYPE_CHECKING

from cuda_lsp.api import device, known
from cuda_lsp.api.routine import Routine
from cuda_lsp.execute import mathematics, places
from cuda_lsp.execute.arithmetic import binary, blurred, to_width, truth
from cuda_lsp.execute.lanes import Lanes, cast, np
from cuda_lsp.execute.machine import Given
from cuda_lsp.execute.trace import Fence
from cuda_lsp.execute.values import (
    INT32,
    UINT32,
    UINT64,
    ZERO,
    Address,
    Aggregate,
    FunctionValue,
    Group,
    Known,
    Pointer,
    Unknown,
    Value,
    label_of,
    number,
    type_of,
)
from cuda_lsp.sema.types import DIM3
from cuda_lsp.sema.values import AXES
from cuda_lsp.syntax.integers import Width
from cuda_lsp.syntax.nodes import Node

if TYPE_CHECKING:
    from cuda_lsp.execute.device import Device

_SYNCHRONIZATION = known.BLOCK_BARRIERS | device.FENCES | {device.WARP_BARRIER}
_EXCHANGED = "a value from another lane"


def is_reserved(name: str) -> bool:
    """Whether a name keeps CUDA's meaning even where a project defines it, for older GPUs or other compilers."""
    is_synchronization = name.removesuffix("_sync") in device.WARP_OPERATIONS or name in _SYNCHRONIZATION
    return is_synchronization or name in device.LOADS or name in device.STORES or bool(device.ATOMIC.fullmatch(name))


def call(m: "Device", callee: FunctionValue, receiver: Value | None, given: list[Given], node: Node) -> Value | None:
    name = callee.overloads.path[-1]
    if receiver is not None:
        owner = places.peek(m, receiver) if type(receiver) is Address else None
        if type(owner) is Group:
            return _of_group(m, owner, name, [places.value_of(m, argument) for argument in given], node)
        return mathematics.getter(m, owner, callee, given) if owner else None
    if (result := mathematics.call(m, callee, given, node)) is not None:
        return result
    routine = callee.overloads.routine
    if (
        routine
        and routine.library == "libc"
        and (routine.has("target") or routine.allocates or routine.has("released"))
    ):
        return _of_libc(m, routine, [places.value_of(m, argument) for argument in given], node)
    if name in device.GROUP_FUNCTORS and not given:
        return ZERO
    is_ours = is_reserved(name) or name in device.GROUP_MAKERS or name in device.GROUP_METHODS
    if not (is_ours or device.PURE.fullmatch(name)):
        return None
    values = [m.settled(places.value_of(m, argument)) for argument in given]
    if name in device.GROUP_MAKERS:
        size = callee.templates[0] if callee.templates else values[1] if len(values) > 1 else None
        return Group(device.GROUP_MAKERS[name], number(size) if isinstance(size, Known) else None)
    if name in device.GROUP_METHODS:
        return _of_group(m, values[0], name, values[1:], node) if values and type(values[0]) is Group else None
    return (
        _synchronization(m, name, values, node) or _memory(m, name, values, given, node) or _pure(m, name, values, node)
    )


def _of_libc(m: "Device", routine: Routine, values: list[Value], node: Node) -> Value:
    """Runs `memcpy` and its kin. A copy between a thread's own variables keeps the value's label and loads."""
    source = routine.argument("source", values)
    copied = blurred(places.peek(m, source)) if type(source) is Address else Unknown(f"what `{routine.name}` writes")
    for value in values:
        if type(value) is Pointer:
            m.touched(f"`{routine.name}`", value, node)
    if type(target := routine.argument("target", values)) is Address:
        places.poke(m, Address(target.cell, target.path), copied)
    return Unknown(f"the result of `{routine.name}`")


def _synchronization(m: "Device", name: str, values: list[Value], node: Node) -> Value | None:
    if name in known.BLOCK_BARRIERS:
        m.barrier(node)
        return Unknown("the result of a barrier", 0)
    if name in device.FENCES:
        m.record(Fence(m.site(node), m.state.mask, m.state.doubts))
        return ZERO
    exchange = device.WARP_OPERATIONS.get(name.removesuffix("_sync"))
    if exchange is None and name != device.WARP_BARRIER:
        return None
    members: Value = Known(2**m.trace.warp - 1, _mask_width(m)) if exchange is None else Unknown("no mask")
    if values and (exchange is None or name.endswith("_sync")):
        members, values = _members(m, values[0]), values[1:]
    m.warp_operation(node, members if type(members) is Known else None)
    return _exchanged(m, exchange, name, values) if exchange and values else ZERO


def _mask_width(m: "Device") -> Width:
    """On AMD a mask of lanes has 64 bits, even where a warp has 32 lanes."""
    return UINT64 if m.project.platform.is_amd else UINT32


def _members(m: "Device", mask: Value) -> Value:
    is_cut_short = m.trace.warp > 32 and type(mask) is Known and mask.width[0] <= 32  # `wavefront-size` reports that.
    return Unknown("a mask that is too narrow") if is_cut_short else to_width(mask, _mask_width(m))


def _exchanged(m: "Device", how: device.Exchange, name: str, values: list[Value]) -> Value:
    value = values[0]
    if how == "vote":
        return _voted(m, name, value)
    width = number(values[2]) if len(values) > 2 else m.trace.warp
    distance = to_width(values[1], INT32) if len(values) > 1 else None
    if type(value) is Known and number(value) is not None:
        return value
    if how == "other" or type(distance) is not Known or not width or width & (width - 1):
        return Unknown(_EXCHANGED, None, type_of(value))
    rank = m.rank.astype("int32")
    lane = rank % width
    wanted = {"index": distance.value % width, "up": lane - distance.value, "down": lane + distance.value}.get(how)
    wanted = lane ^ distance.value if wanted is None else wanted
    source = np.where((wanted >= 0) & (wanted < width), rank - lane + wanted, rank).clip(0, len(rank) - 1)
    if type(value) is Known and not isinstance(value.value, float):
        return Known(value.value[source], value.width, value.inputs | distance.inputs)
    # A reduction leaves the lanes with the same value in ways that labels do not follow.
    label = label_of(value) if how == "index" else None
    return Unknown(_EXCHANGED, label if label is None or type(label) is int else label[source], type_of(value))


def _voted(m: "Device", name: str, value: Value) -> Value:
    vote = truth(value)
    if name.startswith("__ballot") and type(vote) is Known and not m.state.doubts:
        warp, width = m.trace.warp, _mask_width(m)
        bits = cast(m.state.mask & (vote.value != 0), width) << m.rank % warp
        ballots = np.bitwise_or.reduceat(bits, np.arange(0, len(bits), warp))
        return Known(ballots[m.rank // warp], width, vote.inputs)
    return Unknown(_EXCHANGED, _by_tile(m, value, m.trace.warp))


def _by_tile(m: "Device", value: Value, threads: int) -> Lanes:
    """The label of a result that all threads of a tile share."""
    label = label_of(value)
    return label if label is None or type(label) is int else label[m.rank // threads * threads]


def _memory(m: "Device", name: str, values: list[Value], given: list[Given], node: Node) -> Value | None:
    if not values:
        return None
    address, at = places.element(m, values[0], None), given[0].node
    if name in device.LOADS:
        return places.load(m, address, node)
    if name in device.STORES and len(values) > 1:
        places.store(m, address, values[1], at)
        return ZERO
    if device.ATOMIC.fullmatch(name) and type(address) is not Address:
        return m.access("atomic", address, node, values[-1])
    return None


def _pure(m: "Device", name: str, values: list[Value], node: Node) -> Value | None:
    if not device.PURE.fullmatch(name):
        return None
    for value in values:
        places.let_escape(m, value, f"a result of `{name}`", node)
        m.inspected(value)
        if type(value) is Pointer:
            m.touched(f"`{name}`", value, node)
    result = blurred(*values, reason=f"the result of `{name}`")
    is_fresh = name.startswith(("clock", "curand", "__activemask"))
    return Unknown(result.reason, None if is_fresh else result.label, None, result.reads)


def _of_group(m: "Device", group: Group, name: str, values: list[Value], node: Node) -> Value | None:
    question = device.GROUP_METHODS.get(name)
    threads = m.trace.threads
    rank, block = Known(m.rank, UINT32, m.block_inputs), Known(threads, UINT32, m.block_inputs)
    is_warp = group.kind == "tile" and 0 < (group.threads or m.trace.warp) <= m.trace.warp
    if question == "wait" and group.kind in ("block", "grid"):
        m.barrier(node, group.kind == "grid")
        return ZERO
    if question in ("wait", "exchange") and is_warp:
        m.warp_operation(node)
        is_shared = name in ("reduce", "any", "all", "ballot") and values and group.threads
        return Unknown(_EXCHANGED, _by_tile(m, values[0], group.threads or m.trace.warp) if is_shared else None)
    if question in device.INDICES:
        return Aggregate(DIM3, {axis: m.built_in(question, at) for at, axis in enumerate(AXES)}, ZERO)
    if question not in ("rank", "size", "tile", "tiles"):
        return None
    if question in ("rank", "size") and group.kind in ("block", "grid"):
        return (rank if question == "rank" else block) if group.kind == "block" else _in_grid(m, question, rank, block)
    if not group.threads:
        return Unknown("a group that is not known")
    size = Known(group.threads, UINT32)
    if question == "tiles":
        return binary("/", binary("+", block, Known(group.threads - 1, UINT32)), size)
    return size if question == "size" else binary("%" if question == "rank" else "/", rank, size)


def _in_grid(m: "Device", question: str, rank: Value, block: Value) -> Value:
    blocks: Value = Known(1, UINT32)
    index: Value = Known(0, UINT32)
    for axis in range(3):
        index = binary("+", index, binary("*", m.built_in("blockIdx", axis), blocks))
        blocks = binary("*", blocks, m.built_in("gridDim", axis))
    return binary("*", blocks, block) if question == "size" else binary("+", binary("*", index, block), rank)
