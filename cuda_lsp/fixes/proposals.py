"""Fixes as rules make them: anchored to declarations, so that they stay true while text elsewhere changes."""

from typing import NamedTuple

from cuda_lsp.findings import Edit, Fix
from cuda_lsp.syntax.source import Anchor, Place


class Replacement(NamedTuple):
    place: Place
    text: str


class Addition(NamedTuple):
    """What a fix that adds a statement intends. Any other text that it writes may only be braces."""

    statement: str
    """The text of the statement, with its semicolon."""
    subject: Place
    """It starts at the statement that the new one goes with, or anywhere inside that statement's own expression."""
    before: bool = False


class Proposal(NamedTuple):
    title: str
    safe: bool
    """Whether it may be applied without a look. The engine offers such a fix only once `verify.py` has proved it."""
    replacements: tuple[Replacement, ...]
    adds: Addition | None = None
    reads: frozenset[Place] = frozenset()
    """Where the local variables are declared that the new text means to name."""

    def as_fix(self) -> Fix:
        edits = tuple([Edit(place.path, place.start, place.end, text) for place, text in self.replacements])
        return Fix(self.title, self.safe, edits)


def insertion(anchor: Anchor, offset: int, text: str) -> Replacement:
    """An edit that inserts text at an offset, which counts from the start of the file."""
    return Replacement(Place(anchor, offset - anchor.start, offset - anchor.start), text)


def replace(title: str, safe: bool, place: Place | None, text: str) -> tuple[Proposal, ...]:
    """The fix that rewrites one place; none if `Unit.spelled` found no place that is exactly the node."""
    return (Proposal(title, safe, (Replacement(place, text),)),) if place and place.path else ()


def swap(title: str, one: Place | None, other: Place | None) -> tuple[Proposal, ...]:
    """The unsafe fix that exchanges two places; none unless both are spelled in one declaration or macro."""
    if one is None or other is None or one.anchor is not other.anchor or not one.path:
        return ()
    return (Proposal(title, False, (Replacement(one, other.text), Replacement(other, one.text))),)
