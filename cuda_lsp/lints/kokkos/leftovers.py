"""Which of the views that a function sets are never cleared afterwards."""

from itertools import product
from typing import NamedTuple

from cuda_lsp.ir.flow import Step, graph, reachable
from cuda_lsp.lints.kokkos.holdings import Event
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import is_stored
from cuda_lsp.sema.values import number
from cuda_lsp.syntax.nodes import Binary, Declare, Expr, If, Lambda, Loop, Name, Node, Unary, Var

_MOST_EVENTS = 200


class _Position(NamedTuple):
    """An index: a value that is not known, as its text, plus a constant."""

    base: str
    offset: int


class _Range(NamedTuple):
    first: _Position
    last: _Position


def step_of(cx: Context, node: Node) -> Step | None:
    """Returns a node's step in the flow graph. A stored or device lambda is part of the statement that holds it."""
    outermost = [up for up in node.ancestors() if isinstance(up, Lambda) and is_stored(up)]
    return graph(cx).step_of(outermost[-1] if outermost else node)


def steps_after(cx: Context, node: Node, var: Var) -> set[Step]:
    """Returns the steps that are reachable from a node, without going past the variable's declaration."""
    start, declared = step_of(cx, node), step_of(cx, var)
    return set(reachable(start.next if start else (), lambda step: () if step is declared else step.next))


def left_set(cx: Context, var: Var, events: list[Event]) -> list[Event]:
    """The events that set an element which no path goes on to clear. A path that does makes it unknown."""
    if len(events) > _MOST_EVENTS or any(event.kind == "unknown" for event in events):
        return []
    clears = [(event, step_of(cx, event.node)) for event in events if event.kind == "clear"]
    found = []
    for event in (event for event in events if event.kind == "set"):
        later, own = steps_after(cx, event.node, var), step_of(cx, event.node)
        following = [
            clear
            for clear, step in clears
            if (step in later or step is own or is_deferred(clear.node)) and overlap(clear, event)
        ]
        if any(step.kind == "return" for step in later) and _is_missed(cx, event, following):
            found.append(event)
    return found


def is_deferred(node: Node) -> bool:
    """Whether a node is in a lambda that is stored, and so may run at any time."""
    return any(
        isinstance(up, Lambda) and isinstance(up.parent, (Var, Expr)) and _is_kept(up) for up in node.ancestors()
    )


def _is_kept(found: Lambda) -> bool:
    holder = found.parent if found.captures else None
    while isinstance(holder, Expr):
        holder = holder.parent
    return isinstance(holder, Var) or (is_stored(found) and not found.device)


def overlap(one: Event, other: Event) -> bool:
    """Whether one is about the other's view, or about a struct around it."""
    return one.members[: len(other.members)] == other.members[: len(one.members)]


def _is_missed(cx: Context, event: Event, clears: list[Event]) -> bool:
    """Whether an element at a corner of what is set lies outside all that is cleared."""
    if not clears:
        return True
    ranges = [_range(cx, index) for index in event.indices or ()]
    if event.indices is None or _is_under_test(event.node):
        return False
    corners = product(*(found or (None,) for found in ranges))
    return any(all(_misses(cx, clear, corner) for clear in clears) for corner in corners)


def _is_under_test(node: Node) -> bool:
    test = node.enclosing(If)
    return test is not None and test.enclosing(Loop) is not None


def _misses(cx: Context, clear: Event, corner: tuple[_Position | None, ...]) -> bool:
    for index, position in zip(clear.indices or (), corner, strict=False):
        cleared = _range(cx, index)
        if cleared and position:
            before = position.base == cleared.first.base and position.offset < cleared.first.offset
            after = position.base == cleared.last.base and position.offset > cleared.last.offset
            only_one_of_many = position.base and cleared.first == cleared.last and not cleared.first.base
            if before or after or only_one_of_many:
                return True
    return False


def _position(cx: Context, expr: Expr) -> _Position:
    if (value := number(cx, expr)) is not None:
        return _Position("", value)
    if isinstance(expr, Binary) and expr.operator in ("+", "-") and (offset := number(cx, expr.right)) is not None:
        return _Position(cx.unit.code(expr.left), offset if expr.operator == "+" else -offset)
    return _Position(cx.unit.code(expr), 0)


def _range(cx: Context, index: Expr) -> _Range | None:
    """Returns the range of an index that is a constant, or the `i` in `for (int i = a; i < b; ++i)`."""
    if (value := number(cx, index)) is not None:
        return _Range(_Position("", value), _Position("", value))
    var = index.var if isinstance(index, Name) else None
    loop = var.parent.parent if var and isinstance(var.parent, Declare) else None
    if var is None or var.init is None or not isinstance(loop, Loop):
        return None
    if sum(write.kind in ("assign", "update") for write in cx.writes.all(var) or ()) != 1:
        return None
    match loop.condition, loop.step:
        case Binary(operator="<" | "<=" as test, left=Name() as left, right=end), Unary(operator="++") if (
            left.var is var
        ):
            base, offset = _position(cx, end)
            return _Range(_position(cx, var.init), _Position(base, offset - (test == "<")))
    return None
