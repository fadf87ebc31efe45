"""Turns a file's bytes into UTF-8, and edited text back into the file's own encoding."""

from math import inf
from typing import NamedTuple

from cuda_lsp.workspace.disk import FileError

_ENCODINGS = "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 gb18030 shift_jis latin_1".split()
_MARK = "\ufeff"


class NotText(FileError):
    """The bytes are not text in any encoding that source files use."""


class Decoded(NamedTuple):
    data: bytes
    """UTF-8, with no byte-order mark."""
    encoding: str
    raw: bytes

    def encode(self, data: bytes) -> bytes:
        """An edited `data`, saved as the file was. Raises UnicodeError if that would change any other byte."""
        old, new = self.data.decode(), data.decode()
        # Python's `utf_16` and `utf_32` read either byte order, but write only this machine's.
        codecs = [self.encoding + order for order in ("_le", "_be")] if self.encoding in ("utf_16", "utf_32") else []
        for codec in codecs or [self.encoding.replace("ascii", "utf_8")]:
            for mark in ("", _MARK):
                if (mark + old).encode(codec, "replace") == self.raw:
                    return (mark + new).encode(codec)
        raise UnicodeError(f"the text does not come back unchanged in {self.encoding}")


def decode(raw: bytes) -> Decoded:
    from charset_normalizer import from_bytes  # A run that the cache answers may need no text at all.

    # Code is no prose, so no amount of punctuation may rule an encoding out.
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    if not (texts := [match for match in matches if _is_text(str(match), match.encoding)]):
        raise NotText("it is binary data, not text")
    # The best comes first, but a few accents in UTF-8 can score lower than the same bytes as Chinese.
    match = min(texts, key=lambda match: match.encoding not in ("ascii", "utf_8"))
    return Decoded(str(match).encode(), match.encoding, raw)


def _is_text(text: str, encoding: str) -> bool:
    """Nearly any bytes are valid UTF-16 with no mark, but code is mostly ASCII."""
    is_noise = encoding in ("utf_16_le", "utf_16_be") and len(text.encode("ascii", "ignore")) < len(text) * 0.6
    return not is_noise and "\0" not in text
