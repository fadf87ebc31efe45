"""Where a stored pointer may change, and which of those changes reach a use.

`writes.py` follows a variable's own value. A pointer is also kept behind other pointers (`*out`, `p->data`, `rows[i]`),
and neither `p++` nor `p->x = 1` changes the memory that it points into.
"""

from functools import cached_property
from typing import Literal, NamedTuple

from cuda_lsp.api.standard import SIZE_METHODS
from cuda_lsp.ir.flow import graph
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import may_be_skipped
from cuda_lsp.sema.mentions import Root, is_argument_list, mentions_of, runs_later
from cuda_lsp.sema.reaching import ReachingWrites
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Member, Node, Var
from cuda_lsp.syntax.units import Function

Path = tuple[str, ...]
"""The way from a variable to a pointer in it or behind it: members' names, and `*` for `*p` and `p[i]`."""

_MOST_REACHING = 16


class PointerStore(NamedTuple):
    kind: Literal["assign", "argument", "unknown", "escape"]
    """An `argument` is handed to a call, which may change it. After an `escape` it may change anywhere."""
    node: Node
    """The `Var`, the assignment or the call."""
    operand: Expr | None = None
    """The value that is assigned, or the argument."""
    path: Path = ()
    """This leads from the operand to the pointer."""
    weak: bool = False
    """Whether the earlier value may stay: only one element changes, or the store may be skipped."""


def steps_of(expr: Node) -> tuple[Expr, Path] | None:
    """Returns `p` and the way from it, for `*p`, `p[i]`, `p.m` and `p->m`."""
    if isinstance(expr, Member):
        return expr.base, ("*", expr.name) if expr.arrow else (expr.name,)
    if isinstance(expr, nodes.Index):
        return expr.base, ("*",)
    return (expr.operand, ("*",)) if isinstance(expr, nodes.Unary) and expr.operator == "*" else None


def referent(var: Var) -> Expr | None:
    """Returns what a local reference is bound to. One to a constant may be bound to a copy."""
    is_reference = var.kind == "variable" and var.type is not None and "&" in var.type.derived and not var.type.const
    return var.init if is_reference else None


def stores_to(function: Function, root: Root, path: Path) -> list[PointerStore]:
    found = []
    for mention in mentions_of(function, root):
        user = mention.parent
        if type(user) is Member and user.name not in path and type(user.parent) is not Call:
            continue  # Another member, as most are.
        if store := store_through(mention, path):
            later = store.kind != "argument" and function.lambdas and runs_later(mention, root)
            found.append(store._replace(kind="escape") if later else store)
    return found


def is_only_read(mention: Expr) -> bool:
    """Whether neither the variable nor anything that is reached from it is assigned here, or has its address taken."""
    while isinstance(parent := mention.parent, Expr) and (step := steps_of(parent)) and step[0] is mention:
        mention = parent
    if isinstance(parent, nodes.Assign):
        return parent.target is not mention
    return not (isinstance(parent, nodes.Unary) and parent.operator == "&")


def store_through(node: Expr, path: Path) -> PointerStore | None:
    """Returns how one mention of a variable may change the pointer at the end of a path."""
    weak = False
    while isinstance(parent := node.parent, Expr):
        if (step := steps_of(parent)) and step[0] is node:
            if isinstance(parent, Member) and isinstance(call := parent.parent, Call) and call.callee is parent:
                return PointerStore("unknown", call) if path and parent.name not in SIZE_METHODS else None
            if path[: len(step[1])] != step[1]:
                return None
            path, weak = path[len(step[1]) :], weak or isinstance(parent, nodes.Index)
        elif isinstance(parent, nodes.Unary) and parent.operator == "&":
            path = ("*", *path)
        elif isinstance(parent, nodes.Binary) and parent.operator in ("+", "-") and "*" in path:
            weak = True
        elif not (isinstance(parent, nodes.Cast) and (path or "&" in parent.type.derived)):
            break
        node = parent
    return _store_by(parent, node, path, weak) if parent else None


def _store_by(user: Node, node: Expr, path: Path, weak: bool) -> PointerStore | None:
    match user:
        case nodes.Assign() if user.target is node:
            return (
                PointerStore("assign", user, user.value, path, weak or may_be_skipped(user))
                if user.operator == "="
                else None
            )
        case Call():
            return (
                None
                if user.callee is node
                else PointerStore("argument", user, node, path, weak or may_be_skipped(user))
            )
        case nodes.Opaque():
            return PointerStore("escape" if path else "unknown", user)
        case Var(type=nodes.TypeRef() as declared) if "&" in declared.derived:
            return None if declared.const and "*" not in declared.derived else PointerStore("escape", user)
        case nodes.Construct() if is_argument_list(user):
            return None
        case Var() | nodes.Assign() | nodes.Construct() | nodes.Choice() if "*" in path:
            return PointerStore("escape", user)
    return None


class History:
    """The stores to one pointer in one function. Among those that reach a place, None is the value from outside."""

    def __init__(self, cx: Context, stores: list[PointerStore]) -> None:
        self.stores = stores
        self._cx = cx

    def reaching(self, at: Node | None) -> list[PointerStore | None]:
        """Returns the stores that reach a node, or the function's end if there is no node."""
        if not self.stores:
            return [None]
        flow = graph(self._cx)
        start = flow.step_of(at) if at else flow.end
        if start is None:
            return [None, *self.stores]
        in_step = filter(None, self._solver.by_step.get(start, ()))
        earlier = (store for store in in_step if at and store.node.end <= at.start and not isinstance(store.node, Var))
        return [*self._solver.at(start), *earlier]

    @cached_property
    def _solver(self) -> ReachingWrites[PointerStore | None]:
        flow, stores, too_many = graph(self._cx), self.stores, PointerStore("unknown", self._cx.function)
        return ReachingWrites(
            ((flow.step_of(store.node), store) for store in stores),
            kills=lambda writes: any(store and not store.weak for store in writes),
            on_entry=lambda entry: (None, *stores) if entry.node else (None,),  # A stored lambda may run at any time.
            tidy=lambda found: found if len(found) <= _MOST_REACHING else [too_many],
        )
