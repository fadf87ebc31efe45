"""The lexical scan: blank comments and the insides of literals, so that everything later can trust what it sees.

Masked text is a `str` with one character for each byte, so its offsets are those of the file.
"""

import re
from collections.abc import Iterable, Iterator

from cuda_lsp.syntax.patterns import regex

_OPAQUE = regex(
    r"""/(?:/(?:[^\n\\]++|\\[ ]?\n|\\)*+|\*(?:[^*]++|\*(?!/))*+(?:\*/)?)
      | "(?:(?<=R")(?P<tag>[^\s()\\"]{0,16})\(.*?(?:\)(?P=tag)"|\Z)|(?:[^"\\\n]++|\\[ ]?\n|\\.)*+"?)
      | '(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.){1,10}'
    """,
    re.VERBOSE | re.DOTALL,
)
DIRECTIVE = regex(r"\#[ \t]*(\w*)((?:[^\n\\]++|\\[ ]*\n|\\)*+)")
"""A directive's name and the rest of its logical line, in masked text."""

CHEVRONS = "<<<"
DEFINED = "(){}"
"""After a name, this makes a word that stands for a function's definition."""
OPENING = regex(r"<\s*<\s*<(?!<)")
"""The `<<<` that opens a launch's configuration."""


def plain_lines(data: bytes) -> str:
    """One character for each byte, with LF as the only line break."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b" \n").replace(b"\r", b"\n")
    return data.decode("latin-1")


def opaque_tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Comments and literals. `start` must lie outside them."""
    return _OPAQUE.finditer(text, start)


def blanked(token: re.Match[str]) -> str:
    """Spaces for a comment, line breaks included, since a directive goes on across one; a literal keeps its quotes."""
    text = token[0]
    if text[0] == "/" or len(text) < 2:
        return " " * len(text)
    if text[0] == "'":
        return "'" + "_" * (len(text) - 2) + "'"
    return '"' + " " * (len(text) - 2) + '"'


def spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])


def mask(data: bytes) -> str:
    return _OPAQUE.sub(blanked, plain_lines(data))


def comments(data: bytes) -> list[tuple[int, int]]:
    found = []
    for token in opaque_tokens(plain_lines(data)):
        start, end = token.span()
        if data[start] == ord("/"):
            found.append((start, end - (data[end - 1] == ord("\r"))))
    return found


def directives(code: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    for found in DIRECTIVE.finditer(code, start, len(code) if end is None else end):
        at = found.start()
        if at == 0 or code[at - 1] == "\n" or code[code.rfind("\n", 0, at) + 1 : at].isspace():
            yield found


WORD_CHARACTERS = frozenset(c for c in map(chr, range(128)) if c.isalnum() or c == "_")
_WORD_BYTES = bytes(c if chr(c) in WORD_CHARACTERS else ord(" ") for c in range(256))
_KINDS = bytes(ord(" " if c == ord(" ") else "0" if chr(c).isdigit() else "a") for c in _WORD_BYTES)
_STRETCH = 16_384


def word_list(text: bytes | str) -> list[str]:
    """Every identifier and number in the text, in order. Several times faster than a regular expression."""
    data = text.encode("latin-1") if isinstance(text, str) else text
    return data.translate(_WORD_BYTES).decode().split()


def words(text: bytes | str) -> set[str]:
    return set(word_list(text))


def vocabulary(text: bytes | str) -> set[str]:
    """The words, and `<<<` as one more if there may be a launch."""
    found = words(text)
    code = text if isinstance(text, str) else text.decode("latin-1")
    if OPENING.search(code):
        found.add(CHEVRONS)
    return found


def without_tables(data: bytes) -> bytes:
    """Leaves out long stretches of nothing but numbers, as generated arrays are. Every name is kept."""
    if len(data) < 2 * _STRETCH:
        return data
    kept, start = [], 0
    while start < len(data):
        end = data.find(b",", start + _STRETCH) + 1 or len(data)
        stretch = data[start:end]
        if b"<" in stretch or b" a" in b" " + stretch.translate(_KINDS):
            kept.append(stretch)
        start = end
    return b"".join(kept)


def word_offsets(code: str, word: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """Where a whole word stands. Half-typed code has names that are empty, and they stand nowhere."""
    while word and (at := code.find(word, start, end)) >= 0:
        start = at + len(word)
        if code[at - 1 : at] not in WORD_CHARACTERS and code[start : start + 1] not in WORD_CHARACTERS:
            yield at


def code_offsets(code: str, word: str) -> Iterator[int]:
    """Where a word of the `vocabulary` stands."""
    return (found.start() for found in OPENING.finditer(code)) if word == CHEVRONS else word_offsets(code, word)


def occurrences(code: str, wanted: Iterable[str], start: int = 0) -> list[tuple[int, str]]:
    """The offsets of some words, in order."""
    return sorted([(at, word) for word in wanted for at in word_offsets(code, word, start)])
