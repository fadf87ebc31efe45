"""Follows a local variable back to the expression that it holds, for rules that ask how a value is spelled."""

from collections.abc import Iterator

from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.writes import Slot
from cuda_lsp.syntax.nodes import Assign, Call, Cast, Construct, Expr, Name, Node
from cuda_lsp.syntax.units import Function

_DEEPEST = 12
_MOST_PARTS = 200


def definition(cx: Context, expr: Expr) -> Expr | None:
    """The one expression that a local variable holds here."""
    if not (isinstance(expr, Name) and expr.var and len(expr.parts) == 1 and isinstance(cx.unit, Function)):
        return None
    writes = cx.writes.reaching(Slot(expr.var), expr) or []
    value = writes[0].value if len(writes) == 1 and not writes[0].members else None
    return value.items[0] if type(value) is Construct and len(value.items) == 1 and not value.type else value


def origin(cx: Context, expr: Expr) -> Expr:
    """The expression that gave a value, through conversions and local variables."""
    for _ in range(_DEEPEST):
        earlier = _step_back(cx, expr)
        if earlier is None:
            break
        expr = earlier
    return expr


def _step_back(cx: Context, expr: Expr) -> Expr | None:
    match expr:
        case Cast():
            return expr.operand
        case Construct(items=[item]):
            return item
        case Call(arguments=[item]) if (found := inference.type_of(cx, expr)) and found.name == expr.name:
            return item
    return definition(cx, expr)


def parts_of(cx: Context, expr: Expr) -> Iterator[Node]:
    """All that a value is made of, through variables and constants."""
    pending, seen = [(cx, expr)], {expr}
    while pending and len(seen) < _MOST_PARTS:
        home, current = pending.pop()
        for node in current.walk():
            yield node
            found = resolve.variable(home, node) if isinstance(node, Name) else None
            if found is None:
                continue
            inner, var = found
            writes = inner.writes.all(var) if isinstance(inner.unit, Function) else None
            sources = [write.node.value for write in writes or () if isinstance(write.node, Assign)]
            fresh = [source for source in (var.init, *sources) if source and source not in seen]
            seen.update(fresh)
            pending += [(inner, source) for source in fresh]
