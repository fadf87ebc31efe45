"""The kernel or the launches that a place in a file is about."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.lints.launches import LaunchSite, launches
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import functions
from cuda_lsp.sema.callees import with_bodies
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.launches import Chevrons, chevrons_at
from cuda_lsp.syntax.nodes import KernelCall
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor, Place, Source
from cuda_lsp.syntax.units import Function

_CALLEE = regex(r"[\w:]*")


class LaunchSubject(NamedTuple):
    cx: Context
    launch: LaunchSite

    @property
    def chevrons(self) -> Chevrons | None:
        """The `<<<...>>>`, with offsets into the declaration. None if it is written in a macro."""
        node, function = self.launch.node, self.cx.function
        if not isinstance(node, KernelCall):
            return None
        opening = function.origins.spelled(function.rope.origins[node.chevrons])
        return chevrons_at(opening.anchor.code, opening.first) if opening.anchor is function.anchor else None

    @property
    def head(self) -> Place:
        """The launch up to its `>>>`, or the name of the function or macro that launches; never the arguments."""
        place = self.cx.unit.place(self.launch.node)
        if chevrons := self.chevrons:
            return place._replace(last=chevrons.after)
        callee = _CALLEE.match(place.anchor.code, place.first)
        return place._replace(last=callee.end()) if callee else place

    @property
    def kernel_place(self) -> Place | None:
        """Where the kernel is named. None if only a macro's definition or a wrapper names it."""
        kernel = self.launch.kernel
        return self.cx.unit.spelled_here(kernel) if kernel else None


def touches(place: Place | None, offset: int) -> bool:
    return place is not None and place.start <= offset <= place.end


def anchor_at(source: Source, offset: int) -> Anchor | None:
    directive = source.directive_before(offset)
    if directive and offset < directive.end:
        return directive if directive.kind == "define" else None
    piece = source.piece_at(offset)
    return piece if piece and piece.kind != "record" else None


def functions_at(project: Project, source: Source, offset: int) -> list[Function]:
    anchor = anchor_at(source, offset)
    project.includes(source).macros(source)  # This reads the definitions, which a macro's body is parsed from.
    return functions(project, anchor) if anchor else []


def sites_in(project: Project, function: Function) -> Iterator[LaunchSubject]:
    cx = Context(project, function)
    return (LaunchSubject(cx, launch) for launch in (launches(cx) if function.body else ()))


def sites_at(project: Project, source: Source, offset: int) -> list[LaunchSubject]:
    """Returns the launches at an offset. There are several where one macro launches more than once."""
    sites = (site for function in functions_at(project, source, offset) for site in sites_in(project, function))
    return [site for site in sites if touches(site.head, offset) or touches(site.kernel_place, offset)]


def declared_kernel_at(project: Project, source: Source, offset: int) -> Function | None:
    """The definition or prototype whose name is there."""
    kernels = (function for function in functions_at(project, source, offset) if function.space == "kernel")
    return next((kernel for kernel in kernels if touches(kernel.name_place, offset)), None)


def definition_of(project: Project, kernel: Function) -> Function:
    return next(iter(with_bodies(project, [kernel])), kernel)
