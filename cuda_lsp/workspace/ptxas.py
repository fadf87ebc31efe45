"""Reads what ptxas says about each kernel."""

from cuda_lsp.engine.instances import Compiled
from cuda_lsp.gpu.targets import parse_target
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.demangling import spelling_of

_ENTRY = regex(r"Compiling entry function '([^']+)' for '(\w+)'")
_FRAME = regex(r"Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill")
_REGISTERS = regex(r"Used (\d+) registers")
_SHARED = regex(r"Used \d+ registers.*?(\d+) bytes smem")
_LENGTH = regex(r"L?(\d+)")


def parse_usage(output: str) -> list[Compiled]:
    _, *pieces = _ENTRY.split(output)
    found = []
    for symbol, target_name, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        target, registers = parse_target(target_name), _REGISTERS.search(text)
        stack, stores, loads = next((map(int, f[1:]) for f in _FRAME.findall(text) if f[0] == symbol), (0, 0, 0))
        if target and registers:
            shared = int(used[1]) if (used := _SHARED.search(text)) else 0
            name, count, (arguments, parameters) = kernel_name(symbol), int(registers[1]), spelling_of(symbol)
            found.append(Compiled(name, target, count, stores, arguments, stack, shared, loads, parameters, symbol))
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
