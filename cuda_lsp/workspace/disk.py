"""Reading and writing single files, whatever they turn out to be."""

import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

MAX_FILE_BYTES = 8 * 2**20
ABSENT = "absent"
"""The stamp of a file that is not there."""


class FileError(Exception):
    """Why a file cannot be read or written, as words that follow its name and a colon."""


class TooLarge(FileError):
    def __init__(self, size: int, limit: int) -> None:
        super().__init__(f"it has {size / 2**20:.1f} MiB, and the limit on file size is {limit // 2**20} MiB")


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    try:
        # Opening a FIFO would wait for a writer for ever.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FileError("it is not a regular file")
        with open(path, "rb") as file:
            yield file
    except (OSError, ValueError) as error:
        raise FileError(reason(error)) from None


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    with opened(path) as file:
        if (size := os.fstat(file.fileno()).st_size) > limit:
            raise TooLarge(size, limit)
        return file.read()


def stamp(path: str) -> tuple[str, int]:
    """What changes when a file does, and when it last did. Tools such as `cp -p` set mtime, but none sets ctime."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ABSENT, 0
    times = status.st_mtime_ns, status.st_ctime_ns
    return f"{status.st_size:x}-{times[0]:x}-{times[1]:x}", max(times)


def total_size(paths: Iterable[str], enough: float = math.inf) -> int:
    """The bytes of some files, counted only until there are `enough`. What is no file has none."""
    size = 0
    for path in paths:
        size += os.path.getsize(path) if os.path.isfile(path) else 0
        if size >= enough:
            break
    return size


def entries(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds; nothing if it cannot be listed."""
    with suppress(OSError), os.scandir(folder) as listing:
        return list(listing)
    return []


def reason(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    return text[:1].lower() + text[1:]


class PendingWrite:
    """New content, written beside a file. Nothing that the user can see changes until `commit`."""

    def __init__(self, path: str, content: bytes) -> None:
        self._target = os.path.realpath(path)
        self._temporary = os.path.join(os.path.dirname(self._target), f".cuda-lsp-{os.urandom(6).hex()}.tmp")
        self._content = content

    def prepare(self, *, durable: bool = True) -> None:
        try:
            with open(self._temporary, "xb") as file:
                self._copy_permissions()
                file.write(self._content)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
        except OSError as error:
            raise FileError(reason(error)) from None

    def commit(self) -> None:
        try:
            os.replace(self._temporary, self._target)
        except OSError as error:
            raise FileError(reason(error)) from None

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self._temporary)

    def _copy_permissions(self) -> None:
        with suppress(FileNotFoundError):
            old = os.stat(self._target)
            if hasattr(os, "chown"):
                with suppress(OSError):
                    os.chown(self._temporary, old.st_uid, old.st_gid)
            os.chmod(self._temporary, stat.S_IMODE(old.st_mode))


def write_bytes(path: str, content: bytes, *, durable: bool = True) -> None:
    """Replace a file at once or not at all, keeping its mode, and any symlink to it."""
    replacement = PendingWrite(path, content)
    try:
        replacement.prepare(durable=durable)
        replacement.commit()
    finally:
        replacement.discard()
