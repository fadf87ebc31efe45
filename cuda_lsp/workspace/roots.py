"""Which project a file belongs to."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache

MARKERS = (".git", "compile_commands.json")
_BUILD_FILES = ("CMakeLists.txt", "Makefile", "meson.build", "setup.py", "pyproject.toml")


def ancestors(folder: str, last: str | None = None) -> Iterator[str]:
    """`folder` and those above it, up to `last` or the top of the file system."""
    while True:
        yield folder
        parent = os.path.dirname(folder)
        if folder in (parent, last):
            return
        folder = parent


def repository_of(folder: str) -> str | None:
    """The top of the git repository that a folder is in."""
    return next((above for above in ancestors(folder) if os.path.exists(os.path.join(above, ".git"))), None)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def shown(path: str, start: str = os.curdir) -> str:
    """A path as reports and git give it: relative to a folder, with `/`."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # On another drive.
        return path.replace(os.sep, "/")


def is_crowded(folder: str) -> bool:
    """A folder that holds unrelated things, which must not be searched for a stray file's headers."""
    temporary = (os.environ.get(name, "").rstrip(os.sep) for name in ("TMPDIR", "TEMP"))
    return folder in (os.path.dirname(folder), os.path.expanduser("~"), "/tmp", "/var/tmp", *temporary)


def built_from(folder: str) -> str:
    """The nearest folder with a build file, or the top of a nest of them; else `folder` itself."""
    found = None
    for above in ancestors(folder):
        if not is_crowded(above) and any(os.path.isfile(os.path.join(above, name)) for name in _BUILD_FILES):
            found = above
        elif found:
            break
    return found or folder


class Roots:
    def __init__(self, has_settings: Callable[[str], bool], folders: Sequence[str]) -> None:
        self._has_settings = has_settings
        self._folders = sorted(folders, key=len)
        self._is_marked = cache(self._has_a_marker)
        self.of_folder = cache(self._root_of)

    def _root_of(self, folder: str) -> str:
        """The nearest folder with our settings, compile_commands.json or .git; else the folder that the user named."""
        return next(filter(self._is_marked, ancestors(folder)), None) or self._unmarked(folder)

    def _has_a_marker(self, folder: str) -> bool:
        marked = any(os.path.exists(os.path.join(folder, name)) for name in MARKERS) or self._has_settings(folder)
        return marked and not is_crowded(folder)

    def _unmarked(self, folder: str) -> str:
        for named in self._folders:
            if is_inside(folder, named) and not is_crowded(named):
                return named
        return built_from(folder)
