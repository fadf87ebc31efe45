"""Reports arithmetic that slips into FP64, and offers to write it in `float`."""

from collections.abc import Iterator

from cuda_lsp import switches
from cuda_lsp.api import mathematics
from cuda_lsp.detect.kernel.subjects import launched
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.lints.instances import instances
from cuda_lsp.lints.precision import Promotion, promotions
from cuda_lsp.rules.check import Alarm
from cuda_lsp.rules.performance.manuals import DOUBLE_PRECISION
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import FLOAT, Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr
from cuda_lsp.syntax.patterns import regex

_REAL = regex(r"(?<![\w.])(?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][-+]?\d++)?+(?!\w)")
_FLOAT_RANGE = 1.2e-38, 3.4e38


def promotions_in(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    if not function.may_run_on_device or (switches.shortcuts() and not _may_have_a_double(cx)):
        return
    seen = set[Expr]()
    for context, spelling in _instances(cx):
        for found in promotions(context):
            is_on_both_sides = function.space == "both" and found.expr.enclosing(nodes.Arms)
            if found.expr not in seen and function.on_device(found.expr) and not is_on_both_sides:
                seen.add(found.expr)
                yield _alarm(cx, found, spelling)


def _may_have_a_double(cx: Context) -> bool:
    names = mathematics.OVERLOADED | mathematics.DOUBLE_CONSTANTS.keys()
    return not cx.function.words.isdisjoint(names) or _REAL.search(cx.function.text) is not None


def _instances(cx: Context) -> Iterator[tuple[Context, str]]:
    """The function as it stands, and as its launches instantiate it; each with the name that `float` has there."""
    yield cx, FLOAT.name
    if cx.function.head.template:
        for bindings in dict.fromkeys(each.usual.launch.instance.bindings for each in launched(cx) if each.usual):
            names = [name for name, value in bindings if value == FLOAT]
            if names and (inner := cx.enter(cx.function, bindings)):
                yield inner, names[0] if len(names) == 1 else ""


def _alarm(cx: Context, found: Promotion, spelling: str) -> Alarm:
    unit, cause = cx.function, found.causes[0]
    why = (
        f"`{cause.name}` takes an integer as a double"
        if isinstance(cause, Call)
        else f"`{unit.show(cause)}` is a double"
    )
    message = f"`{unit.show(found.expr)}` is worked out in FP64, since {why}"
    if spelling != FLOAT.name:
        message = f"with {f'`{spelling}` = ' if spelling else ''}`float`, {message}"
    edits = [_in_float(cx, cause, spelling) for cause in found.causes]
    title = f"Work it out in `{spelling}`"
    is_valid = all(edits) and (spelling == FLOAT.name or _is_always_real(cx, spelling))
    fixes = (Proposal(title, False, tuple(dict.fromkeys(filter(None, edits)))),) if is_valid else ()
    return Alarm(DOUBLE_PRECISION, unit.place(found.expr), message, (), fixes)


def _is_always_real(cx: Context, parameter: str) -> bool:
    """In an instance for an integer, `static_cast<T>(0.5)` would be 0."""
    given = (dict(bindings).get(parameter) for bindings in instances(cx.project, cx.function))
    return all(not isinstance(of, Type) or of.kind == "float" for of in given)


def _in_float(cx: Context, cause: Expr, spelling: str) -> Replacement | None:
    """A macro's definition is left as it is, since the host may use it too."""
    unit = cx.function
    place = unit.spelled_here(cause.callee if isinstance(cause, Call) else cause)
    if place is None or not spelling:
        return None
    if isinstance(cause, Call):
        is_plain = spelling == FLOAT.name and place.text.endswith(cause.name)
        return Replacement(place, f"{cause.name}f") if is_plain else None
    if isinstance(cause, nodes.Number):
        if float(cause.text) and not _FLOAT_RANGE[0] <= float(cause.text) <= _FLOAT_RANGE[1]:
            return None
        if spelling == FLOAT.name and place.text == cause.text:
            return Replacement(place, f"{cause.text}f")
    return Replacement(place, f"static_cast<{spelling}>({place.text})")
