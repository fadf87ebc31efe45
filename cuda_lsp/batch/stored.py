"""What a file of the cache holds, and what that means for a clone of the project at another path."""

import json
import os
from array import array
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from cuda_lsp.batch.results import Diagnostic
from cuda_lsp.batch.snapshot import UNKNOWN, State
from cuda_lsp.workspace.disk import ABSENT, FileError, read_bytes
from cuda_lsp.workspace.roots import is_inside

Entry = list[Any]
"""Whether the file was checked, its diagnostics, the `packed` numbers of the files that it depends on and of the words
that it searched for, the questions of its facts, the verdicts of its kernels, and the count of its preconditions.
"""
StoredFact = list[Any]
"""The answer's digest, and the `packed` numbers of its files and of its words."""


class Stored(NamedTuple):
    key: str
    root: str
    states: dict[str, State]
    """A file's number is its place here."""
    unlisted: str
    """The `packed` numbers of those that were not among the project's sources."""
    consulted: list[str]
    """The settings files and the build files that were read or looked for."""
    missed: list[str]
    """The headers that were not there, and that would not be among the project's files."""
    sought: list[str]
    entries: dict[str, Entry]
    facts: dict[str, StoredFact]
    details: int
    """The checksum of the file of `details.py`."""


def packed(numbers: Iterable[int]) -> str:
    """As a list they would take most of the time of reading the file, which an idle run has no use for."""
    return b2a_base64(array("I", numbers).tobytes(), newline=False).decode()


def unpacked(text: str) -> Sequence[int]:
    return array("I", a2b_base64(text))


def moved(stored: Stored, root: str) -> Stored:
    """Where the move may change what a file means, its state becomes unknown, so that it counts as changed."""
    shared = {*stored.consulted, *stored.missed}

    def rename(path: str) -> str:
        return root + path[len(stored.root) :] if is_inside(path, stored.root) else path

    def means_the_same(path: str, state: State) -> bool:
        if is_inside(path, stored.root):
            return path not in shared or state[0] == ABSENT or not _names_either(rename(path), stored.root, root)
        # We no longer know whether it was named by an absolute path or a relative one.
        return state[0] == ABSENT and not os.path.exists(os.path.join(root, os.path.relpath(path, stored.root)))

    states = {rename(path): state if means_the_same(path, state) else UNKNOWN for path, state in stored.states.items()}
    if len(states) < len(stored.states):
        raise ValueError("the new root holds a file that was outside the old one")
    entries = {
        rename(path): [checked, [Diagnostic.from_json(row).with_paths(rename) for row in rows], *rest]
        for path, (checked, rows, *rest) in stored.entries.items()
    }
    consulted, missed = list(map(rename, stored.consulted)), list(map(rename, stored.missed))
    return stored._replace(root=root, states=states, consulted=consulted, missed=missed, entries=entries)


def _names_either(path: str, *roots: str) -> bool:
    """As a compile_commands.json does."""
    spellings = {way for root in roots for way in (root, root.replace(os.sep, "/"), json.dumps(root)[1:-1])}
    with suppress(FileError):
        data = read_bytes(path)
        return any(os.fsencode(spelling) in data for spelling in spellings)
    return True
