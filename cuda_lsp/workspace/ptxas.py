"""Reads what ptxas says about each kernel."""

from typing import NamedTuple

from cuda_lsp.gpu.targets import Target, parse_target
from cuda_lsp.syntax.patterns import regex

_ENTRY = regex(r"Compiling entry function '([^']+)' for '(\w+)'")
_FRAME = regex(r"Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill")
_REGISTERS = regex(r"Used (\d+) registers")
_SHARED = regex(r"Used \d+ registers.*?(\d+) bytes smem")
_LENGTH = regex(r"L?(\d+)")


class Usage(NamedTuple):
    """One kernel, or one instance of a template, on one target."""

    kernel: str
    """Its name with its namespaces."""
    symbol: str
    target: Target
    registers: int
    spill_stores: int
    spill_loads: int
    stack_bytes: int
    shared_bytes: int = 0
    """The static shared memory."""


def parse_usage(output: str) -> list[Usage]:
    _, *pieces = _ENTRY.split(output)
    found = []
    for symbol, target_name, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        target, registers = parse_target(target_name), _REGISTERS.search(text)
        stack, stores, loads = next((map(int, f[1:]) for f in _FRAME.findall(text) if f[0] == symbol), (0, 0, 0))
        if target and registers:
            shared = int(used[1]) if (used := _SHARED.search(text)) else 0
            found.append(Usage(kernel_name(symbol), symbol, target, int(registers[1]), stores, loads, stack, shared))
    return found


def kernel_name(symbol: str) -> str:
    """A kernel is never an operator or a non-static member, so its mangled name starts with plain counted names."""
    if not symbol.startswith("_Z"):
        return symbol
    nested = symbol.startswith("_ZN")
    names: list[str] = []
    at = 2 + nested
    while (length := _LENGTH.match(symbol, at)) and (nested or not names):
        at = length.end() + int(length[1])
        names.append(symbol[length.end() : at])
    return "::".join(name for name in names if not name.startswith(("_GLOBAL__N_", "_INTERNAL_"))) or symbol
