"""Searches the files of a project that are not C++ by their suffix. They are in no index, so each is read."""

import os
from contextlib import suppress

from cuda_lsp.workspace.disk import FileError, entries, read_bytes
from cuda_lsp.workspace.languages import is_notebook, is_source
from cuda_lsp.workspace.workspace import Workspace

_MOST_BYTES = 2**20
"""A larger file is data, unless it is a notebook."""


class OtherFiles:
    def __init__(self, workspace: Workspace, root: str) -> None:
        self._texts = workspace.texts
        self._tree = workspace.layout.project_tree(root)

    def holding(self, text: str) -> dict[str, bytes]:
        """The text files that contain some text, with their unsaved changes. What git ignores is left out."""
        wanted, found = text.encode(), {}
        for folder, ignores in self._tree.folders.items():
            for path in (entry.path for entry in entries(folder) if entry.is_file(follow_symlinks=False)):
                with suppress(FileError):
                    if not is_source(path) and wanted in self._raw(path) and not ignores.ignores(path, False):
                        found[path] = self._texts.read(path)
        return found

    def links(self) -> dict[str, str]:
        return {path: os.path.realpath(path) for path in self._tree.links}

    def _raw(self, path: str) -> bytes:
        if path in self._texts.buffers or is_notebook(path):
            return self._texts.read(path)
        return read_bytes(path, _MOST_BYTES)
