"""Rewrites an assert so that a failure says what was expected, and what was found."""

from typing import NamedTuple

from cuda_lsp.api import hip, known
from cuda_lsp.fixes.assert_values import AS_NUMBER, AS_NUMBER_DEFINITION, one_line, shown_values
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.fixes.support import add_helper
from cuda_lsp.lints.asserts import Assertion
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import definitions, macro_vocabulary
from cuda_lsp.project.project import Project
from cuda_lsp.project.targets import is_built_for_amd, is_written_in_hip
from cuda_lsp.project.units import is_assert_with_message
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import closing, skip_space
from cuda_lsp.syntax.lexer import comments
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Macro, Place, Source

_TORCH = "CUDA_KERNEL_ASSERT_VERBOSE"
_PRINT = "CUDA_ASSERT_PRINT"
_HELPERS = {
    known.OUR_ASSERT: (
        "#include <stdio.h>",
        "#ifdef __CUDA_ARCH__",
        f'#define {_PRINT}(format, ...) (printf(format "\\n", __VA_ARGS__), false)',
        "#else",
        f'#define {_PRINT}(format, ...) (fprintf(stderr, format "\\n", __VA_ARGS__), false)',
        "#endif",
        f"#define {known.OUR_ASSERT}(condition, ...) assert((condition) || {_PRINT}(__VA_ARGS__))",
    ),
    _TORCH: (
        "// For releases of PyTorch that lack it. In the others, -DC10_ENABLE_VERBOSE_ASSERT prints the values.",
        f"#define {_TORCH}(condition, ...) CUDA_KERNEL_ASSERT(condition)",
    ),
    "CUDA_ASSERT_NUMBER": AS_NUMBER_DEFINITION,
}
_FOR_CLANG = (
    "#include <stdio.h>",
    f'#define {_PRINT}(format, ...) (printf(format "\\n", __VA_ARGS__), false)',
    _HELPERS[known.OUR_ASSERT][-1],
)
"""hipcc reads device functions in the host's pass too, and refuses an `fprintf` in them."""
_OWN_NAME = regex(r"\b(?:CUDA(?=_ASSERT_(?:VERBOSE|PRINT|NUMBER)\b)|cuda(?=_assert_(?:number|prints)\b))")
_HOST_ONLY = frozenset(["fprintf", "throw", "abort", "exit", "cerr", "cout", "snprintf"])
_STOPS = frozenset(["assert", "__trap", "__assert_fail", "trap", "asm"])
_PERCENT = regex(r"\s*%\s*")

_Rewrite = tuple[str, list[str], str]
"""The new text, the helpers that it needs, and the fix's title."""


class _Printed(NamedTuple):
    format: str
    arguments: str
    """Each argument comes with the comma before it."""


def _literal(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("??", "?\\?")


def _written(cx: Context, node: nodes.Node) -> Place | None:
    place = cx.unit.spelled(node)
    return place if place and place.anchor.source is cx.unit.source else None


def _operand(condition: nodes.Expr, text: str) -> str:
    """The condition, fit to stand before `&&`."""
    loose = isinstance(condition, (nodes.Choice, nodes.Assign)) or getattr(condition, "operator", "") in ("||", ",")
    return f"({text})" if loose and (text[0] != "(" or closing(text, 0) != len(text)) else text


def _on_rocm(cx: Context, assertion: Assertion) -> str:
    """What a title must add for PyTorch's asserts in a file that is built for AMD."""
    source = cx.unit.source
    is_silent = assertion.call.name != "assert" and is_built_for_amd(cx.project, source)
    if not is_silent or definitions(cx.project, source, hip.TORCH_ASSERT_FLAG).defined:
        return ""
    return f"; on ROCm it aborts with no message unless {hip.TORCH_ASSERT_FLAG} is defined"


def _own_names(cx: Context, text: str) -> str:
    """In HIP, our helpers are named for HIP."""
    if not is_written_in_hip(cx.project, cx.unit.source):
        return text
    return _OWN_NAME.sub(lambda found: "HIP" if found[0].isupper() else "hip", text)


def plain_message(cx: Context, assertion: Assertion) -> Proposal | None:
    place = _written(cx, assertion.condition)
    if place is None:
        return None
    text = _literal(one_line(place))
    if cx.unit.from_macro(assertion.call):  # The macro may paste it into a format.
        text = _PERCENT.sub(" mod ", text)
    replacement = Replacement(place, f'{_operand(assertion.condition, place.text)} && "Expected {text}"')
    return Proposal("Add a plain message, which costs no registers" + _on_rocm(cx, assertion), False, (replacement,))


def with_values(cx: Context, assertion: Assertion) -> Proposal | None:
    call, condition, message = assertion
    whole, written = _written(cx, call), _written(cx, condition)
    said = cx.unit.string(message) if isinstance(message, nodes.Text) else None if message else ""
    if not (whole and written) or said is None or (message and message.is_within(condition)):
        return None
    values = shown_values(cx, condition)
    switchable = cx.unit.partial and cx.unit.from_macro(call)
    if not values or switchable or not (whole.anchor is written.anchor is cx.unit.anchor) or "#" in whole.text:
        return None
    test = written.text
    if len(comments(whole.text.encode())) > len(comments(test.encode())):
        return None  # The new call has no place for them.
    got = ", ".join(f"{_literal(value.label).replace('%', '%%')} = {value.conversion}" for value in values)
    lead = f"{said + ': ' if said else ''}Expected {_literal(one_line(written))}".replace("%", "%%")
    arguments = "".join(f", {value.argument}" for value in values)
    printed = _Printed(f"{lead}, but got {got}", arguments)
    if call.name == "assert":
        text, helpers, title = _plain_form(cx, assertion, whole, test, printed)
    else:
        text, helpers, title = _torch_form(cx, condition, whole, test, said, printed)
    helpers += ["CUDA_ASSERT_NUMBER"] * (AS_NUMBER in arguments)
    support = (edit for name in helpers for edit in _helper(cx, name, whole))
    return Proposal(title + _on_rocm(cx, assertion), False, (Replacement(whole, _own_names(cx, text)), *support))


def _plain_form(cx: Context, assertion: Assertion, whole: Place, test: str, printed: _Printed) -> _Rewrite:
    """Rewrites an `assert` as the project's own printf-style assert if one fits, or else as ours."""
    format, arguments = printed
    statement = assertion.call.parent
    in_block = isinstance(statement, nodes.Evaluate) and isinstance(statement.parent, nodes.Block)
    for name, macro in _own_asserts(cx.project, cx.unit.source) if in_block else ():
        pastes = macro is None or "#" in macro.body
        visible = macro is None or definitions(cx.project, cx.unit.source, name, whole.start).possible
        on_host = cx.function.space == "both" and macro and not macro.words.isdisjoint(("threadIdx", "blockIdx"))
        if visible and not on_host and not (pastes and "%" in cx.unit.code(assertion.condition)):
            ends_line = (
                macro is None or b"\\n" in macro.directive.source.data[macro.directive.start : macro.directive.end]
            )
            newline = "" if ends_line else "\\n"
            return f'{name}({test}, "{format}{newline}"{arguments})', [], f"Print the values with {name}"
    return f'{known.OUR_ASSERT}({test}, "{format}"{arguments})', [known.OUR_ASSERT], "Print the values when it fails"


def _torch_form(cx: Context, condition: nodes.Expr, whole: Place, test: str, said: str, printed: _Printed) -> _Rewrite:
    """Rewrites one of PyTorch's asserts. `said` is the message that it had."""
    format, arguments = printed
    if cx.function.space not in ("kernel", "device"):  # PyTorch's printf forms read blockIdx, which the host lacks.
        text = f'CUDA_KERNEL_ASSERT(({test}) || {_PRINT}("{format}"{arguments}))'
        return text, [known.OUR_ASSERT], "Print the values when it fails"
    title = f"Print the values with {_TORCH} (build with -DC10_ENABLE_VERBOSE_ASSERT to see them)"
    # A build without that flag shows only the condition, so the message stays in it.
    kept = f'{_operand(condition, test)} && "{said}"' if said else test
    if "%" not in cx.unit.code(condition) + kept:
        return f'{_TORCH}({kept}, "{format}"{arguments})', [_TORCH], title
    # The macro pastes the condition into its format, where a % would start a conversion.
    label = said.replace("%", " percent") or _PERCENT.sub(" mod ", _literal(one_line(cx.unit.place(condition))))
    flag = flag_name(cx) or "assertion_holds_"
    inner = f'const bool {flag} = static_cast<bool>({test}); {_TORCH}({flag} && "{label}", "{format}"{arguments});'
    return f"do {{ {inner} }} while (0){missing_semicolon(whole)}", [_TORCH], title


def flag_name(cx: Context) -> str | None:
    """A name for a variable that holds an assert's condition, if the function leaves one free."""
    return next((name for name in ("holds", "assertion_holds") if name not in cx.function.words), None)


def missing_semicolon(call: Place) -> str:
    """What a statement in the place of a call must end with. Some macros are used without a semicolon."""
    code = call.anchor.source.code
    return "" if code.startswith(";", skip_space(code, call.end)) else ";"


def _helper(cx: Context, name: str, at: Place) -> list[Replacement]:
    source = cx.unit.source
    found = definitions(cx.project, source, _own_names(cx, name), at.start)
    if found.possible and (found.defined or name == _TORCH):
        return []
    first = ("#include <c10/macros/Macros.h>",) if name == _TORCH else ()
    lines = _FOR_CLANG if name == known.OUR_ASSERT and is_built_for_amd(cx.project, source) else _HELPERS[name]
    return [add_helper(cx.project, source, _own_names(cx, name), tuple(_own_names(cx, line) for line in lines), first)]


@query
def _own_asserts(project: Project, source: Source) -> tuple[tuple[str, Macro | None], ...]:
    """The project's printf-style asserts that work on the device."""
    configured = project.settings(source.path).assert_macros
    found: list[tuple[str, Macro | None]] = []
    names = sorted(name for name in project.includes(source).macro_names(source) if "ASSERT" in name.upper())
    for name in dict.fromkeys((*configured, *names)):
        possible = definitions(project, source, name).possible
        printing = [macro for macro in possible if macro.variadic and len(macro.parameters or ()) in (2, 3)]
        words = macro_vocabulary(project, source, name) if printing else frozenset()
        fits = "printf" in words and words.isdisjoint(_HOST_ONLY) and not words.isdisjoint(_STOPS)
        if name in configured or (fits and name not in known.NEVER_EXPANDED and is_assert_with_message(printing[0])):
            found.append((name, max(possible, key=lambda macro: len(macro.body), default=None)))
    return tuple(found)
