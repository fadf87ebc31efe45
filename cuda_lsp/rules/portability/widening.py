"""The fixes of `wavefront-size`. All are unsafe: the code around a mask may count on its 32 bits too."""

from cuda_lsp.api import device
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.lints.wavefront.assumptions import Assumption, carrier
from cuda_lsp.lints.wavefront.lanes import HALF, is_narrow
from cuda_lsp.project.targets import is_written_in_hip
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import variable_type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Binary, Call, Node, Var

_WIDE = "unsigned long long"
_Edits = list[Replacement | None]
"""None stands for a change that is needed and cannot be made."""


def fixes_for(cx: Context, found: Assumption) -> tuple[Proposal, ...]:
    title, edits = _planned(cx, found)
    made = tuple(dict.fromkeys(edit for edit in edits if edit))
    return (Proposal(title, False, made),) if edits and None not in edits else ()


def _planned(cx: Context, found: Assumption) -> tuple[str, _Edits]:
    node, other = found.node, found.other
    if found.kind == "cut" and other:
        return "Keep all 64 bits", _widened(cx, other)
    if isinstance(node, Binary) and node.operator == "<<" and (wide := _wide_literal(node.left)):
        user = carrier(cx, node).parent
        return "Shift in 64 bits", [_rewritten(cx, node.left, wide), *(_widened(cx, user) if user else ())]
    if found.kind == "mask" and isinstance(other, nodes.Number) and number(cx, other) == 2**HALF - 1:
        in_hip = is_written_in_hip(cx.project, cx.unit.source, cx.unit.place(other).start)
        return "Name all 64 lanes", [_rewritten(cx, other, "~0ull") if in_hip else None]
    if found.kind == "reduction" and isinstance(node, Call):
        counter = node.arguments[-1]
        start = counter.var.init if isinstance(counter, nodes.Name) and counter.var else None
        return "Start at half of the wavefront", [_rewritten(cx, start, f"{device.WARP_SIZE} / 2") if start else None]
    if found.kind == "broadcast" and isinstance(node, Call):
        place = cx.unit.spelled(node)
        end = place._replace(first=place.last - 1) if place and not cx.unit.from_macro(node) else None
        return "Shuffle within 32 lanes", [end and Replacement(end, f", {HALF})")]
    return "", []


def _wide_literal(shifted: Node) -> str | None:
    text = shifted.text if isinstance(shifted, nodes.Number) else ""
    return text.rstrip("uUlL") + "ull" if text[:1].isdigit() else None


def _widened(cx: Context, user: Node) -> _Edits:
    """Returns the edits that let a user of a mask take 64 bits, and then the users of its result."""
    if isinstance(user, Var) and user.type:
        later = [edit for use in user.uses if (up := carrier(cx, use).parent) for edit in _passed_on(cx, up)]
        if user.type.is_auto or not is_narrow(variable_type(cx, user)):
            return later
        is_alone = user.parent is not None and len(user.parent.kids) == 1 and not user.type.derived
        return [_retyped(cx, user) if is_alone else None, *later]
    if isinstance(user, Call) and user.name in device.WIDER_BIT_OPERATIONS:
        # These two count from the top, so the arithmetic on their results would have to change too.
        keeps_meaning = user.name not in device.COUNTS_FROM_THE_TOP
        return [_rewritten(cx, user.callee, device.WIDER_BIT_OPERATIONS[user.name]) if keeps_meaning else None]
    if isinstance(user, Call) and user.name in device.WIDER_BIT_OPERATIONS.values():
        return []
    return [None] if isinstance(user, (nodes.Assign, nodes.Cast, nodes.Jump, Call)) else []


def _passed_on(cx: Context, user: Node) -> _Edits:
    """A use that is left as it is gets a finding of its own, if it still cuts the mask."""
    is_ours = isinstance(user, Var) or (isinstance(user, Call) and user.name in device.WIDER_BIT_OPERATIONS)
    return _widened(cx, user) if is_ours else []


def _retyped(cx: Context, var: Var) -> Replacement | None:
    """Replaces a variable's type, if nothing but `const` stands between the type and the name."""
    edit = _rewritten(cx, var.type, _WIDE) if var.type else None
    if edit is None or "const" in edit.place.text:
        return None
    between = cx.unit.source.code[edit.place.end : cx.unit.place(var).start]
    return edit if between.strip() in ("", "const") else None


def _rewritten(cx: Context, node: Node, text: str) -> Replacement | None:
    place = cx.unit.spelled(node)
    return Replacement(place, text) if place and not cx.unit.from_macro(node) else None
