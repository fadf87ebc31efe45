"""The part of a project's cache that only a run with work to do reads.

| name | holds |
|---|---|
| `text` and a digest | a file as it was, compressed, to tell what an edit has changed |
| `read` and a path or a question | the `Dependencies.inputs` of a result or a fact |
| `settings` | a digest of each file's settings, to tell whom an edit of a build file concerns |
| `words`, `marks` | the word index, and which version of each file is in it |

The file is a line of JSON with the length of each part, and then the parts. The results' file holds its checksum.
"""

import json
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from cuda_lsp.batch.snapshot import digest
from cuda_lsp.workspace.disk import FileError, read_bytes

if TYPE_CHECKING:
    from cuda_lsp.project.word_index import WordIndex

MAX_BYTES = 2**30
"""Of either file of the cache."""
_LARGEST_TEXT = 2**20
_MOST_UNSTORED = 20
"""Indexing so many files again is faster than storing the index."""


class Details:
    def __init__(self, path: str = "", checksum: int = 0) -> None:
        self.path = path
        self.checksum = checksum
        self._indexed: Collection[str] = ()

    @cached_property
    def _parts(self) -> dict[str, bytes | memoryview]:
        with suppress(FileError, ValueError, TypeError):
            if zlib.crc32(data := read_bytes(self.path, MAX_BYTES)) == self.checksum:
                at, parts = data.index(b"\n") + 1, dict[str, bytes | memoryview]()
                for name, length in json.loads(data[:at]):
                    parts[name] = memoryview(data)[at : (at := at + length)]
                return parts
        return {}

    def text(self, version: str) -> bytes | None:
        """`version` is the file's digest."""
        with suppress(KeyError, zlib.error):
            return zlib.decompressobj().decompress(self._parts[f"text {version}"], _LARGEST_TEXT)
        return None

    def has_read_none(self, reader: str, inputs: set[int]) -> bool:
        read = self._parts.get(f"read {reader}")
        return read is not None and inputs.isdisjoint(memoryview(read).cast("I"))

    def put_inputs(self, reader: str, inputs: bytes | None) -> None:
        if inputs is None:
            self._parts.pop(f"read {reader}", None)
        else:
            self._parts[f"read {reader}"] = inputs

    def settings(self) -> dict[str, str] | None:
        """By the name of each file whose settings a result has read."""
        return dict(json.loads(bytes(self._parts["settings"]))) if "settings" in self._parts else None

    def put_settings(self, digests: dict[str, str]) -> None:
        self._parts["settings"] = json.dumps(digests).encode()

    def index(self, path_of: Callable[[str, str], str | None]) -> "WordIndex | None":
        """`path_of` takes a file's name and digest, and returns its path if that is still its version."""
        from cuda_lsp.project.word_index import WordIndex

        with suppress(KeyError, ValueError, TypeError):
            count, files = json.loads(bytes(self._parts["marks"]))
            marks = {path: chr(mark) for name, version, mark in files if (path := path_of(name, version))}
            if 2 * len(marks) > count:  # Otherwise most of it is about texts that are gone.
                self._indexed = marks
                return WordIndex.unpacked(bytes(self._parts["words"]), marks, count)
        return None

    def put_index(self, index: "WordIndex", versions: Mapping[str, tuple[str, str]]) -> None:
        """`versions` has the name and the digest of each file that is worth keeping, by path."""
        files = [(*versions[path], ord(mark)) for path, mark in index.marks.items() if path in versions]
        if len(files) > len(self._indexed) + (_MOST_UNSTORED if self._indexed else 0):
            self._parts |= {"words": index.packed(), "marks": json.dumps([index.count, files]).encode()}

    def packed(self, readers: Iterable[str], texts: Mapping[str, str]) -> bytes:
        """With only what is still of use. `texts` has a path for each digest."""
        for version, path in texts.items():
            with suppress(FileError):
                if f"text {version}" not in self._parts and digest(data := read_bytes(path, _LARGEST_TEXT)) == version:
                    self._parts[f"text {version}"] = zlib.compress(data, 1)
        names = [
            "settings",
            "words",
            "marks",
            *[f"read {each}" for each in readers],
            *[f"text {each}" for each in texts],
        ]
        parts = {name: self._parts[name] for name in names if name in self._parts}
        lengths = json.dumps([(name, len(part)) for name, part in parts.items()])
        return b"".join([lengths.encode(), b"\n", *parts.values()])
