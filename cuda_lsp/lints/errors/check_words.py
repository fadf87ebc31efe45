"""Rules out, without parsing, that a function reads the last error. Most of what a program calls is plain host code."""

from collections.abc import Set
from functools import lru_cache
from typing import NamedTuple

from cuda_lsp.api import guesses, known, table
from cuda_lsp.project.facts import fact
from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import macro_vocabulary, reachable_words
from cuda_lsp.project.project import Project, defining, visible_pieces
from cuda_lsp.syntax.brackets import macro_arguments, skip_space
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor, Piece, Source

_CALLED = regex(r"\b([A-Za-z_]\w*+)(?=\s*+(?:\(|\)\s*+\(|<[^;{}]{0,300}?>\s*+\(|\Z))")
_CHECKS = table.spellings(lambda row: row.last_error and row.library != "thrust") | {"thrust"}
_MOST_NAMESAKES = 60
"""With more functions of one name, resolving the call costs less than reading the words of them all."""


@query
def may_check(project: Project, anchor: Anchor, depth: int) -> bool:
    """Whether a function may read the last error, itself or through at most `depth` levels of calls."""
    is_sure, called = _own_words(project, anchor)
    return is_sure or (depth > 0 and any(name_may_check(project, anchor.source, name, depth - 1) for name in called))


@query
def _own_words(project: Project, anchor: Anchor) -> tuple[bool, list[str]]:
    """Whether a function names a check, and if it does not, the names that it may call."""
    source, code = anchor.source, anchor.code
    written = words(code)
    macros = written & project.macro_names(source)
    configured = [macro.partition("(")[0] for macro in project.settings(source.path).check_macros]
    every = reachable_words(project, source, written)
    if not every.isdisjoint((*_CHECKS, *configured)) or any(map(_is_named_as_check, every)):
        return True, []
    candidates = sorted(filter(is_macro_name, every))  # Filtering first leaves few words to sort.
    if any(is_check_of_includers(project, source, word) for word in candidates):
        return True, []
    hidden = {name: _macro_calls(project, source, name) for name in sorted(macros)}
    called = _called(code, {name for name, calls in hidden.items() if calls.an_argument})
    return False, sorted(called.union(*(calls.names for calls in hidden.values())))


def is_check_of_includers(project: Project, source: Source, name: str) -> bool:
    """Whether a file leaves a macro to those that include it, and the project defines that as a check."""
    if not is_macro_name(name) or not guesses.CHECKS_THE_GPU.search(name) or name in project.macro_names(source):
        return False
    project.read_directives(source)
    is_program = is_source_file(source.path) and any(line.kind == "include" for line in source.directives)
    return not is_program and _is_defined_as_check(project, name)


@fact
def _is_defined_as_check(project: Project, name: str) -> bool:
    headers = filter(None, (project.source(path) for path in project.search_paths(name) if not is_source_file(path)))
    homes = [header for header in headers if name in project.includes(header).macros(header)]
    return bool(homes) and all(not known.LAST_ERROR.isdisjoint(macro_vocabulary(project, h, name)) for h in homes)


@lru_cache(maxsize=1 << 14)
def _is_named_as_check(word: str) -> bool:
    return guesses.CHECKS_A_LAUNCH.search(word) is not None


def _called(code: str, macros: Set[str]) -> set[str]:
    """The names that some code may call: those before a `(` or at the very end, and the arguments of the `macros`."""
    found = set()
    for call in _CALLED.finditer(code):
        found.add(call[1])
        if call[1] in macros and code.startswith("(", opening := skip_space(code, call.end())):
            arguments = macro_arguments(code, opening) or ()
            found.update(code[start:end].partition("<")[0].rpartition("::")[2].strip() for start, end in arguments)
    return {name for name in found if name.isidentifier()}


class _Calls(NamedTuple):
    names: set[str]
    an_argument: bool


@query
def _macro_calls(project: Project, source: Source, name: str) -> _Calls:
    graph = project.includes(source)
    macros, names, an_argument = graph.macro_names(source), set[str](), False
    for inner in macros & macro_vocabulary(project, source, name):
        for file in (source, *graph.defining_headers(source, inner)):
            for macro in graph.macros(file).get(inner, ()):
                names |= _called(macro.body, macros).difference(macro.parameters or ())
                an_argument |= not _called(macro.body, set()).isdisjoint(macro.parameters or ())
    return _Calls(names, an_argument)


@query
def name_may_check(project: Project, source: Source, name: str, depth: int) -> bool:
    pieces = list(visible_pieces(project, source, name))
    if any(_is_prototype(piece, name) for piece in pieces):
        pieces += defining(project, name)
    bodies = dict.fromkeys(piece for piece in pieces if piece.kind == "function" or _is_macro_call(project, piece))
    return len(bodies) > _MOST_NAMESAKES or any(may_check(project, piece, depth) for piece in bodies)


def _is_prototype(piece: Piece, name: str) -> bool:
    return piece.kind == "other" and piece.head.kind == "function" and piece.head.name == name


def _is_macro_call(project: Project, piece: Piece) -> bool:
    """Whether a declaration is the use of a macro, which may define a function."""
    return piece.may_define and piece.head.name in project.macro_names(piece.source)
