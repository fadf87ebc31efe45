"""What a check does besides reading the error: whether it waits, and whether it throws or ends the process."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_lsp.api import failures, guesses, headers, table
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import definitions, macro_vocabulary
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.sema.callees import with_bodies
from cuda_lsp.sema.lookup import declared_in
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.source import Source
from cuda_lsp.syntax.units import Function

_DEPTH = 4
_MOST_OVERLOADS = 8


class Conduct(NamedTuple):
    """Each is true if some build may do so, except `always_waits`."""

    throws: bool = False
    ends: bool = False
    waits: bool = False
    always_waits: bool = False

    @property
    def stops(self) -> bool:
        return self.throws or self.ends


def _combined(parts: Iterable[Conduct]) -> Conduct:
    return Conduct(*map(any, zip(Conduct(), *parts, strict=True)))


def conduct_of(project: Project, source: Source, name: str) -> Conduct:
    """What a macro or a function does, as a file sees it. One that cannot be seen may throw and may end the process."""
    found = _conduct(project, source, name, _DEPTH)
    waits = guesses.WAITS.search(name) is not None
    return Conduct(True, True, waits, waits) if found is None else found


@query
def _conduct(project: Project, source: Source, name: str, depth: int) -> Conduct | None:
    """Follows a name through `depth` levels of macros and calls. None if the name is unknown."""
    macros = definitions(project, source, name).possible
    if macros and name != "assert" and depth:
        each = [_of_words(project, source, macro.words - {name, *(macro.parameters or ())}, depth) for macro in macros]
        if any(name in macro.words for macro in macros):  # It adds arguments to a function of its own name.
            each = [_combined([one, _of_function(project, source, name, depth) or Conduct()]) for one in each]
        return _combined(each)._replace(always_waits=all(one.always_waits for one in each))
    waits = name in failures.WAITS
    known = Conduct(name in failures.THROWS, name in failures.ENDS, waits, waits)
    if any(known) or name in failures.ONLY_REPORTS or name in headers.DECLARED_BY or table.named(name):
        return known
    return _of_function(project, source, name, depth) if depth else None


def _of_words(project: Project, source: Source, words: Iterable[str], depth: int) -> Conduct:
    names = project.macro_names(source)
    # Macros nest deeper than calls do, and cost less to follow.
    found = {word: _conduct(project, source, word, depth - 1) for word in sorted(words) if word not in names}
    nested = {inner for word in words if word in names for inner in macro_vocabulary(project, source, word)}
    direct = [_conduct(project, source, word, depth - 1) for word in sorted(words) if word in names]
    deeper = [_conduct(project, source, word, depth - 1) for word in sorted(nested - names)]
    unseen = [word for word, conduct in found.items() if conduct is None and guesses.MAY_STOP.search(word)]
    return _combined(
        [
            *filter(None, (*found.values(), *direct)),
            *(conduct._replace(always_waits=False) for conduct in deeper if conduct),
            Conduct(bool(unseen), not all(map(guesses.ONLY_THROWS.search, unseen))),
        ]
    )


def _of_function(project: Project, source: Source, name: str, depth: int) -> Conduct | None:
    pieces = [piece for piece in visible_pieces(project, source, name) if piece.head.name == name]
    declared = [found for found in declared_in(project, pieces[:_MOST_OVERLOADS], name) if isinstance(found, Function)]
    bodies = with_bodies(project, declared)
    return _combined(_of_body(project, function, depth) for function in bodies) if bodies else None


def _of_body(project: Project, function: Function, depth: int) -> Conduct:
    called = {call.name for call in function.calls if isinstance(call.callee, nodes.Name)} - {function.name}
    found = _of_words(project, function.source, called | (function.words & {"throw", *guesses.FATAL_LEVELS}), depth)
    waits = (call for call in function.calls if call.name in failures.WAITS)
    return found._replace(always_waits=any(call.enclosing(nodes.If) is None for call in waits))
