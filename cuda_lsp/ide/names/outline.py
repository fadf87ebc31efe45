"""All that a file declares, as a tree."""

from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from cuda_lsp.ide.names.declared import Declared, declared_by, defined_macros, macro_name
from cuda_lsp.project.project import Project
from cuda_lsp.sema.lookup import is_friend
from cuda_lsp.syntax.source import Piece, Place, Source


class Heading(NamedTuple):
    declared: Declared
    container: str
    whole: Place
    members: "list[Heading]"


def outline(project: Project, source: Source) -> list[Heading]:
    defined = (macro for macro in defined_macros(project, source) if macro.directive.source is source)
    headings = [
        Heading(macro_name(macro), "", Place(macro.directive, 0, macro.directive.size), []) for macro in defined
    ]
    headings += _headings(piece for piece in source.walk() if piece.record is None)
    return sorted(headings, key=lambda heading: heading.declared.place.start)


def _headings(pieces: Iterable[Piece]) -> Iterator[Heading]:
    for piece in filterfalse(is_friend, pieces):
        container = "::".join(piece.head.qualifier if piece.record else (*piece.owners, *piece.head.qualifier))
        for declared in declared_by(piece):
            members = list(_headings(piece.members)) if declared.kind == "class" else []
            yield Heading(declared, container, Place(piece, 0, piece.size), members)
