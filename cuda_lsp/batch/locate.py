"""Turns the core's findings, which count bytes, into diagnostics."""

from collections.abc import Container, Sequence

from cuda_lsp.batch.results import (
    AnyLocation,
    CellLocation,
    Diagnostic,
    Location,
    RelatedLocation,
    Suggestion,
    TextChange,
)
from cuda_lsp.embedded.cells import Cell, cell_at, cells_of
from cuda_lsp.findings import Finding
from cuda_lsp.syntax.text import LineIndex
from cuda_lsp.workspace.identity import Code
from cuda_lsp.workspace.languages import is_notebook
from cuda_lsp.workspace.texts import Texts

_MAX_LINE = 240


class Locator:
    """For the findings of one check, while the texts stay as they were."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._indexes: dict[str, LineIndex] = {}
        self._cells: dict[str, list[Cell]] = {}

    def diagnostics(self, findings: Sequence[Finding], habits: Container[str] = ()) -> tuple[Diagnostic, ...]:
        codes = {path: Code(self._texts.read(path)) for path in {finding.path for finding in findings}}
        return tuple(self._diagnostic(finding, codes[finding.path], finding.rule in habits) for finding in findings)

    def place(self, path: str, start: int, end: int) -> AnyLocation:
        path, start, end = self._texts.spelled(path, start, end)
        index = self._index(path)
        (line, column), (end_line, end_column) = index.position(start), index.position(end)
        if cells := self._cells.get(path):
            cell = cell_at(cells, start)
            above = index.position(cell.start)[0] - 1
            return CellLocation(path, line - above, column + 1, end_line - above, end_column + 1, cell.number)
        return Location(path, line + 1, column + 1, end_line + 1, end_column + 1)

    def _diagnostic(self, finding: Finding, code: Code, habit: bool) -> Diagnostic:
        place = self.place(*finding[:3])
        fix = None
        if finding.fixes:
            title, safe, edits = finding.fixes[0]
            fix = Suggestion(title, safe, tuple(TextChange(self.place(*edit[:3]), edit.text) for edit in edits))
        related = tuple(RelatedLocation(self.place(*each[:3]), each.message) for each in finding.related)
        source, column = self._source(finding)
        return Diagnostic(
            *place[:5],
            finding.rule,
            finding.severity,
            finding.message,
            fix,
            related,
            source,
            column,
            code.identity(finding.function, finding.start, finding.end),
            place.cell if isinstance(place, CellLocation) else None,
            habit,
        )

    def _source(self, finding: Finding) -> tuple[str, int]:
        index = self._index(finding.path)
        number, column = index.position(finding.start)
        data = self._texts.read(finding.path)[index.line_start(number) : index.line_end(number)]
        line = data.decode(errors="replace")
        skipped = max(column - _MAX_LINE // 4, 0) if len(line) > _MAX_LINE else 0
        return line[skipped : skipped + _MAX_LINE], skipped + 1

    def _index(self, path: str) -> LineIndex:
        if path not in self._indexes:
            self._indexes[path] = LineIndex(data := self._texts.read(path))
            self._cells[path] = cells_of(data.decode("latin-1")) if is_notebook(path) else []
        return self._indexes[path]
