"""`%`, `format` and `string.Template`, applied to text that keeps its places."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from cuda_lsp.embedded.text import Fragment, Text, as_bytes, hole
from cuda_lsp.embedded.values import UNKNOWN_ARGUMENTS, Arguments, Item, Items, Scalar, Value
from cuda_lsp.syntax.lexer import mask
from cuda_lsp.syntax.patterns import regex

_PERCENT = regex(r"%%|%(?:\((\w+)\))?([-#0 +]*\d*(?:\.\d+)?[hlL]?[diouxXeEfFgGcrsa])")
_FIELD = regex(r"\{\{|\}\}|\{([^{}!:]*)(![rsa])?(?::([^{}]*))?\}")
_DOLLAR = regex(r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
_JINJA = regex(r"\{\{ *[A-Za-z_][^{};\n]*\}\}|\{%.*?%\}")
_BARE_PERCENT = regex(r"%\(\w+\)[sdif]|(?<![\w)\] ]) *%[sd]\b|\b(?:void|define +\w+) +%[sd]|%s\b")
_NAMED_FIELD = regex(r"\{\{|\}\}|\{[\w.\[\]]*(?:![rsa])?(?::[^{};\s]*)?\}")
_WIDE = regex(r"\d{3}")


def shown(value: Value | None, start: int, end: int, label: str, spell: Callable[[float], str] | None = str) -> Text:
    """A value as text, at the place of its field. `spell` writes a number, and is None if we cannot tell how."""
    if isinstance(value, Scalar) and isinstance(value.value, int) and "int" in value.type:
        value = value.value
    if isinstance(value, Text) and spell:
        return value.placed(start, end)
    if isinstance(value, int | float) and spell:
        with suppress(ValueError, TypeError, OverflowError):
            return Text([Fragment(as_bytes(spell(value)).replace("\0", " "), start, end, "value")])
    return hole(start, end, label)


def field(value: Value | None, start: int, end: int, label: str, conversion: str, spec: str) -> Text:
    """Returns the text of one replacement field, in `format` or in an f-string."""
    is_plain = not _WIDE.search(spec) and (conversion in ("", "!s") or not isinstance(value, Text))
    return shown(value, start, end, label, (lambda number: format(number, spec)) if is_plain else None)


def with_percent(text: Text, given: Value) -> Text:
    named = given if isinstance(given, Arguments) else UNKNOWN_ARGUMENTS
    values = iter(given.items if isinstance(given, Items) else [Item(given, 0, 0)])

    def value_of(found: re.Match[str], start: int, end: int) -> Text:
        item = named.get(-1, found[1]) if found[1] else next(values, None)
        value = item.value if item else None
        is_plain = not _WIDE.search(found[2]) and (found[2][-1] == "s" or not isinstance(value, Text))
        return shown(value, start, end, found[0], (lambda number: f"%{found[2]}" % number) if is_plain else None)

    return text.rewritten(_PERCENT, value_of, "%")


def with_format(text: Text, given: Arguments) -> Text:
    positions = count()

    def value_of(found: re.Match[str], start: int, end: int) -> Text:
        name = found[1]
        position = int(name) if name.isdecimal() and len(name) < 9 else -1 if name else next(positions)
        return field(given.value(position, name), start, end, found[0], found[2] or "", found[3] or "")

    return text.rewritten(_FIELD, value_of, "{}")


def with_dollars(text: Text, given: Arguments) -> Text:
    def value_of(found: re.Match[str], start: int, end: int) -> Text:
        name, mapping = found[1] or found[2], given.value(0)
        source = mapping if isinstance(mapping, Arguments) and name not in given.named else given
        return shown(source.value(-1, name), start, end, found[0])

    return text.rewritten(_DOLLAR, value_of, "$")


def with_replaced(text: Text, old: str, new: Value | None) -> Text:
    return text.rewritten(re.compile(re.escape(old)), lambda _, start, end: shown(new, start, end, old))


def finished(text: Text) -> Text:
    """Fills a template's fields with unknowns, where no formatting is in sight. Its syntax is guessed from it."""
    code = mask(text.plain.encode("latin-1"))
    if "{{" in code and not {"{", "}"} & set(_NAMED_FIELD.sub("", code)):
        return with_format(text, UNKNOWN_ARGUMENTS)
    if "{%" in code or "{{ " in code:
        text = text.rewritten(_JINJA, lambda found, start, end: hole(start, end, found[0]))
    if _DOLLAR.search(code):
        return with_dollars(text, UNKNOWN_ARGUMENTS)
    return with_percent(text, UNKNOWN_ARGUMENTS) if _BARE_PERCENT.search(code) else text
