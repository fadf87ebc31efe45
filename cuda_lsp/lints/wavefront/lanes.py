"""Recognises the values that have to do with a warp's width: its size, a lane's number, and a mask of lanes."""

from cuda_lsp.api import device
from cuda_lsp.lints.reach import deciding_tests, ingredients
from cuda_lsp.sema.callees import callees
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import origin
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.resolve import built_in_index
from cuda_lsp.sema.types import Type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax.integers import Int, binary
from cuda_lsp.syntax.nodes import Assign, Binary, Call, Expr, Member, Name, Node, Var

HALF = 32
"""Half of a wavefront, which is the warp size that code written for NVIDIA assumes."""
_DEPTH = 6
_ORDERINGS = ("<", "<=", ">", ">=")


def is_narrow(of: Type | None) -> bool:
    """Whether it is an integer with too few bits for a mask of 64 lanes. A `bool` only asks if any is set."""
    return of is not None and of.kind == "integer" and 1 < of.bits <= HALF


def is_built_in(cx: Context, call: Call) -> bool:
    """Whether a call goes to the compiler's own function. Portable projects define some built-ins themselves."""
    return isinstance(call.callee, Name) and not call.callee.var and not callees(cx.project, cx.unit, call)


def _counts_threads(cx: Context, expr: Expr) -> bool:
    names = (name for each in (expr, *_initial_values(cx, expr)) for name in each.find(Name))
    return any(built_in_index(cx, name) == "threadIdx" for name in names)


def _initial_values(cx: Context, expr: Expr) -> list[Expr]:
    return [var.init for var in ingredients(cx, expr) if isinstance(var, Var) and var.init]


def lanes_counted_by(cx: Context, expr: Expr) -> int | None:
    """For a lane's number, the size of its warp: 32 for `threadIdx.x & 31`, and 64 for `__lane_id()`."""
    expr = origin(cx, expr)
    if isinstance(expr, Call) and expr.name in device.LANE_QUERIES and is_built_in(cx, expr):
        return cx.project.platform.warp
    if not isinstance(expr, Binary) or expr.operator not in ("%", "&") or (right := number(cx, expr.right)) is None:
        return None
    size = right + (expr.operator == "&")
    return size if size in (HALF, 2 * HALF) and _counts_threads(cx, expr.left) else None


def lane_numbers(cx: Context) -> dict[int, Expr]:
    """The first lane number in a function, for each size of warp that it counts with."""
    found: dict[int, Expr] = {}
    for node in cx.function.walk():
        if isinstance(node, (Binary, Call)) and (size := lanes_counted_by(cx, node)):
            found.setdefault(size, node)
    return found


def reaches_the_upper_half(cx: Context, count: Expr) -> bool:
    """Whether a shift's count follows the lane or the warp's size, and so leaves the range of 32 bits."""
    counts = _by_lane(cx, count, _DEPTH)
    # If even 32 lanes spread too far, the code must keep some of them out, in a way that we do not see.
    if counts is None or max(counts[:HALF]) - min(counts[:HALF]) >= HALF:
        return False
    is_counted_from_the_middle = counts[0] <= -HALF // 2
    return not is_counted_from_the_middle and not all(0 <= each < HALF for each in counts[HALF:])


def _by_lane(cx: Context, expr: Expr, depth: int) -> list[int] | None:
    """The value in each of 64 lanes, of arithmetic on constants with the lane's number or the warp's size."""
    expr, width = origin(cx, expr), 2 * HALF
    if is_warp_size(expr):
        return [width] * width
    if size := lanes_counted_by(cx, expr):
        return list(range(width)) if size == width else None
    if not isinstance(expr, Binary) or not depth:
        return None
    left, right = _by_lane(cx, expr.left, depth - 1), _by_lane(cx, expr.right, depth - 1)
    if left is None and right is None:
        return None
    pairs = zip(left or _in_every_lane(cx, expr.left), right or _in_every_lane(cx, expr.right), strict=False)
    values = [result.value for a, b in pairs if (result := binary(expr.operator, Int(a), Int(b))) is not None]
    return values if len(values) == width else None


def _in_every_lane(cx: Context, constant: Expr) -> list[int]:
    return [] if (value := number(cx, constant)) is None else [value] * 2 * HALF


def is_warp_size(expr: Node) -> bool:
    return isinstance(expr, Name) and expr.text in device.WARP_SIZES and expr.var is None


def is_lane_mask(cx: Context, node: Node) -> bool:
    """Whether it gives one bit for each of 64 lanes: a ballot, or a wide constant that is shifted by the lane."""
    if isinstance(node, Call):
        return node.name in device.LANE_MASKS and is_built_in(cx, node)
    if not isinstance(node, Binary) or node.operator != "<<":
        return False
    of = type_of(cx, node.left)
    return of is not None and of.bits == 2 * HALF and reaches_the_upper_half(cx, node.right)


def asks_for_the_width(cx: Context) -> bool:
    """Whether a function tests the size of a warp, and so may have a path for each size."""
    tests = (node for node in cx.function.find(Binary) if node.operator in ("==", "!=", *_ORDERINGS))
    sides = (pair for test in tests for pair in ((test.left, test.right), (test.right, test.left)))
    return any(
        number(cx, constant) in (HALF, 2 * HALF) and not is_warp_size(constant) and _may_be_the_width(cx, other)
        for other, constant in sides
    )


def _may_be_the_width(cx: Context, expr: Expr) -> bool:
    name = expr.name if isinstance(expr, (Call, Member)) else expr.text if isinstance(expr, Name) else ""
    return is_warp_size(origin(cx, expr)) or device.NAMES_A_WARP_SIZE.search(name) is not None


def keeps_to_the_lower_half(cx: Context, node: Node) -> bool:
    """Whether a test on the way to a node, or one inside it, may leave only the first 32 lanes."""
    tests = [*deciding_tests(cx, node), node]
    tests += [origin(cx, name) for test in tests for name in test.find(Name) if name.var]
    return any(_bounds_the_lane(cx, part) for test in tests for part in test.find(Binary))


def _bounds_the_lane(cx: Context, test: Binary) -> bool:
    if test.operator == "==" and number(cx, test.right) == 0:  # `if (threadIdx.x / 32 == 0)`
        warp = origin(cx, test.left)
        divisor = {"/": HALF, ">>": 5}.get(warp.operator) if isinstance(warp, Binary) else None
        return isinstance(warp, Binary) and divisor is not None and number(cx, warp.right) == divisor
    if test.operator not in _ORDERINGS:
        return False
    for lane, bound in ((test.left, test.right), (test.right, test.left)):
        is_lane = lanes_counted_by(cx, lane) == 2 * HALF or _is_thread_index(cx, origin(cx, lane))
        if is_lane and _is_at_most_half(cx, bound):
            return True
    return False


def _is_at_most_half(cx: Context, bound: Expr) -> bool:
    """Whether a bound is at most 32. A block's number of warps, as in `blockDim.x / warpSize`, always is."""
    bound = origin(cx, bound)
    if (value := number(cx, bound)) is not None:
        return 0 < value <= HALF
    return isinstance(bound, Binary) and bound.operator == "/" and number(cx, bound.right) in (HALF, 2 * HALF)


def _is_thread_index(cx: Context, expr: Expr) -> bool:
    return isinstance(expr, Member) and built_in_index(cx, expr.base) == "threadIdx"


def assigned_variable(node: Node) -> Var | None:
    """The local variable that a value is stored in as a whole."""
    parent = node.parent
    if isinstance(parent, Assign) and parent.value is node and isinstance(parent.target, Name):
        return parent.target.var
    return parent if isinstance(parent, Var) else None
