"""A forward slice by syntax alone: the expressions of a function that some values may flow to. It overapproximates."""

from collections.abc import Iterable

from cuda_lsp.api.standard import SWAP
from cuda_lsp.lints.memory.stores import steps_of
from cuda_lsp.sema.mentions import Root, mentions_of, root_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node, Var
from cuda_lsp.syntax.units import Function


def leads(function: Function, values: Iterable[Expr], holders: Iterable[Expr] = ()) -> set[Node]:
    """The expressions around the `values`, the `holders`' variables, and any variable that may be given those."""
    found: set[Node] = set()
    roots: set[Root] = set()
    pending = list(values)

    def add(root: Root | None) -> None:
        if root is not None and root not in roots:
            roots.add(root)
            pending.extend(mentions_of(function, root))

    for holder in holders:
        add(_variable_in(holder))
    while pending:
        node: Node | None = pending.pop()
        while isinstance(node, Expr) and node not in found and not isinstance(node, nodes.Lambda):
            found.add(node)
            parent = node.parent
            if isinstance(parent, Var):
                add(parent)
            elif isinstance(parent, nodes.Assign) and parent.value is node:
                add(_variable_in(parent.target))
            elif isinstance(parent, Call) and parent not in found:
                for argument in parent.arguments:
                    if parent.name == SWAP or isinstance(nodes.without_casts(argument), nodes.Unary):
                        add(_variable_in(argument))
            node = parent
    return found


def _variable_in(expr: Expr) -> Root | None:
    """The `p` of `p`, `&p->rows[i]` and `(T*)(p + 1)`."""
    while (root := root_of(expr)) is None:
        if step := steps_of(expr):
            expr = step[0]
        elif isinstance(expr, (nodes.Cast, nodes.Unary, nodes.Binary)) and isinstance(expr.kids[0], Expr):
            expr = expr.kids[0]
        else:
            return None
    written = expr.var.type if isinstance(expr, Name) and expr.var else None
    return None if written and not written.derived and written.name.text in _NUMBERS else root


_NUMBERS = frozenset(["int", "unsigned", "unsigned int", "size_t", "float", "double", "bool"])
