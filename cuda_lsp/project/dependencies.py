"""What a result has read, in terms that outlast the process. The cache on disk is built on this."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple

from cuda_lsp.gpu.platforms import CUDA
from cuda_lsp.project import facts
from cuda_lsp.project.edits import file_input, name_input
from cuda_lsp.project.memo import Key, function_of, query
from cuda_lsp.project.project import Project, defining, held
from cuda_lsp.project.traits import SCANS
from cuda_lsp.syntax.lexer import DEFINED
from cuda_lsp.syntax.source import Source

_HELD = function_of(held)


class Dependencies(NamedTuple):
    """A result stands while these files are unchanged, and no other changed file holds one of these words.

    A word that ends in `DEFINED` counts only where a function of that name may be defined.
    """

    files: frozenset[str]
    words: frozenset[str]
    inputs: bytes | None = None
    """What it read of the files but its own, as an array of the numbers of `edits.py`. It also outlasts an edit of
    one of them that changes none of these. None stands for all.
    """


class Fact(NamedTuple):
    answer: str
    dependencies: Dependencies


Facts = dict[str, Fact]
"""By their questions."""


def joined(parts: Iterable[Dependencies]) -> Dependencies:
    files, words, inputs = zip(*parts, strict=True)
    return Dependencies(frozenset[str]().union(*files), frozenset[str]().union(*words), b"".join(inputs))


def dependencies_of(project: Project, result: Key, own: Source | None, found: Facts | None = None) -> Dependencies:
    """If `found` is given, the facts that the result rests on go there, and what they have read does not count."""
    files, words, names, inputs, seeing = set[str](), set[str](), set[str](), list[int](), set()
    queries = {*SCANS, _HELD, *(facts.FUNCTIONS if found is not None and project.platform == CUDA else ())}
    for key in project.inputs_of(result, queries):
        kind, name = key[0], key[1]
        if kind in ("declared", "holding"):
            names.add(name)
        elif kind in SCANS:
            files.add(key[2].path)
            inputs.append(file_input(SCANS[kind].__name__, key[2].path))
        elif kind is _HELD:
            files.add(key[2].path)
            names.update(key[3] if key[2] is not own else ())
        elif not isinstance(kind, str):
            assert found is not None
            found[facts.question_of(project, key)] = _fact(project, key)
            files.update([source.path for source in facts.sources_in((key, project.get(key)))])
        elif kind in ("includes", "headers", "macro names"):
            seeing.add(name)
        elif kind in ("text", "words", "declarations", "directives", "mention"):
            source, word = name if kind == "mention" else (name, "")
            files.add(source.path)
            if source is not own and kind != "directives":
                inputs.append(file_input(kind, source.path, word))
        elif kind in ("search", "definition"):
            names.add(name)
            words.add(name if kind == "search" else f"{name}{DEFINED}")
            files.update(project.words.paths(name) if kind == "search" else _definers(project, name))
    files.update([source.path for source in seeing.union(*map(project.headers, seeing))])
    return Dependencies(frozenset(files), frozenset(words), array("I", [*inputs, *map(name_input, names)]).tobytes())


def asked_again(project: Project, question: str) -> Fact:
    return _fact(project.on(CUDA), facts.key_of(project.on(CUDA), question))


@query
def _fact(project: Project, key: Key) -> Fact:
    answer = facts.spelled(project, project.get(key))
    read = dependencies_of(project, key, None)
    return Fact(answer, read._replace(files=read.files.union([source.path for source in facts.sources_in(key)])))


@query
def _definers(project: Project, name: str) -> frozenset[str]:
    return frozenset([piece.source.path for piece in defining(project, name)])
