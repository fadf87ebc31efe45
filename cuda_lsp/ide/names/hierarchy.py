"""Which classes derive from which, and which methods override one another."""

from cuda_lsp.ide.names.declared import declared_by
from cuda_lsp.ide.names.symbols import Symbol
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.sema import resolve
from cuda_lsp.sema.callees import VIRTUAL
from cuda_lsp.sema.overloads import may_take_the_same
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.source import Piece
from cuda_lsp.syntax.units import Function


def is_virtual(method: Symbol) -> bool:
    """Whether its own declaration says so."""
    piece = method.piece if method.kind == "method" else None
    head = (piece.code[: piece.body] if piece.body > 0 else piece.code) if piece else ""
    return not words(head).isdisjoint(VIRTUAL)


def overrides(project: Project, method: Symbol, base: Symbol) -> bool:
    own, above = (each.piece.record if each.piece and each.kind == "method" else None for each in (method, base))
    if own is None or above is None or own is above or not is_virtual(base):
        return False
    return above in ancestors(project, own) and may_be_one_overload(project, method, base)


def ancestors(project: Project, record: Piece) -> set[Piece]:
    """The classes and aliases that a class's bases mention, and so on upwards. They include all visible bases."""
    found, pending = set[Piece](), [record]
    while pending:
        piece = pending.pop()
        text = (
            piece.code if piece.kind != "record" else piece.code[piece.head.colon : piece.body] * (piece.head.colon > 0)
        )
        for word in words(text):
            for other in set(visible_pieces(project, record.source, word)) - found:
                if any(each.name == word and each.kind in ("class", "alias") for each in declared_by(other)):
                    found.add(other)
                    pending.append(other)
    return found


def has_unseen_base(member: Symbol) -> bool:
    cx = member.cx
    lineage = [each for owner in resolve.classes_around(cx)[:1] for each in resolve.lineage(cx, owner)] if cx else []
    return not all(each and each.record for each in lineage)


def may_be_one_overload(project: Project, one: Symbol, other: Symbol) -> bool:
    first, second = one.entity, other.entity
    return not (isinstance(first, Function) and isinstance(second, Function)) or may_take_the_same(
        project, first, second
    )
