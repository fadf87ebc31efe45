"""Products of a block's index that may wrap in 32 bits before they are widened, as far as the text shows."""

from collections.abc import Iterator

from cuda_lsp.gpu.limits import MAX_GRID, MAX_THREADS_PER_BLOCK
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import definition
from cuda_lsp.sema.inference import decayed, type_of, variable_type
from cuda_lsp.sema.resolve import built_in_index, named_type
from cuda_lsp.sema.types import Type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Binary, Expr, Member, Name, Node, Var

_GRID = frozenset(["blockIdx", "gridDim"])
_LIKELY_TILE = 1024
"""What a constant that we do not know is taken for."""
_LEVELS = 12


def grows_with_grid(cx: Context, expr: Expr, levels: int = 4) -> bool:
    if isinstance(expr, Member):
        return built_in_index(cx, expr.base) in _GRID
    if isinstance(expr, Binary):
        return expr.operator in ("+", "*") and any(
            grows_with_grid(cx, side, levels) for side in (expr.left, expr.right)
        )
    inner = expr.operand if isinstance(expr, nodes.Cast) else definition(cx, expr)
    return inner is not None and levels > 0 and grows_with_grid(cx, inner, levels - 1)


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
        if isinstance(node, Binary) and node.operator == "*" and grows_with_grid(cx, node):
            found = type_of(cx, node)
            if found and found.kind == "integer" and found.bits == 32:
                if _largest(cx, node) >= 2 ** (32 - found.signed):
                    yield node
                continue
        pending += reversed(node.kids)


def narrow_products(cx: Context) -> Iterator[tuple[Binary, Type]]:
    """Yields each with the 64-bit integer or the pointer that it ends up in."""
    products = _products(cx) if cx.function.clean and not _GRID.isdisjoint(cx.function.words) else ()
    return ((product, to) for product in products if (to := _widened_to(cx, product)))
