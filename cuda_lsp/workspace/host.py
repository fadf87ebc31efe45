"""Gives the core one project's files."""

import os
from collections.abc import Sequence
from typing import Protocol

from cuda_lsp.settings import Settings
from cuda_lsp.syntax.text import LineIndex
from cuda_lsp.workspace.languages import is_python, script_of_program
from cuda_lsp.workspace.layout import DiskView
from cuda_lsp.workspace.texts import Texts


class Surroundings(Protocol):
    """What all projects share. The workspace replaces these parts when settings or build files change."""

    texts: Texts
    layout: DiskView
    missed: set[str]
    sought: set[str]

    def settings(self, path: str) -> Settings: ...


class ProjectFiles:
    def __init__(self, root: str, workspace: Surroundings) -> None:
        self.root = root
        self._workspace = workspace

    def read(self, path: str) -> bytes | None:
        if (data := self._workspace.texts.get(path)) is None:
            self._workspace.missed.add(path)
        return data

    def is_file(self, path: str) -> bool:
        if path in self._workspace.texts.buffers or os.path.isfile(path):
            return True
        self._workspace.missed.add(path)
        return False

    def note_search(self, name: str) -> None:
        self._workspace.sought.add(name)

    def line_in_script(self, path: str, offset: int) -> str | None:
        if not script_of_program(path):
            return None
        texts = self._workspace.texts
        part, start, _ = texts.spelled(path, offset, offset)
        return f"{texts.name_of(part)}:{LineIndex(texts.read(part)).position(start)[0] + 1}"

    def sources(self) -> Sequence[str]:
        return self._workspace.layout.project_tree(self.root).files

    def settings(self, path: str) -> Settings:
        return self._workspace.settings(path)


class EmbeddedFiles(ProjectFiles):
    """The programs in scripts. Each is compiled alone, so it sees no file but those that it includes."""

    def read(self, path: str) -> bytes | None:
        return None if is_python(path) else super().read(path)

    def sources(self) -> Sequence[str]:
        return ()
