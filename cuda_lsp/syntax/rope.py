"""Text that remembers where each of its characters was spelled."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from cuda_lsp.syntax.source import Anchor, Place

NOWHERE = -1
_FIRST = itemgetter(0)
_COUNTING = array("i", range(1 << 12))


class Rope:
    __slots__ = ("origins", "text")

    def __init__(self, text: str, origins: "array[int]") -> None:
        self.text = text
        self.origins = origins

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rope) and self.text == other.text and self.origins == other.origins

    def __hash__(self) -> int:
        return hash(self.text)

    @staticmethod
    def counted(text: str, first: int = 0) -> "Rope":
        """Text whose origins count up from `first`."""
        last = first + len(text)
        if len(_COUNTING) < last <= 1 << 20:
            _COUNTING.extend(range(len(_COUNTING), last))
        return Rope(text, _COUNTING[first:last] if last <= len(_COUNTING) else array("i", range(first, last)))

    @staticmethod
    def invented(text: str, origin: int = NOWHERE) -> "Rope":
        return Rope(text, array("i", [origin]) * len(text))

    @staticmethod
    def join(parts: Iterable["Rope"]) -> "Rope":
        texts, origins = [], array("i")
        for part in parts:
            texts.append(part.text)
            origins += part.origins
        return Rope("".join(texts), origins)

    def cut(self, start: int, end: int | None = None) -> "Rope":
        return Rope(self.text[start:end], self.origins[start:end])

    def stripped(self, start: int = 0, end: int | None = None) -> "Rope":
        """A range, or the whole, without the white space at its ends."""
        part = self.text[start:end]
        text = part.strip()
        if len(text) == len(self.text):
            return self
        start += part.find(text)
        return Rope(text, self.origins[start : start + len(text)])

    def spliced(self, parts: Iterable[tuple[int, int, "Rope"]]) -> "Rope":
        """Puts ropes in the place of ranges, which come in order. What overlaps an earlier range follows it."""
        text, origins = self.text, self.origins
        new_text, new_origins, at = list[str](), origins[:0], 0
        for start, end, part in parts:
            new_text += (text[at:start], part.text)
            new_origins += origins[at:start]
            new_origins += part.origins
            if end > at:
                at = end
        return Rope("".join(new_text) + text[at:], new_origins + origins[at:]) if new_text else self

    def edited(self, edits: list[tuple[int, int, str]]) -> "Rope":
        """Replace ranges that do not overlap. Insertions at one offset keep their order."""
        return self.spliced((start, end, Rope.invented(text)) for start, end, text in sorted(edits, key=_FIRST))


class MacroUse(NamedTuple):
    """A stretch of origins that stands for one macro's definition, as one use in the declaration expanded it."""

    base: int
    definition: Anchor
    use: Place
    """The outermost macro call that led here."""


class Origins(NamedTuple):
    """Origins below the anchor's size are offsets into it. Higher ones belong to macros."""

    anchor: Anchor
    macros: tuple[MacroUse, ...] = ()

    def macro(self, origin: int) -> MacroUse | None:
        if origin < self.anchor.size or not self.macros:
            return None
        return self.macros[bisect_right(self.macros, origin, key=_FIRST) - 1]

    def spelled(self, origin: int) -> Place:
        """Returns where a character was spelled, which may be in a macro's definition."""
        macro = self.macro(origin)
        offset = origin - macro.base if macro else origin
        return Place(macro.definition if macro else self.anchor, offset, offset + 1)

    def used(self, origin: int) -> Place:
        """Returns where a character stands in the declaration, or the macro call that produced it."""
        macro = self.macro(origin)
        return macro.use if macro else Place(self.anchor, origin, origin + 1)
