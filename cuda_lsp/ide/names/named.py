"""The symbols that a name means: what `sema/` finds, and the declarations that have no tree and so are known only here.

Those are forward declarations, pointers to functions, outer templates' parameters, and whatever does not parse yet.
"""

from collections.abc import Iterable, Sequence

from cuda_lsp.ide.names.declared import template_parameters
from cuda_lsp.ide.names.scope import Scope
from cuda_lsp.ide.names.symbols import Symbol, distinct, symbol_of, symbols_in
from cuda_lsp.project.project import visible_pieces
from cuda_lsp.sema import inference, overloads, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import is_friend, owners_of, path_of, scopes_for, unit_of, without_alias
from cuda_lsp.sema.overloads import Candidate
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Name, Part, Var
from cuda_lsp.syntax.source import Piece
from cuda_lsp.syntax.units import Function, Record


def named(cx: Context, name: Name) -> list[Symbol]:
    """The declarations that a name means by the rules of scope."""
    if len(name.parts) > 1:
        prefix = Name(name.start, name.end, name.parts[:-1], name.var)
        owner = resolve.named_type(cx, prefix) if prefix.text else None
        if owner and owner.record:
            return members(cx, owner, name.parts[-1])
        holders = named(cx, prefix) if prefix.text and prefix.text not in cx.unit.owners else []
        if any(holder.kind not in ("namespace", "enum") for holder in holders):
            return []  # It is a member of a class that is not known.
    elif name.var:
        return [symbol_of(cx, name.var)]
    found = _symbols(resolve.declarations(cx, name))
    if len(name.parts) == 1 and (nearer := _nearer(cx, name.parts[0], found)):
        return nearer
    if len(found) > 1 and any(map(_is_specialization, found)) and found[0].kind == "class":
        return _of_class_template(cx, name, found)
    return [symbol for symbol in found if _is_inside_its_class(symbol)] or found or _without_a_tree(cx, name)


def _symbols(found: Iterable[resolve.Found]) -> list[Symbol]:
    return distinct(symbol_of(inner, entity) for inner, entity in found)


def _is_inside_its_class(symbol: Symbol) -> bool:
    return symbol.piece is not None and symbol.piece.record is not None


def _is_specialization(symbol: Symbol) -> bool:
    return isinstance(symbol.entity, (Record, Function)) and symbol.entity.specialized


def _nearer(cx: Context, part: Part, found: Sequence[Symbol]) -> list[Symbol]:
    """The template parameters and the members with no tree that hide what was found."""
    piece = None if found and found[0].kind == "template-parameter" else cx.unit.piece
    while piece:
        if written := [Symbol(*each) for each in template_parameters(piece) if each.name == part.text]:
            return written
        piece = piece.record
    around = () if any(symbol.is_member for symbol in found) else resolve.classes_around(cx)
    hiding = (each for owner in around for each in members(cx, owner, part))
    return [each for each in hiding if each.entity is None and each.kind != "constructor"]


def _of_class_template(cx: Context, name: Name, found: list[Symbol]) -> list[Symbol]:
    """Narrows a class template to the specialization that is meant, or else to the primary."""
    meant = resolve.named_type(cx, name) if name.parts[-1].arguments is not None else None
    if meant and isinstance(meant.record, Record):
        return [symbol_of(cx.enter(unit_of(meant.record), meant.bindings) or cx, meant.record)]
    primary = [symbol for symbol in found if symbol.kind == "class" and not _is_specialization(symbol)]
    return primary or _without_a_tree(cx, name) or found


def _without_a_tree(cx: Context, name: Name) -> list[Symbol]:
    """The innermost declarations of a name in the namespaces around, as they are read without parsing."""
    path = without_alias(cx.project, cx.unit.source, path_of(name))
    pieces = [piece for piece in visible_pieces(cx.project, cx.unit.source, name.text) if not is_friend(piece)]
    for scope in scopes_for(cx.unit.owners, path):
        found = symbols_in(cx.project, [piece for piece in pieces if owners_of(piece) == scope], name.text)
        if found := [symbol for symbol in found if symbol.kind != "constructor"]:
            return [symbol for symbol in found if not _is_specialization(symbol)] or found
    return []


def members(cx: Context, owner: Type, part: Part) -> list[Symbol]:
    """What a name means in a class, or in the nearest of its bases that has it."""
    for each in filter(None, resolve.lineage(cx, owner)):
        found = _symbols(resolve.own_members(cx, each, part))
        if not found and isinstance(each.record, Record) and each.record.piece:
            holding = [piece for piece in each.record.piece.members if _may_declare(piece, part.text)]
            found = symbols_in(cx.project, holding, part.text)
        if found:
            return [symbol for symbol in found if symbol.kind != "class" or not _is_specialization(symbol)] or found
    return []


def _may_declare(piece: Piece, name: str) -> bool:
    """A piece's `names` lack that of a pointer to a function."""
    return (name in piece.names or (piece.kind == "other" and f"*{name})" in piece.code)) and not is_friend(piece)


def called(scope: Scope, name: str, symbols: list[Symbol], arguments: list[str], is_template: bool) -> list[Symbol]:
    """Narrows the symbols of a call's name down by its arguments. What cannot be told apart stays, the likeliest first.

    With a `name`, the functions that only the arguments' types lead to are added.
    """
    cx = scope.cx

    def types() -> overloads.ArgumentTypes:
        return tuple([inference.type_of(cx, expr) if (expr := scope.parse(text)) else None for text in arguments])

    if name and all(symbol.kind in ("function", "kernel") for symbol in symbols):
        known = [symbol.place.anchor for symbol in symbols]
        symbols = symbols + _symbols(overloads.found_by_arguments(cx, Part(name), types, known))
    targets = {Candidate(s.entity, s.cx.bindings): s for s in symbols if isinstance(s.entity, Function) and s.cx}
    if len(targets) < 2:
        return symbols
    count = None if any(text.rstrip().endswith("...") for text in arguments) else len(arguments)
    return [targets[each] for each in overloads.possible(cx, list(targets), is_template, count, types)]


def declared_type(symbol: Symbol) -> Type | None:
    """The type that a symbol is, has or returns."""
    entity, cx = symbol.entity, symbol.cx
    return inference.entity_type(cx, entity) if cx and isinstance(entity, (Record, Function, Var)) else None
