"""Keeps the text of files that are not the project's own, such as ignored and outside ones, out of the cache."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from cuda_lsp.api.manual.language import KEYWORDS
from cuda_lsp.batch.results import Outcome
from cuda_lsp.project.word_index import WordIndex
from cuda_lsp.syntax.lexer import words
from cuda_lsp.workspace.workspace import Workspace

_QUOTED = re.compile(r"`([^`]*)`")
_DIRECTIVE = re.compile(r"#\w+")


class Privacy:
    def __init__(self, workspace: Workspace, root: str) -> None:
        self._workspace = workspace
        self._root = root
        self._private_words = WordIndex()

    @cached_property
    def public(self) -> set[str]:
        """The files that a walk of the project finds, less the links that lead to any others."""
        tree = self._workspace.layout.project_tree(self._root)
        own, real_root = {*tree.files, *tree.scripts} - tree.links, os.path.realpath(self._root)
        return own | {link for link in tree.links if self._root + os.path.realpath(link).removeprefix(real_root) in own}

    def would_leak(self, outcome: Outcome) -> bool:
        """Whether a result has a place in a private file, or quotes a name that only such files hold."""
        read = set(outcome.files).union(*(fact.dependencies.files for fact in (outcome.facts or {}).values()))
        if not (private := read - self.public):
            return False
        if not private.isdisjoint({outcome.path}.union(*(each.paths for each in outcome.diagnostics))):
            return True
        code = _DIRECTIVE.sub("", " ".join(_code_in(outcome)))
        names = words(code.encode(errors="replace")) - KEYWORDS - self._words_of(outcome.path)
        for path in private if names else ():
            if path not in self._private_words:
                self._private_words.add(path, self._words_of(path))
        search = self._workspace.project_at(self._root).search_paths
        return any(self._private_words.holders(name) and self.public.isdisjoint(search(name)) for name in names)

    def _words_of(self, path: str) -> set[str]:
        return words(self._workspace.texts.get(path) or b"")


def _code_in(outcome: Outcome) -> Iterator[str]:
    """Yields the code that is stored with a result, and may come from another file than its own."""
    yield from outcome.facts or ()
    for each in outcome.diagnostics:
        titles, edits = ([each.fix.title], each.fix.edits) if each.fix else ([], ())
        yield from _QUOTED.findall(" ".join([each.message, *titles, *(note.message for note in each.related)]))
        yield from (each.identity.function, *(edit.text for edit in edits))
