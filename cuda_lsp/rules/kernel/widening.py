"""The fix for a product that a run has seen wrap. It is unsafe, since the uses of a variable change type with it."""

from cuda_lsp.execute.values import Site
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.project.project import Project
from cuda_lsp.rules.kernel.repairs import own_text
from cuda_lsp.sema.callees import callees
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import type_of, variable_type
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.integers import COMPARISONS
from cuda_lsp.syntax.nodes import Binary, Node, Var

_UNSIGNED = "size_t"


def widen(project: Project, product: Site) -> tuple[Proposal, ...]:
    """Widens the product's first operand, and the variable that keeps its result. What may be negative stays signed.

    A test of the same product is widened too, or it would go on wrapping with no finding to show for it.
    """
    cx, node = Context(project, product.unit), product.node
    if not isinstance(node, Binary):
        return ()
    holder = _narrow_holder(cx, whole := _outermost(cx, node))
    results = [_outermost(cx, use) for use in holder.uses] if holder else [whole]
    if not all(_keeps_its_width(cx, result) for result in results):
        return ()
    twins = (each for each in cx.unit.find(Binary) if each is not node and cx.unit.code(each) == cx.unit.code(node))
    tested = [each for each in twins if getattr(_outermost(cx, each).parent, "operator", "") in COMPARISONS]
    is_signed = any(_may_be_negative(cx, each, _outermost(cx, each), holder) for each in (node, *tested))
    name = _signed_name(cx) if is_signed else _UNSIGNED
    edits = [_cast_of_first_factor(each, name) for each in (node, *tested)]
    if holder and holder.type and not holder.type.is_auto:
        written, is_alone = own_text(holder.type.name, holder), holder.parent and len(holder.parent.kids) == 1
        edits.insert(0, Replacement(written, name) if written and is_alone and variable_type(cx, holder) else None)
    return (Proposal(f"Multiply as {name}", False, tuple(filter(None, edits))),) if all(edits) else ()


def _cast_of_first_factor(node: Node, name: str) -> Replacement | None:
    while isinstance(node, Binary) and node.operator == "*":
        node = node.left
    is_loose, place = isinstance(node, (Binary, nodes.Choice)), own_text(node)
    form = "({}){}" if not is_loose else "{}({})" if " " not in name else "({})({})"
    return place and Replacement(place, form.format(name, place.text))


def _signed_name(cx: Context) -> str:
    return "int64_t" if "int64_t" in cx.function.words else "long long"


def _outermost(cx: Context, node: Node) -> Node:
    """The largest expression around a node that would become as wide as the node does."""
    while True:
        match parent := node.parent:
            case Binary(operator="+" | "-" | "*" | "/" | "%" | "&" | "|" | "^"):
                if (found := type_of(cx, parent)) and found.kind != "integer":
                    return node
            case nodes.Choice() if node is not parent.condition:
                pass
            case nodes.Unary(operator="-" | "~") | nodes.Construct(type=None, items=[_], parent=Var()):
                pass
            case _:
                return node
        node = parent


def _narrow_holder(cx: Context, whole: Node) -> Var | None:
    holder = whole.parent
    if not isinstance(holder, Var) or (holder.type and holder.type.derived):
        return None
    held = variable_type(cx, holder)
    return holder if held is None or (held.kind == "integer" and held.bits == 32) else None


def _may_be_negative(cx: Context, product: Binary, whole: Node, holder: Var | None) -> bool:
    """A sum of products that is only an offset or a size comes out the same in an unsigned type."""
    kept = variable_type(cx, holder) if holder else None
    is_sum = all(up.operator in "+*" for up in product.ancestors() if isinstance(up, Binary) and up.is_within(whole))
    if not holder and is_sum and not (isinstance(whole.parent, Binary) and whole.parent.operator not in "+-"):
        return False
    found = kept or type_of(cx, product)
    return found is None or found.signed


def _keeps_its_width(cx: Context, value: Node) -> bool:
    """Whether a wider integer gets through whole where a value is used.

    `std::min(a, b)`, `{a}` and `&a` may no longer compile, and an `int` that takes the value would wrap unseen.
    """
    match user := value.parent:
        case nodes.Call() if user.callee is not value:
            row, declared = spelled_routine(user), callees(cx.project, cx.unit, user)
            if row and (row.is_cuda or row.library == "libc"):
                return True
            if len(declared) != 1 or declared[0].templates:
                return False
            taken = declared[0].parameters[user.kids.index(value) - 1 :][:1]
            return any(_is_wide(variable_type(Context(cx.project, declared[0]), var)) for var in taken)
        case nodes.Unary():
            return user.operator != "&"
        case nodes.Assign() if user.value is value:
            return not _is_narrow(type_of(cx, user.target))
        case nodes.Cast():
            return not _is_narrow(type_of(cx, user))
        case Var():
            return bool(user.type and user.type.is_auto) or not _is_narrow(variable_type(cx, user))
    return not isinstance(user, (nodes.Construct, nodes.Opaque, nodes.Jump))


def _is_wide(of: Type | None) -> bool:
    return of is not None and of.kind == "integer" and of.bits >= 64


def _is_narrow(of: Type | None) -> bool:
    return of is not None and of.kind == "integer" and of.bits < 64
