"""Brings another file's check to this one, by including the header that defines it."""

import os

from cuda_lsp.api import headers
from cuda_lsp.fixes.proposals import Replacement
from cuda_lsp.fixes.support import add_include, is_ours
from cuda_lsp.project.included import included_anywhere, included_at
from cuda_lsp.project.includes import spelling
from cuda_lsp.project.memo import query, summary
from cuda_lsp.project.preprocessor import definitions, macro_vocabulary
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Source

_FOR_TESTS = regex(r"(?i)(?:^|[\\/_.-])(?:tests?|testing|unit|bench(?:marks?)?|examples?|samples?|demos?)(?=[\\/_.-])")
_LOCAL_LINKAGE = frozenset("static inline constexpr template __forceinline__ typedef using extern const enum".split())
_MOST_BROUGHT = 6


@query
def borrowed(project: Project, source: Source, name: str, voter: Source) -> tuple[Replacement, ...]:
    """Returns the include that brings a check which the file `voter` uses.

    It is empty unless this file's build is sure to find the header, and the header changes nothing else here.
    """
    graph = project.includes(source)
    project.includes(voter)
    pieces = [piece for piece in visible_pieces(project, voter, name) if piece.head.name == name]
    homes = {*graph.defining_headers(voter, name)} or {piece.source for piece in pieces if not piece.owners}
    if len(homes) != 1 or not homes.isdisjoint((voter, source)) or name in graph.macro_names(source):
        return ()
    (home,) = homes
    is_whole = definitions(project, home, name).defined if name in graph.macro_names(home) else _has_body(pieces)
    if not is_whole or not _belongs_with(project, source, home) or not _stands_alone(project, source, home, name):
        return ()
    written = _include_spelling(project, source, home, voter)
    return add_include(project, source, written) if written and not _clashes(project, source, home) else ()


def _has_body(pieces: list[Piece]) -> bool:
    """A prototype's definition may be linked into the other file's program only."""
    return any(piece.kind == "function" for piece in pieces)


def _belongs_with(project: Project, source: Source, home: Source) -> bool:
    """A library must not come to depend on the helpers of its tests, nor on those of a project that it vendors."""
    theirs, ours = (set(_FOR_TESTS.findall(os.path.relpath(f.path, project.host.root))) for f in (home, source))
    return theirs <= ours and is_ours(project, home) == is_ours(project, source)


def _stands_alone(project: Project, source: Source, home: Source, name: str) -> bool:
    """Whether the header brings little, needs no library that is new here, and declares all that its check uses."""
    graph = project.includes(home)
    here = included_at(project, source, len(source.data))
    brought = [file for file in (home, *graph.closure(home)) if file not in here.files]
    outside = {path for f in brought for line, (path, _) in graph.spellings(f).items() if line not in graph.direct(f)}
    if len(brought) > _MOST_BROUGHT or not outside <= headers.STANDARD | here.names:
        return False
    used = macro_vocabulary(project, home, name) if name in graph.macro_names(home) else frozenset()
    declared = here.names | included_anywhere(project, home).names
    needs = (headers.DECLARED_BY[word] for word in used if word in headers.DECLARED_BY)
    return all(not declared.isdisjoint(wanted) for wanted in needs) and all(_is_inert(project, f) for f in brought)


@summary
def _is_inert(project: Project, header: Source) -> bool:
    """Whether it opens no namespace for its includer, and defines nothing that would then be linked twice."""
    project.read_text(header)
    if "using namespace" in header.code:
        return False
    defining = (piece for piece in header.pieces if piece.kind == "function" or piece.head.kind == "")
    heads = (piece.code[: piece.body] if piece.body > 0 else piece.code for piece in defining)
    return all(not head.strip("; \n") or not words(head).isdisjoint(_LOCAL_LINKAGE) for head in heads)


def _include_spelling(project: Project, source: Source, home: Source, voter: Source) -> str | None:
    graph = project.includes(source)
    roots = {*project.settings(source.path).include_paths}
    for line, header in graph.direct(source).items():
        if (written := spelling(line)) and header.path.endswith(tail := os.sep + os.path.normpath(written[0])):
            roots.add(header.path.removesuffix(tail))
    for file in (voter, *graph.closure(voter)):
        for line, header in graph.direct(file).items():
            if header is home and (written := spelling(line)):
                folders = {*roots, *([os.path.dirname(source.path)] if written[1] else [])}
                if any(os.path.normpath(os.path.join(folder, written[0])) == home.path for folder in folders):
                    return f'"{written[0]}"' if written[1] else f"<{written[0]}>"
    return f'"{os.path.basename(home.path)}"' if os.path.dirname(home.path) == os.path.dirname(source.path) else None


def _clashes(project: Project, source: Source, home: Source) -> bool:
    """Whether including a header would define something a second time, or include this very file."""
    graph = project.includes(home)
    seen = {source, *graph.closure(source)}
    brought = [file for file in (home, *graph.closure(home)) if file not in seen]

    def defined(files: set[Source] | list[Source]) -> set[str]:
        for file in files:
            project.read_text(file)
        return {
            name
            for file in files
            for name in (
                *graph.macros(file),
                *(n for p in file.pieces for n in p.names if p.kind != "other" or p.head.kind != "function"),
            )
        }

    return source in graph.closure(home) or not defined(brought).isdisjoint(defined(seen) - {""})
