"""A script with the programs that it holds. In an editor, a notebook's script is spread over its open cells."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import TypeVar

from cuda_lsp.embedded.cells import cells_of, script_of
from cuda_lsp.embedded.extract import Extraction, extract
from cuda_lsp.findings import Edit, Finding, Related
from cuda_lsp.workspace.languages import may_embed_cuda, program_path

Span = TypeVar("Span", Edit, Related, Finding)


class Sheet:
    def __init__(self, path: str, parts: Sequence[tuple[str, bytes]]) -> None:
        """`parts` are the path and the text of the script's one file, or of each of its cells."""
        self.path = path
        self.parts = parts
        if [own for own, _ in parts] == [path]:
            self.data, self._starts = parts[0][1], [0]
        else:
            self.data = script_of(enumerate((text for _, text in parts), 1))
            self._starts = [cell.start for cell in cells_of(self.data.decode("latin-1"))]
        self.extraction = extract(self.data) if may_embed_cuda(self.data) else Extraction()
        self.programs = {program_path(path, number): each for number, each in enumerate(self.extraction.programs)}
        """By the path under which the engine reads each."""

    def range_of(self, part: str) -> range:
        """Where one of the parts lies in the script, its end included."""
        index = next(index for index, (path, _) in enumerate(self.parts) if path == part)
        return range(self._starts[index], self._starts[index] + len(self.parts[index][1]) + 1)

    def place(self, start: int, end: int) -> tuple[str, int, int]:
        """A range of the script, as one of the part in which it starts."""
        index = max(bisect_right(self._starts, start) - 1, 0)
        (path, text), base = self.parts[index], self._starts[index]
        return path, min(max(start - base, 0), len(text)), min(max(end - base, 0), len(text))

    def spelled(self, program: str, start: int, end: int) -> tuple[str, int, int]:
        """Returns the part, and the range in it, where a range of one of the programs is written."""
        return self.place(*self.programs[program].span(start, end))

    def moved(self, span: Span) -> Span:
        if span.path != self.path:
            return span
        path, start, end = self.place(span.start, span.end)
        return span._replace(path=path, start=start, end=end)

    def moved_finding(self, finding: Finding) -> Finding:
        fixes = tuple(fix._replace(edits=tuple(map(self.moved, fix.edits))) for fix in finding.fixes)
        return self.moved(finding)._replace(related=tuple(map(self.moved, finding.related)), fixes=fixes)
