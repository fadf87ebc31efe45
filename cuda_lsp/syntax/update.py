"""Brings a `Source` up to a new text, keeping the pieces and the directives that an edit has only moved."""

from typing import NamedTuple

from cuda_lsp.syntax import lexer
from cuda_lsp.syntax.patterns import WORD
from cuda_lsp.syntax.source import Anchor, Directive, Piece, Source, first_from
from cuda_lsp.syntax.split import GLOBAL, split

_LINE = 1000
"""Longer lines are generated, and nobody minds their indentation."""


class SourceChange(NamedTuple):
    names: set[str]
    """The names that the removed and the added pieces may declare."""
    words: set[str]
    """The words of the removed and the added pieces and directives."""
    new_words: set[str]
    """The words that the added ones have and the removed ones had not."""
    directives: bool
    is_macro_body: bool
    """Whether, of all its directives, only what one macro stands for has changed."""
    is_outside_functions: bool
    """Whether any of the pieces is something other than a function's definition."""


class _Edit(NamedTuple):
    first: int
    old_last: int
    shift: int
    old_code: str
    code: str
    old_data: bytes
    data: bytes

    def moved(self, anchor: Anchor) -> tuple[int, int] | None:
        """The new start and the size of a stretch that reads as it did."""
        if anchor.end > self.first and anchor.start < self.old_last:
            return None
        start = anchor.start + (self.shift if anchor.end > self.first else 0)
        return (start, anchor.size) if self.code.startswith(self.old_code[anchor.start : anchor.end], start) else None

    def reuse(self, old: list[Piece], fresh: list[Piece]) -> list[Piece]:
        """`fresh`, with the old piece wherever nothing has changed. A class with the same head keeps such members."""
        survivors = {self.moved(piece): piece for piece in old}
        records = {piece.start: piece for piece in old if piece.members and piece.start + piece.body < self.first}
        for index, piece in enumerate(fresh):
            survivor = survivors.get((piece.start, piece.size))
            if survivor and _shape(survivor, self.old_data) == _shape(piece, self.data):
                _move(survivor, piece.start - survivor.start)
                survivor.record, fresh[index] = piece.record, survivor
            elif (record := records.get(piece.start)) and (record.scope, record.body) == (piece.scope, piece.body):
                piece.members = tuple(self.reuse(list(record.members), list(piece.members)))
        return fresh


def update(source: Source, data: bytes) -> SourceChange:
    """Take a new text, scanning only from just before the edit to where the old scan holds again."""
    first, old_last = difference(source.data, data)
    shift = len(data) - len(source.data)
    pieces = source.pieces
    # A declaration's end may depend on the head of the next, and on directives up to it.
    kept = max(0, first_from(pieces, first) - 2)
    restart, scope = (pieces[kept].start, pieces[kept].scope) if kept else (0, GLOBAL)
    # A declaration's split and its fixes look back along its first line.
    resume = first_from(pieces, max(old_last + 10, source.data.find(b"\n", old_last, old_last + _LINE)))
    code, settled = _masked_again(source, data, restart, pieces[resume:], shift)

    segments, end = [], len(data)
    for segment in split(code, restart, scope):
        while resume < len(pieces) and pieces[resume].start + shift < max(segment.start, settled):
            resume += 1
        later = pieces[resume] if resume < len(pieces) else None
        if later and later.start + shift == segment.start and later.scope == segment.scope:
            end = segment.start
            break
        segments.append(segment)
    else:
        resume = len(pieces)

    edit = _Edit(first, old_last, shift, source.code, code, source.data, data)
    source.data, source.code = data, code
    old = {member for piece in pieces[kept:resume] for member in piece.walk()}
    fresh = edit.reuse(pieces[kept:resume], [Piece(source, segment, None) for segment in segments])
    for piece in pieces[resume:]:
        _move(piece, shift)
    pieces[kept:resume] = fresh
    new = {member for piece in fresh for member in piece.walk()}
    removed, added = old - new, new - old
    names = source.declarations.replace(removed, added)
    is_outside = any(piece.kind != "function" for piece in removed | added)
    lost, gained = _update_directives(source, edit, restart, end)
    before = lexer.vocabulary(" ".join([edit.old_code[anchor.start : anchor.end] for anchor in (*removed, *lost)]))
    after = lexer.vocabulary(" ".join([anchor.code for anchor in (*added, *gained)]))
    is_body = (
        len(lost) == len(gained) == 1 and _macro_name(lost[0], edit.old_code) == _macro_name(gained[0], code) != ""
    )
    if is_body:
        gained[0].succeed(lost[0])
    return SourceChange(names, before | after, after - before, bool(lost or gained), is_body, is_outside)


def _macro_name(directive: Directive, code: str) -> str:
    found = WORD.search(code, directive.start + directive.rest, directive.end) if directive.kind == "define" else None
    return found[0] if found else ""


def _masked_again(source: Source, data: bytes, restart: int, later: list[Piece], shift: int) -> tuple[str, int]:
    """The new masked text, and the offset from which it is the old one moved."""
    text = lexer.plain_lines(data)
    parts, at = [source.code[:restart]], restart
    starts = (piece.start + shift for piece in later)
    settled = next(starts, len(text))
    for token in lexer.opaque_tokens(text, restart):
        if token.start() >= settled:
            break
        parts += (text[at : token.start()], lexer.blanked(token))
        at = token.end()
        while settled < at:
            settled = next(starts, len(text))
    return "".join((*parts, text[at:settled], source.code[settled - shift :])), settled


def _update_directives(source: Source, edit: _Edit, start: int, end: int) -> tuple[list[Directive], list[Directive]]:
    """Scans the directives of a range again, and returns the removed and the added ones."""
    low = first_from(source.directives, start)
    high = first_from(source.directives, end - edit.shift)
    old, fresh = source.directives[low:high], source.read_directives(start, end)
    for directive in source.directives[high:]:
        directive.start += edit.shift
    survivors = {edit.moved(directive): directive for directive in old}
    for index, directive in enumerate(fresh):
        if survivor := survivors.get((directive.start, directive.size)):
            survivor.start, fresh[index] = directive.start, survivor
    source.directives[low:high] = fresh
    if fresh != old:
        source.link_arms()
    return [*{*old} - {*fresh}], [*{*fresh} - {*old}]


def _shape(piece: Piece, data: bytes) -> object:
    parts = [(part.start - piece.start, part.size, part.kind, part.body) for part in piece.walk()]
    return lead_of(piece, data), piece.scope, parts


def lead_of(piece: Piece, data: bytes) -> bytes:
    """What stands before a declaration on its first line. Its split and its fixes look back there."""
    return data[max(0, piece.start - _LINE) : piece.start].rpartition(b"\n")[2]


def _move(piece: Piece, shift: int) -> None:
    piece.start += shift
    for member in piece.members:
        _move(member, shift)


def difference(old: bytes, new: bytes) -> tuple[int, int]:
    """Returns the range of `old` outside which the two texts agree."""
    view, shorter = memoryview(new), min(len(old), len(new))
    prefix, step = 0, 1 << 16
    while step:
        if prefix + step <= shorter and old.startswith(view[prefix : prefix + step], prefix):
            prefix += step
        else:
            step >>= 1
    suffix, step = 0, 1 << 16
    while step:
        end = len(new) - suffix
        if prefix + suffix + step <= shorter and old.endswith(view[end - step : end], 0, len(old) - suffix):
            suffix += step
        else:
            step >>= 1
    return prefix, len(old) - suffix
