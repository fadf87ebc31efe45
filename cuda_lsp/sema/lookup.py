"""Finds what a name that is not local refers to."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from cuda_lsp.api.known import LIBRARY_NAMESPACES
from cuda_lsp.project.includes import nearness
from cuda_lsp.project.inputs import DECLARED
from cuda_lsp.project.memo import Cycle, query
from cuda_lsp.project.preprocessor import definitions, is_live_under
from cuda_lsp.project.project import Project, defining, visible_pieces
from cuda_lsp.project.units import functions, units
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Member, Name, Node, Part, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.signature import Passing, Signature
from cuda_lsp.syntax.source import Directive, Piece, Source
from cuda_lsp.syntax.units import Function, Record, Unit

Entity = Var | Record | Function
VIRTUAL = frozenset(["virtual", "override", "final"])

_USING = regex(r"using(?<!\wusing)\s+(namespace\s+)?([\w:]+)\s*;")
_NAMESPACE_ALIAS = regex(r"namespace\s+\w+\s*=\s*(?:::)?([\w:]+)")
_DECLARES_NO_NAME = regex(r"\b(?:friend|operator)\b|\A\s*(?:extern\s+)?template\b(?!\s*<)")
"""What stands before the name of a friend, of a conversion, or of an explicit instantiation."""
_MOST_NAMESAKES = 4
"""A method of an unknown class may be any of so many visible ones. With more, it is not known."""
_MOST_PROTOTYPES = 8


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
    return Viewpoint(unit.source, unit.owners, unit.source.arm_at(unit.anchor.start), opened_by(unit.text))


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
    candidates = tuple([piece for piece in candidates if _is_found_by_name(piece, path)])
    # What a `using` brings in may hide the others or overload them. We take all, and disagreeing values are unknown.
    pieces = dict.fromkeys((*_in_scope(project, viewpoint, candidates, path), *_opened(candidates, path, opened)))
    found = declared_in(project, [p for p in pieces if is_live_under(project, p, arm) is not False], path[-1])
    if found or len(path) == 1 or not candidates:
        return tuple(found)
    # The namespace may be an alias, or may have the name only through a `using`.
    meant = without_alias(project, source, path)
    imports = (_USING.match(piece.code) for piece in candidates if piece.owners[-1:] == path[-2:-1])
    others = [meant] if meant != path else [tuple(each[2].split("::")) for each in imports if each and "::" in each[2]]
    try:
        return tuple([entity for other in others for entity in _lookup(project, viewpoint, other)])
    except Cycle:
        return ()


def _is_found_by_name(piece: Piece, path: tuple[str, ...]) -> bool:
    """False for what only seems to declare a name. A friend is found through a call's arguments instead."""
    head = piece.head
    if head.kind != "function" or head.name != path[-1]:
        return piece.record is None or not piece.source.code.startswith("friend", piece.start)
    leading = piece.source.code[
        piece.start + (head.template[1] if head.template else head.start) : piece.start + head.at
    ]
    is_member = bool(piece.record or head.qualifier)
    if is_member and len(path) == 1 and (*piece.owners, *head.qualifier)[-1:] == path:
        return False  # The name of a constructor means its class.
    is_deduction_guide = (
        not is_member and not leading.strip() and piece.code[head.parameters[1] :].lstrip().startswith("->")
    )
    return not is_deduction_guide and not _DECLARES_NO_NAME.search(leading)


def is_friend(piece: Piece | None) -> bool:
    """Whether a piece in a class declares a function that is no member of it."""
    return piece is not None and piece.record is not None and "friend" in words(piece.code[: piece.head.at])


@query
def members_named(project: Project, record: Piece, name: str) -> tuple[Entity, ...]:
    """What a class itself declares by a name, also within its anonymous structs and unions."""
    project.read_input(DECLARED, record.source, name)
    is_operator = not name.isidentifier()  # The `names` of a prototype hold only identifiers.
    pieces = [
        piece for piece in _member_pieces(record) if name in piece.names or (is_operator and piece.head.name == name)
    ]
    return tuple(declared_in(project, [p for p in pieces if _is_found_by_name(p, (record.head.name, name))], name))


def _member_pieces(record: Piece) -> Iterator[Piece]:
    for member in record.members:
        yield member
        if member.kind == "record" and not member.names - {""}:
            yield from _member_pieces(member)


def without_alias(project: Project, source: Source, path: tuple[str, ...]) -> tuple[str, ...]:
    """Returns a qualified name with the namespace in place of the alias that it starts with, if it does."""
    pieces = visible_pieces(project, source, path[0]) if path[0] and len(path) > 1 else ()
    alias = next((found for p in pieces if p.kind == "other" and (found := _NAMESPACE_ALIAS.match(p.code))), None)
    return (*alias[1].split("::"), *path[1:]) if alias else path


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


def scopes_for(owners: tuple[str, ...], path: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The namespaces and classes in which a name is sought from within `owners`, innermost first."""
    return [(*owners[:depth], *path[:-1]) for depth in range(len(owners), -1, -1)] if path[0] else [path[1:-1]]


def _in_scope(
    project: Project, viewpoint: Viewpoint, candidates: tuple[Piece, ...], path: tuple[str, ...]
) -> tuple[Piece, ...]:
    scopes, by_scope = scopes_for(viewpoint.owners, path), dict[tuple[str, ...], list[Piece]]()
    for piece in candidates:
        by_scope.setdefault(owners_of(piece), []).append(piece)
    for scope in scopes:
        inside = by_scope.get(scope, [])
        if any(piece.kind != "other" for piece in inside) or declared_in(project, inside, path[-1]):
            others = tuple(p for p in candidates if scope != scopes[0] and not p.record and owners_of(p) not in scopes)
            usings = _usings(project, viewpoint.source, others, path)
            nearer = [using for using in usings if len(using.owners) > len(scope) and using.owners in scopes]
            return (*inside, *_opened(others, path, _opened_by(nearer)))
    return _opened(candidates, path, _opened_by(_usings(project, viewpoint.source, candidates, path)))


def _usings(project: Project, source: Source, candidates: tuple[Piece, ...], path: tuple[str, ...]) -> list[Piece]:
    """The visible declarations that may be a `using` of some candidates, or of their namespaces."""
    outside = (piece for piece in candidates if len(path) > 1 or piece.record is None)
    names = {name for piece in outside for name in (*piece.owners[-len(path) :][:1], path[-1])}
    return [piece for name in sorted(names) for piece in visible_pieces(project, source, name) if piece.kind == "other"]


def opened_by(code: str) -> frozenset[str]:
    """What the `using`s in some code open: `b::x` for `using a::b::x`, and `b::` for the whole of `a::b`."""
    usings = _USING.findall(code) if "using" in code else ()
    names = (f"{name}::" if is_namespace else name for is_namespace, name in usings)
    return frozenset(["::".join(name.split("::")[-2:]) for name in names])


def _opened_by(usings: list[Piece]) -> frozenset[str]:
    return frozenset().union(*(opened_by(piece.code) for piece in usings))


def owners_of(piece: Piece) -> tuple[str, ...]:
    return (*piece.owners, *piece.head.qualifier) if piece.kind == "function" else piece.owners


def _opened(candidates: tuple[Piece, ...], path: tuple[str, ...], opened: frozenset[str]) -> tuple[Piece, ...]:
    """Returns the candidates that a `using` brings into scope."""
    depth = len(path)
    homes = {
        piece: owners[-depth]
        for piece in (candidates if opened else ())
        if len(owners := owners_of(piece)) >= depth and owners[len(owners) - depth + 1 :] == path[:-1]
    }
    named = {home for home, _, name in (each.partition("::") for each in opened) if name == path[0]}
    if named - LIBRARY_NAMESPACES - {""} and named.isdisjoint(homes.values()):
        # It is taken from an alias, or from a namespace that has it through a `using` of its own.
        named = {home for piece, home in homes.items() if piece.record is None}
    return tuple(piece for piece, home in homes.items() if home in named or f"{home}::" in opened)


def path_of(name: Name) -> tuple[str, ...]:
    return (name.text,) if len(name.parts) == 1 else tuple([part.text for part in name.parts])


def best_overloads(candidates: Sequence[Entity], count: int) -> list[Function]:
    """The functions that take so many arguments. The defaults may stand in another declaration of the same one."""
    fitting = [found for found in candidates if isinstance(found, Function) and found.signature.accepts(count)]
    if len(fitting) < 2:
        return fitting
    complete = [f for f in fitting if all(parameter.optional for parameter in f.signature.parameters[count:])]
    if len(complete) in (0, len(fitting)):
        return fitting
    return [found for found in fitting if found in complete or any(_redeclares(found, each) for each in complete)]


def _redeclares(function: Function, other: Function) -> bool:
    if len(function.signature.parameters) != len(other.signature.parameters):
        return False
    return is_specialization(function) or (not other.defined and shape_of(function) == shape_of(other))


def is_specialization(function: Function) -> bool:
    """Whether it has template arguments after its name, or is a `template <>` that leaves them to be deduced."""
    template = function.head.template
    return function.specialized or bool(template and words(function.text[slice(*template)]) == {"template"})


def shape_of(function: Function) -> tuple[tuple[object, ...], ...]:
    """Equal for the declarations of one overload, whatever they call its parameters."""
    passings = function.signature.parameters
    if len(passings) != len(function.parameters):
        return tuple((passing.pointers, passing.reference) for passing in passings)
    types = (var.type.name if var.type else None for var in function.parameters)
    spelled = ("" if name is None or name.var else name.text.removesuffix(" int") for name in types)
    return tuple(
        (name, passing.pointers, passing.reference, passing.const and (passing.reference or passing.pointers > 0))
        for name, passing in zip(spelled, passings, strict=True)
    )


class Callee(NamedTuple):
    """What a call names. It outlasts an edit of the function that it leads to, so it makes a good key for a query:
    where the answer is the same after the edit, the callers are not looked at again.
    """

    viewpoint: Viewpoint
    path: tuple[str, ...]
    """Empty for a method, or a member of a local type."""
    name: str
    arguments: int
    owner: str = ""
    """The class whose method it is, where several may be meant and the object's type tells."""
    is_open: bool = False
    """Whether it may go to another class all the same: to an override, or to an overload that a `using` inherits."""


def callee_of(project: Project, unit: Unit, call: Call) -> Callee | None:
    callee = call.callee
    if isinstance(callee, Name) and callee.var is None:
        path = path_of(callee)
        if path[0] in unit.shadowed and len(path) == 1:
            return None
        return Callee(
            _viewpoint(project, unit), () if path[0] in unit.shadowed else path, call.name, len(call.arguments)
        )
    if not isinstance(callee, Member) and not (isinstance(callee, Name) and len(callee.parts) > 1):
        return None
    found = Callee(_viewpoint(project, unit), (), call.name, len(call.arguments))
    if isinstance(callee, Member) and _is_ambiguous(project, unit.source, call.name):
        with suppress(Cycle):  # The type of `a[0]` in `a[0].f(n)` may depend on what `f` does to `n`.
            return Callee(*found[:4], *_method_of(project, unit, callee))
    return found


def _methods(project: Project, source: Source, name: str) -> list[Piece]:
    return [piece for piece in visible_pieces(project, source, name) if piece.record or piece.head.qualifier]


def _class_of(method: Piece) -> tuple[str, ...]:
    return (*method.owners, *method.head.qualifier)[-1:]


@query
def _is_ambiguous(project: Project, source: Source, name: str) -> bool:
    methods = _methods(project, source, name)
    return len(methods) > _MOST_NAMESAKES or len(set(map(_class_of, methods))) > 1


@query
def _method_of(project: Project, unit: Unit, member: Member) -> tuple[str, bool]:
    """The class in which a method is found through its object's type, if any, and `Callee.is_open`."""
    # Types rest on this module, and through the writes to variables this module rests on them.
    from cuda_lsp.sema import inference, resolve
    from cuda_lsp.sema.context import Context

    cx = Context(project, unit)
    owner = inference.receiver(cx, member.base, member.arrow)
    lineage = filter(None, resolve.lineage(cx, owner)) if owner and owner.record else ()
    found = [(each, entity) for each in lineage for _, entity in resolve.own_members(cx, each, Part(member.name))]
    methods = [(each, entity) for each, entity in found if isinstance(entity, Function)]
    if not methods:
        return "", False
    home = methods[0][0]
    is_inherited = isinstance(home.record, Record) and f"::{member.name};" in home.record.anchor.code
    return home.name, is_inherited or any(not VIRTUAL.isdisjoint(words(each.specifiers)) for _, each in methods)


def callees(project: Project, unit: Unit, call: Call) -> list[Function]:
    """The visible declarations that a call may go to. For a method of an unknown class, those in any class."""
    return declarations_of(project, callee_of(project, unit, call))


@query
def declarations_of(project: Project, callee: Callee | None) -> list[Function]:
    if callee is None:
        return []
    viewpoint, path, name, count, owner, is_open = callee
    found = best_overloads(_lookup(project, viewpoint, path), count) if path else []
    if found or len(path) == 1 or (path and path[0] in LIBRARY_NAMESPACES):
        return found
    methods = _methods(project, viewpoint.source, name)
    is_few = len(methods) <= _MOST_NAMESAKES
    if owner and not (is_open and is_few):
        methods = [piece for piece in methods if _class_of(piece) == (owner,)]
    return best_overloads(declared_in(project, methods, name), count) if owner or is_few else []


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
    return bodies or [
        *dict.fromkeys(each for one in declared[:_MOST_PROTOTYPES] for each in definitions_of(project, one))
    ]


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
    found = [function for function in found if nearness(function.source.path, prototype.source.path) == best]
    alike = [function for function in found if len(found) > 1 and shape_of(function) == shape_of(prototype)]
    return tuple(alike if alike and not any(map(is_specialization, found)) else found)
