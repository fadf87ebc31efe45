"""Expands the macros in a declaration, keeping where each character was spelled."""

from collections.abc import Callable
from operator import itemgetter

from cuda_lsp.syntax import limits
from cuda_lsp.syntax.brackets import Span, closing, macro_arguments, skip_space
from cuda_lsp.syntax.heads import word_start
from cuda_lsp.syntax.lexer import occurrences, word_list
from cuda_lsp.syntax.rope import MacroUse, Origins, Rope
from cuda_lsp.syntax.source import Anchor, Macro, Place

_NOTHING, _SPACE = Rope.invented(""), Rope.invented(" ")


class Expander:
    """Expands the macros in one declaration.

    A macro that is handed statements or a lambda is left as a call: dispatch macros repeat that code for each type,
    nest five deep, and tell us nothing that one copy does not.
    """

    def __init__(
        self,
        anchor: Anchor,
        names: frozenset[str],
        lookup: Callable[[str, int], Macro | None],
        fully: bool = False,
        most_bytes: int = limits.EXPANSION_BYTES,
    ) -> None:
        """`lookup` gets a name and the offset in the anchor at which it is used. `fully` expands dispatchers too."""
        self._fully = fully
        self._most_bytes = most_bytes
        self._anchor = anchor
        self._names = names
        self._lookup = lookup
        self._uses: list[MacroUse] = []
        self._next_origin = anchor.size
        self._produced = 0
        self.dispatchers: dict[str, Macro] = {}
        """The macros that were left as calls because they were handed code."""

    @property
    def origins(self) -> Origins:
        return Origins(self._anchor, tuple(self._uses))

    def expand(self, rope: Rope, active: tuple[str, ...] = (), use: Place | None = None, depth: int = 0) -> Rope:
        present = self._names.intersection(word_list(rope.text))
        if not present:
            return rope
        if depth > limits.MACRO_NESTING:
            raise limits.LimitExceeded(f"macros nest deeper than {limits.MACRO_NESTING} levels")
        parts: list[tuple[int, int, Rope]] = []
        at = 0
        for start, name in occurrences(rope.text, present):
            if start >= at and name not in active and (call := self._call(rope, start, name, active, use, depth)):
                result, at = call
                parts += ((start, start, _SPACE), (start, at, result), (at, at, _SPACE))
        return rope.spliced(parts)

    def _call(
        self, rope: Rope, start: int, name: str, active: tuple[str, ...], use: Place | None, depth: int
    ) -> tuple[Rope, int] | None:
        """The expansion of the macro at `start`, and where its call ends."""
        text, end = rope.text, start + len(name)
        macro = self._lookup(name, use.first if use else rope.origins[start])
        if macro is None or name in macro.words:
            return None
        spans: list[Span] = []
        if macro.parameters is not None:
            opening = skip_space(text, end)
            found = macro_arguments(text, opening) if text.startswith("(", opening) else None
            if found is None:
                return None
            spans, end = found, found[-1][1] + 1
            if text.find(";", opening, end) >= 0 and not macro.launches and not self._fully:
                self.dispatchers[name] = macro
                return None
        here = use or Place(self._anchor, rope.origins[start], rope.origins[end - 1] + 1)
        arguments = _bind(macro, rope, spans)
        if arguments is None:
            return None
        body = self._substitute(macro, arguments, here, lambda argument: self.expand(argument, active, use, depth + 1))
        is_final = not macro.substitutions and self._names.isdisjoint(macro.words)
        result = (body if is_final else self.expand(body, (*active, name), here, depth + 1)).stripped()
        is_called = not is_final and text.startswith("(", opening := skip_space(text, end))
        last = result.text[word_start(result.text, len(result.text)) :] if is_called else ""
        if is_called and last in self._names and (close := closing(text, opening)) > 0:
            here = use or here._replace(last=rope.origins[close - 1] + 1)
            return self.expand(Rope.join([result, rope.cut(opening, close)]), (*active, name), here, depth + 1), close
        return result, end

    def _substitute(self, macro: Macro, arguments: dict[str, Rope], use: Place, expand: Callable[[Rope], Rope]) -> Rope:
        base = self._next_origin
        self._next_origin += macro.directive.size + 1
        self._uses.append(MacroUse(base, macro.directive, use))
        body = Rope.counted(macro.body, base + macro.offset)
        body = body.spliced(_fillings(macro, body, arguments, expand)) if macro.substitutions else body
        self._produced += len(body.text)
        if self._produced > self._most_bytes or len(self._uses) > limits.EXPANSIONS:
            raise limits.LimitExceeded(
                f"macros expand to more than {self._most_bytes:,} bytes or {limits.EXPANSIONS:,} uses"
            )
        return body


def _fillings(
    macro: Macro, body: Rope, arguments: dict[str, Rope], expand: Callable[[Rope], Rope]
) -> list[tuple[int, int, Rope]]:
    """What takes the place of each parameter and each operator in a body, in order."""
    text, rest = body.text, (macro.parameters or [""])[-1]
    expanded: dict[str, Rope] = {}
    parts: list[tuple[int, int, Rope]] = []
    skipped = 0
    for start, end, name, how in macro.substitutions:
        if start < skipped:
            continue
        if name == "__VA_OPT__":
            opening = skip_space(text, end)
            close = closing(text, opening) if text.startswith("(", opening) else -1
            if close > 0 and rest and arguments[rest].text:
                parts += ((start, opening + 1, _NOTHING), (close - 1, close, _NOTHING))
            else:
                parts.append((start, skipped := max(close, end), _NOTHING))
        elif how == "#":
            quote, argument = Rope.invented('"', body.origins[start]), arguments.get(name, _SPACE)
            parts.append((start, end, Rope.join([quote, Rope(" " * len(argument.text), argument.origins), quote])))
        elif not name:
            parts.append((start, end, _NOTHING))
        elif macro.variadic and name == rest and not arguments[name].text:
            parts.append((len(before) - 1 if (before := _before(text, start)).endswith(",") else start, end, _NOTHING))
        elif how == "##" and not _before(text, start).endswith(","):
            parts.append((start, end, arguments[name]))
        else:
            if name not in expanded:
                expanded[name] = expand(arguments[name])
            parts.append((start, end, expanded[name]))
    return sorted(parts, key=itemgetter(0))


def _before(text: str, parameter: int) -> str:
    """The body up to the token before a parameter. After a comma, `##` pastes nothing."""
    return text[:parameter].rstrip("# \t")


def _bind(macro: Macro, rope: Rope, spans: list[Span]) -> dict[str, Rope] | None:
    """The argument for each parameter that may be used; None if their numbers disagree."""
    names = macro.parameters
    if not names:
        return {}
    if macro.variadic:
        rest = spans[len(names) - 1 :]
        spans = [*spans[: len(names) - 1], (rest[0][0], rest[-1][1]) if rest else (0, 0)]
    if len(spans) != len(names):
        return None
    given = zip(names, spans, strict=True)
    return {name: rope.stripped(*span) for name, span in given if name in macro.words or name == names[-1]}
