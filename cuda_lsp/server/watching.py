"""Learns of changes on disk: from the client where it can watch files, else by looking."""

import os
import time
from collections.abc import Iterable, Sequence

from lsprotocol import types

from cuda_lsp.server.client import Client
from cuda_lsp.workspace.builds.makefile import MAKEFILES
from cuda_lsp.workspace.disk import ABSENT, entries, stamp
from cuda_lsp.workspace.languages import SOURCE_SUFFIXES
from cuda_lsp.workspace.tree import VISUAL_STUDIO_SUFFIX, Tree

_SUFFIXES = (*SOURCE_SUFFIXES, ".toml", ".cmake", ".mk", ".config", ".rsp", ".vcxproj", ".props")
_NAMES = (
    *("compile_commands.json", "CMakeLists.txt", "CMakeCache.txt", "CMakePresets.json", "CMakeUserPresets.json"),
    *(*MAKEFILES, "meson.build", "meson.options", "meson_options.txt", "setup.py", ".gitignore"),
)
_BASELINES = ("**/*.json", "**/*baseline*")
"""A change to one of these matters only if a setting names the file."""
_SHORTEST_PAUSE = 1.0
_PAUSE_PER_SECOND_SPENT = 200


def register_watchers(client: Client) -> None:
    patterns = (f"**/*.{{{','.join(suffix[1:] for suffix in _SUFFIXES)}}}", f"**/{{{','.join(_NAMES)}}}")
    watchers = [types.FileSystemWatcher(pattern) for pattern in patterns]
    watchers += map(types.FileSystemWatcher, _BASELINES)
    # A folder that is moved or deleted is reported under its own name alone.
    watchers.append(types.FileSystemWatcher("**/*", types.WatchKind.Create | types.WatchKind.Delete))
    options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
    registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
    client.ask(types.CLIENT_REGISTER_CAPABILITY, types.RegistrationParams([registration]))


def may_matter(path: str) -> bool:
    """False for what a build or git churns out by the thousand."""
    name = os.path.basename(path)
    if f"{os.sep}.git{os.sep}" in path or ".cuda-lsp-cache" in path:
        return False
    return "." not in name[1:] or name.lower().endswith(_SUFFIXES) or name in _NAMES or os.path.isdir(path)


class Poller:
    """Polls the disk, since Neovim on Linux watches no files, and no editor watches outside its workspace."""

    def __init__(self) -> None:
        self.due = time.monotonic() + _SHORTEST_PAUSE
        self._stamps: dict[str, tuple[str, int]] = {}
        self._last_look = time.time_ns()

    def changes(self, files: Iterable[str], trees: Sequence[Tree]) -> list[str]:
        """What has changed since the last look: among `files`, which need not exist, and within `trees`."""
        started, now = time.monotonic(), time.time_ns()
        known = {path for tree in trees for path in (*tree.files, *tree.visual_studio_projects)}
        folders = {folder: tree for tree in trees for folder in tree.folders}
        stamps = {path: stamp(path) for path in {*files, *known, *folders}}
        changed = {path for path, seen in stamps.items() if self._differs(path, seen, path in known)}
        # A folder that is new to us may have been filled since it was walked.
        unlisted = (folder for folder in folders if folder in changed or folder not in self._stamps)
        taken = (each.path for folder in unlisted for each in entries(folder) if _is_taken(each, folders[folder]))
        arrivals = [path for path in taken if path not in known and path not in folders]
        self._stamps, self._last_look = stamps, now
        spent = time.monotonic() - started
        self.due = started + max(_SHORTEST_PAUSE, spent * _PAUSE_PER_SECOND_SPENT)
        return [*sorted(changed - folders.keys()), *arrivals]

    def _differs(self, path: str, seen: tuple[str, int], was_listed: bool) -> bool:
        if path in self._stamps:
            return seen != self._stamps[path]
        # This is our first look at it, and it may have changed or gone after it was read.
        return was_listed and not os.path.lexists(path) if seen[0] == ABSENT else seen[1] > self._last_look


def _is_taken(entry: os.DirEntry[str], tree: Tree) -> bool:
    """Whether a new walk of the tree would take a file or a folder."""
    if entry.is_dir(follow_symlinks=False):
        return tree.would_list(os.path.join(entry.path, "a.cu"))
    return tree.would_list(entry.path) or entry.name.endswith(VISUAL_STUDIO_SUFFIX)
