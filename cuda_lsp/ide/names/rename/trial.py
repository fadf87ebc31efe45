"""Tries a rename out: the edited files are read afresh, and each old and new name in them is resolved again."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from cuda_lsp.api import manual, protocols
from cuda_lsp.findings import Edit
from cuda_lsp.fixes.apply import apply_edits
from cuda_lsp.ide.names import hierarchy
from cuda_lsp.ide.names.families import declared_in_file, is_definition, specifiers
from cuda_lsp.ide.names.meaning import Meaning, meaning_at
from cuda_lsp.ide.names.references import Uses, files_with, meanings_of, together
from cuda_lsp.ide.names.rename.fixed import is_library_name
from cuda_lsp.ide.names.rename.macros import free_places, is_written_plainly, users_of
from cuda_lsp.ide.names.scope import anchor_around, macro_of
from cuda_lsp.ide.names.symbols import Symbol
from cuda_lsp.ide.wording import location
from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.project import Project
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.source import Place, Source

Key = tuple[str, int]


class _Renamed:
    """A project's files with some places renamed. It serves them to a second project, and moves offsets into them."""

    def __init__(self, project: Project, places: list[Place], new: str) -> None:
        self._host = project.host
        self._growth = len(new) - (places[0].end - places[0].start)
        self._edits: dict[str, list[Edit]] = {}
        for place in places:
            self._edits.setdefault(place.path, []).append(Edit(place.path, place.start, place.end, new))

    def moved(self, key: Key) -> Key:
        path, offset = key
        return path, offset + self._growth * bisect_left(self._edits.get(path, ()), offset, key=lambda e: e.start)

    def read(self, path: str) -> bytes | None:
        data = self._host.read(path)
        return apply_edits(data, self._edits[path]) if data and path in self._edits else data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)


def reasons(project: Project, uses: Uses, new: str) -> Iterator[str]:
    symbol = uses.symbol
    edited = list(dict.fromkeys(place.anchor.source for place in uses.places))
    yield from _taken_by_macros(project, uses, edited, new)
    is_global = not symbol.is_local and not symbol.is_member and not symbol.owners
    if builtin(new) or manual.is_reserved(new) or (is_global and (is_library_name(new) or new in protocols.C_LIBRARY)):
        yield f"`{new}` is a name of CUDA or of the C library"
    files = edited if symbol.is_local else files_with(project, new, edited)
    written = list(meanings_of(project, new, files, symbol if symbol.is_local else None))
    for place in _conflicts(project, uses, written, new):
        yield f"`{new}` is declared already, at {location(place)}"
    if symbol.kind == "macro" and written:
        yield f"`{new}` is in use already, at {location(written[0].place)}"
    yield from _changed_meanings(project, uses, written, new)


def _taken_by_macros(project: Project, uses: Uses, edited: list[Source], new: str) -> Iterator[str]:
    """Macros heed no scopes. One may be named like the new name, hold it, or be used where something else has it."""
    headers = [source for source in edited if not is_source_file(source.path)]
    defining = re.compile(rb"define[ \t]+%s\b" % new.encode())
    paths = (path for path in project.search_paths(new) if headers and defining.search(project.host.read(path) or b""))
    for source in (*edited, *together(project, list(filter(None, map(project.source, paths))), headers)):
        if new in project.macro_names(source):
            yield f"`{new}` is a macro in `{os.path.basename(source.path)}`"
    plain = (each.meaning.place for each in uses.found if not each.meaning.is_member_access)
    for anchor in dict.fromkeys(anchor_around(place.anchor.source, place.start) for place in plain):
        for place, macro in free_places(project, anchor, new):
            yield f"the macro `{macro.name}` uses the name `{new}` already, at {location(place)}"
        around = macro_of(anchor) if uses.symbol.kind not in ("parameter", "macro") else None
        for user in users_of(project, around) if around else ():
            if is_written_plainly(user.code, new):
                yield f"`{new}` is in use already, at {location(Place(user, 0, 0))}"


def _conflicts(project: Project, uses: Uses, written: list[Meaning], new: str) -> Iterator[Place]:
    """Yields the declarations of the new name that may not stand beside the renamed one, used or not."""
    symbol = uses.symbol
    declared = [each for each in written if each.symbols and each.symbols[0].place.start == each.place.start]
    if symbol.is_local:
        # Only some locals may hide one another, and none should.
        for each in declared:
            is_nested = symbol.kind in ("template-parameter", "label") or (
                each.scope and symbol.name in each.scope.locals
            )
            yield from [each.place] if is_nested or each.scope is None else ()
        for own in (each.meaning for each in uses.found if each.meaning.declares):
            yield from [own.place] if own.scope and new in own.scope.locals else ()
        return
    namespaces = (each for each in written if any(other.kind == "namespace" for other in each.symbols))
    yield from () if symbol.is_member else (each.symbols[0].place for each in namespaces)
    for other in (each.symbols[0] for each in declared):
        if any(_share_a_scope(project, member, other) for member in uses.family):
            yield other.place
    if any(map(_is_exported, uses.family)):
        has_main = any("main" in source.words for source in uses.homes)
        for source in project.search(new):
            for other in () if has_main and "main" in source.words else declared_in_file(project, source, new):
                yield from [other.place] if _is_exported(other) and other.owners == symbol.owners else ()


def _share_a_scope(project: Project, member: Symbol, other: Symbol) -> bool:
    """For members, a related class counts too, since one would hide or override the other."""
    own, theirs = (each.piece.record if each.piece and each.is_member else None for each in (member, other))
    if other.kind == "template-parameter":
        template = other.place.anchor
        return template.source is member.place.anchor.source and template.start <= member.place.start < template.end
    if other.is_local:
        return False
    if (own and other.place.anchor is own) or (theirs and member.place.anchor is theirs):
        return True  # No member may be named like its class.
    if own and theirs and (own in hierarchy.ancestors(project, theirs) or theirs in hierarchy.ancestors(project, own)):
        return True
    return member.owners == other.owners


def _is_exported(symbol: Symbol) -> bool:
    """Whether the linker sees it, and would mind a second one in another file."""
    is_object = symbol.kind in ("function", "kernel", "variable") and is_definition(symbol)
    return is_object and specifiers(symbol).isdisjoint(("static", "const", "constexpr"))


def _changed_meanings(project: Project, uses: Uses, written: list[Meaning], new: str) -> Iterator[str]:
    files = _Renamed(project, uses.places, new)
    result = Project(files).on(project.platform)
    family = {files.moved(member.key) for member in uses.family}
    renamed = [(each.meaning, family) for each in uses.found]
    for before, allowed in renamed + [(each, set()) for each in (*written, *uses.others)]:
        project.checkpoint()
        path, offset = files.moved((before.place.path, before.place.start))
        source = result.source(path)
        after = meaning_at(result, source, offset) if source else None
        if after is None or (after.is_member_access and not after.sure):
            continue
        meant = allowed | {files.moved(symbol.key) for symbol in before.symbols}
        # An unresolved name lists its namesakes as guesses, and those are no change.
        strangers = [
            each for each in after.symbols if each.key not in meant and (after.sure or allowed or each.key in family)
        ]
        at = location(before.place)
        if strangers and allowed:
            yield f"at {at}, `{new}` would mean the one that is declared at {location(strangers[0].place)}"
        elif strangers:
            yield f"`{before.place.text}` is in use already, at {at}, and would change its meaning"
        elif allowed and after.entries and not after.symbols:
            yield f"at {at}, `{new}` would mean a name of CUDA"
