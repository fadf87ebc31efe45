"""Puts C++ that means "not known" in the place of each unknown part of a string."""

from collections.abc import Hashable, Iterator
from typing import Literal

from cuda_lsp.embedded.text import HOLE, Fragment, Text, as_characters
from cuda_lsp.syntax.lexer import directives, mask
from cuda_lsp.syntax.patterns import regex

Position = Literal["word", "statements", "declarations"]

INVENTED = regex(r"[A-Za-z]*_py\d+_")
_HOLE_NAME = regex(r"_py\d+_")
_LETTERS = regex(r"[^A-Za-z]+")
_SIGNS = regex(r"[\0{}()]")
_OPENS_SCOPE = regex(r'(?:\bnamespace\b[\w\s:\0]*|\bextern\s*"[ ]*"\s*)$')
_OPENS_LIST = regex(r"(?:[=,(\]]|\breturn|\benum\b[\w\s:]*)\s*$")
_AFTER_STATEMENT = regex(r"(?:^|[;{})\0]|\belse|\bdo)\s*$")
_BEFORE_STATEMENT = regex(r"[ \t]*(?:[\n;}\0]|$|(?:if|for|while|return|extern|template|__global__|__device__)\b)")
_CONTEXT = 200


class Names:
    """The identifiers that a program invents, and what each is called in the script."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        self._holes: dict[Hashable, str] = {}

    def new(self, label: str) -> str:
        """Invents an identifier. It keeps the label's letters, since some rules go by a variable's name."""
        name = f"{_LETTERS.sub('', label)[:20]}_py{len(self._labels)}_"
        self._labels[name] = as_characters(label)
        return name

    def of_hole(self, label: str, start: int) -> str:
        """Fields of one name are one value, but each `%s` or `{}` is its own."""
        key = (label, start) if label in ("{}", "?") or (label[0] == "%" and "(" not in label) else label
        if key not in self._holes:
            name = self._holes[key] = f"_py{len(self._labels)}_"
            self._labels[name] = as_characters(label)
        return self._holes[key]

    def spelled(self, message: str) -> str:
        """A message about the program, in the words of the script."""
        labels = self._labels

        def glued(word: str) -> str:
            return _HOLE_NAME.sub(lambda found: labels.get(found[0], found[0]), word)

        return INVENTED.sub(lambda found: labels.get(found[0]) or glued(found[0]), message)


def filled(text: Text, names: Names) -> Iterator[Fragment]:
    """A word becomes a name that nothing declares, statements an unseen call, and declarations an unseen header."""
    positions = _positions(text.plain) if not text.is_known else {}
    for start, fragment in zip(text.starts, text.fragments, strict=False):
        if fragment.kind != "unknown":
            yield fragment
            continue
        name, position = names.of_hole(fragment.label, fragment.start), positions.get(start, "word")
        if position == "statements":
            yield fragment._replace(text=f"{name}();", kind="statements")
        else:
            yield fragment._replace(text=name if position == "word" else f"\n#include <{name}>\n")


def _positions(plain: str) -> dict[int, Position]:
    masked = mask(plain.encode("latin-1"))
    characters = list(masked)
    for found in directives(masked):
        characters[found.start() : found.end()] = " " * len(found[0])
    code = "".join(characters)
    found_at: dict[int, Position] = {}
    around: list[Position] = ["declarations"]
    for sign in _SIGNS.finditer(code):
        before = code[max(sign.start() - _CONTEXT, 0) : sign.start()]
        if sign[0] == HOLE:
            is_glued = before.endswith(HOLE) and found_at.get(sign.start() - 1, "word") == "word"
            stands_alone = _AFTER_STATEMENT.search(before) and _BEFORE_STATEMENT.match(code, sign.end())
            is_in_head = around[-1] == "declarations" and before.rstrip().endswith(")")
            found_at[sign.start()] = around[-1] if stands_alone and not is_glued and not is_in_head else "word"
        elif sign[0] == "(" or (sign[0] == "{" and (around[-1] == "word" or _OPENS_LIST.search(before))):
            around.append("word")
        elif sign[0] == "{":
            around.append("declarations" if _OPENS_SCOPE.search(before) else "statements")
        elif len(around) > 1:
            around.pop()
    return found_at
