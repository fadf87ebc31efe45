"""What a file is sure to have included at a place, in every build that compiles the place."""

from typing import NamedTuple

from cuda_lsp.api import headers
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import is_live, is_live_under
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.source import Directive, Source


class Included(NamedTuple):
    names: frozenset[str]
    """As they are spelled."""
    files: frozenset[Source]
    """Those that are in the project."""

    def any_of(self, prefixes: tuple[str, ...]) -> bool:
        return any(name.startswith(prefixes) for name in self.names)


def included_at(project: Project, source: Source, offset: int) -> Included:
    project.includes(source)
    return _included(project, source, source.directive_before(offset))


@query
def _included(project: Project, source: Source, after: Directive | None) -> Included:
    earlier = source.directives_in(0, after.end) if after else []
    lines = [line for line in earlier if line.kind == "include" and after and is_live_under(project, line, after.arm)]
    graph, names, files = project.includes(source), set[str](), set[Source]()
    for line in lines:
        if written := graph.spellings(line.source).get(line):
            names.add(written[0])
        header = graph.direct(line.source).get(line)
        if header and header not in files:
            files.add(header)
            lines += _unconditional(project, header)
    return Included(frozenset(names), frozenset(files))


@query
def _unconditional(project: Project, header: Source) -> tuple[Directive, ...]:
    project.includes(header)
    return tuple(line for line in header.directives if line.kind == "include" and is_live(project, line))


@query
def included_anywhere(project: Project, source: Source) -> Included:
    """What some build may include."""
    graph = project.includes(source)
    files = frozenset(graph.closure(source))
    return Included(frozenset([name for file in (source, *files) for name, _ in graph.spellings(file).values()]), files)


@query
def has_full_torch(project: Project, source: Source, included: Included) -> bool:
    """Whether the headers of c10 and ATen may be added where so much is included."""
    is_full = any(
        name.startswith(headers.TORCH) and not name.startswith(headers.STABLE_TORCH) for name in included.names
    )
    return is_full and headers.STABLE_TORCH_FLAGS.isdisjoint(project.settings(source.path).defines)
