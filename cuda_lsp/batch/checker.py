"""Checks one file, in this process or in a worker."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from cuda_lsp import switches
from cuda_lsp.batch.results import Outcome, shown
from cuda_lsp.batch.time_limit import OutOfTime, time_limit
from cuda_lsp.workspace.disk import total_size
from cuda_lsp.workspace.languages import is_python
from cuda_lsp.workspace.options import Options
from cuda_lsp.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cuda_lsp.project.dependencies import Facts

_MAX_OBJECTS = 1_600_000
"""The analysis keeps what it has learned, for the next file. This many objects take about 230 MB, and
one file may need 100 MB more."""
_LOADED_LATE = (
    "numpy",
    "cuda_lsp.engine.check",
    "cuda_lsp.rules.kernel.judge",
    "cuda_lsp.rules.kernel.fit",
    "cuda_lsp.rules.host.judge",
)


class Task(NamedTuple):
    """What is to be done with every file."""

    overrides: Options
    folders: Sequence[str] = ()
    nvcc: bool = False
    kernels: bool = False
    """Describe the kernels, instead of reporting findings."""


Loaded = dict[tuple[str, str], frozenset[str]]
"""The files that a checker has in memory, by root and path, each with the names that it has looked up there."""


class Checker:
    def __init__(self, task: Task, tells_dependencies: bool = True) -> None:
        self.task = task
        self.tells_dependencies = tells_dependencies
        """Only the cache needs them."""
        self.workspace = Workspace(task.overrides, from_flags=True)
        self.workspace.set_folders(task.folders)
        self._told: set[str] = set()
        self._objects_at_start = sys.getallocatedblocks()

    def __reduce__(self) -> tuple[type["Checker"], tuple[Task, bool]]:
        """Where there is no fork, each worker starts afresh."""
        return Checker, (self.task, self.tells_dependencies)

    def prepare(self, paths: Sequence[str]) -> None:
        """Does what every worker would, once and before they are forked."""
        for module in _LOADED_LATE:
            import_module(module)
        for root, path in {self.workspace.layout.root(path): path for path in paths if not is_python(path)}.items():
            with suppress(Exception):  # A worker will meet the same error, and report it.
                self.workspace.settings(path)
                self.workspace.project_at(root).index_all()
        self.workspace.texts.release()
        self._objects_at_start = sys.getallocatedblocks()

    def loaded(self) -> Loaded:
        projects = [(root, project) for root, project in self.workspace.projects.items() if root]
        return {(root, path): names for root, project in projects for path, names in project.loaded().items()}

    def preload(self, one: Loaded, other: Loaded) -> None:
        """Loads what two workers both needed, for those that are forked from now on. It takes up to half their room."""
        for root, path in sorted(one.keys() & other.keys()):
            if self._held() > _MAX_OBJECTS // 2:
                break
            with suppress(Exception):  # A worker will meet the same error, and report it.
                self.workspace.project_at(root).preload(path, one[root, path] & other[root, path])

    def _held(self) -> int:
        return sys.getallocatedblocks() - self._objects_at_start

    def has_room_for(self, path: str, most: int | None = None) -> bool:
        """Whether the memory that earlier files have left will do. A byte makes one object at most."""
        held = self._held()
        return held + min(total_size([path]), held) <= (_MAX_OBJECTS if most is None else most)

    def make_room_for(self, path: str) -> None:
        """This is slow. A forked worker rather ends, which gives its memory back at once."""
        if not self.has_room_for(path):
            self.workspace.release(everything=False)
            if not self.has_room_for(path, _MAX_OBJECTS * 3 // 4):
                self.workspace.release(everything=True)

    def check(self, path: str) -> Outcome:
        size = total_size([path])
        try:
            with time_limit(size):
                outcome = self._check(path)
        except OutOfTime as error:
            self.workspace.forget_projects()
            outcome = Outcome(path, errors=(f"{shown(path)}: not checked: {error}",))
        except Exception as error:
            if switches.disabled("fallback"):
                raise
            outcome = Outcome(path, errors=(f"{shown(path)}: internal error: {type(error).__name__}: {error}",))
        consulted = self.workspace.layout.files.consulted - self._told
        self._told |= consulted
        missed, self.workspace.missed = self.workspace.missed, set()
        sought, self.workspace.sought = self.workspace.sought, set()
        notices = (*outcome.notices, *(text for text in self.workspace.take_messages() if text not in outcome.errors))
        return outcome._replace(notices=notices, consulted=tuple(consulted), missed=tuple(missed), sought=tuple(sought))

    def _check(self, path: str) -> Outcome:
        if not self.workspace.texts.holds_cuda(path):
            return Outcome(path, files=(path,))
        if error := self.workspace.configuration.resolve(path).error:
            return Outcome(path, errors=(error,))
        from cuda_lsp.batch.locate import Locator

        findings, problems = self.workspace.check(path)
        errors = tuple(f"{shown(path)}: not checked{' in full' if findings else ''}: {why}" for why in problems)
        locator = Locator(self.workspace.texts)
        if problems:
            return Outcome(path, bool(findings), locator.diagnostics(findings), errors)
        facts: Facts = {}
        files, words, inputs = self.workspace.dependencies(path, facts) if self.tells_dependencies else ((), (), None)
        if self.task.kernels:
            from cuda_lsp.batch.kernels import kernel_outcome

            return kernel_outcome(self.workspace, path, self.task.nvcc)
        notices: tuple[str, ...] = ()
        if self.task.nvcc:
            from cuda_lsp.workspace.compiling import check_with_nvcc

            findings, notices = check_with_nvcc(self.workspace, path, findings, shown(path))
        outcome = Outcome(path, True, locator.diagnostics(findings), (), notices)
        return outcome._replace(files=tuple(files), words=tuple(words), facts=facts, inputs=inputs)
