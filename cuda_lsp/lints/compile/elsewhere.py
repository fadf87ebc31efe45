"""Finds declarations that lookup may have missed, so that "there is no such overload" can be trusted."""

from collections.abc import Iterator

from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.syntax.source import Anchor, Source


def mentions_within_reach(project: Project, source: Source, name: str) -> Iterator[Anchor]:
    """The mentions of a name in a file, and in all that may be compiled together with it.

    That is any header of the project, since an include may not have been resolved, and any file that includes this one.
    It searches the project, so call it only with a finding in hand.
    """
    yield from mentions(project, source, name)
    seen = project.headers(source)
    for other in dict.fromkeys([*project.headers_with(source, name), *project.search(name)]):
        is_program = is_source_file(other.path) and other not in seen
        if other is not source and (not is_program or source in project.headers(other)):
            yield from mentions(project, other, name)
