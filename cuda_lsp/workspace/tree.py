"""Finds the source files under a folder, leaving out what git ignores and what builds and installers made."""

import os
from collections.abc import Iterator, Sequence

from cuda_lsp.workspace.disk import FileError, read_bytes
from cuda_lsp.workspace.globs import Globs
from cuda_lsp.workspace.roots import ancestors

SOURCE_SUFFIXES = (
    *(".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".c++"),
    *(".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".inc", ".ipp", ".tpp", ".tcc", ".txx", ".icc"),
)
_SKIPPED_FOLDERS = frozenset(
    {"build", "CMakeFiles", "node_modules", "site-packages", "dist-packages", "venv", "__pycache__"}
    | {".git", ".hg", ".svn", ".venv", ".tox", ".nox", ".eggs", ".cache", ".cuda-lsp-cache"}
)
_TORCH_HEADERS = os.path.join(os.sep, "torch", "include")


def is_source(path: str) -> bool:
    return path.lower().endswith(SOURCE_SUFFIXES)


class Tree:
    """The sources under `top`. Whoever names `top` wants it, even if it would be skipped from above."""

    def __init__(self, top: str, root: str, *, deep: bool = True) -> None:
        self.files: list[str] = []
        self.links: set[str] = set()
        """Those of `files` that are symbolic links."""
        self.unreadable: dict[str, OSError] = {}
        self._ignores: dict[str, Sequence[Globs]] = {}
        self._generated: set[str] = set()
        self._deep = deep
        inherited = _inherited_ignores(top, root)
        unwanted = _skipped(top, inherited)
        pending: list[tuple[str, Sequence[Globs]]] = [(top, () if unwanted else inherited)]
        while pending:
            folder, ignores = pending.pop()
            entries = self._entries(folder)
            if folder != top and _is_generated(entries):
                self._generated.add(folder)
                continue
            if ".gitignore" in entries and not (unwanted and folder == top):
                ignores = (*_read_ignores(folder, ".gitignore"), *ignores)
            self._ignores[folder] = ignores
            subfolders = list(self._sort_out(entries, ignores))
            pending += [(subfolder, ignores) for subfolder in subfolders if deep]
        self.files.sort()

    def would_list(self, path: str) -> bool:
        """Whether a file at `path` would be among `files`, as far as the folders that exist now can tell."""
        if not is_source(path):
            return False
        below, is_folder = path, False
        for folder in ancestors(os.path.dirname(path)):
            if folder in self._ignores:
                ignores = self._ignores[folder]
                pruned = is_folder and (not self._deep or below in self._generated or _skipped(below, ignores))
                return not (pruned or _ignored(path, False, ignores))
            below, is_folder = folder, True
        return False

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                return {entry.name: entry for entry in listing}
        except OSError as error:
            self.unreadable[folder] = error
            return {}

    def _sort_out(self, entries: dict[str, os.DirEntry[str]], ignores: Sequence[Globs]) -> Iterator[str]:
        """Note the sources, and yield the folders. Links to folders are not followed, so there are no cycles."""
        for entry in entries.values():
            if entry.is_dir(follow_symlinks=False):
                if not _skipped(entry.path, ignores):
                    yield entry.path
            elif is_source(entry.name) and not _ignored(entry.path, False, ignores):
                self.files.append(entry.path)
                if entry.is_symlink():
                    self.links.add(entry.path)


def _is_generated(names: dict[str, os.DirEntry[str]]) -> bool:
    """A virtual environment or a CMake build folder, under any name."""
    built = "CMakeCache.txt" in names and "CMakeLists.txt" not in names
    return built or "pyvenv.cfg" in names or "conda-meta" in names


def _skipped(folder: str, ignores: Sequence[Globs]) -> bool:
    by_name = os.path.basename(folder) in _SKIPPED_FOLDERS or folder.endswith(_TORCH_HEADERS)
    return by_name or _ignored(folder, True, ignores)


def _ignored(path: str, is_folder: bool, ignores: Sequence[Globs]) -> bool:
    for globs in ignores:
        if (verdict := globs.verdict(path, is_folder)) is not None:
            return verdict
    return False


def _inherited_ignores(top: str, root: str) -> Sequence[Globs]:
    """The ignore files above `top`, nearest first: up to the repository's folder, or else the project's."""
    folders = list(ancestors(top))
    last = next((folder for folder in folders if os.path.exists(os.path.join(folder, ".git"))), root)
    above = folders[1 : folders.index(last) + 1] if last in folders else []
    ignores = [globs for folder in above for globs in _read_ignores(folder, ".gitignore")]
    return (*ignores, *_read_ignores(last, os.path.join(".git", "info", "exclude")))


def _read_ignores(folder: str, name: str) -> Sequence[Globs]:
    try:
        text = os.fsdecode(read_bytes(os.path.join(folder, name)))
    except FileError:
        return ()
    return (Globs(folder, text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")),)
