"""Whether an expression that is copied to another place of its function is worth the same there."""

from cuda_lsp.api import standard
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Node

_GETTERS = frozenset(["stream", "get", "numel", "getCurrentCUDAStream", *standard.CONST_METHODS])


def is_repeatable(cx: Context, expr: Node) -> bool:
    """Whether working it out once more changes nothing."""
    return not any(_may_have_an_effect(cx, node) for node in expr.walk())


def _may_have_an_effect(cx: Context, node: Node) -> bool:
    if isinstance(node, nodes.Call):
        return node.name not in _GETTERS and number(cx, node) is None
    return is_write(node) or isinstance(node, nodes.Opaque)


def is_write(node: Node) -> bool:
    return isinstance(node, nodes.Assign) or (isinstance(node, nodes.Unary) and node.operator in ("++", "--"))


def is_same_at(cx: Context, expr: Node, later: Node) -> bool:
    """Whether an expression still has its value just before a node that runs after it, be it in a later iteration."""
    own, others = ({up for up in node.ancestors() if isinstance(up, nodes.Loop)} for node in (expr, later))
    is_next_iteration = later.start <= expr.start
    stretches = [(loop.start, loop.end) for loop in (own | others if is_next_iteration else own ^ others)]
    stretches += [] if is_next_iteration else [(expr.start, later.start)]
    if any(start <= at < end for at in _stores_behind(cx, expr) for start, end in stretches):
        return False
    for name in expr.find(nodes.Name):
        is_callee = isinstance(name.parent, nodes.Call) and name.parent.callee is name
        writes = [] if is_callee else cx.writes.all(name.var or name.text)
        changes = (write.node.start for write in writes or () if write.kind != "entry")
        if writes is None or any(start <= at < end for at in changes for start, end in stretches):
            return False
    return is_repeatable(cx, expr)


def _stores_behind(cx: Context, expr: Node) -> list[int]:
    """Where the function assigns to an element of an array that an expression reads, or takes its address."""
    arrays = {cx.unit.code(node.kids[0]) for node in expr.walk() if _is_element(node)}
    return [
        node.start
        for node in (cx.function.walk() if arrays else ())
        if _is_element(node) and cx.unit.code(node.kids[0]) in arrays and (user := node.parent)
        if user.kids[0] is node and (is_write(user) or (isinstance(user, nodes.Unary) and user.operator == "&"))
    ]


def _is_element(node: Node) -> bool:
    return isinstance(node, nodes.Index) or (isinstance(node, nodes.Unary) and node.operator == "*")
