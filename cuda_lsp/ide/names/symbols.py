"""A declaration as the editor's features see it: a name with a kind and a place, and its tree where it has one."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_lsp.ide.names.declared import TYPES, Declared, Kind, declared_by, macro_name
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import Entity, declared_in, is_friend, owners_of, unit_of
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.nodes import Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Macro, Piece, Place
from cuda_lsp.syntax.units import Function, Record, Unit

_KINDS: dict[str, Kind] = {
    "parameter": "parameter",
    "type-parameter": "template-parameter",
    "value-parameter": "template-parameter",
    "enumerator": "enumerator",
    "struct": "class",
    "alias": "alias",
}
_FIRST_PARAMETER = regex(r"\s*\(\s*(?:(?P<empty>\)|const\b|struct\b)|(?P<type>[A-Za-z_][\w:]*+)\s*(?P<next>[\w*&,)<]))")


class Symbol(NamedTuple):
    name: str
    kind: Kind
    place: Place
    """The place of the name, or of the macro call that spells it."""
    entity: Entity | Macro | None = None
    cx: Context | None = None
    """The context in which the entity's own text is to be read."""

    @property
    def key(self) -> tuple[str, int]:
        """Equal for the symbols of one declaration, however they were found."""
        return self.place.path, self.place.start

    @property
    def piece(self) -> Piece | None:
        return self.place.anchor if isinstance(self.place.anchor, Piece) else None

    @property
    def owners(self) -> tuple[str, ...]:
        piece = self.piece
        if piece is None:
            return ()
        if self.is_block_scope:
            return piece.scope.names
        if is_friend(piece) and not self.is_local:
            return (*piece.scope.names, *piece.head.qualifier)
        return (*piece.owners, *piece.head.qualifier) if self.kind in ("method", "constructor") else owners_of(piece)

    @property
    def is_local(self) -> bool:
        """Whether only its own declaration can name it."""
        if self.kind in ("parameter", "template-parameter", "label"):
            return True
        return self._is_in_function and not self.is_block_scope

    @property
    def is_block_scope(self) -> bool:
        """Whether it stands in a function but declares a global, as `extern int n;` and `void f(int);` do there."""
        qualifiers = self.entity.qualifiers if isinstance(self.entity, Var) else frozenset()
        is_extern = "extern" in qualifiers and "__shared__" not in qualifiers
        return (is_extern or self.kind == "function") and self._is_in_function

    @property
    def is_member(self) -> bool:
        piece = self.piece
        in_class = piece is not None and piece.record is not None and not self._is_in_function
        return self.kind in ("field", "method") or (in_class and not self.is_local and not is_friend(piece))

    @property
    def _is_in_function(self) -> bool:
        return isinstance(self.entity, Var) and isinstance(unit_of(self.entity), Function)


def symbol_of(cx: Context, entity: Entity) -> Symbol:
    if isinstance(entity, Function):
        in_class = entity.piece is not None and entity.piece.record is not None and not is_friend(entity.piece)
        is_member = in_class or (entity.piece is not None and bool(entity.head.qualifier))
        kind: Kind = "kernel" if entity.space == "kernel" else "method" if is_member else "function"
        is_constructor = is_member and entity.owners[-1:] == (entity.name,)
        return Symbol(entity.name, "constructor" if is_constructor else kind, entity.name_place, entity, cx)
    if isinstance(entity, Record):
        piece = entity.piece
        first = piece.head.at if piece and piece.head.name == entity.name else 0
        return Symbol(entity.name, "class", Place(entity.anchor, first, first + len(entity.name)), entity, cx)
    unit = unit_of(entity)
    kind = "function" if _is_prototype(cx.project, unit, entity) else _variable_kind(unit, entity)
    return Symbol(entity.name, kind, _name_place(unit, entity), entity, cx)


def _is_prototype(project: Project, unit: Unit, var: Var) -> bool:
    """Whether `T f(...)` in a block declares a function. The parser takes it for a variable with arguments."""
    is_open = isinstance(unit, Function) and var.kind == "variable"
    if not (found := _FIRST_PARAMETER.match(unit.rope.text, var.end) if is_open else None):
        return False
    if found["empty"] or found["next"].isalpha() or "extern" in var.qualifiers:
        return found["type"] not in ("new", "sizeof")
    name = found["type"].rpartition(":")[2]
    declared = (each for piece in visible_pieces(project, unit.source, name) for each in declared_by(piece))
    is_type = builtin(name) is not None or any(each.name == name and each.kind in TYPES for each in declared)
    return is_type and found["next"] != "<"


def _variable_kind(unit: Unit, var: Var) -> Kind:
    if "enum" in var.qualifiers:
        return "enum"
    in_class = unit.piece is not None and unit.piece.record is not None and not isinstance(unit, Function)
    return _KINDS.get(var.kind, "field" if in_class or isinstance(var.parent, Var) else "variable")


def _name_place(unit: Unit, var: Var) -> Place:
    start = next(word_offsets(unit.rope.text, var.name, var.start, var.end), var.start)
    return unit.place(Node(start, start + len(var.name)))


def macro_symbol(macro: Macro) -> Symbol:
    return Symbol(*macro_name(macro), macro)


def with_tree(project: Project, declared: Declared) -> Symbol:
    """The symbol for a name that was found without parsing."""
    piece = declared.place.anchor
    for entity in declared_in(project, [piece], declared.name) if isinstance(piece, Piece) else ():
        symbol = symbol_of(Context(project, unit_of(entity), guesses=True), entity)
        if symbol.place == declared.place:
            return symbol
    return Symbol(*declared)


def symbols_in(project: Project, pieces: Iterable[Piece], name: str) -> list[Symbol]:
    return [with_tree(project, found) for piece in pieces for found in declared_by(piece) if found.name == name]


def distinct(symbols: Iterable[Symbol]) -> list[Symbol]:
    found: dict[tuple[str, int], Symbol] = {}
    for symbol in symbols:
        found.setdefault(symbol.key, symbol)
    return list(found.values())
