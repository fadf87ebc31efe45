"""Finds and reads cuda-lsp.toml, or [tool.cuda-lsp] in pyproject.toml. The nearest one wins."""

import os
from collections.abc import Callable, Sequence
from functools import cache

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.config_files import ConfigFiles
from cuda_lsp.workspace.disk import FileError
from cuda_lsp.workspace.globs import Globs
from cuda_lsp.workspace.options import Mistake, Options, SettingsError, sift
from cuda_lsp.workspace.roots import ancestors

NAMES = ("cuda-lsp.toml", "pyproject.toml")
_OUR_TABLE = regex(r"""(?m)^\s*(?:\[\s*)?(?:tool\s*\.\s*)?["']?cuda-lsp["']?\s*[.\]=]""")


class SettingsFile:
    """One layer of options, with the folder that its paths and patterns are relative to."""

    def __init__(self, source: str, folder: str, options: Options, mistakes: Sequence[Mistake] = ()) -> None:
        self.source = source
        self.folder = folder
        self.options = options
        self.mistakes = tuple(mistakes)
        """If there are any, `options` are the last good ones, or else those that are valid."""
        self.error = f"{source}: {mistakes[0].text}" if mistakes else ""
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
        self.own = cache(self._own)
        self.nearest = cache(self._nearest)

    def _nearest(self, folder: str) -> SettingsFile | None:
        return next(filter(None, map(self.own, ancestors(folder))), None)

    def _own(self, folder: str) -> SettingsFile | None:
        return next(filter(None, (self._load(folder, name) for name in NAMES)), None)

    def _load(self, folder: str, name: str) -> SettingsFile | None:
        path = os.path.join(folder, name)
        try:
            table = self._table(path)
            if table is None:
                return None
            valid, mistakes = sift(table, rule_names=self._rule_names)
        except SettingsError as error:
            valid, mistakes = {}, [Mistake(str(error))]
        if not mistakes:
            self._last_good[path] = valid
        file = SettingsFile(path, folder, self._last_good.get(path, valid), mistakes)
        if mistakes:
            self._report(file.error)
        return file

    def _table(self, path: str) -> object:
        shared = path.endswith("pyproject.toml")
        try:
            text = self._files.read(path)
        except FileError as error:
            if shared:
                return None
            raise SettingsError(str(error)) from None
        if text is None or (shared and not ("cuda-lsp" in text and _OUR_TABLE.search(text))):
            return None
        import tomllib

        try:
            table = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise SettingsError(f"not valid TOML: {error}") from None
        if not shared:
            return table
        tools = table.get("tool")
        return tools.get("cuda-lsp") if isinstance(tools, dict) else None
