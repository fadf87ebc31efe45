"""Spells sizes in bytes, for the fixes of `byte-count`."""

from cuda_lsp.api import table
from cuda_lsp.execute.host.origins import Origin
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.lints.sized_calls import BufferArgument, SizedCall
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.nodes import Assign, Binary, Call, Choice, Expr, Name, Node, Var


def element_size(cx: Context, buffer: BufferArgument) -> str | None:
    """The `sizeof` of one element. It spells the type as the pointer's declaration does, and so follows an alias."""
    pointer, element = buffer.pointer, buffer.element
    written = pointer.var.type if isinstance(pointer, Name) and pointer.var else None
    if (
        isinstance(pointer, Name)
        and written
        and written.derived == ("*",)
        and written.name.text not in ("auto", "void")
    ):
        place = cx.unit.spelled_here(written.name)
        if place and place.text.split() == written.name.qualified.split():
            return f"sizeof({place.text})"
        return f"sizeof(*{pointer.text})"
    if element is None or element.kind == "void":
        return None
    if builtin(element.name):  # Another name may be that of a type which is not in scope here.
        return f"sizeof({element.name})"
    place = None if buffer.is_symbol or isinstance(pointer, (Binary, Choice)) else cx.unit.spelled_here(pointer)
    return f"sizeof(*{place.text})" if place else None


def scaled(cx: Context, count: Expr, buffer: BufferArgument) -> tuple[Proposal, ...]:
    place, factor = cx.unit.spelled_here(count), element_size(cx, buffer)
    if place is None or factor is None:
        return ()
    # A macro may stand for a sum without parentheses, so the tree decides.
    is_loose = isinstance(count, (Choice, Assign)) or (isinstance(count, Binary) and count.operator != "*")
    text = f"({place.text})" if is_loose else place.text
    return replace(f"Multiply by `{factor}`", False, place, f"{text} * {factor}")


def whole_size(cx: Context, sized: SizedCall, origins: tuple[Origin, ...]) -> str | None:
    """The size that the target was allocated with, if it is worth the same at this call."""
    made = origins[0].buffer.origin if len(origins) == 1 else None
    if made is None or made.unit is not cx.unit or not isinstance(sized.buffers[0].pointer, Name):
        return None
    node, row = made.node, table.named(origins[0].maker)
    if not isinstance(node, Call) or row is None or row.has("count") or row.has("height"):
        return None
    if (size := row.argument("bytes", node.arguments)) is None:
        return None
    place = cx.unit.spelled_here(size)
    is_same = all(_is_unchanged(cx, name.var, sized.call) for name in size.find(Name) if name.var)
    return place.text if place and is_same and all(call.name == "size" for call in size.find(Call)) else None


def _is_unchanged(cx: Context, var: Var, at: Node) -> bool:
    in_scope = var.kind != "variable" or (var.parent is not None and at.is_within(var.parent.parent))
    return in_scope and cx.writes.is_stable(var)
