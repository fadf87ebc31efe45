"""Views whose elements still hold views when they are destroyed."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.api.kokkos import NO_INIT, SEQUENTIAL_INIT
from cuda_lsp.fixes.proposals import Proposal, Replacement, insertion
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.holdings import Event, element_events, mentions_anywhere
from cuda_lsp.lints.kokkos.leftovers import left_set, overlap
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project, contains, project_mentions
from cuda_lsp.rules.check import Alarm, Check, FileCheck, Note
from cuda_lsp.rules.kokkos.declared import is_object, variables_in, view_declarations
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import origin
from cuda_lsp.sema.types import Type, builtin
from cuda_lsp.syntax.brackets import closing, previous_token_end, skip_space, split_commas
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.nodes import Assign, Call, Construct, Expr, Name, Node, TypeRef, Var, closure_around
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Place, Source
from cuda_lsp.syntax.units import initial_items

_EXAMPLE = """\
#include <Kokkos_Core.hpp>

using Row = Kokkos::View<double*>;

void build(int n) {{
  Kokkos::View<Row*, Kokkos::HostSpace> rows({}, n);
  for (int i = 0; i < n; ++i) rows(i) = Row("row", 8);
}}
"""

RULE = Rule(
    "view-of-views-not-cleared",
    "warning",
    "A Kokkos view whose inner views are still set when it is destroyed.",
    """\
Kokkos destroys a view's elements in a parallel region. An element that is a view, or a struct with one inside, then
frees its memory inside that region, which can hang. The elements of a view that was made `WithoutInitializing` are not
destroyed at all, and leak.

It is fine to clear each element first, by assigning an empty view or by calling its destructor, or to make the outer
view with `SequentialHostInit`. A loop or a list of elements that provably leaves one out is reported. A view that is
returned, or handed to code that cannot be seen, is left alone, and so is one that is cleared on some paths. A member of
a class is reported if no function at all clears it.

The fix adds `SequentialHostInit`, which Kokkos has since 4.4.01, in place of `WithoutInitializing` if that is there. It
is safe for a view whose type names a space that the host can reach, unless it starts to initialize a struct, in a
project that names `SequentialHostInit` somewhere and so is known to build with such a release.""",
    _EXAMPLE.format('"rows"'),
    _EXAMPLE.format('Kokkos::view_alloc("rows", Kokkos::SequentialHostInit)'),
)

_VIEW_ALLOC = regex(r"((?:\w*\s*::\s*)?)(view_alloc|ViewAllocateWithoutInitializing)\s*\(")
_UNQUALIFIED = regex(r"(?<![:\w])View\s*<")
_LABEL = regex(r'"([^"\\]{0,60})"')


class _First(NamedTuple):
    """The first argument of a constructor that allocates the outer view."""

    place: Place
    is_pointer: bool = False
    """Whether it is a `const char*`, which `view_alloc` would take for memory and not for a label."""


def _spelled(cx: Context, first: Expr | None) -> _First | None:
    place = first and cx.unit.spelled(first)
    return _First(place, kokkos.is_c_string(cx, first)) if first and place else None


def _code(place: Place) -> str:
    return place.anchor.source.code[place.start : place.end]


def _with_sequential_init(first: Place, is_pointer: bool, prefix: str) -> list[Replacement]:
    """Rewrite the constructor's first argument."""
    anchor, code = first.anchor, _code(first)
    call = _VIEW_ALLOC.match(code)
    if call is None:
        opening = insertion(anchor, first.start, f"{prefix}view_alloc({'std::string(' * is_pointer}")
        return [opening, insertion(anchor, first.end, f"{')' * is_pointer}, {prefix}{SEQUENTIAL_INIT})")]
    added = insertion(anchor, first.start + previous_token_end(code, len(code) - 1), f", {call[1]}{SEQUENTIAL_INIT}")
    if call[2] != "view_alloc":
        return [Replacement(Place(anchor, first.first + call.start(2), first.first + call.end(2)), "view_alloc"), added]
    raw = [first.first + at for at in word_offsets(code, NO_INIT)]
    return [Replacement(Place(anchor, at, at + len(NO_INIT)), SEQUENTIAL_INIT) for at in raw] or [added]


def _fixes(
    cx: Context, view: Type, firsts: list[_First | None], events: list[Event], raw: bool
) -> tuple[Proposal, ...]:
    space, places = kokkos.space_of(view), [place for place in firsts if place]
    on_host = space in ("host", "shared") or not any(closure_around(event.node) for event in events)
    # With the fix, an element that the code destroys would be destroyed twice.
    destroys = any(event.kind == "clear" and isinstance(event.node, Call) for event in events)
    if len(places) < len(firsts) or destroys or not on_host or (space == "device" and len(view.arguments) > 1):
        return ()
    opened = kokkos.openings(cx.project, cx.unit.source)
    bare = opened == {"*"} and all(_UNQUALIFIED.search(place.anchor.code, 0, place.first) for place, _ in places)
    edits = tuple(edit for place in places for edit in _with_sequential_init(*place, "" if bare else "Kokkos::"))
    safe = space in ("host", "shared") and (not raw or kokkos.is_view(cx, kokkos.element_of(view)))
    is_available = any(contains(cx.project, file, SEQUENTIAL_INIT) for file in cx.project.search(SEQUENTIAL_INIT))
    return (Proposal(f"Destroy the elements in sequence, with {SEQUENTIAL_INIT}", safe and is_available, edits),)


def _message(name: str, left: list[Event], raw: bool) -> str:
    labels = list(dict.fromkeys(event.label for event in left if event.label))[:3]
    inner = f"inner views ({', '.join(labels)})" if labels else "inner views"
    if raw:
        return (
            f"{name} is made {NO_INIT} and its {inner} are never destroyed, so they leak. Use {SEQUENTIAL_INIT} instead"
        )
    return (
        f"{name} is destroyed with its {inner} still set, which frees them inside a parallel region and can hang. "
        f"Clear each element first, or use {SEQUENTIAL_INIT}"
    )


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


def _check_locals(cx: Context) -> Iterator[Alarm]:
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
            raw = NO_INIT in texts[0]
            label = kokkos.label_of(cx, firsts[0].parent or var)
            fixes = _fixes(cx, view, [_spelled(cx, first) for first in firsts], events, raw)
            notes = tuple(Note(function.place(event.node), "this is never cleared") for event in left[:3])
            message = _message(f"the view {label or f'`{var.name}`'}", left, raw)
            yield Alarm(RULE, function.place(var), message, notes, fixes)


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


def _member_alarm(cx: Context, piece: Piece, var: Var, view: Type) -> Alarm | None:
    found = mentions_anywhere(cx, var) or []
    values: list[tuple[Context, Node]] = [(cx, var)] if initial_items(var) else []
    values += [(use.cx, value) for use in found if (value := _assigned(use.node))]
    firsts = [_spelled(home, _first_argument(home, value)) for home, value in values]
    listed = _initializers(cx.project, piece, var.name)
    firsts += [
        _First(place, "?" in _code(place)) if '"' in _code(place) or _VIEW_ALLOC.match(_code(place)) else None
        for place in listed
    ]
    places = [first.place for first in firsts if first and SEQUENTIAL_INIT not in _code(first.place)]
    events = [(use, e) for use in found for e in element_events(use.cx, use.node, kokkos.element_of(view))]
    others = [event for _, event in events if event.kind != "set"]
    if not places or len(places) < len(firsts) or any(event.kind == "unknown" for event in others):
        return None
    left = [(use.cx, e) for use, e in events if use.sure and e.kind == "set" and not any(overlap(e, o) for o in others)]
    if not left:
        return None
    raw, label = NO_INIT in _code(places[0]), _LABEL.search(places[0].text)
    message = _message(f"the view {label[0] if label else f'`{var.name}`'}", [event for _, event in left], raw)
    notes = tuple(Note(home.unit.place(event.node), "this is never cleared") for home, event in left[:3])
    return Alarm(RULE, cx.unit.place(var), message, notes, _fixes(cx, view, firsts, [e for _, e in events], raw))


@query
def _member_alarms(project: Project, piece: Piece) -> tuple[Alarm, ...]:
    nested = ((cx, var, view) for cx, var in variables_in(project, piece) if (view := _nested_type(cx, var)))
    return tuple(alarm for cx, var, view in nested if (alarm := _member_alarm(cx, piece, var, view)))


def _check_members(project: Project, source: Source) -> Iterator[Alarm]:
    for piece in view_declarations(project, source):
        yield from _member_alarms(project, piece) if piece.record and piece.owners else ()


CHECKS = (Check((RULE,), frozenset(), _check_locals, kokkos.view_words), FileCheck((RULE,), _check_members))
