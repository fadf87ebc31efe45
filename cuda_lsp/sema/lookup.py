"""Finds what a name that is not local refers to."""

from collections.abc import Sequence
from typing import NamedTuple

from cuda_lsp.api.known import LIBRARY_NAMESPACES
from cuda_lsp.project.includes import nearness
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import definitions, is_live_under
from cuda_lsp.project.project import Project, defining, visible_pieces
from cuda_lsp.project.units import functions, units
from cuda_lsp.syntax.nodes import Call, Member, Name, Node, Var
from cuda_lsp.syntax.signature import Passing, Signature
from cuda_lsp.syntax.source import Directive, Piece, Source
from cuda_lsp.syntax.units import Function, Record, Unit, opened_by

Entity = Var | Record | Function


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


class Viewpoint(NamedTuple):
    """All that decides what a name means in a declaration. Many declarations have the same."""

    source: Source
    owners: tuple[str, ...]
    arm: Directive | None
    opened: frozenset[str]


@query
def _viewpoint(project: Project, unit: Unit) -> Viewpoint:
    project.read_directives(unit.source)
    return Viewpoint(unit.source, unit.owners, unit.source.arm_at(unit.anchor.start), unit.opened)


def lookup(project: Project, unit: Unit, path: tuple[str, ...]) -> tuple[Entity, ...]:
    """All that a qualified name may mean in a declaration: overloads, and the definitions in live `#if` arms."""
    return () if path[0] in unit.shadowed else _lookup(project, _viewpoint(project, unit), path)


@query
def _lookup(project: Project, viewpoint: Viewpoint, path: tuple[str, ...]) -> tuple[Entity, ...]:
    source, _, arm, opened = viewpoint
    if (len(path) > 1 and path[0] in LIBRARY_NAMESPACES) or not (
        candidates := visible_pieces(project, source, path[-1])
    ):
        return ()
    if len(path) == 1 and any(macro.parameters is None for macro in definitions(project, source, path[0]).possible):
        return ()  # In some builds it is a macro.
    # What a `using` brings in may hide the others or overload them. We take all, and disagreeing values are unknown.
    pieces = dict.fromkeys((*_in_scope(project, viewpoint, candidates, path), *_opened(candidates, path, opened)))
    return tuple(declared_in(project, [p for p in pieces if is_live_under(project, p, arm) is not False], path[-1]))


def kernels_viewpoint(project: Project, unit: Unit, path: tuple[str, ...]) -> Viewpoint | None:
    """Returns the viewpoint for `kernels_named` if a name means only kernels. This does not depend on their bodies."""
    viewpoint = _viewpoint(project, unit)
    return viewpoint if path[0] not in unit.shadowed and _names_kernels(project, viewpoint, path) else None


@query
def _names_kernels(project: Project, viewpoint: Viewpoint, path: tuple[str, ...]) -> bool:
    return 0 < len(kernels_named(project, viewpoint, path)) == len(_lookup(project, viewpoint, path))


def kernels_named(project: Project, viewpoint: Viewpoint, path: tuple[str, ...]) -> list[Function]:
    found = _lookup(project, viewpoint, path)
    return [entity for entity in found if isinstance(entity, Function) and entity.space == "kernel"]


def _in_scope(
    project: Project, viewpoint: Viewpoint, candidates: tuple[Piece, ...], path: tuple[str, ...]
) -> tuple[Piece, ...]:
    owners = viewpoint.owners
    scopes = [path[1:-1]] if not path[0] else [(*owners[:depth], *path[:-1]) for depth in range(len(owners), -1, -1)]
    for scope in scopes:
        inside = [piece for piece in candidates if owners_of(piece) == scope]
        if any(piece.kind != "other" for piece in inside) or declared_in(project, inside, path[-1]):
            others = tuple(p for p in candidates if scope != scopes[0] and not p.record and owners_of(p) not in scopes)
            usings = _usings(project, viewpoint.source, others, path)
            nearer = [using for using in usings if len(using.owners) > len(scope) and using.owners in scopes]
            return (*inside, *_opened(others, path, _opened_by(nearer)))
    return _opened(candidates, path, _opened_by(_usings(project, viewpoint.source, candidates, path)))


def _usings(project: Project, source: Source, candidates: tuple[Piece, ...], path: tuple[str, ...]) -> list[Piece]:
    """The visible declarations that may be a `using` of some candidates, or of their namespaces."""
    names = {name for piece in candidates for name in (*piece.owners[-len(path) :][:1], path[-1])}
    return [piece for name in sorted(names) for piece in visible_pieces(project, source, name) if piece.size < 200]


def _opened_by(usings: list[Piece]) -> frozenset[str]:
    return frozenset().union(*(opened_by(piece.code) for piece in usings))


def owners_of(piece: Piece) -> tuple[str, ...]:
    return (*piece.owners, *piece.head.qualifier) if piece.kind == "function" else piece.owners


def _opened(candidates: tuple[Piece, ...], path: tuple[str, ...], opened: frozenset[str]) -> tuple[Piece, ...]:
    """Returns the candidates that a `using` brings into scope."""
    depth = len(path)
    return tuple(
        piece
        for piece in candidates
        if len(owners := owners_of(piece)) >= depth
        and owners[len(owners) - depth + 1 :] == path[:-1]
        and (owners[-depth] in opened or (path[0] in opened and piece.record is None))
    )


def path_of(name: Name) -> tuple[str, ...]:
    return (name.text,) if len(name.parts) == 1 else tuple([part.text for part in name.parts])


def best_overloads(candidates: Sequence[Entity], count: int) -> list[Function]:
    fitting = [found for found in candidates if isinstance(found, Function) and found.signature.accepts(count)]
    if len(fitting) < 2:
        return fitting
    lists = [found.signature.parameters for found in fitting]
    sizes = {len(parameters) for parameters in lists if all(parameter.optional for parameter in parameters[count:])}
    return [found for found in fitting if len(found.signature.parameters) in sizes] or fitting


class Callee(NamedTuple):
    """What a call names. It outlasts an edit of the function that it leads to, so it makes a good key for a query:
    where the answer is the same after the edit, the callers are not looked at again.
    """

    viewpoint: Viewpoint
    path: tuple[str, ...]
    """Empty for a method, or a member of a local type."""
    name: str
    arguments: int


def callee_of(project: Project, unit: Unit, call: Call) -> Callee | None:
    callee = call.callee
    if isinstance(callee, Name) and callee.var is None:
        path = path_of(callee)
        if path[0] in unit.shadowed and len(path) == 1:
            return None
        return Callee(
            _viewpoint(project, unit), () if path[0] in unit.shadowed else path, call.name, len(call.arguments)
        )
    is_method = isinstance(callee, Member) or (isinstance(callee, Name) and len(callee.parts) > 1)
    return Callee(_viewpoint(project, unit), (), call.name, len(call.arguments)) if is_method else None


def callees(project: Project, unit: Unit, call: Call) -> list[Function]:
    """The visible declarations that a call may go to. For a method, those of that name in any visible class."""
    return declarations_of(project, callee_of(project, unit, call))


@query
def declarations_of(project: Project, callee: Callee | None) -> list[Function]:
    if callee is None:
        return []
    viewpoint, path, name, count = callee
    found = best_overloads(_lookup(project, viewpoint, path), count) if path else []
    if found or len(path) == 1 or (path and path[0] in LIBRARY_NAMESPACES):
        return found
    methods = [p for p in visible_pieces(project, viewpoint.source, name) if p.record or p.head.qualifier]
    return best_overloads(declared_in(project, methods, name), count) if len(methods) <= 4 else []


def passings(project: Project, unit: Unit, call: Call, position: int) -> list[Passing | None]:
    """How each declaration that a call may go to takes one argument; None for `...`. Empty if none is in sight."""
    signatures = _signatures(project, callee_of(project, unit, call))
    return [found.parameters[position] if position < len(found.parameters) else None for found in signatures]


@query
def _signatures(project: Project, callee: Callee | None) -> list[Signature]:
    return [function.signature for function in declarations_of(project, callee)]


def with_bodies(project: Project, declared: Sequence[Function]) -> list[Function]:
    """The definitions of some functions, from other files where only a prototype is visible."""
    bodies = [function for function in declared if function.defined]
    return bodies or [found for function in declared[:1] for found in definitions_of(project, function)]


@query
def definitions_of(project: Project, prototype: Function) -> tuple[Function, ...]:
    """Returns the definitions nearest to a prototype, since a repository may hold many programs with the same names."""
    found = [
        function
        for piece in defining(project, prototype.name)
        if piece.kind == "function" and owners_of(piece)[-1:] == prototype.owners[-1:]
        for function in functions(project, piece)
        if function.defined and function.name == prototype.name
        if len(function.signature.parameters) == len(prototype.signature.parameters)
        if "static" not in function.specifiers.split()
    ]
    best = max((nearness(function.source.path, prototype.source.path) for function in found), default=0)
    return tuple(function for function in found if nearness(function.source.path, prototype.source.path) == best)
