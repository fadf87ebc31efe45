"""Reads a kernel's template arguments and parameters from its mangled name, with the C++ runtime's demangler."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from cuda_lsp.syntax.patterns import regex

_RUNTIMES = ("libstdc++.so.6", "libc++abi.dylib", "libc++abi.so.1")
_LITERAL = regex(r"(?:\([\w: ]+\))?(-?\d+)[ul]*")


class Spelling(NamedTuple):
    arguments: tuple[str, ...] = ()
    parameters: tuple[str, ...] | None = None


def spelling_of(symbol: str) -> Spelling:
    """Where there is no demangler, the symbol itself stands for a template's arguments."""
    if not symbol.startswith("_Z"):
        return Spelling()
    text = _demangler()(symbol)
    if not text.endswith(")"):
        return Spelling((symbol,))
    head, parameters = _last_list(text)
    arguments = _last_list(head)[1] if head.endswith(">") else ()
    return Spelling(tuple(found[1] if (found := _LITERAL.fullmatch(each)) else each for each in arguments), parameters)


def _last_list(text: str) -> tuple[str, tuple[str, ...]]:
    """Splits off the bracketed list that ends a text."""
    items: list[str] = []
    depth, end = 0, len(text) - 1
    for at in reversed(range(len(text))):
        depth += (text[at] in ")>}]") - (text[at] in "(<{[")
        if depth == 0 or (depth == 1 and text[at] == ","):
            items.append(text[at + 1 : end].strip())
            end = at
        if depth == 0:
            break
    return text[:end], tuple(item for item in reversed(items) if item)


@cache
def _demangler() -> Callable[[str], str]:
    for name in _RUNTIMES:
        with suppress(OSError, AttributeError):
            runtime = ctypes.CDLL(name)
            demangle, free = runtime["__cxa_demangle"], runtime.free
            break
    else:
        return lambda symbol: ""
    demangle.restype, free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]

    def demangled(symbol: str) -> str:
        address = demangle(symbol.encode(), None, None, None)
        text = ctypes.string_at(address).decode(errors="replace") if address else ""
        free(address)
        return text

    return demangled
