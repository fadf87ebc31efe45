"""One CUDA source of a script as the engine reads it, and the way back from its offsets to the script's."""

from functools import cached_property

from cuda_lsp.embedded import quoting
from cuda_lsp.embedded.holes import INVENTED, Names
from cuda_lsp.embedded.text import Fragment, Text, as_bytes, as_characters
from cuda_lsp.syntax.patterns import regex

_LARGEST_GAP = 200
"""A range goes on from one literal into the next only if that follows this closely."""
_STANDARD_INCLUDE = regex(r"#\s*include\s*<(?!cuda|cooperative_groups)")


class Program:
    """The string's text with its holes filled, between what the compiler puts first and the script's launches."""

    def __init__(self, script: str, text: Text, names: Names, *, is_nvrtc: bool) -> None:
        self.script = script
        self.text = text
        self.names = names
        self.is_nvrtc = is_nvrtc
        self.data = text.plain.encode("latin-1")

    @cached_property
    def unknown_statements(self) -> list[int]:
        pairs = zip(self.text.starts, self.text.fragments, strict=False)
        return [start for start, fragment in pairs if fragment.kind == "statements"]

    def fragment_at(self, offset: int) -> Fragment:
        return self.text.fragments[self.text.index_at(offset)]

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a range stands in the script."""
        first, *others = self.text.between(start, max(end, start + 1)) or [self.text.fragments[-1]]
        if start == end and first.is_verbatim:
            return first.start, first.start
        low, high = first.start, first.end
        for fragment in others:
            if first.kind == "launcher" and abs(fragment.start - low) <= _LARGEST_GAP + high - low:
                low, high = min(low, fragment.start), max(high, fragment.end)
            elif low <= fragment.start <= high + _LARGEST_GAP:
                high = max(high, fragment.end)
        return low, high

    def offset(self, place: int) -> int | None:
        """Where a place in the script stands in the program, if it is in one of its strings."""
        found = None
        for start, fragment in zip(self.text.starts, self.text.fragments, strict=False):
            if fragment.kind == "written" and fragment.start <= place <= fragment.end:
                found = start + (place - fragment.start if fragment.is_verbatim else 0)
                if place < fragment.end:
                    break
        return found

    def edit(self, start: int, end: int, text: str) -> tuple[int, int, str] | None:
        """The edit of the script that has this effect on the program. None if no edit within one literal has."""
        if INVENTED.search(text) or (self.is_nvrtc and _STANDARD_INCLUDE.search(text)):
            return None
        target = self._insertion_point(start, text) if start == end else self._written(start, end)
        if target is None or target.quoting is None:
            return None
        new = quoting.encoded(self.script, target.start, target.end, as_bytes(text), target.quoting)
        return None if new is None else (target.start, target.end, as_characters(new))

    def _written(self, start: int, end: int) -> Fragment | None:
        """A range as one fragment, if all of it is written in one piece."""
        first, *others = self.text.between(start, end)
        for fragment in others:
            # Between two fragments of one literal there may be a line's continuation, which says nothing.
            if fragment.quoting != first.quoting or self.script[first.end : fragment.start].strip("\\\r\n"):
                return None
            first = first._replace(end=fragment.end)
        return first

    def _insertion_point(self, offset: int, text: str) -> Fragment | None:
        """Whole lines belong to the text that follows them, and anything else to the text before."""
        is_lines = text.endswith(("\n", "\r"))
        while is_lines and offset < len(self.data) and self.fragment_at(offset).kind == "prelude":
            offset += 1
        if (is_lines and not self.data[:offset].strip()) or (offset and self.fragment_at(offset - 1).kind == "prelude"):
            # The line of the opening quote stays as it is.
            offset += next(
                (len(mark) for mark in (b"\n", b"\r\n") if is_lines and self.data.startswith(mark, offset)), 0
            )
        after = [each._replace(end=each.start) for each in self.text.between(offset, min(offset + 1, len(self.data)))]
        before = [each._replace(start=each.end) for each in self.text.between(max(offset - 1, 0), offset)]
        return next((each for each in (after + before if is_lines else before + after) if each.quoting), None)
