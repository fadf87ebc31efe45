"""Reads a kernel's template arguments and parameters from its mangled name, with the C++ runtime's demangler."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from cuda_lsp.syntax.brackets import opening_of, split_commas
from cuda_lsp.syntax.patterns import regex

_RUNTIMES = ("libstdc++.so.6", "libc++abi.dylib", "libc++abi.so.1")
_LITERAL = regex(r"(?:\([\w: ]+\))?(-?\d+)[ul]*")


def spelling_of(symbol: str) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """Returns the template arguments and the parameters. With no demangler, the symbol stands for the arguments."""
    if not symbol.startswith("_Z"):
        return (), None
    text = _demangler()(symbol)
    if not text.endswith(")"):
        return (symbol,), None
    head, parameters = _last_list(text)
    arguments = _last_list(head)[1] if head.endswith(">") else ()
    return tuple(found[1] if (found := _LITERAL.fullmatch(each)) else each for each in arguments), parameters


def _last_list(text: str) -> tuple[str, tuple[str, ...]]:
    """Splits off the bracketed list that ends a text."""
    opening = opening_of(text, len(text) - 1)
    items = (text[start:end].strip() for start, end in split_commas(text, opening + 1, len(text) - 1))
    return text[:opening], tuple(filter(None, items))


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
