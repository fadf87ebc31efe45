"""Reads settings and build files, and remembers which, so that a change to any of them is noticed."""

import os

from cuda_lsp.workspace.disk import FileError, entries, read_bytes
from cuda_lsp.workspace.encodings import decode

_MAX_BYTES = 512 * 2**20  # A compile_commands.json can be very large.
_BUILD_FOLDERS = ("build", "_build", "cmake-build", "out")


class ConfigFiles:
    def __init__(self) -> None:
        self.consulted: set[str] = set()
        """The files that were read, or that were looked for and are not there."""

    def read(self, path: str) -> str | None:
        """None if there is no such file; FileError if there is, but it cannot be read."""
        if not self.exists(path) or not os.path.isfile(path):
            return None
        return decode(read_bytes(path, _MAX_BYTES)).data.decode().replace("\r\n", "\n").replace("\r", "\n")

    def exists(self, path: str) -> bool:
        if "\0" in path:
            return False
        self.consulted.add(path)
        return os.path.exists(path)

    def text(self, *parts: str) -> str:
        """For build files, which are only hints: one that cannot be read says nothing."""
        try:
            return self.read(os.path.normpath(os.path.join(*parts))) or ""
        except FileError:
            return ""


def build_folders(root: str) -> list[str]:
    """Where a configured build may be: `build`, `build-debug`, `build/release`, `out/build/x64` and the like."""
    found = [path for path in _subfolders(root) if os.path.basename(path).startswith(_BUILD_FOLDERS)]
    for parent in ("build", os.path.join("out", "build")):
        if not os.path.exists(os.path.join(root, parent, "CMakeCache.txt")):
            found += _subfolders(os.path.join(root, parent))
    return found


def _subfolders(folder: str) -> list[str]:
    return sorted(entry.path for entry in entries(folder) if os.path.isdir(entry))
