"""A notebook as one script: its cells end to end, each after a line that gives its number."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cuda_lsp.api import python
from cuda_lsp.syntax.patterns import regex

_MARK = "\x1e"
_HEAD = regex(rf"\n#{_MARK}(\d+)\n")
_CELL_MAGIC = regex(r"\s*%%(\w+)([^\n]*)\n?")
_LINE_MAGIC = regex(
    r"(?m)^[ \t]*(?:(%time(?:it)?(?:[ \t]+-[a-z][ \t]*\d*)*[ \t]+)|(?:\w+ *= *)?(?:!(?!=)|%[a-z]\w+\b(?![(\[])).*)"
)
_SOURCE_NAME = regex(r"[^\s\"']+\.(?:cuh?|hip|h|hpp|cpp|cc)\b")


class Cell(NamedTuple):
    number: int
    """Counts from 1, and counts the cells that hold no code too."""
    start: int
    end: int


class SourceCell(NamedTuple):
    """The body of a cell that is CUDA."""

    start: int
    end: int
    file: str = ""
    appends: bool = False


def script_of(cells: Iterable[tuple[int, bytes]]) -> bytes:
    mark = _MARK.encode()
    return b"".join(b"\n#%s%d\n%s" % (mark, number, text.replace(mark, b" ")) for number, text in cells)


def cells_of(script: str) -> list[Cell]:
    """Returns the cells of a notebook's script. A plain Python file has none."""
    heads = list(_HEAD.finditer(script)) if _HEAD.match(script) else []
    ends = [*(head.start() for head in heads[1:]), len(script)]
    return [Cell(int(head[1]), head.end(), end) for head, end in zip(heads, ends, strict=False)]


def cell_at(cells: list[Cell], offset: int) -> Cell:
    return cells[max(bisect_right(cells, offset, key=lambda cell: cell.start) - 1, 0)]


def separated(script: str) -> Iterator[tuple[Cell, str, SourceCell | None]]:
    """Each cell with its Python, which has spaces where the cell has something else, and with its CUDA."""
    for cell in cells_of(script):
        text = script[cell.start : cell.end]
        magic = _CELL_MAGIC.match(text)
        name, options = magic.groups() if magic else ("", "")
        file = _SOURCE_NAME.search(options)
        if magic and (name in python.CUDA_MAGICS or (file and name in python.FILE_MAGICS)):
            appends = not {"-a", "--append"}.isdisjoint(options.split()) and name in python.FILE_MAGICS
            source = SourceCell(cell.start + magic.end(), cell.end, file[0] if file else "", appends)
            yield cell, " " * len(text), source
        elif magic and name not in python.PYTHON_MAGICS and not (name in python.FILE_MAGICS and ".py" in options):
            yield cell, " " * len(text), None
        else:
            head = magic.end() if magic else 0
            yield cell, "\n" * head + text[head:], None


def without_line_magics(code: str) -> str:
    """Replaces IPython's line magics with `_`, keeping all offsets. The statement after a `%time` stays."""

    def replaced(line: str, is_timed: bool) -> str:
        indent = len(line) - len(line.lstrip())
        return line[:indent] + ("_;" if is_timed else "_").ljust(len(line) - indent)

    return _LINE_MAGIC.sub(lambda found: replaced(found[0], bool(found[1])), code)
