"""Finds what a name that is not local refers to."""

from collections.abc import Sequence

from cuda_lsp.model.includes import nearness
from cuda_lsp.model.memo import query
from cuda_lsp.model.preprocessor import definitions, is_live_with
from cuda_lsp.model.project import Project, declaring
from cuda_lsp.model.project import visible_pieces as visible_pieces
from cuda_lsp.model.units import functions, units
from cuda_lsp.syntax.nodes import Call, Member, Name, Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function, Record, Unit

Entity = Var | Record | Function

_USING = regex(r"\busing\s+(?:namespace\s+)?([\w:]+)\s*;")
_FOREIGN = frozenset(["std", "cub", "thrust", "Kokkos", "cooperative_groups", "cg", "nvcuda", "wmma"])
"""Namespaces that we know by their documentation. Their insides are of no use, even in their own repositories."""


def unit_of(node: Node) -> Unit:
    unit = node if isinstance(node, Unit) else node.enclosing(Unit)
    assert unit is not None
    return unit


def declared_in(project: Project, pieces: Sequence[Piece], name: str) -> list[Entity]:
    found: list[Entity] = []
    for piece in pieces:
        for unit in units(project, piece):
            if isinstance(unit, (Function, Record)):
                found += [unit] if unit.name == name else []
            else:
                found += [var for var in unit.kids if isinstance(var, Var) and var.name == name]
    return found


def lookup(project: Project, unit: Unit, path: tuple[str, ...]) -> tuple[Entity, ...]:
    """All that a qualified name may mean in a declaration: overloads, and the definitions in live `#if` arms."""
    if path[0] in unit.shadowed or (len(path) > 1 and path[0] in _FOREIGN):
        return ()
    if len(path) == 1 and any(
        macro.parameters is None for macro in definitions(project, unit.source, path[0]).possible
    ):
        return ()  # In some builds it is a macro.
    pieces = _in_scope(project, unit.source, unit.owners, path)
    if not pieces and "using" in unit.rope.text:
        opened = {name.rpartition("::")[2] for name in _USING.findall(unit.rope.text)}
        pieces = _opened(visible_pieces(project, unit.source, path[-1]), path, opened)
    pieces = tuple(piece for piece in pieces if is_live_with(project, piece, unit.anchor) is not False)
    return tuple(declared_in(project, pieces, path[-1]))


@query
def _in_scope(project: Project, source: Source, owners: tuple[str, ...], path: tuple[str, ...]) -> tuple[Piece, ...]:
    candidates = visible_pieces(project, source, path[-1])
    if not candidates:
        return ()
    scopes = [path[1:-1]] if not path[0] else [(*owners[:depth], *path[:-1]) for depth in range(len(owners), -1, -1)]
    for scope in scopes:
        inside = [piece for piece in candidates if owners_of(piece) == scope]
        if any(declared_in(project, [piece], path[-1]) for piece in inside if piece.kind == "other") or any(
            piece.kind != "other" for piece in inside
        ):
            return tuple(inside)
    namespaces = {name for piece in candidates for name in (*piece.owners[-len(path) :][:1], path[-1])}
    usings = (
        piece.code for name in sorted(namespaces) for piece in visible_pieces(project, source, name) if piece.size < 200
    )
    return _opened(candidates, path, {name.rpartition("::")[2] for code in usings for name in _USING.findall(code)})


def owners_of(piece: Piece) -> tuple[str, ...]:
    return (*piece.owners, *piece.head.qualifier) if piece.kind == "function" else piece.owners


def _opened(candidates: tuple[Piece, ...], path: tuple[str, ...], opened: set[str]) -> tuple[Piece, ...]:
    """Those that a `using` brings into scope."""
    depth = len(path)
    return tuple(
        piece
        for piece in candidates
        if len(owners := owners_of(piece)) >= depth
        and owners[len(owners) - depth + 1 :] == path[:-1]
        and (owners[-depth] in opened or (path[0] in opened and piece.record is None))
    )


def path_of(name: Name) -> tuple[str, ...]:
    return tuple(part.text for part in name.parts)


def accepts(function: Function, count: int) -> bool:
    """Whether a call may pass so many arguments. Defaults may stand in another declaration, so fewer can do."""
    variadic = "..." in function.rope.text[: function.body.start if function.body else None]
    return variadic or count <= len(function.parameters)


def best_overloads(candidates: Sequence[Entity], count: int) -> list[Function]:
    fitting = [found for found in candidates if isinstance(found, Function) and accepts(found, count)]
    complete = [found for found in fitting if all(p.init or "pack" in p.qualifiers for p in found.parameters[count:])]
    sizes = {len(found.parameters) for found in complete}
    return [found for found in fitting if len(found.parameters) in sizes] or fitting


def callees(project: Project, unit: Unit, call: Call) -> list[Function]:
    """The visible declarations that a call may go to. For a method, those of that name in any visible class."""
    callee, count = call.callee, len(call.arguments)
    if isinstance(callee, Name) and (callee.var is None or len(callee.parts) > 1):
        found = best_overloads(lookup(project, unit, path_of(callee)), count) if callee.var is None else []
        if found or len(callee.parts) == 1 or callee.parts[0].text in _FOREIGN:
            return found
    elif not isinstance(callee, Member):
        return []
    methods = [p for p in visible_pieces(project, unit.source, call.name) if p.record or p.head.qualifier]
    return best_overloads(declared_in(project, methods, call.name), count) if len(methods) <= 4 else []


def with_bodies(project: Project, declared: Sequence[Function]) -> list[Function]:
    """The definitions of some functions, from other files where only a prototype is visible."""
    bodies = [function for function in declared if function.body]
    return bodies or [found for function in declared[:1] for found in definitions_of(project, function)]


@query
def definitions_of(project: Project, prototype: Function) -> tuple[Function, ...]:
    """The nearest: a repository may hold many programs that use the same names."""
    found = [
        function
        for source in project.search(prototype.name)
        for piece in declaring(project, source, prototype.name)
        if piece.kind == "function" and owners_of(piece)[-1:] == prototype.owners[-1:]
        for function in functions(project, piece)
        if function.body and function.name == prototype.name and len(function.parameters) == len(prototype.parameters)
        if "static" not in function.specifiers.split()
    ]
    best = max((nearness(function.source.path, prototype.source.path) for function in found), default=0)
    return tuple(function for function in found if nearness(function.source.path, prototype.source.path) == best)
