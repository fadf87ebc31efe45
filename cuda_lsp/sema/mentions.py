"""Finds where a function names a variable."""

from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.flow import is_stored
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Member, Name, Node, Var
from cuda_lsp.syntax.units import Function

Root = Var | str
"""A variable. One that is not local goes by its name, and `this->x` is the same as `x`."""


def root_of(expr: Expr) -> Root | None:
    """Returns the variable that an expression names, if it is nothing but such a name."""
    if isinstance(expr, Member) and isinstance(expr.base, Name) and expr.base.text == "this":
        return expr.name
    return (expr.var or expr.text) if isinstance(expr, Name) else None


def mentions_of(project: Project, function: Function, root: Root) -> list[Expr]:
    return [*root.uses] if isinstance(root, Var) else _by_name(project, function).get(root, [])


@query
def _by_name(_: Project, function: Function) -> dict[Root | None, list[Expr]]:
    found: dict[Root | None, list[Expr]] = {}
    for name in function.free_names:
        use = name.parent if name.text == "this" and isinstance(name.parent, Member) else name
        found.setdefault(root_of(use), []).append(use)
    return found


def runs_later(mention: Expr, root: Root) -> bool:
    """Tells whether a mention is in a stored lambda that captures the variable, and so may change it at any time."""
    stored = next((up for up in mention.ancestors() if isinstance(up, nodes.Lambda) and is_stored(up)), None)
    return stored is not None and not stored.device and not (isinstance(root, Var) and root.is_within(stored))


def is_argument_list(node: Node | None) -> bool:
    """Tells whether a node is the braces of `void* arguments[] = {&a, &b}`, through which a launch only reads."""
    holder = node.parent if isinstance(node, nodes.Construct) else None
    return isinstance(holder, Var) and holder.type is not None and holder.type.name.text == "void"
