"""Tells whether a stored result outlasts the changes since it was found."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib import import_module

from cuda_lsp.batch.details import Details
from cuda_lsp.batch.snapshot import State
from cuda_lsp.batch.stored import unpacked
from cuda_lsp.project.edits import changed_inputs
from cuda_lsp.syntax.lexer import DEFINED, vocabulary
from cuda_lsp.syntax.limits import LimitExceeded
from cuda_lsp.syntax.source import Source
from cuda_lsp.workspace.disk import FileError
from cuda_lsp.workspace.encodings import NotText, decode
from cuda_lsp.workspace.texts import Texts


class Changes:
    def __init__(
        self,
        paths: Mapping[int, str],
        reconfigured: Mapping[int, str],
        states: Mapping[str, State],
        wanted: set[str],
        texts: Texts,
        details: Details,
    ) -> None:
        """`paths` are the files that have changed, by number, and `wanted` all the words that results searched for.

        The files that are `reconfigured` have other settings, so anything in them may now mean something else.
        """
        self._paths = {**paths, **reconfigured}
        self._states = states
        self._texts = texts
        self._details = details
        self._inputs: dict[int, set[int] | None] = dict.fromkeys(reconfigured)
        self._holders: dict[str, list[int]] = {}
        for number, path in paths.items() if wanted else ():
            for word in self._words_in(path, wanted):
                self._holders.setdefault(word, []).append(number)

    def spare(self, reader: str, files: str, words: Collection[str]) -> bool:
        """Whether a result or a fact with these dependencies stands."""
        read = self._paths.keys() & unpacked(files)
        if not all(read.issuperset(self._holders[word]) for word in self._holders.keys() & words):
            return False
        changes = map(self._changed_inputs, read)
        return all(inputs is not None and self._details.has_read_none(reader, inputs) for inputs in changes)

    def _changed_inputs(self, number: int) -> set[int] | None:
        if number not in self._inputs:
            path, self._inputs[number] = self._paths[number], None
            import_module("cuda_lsp.rules.registry")  # Whoever reads a trait also defines it.
            if path in self._states and (old := self._details.text(self._states[path][1])) is not None:
                with suppress(FileError, NotText, LimitExceeded):
                    versions = Source(path, decode(old).data), Source(path, self._texts.read(path))
                    self._inputs[number] = changed_inputs(*versions)
        return self._inputs[number]

    def _words_in(self, path: str, wanted: set[str]) -> set[str]:
        found: set[str] = set()
        with suppress(FileError, LimitExceeded):  # A search would pass over such a file too.
            words = vocabulary(data := self._texts.read(path))
            found |= words & wanted
            source = Source(path, data)
            for name in (word for word in words if word + DEFINED in wanted):
                if any(piece.may_define for piece in source.declarations.of(name)):
                    found.add(name + DEFINED)
        return found
