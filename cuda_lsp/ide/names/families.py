"""The declarations that are one thing to the user, and so must keep one name.

They are a prototype and its definition, a template and its specializations, a virtual method and its overrides, a
macro's `#define`s, and what the arms of an `#if` declare in each other's place.
"""

from collections.abc import Iterator

from cuda_lsp.ide.names import cursor, hierarchy
from cuda_lsp.ide.names.declared import FUNCTIONS, TYPES
from cuda_lsp.ide.names.meaning import meaning_at
from cuda_lsp.ide.names.symbols import Symbol, distinct, macro_symbol, symbols_in
from cuda_lsp.project.includes import nearness
from cuda_lsp.project.preprocessor import arms_around
from cuda_lsp.project.project import Project, declaring
from cuda_lsp.sema.callees import is_specialization, shape_of
from cuda_lsp.syntax.brackets import Span, closing
from cuda_lsp.syntax.declared import declarators
from cuda_lsp.syntax.lexer import word_offsets, words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place, Source
from cuda_lsp.syntax.units import Function

_TEMPLATE_ARGUMENTS = regex(r"<.*>")
_EXTERN = regex(r"\bextern\b[^;{}]*\Z")
_AFTER_A_TYPE = regex(r"[\w*&>]\s*\Z")
_PARAMETERS = regex(r"\s*\([^;{}]*\)\s*;")


def declared_anywhere(project: Project, name: str, near: Source) -> Iterator[Symbol]:
    """Every declaration and `#define` of a name in the project and in the headers of a file, but for locals."""
    for source in dict.fromkeys((near, *project.headers_with(near, name), *project.search(name))):
        yield from declared_in_file(project, source, name)


def declared_in_file(project: Project, source: Source, name: str) -> Iterator[Symbol]:
    yield from symbols_in(project, declaring(project, source, name), name)
    yield from _in_blocks(project, source, name)
    if "define" in source.code:
        macros = project.includes(source).macros(source).get(name, ())
        yield from (macro_symbol(macro) for macro in macros if macro.directive.kind == "define")


def _in_blocks(project: Project, source: Source, name: str) -> Iterator[Symbol]:
    """Yields the declarations of globals that stand inside functions."""
    code = source.code
    for at in declarators(code, name, 0, len(code)):
        before = code[max(0, at - 100) : at]
        if _EXTERN.search(before) or (_PARAMETERS.match(code, at + len(name)) and _AFTER_A_TYPE.search(before)):
            piece = source.piece_at(at)
            meaning = meaning_at(project, source, at) if piece and piece.kind == "function" else None
            yield from (symbol for symbol in meaning.symbols if symbol.is_block_scope) if meaning else ()


def specifiers(symbol: Symbol) -> set[str]:
    """The words before its name."""
    return {"extern"} if symbol.is_block_scope else words(symbol.place.anchor.code[: symbol.place.first])


def is_definition(symbol: Symbol) -> bool:
    if symbol.is_block_scope:
        return False
    if symbol.kind in FUNCTIONS:
        return (
            symbol.entity.defined
            if isinstance(symbol.entity, Function)
            else bool(symbol.piece and symbol.piece.body > 0)
        )
    if symbol.kind == "variable" and not symbol.is_local:
        return "extern" not in specifiers(symbol) or "=" in symbol.place.anchor.code
    return symbol.kind != "forward-class"


def family_of(project: Project, symbol: Symbol, with_overrides: bool = True) -> list[Symbol]:
    """Returns a symbol and then its redeclarations. A class's include its constructors and specializations."""
    if symbol.kind == "namespace" or not symbol.place.path:
        return [symbol]
    if symbol.is_local:
        return distinct([symbol, *_in_other_arms(project, symbol)])
    namesakes = distinct([symbol, *declared_anywhere(project, symbol.name, symbol.place.anchor.source)])
    family = [symbol]
    for member in family:
        project.checkpoint()
        known = {each.key for each in family}
        related = list(_linked(project, member, namesakes))
        if with_overrides and member.kind == "method":
            related += (
                other
                for other in namesakes
                if hierarchy.overrides(project, member, other) or hierarchy.overrides(project, other, member)
            )
        family += distinct(other for other in related if other.key not in known)
    return family


def _group(symbol: Symbol) -> tuple[str, tuple[str, ...]]:
    if symbol.kind == "constructor":
        return "type", symbol.owners[:-1]
    if symbol.kind in ("variable", "field"):
        return "object", (*symbol.owners, *_qualifier(symbol))
    kind = "type" if symbol.kind in TYPES else "function" if symbol.kind in FUNCTIONS else symbol.kind
    return kind, (*symbol.owners, *_qualifier(symbol)) if symbol.kind == "class" else symbol.owners


def _qualifier(symbol: Symbol) -> tuple[str, ...]:
    """The `A` of `int A::count = 0;`, which defines a member."""
    code = symbol.place.anchor.source.code
    access = cursor.access_before(code, symbol.place.start)
    text = _TEMPLATE_ARGUMENTS.sub("", code[access.start : access.end]) if access.joint == "::" else ""
    return tuple(text.replace("::", " ").split())


def _is_of_one_scope(one: Symbol, other: Symbol) -> bool:
    owners, other_owners = _group(one)[1], _group(other)[1]
    # A member may be defined outside its namespace, after a `using`.
    return owners[-1:] == other_owners[-1:] if _qualifier(one) or _qualifier(other) else owners == other_owners


def is_alike(one: Symbol, other: Symbol) -> bool:
    """Whether two declarations of a name are of one thing, provided that they are compiled or linked together."""
    if one.is_local or other.is_local or not _is_of_one_scope(one, other):
        return False
    is_replaced = _are_in_specializations(one, other) or are_exclusive(one.place, other.place)
    if is_replaced and (one.kind == "macro") == (other.kind == "macro"):
        return True
    if (kind := _group(one)[0]) != _group(other)[0]:
        return False
    if kind == "enumerator":
        return one.place.anchor is other.place.anchor or "class" not in specifiers(one) | specifiers(other)
    if kind != "function" or not isinstance(one.entity, Function) or not isinstance(other.entity, Function):
        return True
    if is_specialization(one.entity) or is_specialization(other.entity):
        may_be_templates = all(
            each.head.template or (each.piece and each.piece.record) for each in (one.entity, other.entity)
        )
        return may_be_templates and len(one.entity.signature.parameters) == len(other.entity.signature.parameters)
    return shape_of(one.entity) == shape_of(other.entity)


def _are_in_specializations(one: Symbol, other: Symbol) -> bool:
    """Whether they are members of two versions of a class template, for which one use in a template stands."""
    first, second = (each.piece.record if each.piece and each.is_member else None for each in (one, other))
    if first is None or second is None or first is second:
        return False
    return first.head.specialized or second.head.specialized or bool(first.record and second.record)


def are_exclusive(one: Place, other: Place) -> bool:
    """Whether two places lie in different arms of one `#if`."""
    first, second = (arms_around(each.anchor.source.arm_at(each.start)) for each in (one, other))
    return any(a is not b and a.first_arm is b.first_arm for a in first for b in second)


def sees(project: Project, source: Source, header: Source) -> bool:
    return source is header or header in project.includes(source).closure(source)


def _are_together(project: Project, one: Symbol, other: Symbol) -> bool:
    home, there = one.place.anchor.source, other.place.anchor.source
    return sees(project, home, there) or sees(project, there, home)


def _linked(project: Project, symbol: Symbol, namesakes: list[Symbol]) -> Iterator[Symbol]:
    """Yields the like declarations that share a translation unit with a symbol, or that the linker joins with it."""
    alike = [other for other in namesakes if is_alike(symbol, other)]
    for other in alike + _respelled(project, symbol, namesakes):
        if _are_together(project, symbol, other):
            yield other
        elif is_definition(other) != is_definition(symbol):
            promise, definition = (other, symbol) if is_definition(symbol) else (symbol, other)
            if definition.key in {each.key for each in _fulfilling(project, promise, [*alike, definition])}:
                yield other


def _respelled(project: Project, symbol: Symbol, namesakes: list[Symbol]) -> list[Symbol]:
    """The definitions of a prototype that spell its types in another way, or the prototypes of such a definition."""
    if _group(symbol)[0] != "function":
        return []
    peers = [each for each in namesakes if _group(each)[0] == "function" and _is_of_one_scope(symbol, each)]
    return [
        other
        for other in peers
        if is_definition(other) != is_definition(symbol) and not is_alike(symbol, other)
        if not any(is_definition(each) and is_alike(each, other if is_definition(symbol) else symbol) for each in peers)
        if hierarchy.may_be_one_overload(project, symbol, other)
    ]


def _fulfilling(project: Project, promise: Symbol, alike: list[Symbol]) -> list[Symbol]:
    """Returns a prototype's nearest definitions, since a repository may hold many programs with the same names."""
    home = promise.place.anchor.source
    defined = [other for other in alike if is_definition(other) and other.kind != "constructor"]
    if any(_are_together(project, promise, other) for other in defined):
        return []
    exported = [other for other in defined if "static" not in specifiers(other) | specifiers(promise)]
    best = max((nearness(other.place.path, home.path) for other in exported), default=0)
    return [other for other in exported if nearness(other.place.path, home.path) == best]


def block_of(local: Symbol) -> Span:
    """The range in its file from a local to the end of the innermost braces around it, or of its declaration."""
    anchor, first = local.place.anchor, local.place.first
    code = (
        cursor.without_directives(anchor.code)
        if anchor is not anchor.source.directive_before(anchor.start)
        else anchor.code
    )
    braces = [at for at in cursor.brackets_of(code[:first]).open if code[at] == "{"]
    end = closing(code, braces[-1]) if braces else -1
    return local.place.start, anchor.start + end if end > 0 else anchor.end


def outlasts_its_arm(local: Symbol) -> bool:
    """Whether a local is declared under an `#if`, and its name is written again after that arm and within its block."""
    anchor = local.place.anchor
    arm = anchor.source.arm_at(local.place.start)
    if arm is None or arm.start < anchor.start:
        return False
    start, end = block_of(local)
    later = word_offsets(anchor.source.code, local.name, start, end)
    return any(arm not in arms_around(anchor.source.arm_at(at)) for at in later)


def locals_named(project: Project, place: Place) -> list[Symbol]:
    """The locals of the declaration around a place that have the name which is written there."""
    anchor = place.anchor
    offsets = word_offsets(anchor.source.code, place.text, anchor.start, anchor.end)
    meanings = filter(None, (meaning_at(project, anchor.source, at) for at in offsets))
    return distinct(symbol for meaning in meanings for symbol in meaning.symbols if symbol.is_local)


def _in_other_arms(project: Project, local: Symbol) -> list[Symbol]:
    """The locals that take the place of one in other builds."""
    anchor = local.place.anchor
    if not anchor.source.directives_in(anchor.start + 1, anchor.end):
        return []
    blocks = {symbol.key: (symbol, *block_of(symbol)) for symbol in [local, *locals_named(project, local.place)]}
    leaking = {key for key, (symbol, _, _) in blocks.items() if outlasts_its_arm(symbol)}
    family = [local.key]
    for key in family:
        _, start, end = blocks[key]
        family += [
            other
            for other, (_, first, last) in blocks.items()
            if other not in family and {key, other} & leaking and first < end and start < last
        ]
    return [blocks[key][0] for key in family]
