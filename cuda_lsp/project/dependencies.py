"""What a result has read, in terms that outlast the process. The cache on disk is built on this."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_lsp.gpu.platforms import CUDA
from cuda_lsp.project import facts
from cuda_lsp.project.memo import Key, query
from cuda_lsp.project.project import Project, defining
from cuda_lsp.syntax.lexer import DEFINED


class Dependencies(NamedTuple):
    """A result stands while these files are unchanged, and no other changed file holds one of these words.

    A word that ends in `DEFINED` counts only where a function of that name may be defined.
    """

    files: frozenset[str]
    words: frozenset[str]


class Fact(NamedTuple):
    answer: str
    files: frozenset[str]
    words: frozenset[str]
    """With `files`, the dependencies of the answer."""


Facts = dict[str, Fact]
"""By their questions."""


def joined(parts: Iterable[Dependencies]) -> Dependencies:
    listed = list(parts)
    files, words = [each.files for each in listed], [each.words for each in listed]
    return Dependencies(frozenset[str]().union(*files), frozenset[str]().union(*words))


def dependencies_of(project: Project, result: Key, found: Facts | None = None) -> Dependencies:
    """If `found` is given, the facts that the result rests on go there, and what they have read does not count."""
    files, words, seeing = set[str](), set[str](), set()
    stops = found is not None and project.platform == CUDA
    for key in project.inputs_of(result, facts.is_fact if stops else None):
        kind, name = key[0], key[1]
        if not isinstance(kind, str):
            assert found is not None
            found[facts.question_of(project, key)] = _fact(project, key)
            files.update([source.path for source in facts.sources_in(project.get(key))])
        elif kind in ("includes", "headers", "macro names"):
            seeing.add(name)
        elif kind in ("text", "words", "declarations", "directives", "mention"):
            files.add((name[0] if kind == "mention" else name).path)
        elif kind == "search":
            words.add(name)
            files.update(project.words.paths(name))
        elif kind == "definition":
            words.add(f"{name}{DEFINED}")
            files.update(_definers(project, name))
    files.update([source.path for source in seeing.union(*map(project.headers, seeing))])
    return Dependencies(frozenset(files), frozenset(words))


def asked_again(project: Project, question: str) -> Fact:
    return _fact(project.on(CUDA), facts.key_of(project.on(CUDA), question))


@query
def _fact(project: Project, key: Key) -> Fact:
    answer = facts.spelled(project, project.get(key))
    files, words = dependencies_of(project, key)
    return Fact(answer, files.union([source.path for source in facts.sources_in(key)]), words)


@query
def _definers(project: Project, name: str) -> frozenset[str]:
    return frozenset([piece.source.path for piece in defining(project, name)])
