"""The variables whose views still hold memory when Kokkos is finalized."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api.kokkos import FINALIZE, NAMESPACE, SCOPE_GUARD
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.declared import is_object, variables_in
from cuda_lsp.lints.kokkos.holdings import Event, events, given, mentions_anywhere
from cuda_lsp.lints.kokkos.leftovers import is_deferred, overlap, step_of, steps_after
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Arms, Call, Jump, Node, Var, closure_around
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece

_ENDS = regex(r"Kokkos::finalize\b|\bScopeGuard\b|\bfinalize\s*\(\s*\)")
_LABELLED_MEMBER = regex(r'\b(\w+)\s*[({]\s*(?:"|(?:Kokkos::)?view_alloc\b)')


class Survivor(NamedTuple):
    var: Var
    held: Event
    end: Call | Var | None = None
    """The call of `finalize`, or the guard that makes it. None for a variable that lives until the program ends."""


def _always_allocates(cx: Context, of: Type) -> bool:
    """Whether every constructor of a class gives one of its views a label."""
    if not of.member_pieces:
        return False
    fields = [
        (home, var) for home, var in kokkos.fields_of(cx, of) if kokkos.is_view(home, kokkos.variable_type(home, var))
    ]
    if any(kokkos.allocates_view(home, var) for home, var in fields):
        return True
    names = {var.name for _, var in fields}
    heads = [member.code[: max(member.body, 0)] for member in of.member_pieces if member.head.name == of.name]
    return bool(heads) and all(names.intersection(_LABELLED_MEMBER.findall(head)) for head in heads)


def _first_event(cx: Context, var: Var, of: Type) -> Event:
    if of.kind == "record" and not kokkos.is_view(cx, of) and _always_allocates(cx, of):
        return Event("set", var)
    first = given(cx, var)
    return first if first.kind == "set" else Event("clear", var)


def _history(cx: Context, var: Var) -> list[Event]:
    """Returns a variable's events. It is empty if the variable holds no views, or may be emptied out of sight."""
    of = kokkos.variable_type(cx, var) if is_object(var) else None
    if of is None or not kokkos.holds_views(cx, of):
        return []
    later = [event for use in var.uses for event in events(cx, use, of)]
    if any(event.kind == "unknown" or (event.kind == "clear" and is_deferred(event.node)) for event in later):
        return []
    first = _first_event(cx, var, of)
    return [first, *later] if first.kind == "set" else later


def _scope_of(var: Var) -> Node | None:
    scope = var.parent.parent if var.parent else None
    while scope and isinstance(scope.parent, Arms):
        scope = scope.parent.parent
    return scope


def _held_at(cx: Context, var: Var, end: Call) -> Event | None:
    history, last = _history(cx, var), step_of(cx, end)
    clears = [e for e in history if e.kind == "clear" and last in steps_after(cx, e.node, var)]
    for event in (event for event in history if event.kind == "set"):
        later = steps_after(cx, event.node, var) | {step_of(cx, event.node)}
        if last in later and not any(step_of(cx, clear.node) in later and overlap(clear, event) for clear in clears):
            return event
    return None


def _never_cleared(history: list[Event]) -> Event | None:
    clears = [event for event in history if event.kind != "set"]
    return next((e for e in history if e.kind == "set" and not any(overlap(e, clear) for clear in clears)), None)


def _at_finalize(cx: Context, end: Call) -> Iterator[Survivor]:
    for var in cx.function.variables:
        in_scope = (
            var.start < end.start and end.is_within(_scope_of(var)) and closure_around(var) is closure_around(end)
        )
        held = _held_at(cx, var, end) if in_scope and "static" not in var.qualifiers else None
        # `exit` destroys no local variables.
        if held and any(step.kind == "return" for step in steps_after(cx, end, var)) and can_run(cx, end):
            yield Survivor(var, held, end)


def _before_guard(cx: Context, guard: Var) -> Iterator[Survivor]:
    for var in cx.function.variables:
        if var.start < guard.start and guard.is_within(_scope_of(var)) and "static" not in var.qualifiers:
            held = _never_cleared([event for event in _history(cx, var) if event.node.is_within(_scope_of(guard))])
            if held:
                yield Survivor(var, held, guard)


@query
def _is_ever_finalized(project: Project) -> bool:
    for source in (source for word in (FINALIZE, SCOPE_GUARD) for source in project.search(word)):
        project.read_text(source)
        if NAMESPACE in source.code and _ENDS.search(source.code):
            return True
    return False


def local_survivors(cx: Context) -> Iterator[Survivor]:
    function = cx.function
    if not function.clean or function.partial:
        return
    for call in function.calls:
        if call.name == FINALIZE and not call.arguments and kokkos.is_kokkos_call(cx, call):
            yield from _at_finalize(cx, call)
    for var in function.variables:
        if var.type and var.type.name.text == SCOPE_GUARD and var.type.name.parts[0].text in (NAMESPACE, SCOPE_GUARD):
            yield from _before_guard(cx, var) if kokkos.view_words(cx.project, function.source) else ()
        elif "static" in var.qualifiers and (held := _never_cleared(_history(cx, var))) and not _is_returned(var):
            yield from [Survivor(var, held)] if _is_ever_finalized(cx.project) else []


def _is_returned(var: Var) -> bool:
    """The caller may get a reference, and empty it."""
    return any(isinstance(use.parent, Jump) for use in var.uses)


def global_survivors(project: Project, piece: Piece) -> Iterator[tuple[Context, Survivor]]:
    for cx, var in variables_in(project, piece):
        of = kokkos.variable_type(cx, var)
        uses = mentions_anywhere(cx, var) if kokkos.holds_views(cx, of) else None
        if uses is None or any(isinstance(use.node.parent, Jump) for use in uses):
            continue
        history = [Event("set", var, label=kokkos.label_of(cx, var))] if kokkos.allocates_view(cx, var) else []
        history += [e for use in uses for e in events(use.cx, use.node, of) if use.sure or e.kind != "set"]
        if (held := _never_cleared(history)) and _is_ever_finalized(project):
            yield cx, Survivor(var, held)
