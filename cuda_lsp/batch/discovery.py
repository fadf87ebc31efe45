"""From the paths that the user named to the files to check."""

import os
from collections.abc import Sequence

from cuda_lsp.workspace.disk import reason
from cuda_lsp.workspace.languages import is_python
from cuda_lsp.workspace.layout import DiskView
from cuda_lsp.workspace.roots import built_from, shown
from cuda_lsp.workspace.texts import saved_script_holds


def fallback_roots(paths: Sequence[str]) -> list[str]:
    """The folders named. A file that is named gets the project around the current folder."""
    folders = [path for path in paths if os.path.isdir(path)]
    return folders if len(folders) == len(paths) == 1 else [*folders, built_from(os.getcwd())]


def discover(paths: Sequence[str], layout: DiskView, force_exclude: bool) -> tuple[list[str], list[str]]:
    """The sorted files that may hold CUDA, and an error for each path that is missing or cannot be listed."""
    files: set[str] = set()
    links: set[str] = set()
    errors: list[str] = []
    for path in paths:
        if os.path.isdir(path):
            tree = layout.tree(path)
            listed = (*tree.files, *tree.scripts)
            wanted = (file for file in listed if not layout.is_excluded(file, "" if force_exclude else path))
            files.update(file for file in wanted if not is_python(file) or saved_script_holds(file))
            links |= tree.links
            errors += (
                f"{shown(folder)}: not checked: {reason(error)}"
                for folder, error in sorted(tree.unreadable.items())
                if not layout.is_excluded(os.path.join(folder, "a.cu"), path)
            )
        elif not os.path.lexists(path):
            errors.append(f"{shown(path)}: no such file or directory")
        elif not (force_exclude and layout.is_excluded(path)):
            files.add(path)
            if os.path.islink(path):
                links.add(path)
    return sorted(files - _second_names(files, links & files)), errors


def unread(path: str) -> str:
    """What to say of a file that holds CUDA in a form that we do not read."""
    if is_python(path):
        return f"{shown(path)}: not checked: its kernels are written in Python, and only CUDA C++ in strings is read"
    return f"{shown(path)}: not checked: its CUDA is in a string or in another language, which is read only in Python"


def _second_names(files: set[str], links: set[str]) -> set[str]:
    """Links to files that are checked anyway: each would be reported twice, and fixed twice."""
    seen = {os.path.realpath(file) for file in files - links} if links else set()
    repeated = set()
    for link in sorted(links):
        if (target := os.path.realpath(link)) in seen:
            repeated.add(link)
        seen.add(target)
    return repeated
