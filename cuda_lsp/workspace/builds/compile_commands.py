"""Reads a compilation database."""

import json
import os
from functools import cache
from itertools import takewhile
from typing import Any

from cuda_lsp.workspace.builds.flags import Flags, merged, parse_flags, split_command
from cuda_lsp.workspace.config_files import ConfigFiles
from cuda_lsp.workspace.roots import ancestors

_MAX_BORROWED = 16

Entry = dict[str, Any]


class Database:
    def __init__(self, path: str, text: str, files: ConfigFiles) -> None:
        """Raises ValueError for what is no database."""
        self._files = files
        self._entries: dict[str, list[Entry]] = {}
        self._cuda_under: dict[str, list[Entry]] = {}
        self._borrowed = cache(self._agreed_under)
        entries = json.loads(text)
        if not isinstance(entries, list) or not all(map(_is_entry, entries)):
            raise ValueError("expected a list of objects, each with a file, and a command or arguments")
        for entry in entries:
            entry["directory"] = os.path.join(os.path.dirname(path), entry.get("directory", ""))
            file = os.path.normpath(os.path.join(entry["directory"], entry["file"]))
            self._entries.setdefault(file, []).append(entry)
            command = str(entry.get("arguments") or entry["command"])
            if file.endswith((".cu", ".hip")) or "nvcc" in command or "--offload-arch=gfx" in command:
                for folder in ancestors(os.path.dirname(file)):
                    self._cuda_under.setdefault(folder, []).append(entry)

    def flags(self, path: str) -> Flags:
        """A file's own flags. A header has none, so it gets what the nearest CUDA files agree on."""
        own = self._own(path)
        return merged(tuple(map(self._flags, own))) if own else self._borrowed(self._lending_folder(path))

    def command(self, path: str) -> tuple[list[str], str]:
        """The arguments and the folder of a file's first command, or of that of a CUDA file near it."""
        entries = self._own(path) or self._cuda_under.get(self._lending_folder(path))
        return (_arguments(entries[0]), entries[0]["directory"]) if entries else ([], "")

    def _own(self, path: str) -> list[Entry]:
        return self._entries.get(path) or self._entries.get(os.path.realpath(path), [])

    def _lending_folder(self, path: str) -> str:
        return next(filter(self._cuda_under.__contains__, ancestors(os.path.dirname(path))), "")

    def _agreed_under(self, folder: str) -> Flags:
        entries = self._cuda_under.get(folder, [])
        return merged(tuple(map(self._flags, entries[:: len(entries) // _MAX_BORROWED + 1])))

    def _flags(self, entry: Entry) -> Flags:
        arguments = _arguments(entry)
        # A launcher such as ccache may stand before the compiler.
        programs = (os.path.basename(word).lower() for word in takewhile(lambda word: word[:1] != "-", arguments))
        return parse_flags(
            arguments, entry["directory"], self._files, nvcc=not {"nvcc", "nvcc.exe"}.isdisjoint(programs)
        )


def _arguments(entry: Entry) -> list[str]:
    return list(map(str, entry.get("arguments") or split_command(entry["command"])))


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    arguments = entry.get("arguments")
    has_command = isinstance(arguments, list) if arguments else isinstance(entry.get("command"), str)
    return has_command and isinstance(entry.get("file"), str) and isinstance(entry.get("directory", ""), str)
