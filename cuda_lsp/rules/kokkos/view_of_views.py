"""Views whose elements still hold views when they are destroyed."""

from collections.abc import Iterator

from cuda_lsp.api.kokkos import NO_INIT, SEQUENTIAL_INIT
from cuda_lsp.fixes.proposals import Proposal, Replacement, insertion
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.declared import variables_in, view_declarations
from cuda_lsp.lints.kokkos.holdings import Event
from cuda_lsp.lints.kokkos.nested import VIEW_ALLOC, Uncleared, uncleared_locals, uncleared_member
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project, contains
from cuda_lsp.rules.check import Alarm, Check, FileCheck, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.brackets import previous_token_end
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.nodes import Call, closure_around
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Place, Source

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

_UNQUALIFIED = regex(r"(?<![:\w])View\s*<")


def _with_sequential_init(first: Place, is_pointer: bool, prefix: str) -> list[Replacement]:
    """Rewrite the constructor's first argument."""
    anchor, code = first.anchor, first.code
    call = VIEW_ALLOC.match(code)
    if call is None:
        opening = insertion(anchor, first.start, f"{prefix}view_alloc({'std::string(' * is_pointer}")
        return [opening, insertion(anchor, first.end, f"{')' * is_pointer}, {prefix}{SEQUENTIAL_INIT})")]
    added = insertion(anchor, first.start + previous_token_end(code, len(code) - 1), f", {call[1]}{SEQUENTIAL_INIT}")
    if call[2] != "view_alloc":
        return [Replacement(Place(anchor, first.first + call.start(2), first.first + call.end(2)), "view_alloc"), added]
    raw = [first.first + at for at in word_offsets(code, NO_INIT)]
    return [Replacement(Place(anchor, at, at + len(NO_INIT)), SEQUENTIAL_INIT) for at in raw] or [added]


def _fixes(cx: Context, found: Uncleared) -> tuple[Proposal, ...]:
    _, view, _, raw, firsts, events, _ = found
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


def _alarm(cx: Context, found: Uncleared) -> Alarm:
    name = found.label or f"`{found.var.name}`"
    message = _message(f"the view {name}", [event for _, event in found.left], found.is_raw)
    notes = tuple(Note(home.unit.place(event.node), "this is never cleared") for home, event in found.left[:3])
    return Alarm(RULE, cx.unit.place(found.var), message, notes, _fixes(cx, found))


def _check_locals(cx: Context) -> Iterator[Alarm]:
    return (_alarm(cx, found) for found in uncleared_locals(cx))


@query
def _member_alarms(project: Project, piece: Piece) -> tuple[Alarm, ...]:
    members = variables_in(project, piece)
    return tuple(_alarm(cx, found) for cx, var in members if (found := uncleared_member(cx, piece, var)))


def _check_members(project: Project, source: Source) -> Iterator[Alarm]:
    for piece in view_declarations(project, source):
        yield from _member_alarms(project, piece) if piece.record and piece.owners else ()


CHECKS = (Check((RULE,), frozenset(), _check_locals, kokkos.view_words), FileCheck((RULE,), _check_members))
