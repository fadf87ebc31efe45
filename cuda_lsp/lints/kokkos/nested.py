"""Views whose elements still hold views when they are destroyed."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.api.kokkos import NO_INIT, SEQUENTIAL_INIT
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.declared import is_object
from cuda_lsp.lints.kokkos.holdings import Event, element_events, mentions_anywhere
from cuda_lsp.lints.kokkos.leftovers import left_set, overlap
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.project import Project, project_mentions
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import origin
from cuda_lsp.sema.types import Type, builtin
from cuda_lsp.syntax.brackets import closing, previous_token_end, skip_space, split_commas
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.nodes import Assign, Call, Construct, Expr, Name, Node, TypeRef, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Place
from cuda_lsp.syntax.units import initial_items

VIEW_ALLOC = regex(r"((?:\w*\s*::\s*)?)(view_alloc|ViewAllocateWithoutInitializing)\s*\(")
_LABEL = regex(r'"([^"\\]{0,60})"')


class _First(NamedTuple):
    """The first argument of a constructor that allocates the outer view."""

    place: Place
    is_pointer: bool = False
    """Whether it is a `const char*`, which `view_alloc` would take for memory and not for a label."""


class Uncleared(NamedTuple):
    """An outer view whose elements are left set."""

    var: Var
    view: Type
    label: str | None
    is_raw: bool
    """Whether it is made `WithoutInitializing`."""
    firsts: list[_First | None]
    events: list[Event]
    left: list[tuple[Context, Event]]


def _spelled(cx: Context, first: Expr | None) -> _First | None:
    place = first and cx.unit.spelled(first)
    return _First(place, kokkos.is_c_string(cx, first)) if first and place else None


def _nested_type(cx: Context, var: Var) -> Type | None:
    written = var.type.name if var.type and is_object(var) else None
    element = next(iter(written.parts[-1].arguments or ()), None) if written and written.text == "View" else None
    if written is None or (isinstance(element, TypeRef) and builtin(element.name.text)):
        return None
    view = kokkos.variable_type(cx, var)
    is_nested = view and kokkos.is_view(cx, view) and kokkos.holds_views(cx, kokkos.element_of(view))
    return view if is_nested else None


def _first_argument(cx: Context, value: Node) -> Expr | None:
    """Returns the first argument of a value that is itself a call of a view's allocating constructor."""
    if isinstance(value, Var) and value.init and not kokkos.arguments_of(value):
        value = value.init
    return kokkos.arguments_of(value)[0] if kokkos.allocates_view(cx, value) else None


def _assigned(use: Node) -> Expr | None:
    """Returns the value that is assigned to a use, unless it is an empty view."""
    value = use.parent.value if isinstance(use.parent, Assign) and use.parent.target is use else None
    return None if isinstance(value, (Call, Construct)) and not kokkos.arguments_of(value) else value


def _has_hidden_properties(cx: Context, first: Expr) -> bool:
    """A variable may hold the result of a `view_alloc`."""
    return (
        isinstance(first, Name)
        and isinstance(source := origin(cx, first), Call)
        and guesses.MAKES_PROPERTIES.search(source.name) is not None
    )


def uncleared_locals(cx: Context) -> Iterator[Uncleared]:
    function = cx.function
    for var in function.variables if function.clean and not function.partial else ():
        view = _nested_type(cx, var) if var.uses else None
        if view is None:
            continue
        values: list[Node] = [*([var] if initial_items(var) else []), *filter(None, map(_assigned, var.uses))]
        firsts = [first for value in values if (first := _first_argument(cx, value))]
        texts = [function.code(first) for first in firsts]
        if not firsts or len(firsts) < len(values) or any(SEQUENTIAL_INIT in text for text in texts):
            continue
        events = [event for use in var.uses for event in element_events(cx, use, kokkos.element_of(view))]
        left = [event for event in left_set(cx, var, events) if can_run(cx, event.node)]
        if left and not any(_has_hidden_properties(cx, first) for first in firsts):
            label, spelled = kokkos.label_of(cx, firsts[0].parent or var), [_spelled(cx, first) for first in firsts]
            yield Uncleared(var, view, label, NO_INIT in texts[0], spelled, events, [(cx, event) for event in left])


def _initializers(project: Project, member: Piece, name: str) -> Iterator[Place]:
    """The first argument that each constructor gives a member. These lists are not parsed."""
    for piece in project_mentions(project, name, member.source):
        if isinstance(piece, Piece) and piece.head.colon > 0 and piece.head.name == member.owners[-1]:
            code = piece.code
            for at in word_offsets(code, name, piece.head.colon, piece.body):
                opening = skip_space(code, at + len(name))
                if code[opening] in "({" and (end := closing(code, opening)) > opening + 2:
                    start, stop = split_commas(code, opening + 1, end - 1)[0]
                    yield Place(piece, skip_space(code, start), previous_token_end(code, stop))


def uncleared_member(cx: Context, piece: Piece, var: Var) -> Uncleared | None:
    if (view := _nested_type(cx, var)) is None:
        return None
    found = mentions_anywhere(cx, var) or []
    values: list[tuple[Context, Node]] = [(cx, var)] if initial_items(var) else []
    values += [(use.cx, value) for use in found if (value := _assigned(use.node))]
    firsts = [_spelled(home, _first_argument(home, value)) for home, value in values]
    listed = _initializers(cx.project, piece, var.name)
    firsts += [
        _First(place, "?" in place.code) if '"' in place.code or VIEW_ALLOC.match(place.code) else None
        for place in listed
    ]
    places = [first.place for first in firsts if first and SEQUENTIAL_INIT not in first.place.code]
    events = [(use, e) for use in found for e in element_events(use.cx, use.node, kokkos.element_of(view))]
    others = [event for _, event in events if event.kind != "set"]
    if not places or len(places) < len(firsts) or any(event.kind == "unknown" for event in others):
        return None
    left = [(use.cx, e) for use, e in events if use.sure and e.kind == "set" and not any(overlap(e, o) for o in others)]
    if not left:
        return None
    raw, label = NO_INIT in places[0].code, _LABEL.search(places[0].text)
    return Uncleared(var, view, label[0] if label else None, raw, firsts, [event for _, event in events], left)
