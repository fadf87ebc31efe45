"""`primaryLocationLineHash`, the only fingerprint that GitHub's code scanning reads.

GitHub's upload action works it out too, and warns of any other value, so this follows its definition: a polynomial
hash of the 100 UTF-16 units from a line's start, without spaces and tabs, and a count that tells equal hashes apart.
"""

import re
from collections import Counter
from collections.abc import Set

_WIDTH = 100
_BASE = 37
_UNIT_BYTES = 2
_END_OF_FILE = b"\xff\xff"


def line_hashes(data: bytes, wanted: Set[int]) -> dict[int, str]:
    """The fingerprints of some lines of a UTF-8 text. Lines count from 1."""
    raw = re.split(rb"\r\n?|\n", data)
    lines = [line.translate(None, b" \t").decode(errors="replace").encode("utf-16-le") for line in raw]
    text = b"\n\0".join(lines) + _END_OF_FILE + bytes(_WIDTH * _UNIT_BYTES)
    seen: Counter[bytes] = Counter()
    hashes, start = {}, 0
    for number, line in enumerate(lines, 1):
        window = text[start : start + _WIDTH * _UNIT_BYTES]
        seen[window] += 1
        if number in wanted:
            hashes[number] = f"{_hash(window):x}:{seen[window]}"
        start += len(line) + _UNIT_BYTES
    return hashes


def _hash(window: bytes) -> int:
    value = 0
    for low, high in zip(window[::2], window[1::2], strict=True):
        value = (value * _BASE + high * 256 + low) % 2**64
    return value
