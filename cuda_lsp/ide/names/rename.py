"""Renames a symbol, or refuses with a reason where one use might be missed or might change its meaning."""

import os
import re
from collections.abc import Iterator
from itertools import chain

from cuda_lsp.api import manual, table
from cuda_lsp.api.manual.language import KEYWORDS
from cuda_lsp.findings import Edit
from cuda_lsp.ide.names import cursor, heuristics
from cuda_lsp.ide.names.declared import FUNCTIONS
from cuda_lsp.ide.names.families import declared_anywhere, family_of, specifiers
from cuda_lsp.ide.names.meaning import Meaning, meaning_at
from cuda_lsp.ide.names.references import Occurrence, TooCommon, files_for, includers, occurrences
from cuda_lsp.ide.names.scope import anchor_around
from cuda_lsp.ide.names.symbols import Symbol
from cuda_lsp.ide.wording import location
from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.preprocessor import macro_vocabulary, reachable_words
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.project.units import units
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.lexer import word_offsets, words
from cuda_lsp.syntax.nodes import Part
from cuda_lsp.syntax.patterns import WORD, regex
from cuda_lsp.syntax.source import Anchor, Directive, Macro, Piece, Place, Source
from cuda_lsp.syntax.units import Function

_PASTE = regex(r"\w+(?:\s*##\s*\w+)+")
_C_LINKAGE = re.compile(rb'extern\s*"C"')


class Refusal(Exception):
    """The message says why, for the user."""


def renamable(project: Project, source: Source, offset: int) -> Meaning:
    """Returns the name at an offset, after the checks that need no search of the project. Raises `Refusal`."""
    meaning = meaning_at(project, source, offset)
    if meaning is None or meaning.place.text in KEYWORDS:
        raise Refusal("there is no name here")
    name = meaning.place.text
    if not meaning.symbols:
        raise Refusal(f"`{name}` is not declared in this project, as far as this file shows")
    if meaning.symbols[0].kind == "namespace":
        raise Refusal(f"`{name}` is a namespace, which code outside the project may add to")
    if meaning.entries or (name == "main" and meaning.symbols[0].kind == "function"):
        raise Refusal(f"`{name}` has a meaning outside this project too")
    return meaning


def rename(project: Project, source: Source, offset: int, new: str) -> list[Edit]:
    """Raises `Refusal`."""
    symbol = renamable(project, source, offset).symbols[0]
    if new == symbol.name:
        return []
    if not WORD.fullmatch(new) or new in KEYWORDS:
        raise Refusal(f"`{new}` is {'a keyword' if new in KEYWORDS else 'not an identifier'}")
    family = family_of(project, symbol)
    files = files_for(project, family)
    _refuse_for_any(_fixed_names(project, family), _hidden_uses(project, family, files))
    try:
        found = list(occurrences(project, family, files))
    except TooCommon as error:
        raise Refusal(str(error)) from None
    places = [each.meaning.place for each in found]
    _refuse_for_any(
        _doubts(project, family, found), _pasted(project, symbol, places), _clashes(project, symbol, found, new)
    )
    return [Edit(place.path, place.start, place.end, new) for place in places]


def _refuse_for_any(*reasons: Iterator[str]) -> None:
    if reason := next(chain(*reasons), None):
        raise Refusal(reason)


def _fixed_names(project: Project, family: list[Symbol]) -> Iterator[str]:
    """Yields the reasons why something that we do not edit may rely on the name."""
    name = family[0].name
    for member in family:
        place, source = member.place, member.place.anchor.source
        if not place.path or (member.kind == "macro" and name in project.settings(place.path).defines):
            yield f"`{name}` is defined by the build's flags"
        elif place.text != name:
            yield f"`{name}` is declared by a macro, at {location(place)}"
        elif not member.is_local and not place.path.startswith(project.host.root):
            yield f"`{name}` is declared outside the project, at {location(place)}"
        elif member.kind == "macro" and _is_default(place.anchor, name):
            yield f"`{name}` has only a default at {location(place)}, so a build may define it by this name"
        elif member.kind == "method" and (
            _head_words(member) & {"virtual", "override", "final"} or _may_override(member)
        ):
            yield f"`{name}` may override or be overridden, see {location(place)}"
        elif member.kind in (*FUNCTIONS, "variable") and not member.is_local and _has_c_linkage(member, source):
            yield f'`{name}` is `extern "C"` at {location(place)}, so other languages may look it up by name'


def _is_default(anchor: Anchor, name: str) -> bool:
    """Whether a `#define` with a value stands under a test of its own name."""
    arm = anchor.arm if isinstance(anchor, Directive) and anchor.macro and anchor.macro.body.strip() else None
    return arm is not None and name in words(arm.first_arm.code)


def _head_words(symbol: Symbol) -> set[str]:
    piece = symbol.piece
    return words(piece.code[: piece.body] if piece.body > 0 else piece.code) if piece else set()


def _may_override(method: Symbol) -> bool:
    """Whether a base may declare the method too: one that we cannot see, or one that has the name."""
    if (cx := method.cx) is None:
        return False
    bases = [base for owner in list(heuristics.classes_around(cx))[:1] for base in heuristics.bases(cx, owner)]
    return any(not base or not base.record or heuristics.members(cx, base, Part(method.name)) for base in bases)


def _has_c_linkage(symbol: Symbol, source: Source) -> bool:
    piece = symbol.piece
    if piece is None or "static" in specifiers(symbol):
        return False
    in_block = piece.scope.depth > len(piece.scope.names)
    return _C_LINKAGE.search(source.data, 0 if in_block else piece.start, symbol.place.start) is not None


def _hidden_uses(project: Project, family: list[Symbol], files: list[Source]) -> Iterator[str]:
    """The uses that are not written as the name in the code of `files`."""
    symbol, name = family[0], family[0].name
    if symbol.is_local:
        anchor = symbol.place.anchor
        for macro in sorted(words(anchor.code) & project.includes(anchor.source).macro_names(anchor.source)):
            if (
                _names_freely(project, anchor.source, macro, name)
                and getattr(getattr(anchor, "macro", None), "name", "") != macro
            ):
                yield f"the macro `{macro}` uses the name `{name}` too"
        if isinstance(anchor, Directive) and symbol.kind != "parameter":
            yield f"`{name}` is declared in a macro, and code that uses the macro may name it"
        return
    is_shared = not all(is_source_file(member.place.path) for member in family)
    for source in project.search(name):
        is_by_name = symbol.kind in ("kernel", "variable") and (at := source.data.find(f'"{name}"'.encode())) >= 0
        if (
            is_by_name
            and source.code[at] == '"'
            and (symbol.kind == "kernel" or specifiers(symbol) & {"__device__", "__constant__"})
        ):
            yield f"a string at {location(Place(source.top, at, at))} may look `{name}` up by name"
        if is_shared and source not in files and symbol.kind not in ("field", "method"):
            first = next(word_offsets(source.code, name), None)
            meaning = None if first is None else meaning_at(project, source, first)
            if (
                meaning
                and not meaning.sure
                and not meaning.symbols
                and not meaning.is_member_access
                and not _is_other_scope(meaning, symbol)
            ):
                yield f"{location(meaning.place)} uses a `{name}` that none of its includes seems to declare"


def _is_other_scope(meaning: Meaning, symbol: Symbol) -> bool:
    return bool(symbol.piece and symbol.piece.record) and not (meaning.access and meaning.access.joint)


def _macros_behind(project: Project, source: Source, name: str) -> Iterator[Macro]:
    """Every definition of a macro, and of those that it uses."""
    graph = project.includes(source)
    for inner in sorted(macro_vocabulary(project, source, name) & graph.macro_names(source)):
        for file in (source, *graph.defining_headers(source, inner)):
            yield from graph.macros(file).get(inner, ())


def _names_freely(project: Project, source: Source, macro: str, name: str) -> bool:
    """Whether a macro's expansion holds a name that is no parameter and no member."""
    if name not in macro_vocabulary(project, source, macro):
        return False
    return any(
        name not in (each.parameters or ()) and _is_written_plainly(each.body, name)
        for each in _macros_behind(project, source, macro)
    )


def _is_written_plainly(code: str, name: str) -> bool:
    return any(not cursor.access_before(code, at).joint for at in word_offsets(code, name))


def _doubts(project: Project, family: list[Symbol], found: list[Occurrence]) -> Iterator[str]:
    symbol, name = family[0], family[0].name
    doubtful = [each for each in found if not each.is_sure]
    if doubtful and not _is_only_meaning(project, family, doubtful):
        meaning = doubtful[0].meaning
        if meaning.is_member_access and not meaning.sure:
            yield f"the type whose `{name}` is used at {location(meaning.place)} is not known"
        elif len(meaning.symbols) > 1 and symbol.kind in FUNCTIONS:
            yield f"the `{name}` at {location(meaning.place)} may be another overload"
        else:
            yield f"the `{name}` at {location(meaning.place)} may mean something else"
    missed = {member.key for member in family} - {(each.meaning.place.path, each.meaning.place.start) for each in found}
    if missed:
        yield f"a declaration of `{name}` cannot be told from its surroundings"
    anchor = symbol.place.anchor
    if symbol.is_local and isinstance(anchor, Piece) and not _is_parsed(project, anchor):
        yield f"the function around `{name}` does not parse, so its scopes are not certain"


def _is_parsed(project: Project, piece: Piece) -> bool:
    return all(unit.clean for unit in units(project, piece) if isinstance(unit, Function))


def _is_only_meaning(project: Project, family: list[Symbol], doubtful: list[Occurrence]) -> bool:
    """Whether plain names, in macros and in headers that rely on their includers, can mean nothing else."""
    symbol, keys = family[0], {member.key for member in family}
    if symbol.is_local or any(each.meaning.is_member_access or each.meaning.sure for each in doubtful):
        return False
    if any(each.meaning.access and each.meaning.access.joint and not each.is_named for each in doubtful):
        return False
    files = files_for(project, family)
    if any(
        o.key not in keys and o.place.anchor.source in files for o in declared_anywhere(project, symbol.name, files[0])
    ):
        return False
    meanings = (meaning_at(project, file, at) for file in files for at in word_offsets(file.code, symbol.name))
    return not any(other.is_local for meaning in meanings if meaning for other in meaning.symbols)


def _pasted(project: Project, symbol: Symbol, places: list[Place]) -> Iterator[str]:
    """Yields a reason for each `##` that may form the name from parts, or form another name from it."""
    name = symbol.name
    for anchor in _pasting_anchors(project, symbol, places):
        source, written = anchor.source, words(anchor.code)
        own = [anchor.macro] if isinstance(anchor, Directive) and anchor.macro else []
        used = sorted(written & project.includes(source).macro_names(source))
        for outer, macro in [(macro.name, macro) for macro in own] + [
            (u, m) for u in used for m in _macros_behind(project, source, u)
        ]:
            for paste in _PASTE.findall(macro.body) if "##" in macro.body else ():
                parts = [part.strip() for part in paste.split("##")]
                is_argument = name in parts or any(
                    name in words(text) for text in _arguments(anchor, outer, macro, parts)
                )
                if is_argument or _may_form(name, parts, macro, reachable_words(project, source, written)):
                    at = location(Place(anchor, 0, 0))
                    yield f"the macro `{macro.name}` pastes names together, and may do so with `{name}`, see {at}"


def _pasting_anchors(project: Project, symbol: Symbol, places: list[Place]) -> list[Anchor]:
    """The declarations that use the name, and for a global all others of their files."""
    anchors = [anchor_around(place.anchor.source, place.start) for place in places]
    if not symbol.is_local:
        homes = [symbol.place.anchor.source]
        for source in dict.fromkeys((*(place.anchor.source for place in places), *includers(project, homes))):
            if _has_pasting(project, source):
                anchors += (piece for piece in source.walk() if piece.kind != "record")
    return list(dict.fromkeys(anchor for anchor in anchors if anchor.size))


def _has_pasting(project: Project, source: Source) -> bool:
    return any("##" in file.code for file in (source, *project.includes(source).closure(source)))


def _arguments(anchor: Anchor, outer: str, macro: Macro, parts: list[str]) -> Iterator[str]:
    """What a declaration hands to a paste. Through another macro, that may be any argument that is one word."""
    code = anchor.code
    for at in word_offsets(code, outer):
        for index, (start, end) in enumerate(cursor.arguments_after(code, at + len(outer)) or ()):
            is_pasted = outer != macro.name or not set(parts).isdisjoint((macro.parameters or ())[index : index + 1])
            if is_pasted and WORD.fullmatch(code[start:end].strip()):
                yield code[start:end]


def _may_form(name: str, parts: list[str], macro: Macro, available: set[str]) -> bool:
    """Whether the parts give the name, with each parameter replaced by a word that is at hand."""
    if not parts:
        return not name
    is_parameter = parts[0] in (macro.parameters or ())
    starts = (
        [name[:size] for size in range(1, len(name) + 1) if name[:size] in available] if is_parameter else [parts[0]]
    )
    return any(
        name.startswith(start) and _may_form(name[len(start) :], parts[1:], macro, available) for start in starts
    )


def _clashes(project: Project, symbol: Symbol, found: list[Occurrence], new: str) -> Iterator[str]:
    """Yields the reasons why the new name might shadow another, or be shadowed."""
    is_member = symbol.kind in ("field", "method")
    if (
        (not symbol.is_local and not is_member and (manual.entries(new) or table.named(new)))
        or builtin(new)
        or manual.is_reserved(new)
    ):
        yield f"`{new}` is a name of CUDA or of the C library"
    for source in dict.fromkeys(each.meaning.place.anchor.source for each in found):
        if new in project.includes(source).macro_names(source):
            yield f"`{new}` is a macro in `{os.path.basename(source.path)}`"
        for piece in () if symbol.is_local else visible_pieces(project, source, new):
            if (piece.record is None and not is_member) or _may_meet(symbol, piece):
                yield f"`{new}` is declared already, at {location(Place(piece, 0, 0))}"
        if not symbol.is_local and not is_member and (at := _other_use(project, source, new, symbol)) is not None:
            yield f"`{new}` is in use already, at {location(Place(source.top, at, at))}"
    plain = (each.meaning.place for each in found if not each.meaning.is_member_access)
    for anchor in dict.fromkeys(anchor_around(place.anchor.source, place.start) for place in plain):
        macros = words(anchor.code) & project.includes(anchor.source).macro_names(anchor.source)
        if _is_written_plainly(anchor.code, new) or any(_names_freely(project, anchor.source, m, new) for m in macros):
            at = next(word_offsets(anchor.code, new), 0)
            yield f"`{new}` is in use already, at {location(Place(anchor, at, at))}"


def _may_meet(symbol: Symbol, other: Piece) -> bool:
    """Whether a declaration is in the symbol's class, or in one that may be related to it by inheritance."""
    own = symbol.piece.record if symbol.piece else None
    if other.record is None:
        return symbol.kind in ("field", "method") and own is not None and _is_written_plainly(own.code, other.head.name)
    if own is None and symbol.kind != "method":
        return True
    return (
        other.owners[-1:] == symbol.owners[-1:]
        or other.record.head.colon > 0
        or (own is not None and own.head.colon > 0)
    )


def _other_use(project: Project, source: Source, new: str, symbol: Symbol) -> int | None:
    """Where a file uses the new name for something that a global of that name could take the place of."""
    for at in word_offsets(source.code, new):
        meaning = meaning_at(project, source, at)
        if meaning and (
            symbol.kind == "macro" or not (meaning.is_member_access or any(s.is_local for s in meaning.symbols))
        ):
            return at
    return None
