"""Keeps a process's memory within bounds, and decides what forked workers inherit."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from cuda_lsp.workspace.disk import total_size
from cuda_lsp.workspace.languages import is_python
from cuda_lsp.workspace.process import are_blas_threads_forbidden
from cuda_lsp.workspace.workspace import Workspace

FORKS = sys.platform == "linux"
"""Whether workers are forked, and so start with the analysis imported, the build files read and the project indexed."""
_MAX_OBJECTS = 1_600_000
"""The analysis keeps what it has learned, for the next file. This many objects take about 230 MB, and
one file may need 100 MB more."""
_ROOMS, _MOST_ROOMS_EACH = 6, 3
"""Fewer workers than `_ROOMS` share as many rooms among them. Each new worker must parse and run shared code again."""
_FILES_FOR_A_COUNT = 8
"""Counting the objects takes about as long as loading a header."""
_LOADED_LATE = (
    "cuda_lsp.engine.check",
    "cuda_lsp.rules.kernel.run",
    "cuda_lsp.rules.kernel.fit",
    "cuda_lsp.rules.host.run",
    "cuda_lsp.rules.preconditions.alarms",
)

Loaded = dict[tuple[str, str], frozenset[str]]
"""The files in memory, by root and path, each with the names that have been looked up there."""


class Room:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._objects_at_start = sys.getallocatedblocks()
        self._rooms = 1.0

    def suffices_for(self, path: str, share: float = 1) -> bool:
        """Whether a file fits beside what earlier ones have left. A byte makes one object at most."""
        held = self._held()
        return held + min(total_size([path]), held) <= _MAX_OBJECTS * self._rooms * share

    def clear_for(self, path: str) -> None:
        """This is slow. A forked worker rather ends, which gives its memory back at once."""
        if not self.suffices_for(path):
            self._workspace.release(everything=False)
            if not self.suffices_for(path, share=0.75):
                self._workspace.release(everything=True)

    def prepare(self, paths: Sequence[str], workers: int) -> None:
        """Does what every worker would, once and before they are forked."""
        workspace, self._rooms = self._workspace, min(max(1, _ROOMS / workers), _MOST_ROOMS_EACH)
        for module in _LOADED_LATE:
            import_module(module)
        if are_blas_threads_forbidden():  # Otherwise the process is not ours, and each worker sees to it.
            import_module("numpy")
        for root, path in {workspace.layout.root(path): path for path in paths if not is_python(path)}.items():
            with suppress(Exception):  # A worker will meet the same error, and report it.
                workspace.settings(path)
                workspace.project_at(root).index_all()
        workspace.texts.release()
        self._objects_at_start = sys.getallocatedblocks()

    def loaded(self) -> Loaded:
        projects = [(root, project) for root, project in self._workspace.projects.items() if root]
        return {(root, path): names for root, project in projects for path, names in project.loaded().items()}

    def preload(self, one: Loaded, other: Loaded) -> None:
        """Loads what two workers both needed, for those that are forked from now on. It takes up to half their room."""
        for count, (root, path) in enumerate(sorted(one.keys() & other.keys())):
            if count % _FILES_FOR_A_COUNT == 0 and self._held() > _MAX_OBJECTS * self._rooms / 2:
                break
            with suppress(Exception):
                self._workspace.project_at(root).preload(path, one[root, path] & other[root, path])

    def _held(self) -> int:
        return sys.getallocatedblocks() - self._objects_at_start
