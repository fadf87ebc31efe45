"""The places in one function that are right for 32 lanes, and wrong for 64."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.api import device
from cuda_lsp.lints.reach import can_run
from cuda_lsp.lints.wavefront import lanes
from cuda_lsp.lints.wavefront.lanes import HALF, is_built_in, is_narrow
from cuda_lsp.sema.callees import callees
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import result_type, type_of, variable_type
from cuda_lsp.sema.resolve import written_type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Assign, Binary, Call, Cast, Expr, Name, Node, Var

_BITWISE = ("&", "|", "^")


class Assumption(NamedTuple):
    kind: Literal["cut", "shift", "mask", "reduction", "broadcast"]
    node: Expr
    """The mask that is cut, the shift, or the call of a warp operation."""
    other: Node | None = None
    """What cuts the mask; the argument that is too narrow; or the lane's number that a shuffle disagrees with."""


def assumptions(cx: Context) -> list[Assumption]:
    found = [each for node in cx.function.walk() if isinstance(node, (Call, Binary)) for each in _at(cx, node)]
    if not found or lanes.asks_for_the_width(cx):
        return []
    return [
        each
        for each in found
        if cx.function.on_device(each.node) and can_run(cx, each.node)
        # HIP refuses a narrow mask, whichever lanes make the call.
        if each.kind == "mask" or not lanes.keeps_to_the_lower_half(cx, each.node)
    ]


def _at(cx: Context, node: Call | Binary) -> Iterator[Assumption]:
    if lanes.is_lane_mask(cx, node) and (cut := _cut(cx, node, set())) and not _takes_the_upper_half(cx, node):
        yield Assumption("cut", node, cut)
    if isinstance(node, Binary):
        if _is_narrow_shift(cx, node):
            yield Assumption("shift", node)
    elif (found := _warp_operation(cx, node)) and is_built_in(cx, node):
        yield found


def _takes_the_upper_half(cx: Context, mask: Node) -> bool:
    """Whether the same mask is made again, and shifted down."""
    shifts = (node for node in cx.function.find(Binary) if node.operator == ">>")
    return any(cx.unit.code(shift.left) == cx.unit.code(mask) for shift in shifts)


def _is_narrow_shift(cx: Context, shift: Binary) -> bool:
    if shift.operator != "<<" and (shift.operator != ">>" or number(cx, shift.left) is None):
        return False
    of = type_of(cx, shift.left)
    return of is not None and of.kind == "integer" and of.bits <= HALF and lanes.reaches_the_upper_half(cx, shift.right)


def carrier(cx: Context, mask: Node) -> Node:
    """The largest expression around a mask that still has a bit for each lane."""
    while True:
        match parent := mask.parent:
            case Binary() if parent.operator in _BITWISE:
                other = number(cx, parent.right if parent.left is mask else parent.left)
                if parent.operator == "&" and other is not None and 0 <= other < 2**HALF:
                    return mask  # The code picks the lower lanes itself.
            case Binary() if parent.operator == "-" and number(cx, parent.right) == 1:
                pass
            case nodes.Unary() if parent.operator == "~":
                pass
            case nodes.Choice() if parent.condition is not mask:
                pass
            case nodes.Construct() if parent.type is None and len(parent.items) == 1:
                pass
            case _:
                return mask
        mask = parent


def _cut(cx: Context, mask: Node, followed: set[Var]) -> Node | None:
    """The first place at which a mask loses its upper half, also by way of wider variables."""
    whole = carrier(cx, mask)
    parent, var = whole.parent, lanes.assigned_variable(whole)
    if var and var.type and var.type.is_auto:
        return _cut_later(cx, var, followed)
    if var and not is_narrow(of := variable_type(cx, var)):
        return _cut_later(cx, var, followed) if of and of.bits == 2 * HALF else None
    match parent:
        case Var():
            is_cut = True
        case Assign():
            is_cut = parent.value is whole and parent.operator != "&=" and is_narrow(type_of(cx, parent.target))
        case Cast():
            is_cut = is_narrow(written_type(cx, parent.type))
        case Call():
            is_cut = whole in parent.arguments and _takes_32_bits(cx, parent, parent.arguments.index(whole))
        case nodes.Jump():
            is_cut = not parent.enclosing(nodes.Lambda) and is_narrow(result_type(cx, cx.function))
        case _:
            is_cut = False
    return parent if is_cut else None


def _cut_later(cx: Context, var: Var, followed: set[Var]) -> Node | None:
    """A variable that is also shifted, or given other values, may be taken apart on purpose."""
    if var in followed or any(_is_shifted(use) for use in var.uses):
        return None
    followed.add(var)
    others = [write.node for write in cx.writes.all(var) or () if write.value and not isinstance(write.node, Var)]
    if len(others) + (var.init is not None) > 1 and not all(_keeps_a_mask(cx, write) for write in others):
        return None
    uses = (use for use in var.uses if not lanes.keeps_to_the_lower_half(cx, use))
    return next(filter(None, (_cut(cx, use, followed) for use in uses)), None)


def _keeps_a_mask(cx: Context, write: Node) -> bool:
    return isinstance(write, Assign) and (write.operator != "=" or lanes.is_lane_mask(cx, write.value))


def _is_shifted(use: Name) -> bool:
    return isinstance(use.parent, (Binary, Assign)) and use.parent.operator.startswith(">>")


def _takes_32_bits(cx: Context, call: Call, position: int) -> bool:
    declared = callees(cx.project, cx.unit, call)
    if not declared:
        return call.name in device.WIDER_BIT_OPERATIONS
    inner = [(cx.enter(function), function.parameters[position : position + 1]) for function in declared]
    return all(each and taken and is_narrow(variable_type(each, taken[0])) for each, taken in inner)


def _warp_operation(cx: Context, call: Call) -> Assumption | None:
    exchange = device.WARP_OPERATIONS.get(call.name.removesuffix("_sync"))
    has_mask = call.name == device.WARP_BARRIER or (exchange is not None and call.name.endswith("_sync"))
    if has_mask and call.arguments:
        mask = call.arguments[0]
        if number(cx, mask) is not None and is_narrow(type_of(cx, mask)):
            return Assumption("mask", call, mask)
    arguments = call.arguments[has_mask:]
    if len(arguments) != 2:  # A third gives the width.
        return None
    if exchange in ("down", "xor") and _halves_from_16(cx, arguments[1]):
        counted = lanes.lane_numbers(cx)
        is_whole = HALF not in counted and not _joins_the_halves(cx)
        return Assumption("reduction", call, counted[2 * HALF]) if is_whole and 2 * HALF in counted else None
    if exchange == "index" and number(cx, arguments[1]) in range(HALF):
        counted = lanes.lane_numbers(cx)
        return Assumption("broadcast", call, counted[HALF]) if counted.keys() == {HALF} else None
    return None


def _halves_from_16(cx: Context, distance: Expr) -> bool:
    """Whether it is the counter of `for (int d = 16; d > 0; d /= 2)`."""
    var = distance.var if isinstance(distance, Name) else None
    loop = var.enclosing(nodes.Loop) if var else None
    if not (var and var.init and loop and var.is_within(loop.init) and isinstance(loop.step, Assign)):
        return False
    return number(cx, var.init) == HALF // 2 and loop.step.operator in ("/=", ">>=")


def _joins_the_halves(cx: Context) -> bool:
    shuffles = (call for call in cx.function.calls if call.name.removesuffix("_sync") in device.WARP_OPERATIONS)
    return any(number(cx, argument) == HALF for call in shuffles for argument in call.arguments[1:])
