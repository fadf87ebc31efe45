"""The declarations that are one thing to the user: a prototype and its definition, or a macro's `#define`s."""

from collections.abc import Iterator

from cuda_lsp.ide.names.declared import FUNCTIONS, TYPES
from cuda_lsp.ide.names.overloads import shape_of
from cuda_lsp.ide.names.symbols import Symbol, distinct, macro_symbol, symbols_in
from cuda_lsp.project.includes import nearness
from cuda_lsp.project.project import Project, declaring
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.source import Source
from cuda_lsp.syntax.units import Function


def declared_anywhere(project: Project, name: str, near: Source) -> Iterator[Symbol]:
    """Every declaration and `#define` of a name in the project, but for locals."""
    for source in dict.fromkeys((near, *project.search(name))):
        yield from symbols_in(project, declaring(project, source, name), name)
        if "define" in source.code:
            macros = project.includes(source).macros(source).get(name, ())
            yield from (macro_symbol(macro) for macro in macros if macro.directive.kind == "define")


def specifiers(symbol: Symbol) -> set[str]:
    """The words before its name."""
    return words(symbol.place.anchor.code[: symbol.place.first])


def is_definition(symbol: Symbol) -> bool:
    if symbol.kind in FUNCTIONS:
        return (
            symbol.entity.defined
            if isinstance(symbol.entity, Function)
            else bool(symbol.piece and symbol.piece.body > 0)
        )
    if symbol.kind == "variable" and not symbol.is_local:
        return "extern" not in specifiers(symbol) or "=" in symbol.place.anchor.code
    return symbol.kind != "forward-class"


def family_of(project: Project, symbol: Symbol) -> list[Symbol]:
    """Returns a symbol and then its redeclarations. A class's include its constructors and specializations."""
    if symbol.is_local or symbol.kind == "namespace" or not symbol.place.path:
        return [symbol]
    alike = [
        other
        for other in declared_anywhere(project, symbol.name, symbol.place.anchor.source)
        if _is_alike(symbol, other)
    ]
    family = [symbol]
    for member in family:
        known = {each.key for each in family}
        family += [other for other in _linked(project, member, alike) if other.key not in known]
    return distinct(family)


def _group(symbol: Symbol) -> tuple[str, tuple[str, ...]]:
    if symbol.kind == "constructor":
        return "type", symbol.owners[:-1]
    if symbol.kind in ("variable", "field") and symbol.piece:  # `int A::count = 0;` defines a member.
        qualifier = symbol.place.anchor.code[: symbol.place.first].split()[-1:]
        return "object", (
            *symbol.owners,
            *(part.lstrip("*&").partition("<")[0] for text in qualifier for part in text.split("::")[:-1]),
        )
    return "type" if symbol.kind in TYPES else "function" if symbol.kind in FUNCTIONS else symbol.kind, symbol.owners


def _is_alike(one: Symbol, other: Symbol) -> bool:
    (kind, owners), (other_kind, other_owners) = _group(one), _group(other)
    is_outside = any(each.piece and each.piece.head.qualifier for each in (one, other))
    # A member may be defined outside its namespace, after a `using`.
    if kind != other_kind or (owners[-1:] != other_owners[-1:] if is_outside else owners != other_owners):
        return False
    if kind == "enumerator":
        return one.place.anchor is other.place.anchor or "class" not in specifiers(one) | specifiers(other)
    if kind != "function" or not isinstance(one.entity, Function) or not isinstance(other.entity, Function):
        return True
    if one.entity.specialized or other.entity.specialized:
        both_templates = one.entity.head.template and other.entity.head.template
        return bool(both_templates) and len(one.entity.signature.parameters) == len(other.entity.signature.parameters)
    return shape_of(one.entity) == shape_of(other.entity)


def _sees(project: Project, source: Source, header: Source) -> bool:
    return source is header or header in project.includes(source).closure(source)


def _linked(project: Project, symbol: Symbol, alike: list[Symbol]) -> Iterator[Symbol]:
    """Yields the declarations that share a translation unit with a symbol, or that the linker joins with it."""
    home = symbol.place.anchor.source
    for other in alike:
        there = other.place.anchor.source
        if _sees(project, home, there) or _sees(project, there, home):
            yield other
        elif is_definition(other) != is_definition(symbol):
            promise, definition = (other, symbol) if is_definition(symbol) else (symbol, other)
            if definition.key in {each.key for each in _fulfilling(project, promise, alike)}:
                yield other


def _fulfilling(project: Project, promise: Symbol, alike: list[Symbol]) -> list[Symbol]:
    """Returns a prototype's nearest definitions, since a repository may hold many programs with the same names."""
    home = promise.place.anchor.source
    defined = [other for other in alike if is_definition(other) and other.kind != "constructor"]
    if any(_sees(project, home, o.place.anchor.source) or _sees(project, o.place.anchor.source, home) for o in defined):
        return []
    exported = [other for other in defined if "static" not in specifiers(other) | specifiers(promise)]
    best = max((nearness(other.place.path, home.path) for other in exported), default=0)
    return [other for other in exported if nearness(other.place.path, home.path) == best]
