"""Patterns in the syntax of .gitignore.

pathspec 1.1 would do, but each run of `--check` walks the project first. Importing it adds 30 ms of processor time to
a run of 72 ms that the cache answers, and with it a walk of flashinfer takes 131 ms instead of 20.
"""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from cuda_lsp.syntax.patterns import regex

_TOKEN = regex(r"(?:(?<=/)|^)\*\*+(?:/|$)|\*+|\?|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|\\.|.", re.DOTALL)
_MEMBER = regex(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
    "blank": r" \t",
    "space": r" \t-\r",
    "cntrl": r"\0-\x1f\x7f",
    "graph": "!-.0-~",
    "print": " -.0-~",
    "punct": r"!-.:-@\[-`{-~",
}
_TRAILING_SPACE = regex(r"(?<!\\) +$")


class Globs:
    """A list of patterns, relative to a folder. The last one that matches decides."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(folder, "")
        trimmed = (_TRAILING_SPACE.sub("", line) if line.endswith(" ") else line for line in lines)
        self._patterns = [_Pattern(line) for line in trimmed if line and not line.startswith("#")][::-1]
        # Nearly every name matches nothing, so all patterns are first tried at once.
        self._any_name = regex("|".join(p.source for p in self._patterns if not p.anchored) or "(?!)", re.DOTALL)
        self._any_path = regex("|".join(p.source for p in self._patterns if p.anchored) or "(?!)", re.DOTALL)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True if a pattern matches `path` itself, False if a `!` pattern takes it back, None if none speaks of it."""
        if not self._patterns or not path.startswith(self._prefix):
            return None
        relative = path[len(self._prefix) :].replace(os.sep, "/")
        name = relative.rpartition("/")[2]
        if self._any_name.fullmatch(name) or self._any_path.fullmatch(relative):
            for pattern in self._patterns:
                text = relative if pattern.anchored else name
                if (is_folder or not pattern.folders_only) and re.fullmatch(pattern.source, text, re.DOTALL):
                    return not pattern.negated
        return None

    def covers(self, path: str) -> bool:
        """Whether the file at `path`, or a folder above it, is matched."""
        is_folder = False
        while len(path) > len(self._prefix):
            if (verdict := self.verdict(path, is_folder)) is not None:
                return verdict
            path, is_folder = os.path.dirname(path), True
        return False


def is_matched(path: str, pattern: str) -> bool:
    """Whether a pattern for a whole path matches one."""
    return re.fullmatch(_translated(pattern.replace(os.sep, "/")), path.replace(os.sep, "/"), re.DOTALL) is not None


class _Pattern:
    __slots__ = ("anchored", "folders_only", "negated", "source")

    def __init__(self, line: str) -> None:
        self.negated = line.startswith("!")
        self.folders_only = line.endswith("/")
        body = line.removeprefix("!").removesuffix("/")
        self.anchored = "/" in body
        self.source = _translated(body.removeprefix("/"))


@lru_cache(maxsize=1024)
def _translated(glob: str) -> str:
    parts = []
    for token in _TOKEN.finditer(glob):
        text = token[0]
        if text[0] != "*":
            parts.append(_one_character(text))
        elif text.endswith("/"):
            parts.append("(?:[^/]+/)*")
        elif len(text) > 1 and token.end() == len(glob) and glob[: token.start()][-1:] in ("", "/"):
            parts.append(".+")
        else:
            parts.append("[^/]*")
    return "".join(parts)


def _one_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if token[0] != "[" or len(token) == 1:
        return re.escape(token[-1])
    negated = token[1] in "!^"
    ranges = "".join(
        _CLASSES.get(name, "") + re.escape(low) + (f"-{re.escape(high)}" if high > low else "")
        for name, low, high in _MEMBER.findall(token[1 + negated : -1])
    )
    return f"[{'^/' if negated else ''}{ranges}]" if ranges else "(?!)"
