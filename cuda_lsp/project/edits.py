"""Which of the memo's inputs differ between two versions of a file, in terms that outlast the process.

An input is spelled as a number, so that the thousands which one result reads are small on disk. Two inputs may have the
same number, which only costs a check.
"""

import os
from collections.abc import Hashable
from zlib import crc32

from cuda_lsp.project.traits import SCANS
from cuda_lsp.syntax.lexer import vocabulary, without_tables
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.update import lead_of


def name_input(name: str) -> int:
    """Which declarations have a name, and which files hold it."""
    return crc32(name.encode())


def file_input(kind: str, path: str, word: str = "") -> int:
    return crc32(os.fsencode(f"{kind} {os.path.basename(path)} {word}"))


def changed_inputs(old: Source, new: Source) -> set[int] | None:
    """None if anything may have changed, as when a directive has. Raises `LimitExceeded`.

    The modules that define traits must have been imported.
    """
    if _directives(old) != _directives(new):
        return None
    before, after = _declarations(old), _declarations(new)
    if [key for key in before if key in after] != [key for key in after if key in before]:
        return None
    edited = [piece for key, piece in (before | after).items() if (key in before) != (key in after)]
    names = set[str]().union(*[member.names for piece in edited for member in piece.walk()])
    names |= vocabulary(without_tables(old.data)) ^ vocabulary(without_tables(new.data))
    names |= old.words ^ new.words
    mentioned = vocabulary(" ".join([piece.code for piece in edited]))
    if (gaps := _between(old)) != (new_gaps := _between(new)):
        mentioned |= vocabulary(" ".join([*gaps, *new_gaps]))
    kinds = ["text", *[scan.__name__ for scan in SCANS.values() if scan(old) != scan(new)]]
    kinds += ["words"] if old.words != new.words else []
    kinds += ["declarations"] if any(piece.kind != "function" for piece in edited) else []
    return {
        *map(name_input, names),
        *[file_input(kind, new.path) for kind in kinds],
        *[file_input("mention", new.path, word) for word in mentioned],
    }


def _directives(source: Source) -> list[bytes]:
    return [source.data[line.start : line.end] for line in source.directives]


def _declarations(source: Source) -> dict[Hashable, Piece]:
    """By all that gives one its meaning: its text, its namespace, the directives before it, and its twins before it."""
    places = {line: at for at, line in enumerate(source.directives)}
    found: dict[Hashable, Piece] = {}
    twins: dict[Hashable, int] = {}
    for piece in source.pieces:
        line = source.directive_before(piece.start)
        key = lead_of(piece, source.data), source.data[piece.start : piece.end], piece.scope, line and places[line]
        twins[key] = twins.get(key, 0) + 1
        found[key, twins[key]] = piece
    return found


def _between(source: Source) -> list[str]:
    """The code that is in no declaration: directives, the heads of namespaces, and what `#if 0` hides."""
    starts, ends = [piece.start for piece in source.pieces], [piece.end for piece in source.pieces]
    gaps = (source.code[start:end].strip() for start, end in zip([0, *ends], [*starts, len(source.code)], strict=True))
    return list(filter(None, gaps))
