"""What the parser must be told about libraries, whose macros change how code reads. It knows none by itself."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

ExecutionSpace = Literal["kernel", "device", "both", "host", "unknown"]


class Dialect(NamedTuple):
    device_lambdas: Mapping[str, str]
    """The macros that open a device lambda, each with the captures that it stands for."""
    bounds: tuple[str, ...]
    """The words that give a kernel's launch bounds."""
    qualifiers: frozenset[str]
    """The macros that can be left out of a declaration."""
    qualifier_endings: tuple[str, ...]
    """The suffixes that mark further macros of that kind."""
    launchers: frozenset[str]
    """The functions that launch a kernel."""
    execution_space: Callable[[list[str], set[str]], ExecutionSpace]
    """Where a function runs, given the unexpanded macros of its head and all of its words."""

    def __hash__(self) -> int:
        return hash(self.bounds)
