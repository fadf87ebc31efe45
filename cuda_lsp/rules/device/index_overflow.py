"""Indices that wrap in 32 bits before they are widened."""

from collections.abc import Iterator

from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.gpu.limits import MAX_GRID, MAX_THREADS_PER_BLOCK
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import definition
from cuda_lsp.sema.inference import decayed, type_of, variable_type
from cuda_lsp.sema.resolve import built_in_index, named_type
from cuda_lsp.sema.types import Type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Binary, Expr, Member, Name, Node, Var

_EXAMPLE = """\
__global__ void clear(float* v, size_t n) {{
  size_t i = {}blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = 0;
}}
"""
RULE = Rule(
    "index-overflow",
    "warning",
    "An offset that is multiplied in 32 bits, and wraps for sizes that the code provides for.",
    """\
A product of two 32-bit integers wraps before it is widened or used as an index, so a large array is indexed wrongly.

By default the rule reports only what a run shows: the launcher allocates a buffer in 64 bits from sizes that it does
not cap, and for an allocation of at most 64 GiB a kernel's offset into it wraps. So may an offset or a count of bytes
that the host multiplies from the same sizes. That fix widens an operand and the variable that keeps the result. It is
unsafe, since the variable's other uses change type too.

If you select the rule by name, it also reports each 32-bit product of `blockIdx` or `gridDim` that is assigned to a
64-bit variable or added to a pointer. That takes billions of elements, which many kernels never see. Left alone: an
index that stays in 32 bits, a plain subscript, and a product that the limits of a launch keep small, such as
`blockIdx.y * blockDim.y`. That fix widens a factor first. It is safe: only a result that wrapped changes.""",
    _EXAMPLE.format(""),
    _EXAMPLE.format("(size_t)"),
    flags=("--select", "index-overflow"),
)

_GRID = frozenset(["blockIdx", "gridDim"])
_LIKELY_TILE = 1024
"""What a constant that we do not know is taken for."""
_LEVELS = 12


def _grows_with_grid(cx: Context, expr: Expr, levels: int = 4) -> bool:
    if isinstance(expr, Member):
        return built_in_index(cx, expr.base) in _GRID
    if isinstance(expr, Binary):
        return expr.operator in ("+", "*") and any(
            _grows_with_grid(cx, side, levels) for side in (expr.left, expr.right)
        )
    inner = expr.operand if isinstance(expr, nodes.Cast) else definition(cx, expr)
    return inner is not None and levels > 0 and _grows_with_grid(cx, inner, levels - 1)


def _largest(cx: Context, expr: Expr, levels: int = _LEVELS) -> int:
    if (value := number(cx, expr)) is not None:
        return abs(value)
    match expr:
        case Member() if built_in_index(cx, expr.base) in ("threadIdx", "blockDim"):
            return MAX_THREADS_PER_BLOCK
        case Member() if built_in_index(cx, expr.base) in _GRID:
            return MAX_GRID[0] if expr.name == "x" else MAX_GRID[1]
        case Name(var=Var() as var) if var.kind == "value-parameter" or "constexpr" in var.qualifiers:
            return _LIKELY_TILE
        case Binary(operator="+" | "*" | "/" | "%" | ">>") if levels:
            left, right = (_largest(cx, side, levels - 1) for side in (expr.left, expr.right))
            return {"+": left + right, "*": left * right, "%": min(left, right)}.get(expr.operator, left)
    inner = expr.operand if isinstance(expr, nodes.Cast) else definition(cx, expr)
    found = type_of(cx, expr)
    return _largest(cx, inner, levels - 1) if inner and levels else 2 ** (found.bits if found and found.bits else 32)


def _is_wide(found: Type | None) -> bool:
    return found is not None and found.kind == "integer" and found.bits == 64


def _widened_to(cx: Context, product: Expr) -> Type | None:
    """The 64-bit integer or the pointer that a product ends up in, through sums and products."""
    node: Node = product
    while True:
        found: Type | None = None
        match parent := node.parent:
            case Binary(operator="+" | "-" | "*"):
                other = type_of(cx, parent.left if node is parent.right else parent.right)
                if other and other.kind == "pointer":
                    return other
            case nodes.Cast():
                found = type_of(cx, parent)
                return found if _is_wide(found) else None
            case nodes.Call(callee=Name() as callee, arguments=[_]):
                return found if _is_wide(found := named_type(cx, callee)) else None
            case nodes.Construct(type=None, items=[_]):
                pass
            case nodes.Index(parent=nodes.Unary(operator="&")) if node is parent.index:
                found = type_of(cx, parent.base)
                return found if found and found.kind == "pointer" else None
            case nodes.Assign(operator="=" | "+=" | "-=") if node is parent.value:
                found = decayed(type_of(cx, parent.target))
                return found if _is_wide(found) or (found and found.kind == "pointer") else None
            case Var():
                return found if _is_wide(found := variable_type(cx, parent)) else None
            case _:
                return None
        node = parent


def _products(cx: Context) -> Iterator[Binary]:
    """Yields the outermost 32-bit products that grow with the grid and can wrap."""
    pending: list[Node] = [cx.function]
    while pending:
        node = pending.pop()
        if isinstance(node, Binary) and node.operator == "*" and _grows_with_grid(cx, node):
            found = type_of(cx, node)
            if found and found.kind == "integer" and found.bits == 32:
                if _largest(cx, node) >= 2 ** (32 - found.signed):
                    yield node
                continue
        pending += reversed(node.kids)


def _first_factors(cx: Context, expr: Expr) -> Iterator[Expr]:
    """The operands to widen, so that no part of an expression that grows with the grid is left in 32 bits."""
    if not (isinstance(expr, Binary) and expr.operator in ("+", "*")):
        yield expr
        return
    sides = [side for side in (expr.left, expr.right) if _grows_with_grid(cx, side)]
    inner = [side for side in sides if isinstance(side, Binary)]
    for side in inner or sides[:1]:
        yield from _first_factors(cx, side)


def _widen(cx: Context, product: Binary, to: Type) -> tuple[Proposal, ...]:
    usual = "int64_t" if "int64_t" in cx.function.words else "size_t"
    name = usual if to.kind == "pointer" else to.name if to.name != "enum" else usual
    edits = []
    for factor in _first_factors(cx, product):
        place = cx.unit.spelled_here(factor)
        if place is None:
            return ()
        is_loose = isinstance(factor, (Binary, nodes.Choice, nodes.Assign))
        form = "static_cast<{}>({})" if "static_cast" in cx.function.words else "({})({})" if is_loose else "({}){}"
        edits.append(Replacement(place, form.format(name, place.text)))
    constants = (number(cx, node) for node in product.walk() if isinstance(node, (nodes.Number, Name)))
    safe = all(abs(value or 0) <= 1 << 24 for value in constants) and not _has_wrapping_term(cx, product)
    return (Proposal(f"Multiply as {name}", safe, tuple(edits)),)


def _has_wrapping_term(cx: Context, product: Binary) -> bool:
    """In `threadIdx.x - 1 + blockIdx.x * blockDim.x`, a term wraps below 0, and only a sum of 32 bits wraps back."""
    whole: Node = product
    while isinstance(whole.parent, Binary) and whole.parent.operator in ("+", "-", "*"):
        whole = whole.parent
    widened = list(_first_factors(cx, product))
    negatives = [node for node in whole.walk() if isinstance(node, (Binary, nodes.Unary)) and node.operator == "-"]
    narrow = [node for node in negatives if not any(factor.is_within(node) for factor in widened if factor is not node)]
    return any((found := type_of(cx, node)) is None or (found.bits == 32 and not found.signed) for node in narrow)


def _check(cx: Context) -> Iterator[Alarm]:
    settings = cx.project.settings(cx.unit.source.path)
    is_selected = settings.rules is not None and RULE.name not in settings.unselected
    for product in _products(cx) if is_selected and cx.function.clean else ():
        if to := _widened_to(cx, product):
            fate = "added to a pointer" if to.kind == "pointer" else f"widened to `{to.name}`"
            message = f"`{cx.unit.show(product)}` is multiplied in 32 bits and can wrap before it is {fate}"
            yield Alarm(RULE, cx.unit.place(product), message, fixes=_widen(cx, product, to))


CHECKS = (Check((RULE,), _GRID, _check),)
