"""Declarations as the user wrote them, and what can be read from them without parsing."""

from typing import Literal

from cuda_lsp.ide.names.declared import FUNCTIONS
from cuda_lsp.ide.names.symbols import Symbol
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Place

_LONGEST = 400
_MOST_COMMENT_LINES = 8
_COMMENT_MARKS = regex(r"^\s*(?:/[/*][/*!]*|\*+(?!/))\s?|\s*\*+/\s*$")
_STATEMENT_START = regex(r"[;{}]\s*(?:for\s*\()?(?=[^;{}]*\Z)")
_DECLARATOR_END = regex(r"[;{]|\Z")


def declaration_of(symbol: Symbol) -> str:
    """Returns a declaration on one line, with no body and no comments."""
    place, piece = symbol.place, symbol.piece
    text, entity = place.anchor.code, symbol.entity
    if symbol.kind in ("namespace", "template-parameter"):
        return f"{'namespace ' * (symbol.kind == 'namespace')}{symbol.name}"
    if symbol.kind == "macro":
        return _as_written(place, 0, len(text)).replace("\\ ", "")
    if symbol.kind == "enumerator":
        return symbol.name
    if isinstance(entity, Var) and symbol.kind == "parameter":
        written = unit_of(entity).rope.text[entity.type.start if entity.type else entity.start : entity.end]
        return " ".join(
            f"{'const ' * bool(entity.type and entity.type.const and 'const' not in written)}{written}".split()
        )
    if symbol.is_local:
        opening = _STATEMENT_START.search(text, max(0, place.first - _LONGEST), place.first)
        start = opening.end() if opening else place.first
    else:
        start = piece.head.start if piece else 0
    if piece and symbol.kind in FUNCTIONS and piece.head.name == symbol.name:
        return _as_written(place, start, piece.head.parameters[1])
    end = _DECLARATOR_END.search(text, place.last)
    return _as_written(place, start, end.start() if end else len(text)).rstrip("= ")


def _as_written(place: Place, first: int, last: int) -> str:
    """The masked text has no comments, but no strings either, so those come from the file."""
    anchor, last = place.anchor, min(last, first + 4 * _LONGEST)
    masked, data = anchor.code[first:last], anchor.source.data[anchor.start + first : anchor.start + last]
    kept, is_quoted = bytearray(), False
    for mask, byte in zip(masked, data, strict=False):
        is_quoted ^= mask == '"'
        kept.append(byte if is_quoted or mask != " " else 32)
    text = " ".join(kept.decode(errors="replace").split()).replace("( ", "(")
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} ..."


def comment_above(symbol: Symbol) -> str:
    """The comment that touches a declaration at file scope or in a class."""
    anchor = symbol.place.anchor
    if symbol.is_local or not symbol.place.path:
        return ""
    source, lines = anchor.source, list[str]()
    end = source.code.rfind("\n", 0, anchor.start)
    while end > 0 and len(lines) <= _MOST_COMMENT_LINES:
        start = source.code.rfind("\n", 0, end) + 1
        if source.code[start:end].strip() or not source.data[start:end].strip():
            break
        lines.append(_COMMENT_MARKS.sub("", source.data[start:end].decode(errors="replace")).strip(" \r/*-="))
        end = start - 1
    return " ".join(filter(None, reversed(lines))) if len(lines) <= _MOST_COMMENT_LINES else ""


def side_of(place: Place) -> Literal["host", "device", "both", ""]:
    """Where the function that is declared at a place runs. It is empty if a macro may hide that."""
    piece = place.anchor
    before = words(piece.code[piece.head.start if isinstance(piece, Piece) else 0 : place.first])
    if "__global__" in before or "__device__" in before:
        return "both" if "__host__" in before else "device"
    return "" if "constexpr" in before or any(map(is_macro_name, before)) else "host"


def type_name(of: Type | None) -> str:
    """Spells a type. The result is empty if a part of it is not known."""
    extents = ""
    while of and of.kind == "array":
        extents, of = f"{extents}[{of.length or ''}]", of.element
    if of and of.kind == "pointer" and not of.name:
        return (inner := type_name(of.element)) and f"{inner}*{extents}"
    return f"{of.name}{extents}" if of and of.name else ""
