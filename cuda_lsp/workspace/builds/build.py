"""Asks one project's build files, in order of how well they know."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from cuda_lsp.gpu.targets import Target
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.cmake import Scope, Value
from cuda_lsp.workspace.builds.cmake_presets import TORCH_LIST, initial_variables
from cuda_lsp.workspace.builds.flags import Flags, recognised_targets
from cuda_lsp.workspace.builds.scripts import MAKEFILES, makefile_text, python_text, script_targets
from cuda_lsp.workspace.config_files import ConfigFiles, build_folders
from cuda_lsp.workspace.roots import ancestors

if TYPE_CHECKING:
    from cuda_lsp.workspace.builds.compile_commands import Database

Found = tuple[tuple[Target, ...], str]
"""Targets, and where they came from."""

_NAMED_TARGET = regex(r"(?i)(?<![a-z0-9])sm_?(\d{2,3}[af]?)(?![a-z0-9])")


class Build:
    def __init__(self, root: str, files: ConfigFiles, report: Callable[[str], None]) -> None:
        self._root = root
        self._files = files
        self._report = report
        self._scopes: dict[str, Scope] = {}
        self._scripts: dict[str, list[tuple[Found, Found]]] = {}

    def flags(self, path: str) -> tuple[Flags, str]:
        """What the compilation database has for a file, and that database's name."""
        if self._database is None:
            return Flags(), ""
        database, name = self._database
        return database.flags(path), name

    def targets(self, path: str) -> Found:
        return next((found for found in self._candidates(path) if found[0]), ((), ""))

    def named_targets(self, path: str) -> Found:
        """The architecture that a file is named for, as `gemm_sm100.cuh` and `sm90/gemm.cuh` are."""
        *folders, name = os.path.relpath(path, self._root).split(os.sep)
        if targets := recognised_targets(_NAMED_TARGET.findall(name)):
            return targets, "the file's name"
        named = [found[1] for folder in folders if (found := _NAMED_TARGET.fullmatch(folder))]
        return recognised_targets(named[-1:]), "the folder's name"

    def _candidates(self, path: str) -> Iterator[Found]:
        flags, name = self.flags(path)
        yield flags.targets, name
        folders = list(ancestors(os.path.dirname(path), self._root))
        scopes = [self._scope(folder) for folder in reversed(folders)][::-1]
        owner = next((scope for scope in scopes if scope.lists(path)), None)
        owner = owner or next((scope for scope in scopes if scope.builds_anything), scopes[0])
        for scope in (owner, scopes[0]):
            targets, origin = scope.architectures(path)
            yield targets, self._name(origin)
        yield self._found(scopes[0].flags)
        scripts = [script for folder in folders for script in self._scripts_in(folder)]
        yield from (from_flags for from_flags, _ in scripts)
        yield recognised_targets([os.environ.get(TORCH_LIST, "")]), TORCH_LIST
        yield self._found(scopes[0].variables.get(TORCH_LIST))
        yield from (from_list for _, from_list in scripts)

    def _scope(self, folder: str) -> Scope:
        """The parent's scope must have been asked for first."""
        if folder not in self._scopes:
            parent = self._scopes.get(os.path.dirname(folder))
            parent = parent or Scope(self._files, initial_variables(self._files, self._root, self._build_folders))
            self._scopes[folder] = parent.subfolder(folder)
        return self._scopes[folder]

    def _scripts_in(self, folder: str) -> list[tuple[Found, Found]]:
        if folder not in self._scripts:
            self._scripts[folder] = []
            for name in (*MAKEFILES, "setup.py"):
                if self._files.text(folder, name):
                    read = makefile_text if name in MAKEFILES else python_text
                    from_flags, from_list = script_targets(read(self._files, folder, name))
                    origin = self._name(os.path.join(folder, name))
                    self._scripts[folder].append(((from_flags, origin), (from_list, origin)))
        return self._scripts[folder]

    def _found(self, value: Value | None) -> Found:
        return (recognised_targets(value.words), self._name(value.origin)) if value else ((), "")

    def _name(self, path: str) -> str:
        return path and os.path.relpath(path, self._root).replace(os.sep, "/")

    @cached_property
    def _build_folders(self) -> list[str]:
        return build_folders(self._root)

    @cached_property
    def _database(self) -> "tuple[Database, str] | None":
        for folder in (self._root, *self._build_folders):
            path = os.path.join(folder, "compile_commands.json")
            if text := self._files.text(path):
                from cuda_lsp.workspace.builds.compile_commands import Database

                try:
                    return Database(path, text, self._files), self._name(path)
                except (ValueError, RecursionError) as error:
                    self._report(f"{path}: left unused, as it is no compilation database: {error}")
        return None
