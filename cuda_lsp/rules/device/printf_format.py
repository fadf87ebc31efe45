"""Formats of device `printf`, and of asserts that print."""

from collections.abc import Iterator

from cuda_lsp.api import guesses, type_names
from cuda_lsp.fixes.assert_values import one_line
from cuda_lsp.fixes.proposals import Proposal, Replacement, replace
from cuda_lsp.fixes.verbose_assert import flag_name, missing_semicolon
from cuda_lsp.lints.asserts import runs_on_device
from cuda_lsp.lints.format_types import KINDS, ending_for, fits, passed_type
from cuda_lsp.lints.formats import PRINTER_WORDS, Conversion, Format, Printer, prints, read_format
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr
from cuda_lsp.syntax.source import Source

_EXAMPLE = """\
#include <cstdio>

__global__ void report(long long rows) {{
  printf("rows = {}\\n", rows);
}}
"""
RULE = Rule(
    "printf-format",
    "warning",
    "A format of device `printf`, or of an assert that prints, which does not fit its arguments.",
    """\
A wrong format prints wrong values just when they are needed, and nvcc sees none that a build compiles out. Reported:

- a conversion for another type or size than its argument's, and too many or too few arguments;
- a stray `%`, also in the condition of an assert that pastes it into its format, as PyTorch's do;
- a size that the device lacks: it knows `h`, `l` and `ll`, but not `z`, `t`, `j`, `hh` or `L`;
- what else is missing from NVIDIA's list for the device: `%F`, the flag `'`, a precision of `*`, and `%1$d`;
- more than 32 arguments, the most that the device takes.

The project's own asserts count if they hand a format to `printf`, or are named in the setting `assert-macros`. A
difference in sign alone is left alone, as is an argument whose type is not known.

A fix that corrects a size, drops what the device lacks or doubles a `%` is safe. One that prints another kind of value,
adds a conversion or moves a condition into a variable is unsafe, since the argument may be what is wrong.""",
    _EXAMPLE.format("%d"),
    _EXAMPLE.format("%lld"),
)

MOST_ARGUMENTS = 32
_DEVICE_SIZES = ("", "h", "l", "ll")
_UNLISTED = {"F": "the letter `F`", "'": "the flag `'`", ".*": "a precision of `*`"}
_SIZE_FOR_LACKING = {"hh": "", "L": ""}


def _check(cx: Context) -> Iterator[Alarm]:
    if not cx.function.may_run_on_device:
        return
    for call, printer in prints(cx) if cx.function.clean else ():
        alarms = [*_pasted(cx, call, printer), *_misfits(cx, call, printer)] if cx.function.on_device(call) else []
        if alarms and runs_on_device(cx, call) and not _is_for_the_host(call):
            yield from alarms


def _is_for_the_host(call: Call) -> bool:
    return any(isinstance(up, Call) and guesses.FOR_THE_HOST.search(up.name) for up in call.ancestors())


def _pasted(cx: Context, call: Call, printer: Printer) -> Iterator[Alarm]:
    for argument in (call.arguments[at] for at in printer.pasted):
        place = cx.unit.spelled(argument)
        if place and "%" in one_line(place).replace("%%", ""):
            message = (
                f"`{call.name}` pastes `{cx.unit.show(argument)}` into its format, where the `%` starts a conversion "
                "and garbles the message"
            )
            yield Alarm(RULE, cx.unit.place(call), message, fixes=_hoisted(cx, call, argument))


def _hoisted(cx: Context, call: Call, condition: Expr) -> tuple[Proposal, ...]:
    whole, written = cx.unit.spelled(call), cx.unit.spelled(condition)
    name = flag_name(cx)
    if not (whole and written and name and isinstance(call.parent, nodes.Evaluate)) or cx.unit.from_macro(call):
        return ()
    if condition is not call.arguments[0] or written.anchor is not whole.anchor:
        return ()
    edits = (
        Replacement(whole._replace(last=whole.first), f"do {{ const bool {name} = ({one_line(written)}); "),
        Replacement(written, name),
        Replacement(whole._replace(first=whole.last), f"; }} while (0){missing_semicolon(whole)}"),
    )
    return (Proposal("Test the condition outside the macro", False, edits),)


def _misfits(cx: Context, call: Call, printer: Printer) -> Iterator[Alarm]:
    values = call.arguments[printer.position + 1 :]
    at = cx.unit.place(call)
    if len(values) + printer.own_values > MOST_ARGUMENTS:
        own = f", with the {printer.own_values} that `{call.name}` adds" if printer.own_values else ""
        message = f"{len(values) + printer.own_values} arguments{own}; the device prints at most {MOST_ARGUMENTS}"
        yield Alarm(RULE, at, f"{message}, so split the call")
    format = read_format(cx.unit, call.arguments[printer.position])
    if format is None:
        return
    conversions = format.conversions()
    wanted = sum(1 + conversion.options.count("*") for conversion in conversions)
    # In "100% done", `% d` is a conversion, but hardly a meant one.
    strays = [c for c in conversions if c.letter not in KINDS or (c.options == " " and wanted > len(values))]
    if any("$" in conversion.options for conversion in conversions):
        yield Alarm(RULE, at, "device `printf` does not know numbered arguments, such as `%1$d`")
    elif strays:
        yield from (_stray(cx, call, format, stray) for stray in strays)
    elif wanted != len(values):
        outcome = "what is missing prints as garbage" if wanted > len(values) else "the rest is not printed"
        message = f"the format takes {wanted} argument{'s' * (wanted != 1)}, but gets {len(values)}; {outcome}"
        yield Alarm(RULE, at, message, fixes=_completed(cx, format, values[wanted:]))
    else:
        remaining = iter(values)
        for conversion in conversions:
            for width in [next(remaining) for _ in range(conversion.options.count("*"))]:
                if (found := passed_type(cx, width)) and not fits(Conversion("", "", "d", 0, 0), found):
                    yield Alarm(
                        RULE, at, f"the `*` in `{conversion.text}` takes an `int`, but {_described(cx, width, found)}"
                    )
            value = next(remaining)
            yield from [*_mismatch(cx, call, format, conversion, value)] or _unlisted(cx, call, format, conversion)


def _unlisted(cx: Context, call: Call, format: Format, conversion: Conversion) -> Iterator[Alarm]:
    """What the host's `printf` has, and the programming guide's list for the device lacks."""
    lacking = [what for part, what in _UNLISTED.items() if part in conversion.text]
    if lacking:
        listed = conversion.text.replace("'", "").replace("F", "f")
        fixes = () if ".*" in listed else _rewritten(cx, format, conversion.start, conversion.end, listed, True)
        message = f"device `printf` does not support {' or '.join(lacking)} in `{conversion.text}`"
        yield Alarm(RULE, cx.unit.place(call), f"{message}, so what it prints is undefined", fixes=fixes)


def _stray(cx: Context, call: Call, format: Format, stray: Conversion) -> Alarm:
    shown = stray.text if stray.letter.isascii() and stray.letter.isalnum() else "%"
    message = f"`{shown}` in this format is no conversion that the device can print; write `%%` for a percent sign"
    meant_as_text = not stray.letter.isalpha() or stray.options.endswith(" ")
    fixes = _rewritten(cx, format, stray.start, stray.start + 1, "%%", meant_as_text)
    return Alarm(RULE, cx.unit.place(call), message, fixes=fixes)


def _rewritten(cx: Context, format: Format, start: int, end: int, text: str, safe: bool) -> tuple[Proposal, ...]:
    """Rewrites a part of a format, unless it is in a macro's definition, whose other uses may pass other types."""
    place = format.place(start, end)
    return replace(f"Write {text}", safe, place, text) if place and place.anchor is cx.unit.anchor else ()


def _completed(cx: Context, format: Format, extra: list[Expr]) -> tuple[Proposal, ...]:
    endings = [ending_for(found, "") if (found := passed_type(cx, value)) else None for value in extra]
    end = len(format.text.removesuffix("\\n"))
    place = format.place(end - 1, end) if end and not format.text[:end].endswith("\\") else None
    if not extra or None in endings or place is None or place.anchor is not cx.unit.anchor:
        return ()
    added = "".join(f" %{ending}" for ending in endings)
    return replace("Print the other arguments too", False, place._replace(first=place.last), added)


def _described(cx: Context, value: Expr, found: Type) -> str:
    kinds = {"pointer": "a pointer", "integer": f"an integer of {max(found.bits, 8)} bits"}
    return f"`{cx.unit.show(value)}` is {kinds.get(found.kind, f'a `{found.name}`')}"


def _mismatch(cx: Context, call: Call, format: Format, conversion: Conversion, value: Expr) -> Iterator[Alarm]:
    found = passed_type(cx, value)
    ending = ending_for(found, conversion.letter) if found else None
    if conversion.size not in _DEVICE_SIZES:
        message = f"device `printf` does not know the `{conversion.size}` in `{conversion.text}`, and prints no value"
        ending = ending or _SIZE_FOR_LACKING.get(conversion.size, "ll") + conversion.letter
    elif found and not fits(conversion, found):
        message = (
            f"`{conversion.text}` does not fit its argument: {_described(cx, value, found)}, so it prints a wrong value"
        )
    else:
        return
    fixes: tuple[Proposal, ...] = ()
    if ending:
        safe = found is not None and found.kind == KINDS[conversion.letter] != "pointer"
        fixes = _rewritten(cx, format, conversion.start, conversion.end, f"%{conversion.options}{ending}", safe)
    elif found and found.kind == "half" and KINDS[conversion.letter] == "float":
        place, convert = cx.unit.spelled_here(value), type_names.TO_FLOAT.get(found.name, "static_cast<float>")
        if place:
            fixes = replace("Convert it to float", True, place, f"{convert}({place.text})")
    yield Alarm(RULE, cx.unit.place(call), message, fixes=fixes)


@query
def _configured(project: Project, source: Source) -> frozenset[str]:
    return frozenset(project.settings(source.path).assert_macros)


CHECKS = (Check((RULE,), PRINTER_WORDS, _check, _configured),)
