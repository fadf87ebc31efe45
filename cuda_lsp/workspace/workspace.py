"""The files, buffers and settings of any number of projects. Both front ends check through it."""

import gc
import os
import time
from collections.abc import Iterable, Set
from typing import TYPE_CHECKING

from cuda_lsp import switches
from cuda_lsp.findings import Finding, Report
from cuda_lsp.settings import Settings
from cuda_lsp.workspace.disk import FileError
from cuda_lsp.workspace.host import EmbeddedFiles, ProjectFiles
from cuda_lsp.workspace.languages import is_embedded, is_python, is_source, script_of_program
from cuda_lsp.workspace.layout import DiskView
from cuda_lsp.workspace.options import Options
from cuda_lsp.workspace.roots import MARKERS, is_inside
from cuda_lsp.workspace.texts import Texts
from cuda_lsp.workspace.tree import VISUAL_STUDIO_SUFFIX

if TYPE_CHECKING:  # The analysis is imported on first use: a run that the cache answers never needs it.
    from cuda_lsp.engine.staged import StagedCheck
    from cuda_lsp.project.dependencies import Dependencies, Facts
    from cuda_lsp.project.project import Project
    from cuda_lsp.workspace.configuration import SettingsResolver
    from cuda_lsp.workspace.scripts import Scripts

_EMBEDDED = ""
"""In the place of a root, for the one project that holds the programs of all scripts."""
_LAYOUT_FILES = frozenset({*MARKERS, ".gitignore", "CMakeCache.txt", "cuda-lsp.toml"})


class Workspace:
    """Not thread-safe. Paths are absolute and normalised, and need not be on disk."""

    def __init__(self, overrides: Options | None = None, *, from_flags: bool = False) -> None:
        """`overrides` have passed `options.validate`, and win over settings files."""
        self.texts = Texts()
        self.missed: set[str] = set()
        """The files that the core looked for in vain."""
        self.sought: set[str] = set()
        """The names of the headers that it looked for all over a project."""
        self._overrides = overrides or {}
        self._from_flags = from_flags
        self._folders: tuple[str, ...] = ()
        self._last_good: dict[str, Options] = {}
        self._messages: dict[str, bool] = {}
        self.projects: dict[str, Project] = {}
        """By root."""
        self._configuration: SettingsResolver | None = None
        self._twin: Workspace | None = None
        self._more_rules: frozenset[str] = frozenset()
        self._reload()

    def configure(self, overrides: Options) -> None:
        if overrides != self._overrides:
            self._overrides = overrides
            self._reload()

    def set_folders(self, folders: Iterable[str]) -> None:
        """The roots for files that have no marked project above them."""
        self._folders = tuple(folders)
        self._reload()

    def set_buffer(self, path: str, data: bytes | None) -> None:
        """Use `data`, in UTF-8, in place of what is on disk; with None, go back to the disk."""
        if self.texts.buffers.get(path) == data:
            return
        self.texts.forget(path)
        if data is None:
            del self.texts.buffers[path]
        else:
            self.texts.buffers[path] = data
        self._text_changed(path)

    def file_changed(self, path: str) -> None:
        """A file or folder was created, changed or deleted on disk."""
        if self._twin:
            self._twin.file_changed(path)
        self.texts.forget(path)
        is_layout = os.path.basename(path) in _LAYOUT_FILES or path.endswith(VISUAL_STUDIO_SUFFIX)
        if is_layout or path in self.layout.files.consulted:
            self._reload()
            return
        for root, project in self.projects.items():
            if self._changes_listing(root, path):
                self.layout.forget_listing(root)
                if is_source(path):
                    project.forget_listing()
                else:
                    self.texts.forget_all()
                    project.reset()
        if path not in self.texts.buffers:
            self._text_changed(path)

    def release(self, everything: bool) -> None:
        """Give back the memory of the results, or of the texts too. Only the speed of later checks changes."""
        for project in self.projects.values():
            if everything:
                project.forget_texts()
            else:
                project.forget_results()
        self._twin = None
        self.texts.release()
        gc.collect()

    def forget_projects(self) -> None:
        """Start the analysis afresh."""
        self.projects.clear()
        self.texts.sheets.clear()
        self._twin = None

    @property
    def has_complained(self) -> bool:
        """Of a settings file or a build file."""
        return bool(self._messages)

    def take_messages(self) -> list[str]:
        """What has been found wrong with settings and build files since the last call."""
        new = [message for message, taken in self._messages.items() if not taken]
        self._messages.update(dict.fromkeys(new, True))
        return new

    @property
    def configuration(self) -> "SettingsResolver":
        if self._configuration is None:
            from cuda_lsp.workspace.configuration import SettingsResolver

            self._configuration = SettingsResolver(
                self.layout, self._last_good, self._report, from_flags=self._from_flags
            )
        return self._configuration

    def configured(self) -> Set[str]:
        """The files whose settings have been worked out."""
        return self._configuration.paths if self._configuration else frozenset()

    @property
    def scripts(self) -> "Scripts":
        from cuda_lsp.workspace.scripts import Scripts

        return Scripts(self.texts, self.project)

    def settings(self, path: str) -> Settings:
        given = self.configuration.resolve(script_of_program(path) or self.texts.notebook_of(path) or path).settings
        if not self._more_rules or given.rules is None:
            return given
        added = self._more_rules - given.rules
        return given._replace(rules=given.rules | added, unselected=given.unselected | added)

    def project(self, path: str) -> "Project":
        """The file's project, as the first of the file's platforms reads it."""
        from cuda_lsp.project.targets import views_of

        project = self.project_at(_EMBEDDED if is_embedded(path) else self.layout.root(path))
        return project if is_python(path) else views_of(project, path).projects[0]

    def project_at(self, root: str) -> "Project":
        if root not in self.projects:
            from cuda_lsp.project.project import Project

            self.projects[root] = Project((EmbeddedFiles if root == _EMBEDDED else ProjectFiles)(root, self))
            if root == _EMBEDDED:
                self.projects[root].keep_fixes_in_file(True)
        return self.projects[root]

    def wants(self, path: str) -> bool:
        """Whether a file holds CUDA or Kokkos code, and is not excluded."""
        return not self.layout.is_excluded(path) and self.texts.holds_cuda(path)

    def staged(self, path: str) -> "StagedCheck":
        """What `check` takes, to put the deep checks off."""
        if is_python(path):
            from cuda_lsp.workspace.scripts import StagedScriptCheck

            return StagedScriptCheck(path, self.scripts)
        from cuda_lsp.engine.staged import StagedCheck

        return StagedCheck(path)

    def check(self, path: str, staged: "StagedCheck | None" = None) -> Report:
        """Runs every check. With `staged` it runs only the quick ones, and takes the deep findings from there."""
        from cuda_lsp.engine.check import check_file

        try:
            self.texts.read(path)
        except FileError as error:
            return Report(problems=(str(error),))
        if switches.chosen(switches.DUMP):
            self.configuration.dump(path)
        start = time.perf_counter()
        if staged:
            report = staged.report(self.project(path))
        else:
            report = self.scripts.check(path) if is_python(path) else check_file(self.project(path), path)
        switches.dump("timing", f"{path}: {(time.perf_counter() - start) * 1000:.1f} ms")
        return report._replace(findings=tuple(map(self._with_harmless_fixes, report.findings)))

    def dependencies(self, path: str, facts: "Facts | None" = None) -> "Dependencies":
        """What the last `check` of a file read. If `facts` is given, the facts about its project are put there."""
        from cuda_lsp.engine.check import dependencies

        return self.scripts.dependencies(path) if is_python(path) else dependencies(self.project(path), path, facts)

    def with_rules(self, rules: frozenset[str]) -> "Workspace":
        """A twin with the same buffers, in which some more rules run. It is kept until the settings change."""
        if self._twin is None or self._twin._more_rules != rules:
            self._twin = Workspace(self._overrides, from_flags=self._from_flags)
            self._twin._more_rules, self._twin._last_good = rules, dict(self._last_good)
            self._twin.set_folders(self._folders)
        self._twin.texts.cells = self.texts.cells
        for path in {*self.texts.buffers, *self._twin.texts.buffers}:
            self._twin.set_buffer(path, self.texts.buffers.get(path))
        return self._twin

    def _with_harmless_fixes(self, finding: Finding) -> Finding:
        """Of the files on disk, only C, C++ and Python are edited. Whoever hands us a buffer has said what it holds."""
        if not finding.fixes:
            return finding
        paths = {edit.path for fix in finding.fixes for edit in fix.edits}
        closed = {path for path in paths if not (is_source(path) or is_python(path) or path in self.texts.buffers)}
        return finding._replace(fixes=tuple(f for f in finding.fixes if closed.isdisjoint(e.path for e in f.edits)))

    def _reload(self) -> None:
        self.layout = DiskView(self._overrides, self._folders, self._last_good, self._report)
        self._configuration = self._twin = None
        self._messages = {message: False for message, taken in self._messages.items() if not taken}
        for project in self.projects.values():
            project.reset()

    def _report(self, message: str) -> None:
        self._messages.setdefault(message, False)

    def _text_changed(self, path: str) -> None:
        if switches.disabled("incremental"):
            self.projects.clear()
        # What has changed in a script is found out when it is next asked for.
        for project in () if is_python(path) else self.projects.values():
            project.changed(path)

    def _changes_listing(self, root: str, path: str) -> bool:
        if root != _EMBEDDED and not is_inside(path, root):
            return False
        if (tree := self.layout.listed(root)) is None:
            return path in self.missed and os.path.exists(path)
        if is_source(path):
            listed = path in tree.files
            return not os.path.lexists(path) if listed else os.path.lexists(path) and tree.would_list(path)
        holds_sources = any(is_inside(file, path) for file in tree.files)
        return holds_sources != (os.path.isdir(path) and (holds_sources or tree.would_list(os.path.join(path, "a.cu"))))
