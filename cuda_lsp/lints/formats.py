"""The calls of `printf` and of macros that hand it a format, and the conversions in those formats."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api import kokkos, pytorch
from cuda_lsp.api.routine import Routine
from cuda_lsp.api.table import ROUTINES
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import definitions
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import macro_arguments
from cuda_lsp.syntax.nodes import Call, Expr, Name, Text
from cuda_lsp.syntax.patterns import WORD, regex
from cuda_lsp.syntax.rope import NOWHERE
from cuda_lsp.syntax.source import Macro, Place, Source
from cuda_lsp.syntax.units import Unit

_LEVELS = 3
_STRING_PART = regex(r'"[ ]*"|\w+')
_INTTYPES = regex(r"PRI([diouxX])(8|16|32|64|PTR|MAX)")
_PLAIN_MACROS = frozenset(["__FILE__", "__DATE__", "__TIME__"])
_CONVERSION = regex(r"(?s)%(?:%|([-+ #0']*(?:\d+\$)?(?:\*|\d+)?(?:\.(?:\*|\d*))?)(hh|ll|[hlzjtLq]|I64|)(.?))")
_CALLED = regex(r"\b(\w+)\s*\(")
_QUOTED = regex(r"(?<!#)#\s*(\w+)")


class Printer(NamedTuple):
    """How a function or a macro prints."""

    position: int
    """Of the format among its arguments. The values follow."""
    pasted: tuple[int, ...] = ()
    """The arguments whose text becomes part of the format."""
    own_values: int = 0
    """How many it adds itself."""


def _known(row: Routine) -> Printer:
    """PyTorch's asserts paste their condition into the format, and print values of their own."""
    position = row.positions("format")[0]
    return (
        Printer(position, row.positions("condition"), pytorch.ASSERT_VALUES)
        if row.library == "torch"
        else Printer(position)
    )


_KNOWN = {
    name: _known(row)
    for row in ROUTINES
    if row.roles.removeprefix("condition ").startswith("format")
    for name in row.spellings
}
PRINTER_WORDS = frozenset(_KNOWN)


class Conversion(NamedTuple):
    options: str
    """The flags, the width and the precision."""
    size: str
    letter: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return f"%{self.options}{self.size}{self.letter}"


class Format(NamedTuple):
    text: str
    """Escapes as written, one byte in each character."""
    places: list[Place | None]
    """Of each character."""

    def conversions(self) -> list[Conversion]:
        found = _CONVERSION.finditer(self.text)
        return [Conversion(each[1], each[2], each[3], *each.span()) for each in found if each[0] != "%%"]

    def place(self, start: int, end: int) -> Place | None:
        """The place of a range of characters, if they stand together in one string literal."""
        first, last = self.places[start], self.places[end - 1]
        if not first or not last or first.anchor is not last.anchor or last.last - first.first != end - start:
            return None
        place = first._replace(last=last.last)
        return None if place.code.strip() else place


def read_format(unit: Unit, expr: Expr) -> Format | None:
    """The text of a format argument. None unless it is made of literals and of macros that we know."""
    if not isinstance(expr, Text):
        return None
    text, places = "", list[Place | None]()
    for part in _STRING_PART.finditer(unit.rope.text, expr.start, expr.end):
        if part[0][0] == '"':
            origins = unit.rope.origins[part.start() + 1 : part.end() - 1]
            spelled = [unit.origins.spelled(origin) for origin in origins if origin != NOWHERE]
            text += "".join(chr(place.anchor.source.data[place.start]) for place in spelled)
            places += spelled
        elif macro := _INTTYPES.fullmatch(part[0]):
            text += ("" if macro[2] in ("8", "16", "32") else "l") + macro[1]
            places += [None] * (len(text) - len(places))
        elif part[0] not in _PLAIN_MACROS and part[0] != "R":
            return None
    return Format(text, places)


def prints(cx: Context) -> Iterator[tuple[Call, Printer]]:
    source = cx.unit.source
    macros = cx.project.macro_names(source)
    configured = cx.project.settings(source.path).assert_macros
    for call in cx.function.calls:
        callee = call.callee
        if (
            not isinstance(callee, Name)
            or callee.var
            or callee.parts[0].text not in (call.name, "", "std", kokkos.NAMESPACE)
        ):
            continue
        found = _printer(cx.project, source, call.name, _LEVELS) if call.name in macros else _KNOWN.get(call.name)
        found = found or (Printer(1) if call.name in configured else None)
        if found and found.position < len(call.arguments) and not _has_hidden_arguments(cx, call):
            yield call, found


def _has_hidden_arguments(cx: Context, call: Call) -> bool:
    macros = cx.project.macro_names(cx.unit.source)
    for argument in call.arguments:
        if isinstance(argument, nodes.Opaque) or (isinstance(argument, nodes.Unary) and argument.operator == "..."):
            return True
        name = argument.callee if isinstance(argument, Call) else argument
        if isinstance(name, Name) and name.text in macros:
            possible = definitions(cx.project, cx.unit.source, name.text).possible
            if any("," in macro.body for macro in possible):
                return True
    return False


@query
def _printer(project: Project, source: Source, name: str, levels: int) -> Printer | None:
    if name in _KNOWN or not levels:
        return _KNOWN.get(name)
    for macro in definitions(project, source, name).possible:
        for called in _CALLED.finditer(macro.body) if macro.variadic else ():
            inner = _printer(project, source, called[1], levels - 1)
            spans = macro_arguments(macro.body, called.end() - 1) if inner else None
            found = _forwarded(macro, inner, [macro.body[a:b] for a, b in spans]) if inner and spans else None
            if found:
                return found
    return None


def _forwarded(macro: Macro, inner: Printer, arguments: list[str]) -> Printer | None:
    """How a variadic macro prints, given the arguments that it hands to another printer."""
    *named, rest = macro.parameters or ()
    if rest not in WORD.findall(arguments[-1]):
        return None
    format = arguments[min(inner.position, len(arguments) - 1)]
    texts = [*_QUOTED.findall(format), *(word for at in inner.pasted for word in WORD.findall(arguments[at]))]
    pasted = tuple(at for at, name in enumerate(named) if name in texts)
    used = WORD.findall(_QUOTED.sub("", format))
    if named and named[-1] in used and len(arguments) > inner.position:
        values = len(arguments) - inner.position - 2 + arguments[-1].count("__VA_OPT__")
        return Printer(len(named) - 1, pasted, inner.own_values + max(0, values))
    if rest in used and len(arguments) - 1 <= inner.position:
        return Printer(len(named) + inner.position - len(arguments) + 1, pasted, inner.own_values)
    return None
