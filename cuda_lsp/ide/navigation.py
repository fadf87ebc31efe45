"""From launches to kernels and back, and lists of kernels."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.engine.kernels import kernels_in, launches_of
from cuda_lsp.ide.names.declared import Declared
from cuda_lsp.ide.names.outline import Heading
from cuda_lsp.ide.subjects import LaunchSubject, declared_kernel_at, definition_of, sites_at, touches
from cuda_lsp.lints.launches import kernel_name, kernel_of
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.project.units import functions
from cuda_lsp.sema.callees import with_bodies
from cuda_lsp.sema.calls import anchors_using
from cuda_lsp.sema.lookup import declared_in, owners_of
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.source import Piece, Place, Source
from cuda_lsp.syntax.units import Function


class Lens(NamedTuple):
    name: str
    """The kernel's qualified name."""
    place: Place
    launches: tuple[Place, ...]


def launched_at(project: Project, source: Source, offset: int) -> list[Function]:
    """The kernels of the launches that are there."""
    sites = sites_at(project, source, offset)
    named = (site for site in sites if touches(site.kernel_place or site.head, offset))
    return list(dict.fromkeys(kernel for site in named for kernel in _candidates(site)))


def _candidates(site: LaunchSubject) -> list[Function]:
    """Returns the launched kernel, or all visible ones of its name if it is ambiguous, as among overloads."""
    cx, launch = site
    if kernel := kernel_of(cx, launch):
        return [kernel.function]
    if (name := kernel_name(cx, launch.kernel)) is None:
        return []
    declared = declared_in(cx.project, visible_pieces(cx.project, cx.unit.source, name.text), name.text)
    return with_bodies(cx.project, [f for f in declared if isinstance(f, Function) and f.space == "kernel"])


def kernels_at(project: Project, source: Source, offset: int) -> list[Function]:
    """Returns the kernels that are declared or launched at an offset."""
    declared = declared_kernel_at(project, source, offset)
    return [definition_of(project, declared)] if declared else launched_at(project, source, offset)


@query
def launch_places(project: Project, kernel: Function) -> tuple[Place, ...]:
    """A macro that launches the kernel several times is one place."""
    return tuple(dict.fromkeys(shape.place for shape in launches_of(project, kernel)))


def file_symbols(project: Project, source: Source) -> list[Heading]:
    return [_symbol(kernel) for kernel in project.keep(_kernels, source)]


def lenses(project: Project, source: Source) -> tuple[Lens, ...]:
    return project.keep(_lenses, source)


def project_symbols(project: Project, wanted: str) -> Iterator[Heading | None]:
    """The kernels whose names have the letters of `wanted` in order. None marks progress, so that a caller can stop."""
    last = wanted.rpartition(":")[2]
    for home in project.search("__global__")[:1]:
        for piece in anchors_using(project, "__global__", home):
            yield None
            if piece.kind != "record" and (_matches(piece.head.name, last) or is_macro_name(piece.head.name)):
                symbols = _symbols_of(project, piece)
                yield from (each for each in symbols if _matches(f"{each.container}::{each.declared.name}", wanted))


def _symbols_of(project: Project, piece: Piece) -> list[Heading]:
    """Parsing every kernel of a project takes too long, and only those that a macro hides need it."""
    head = piece.head
    if piece.kind == "function" and "__global__" in piece.code[head.start : head.at] and not is_macro_name(head.name):
        name, whole = Place(piece, head.at, head.at + len(head.name)), Place(piece, 0, piece.size)
        return (
            [Heading(Declared(head.name, "kernel", name), "::".join(owners_of(piece)), whole, [])]
            if piece.body > 0
            else []
        )
    return [_symbol(found) for found in functions(project, piece) if found.space == "kernel" and found.defined]


@query
def _kernels(project: Project, source: Source) -> tuple[Function, ...]:
    project.read_text(source)
    return tuple(kernels_in(project, source))


@query
def _lenses(project: Project, source: Source) -> tuple[Lens, ...]:
    kernels = _kernels(project, source)
    return tuple(Lens(kernel.qualified, kernel.name_place, launch_places(project, kernel)) for kernel in kernels)


def _symbol(kernel: Function) -> Heading:
    whole = Place(kernel.anchor, 0, kernel.anchor.size)
    return Heading(Declared(kernel.name, "kernel", kernel.name_place), "::".join(kernel.owners), whole, [])


def _matches(name: str, wanted: str) -> bool:
    letters = iter(name.lower())
    return all(letter in letters for letter in wanted.lower() if letter != " ")
