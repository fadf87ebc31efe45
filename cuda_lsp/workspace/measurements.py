"""Which files nvcc must compile to measure a file's kernels, and for how long its figures hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from cuda_lsp.engine.instances import Compiled
from cuda_lsp.engine.kernels import kernels_in
from cuda_lsp.project.project import Project
from cuda_lsp.sema.calls import anchors_using
from cuda_lsp.syntax.source import Source
from cuda_lsp.workspace.disk import FileError, read_bytes
from cuda_lsp.workspace.encodings import decode
from cuda_lsp.workspace.workspace import Workspace

MOST_UNITS = 8
"""At most this many of the files that include a header are compiled for it."""
_UNIT_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")

Headers = Mapping[str, bytes | None]
"""The text of each header that a compile reads, as it is on disk."""


class Measurement(NamedTuple):
    """What one compile has shown."""

    unit: str
    headers: Headers
    usages: Sequence[Compiled]


def units_for(workspace: Workspace, path: str) -> list[str]:
    """The files to compile. A template has no code until it is instantiated, which the files that include it do."""
    project = workspace.project(path)
    source = project.source(path)
    is_unit = path.lower().endswith(_UNIT_SUFFIXES)
    if source is None or (is_unit and not any(kernel.head.template for kernel in kernels_in(project, source))):
        return [path]
    includers = list(islice(_instantiating_units(project, source), MOST_UNITS))
    return [path, *includers] if is_unit else includers or [path]


def _instantiating_units(project: Project, header: Source) -> Iterator[str]:
    """The translation units that include a header, and name one of its kernels or a function that leads to one."""
    kernels = kernels_in(project, header)
    names = list(dict.fromkeys(kernel.name for kernel in kernels))
    given = {header.path}
    for name in names:
        for piece in anchors_using(project, name, header):
            user = piece.source
            if user is not header and header not in project.includes(user).closure(user):
                continue
            if user.path not in given and user.path.lower().endswith(".cu"):
                given.add(user.path)
                yield user.path
            elif user.path not in given or user is header:
                owner = piece.owners[-1] if piece.record and piece.owners else piece.head.name
                names += [owner] if owner and owner not in names and len(names) < len(kernels) + 32 else []


def headers_of(workspace: Workspace, unit: str) -> Headers:
    """Returns the saved text of a unit's headers. Call it just before the compile starts."""
    project = workspace.project(unit)
    source = project.source(unit)
    paths = [header.path for header in project.includes(source).closure(source)] if source else []
    return {path: saved_text(path) if path in workspace.texts.buffers else workspace.texts.get(path) for path in paths}


def usages_in(workspace: Workspace, path: str, measurements: Iterable[Measurement]) -> list[Compiled]:
    """The figures of all compiles that read a file, until a header differs on disk or in the editor."""
    read = (each for each in measurements if path == each.unit or path in each.headers)
    standing = (each for each in read if all(workspace.texts.get(p) == text for p, text in each.headers.items()))
    return list(dict.fromkeys(usage for each in standing for usage in each.usages))


def saved_text(path: str) -> bytes | None:
    """Returns what nvcc will read from the disk, whatever the editor holds."""
    try:
        return decode(read_bytes(path)).data
    except FileError:
        return None
