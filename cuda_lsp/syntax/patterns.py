"""Regular expressions that compile on first use: compiling them all would double the start-up time."""

import re
from typing import cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        member = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, member)
        return member


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern in which `\\w` and `\\s` are ASCII, since the core keeps one byte in each character."""
    return cast("re.Pattern[str]", _Lazy(pattern, flags | re.ASCII))


WORD = regex(r"\b[A-Za-z_]\w*")
