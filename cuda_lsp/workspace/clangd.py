"""Writes the part of a `.clangd` with which clangd understands a project that nvcc builds."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from cuda_lsp.api.gate import CUDA_SUFFIXES
from cuda_lsp.workspace.clangd_flags import Option, for_all_files, missed_by_clang, removed
from cuda_lsp.workspace.disk import FileError, read_bytes, write_bytes
from cuda_lsp.workspace.nvcc import NvccError, request_for, run_nvcc, scratch_folder
from cuda_lsp.workspace.roots import shown
from cuda_lsp.workspace.workspace import Workspace

FILE_NAME = ".clangd"
_FIRST = "# From here to the end mark, `cuda-lsp --write-clangd` writes this file. Your own settings go outside."
_LAST = "# End of what cuda-lsp writes."
_OURS = re.compile(f"(?s){re.escape(_FIRST)}.*?{re.escape(_LAST)}".encode())
_MOST_SAMPLES = 40
_TIME_LIMIT = 30.0


class ClangdError(Exception):
    """The message names the cause."""


def write_clangd(workspace: Workspace, place: str) -> str:
    """Writes the `.clangd` for the project of a file or a folder. Returns what was done, as a sentence."""
    root = workspace.layout.root(os.path.join(place, "any.cu") if os.path.isdir(place) else place)
    path = os.path.join(root, FILE_NAME)
    sources = [file for file in workspace.layout.project_tree(root).files if file.lower().endswith(CUDA_SUFFIXES)]
    if not sources:
        raise ClangdError(f"there is no .cu or .cuh file under {root}")
    try:
        old = read_bytes(path) if os.path.lexists(path) else b""
        new = _merged(old, "\n".join([_FIRST, *_fragments(workspace, root, sources), _LAST]))
        if new != old:
            write_bytes(path, new)
    except NvccError as error:
        raise ClangdError(f"clangd needs a CUDA toolkit's headers, but {error}") from None
    except FileError as error:
        raise ClangdError(f"{path}: {error}") from None
    return f"{path} is up to date." if new == old else f"{'Added to' if old else 'Wrote'} {path}."


def _ask_nvcc(*arguments: str) -> str:
    with scratch_folder() as scratch:
        return run_nvcc(arguments, scratch, _TIME_LIMIT)[1]


def _toolkit() -> str:
    """Returns the toolkit's folder as nvcc reports it, since the nvcc on the PATH may be a script or a link."""
    if not (found := re.search(r"(?m)^#\$ _HERE_=(.+?)\r?$", _ask_nvcc("--dryrun", "-c", "any.cu"))):
        raise NvccError("nvcc did not say where it is installed")
    return os.path.dirname(found[1])


def _fragments(workspace: Workspace, root: str, sources: Sequence[str]) -> Iterator[str]:
    """Yields the lines of one YAML document for all CUDA files, and of one for each group that needs more."""
    requests = [request_for(workspace, file) for file in sources[:: len(sources) // _MOST_SAMPLES + 1]]
    missed = {file: missed_by_clang(workspace, file) for file in sources}
    common = [option for option in missed[sources[0]] if all(option in each for each in missed.values())]
    groups: dict[tuple[Option, ...], list[str]] = {}
    for file, options in missed.items():
        if own := tuple(option for option in options if option not in common):
            groups.setdefault(own, []).append(re.escape(shown(file, root)))
    general = [tuple(for_all_files(_toolkit(), requests)), *common]
    yield from _fragment([r".*\.cu", r".*\.cuh"], general, removed(workspace, _ask_nvcc("--help"), sources))
    yield "  Compiler: clang++"
    for own, patterns in groups.items():
        yield from ("---", *_fragment(patterns, own, []))


def _fragment(paths: list[str], options: Iterable[Option], patterns_to_remove: list[str]) -> Iterator[str]:
    added = [flag for option in options for flag in option]
    yield from ("If:", f"  PathMatch: {json.dumps(paths, ensure_ascii=False)}", "CompileFlags:", "  Add:")
    yield from (f"    - {json.dumps(flag, ensure_ascii=False)}" for flag in added)
    # `-include` takes a list in nvcc, so the command's own are replaced.
    if gone := patterns_to_remove + ["-include"] * ("-include" in added):
        yield f"  Remove: {json.dumps(gone, ensure_ascii=False)}"


def _merged(old: bytes, ours: str) -> bytes:
    """What we wrote before is replaced. Anything else keeps its bytes, and ours becomes a further YAML document."""
    newline = "\r\n" if b"\r\n" in old else "\n"
    block = ours.replace("\n", newline).encode(errors="surrogateescape")
    if _OURS.search(old):
        return _OURS.sub(lambda _: block, old, count=1)
    before = old + (newline * (not old.endswith(b"\n")) + f"---{newline}").encode() if old.strip() else old
    return before + block + newline.encode()
