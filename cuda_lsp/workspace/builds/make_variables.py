"""Expands the variables and the plain text functions of GNU make. What would need a shell is unknown."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.words import DOUBT, MAX_TEXT, doubtful

_BRACKET = regex(r"[(){},]")
_CALL = regex(r"([a-z-]+)\s+")
_SUBSTITUTION = regex(r"([^:=]+):([^=]*)=(.*)")
_MAX_REFERENCES = 50_000
_MAX_DEPTH = 40


class MakeVariable(NamedTuple):
    text: str
    is_expanded: bool = True


class Variables:
    def __init__(self, folder: str, evaluate: Callable[[str], None], glob: Callable[[str], list[str]]) -> None:
        self.table = {"CURDIR": MakeVariable(folder)}
        self.read: set[str] = set()
        """The names that have been expanded."""
        self._folder = folder
        self._evaluate = evaluate
        self._glob = glob
        self._budget = _MAX_REFERENCES
        self._depth = 0

    def assign(self, name: str, operator: str, text: str, is_sure: bool) -> None:
        old = self.table.get(name)
        if operator == "?=" and old:
            if not old.text.endswith(DOUBT):
                return
            is_sure = False  # The earlier assignment may not have taken place.
        extends = operator == "+=" and old is not None
        is_expanded = ":" in operator or bool(extends and old and old.is_expanded)
        text = DOUBT if operator == "!=" else self.expand(text) if is_expanded or not is_sure else text
        if not is_sure:
            earlier = self.expand(f"$({name})") if old and not extends else ""
            text = " ".join(doubtful(f"{earlier} {text}".split())) or DOUBT
        self.table[name] = MakeVariable(f"{old.text} {text}"[:MAX_TEXT] if old and extends else text, is_expanded)

    def expand(self, text: str, bound: dict[str, str] | None = None) -> str:
        """`bound` holds variables that are set for this text alone."""
        if "$" not in text:
            return text
        outer = {name: self.table.get(name) for name in bound or ()}
        self.table |= {name: MakeVariable(value) for name, value in (bound or {}).items()}
        self._depth += 1
        expanded = _joined(self._parts(text), "")
        self._depth -= 1
        for name, variable in outer.items():
            self.table.pop(name, None)
            self.table |= {name: variable} if variable else {}
        return expanded

    def _parts(self, text: str) -> Iterator[str]:
        done = 0
        while (start := text.find("$", done)) >= 0:
            yield text[done:start]
            first = text[start + 1 : start + 2]
            done = closing(text, start + 1) + 1 if first in ("(", "{") else start + 2
            inner = text[start + 2 : done - 1] if first in ("(", "{") else first
            yield "$" if first == "$" else self._reference(inner)
        yield text[done:]

    def _reference(self, inner: str) -> str:
        self._budget -= 1
        if self._budget < 0 or self._depth > _MAX_DEPTH:
            return DOUBT
        if call := _CALL.match(inner):
            return self._function(call[1], arguments_of(inner[call.end() :]))
        name = self.expand(inner)
        if found := _SUBSTITUTION.fullmatch(name):
            stem = "" if "%" in found[2] else "%"
            return _substituted(stem + found[2], stem + found[3], self._reference(found[1]))
        self.read.add(name)
        if (variable := self.table.get(name)) is None:
            return DOUBT if name.endswith(("_HOME", "_PATH", "_DIR", "_ROOT")) or DOUBT in name else ""
        return variable.text if variable.is_expanded else self.expand(variable.text)

    def _function(self, name: str, raw: list[str]) -> str:
        match name, raw:
            case "foreach", [variable, items, *body]:
                each = (self.expand(",".join(body), {variable.strip(): item}) for item in self.expand(items).split())
                return _joined(each, " ")
            case "if", [condition, then, *otherwise]:
                if DOUBT in (test := self.expand(condition)):
                    return " ".join(doubtful(self.expand(" ".join([then, *otherwise])).split())) or DOUBT
                return self.expand(then if test.strip() else ",".join(otherwise))
            case "call", [variable, *values]:
                bound = {str(number): self.expand(value) for number, value in enumerate(values, 1)}
                return self.expand(f"$({variable.strip()})", bound)
            case "eval", _:
                self._evaluate(self.expand(",".join(raw)))
                return ""
            case "info" | "warning" | "error", _:
                return ""
        return self._text_function(name, [self.expand(argument) for argument in raw])

    def _text_function(self, name: str, arguments: list[str]) -> str:
        words, is_known = arguments[-1].split(), DOUBT not in "".join(arguments)
        match name, arguments[:-1]:
            case "addprefix", [prefix]:
                return " ".join(prefix + word for word in words[: MAX_TEXT // (len(prefix) + 1)])
            case "addsuffix", [suffix]:
                return " ".join(word + suffix for word in words[: MAX_TEXT // (len(suffix) + 1)])
            case "subst", [old, new] if old:
                return arguments[-1].replace(old, new, MAX_TEXT // (len(new) + 1))
            case "patsubst", [pattern, replacement]:
                return _substituted(pattern.strip(), replacement, arguments[-1])
            case "filter" | "filter-out", [patterns]:
                kept = (
                    w for w in words if any(stem_of(p, w) is not None for p in patterns.split()) == (name == "filter")
                )
                return " ".join(kept) + DOUBT * (not is_known)
            case "findstring", [part] if is_known:
                return part if part in arguments[-1] else ""
            case "strip", _:
                return " ".join(",".join(arguments).split())
            case "sort", []:
                return " ".join(sorted(set(words)))
            case "firstword" | "lastword", []:
                return "".join(words[:1] if name == "firstword" else words[-1:])
            case "dir" | "notdir", []:
                return " ".join(
                    (os.path.dirname(w) or ".") + "/" if name == "dir" else os.path.basename(w) for w in words
                )
            case "abspath" | "realpath", [] if is_known:
                return " ".join(os.path.normpath(os.path.join(self._folder, word)) for word in words)
            case "wildcard", [] if is_known:
                return " ".join(path for word in words for path in self._glob(word))
        return DOUBT


def _joined(parts: Iterator[str], separator: str) -> str:
    """Takes no more parts once the text is too long."""
    taken, size = [], 0
    for part in parts:
        taken.append(part)
        if (size := size + len(part) + 1) > MAX_TEXT:
            return separator.join(taken)[:MAX_TEXT] + DOUBT
    return separator.join(taken)


def closing(text: str, opening: int) -> int:
    """Where the bracket at `opening` is closed, or the text's end."""
    pair, depth = "()" if text[opening] == "(" else "{}", 0
    for bracket in _BRACKET.finditer(text, opening):
        depth += (bracket[0] == pair[0]) - (bracket[0] == pair[1])
        if depth == 0:
            return bracket.start()
    return len(text)


def arguments_of(text: str) -> list[str]:
    """Splits a text at the commas outside brackets."""
    arguments, depth, start = [], 0, 0
    for token in _BRACKET.finditer(text):
        depth += (token[0] in "({") - (token[0] in ")}")
        if token[0] == "," and depth == 0:
            arguments.append(text[start : token.start()])
            start = token.end()
    return [*arguments, text[start:]]


def stem_of(pattern: str, word: str) -> str | None:
    """What a pattern's `%` stands for in a word, or None if it does not match."""
    prefix, percent, suffix = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    matches = word.startswith(prefix) and word[len(prefix) :].endswith(suffix)
    return word[len(prefix) : len(word) - len(suffix)] if matches else None


def _substituted(pattern: str, replacement: str, text: str) -> str:
    stems = ((word, stem_of(pattern, word)) for word in text.split()[: MAX_TEXT // (len(replacement) + 1)])
    return " ".join(word if stem is None else replacement.replace("%", stem, 1) for word, stem in stems)
