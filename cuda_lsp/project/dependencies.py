"""What a result has read, in terms that outlast the process. The cache on disk is built on this."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

from cuda_lsp.gpu.platforms import CUDA
from cuda_lsp.project import facts
from cuda_lsp.project.inputs import (
    DECLARED,
    DEFINITION,
    DIRECTIVES,
    FILE_INPUTS,
    SEARCH,
    WORD,
    FileInput,
    IncludeInput,
    IndexInput,
    digest,
    fingerprint,
    number,
)
from cuda_lsp.project.memo import Input, Key, function_of, query
from cuda_lsp.project.project import Project, defining, held
from cuda_lsp.project.traits import TRAITS
from cuda_lsp.syntax.lexer import DEFINED, vocabulary, without_tables
from cuda_lsp.syntax.source import Source

_HELD = function_of(held)


class Dependencies(NamedTuple):
    """A result stands while these files are unchanged, and no other changed file holds one of these words.

    A word that ends in `DEFINED` counts only where a function of that name may be defined.
    """

    files: frozenset[str]
    words: frozenset[str]
    inputs: bytes | None = None
    """The numbers of the inputs that it read, and its fingerprint of each file but its own. With these it may outlast
    an edit of one of those files: see `Edited`.
    """


class Fact(NamedTuple):
    answer: str
    dependencies: Dependencies


Facts = dict[str, Fact]
"""By their questions."""


class Reading:
    """Gathers what some results have read, in any views of one project."""

    def __init__(self, own: str | None, found: Facts | None = None) -> None:
        """If `found` is given, the facts that the results rest on go there, and what those have read does not count."""
        self._own = own
        self._found = found
        self.files: set[str] = {own} if own else set()
        self._searched: set[str] = set()
        self._indexed: set[str] = set()
        self._inputs: dict[str, tuple[Project, Source, set[tuple[FileInput, str]]]] = {}

    def add(self, project: Project, result: Key) -> bool:
        """Returns False if the result has not been asked for."""
        seeing = set[Source]()
        stops = {*TRAITS, _HELD, *(facts.FUNCTIONS if self._found is not None and project.platform == CUDA else ())}
        for key in (keys := project.inputs_of(result, stops)):
            kind = key[0]
            if isinstance(kind, FileInput):
                self._read(project, kind, key[1], key[2])
            elif isinstance(kind, IndexInput):
                self._look_up(project, kind, key[1])
            elif isinstance(kind, IncludeInput):
                seeing.add(key[1])
            elif kind in TRAITS:
                self._read(project, TRAITS[kind], key[2], key[3] if len(key) > 3 else "")
            elif kind is _HELD:
                for word in key[3]:
                    self._read(project, WORD, key[2], word)
            elif self._found is not None and not isinstance(kind, Input):
                self._found[facts.question_of(project, key)] = _fact(project, key)
                self.add_files(project, facts.sources_in((key, project.get(key))))
        self.add_files(project, seeing.union(*map(project.headers, seeing)))
        return bool(keys)

    def add_files(self, project: Project, sources: Iterable[Source]) -> None:
        for source in sources:
            self._read(project, DIRECTIVES, source, "")

    def dependencies(self, project: Project) -> Dependencies:
        numbers, fingerprints = array("I", map(number, self._indexed)), list[bytes]()
        for path in self.files - {self._own}:
            seed = _seed(project, path)
            if path in self._inputs:
                view, source, inputs = self._inputs[path]
                numbers.extend([number(kind.name + word, seed) for kind, word in inputs if kind is not DIRECTIVES])
                fingerprints.append(fingerprint(view, source, inputs, seed))
            else:
                fingerprints.append(_unopened(seed))
        return Dependencies(
            frozenset(self.files), frozenset(self._searched), b"".join([numbers.tobytes(), *fingerprints])
        )

    def _read(self, project: Project, kind: FileInput, source: Source, word: str) -> None:
        if source.path not in self._inputs:
            self._inputs[source.path] = project, source, set()
        self._inputs[source.path][2].add((kind, word))
        if kind is not DECLARED:  # A search for a definition also asks each file that only calls the function.
            self.files.add(source.path)

    def _look_up(self, project: Project, kind: IndexInput, word: str) -> None:
        self._indexed.add(word)
        if kind is SEARCH:
            self._searched.add(word)
            self.files.update(project.words.paths(word))
        elif kind is DEFINITION:
            self._searched.add(word + DEFINED)
            self.files.update([piece.source.path for piece in defining(project, word)])


class Edited:
    """The new version of a file, against which the `Dependencies.inputs` of stored results are held."""

    def __init__(self, project: Project, source: Source, old_words: Iterable[int]) -> None:
        """`old_words` are the earlier version's `word_numbers`. Raises `LimitExceeded`.

        The modules that define traits must have been imported.
        """
        self._project = project
        self._source = source
        self._seed = _seed(project, source.path)
        self._new_or_gone = word_numbers(source.data).symmetric_difference(old_words)
        self._inputs: dict[int, list[tuple[FileInput, str]]] = {}
        for kind in FILE_INPUTS:
            for word in kind.words(source):
                self._inputs.setdefault(number(kind.name + word, self._seed), []).append((kind, word))

    def reads_the_same(self, stored: bytes) -> bool:
        numbers = memoryview(stored).cast("I")
        if not self._new_or_gone.isdisjoint(numbers):
            return False
        if _unopened(self._seed) in stored:
            return True
        inputs = [each for known in self._inputs.keys() & numbers for each in self._inputs[known]]
        return fingerprint(self._project, self._source, inputs, self._seed) in stored


def word_numbers(data: bytes) -> set[int]:
    """Returns the `number` of each word for which the index lists a file."""
    return set(map(crc32, map(str.encode, vocabulary(without_tables(data)))))


def asked_again(project: Project, question: str) -> Fact:
    return _fact(project.on(CUDA), facts.key_of(project.on(CUDA), question))


def _seed(project: Project, path: str) -> int:
    """Sets one file's numbers apart from another's. It is the same in a clone."""
    return number(path.removeprefix(project.host.root))


def _unopened(seed: int) -> bytes:
    """The fingerprint of a file that a search has listed, and of which nothing was read."""
    return digest(b"%d" % seed)


@query
def _fact(project: Project, key: Key) -> Fact:
    answer, reading = facts.spelled(project, project.get(key)), Reading(None)
    reading.add(project, key)
    reading.add_files(project, facts.sources_in(key))
    return Fact(answer, reading.dependencies(project))
