"""What a branch has changed, as git tells it: the earlier text of each file that differs."""

import os
from contextlib import suppress
from typing import NamedTuple

from cuda_lsp.workspace.encodings import NotText, decode
from cuda_lsp.workspace.git import GitError, run_git
from cuda_lsp.workspace.languages import is_python, is_source
from cuda_lsp.workspace.roots import repository_of, shown


class BranchPoint(NamedTuple):
    top: str
    commit: str

    @classmethod
    def find(cls, folder: str, ref: str) -> "BranchPoint":
        """Where HEAD has left `ref`, so that what `ref` has gained since does not count. Raises GitError."""
        if not (top := repository_of(folder)):
            raise GitError(f"{folder} is not in a git repository")
        run_git(top, "rev-parse", "--git-dir")
        try:
            tip = run_git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
        except GitError:
            raise GitError(f"git knows no commit {ref!r}; in CI, fetch it first") from None
        try:
            return cls(top, run_git(top, "merge-base", tip, "HEAD").decode().strip())
        except GitError:
            raise GitError(f"{ref!r} and HEAD have no commit in common; a shallow clone needs more history") from None

    def earlier_texts(self, named: set[str], unsaved: set[str]) -> dict[str, bytes]:
        """Of the sources, and the `named` files, that differ now, committed or not. A new file's text was empty.

        A renamed file has its earlier text under both of its names. `unsaved` files differ in any case.
        Raises GitError.
        """

        def is_wanted(name: bytes) -> bool:
            return is_source(path := self._path(name)) or is_python(path) or path in named

        untracked = run_git(self.top, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
        texts = {self._path(name): b"" for name in untracked if name and is_wanted(name)}
        changes = run_git(self.top, "diff", "--name-status", "-z", "-M", "--no-ext-diff", self.commit, "--")
        fields = iter(changes.split(b"\0")[:-1])
        for status in fields:
            names = [next(fields) for _ in range(2 if status[:1] in b"RC" else 1)]
            if any(map(is_wanted, names)):
                texts |= dict.fromkeys(map(self._path, names), b"" if status == b"A" else self._text(names[0]))
        for path in unsaved - texts.keys():
            texts[path] = b""
            with suppress(GitError):
                texts[path] = self._text(os.fsencode(shown(path, self.top)))
        return texts

    def _path(self, name: bytes) -> str:
        return os.path.normpath(os.path.join(self.top, os.fsdecode(name)))

    def _text(self, name: bytes) -> bytes:
        try:
            return decode(run_git(self.top, "cat-file", "blob", f"{self.commit}:{os.fsdecode(name)}")).data
        except NotText:
            return b""
