"""Fixes as rules make them: anchored to declarations, so that they stay true while text elsewhere changes."""

from typing import NamedTuple

from cuda_lsp.findings import Edit, Fix
from cuda_lsp.syntax.source import Anchor, Place


class Replacement(NamedTuple):
    place: Place
    text: str


class Proposal(NamedTuple):
    title: str
    safe: bool
    """Whether it surely keeps the program's meaning, and so may be applied without a look."""
    replacements: tuple[Replacement, ...]

    def as_fix(self) -> Fix:
        edits = tuple([Edit(place.path, place.start, place.end, text) for place, text in self.replacements])
        return Fix(self.title, self.safe, edits)


def insertion(anchor: Anchor, offset: int, text: str) -> Replacement:
    """`offset` counts from the start of the file."""
    return Replacement(Place(anchor, offset - anchor.start, offset - anchor.start), text)


def replace(title: str, safe: bool, place: Place | None, text: str) -> tuple[Proposal, ...]:
    """The fix that rewrites one place; none if `Unit.spelled` found no place that is exactly the node."""
    return (Proposal(title, safe, (Replacement(place, text),)),) if place and place.path else ()
