"""Inlay hints in `<<<...>>>`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.detect.configurations import agreed_numbers
from cuda_lsp.ide.subjects import LaunchSubject, anchor_at, functions_at, sites_in
from cuda_lsp.ide.wording import extents
from cuda_lsp.project.project import Project
from cuda_lsp.sema.values import agreed
from cuda_lsp.syntax.brackets import previous_token_end, skip_space
from cuda_lsp.syntax.lexer import OPENING
from cuda_lsp.syntax.nodes import KernelCall
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place, Source

_POSITIONS = ("grid", "block", "shared", "stream")
_SPELLED_OUT = regex(r"(?:dim3)?[\s({]*\d+[uUlL]*(?:\s*,\s*\d+[uUlL]*)*[\s)}]*")
_PLAIN, _OWNER = regex(r"\w+(?:(?:\.|->|::)\w+)*"), regex(r"^.*[.>:]")
_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Hint(NamedTuple):
    offset: int
    kind: Literal["name", "value"]
    label: str


def hints(project: Project, source: Source, start: int, end: int) -> list[Hint]:
    """Returns the hints between two offsets."""
    openings = (found.start() for found in OPENING.finditer(source.code, start, end))
    by_anchor = {anchor_at(source, offset): offset for offset in (start, *openings)}
    functions = (function for offset in by_anchor.values() for function in functions_at(project, source, offset))
    labels: dict[tuple[int, Literal["name", "value"]], list[str | None]] = {}
    for site in (site for function in functions for site in sites_in(project, function)):
        for offset, kind, label in _labels(site):
            labels.setdefault((offset, kind), []).append(label)
    # A dispatch macro repeats a launch, perhaps with other values each time.
    found = (Hint(*key, label) for key, each in labels.items() if (label := agreed(each)))
    return sorted(hint for hint in found if start <= hint.offset <= end)


def _labels(site: LaunchSubject) -> Iterator[tuple[int, Literal["name", "value"], str | None]]:
    node = site.launch.node
    # With one item, a macro that we cannot see stands for several.
    if not (isinstance(node, KernelCall) and site.chevrons and len(node.configuration) > 1):
        return
    grid, block, shared = agreed_numbers(*site)
    known = {"grid": extents(grid), "block": extents(block), "shared": "" if shared is None else str(shared)}
    by_place: dict[Place, list[str]] = {}
    for position, item in zip(_POSITIONS, node.configuration, strict=False):
        by_place.setdefault(_with_parentheses(site.cx.unit.place(item)), []).append(position)
    for place, positions in by_place.items():
        is_named = len(positions) == 1 and _says_its_position(place.text, positions[0])
        yield place.start, "name", None if is_named else f"{', '.join(positions)}:"
        values = [known.get(position) or "?" for position in positions]
        is_news = set(values) != {"?"} and not _SPELLED_OUT.fullmatch(place.text)
        yield place.end, "value", f"= {', '.join(values)}" if is_news else None


def _says_its_position(text: str, position: str) -> bool:
    """Whether an argument names its position, as `dimBlock` does. `blocks` and `numBlocks` are a grid instead."""
    words = [word.lower() for word in _WORD.findall(_OWNER.sub("", text))] if _PLAIN.fullmatch(text) else []
    return position in words and words.index(position) < 2 and not {"num", "count", "n", "per"}.intersection(words)


def _with_parentheses(place: Place) -> Place:
    """Parentheses have no node, so a node's range may leave out those at its edges."""
    code, first, last = place.anchor.code, place.first, place.last
    while code.endswith("(", 0, before := previous_token_end(code, first)):
        first = before - 1
    while code.startswith(")", after := skip_space(code, last)):
        last = after + 1
    return Place(place.anchor, first, last)
