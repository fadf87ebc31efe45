"""Tells an expression that reads or writes an object from one that only names it."""

from cuda_lsp.api import guesses, standard, type_names
from cuda_lsp.sema import inference
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.lookup import callees, passings
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.nodes import Call, Expr, Member, Var


def accessed(cx: Context, node: Expr) -> Expr | None:
    """Returns the part of `*p`, `p[i]`, `p->m` or a variable that is read or written, as `p[i].x` is."""
    while True:
        parent = node.parent
        if isinstance(parent, Member) and not parent.arrow:
            node = parent
        elif _is_array(cx, node):
            if isinstance(parent, nodes.Opaque) and isinstance(parent.parent, nodes.Loop):
                return node  # The range of a `for`.
            is_element = isinstance(parent, nodes.Index) or (isinstance(parent, nodes.Unary) and parent.operator == "*")
            if not (is_element and isinstance(parent, Expr) and parent.kids[0] is node):
                return None
            node = parent
        elif isinstance(parent, nodes.Cast) and "&" in parent.type.derived:
            node = parent
        else:
            return node if _is_evaluated(cx, node) and not _may_be_array(cx, node) else None


def _is_array(cx: Context, node: Expr) -> bool:
    of = inference.type_of(cx, node)
    return of is not None and (of.kind == "array" or of.name == type_names.FIXED_ARRAY)


def _may_be_array(cx: Context, node: Expr) -> bool:
    """Tells whether it is a member that we cannot see, used where an array would turn into its address."""
    if not isinstance(node, Member) or inference.type_of(cx, node):
        return False
    parent = node.parent
    if isinstance(parent, nodes.Assign):
        return parent.operator == "=" and parent.value is node
    return not isinstance(parent, nodes.Binary) or parent.operator in ("+", "-", "==", "!=")


def _is_evaluated(cx: Context, node: Expr) -> bool:
    match parent := node.parent:
        case nodes.Unary():
            return parent.operator != "&"
        case nodes.Cast():
            return not parent.type.is_void
        case Var():
            return parent.type is not None and "&" not in parent.type.derived
        case nodes.Jump():
            return "&" not in cx.function.specifiers
        case Call():
            return parent.callee is not node and _is_read_by(cx, parent, node)
        case nodes.Opaque() | nodes.Evaluate() | nodes.SizeOf() | None:
            return False
    return True


def _is_read_by(cx: Context, call: Call, argument: Expr) -> bool:
    row = spelled_routine(call)
    if row and row.symbol:
        return argument not in row.arguments(("source", "target", "pointer"), call.arguments)
    if call.name in standard.UNEVALUATED or (
        guesses.NAMES_A_SYMBOL.search(call.name) and not callees(cx.project, cx.unit, call)
    ):
        return False
    found = passings(cx.project, cx.unit, call, call.arguments.index(argument))
    if not found:
        return not is_macro_name(call.name) or guesses.READS_ITS_ARGUMENTS.search(call.name) is not None
    return not any(passing and passing.reference for passing in found)
