"""The reasons to doubt that the places which were found are all the uses of a name, and only those."""

import os
from collections.abc import Iterator

from cuda_lsp.ide.names import cursor, hierarchy
from cuda_lsp.ide.names.declared import FUNCTIONS
from cuda_lsp.ide.names.families import declared_in_file, sees
from cuda_lsp.ide.names.meaning import Meaning, meaning_at
from cuda_lsp.ide.names.references import Uses, files_with, includers
from cuda_lsp.ide.names.rename.scopes import included_in
from cuda_lsp.ide.names.scope import anchor_around, macro_of
from cuda_lsp.ide.names.symbols import Symbol
from cuda_lsp.ide.wording import location
from cuda_lsp.project.includers import includes_of
from cuda_lsp.project.includes import is_source_file, spelling
from cuda_lsp.project.preprocessor import is_live, reachable_words
from cuda_lsp.project.project import Project, mentions, visible_pieces
from cuda_lsp.sema.overloads import parameter_homes
from cuda_lsp.syntax.lexer import word_offsets, words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function

_SEVERAL_WORDS = regex(r"[a-z0-9]_[a-zA-Z]|[a-z][A-Z]")


def reasons(project: Project, uses: Uses) -> Iterator[str]:
    name = uses.symbol.name
    for member in uses.family:
        if member.place.text != name:
            yield f"`{name}` is declared by a macro, at {location(member.place)}"
    namesakes = [] if uses.symbol.is_local else _namesakes(project, uses)
    for each in uses.found:
        if not each.is_sure and not _is_only_meaning(project, uses, each.meaning, namesakes):
            yield _doubt(uses.symbol, each.meaning)
    if {member.key for member in uses.family} - {(place.path, place.start) for place in uses.places}:
        yield f"a declaration of `{name}` cannot be told from its surroundings"
    if not uses.symbol.is_local:
        yield from _out_of_reach(project, uses)
        yield from _of_members(project, uses, namesakes)
        yield from _of_calls(project, uses, namesakes) if uses.symbol.kind == "function" else ()
        yield from _of_copies(project, uses) if uses.symbol.kind in ("class", "enum") else ()


def _doubt(symbol: Symbol, meaning: Meaning) -> str:
    name, at = symbol.name, location(meaning.place)
    if meaning.is_member_access and not meaning.sure:
        return f"the type whose `{name}` is used at {at} is not known"
    if len(meaning.symbols) > 1 and symbol.kind in FUNCTIONS:
        return f"the `{name}` at {at} may be another overload"
    return f"the `{name}` at {at} may mean something else"


def _namesakes(project: Project, uses: Uses) -> list[Symbol]:
    """The other things of that name which are compiled together with the family, but for locals."""
    keys = {member.key for member in uses.family}
    declared = (each for source in uses.files for each in declared_in_file(project, source, uses.symbol.name))
    return [each for each in declared if each.key not in keys]


def _is_only_meaning(project: Project, uses: Uses, meaning: Meaning, namesakes: list[Symbol]) -> bool:
    """Whether a name that could not be resolved, as in a macro or a template, can mean nothing but the family."""
    symbol, keys = uses.symbol, {member.key for member in uses.family}
    if symbol.is_local or meaning.sure or any(other.key not in keys for other in meaning.symbols):
        return False
    if meaning.access and meaning.access.joint and symbol.kind != "macro":
        if symbol.is_member:
            # A library's class may have the member too. That is unlikely only for a long name that is no method's.
            is_distinctive = symbol.kind != "method" and _SEVERAL_WORDS.search(symbol.name) is not None
            return is_distinctive and meaning.owner is None and not any(each.is_member for each in namesakes)
        return bool(meaning.symbols) and not namesakes
    anchor = anchor_around(meaning.place.anchor.source, meaning.place.start)
    macro = around.name if (around := macro_of(anchor)) else ""
    if any(other.kind != "macro" or other.name != macro for other in namesakes):
        return False
    if meaning.scope is None:
        return True
    locals_ = {other.place.anchor for each in uses.others for other in each.symbols if other.is_local}
    if macro:
        return not any(macro in reachable_words(project, each.source, words(each.code)) for each in locals_)
    # The file may be included in the midst of a function.
    return not any(anchor.source in included_in(project, each) for each in locals_ if isinstance(each, Piece))


def _out_of_reach(project: Project, uses: Uses) -> Iterator[str]:
    """Yields the uses that the include graph does not connect with a declaration, although the compiler may."""
    symbol, name = uses.symbol, uses.symbol.name
    is_shared = any(not is_source_file(home.path) or any(includes_of(project, home)) for home in uses.homes)
    for source in [each for each in project.search(name) if each not in uses.files] if is_shared else ():
        meanings = filter(None, (meaning_at(project, source, at) for at in word_offsets(source.code, name)))
        unresolved = [each.place for each in meanings if _may_lack_an_include(project, symbol, each)]
        # Under an `#if`, the use may just as well be in a build that nobody has tried for long.
        live = [place for place in unresolved if is_live(project, source.top, place.start)]
        doubtful = unresolved if unresolved and _has_lost_include(project, uses, source) else live
        if doubtful and not _is_supplied(project, source, name):
            yield f"{location(doubtful[0])} uses a `{name}` that none of its includes seems to declare"


def _has_lost_include(project: Project, uses: Uses, source: Source) -> bool:
    """Whether a file has an `#include` that we could not follow, and that may lead to a declaration."""
    names = {os.path.basename(file.path) for file in includers(project, uses.homes)}
    graph = project.includes(source)
    lines = (line for file in (source, *graph.closure(source)) for line in file.directives if line.kind == "include")
    lost = (spelling(line) for line in lines if line not in graph.direct(line.source))
    return any(written is None or os.path.basename(written[0]) in names for written in lost)


def _is_supplied(project: Project, header: Source, name: str) -> bool:
    """Whether a file that includes a header has a declaration of its own for it."""
    files = [] if is_source_file(header.path) else files_with(project, name, [header])
    return any(any(declared_in_file(project, source, name)) for source in files)


def _may_lack_an_include(project: Project, symbol: Symbol, meaning: Meaning) -> bool:
    """Whether an unresolved name may be the symbol, reached through an `#include` that we could not follow."""
    if meaning.sure or meaning.symbols:
        return False
    if not symbol.is_member:
        return not meaning.is_member_access and (meaning.scope is not None or symbol.kind == "macro")
    source, owner = meaning.place.anchor.source, symbol.owners[-1:]
    return bool(owner) and owner[0] in source.words and not visible_pieces(project, source, owner[0])


def _of_members(project: Project, uses: Uses, namesakes: list[Symbol]) -> Iterator[str]:
    symbol, accesses = uses.symbol, [each for each in uses.others if each.is_member_access and not each.symbols]
    for each in accesses:  # Its type seemed to be a library's, but has the name of the member's class.
        if symbol.is_member and each.owner and each.owner.simple_name in symbol.owners[-1:]:
            yield _doubt(symbol, each)
    if unknown := [each for each in uses.others if each.is_member_access and not each.sure]:
        # A file that is included inside a class declares members, although it does not look so.
        lines = (line for home in uses.homes for line in includes_of(project, home))
        if any((piece := line.source.piece_at(line.start)) and piece.kind == "record" for line in lines):
            yield _doubt(symbol, unknown[0])
    for other in namesakes if any(map(hierarchy.is_virtual, uses.family)) else ():
        if other.kind == "method" and other.piece and other.piece.record and hierarchy.has_unseen_base(other):
            yield f"`{symbol.name}` may be overridden at {location(other.place)}, whose bases are not all in sight"


def _of_copies(project: Project, uses: Uses) -> Iterator[str]:
    """Two files may each define a type, and pass it from one to the other. The linker then matches its name."""
    name = uses.symbol.name

    def takers(source: Source) -> dict[str, bool]:
        heads = (piece for piece in mentions(project, source, name) if isinstance(piece, Piece) and not piece.record)
        return {p.head.name: p.body > 0 for p in heads if name in words(p.code[slice(*p.head.parameters)])}

    own = [pair for source in uses.files for pair in takers(source).items()]
    defined = {function for function, is_defined in own if is_defined}
    promised = {function for function, _ in own} - defined
    for source in project.search(name):
        for function, is_defined in () if source in uses.files else takers(source).items():
            is_joined = function in (promised if is_defined else defined)
            if is_joined and is_source_file(source.path):
                yield f"`{os.path.basename(source.path)}` has its own `{name}`, and shares `{function}` with this one"


def _of_calls(project: Project, uses: Uses, namesakes: list[Symbol]) -> Iterator[str]:
    name, places = uses.symbol.name, set(uses.places)
    for meaning in (*(each.meaning for each in uses.found), *uses.others):
        if (count := _arguments(meaning)) is None:
            continue
        functions = [each.entity for each in meaning.symbols if isinstance(each.entity, Function)]
        is_ours, source = meaning.place in places, meaning.place.anchor.source
        if is_ours and functions and not any(function.signature.accepts(count) for function in functions):
            yield f"the `{name}` at {location(meaning.place)} may be an overload that is not in sight"
        # Where a template is instantiated, the types of its arguments bring overloads that it does not see itself.
        rivals = (each for each in (namesakes if is_ours else uses.family) if each.kind == "function")
        unseen = (each for each in rivals if not sees(project, source, each.place.anchor.source))
        if _is_in_template(meaning) and any(map(_takes_a_class, unseen)):
            yield f"the `{name}` at {location(meaning.place)} may be another overload"


def _takes_a_class(symbol: Symbol) -> bool:
    return bool(symbol.cx and isinstance(symbol.entity, Function) and parameter_homes(symbol.cx, symbol.entity))


def _arguments(meaning: Meaning) -> int | None:
    """How many arguments an unqualified call of a function has. None for anything else."""
    is_plain = meaning.access is not None and not meaning.access.joint
    if not is_plain or meaning.declares or not any(each.kind == "function" for each in meaning.symbols):
        return None
    spans = cursor.arguments_after(meaning.place.anchor.source.code, meaning.place.end)
    return None if spans is None else len(spans)


def _is_in_template(meaning: Meaning) -> bool:
    piece = meaning.scope.cx.unit.piece if meaning.scope else None
    while piece and not piece.head.template:
        piece = piece.record
    return piece is not None
