"""Runs tree-sitter within limits."""

import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import tree_sitter
import tree_sitter_cuda

from cuda_lsp.syntax import limits
from cuda_lsp.syntax.patterns import regex

Tree = tree_sitter.Node
_UNGUARDED_BYTES = 2000
_CHUNK = 1 << 12
_ANGLES = regex(r"<[<=]|[<>;{&|,]")


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))


def parse(code: str, blank: tuple[int, int] | None = None) -> Tree:
    """`blank` is a range of spaces for the parser to jump over."""
    return Parsed(code, blank).root


class Parsed:
    """A parse that can be amended. The text must be masked: no deadline interrupts the scan of unclosed comments."""

    def __init__(self, code: str, blank: tuple[int, int] | None = None) -> None:
        if code.count("<") > limits.TEMPLATE_NESTING:
            _check_angles(code)
        self._tree = _run(code, blank or (0, 0))
        self.root = self._tree.root_node

    def overwrite(self, code: str, ranges: Iterable[tuple[int, int]]) -> None:
        """Take a text that differs only in some ranges, and parse little but those again."""
        earlier = self._tree.copy()
        for start, end in ranges:
            earlier.edit(start, end, end, (0, start), (0, end), (0, end))  # Rows matter only in recovering from errors.
        self._tree = _run(code, (0, 0), old_tree=earlier)
        if self._tree.root_node.has_error:
            self._tree = _run(code, (0, 0))
        self.root = self._tree.root_node


def _run(code: str, blank: tuple[int, int], **earlier: Any) -> tree_sitter.Tree:
    data, parser, (start, end) = code.encode("latin-1"), _parser(), blank
    ranges = ((0, start), (end, len(data))) if start < end else ()
    parser.included_ranges = [tree_sitter.Range((0, first), (0, last), first, last) for first, last in ranges]
    if len(data) - (end - start) < _UNGUARDED_BYTES:
        return parser.parse(data, **earlier)
    # The process's own time is the fair measure, but takes a system call to read.
    earliest, deadline = time.monotonic() + limits.PARSE_SECONDS, time.process_time() + limits.PARSE_SECONDS
    try:
        # The progress callback is ignored unless the text too comes through a callback.
        return parser.parse(
            lambda offset, _: data[offset : offset + _CHUNK],
            progress_callback=lambda *_: time.monotonic() > earliest and time.process_time() > deadline,
            **earlier,
        )
    except ValueError:
        parser.reset()  # Or the next parse would resume this one.
        raise limits.LimitExceeded(f"parsing takes more than {limits.PARSE_SECONDS:g} seconds") from None


def _check_angles(code: str) -> None:
    """Each `<` that may open a template forks the parser, which runs out of memory before it runs out of time."""
    depth = 0
    for char in _ANGLES.findall(code):
        if len(char) == 1:  # `<<` and `<=` open none.
            depth = depth + 1 if char == "<" else max(0, depth - 1) if char in ">,&|" else 0
        if depth > limits.TEMPLATE_NESTING:
            raise limits.LimitExceeded(f"templates nest deeper than {limits.TEMPLATE_NESTING} levels")


def errors(root: Tree) -> Iterator[Tree]:
    """The innermost places that did not parse."""
    stack = [root] if root.has_error else []
    while stack:
        node = stack.pop()
        inner = [child for child in node.children if child.has_error]
        stack += inner
        if node.is_missing or (node.is_error and not inner):
            yield node
