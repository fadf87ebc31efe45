"""What must be known before anything is checked: projects, their files and what is excluded. It imports little."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from cuda_lsp.workspace.config_files import ConfigFiles
from cuda_lsp.workspace.options import Options
from cuda_lsp.workspace.roots import Roots, is_crowded
from cuda_lsp.workspace.settings_files import SettingsFile, SettingsFiles
from cuda_lsp.workspace.tree import Tree

if TYPE_CHECKING:
    from cuda_lsp.workspace.baseline import BaselineFile


class DiskView:
    """A view of the disk at one time. After a change to settings or build files, make a new one."""

    def __init__(
        self, overrides: Options, folders: Sequence[str], last_good: dict[str, Options], report: Callable[[str], None]
    ) -> None:
        self.files = ConfigFiles()
        self._overrides = overrides
        # Rule names are left for when a file is checked, since knowing them means loading the whole analysis.
        self._settings_files = SettingsFiles(self.files, dict(last_good), report, rule_names=False)
        self._roots = Roots(lambda folder: self._settings_files.own(folder) is not None, folders)
        self.overrides = cache(lambda root: SettingsFile("", root, overrides))
        """The layer of the flags or the editor's settings, for a project's root."""
        self._baselines: dict[str, BaselineFile] = {}
        self._trees: dict[str, Tree] = {}
        self._excluded_folders: dict[tuple[str, str], bool] = {}

    def root(self, path: str) -> str:
        return self._roots.of_folder(os.path.dirname(path))

    def project_tree(self, root: str) -> Tree:
        if root not in self._trees:
            self._trees[root] = Tree(root, root, deep=not is_crowded(root))
        return self._trees[root]

    def tree(self, folder: str) -> Tree:
        root = self._roots.of_folder(folder)
        return self.project_tree(root) if folder == root and not is_crowded(root) else Tree(folder, root)

    def listed(self, root: str) -> Tree | None:
        """The project's tree, if it has been walked."""
        return self._trees.get(root)

    def forget_listing(self, root: str) -> None:
        self._trees.pop(root, None)

    def baseline_layer(self, path: str) -> SettingsFile | None:
        """The settings that name a file's baseline."""
        layers = self.overrides(self.root(path)), self._settings_files.nearest(os.path.dirname(path))
        return next((layer for layer in layers if layer and "baseline" in layer.options), None)

    def baseline_path(self, path: str) -> str | None:
        layer = self.baseline_layer(path)
        if layer is None or not layer.options["baseline"]:
            return None
        return os.path.normpath(os.path.join(layer.folder, os.path.expanduser(layer.options["baseline"])))

    def baseline(self, path: str) -> "BaselineFile | None":
        """For the editor: a file's baseline, which from now on counts as a settings file. Raises BaselineError."""
        if (found := self.baseline_path(path)) and found not in self._baselines:
            from cuda_lsp.workspace.baseline import BaselineFile

            self.files.exists(found)
            self._baselines[found] = BaselineFile.read(found)
        return self._baselines[found] if found else None

    def is_excluded(self, path: str, named: str = "") -> bool:
        """Whether the settings exclude a file or a folder above it. A `named` folder is wanted in any case."""
        return self._excludes(path, False) or self._is_excluded_folder(os.path.dirname(path), named)

    def _is_excluded_folder(self, folder: str, named: str) -> bool:
        unknown = []
        while (folder, named) not in self._excluded_folders and folder not in (named, os.path.dirname(folder)):
            unknown.append(folder)
            folder = os.path.dirname(folder)
        excluded = self._excluded_folders.get((folder, named), False)
        for below in reversed(unknown):
            excluded = self._excluded_folders[below, named] = excluded or self._excludes(below, True)
        return excluded

    def _excludes(self, path: str, is_folder: bool) -> bool:
        file = self._settings_files.nearest(os.path.dirname(path))
        if file and file.exclude.verdict(path, is_folder):
            return True
        return "exclude" in self._overrides and bool(self.overrides(self.root(path)).exclude.verdict(path, is_folder))
