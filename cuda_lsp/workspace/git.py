"""What git would ignore: its patterns, less the files that it tracks all the same."""

import os
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from cuda_lsp.workspace.disk import FileError, read_bytes
from cuda_lsp.workspace.globs import Globs
from cuda_lsp.workspace.roots import ancestors, repository_of

_SECONDS_FOR_GIT = 30
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Git sets these for its hooks, and they would make it answer for another repository than the one that we ask about."""


class GitError(Exception):
    pass


def run_git(top: str, *arguments: str) -> bytes:
    """Returns what git prints for a repository. Raises GitError."""
    import subprocess

    name = "git.exe" if os.name == "nt" else "git"
    programs = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    if not (git := next(filter(os.path.isfile, programs), None)):
        raise GitError("git is not on the PATH")
    # A repository's own configuration may name a program as its file monitor, which we must not start.
    command = [git, "-c", "core.fsmonitor=", "-C", top, *arguments]
    environment = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_FOR_GIT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git could not be run: {error}") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip().partition("\n")[0] or "git has failed")
    return done.stdout


class Repository:
    def __init__(self, top: str) -> None:
        self._top = top

    def tracks(self, path: str) -> bool:
        """Whether a file is tracked, or a folder holds one that is."""
        return path in self._tracked

    def excludes(self) -> tuple[Globs, ...]:
        """The patterns of `info/exclude`. In a submodule or a worktree, `.git` is a file that says where that is."""
        folder = os.path.join(self._top, ".git")
        if link := _text(folder).removeprefix("gitdir:").strip():
            folder = os.path.join(self._top, link)
            folder = os.path.join(folder, _text(os.path.join(folder, "commondir")).strip())
        return _patterns(self._top, os.path.join(folder, "info", "exclude"))

    @cached_property
    def _tracked(self) -> set[str]:
        tracked, listing = {self._top}, b""
        with suppress(GitError):  # If git is not installed or refuses the repository, the patterns alone decide.
            listing = run_git(self._top, "ls-files", "-z")
        for name in filter(None, listing.split(b"\0")):
            path = os.path.join(self._top, os.fsdecode(name).replace("/", os.sep))
            while path not in tracked:
                tracked.add(path)
                path = os.path.dirname(path)
        return tracked


class Ignores(NamedTuple):
    """The rules that hold for the entries of one folder."""

    repository: Repository | None = None
    patterns: tuple[Globs, ...] = ()
    """The nearest file's come first."""
    everything: bool = False
    """The folder itself is ignored, and was entered only for its tracked files."""

    @classmethod
    def above(cls, folder: str, root: str) -> "Ignores":
        """The rules of a folder's parent, from the top of the repository, or else of the project."""
        top = repository_of(folder) or root
        folders = list(ancestors(folder))
        ignores = cls()
        for above in reversed(folders[1 : folders.index(top) + 1] if top in folders else []):
            ignores = ignores.inside(above, os.path.exists(os.path.join(above, ".git")), True)
        return ignores

    def inside(self, folder: str, has_git: bool, has_gitignore: bool) -> "Ignores":
        """The rules of a subfolder. A repository is governed by none from outside it."""
        own = _patterns(folder, os.path.join(folder, ".gitignore")) if has_gitignore else ()
        if has_git:
            repository = Repository(folder)
            return Ignores(repository, (*own, *repository.excludes()))
        return Ignores(self.repository, (*own, *self.patterns), self._matches(folder, True))

    def ignores(self, path: str, is_folder: bool) -> bool:
        return self._matches(path, is_folder) and not (self.repository and self.repository.tracks(path))

    def _matches(self, path: str, is_folder: bool) -> bool:
        verdicts = (globs.verdict(path, is_folder) for globs in self.patterns)
        return self.everything or next((verdict for verdict in verdicts if verdict is not None), False)


def _patterns(folder: str, path: str) -> tuple[Globs, ...]:
    text = _text(path).removeprefix("\ufeff").replace("\r\n", "\n")
    return (Globs(folder, text.split("\n")),) if text else ()


def _text(path: str) -> str:
    try:
        return os.fsdecode(read_bytes(path))
    except FileError:
        return ""
