"""Follows words through the macros and functions that hold them, without parsing. Lexical gates are built from this."""

from typing import NamedTuple

from cuda_lsp.project.memo import summary
from cuda_lsp.project.project import Project, held, mentions, visible_files
from cuda_lsp.syntax.source import Macro, Piece, Source


@summary
def macros_with(project: Project, source: Source, words: frozenset[str]) -> tuple[Macro, ...]:
    """The visible macros that may expand to one of some words, directly or through other macros."""
    graph, found, fresh, seen = project.includes(source), dict[Macro, None](), words, set(words)
    while fresh:
        tables = (graph.macros(file) for file in visible_files(project, source, *sorted(fresh)))
        macros = [m for table in tables for alike in table.values() for m in alike if not fresh.isdisjoint(m.words)]
        found.update(dict.fromkeys(macros))
        fresh = frozenset(macro.name for macro in macros) - seen
        seen |= fresh
    return tuple(found)


def with_macros(project: Project, source: Source, words: frozenset[str]) -> frozenset[str]:
    """Some words, and the names of the visible macros that may expand to them."""
    return words.union(macro.name for macro in macros_with(project, source, words))


class Holder(NamedTuple):
    """What the gates need to know of a function. It outlasts an edit of the body, and so then does what reads it."""

    name: str
    takes_arguments: bool
    can_hand_out: bool
    """Whether it has a result, or a parameter through which it can store."""


def _holder(piece: Piece) -> Holder:
    first, last = piece.head.parameters
    head = piece.source.code[piece.start : piece.start + piece.body]
    return Holder(piece.head.name, last - first > 4, "*" in head or "&" in head or "void" not in head)


@summary
def _holders_of(project: Project, source: Source, word: str) -> frozenset[Holder]:
    anchors = mentions(project, source, word)
    return frozenset([_holder(each) for each in anchors if isinstance(each, Piece) and each.kind == "function"])


def holders(project: Project, source: Source, words: frozenset[str]) -> set[Holder]:
    """The definitions in a file whose own text holds one of some words."""
    return set[Holder]().union(*[_holders_of(project, source, word) for word in held(project, source, words)])


def visible_holders(project: Project, source: Source, words: frozenset[str]) -> set[Holder]:
    """The same in a file and its headers."""
    theirs = [_holders_of(project, file, word) for file, word in project.words_in_headers(source, sorted(words))]
    return holders(project, source, words).union(*theirs)
