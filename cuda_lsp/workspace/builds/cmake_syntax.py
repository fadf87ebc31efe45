"""Parses CMake's language into commands and the blocks that they form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.syntax.patterns import regex

_TOKEN = regex(
    r"""#?\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\n]*|"(?:\\.|[^"\\])*+"?|[()]"""
    r"""|(?:\\.|[^\s()#"\\])(?:\\.|"[^"\n()#\\]*"|[^\s()#"\\])*+""",
    re.DOTALL,
)
_OPENERS = frozenset({"if", "foreach", "while", "function", "macro", "block"})
_MAX_DEPTH = 30


class CMakeCommand(NamedTuple):
    name: str
    arguments: list[str]
    """As they are written, with their quotes."""
    path: str
    body: "list[CMakeCommand]"
    """The commands in a block. The body of an `if` holds its arms, which are named `if`, `elseif` and `else`."""


def parse(text: str, path: str) -> list[CMakeCommand]:
    top: list[CMakeCommand] = []
    blocks: list[CMakeCommand] = []
    for name, arguments in _commands(text):
        command = CMakeCommand(name, arguments, path, [])
        if name.startswith("end") and name[3:] in _OPENERS:
            del blocks[-1:]
        elif name in ("elseif", "else") and blocks and blocks[-1].name == "if":
            blocks[-1].body.append(command)
        else:
            (_open_body(blocks[-1]) if blocks else top).append(command)
            if name == "if":
                command.body.append(command._replace(body=[]))
            if name in _OPENERS:
                blocks.append(command)
        if len(blocks) > _MAX_DEPTH:
            break
    return top


def _open_body(block: CMakeCommand) -> list[CMakeCommand]:
    return block.body[-1].body if block.name == "if" else block.body


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    name, depth = "", 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word == "(":
            depth += 1
        elif word == ")":
            depth = max(depth - 1, 0)
            if depth == 0:
                yield name.lower(), arguments
                name, arguments = "", []
        elif word[0] != "#":
            if depth:
                arguments.append(word)
            else:
                name = word
