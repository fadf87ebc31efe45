"""The edges of the UTF-8 world: other encodings, and lines and columns."""

import codecs
import re
from bisect import bisect_right
from itertools import accumulate
from typing import Literal, NamedTuple

Unit = Literal["char", "utf-16", "utf-8"]

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class NotText(ValueError):
    """The bytes are not text in any encoding that source files use."""


class Decoded(NamedTuple):
    data: bytes
    """UTF-8, with no byte-order mark."""
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, data: bytes) -> bytes:
        """Turn an edited `data` back into the file's own encoding."""
        return self.mark + (data if self.encoding == "utf-8" else data.decode().encode(self.encoding))


def decode(raw: bytes) -> Decoded:
    """Read a file in an encoding that gives the same bytes back when written."""
    mark, declared = next(((m, e) for m, e in _MARKS if raw.startswith(m)), (b"", ""))
    body = raw[len(mark) :]
    if b"\0" not in body and declared in ("", "utf-8"):
        if body.isascii():
            return Decoded(body, mark=mark)
        candidates = ["utf-8", "latin-1"] if _looks_latin(body) else ["utf-8", "gb18030", "shift_jis", "latin-1"]
    else:
        candidates = [declared] if declared else _unmarked_utf16(body)
    for encoding in candidates:
        try:
            text = body.decode(encoding)
            if "\0" not in text and text.encode(encoding) == body:
                return Decoded(text.encode(), encoding, mark)
        except UnicodeError:
            continue
    raise NotText("it is binary data, not text")


def _looks_latin(body: bytes) -> bool:
    """Accented letters stand alone or in pairs inside words; Chinese and Japanese come in runs."""
    return not re.search(rb"[\x80-\xff]{4}|(?<![A-Za-z\x80-\xff])[\x81-\xfe][\x80-\xfe\\](?![A-Za-z])", body)


def _unmarked_utf16(body: bytes) -> list[str]:
    halves = (("utf-16-le", body[1::2]), ("utf-16-be", body[::2]))
    return [encoding for encoding, high in halves if high.count(0) > len(high) * 0.6]


class LineIndex:
    """Converts between offsets and (line, column), both from 0. Lines end at LF, CRLF or CR only."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        if data and not data.endswith((b"\n", b"\r")):
            self._starts.pop()

    def line_start(self, line: int) -> int:
        return self._starts[line] if line < len(self._starts) else len(self._data)

    def line_end(self, line: int) -> int:
        """Where the line's text ends, before its line break."""
        start = self.line_start(line)
        return start + len(self._data[start : self.line_start(line + 1)].rstrip(b"\r\n"))

    def position(self, offset: int, unit: Unit = "char") -> tuple[int, int]:
        line = bisect_right(self._starts, offset) - 1
        before = self._data[self._starts[line] : offset]
        if unit == "utf-8" or before.isascii():
            return line, len(before)
        text = before.decode(errors="replace")
        return line, len(text) if unit == "char" else len(text.encode("utf-16-le")) // 2

    def offset(self, line: int, column: int, unit: Unit = "char") -> int:
        """A column past the line's end means its end; one inside a character means that character's start."""
        start = self.line_start(line)
        content = self._data[start : self.line_end(line)]
        if unit == "utf-8" or content.isascii():
            before = content[:column].decode(errors="ignore")
        elif unit == "char":
            before = content.decode(errors="replace")[:column]
        else:
            units = content.decode(errors="replace").encode("utf-16-le")
            before = units[: 2 * column].decode("utf-16-le", "ignore")
        return start + len(before.encode())
