"""The text of each source file: its unsaved buffer if it has one, else what the disk holds."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from cuda_lsp.workspace.disk import MAX_FILE_BYTES, FileError, TooLarge, opened, read_bytes
from cuda_lsp.workspace.encodings import NotText, decode
from cuda_lsp.workspace.languages import (
    defines_a_kernel,
    is_notebook,
    is_other_language,
    is_python,
    may_embed_cuda,
    script_of_program,
)

if TYPE_CHECKING:
    from cuda_lsp.workspace.sheets import Sheet

_ALWAYS_OURS = (".cu", ".cuh", ".hip")
_KEPT_BYTES = 64 * 2**20
_CHUNK_BYTES = 2**20
_MAX_NOTEBOOK_BYTES = 128 * 2**20
"""Most of a notebook is the output of its cells."""
_NUMBA = b"cuda.jit"


class Texts:
    def __init__(self) -> None:
        self.buffers: dict[str, bytes] = {}
        self.cells: dict[str, dict[str, int]] = {}
        """The paths of each open notebook's code cells, in order, with their numbers. Each has a buffer."""
        self.sheets: dict[str, Sheet] = {}
        """The scripts that have been checked, whose programs can be read like files."""
        self._from_disk: dict[str, bytes] = {}
        self._kept_bytes = 0
        self._hashes: dict[str, int] = {}
        """Of the texts that there was no room to keep, or that were given back."""

    def read(self, path: str) -> bytes:
        """UTF-8 with no byte-order mark; raises FileError. It stays the same until `forget`, as offsets must.

        A notebook comes as the script that its cells make.
        """
        if script := script_of_program(path):
            program = self.sheets[script].programs.get(path) if script in self.sheets else None
            return program.data if program else b""
        data = self.buffers.get(path, self._from_disk.get(path))
        if data is None:
            data = as_script(path, decode(read_file(path)).data)
            if path in self._hashes and self._hashes[path] != hash(data):
                raise FileError("it changed while it was being checked")
            if self._kept_bytes + len(data) <= _KEPT_BYTES:
                self._from_disk[path] = data
                self._kept_bytes += len(data)
            else:
                self._hashes[path] = hash(data)
        elif is_notebook(path):
            return as_script(path, data)
        elif len(data) > MAX_FILE_BYTES and path in self.buffers:
            raise TooLarge(len(data), MAX_FILE_BYTES)
        return data

    def get(self, path: str) -> bytes | None:
        """As `read`, with None for a file that cannot be read."""
        try:
            return self.read(path)
        except FileError:
            return None

    def read_from_disk(self) -> set[str]:
        """Returns the files whose saved text is in use."""
        return {*self._from_disk, *self._hashes}

    def notebook_of(self, path: str) -> str | None:
        """For an open cell."""
        notebook = path.rpartition("#")[0]
        return notebook if path in self.cells.get(notebook, ()) else None

    def name_of(self, path: str) -> str:
        """Returns what users call a file or an open cell, without its folder."""
        if notebook := self.notebook_of(path):
            return f"{os.path.basename(notebook)}:cell {self.cells[notebook][path]}"
        return os.path.basename(path)

    def spelled(self, path: str, start: int, end: int) -> tuple[str, int, int]:
        """Where the user sees a range: for one in a program, that is in its script."""
        script = script_of_program(path)
        return self.sheets[script].spelled(path, start, end) if script else (path, start, end)

    def forget(self, path: str) -> None:
        self._kept_bytes -= len(self._from_disk.pop(path, b""))
        self._hashes.pop(path, None)

    def forget_all(self) -> None:
        self._from_disk.clear()
        self._hashes.clear()
        self._kept_bytes = 0

    def release(self) -> None:
        """Give back the memory. A file that is read again must be what it was."""
        self._hashes.update((path, hash(data)) for path, data in self._from_disk.items())
        self._from_disk.clear()
        self._kept_bytes = 0
        self.sheets.clear()

    def holds_cuda(self, path: str) -> bool:
        """Whether the file is any of our business. One that cannot be read may be, so checking it says why not."""
        if is_python(path):
            return bool(self.notebook_of(path)) or self._script_holds(path, may_embed_cuda)
        from cuda_lsp.api.gate import holds_cuda

        if path.lower().endswith(_ALWAYS_OURS):
            return True
        if is_other_language(path):
            return False
        if path in self.buffers:
            return holds_cuda(self.buffers[path])
        try:
            return holds_cuda(self.read(path))
        except TooLarge:
            return _large_file_holds(path, holds_cuda)
        except NotText:
            return False
        except FileError:
            return os.path.isfile(path)

    def hides_cuda(self, path: str) -> bool:
        """Whether a file holds CUDA in a form that we do not read: in a string, or in another language."""
        if is_python(path):
            return self._script_holds(path, lambda data: _NUMBA in data)
        from cuda_lsp.api.gate import holds_cuda

        data = self.get(path)
        return data is not None and not self.holds_cuda(path) and (defines_a_kernel(data) or holds_cuda(data))

    def _script_holds(self, path: str, test: Callable[[bytes], bool]) -> bool:
        return test(self.buffers[path]) if path in self.buffers else saved_script_holds(path, test)


def read_file(path: str) -> bytes:
    return read_bytes(path, _MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES)


def as_script(path: str, data: bytes) -> bytes:
    """Only a notebook's JSON changes. Some editors show a notebook as plain Python."""
    if not is_notebook(path) or not data.lstrip().startswith(b"{"):
        return data
    from cuda_lsp.embedded.notebook import NotANotebook, notebook_script

    try:
        script = notebook_script(data)
    except NotANotebook as error:
        raise FileError(str(error)) from None
    if len(script) > MAX_FILE_BYTES:
        raise TooLarge(len(script), MAX_FILE_BYTES)
    return script


def saved_script_holds(path: str, test: Callable[[bytes], bool] = may_embed_cuda) -> bool:
    """Most Python has nothing to do with us, so a file that cannot be read is taken to hold nothing."""
    try:
        return test(read_file(path).replace(b"\0", b""))  # In UTF-16 and UTF-32, ASCII has zeros in between.
    except TooLarge:
        return _large_file_holds(path, test)
    except FileError:
        return False


def _large_file_holds(path: str, test: Callable[[bytes], bool]) -> bool:
    try:
        with opened(path) as file:
            while chunk := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
                if b"\0" in chunk:
                    return False
                if test(chunk):
                    return True
    except FileError:
        return True
    return False
