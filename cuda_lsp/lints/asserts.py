"""The asserts in code that runs on the device."""

from typing import NamedTuple

from cuda_lsp import switches
from cuda_lsp.api import guesses, known
from cuda_lsp.project.preprocessor import is_live
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import type_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node, Text, without_casts
from cuda_lsp.syntax.patterns import regex

ASSERT_WORDS = frozenset([*known.PLAIN_ASSERTS, *known.MESSAGE_ASSERTS])
_WITH_CONDITION = regex(r"(?:assert|ASSERT(?:_MSG)?)\s*\((?!\s*(?:0|false)\s*(?:\)|&&\s*\"))")


class Assertion(NamedTuple):
    call: Call
    condition: Expr
    """Without its message, where that is written in a usual way."""
    message: Expr | None


def assertions(cx: Context) -> list[Assertion]:
    if not cx.function.may_run_on_device or (switches.shortcuts() and not _WITH_CONDITION.search(cx.function.text)):
        return []
    calls = (call for call in cx.function.calls if call.name in ASSERT_WORDS and isinstance(call.callee, Name))
    return [_split(cx, call) for call in calls if call.arguments and runs_on_device(cx, call)]


def runs_on_device(cx: Context, node: Node) -> bool:
    """Whether some target compiles the node for the device. None does in the `#else` of `#ifdef __CUDA_ARCH__`."""
    if not cx.function.on_device(node):
        return False
    place = cx.unit.place(node)
    for arch in (0x90A, 0x942, 0x950, 0x1030, 0x1100) if cx.project.platform.is_amd else (90, 50, 75, 80, 100, 120):
        with cx.project.for_arch(arch):
            if is_live(cx.project, place.anchor, place.first) is not False:
                return True
    return False


def _split(cx: Context, call: Call) -> Assertion:
    whole = call.arguments[0]
    if len(call.arguments) > 1:
        return Assertion(call, whole, call.arguments[-1])
    if isinstance(whole, nodes.Binary) and whole.operator in ("&&", "||", ","):
        for message, condition in ((whole.right, whole.left), (whole.left, whole.right)):
            message = message.operand if isinstance(message, nodes.Unary) and message.operator == "!" else message
            if _is_message(cx, without_casts(message)):
                return Assertion(call, condition, without_casts(message))
    return Assertion(call, whole, next(whole.find(Text), None) or next(whole.find(nodes.Opaque), None))


def _is_message(cx: Context, expr: Expr) -> bool:
    if not isinstance(expr, Name) or not guesses.MESSAGE.search(expr.text):
        return isinstance(expr, Text)
    found = type_of(cx, expr)
    return found is None or (found.element is not None and found.element.name == "char")
