"""The members and globals of a file that may be views."""

from collections.abc import Iterator

from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.project.project import Project, mentions_of_any
from cuda_lsp.project.units import units
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Var
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function


def view_declarations(project: Project, source: Source) -> list[Piece]:
    anchors = mentions_of_any(project, source, kokkos.view_words(project, source))
    return [anchor for anchor in anchors if isinstance(anchor, Piece) and anchor.kind == "other"]


def variables_in(project: Project, piece: Piece) -> Iterator[tuple[Context, Var]]:
    for unit in units(project, piece):
        if unit.clean and not unit.partial and not isinstance(unit, Function):
            cx = Context(project, unit)
            yield from ((cx, var) for var in unit.kids if isinstance(var, Var) and is_object(var))


def is_object(var: Var) -> bool:
    """Whether a declaration defines an object, and not a reference, a pointer or an alias."""
    plain = var.type is not None and not {"&", "*"} & set(var.type.derived)
    return plain and var.kind == "variable" and var.qualifiers.isdisjoint(("extern", "redeclared"))
