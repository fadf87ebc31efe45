"""Finds and reads cuda-lsp.toml, or [tool.cuda-lsp] in pyproject.toml. The nearest one wins."""

import os
from collections.abc import Callable

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.config_files import ConfigFiles
from cuda_lsp.workspace.disk import FileError
from cuda_lsp.workspace.globs import Globs
from cuda_lsp.workspace.options import Options, SettingsError, validate
from cuda_lsp.workspace.roots import ancestors

_OUR_TABLE = regex(r"""(?m)^\s*(?:\[\s*)?(?:tool\s*\.\s*)?["']?cuda-lsp["']?\s*[.\]=]""")


class SettingsFile:
    """One layer of options, with the folder that its paths and patterns are relative to."""

    def __init__(self, source: str, folder: str, options: Options, error: str = "") -> None:
        self.source = source
        self.folder = folder
        self.options = options
        self.error = error
        """What is wrong with the file. `options` are then the last good ones."""
        self.exclude = self._globs(*options.get("exclude", ()))
        self.per_path_ignores = [
            (self._globs(pattern), rules) for pattern, rules in options.get("per-path-ignores", {}).items()
        ]

    def _globs(self, *patterns: str) -> Globs:
        return Globs(self.folder, (pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns))


class SettingsFiles:
    def __init__(
        self, files: ConfigFiles, last_good: dict[str, Options], report: Callable[[str], None], *, rule_names: bool
    ) -> None:
        self._files = files
        self._last_good = last_good
        self._report = report
        self._rule_names = rule_names
        self._own: dict[str, SettingsFile | None] = {}
        self._nearest: dict[str, SettingsFile | None] = {}

    def nearest(self, folder: str) -> SettingsFile | None:
        if folder not in self._nearest:
            self._nearest[folder] = next(filter(None, map(self.own, ancestors(folder))), None)
        return self._nearest[folder]

    def own(self, folder: str) -> SettingsFile | None:
        if folder not in self._own:
            self._own[folder] = self._load(folder, "cuda-lsp.toml") or self._load(folder, "pyproject.toml")
        return self._own[folder]

    def _load(self, folder: str, name: str) -> SettingsFile | None:
        path = os.path.join(folder, name)
        try:
            table = self._table(path)
            if table is None:
                return None
            self._last_good[path] = validate(table, path, rule_names=self._rule_names)
        except SettingsError as error:
            self._report(str(error))
            return SettingsFile(path, folder, self._last_good.get(path, {}), str(error))
        return SettingsFile(path, folder, self._last_good[path])

    def _table(self, path: str) -> object:
        shared = path.endswith("pyproject.toml")
        try:
            text = self._files.read(path)
        except FileError as error:
            if shared:
                return None
            raise SettingsError(f"{path}: {error}") from None
        if text is None or (shared and not ("cuda-lsp" in text and _OUR_TABLE.search(text))):
            return None
        import tomllib

        try:
            table = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise SettingsError(f"{path}: not valid TOML: {error}") from None
        if not shared:
            return table
        tools = table.get("tool")
        return tools.get("cuda-lsp") if isinstance(tools, dict) else None
