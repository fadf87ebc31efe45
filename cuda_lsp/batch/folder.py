"""The cache's folder. A checkout may put anything there, and must neither be believed nor steer what we write."""

import glob
import os
from contextlib import suppress
from functools import cached_property

from cuda_lsp.workspace.disk import FileError, read_bytes, stamp
from cuda_lsp.workspace.git import GitError, run_git
from cuda_lsp.workspace.roots import ancestors, is_inside, repository_of, shown

DEFAULT_FOLDER = ".cuda-lsp-cache"
_MAX_BYTES = 2**30
_MARKERS = {".gitignore": b"*\n", "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n"}
_OTHERS_MAY_USE = 0o077 if os.name == "posix" else 0


def is_behind_a_link(folder: str, root: str) -> bool:
    """Whether the way to a folder leads through a link that lies in the project or its repository."""
    checkout = os.path.realpath(repository_of(root) or root)
    links = filter(os.path.islink, ancestors(os.path.abspath(folder)))
    return any(is_inside(os.path.realpath(os.path.dirname(link)), checkout) for link in links)


class Folder:
    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        self._repository = repository_of(self._path)

    def latest(self, pattern: str) -> list[str]:
        """Returns the names that match a pattern, the newest first."""
        names = glob.glob(pattern, root_dir=self._path)
        return sorted(names, key=lambda name: -stamp(os.path.join(self._path, name))[1])

    def read(self, name: str) -> bytes:
        """Raises FileError, also for a file that may have come with the sources."""
        path = os.path.join(self._path, name)
        if os.path.islink(path) or not os.path.exists(path) or self._is_tracked(path):
            raise FileError("it is missing, or a link, or git tracks it")
        # An archive of a repository has lost what git knew, but its files lack the mode that we give ours.
        if not self._repository and os.stat(path).st_mode & _OTHERS_MAY_USE:
            raise FileError("it is not private")
        return read_bytes(path, _MAX_BYTES)

    def write(self, name: str, data: bytes) -> None:
        """Replaces a file, or a link, with one that only the user may read. Raises OSError.

        A folder that holds something already is the user's, and is not hidden from git.
        """
        os.makedirs(self._path, 0o700, exist_ok=True)
        for each, content in {**({} if os.listdir(self._path) else _MARKERS), name: data}.items():
            path = os.path.join(self._path, each)
            if os.path.lexists(path) and self._is_tracked(path):
                continue
            temporary = f"{path}.{os.urandom(6).hex()}.tmp"
            try:
                with open(temporary, "xb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                    file.write(content)
                os.replace(temporary, path)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(temporary)

    def _is_tracked(self, path: str) -> bool:
        """In any letter case, since the file system may ignore that. If git cannot say, it may be."""
        if self._repository is None:
            return False
        return self._tracked is None or f"\0{shown(path, self._repository).casefold()}\0" in self._tracked

    @cached_property
    def _tracked(self) -> str | None:
        with suppress(GitError):
            return "\0" + os.fsdecode(run_git(self._repository or self._path, "ls-files", "-z")).casefold()
        return None
