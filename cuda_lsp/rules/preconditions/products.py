"""Where no launch is in sight, the products that must fit in 32 bits, in the kernel's own names."""

from collections.abc import Iterator

from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.lints.products import grows_with_grid, narrow_products
from cuda_lsp.rules.check import Alarm
from cuda_lsp.rules.preconditions.manuals import PRECONDITION
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.types import Type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Binary, Expr, Name, Node


def product_alarms(cx: Context) -> Iterator[Alarm]:
    is_wanted = PRECONDITION.name not in cx.project.settings(cx.unit.source.path).counted
    for product, to in narrow_products(cx):
        found = type_of(cx, product)
        fate = "added to a pointer" if to.kind == "pointer" else f"widened to `{to.name}`"
        message = (
            f"`{cx.function.name}` needs `{cx.unit.show(product)}` < 2^{31 if found and found.signed else 32}; "
            f"otherwise it wraps in 32 bits before it is {fate}"
        )
        yield Alarm(PRECONDITION, cx.unit.place(product), message, fixes=_widen(cx, product, to) if is_wanted else ())


def _first_factors(cx: Context, expr: Expr) -> Iterator[Expr]:
    """The operands to widen, so that no part of an expression that grows with the grid is left in 32 bits."""
    if not (isinstance(expr, Binary) and expr.operator in ("+", "*")):
        yield expr
        return
    sides = [side for side in (expr.left, expr.right) if grows_with_grid(cx, side)]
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
