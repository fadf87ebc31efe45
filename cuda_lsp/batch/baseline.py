"""Leaves out of a report the diagnostics that a baseline holds."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from cuda_lsp.batch.results import Diagnostic
from cuda_lsp.workspace.baseline import BaselineEntry, BaselineFile
from cuda_lsp.workspace.disk import FileError
from cuda_lsp.workspace.texts import Texts

if TYPE_CHECKING:
    from cuda_lsp.syntax.text import LineIndex
    from cuda_lsp.workspace.identity import Code


class Baseline:
    """All the baselines of one run. Its methods raise BaselineError."""

    def __init__(self, path_for: Callable[[str], str | None]) -> None:
        """`path_for` gives the baseline of a source, which may depend on the nearest settings file."""
        self._path_for = path_for
        self._read = cache(BaselineFile.read)
        self.since: Callable[[Sequence[Diagnostic], Texts], list[Diagnostic]] | None = None
        """With `--since`, this picks the diagnostics that the branch has added."""

    def load(self, sources: Iterable[str]) -> bool:
        """Reads those that some sources need, and returns whether there are any."""
        return bool([self._read(path) for path in set(map(self._path_for, sources)) if path])

    def new(self, diagnostics: Sequence[Diagnostic], texts: Texts) -> list[Diagnostic]:
        groups: dict[str | None, list[Diagnostic]] = {}
        for each in diagnostics:
            groups.setdefault(self._path_for(each.path), []).append(each)
        new = {
            each
            for path, group in groups.items()
            for each in (not_in(self._read(path), group, texts) if path else group)
        }
        return [each for each in (self.since(diagnostics, texts) if self.since else diagnostics) if each in new]


def entries(baseline: BaselineFile, diagnostics: Iterable[Diagnostic]) -> list[BaselineEntry]:
    return [baseline.entry(each.path, each.rule, each.identity) for each in diagnostics]


def not_in(baseline: BaselineFile, diagnostics: Sequence[Diagnostic], texts: Texts) -> list[Diagnostic]:
    @cache
    def read(path: str) -> "tuple[Code, LineIndex]":
        from cuda_lsp.syntax.text import LineIndex
        from cuda_lsp.workspace.identity import Code

        return Code(texts.read(path)), LineIndex(texts.read(path))

    def overlaps(index: int, entry: BaselineEntry) -> bool:
        at = diagnostics[index]
        try:
            code, lines = read(at.path)
        except FileError:
            return False
        start, end = lines.offset(at.line - 1, at.column - 1), lines.offset(at.end_line - 1, at.end_column - 1)
        return code.overlaps(start, end, entry.code, entry.context)

    return [diagnostics[index] for index in baseline.unmatched(entries(baseline, diagnostics), overlaps)]


def write_baseline(
    path: str, diagnostics: Iterable[Diagnostic], looked_at: Iterable[str], rules: Container[str] | None
) -> None:
    baseline = BaselineFile.read(path) if os.path.isfile(path) and os.path.getsize(path) else BaselineFile(path)
    baseline.write(entries(baseline, diagnostics), looked_at, rules)
