"""Tells a mistake in an `#include` from a header that this machine lacks: a library's, or one that the build writes."""

import os

from cuda_lsp.api import library_headers
from cuda_lsp.lints.compile.spelling import nearly
from cuda_lsp.project.includers import may_include
from cuda_lsp.project.includes import spelling
from cuda_lsp.project.project import Project


def mistake_in_include(project: Project, includer: str, name: str) -> str | None:
    """The message for a header that nvcc has not found, if the project shows that the user is at fault."""
    if library_headers.is_foreign(name) or _is_included_elsewhere(project, includer, name):
        return None
    folder, base = os.path.split(name)
    beside = os.path.normpath(os.path.join(os.path.dirname(includer), folder))
    files = project.host.sources()
    if any(os.path.basename(path) == base for path in files):
        return None  # It exists, and the real build may well know the way to it.
    own = [os.path.basename(path) for path in files if os.path.dirname(path) == beside]
    if meant := nearly(base, [*own, *(() if folder else sorted(library_headers.WELL_KNOWN))]):
        return f"there is no `{name}`; did you mean `{name.removesuffix(base)}{meant}`?"
    source = project.source(includer)
    is_quoted = source is not None and any(spelling(line) == (name, True) for line in source.directives)
    has_template = any(os.path.exists(os.path.join(beside, base + end)) for end in library_headers.TEMPLATE_SUFFIXES)
    if is_quoted and not has_template and (not folder or own):
        return f"there is no `{name}` in this project, nor in the include paths"
    return None


def _is_included_elsewhere(project: Project, includer: str, name: str) -> bool:
    """Whether another file includes the same name. If so it is no typo, and the header existed for its author."""
    others = (project.host.read(path) or b"" for path in may_include(project, name) if path != includer)
    return any(os.fsencode(f"{opening}{name}") in text for text in others for opening in '"<')
