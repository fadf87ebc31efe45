"""Views that still hold memory when Kokkos is finalized."""

from collections.abc import Iterator

from cuda_lsp.api.kokkos import FINALIZE
from cuda_lsp.fixes.proposals import Proposal
from cuda_lsp.fixes.statements import statement_fix
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.declared import view_declarations
from cuda_lsp.lints.kokkos.leftovers import step_of, steps_after
from cuda_lsp.lints.kokkos.survivors import Survivor, global_survivors, local_survivors
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.rules.check import Alarm, Check, FileCheck, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Call, Evaluate, Var
from cuda_lsp.syntax.source import Piece, Source

_EXAMPLE = """\
#include <Kokkos_Core.hpp>

int main(int argc, char** argv) {{
  Kokkos::initialize(argc, argv);
{}
  Kokkos::finalize();
}}
"""

RULE = Rule(
    "view-outlives-finalize",
    "error",
    "A Kokkos view that is still alive at `Kokkos::finalize`.",
    """\
A view frees its memory when it is destroyed. After `Kokkos::finalize` that is too late, and the program aborts as it
ends. Put the views in a block that closes before the call, or use a `Kokkos::ScopeGuard` that is declared before them.

Reported are a variable that is still in scope at the call, one that was declared before the `ScopeGuard`, and a static
or global one that nothing ever empties. The variable may be a struct or a `std::vector` of views. Empty and unmanaged
views hold nothing, and a view that is emptied on some path is left alone.

The fix empties the view before the call. It is safe, and is offered where nothing uses the view afterwards.""",
    _EXAMPLE.format('  Kokkos::View<double*> values("values", 8);'),
    _EXAMPLE.format('  { Kokkos::View<double*> values("values", 8); }'),
)


def _alarm(cx: Context, survivor: Survivor) -> Alarm:
    var, held, end = survivor
    subject = f"the view {held.label} in `{var.name}`" if held.label else f"a view in `{var.name}`"
    if held.label in (None, f'"{var.name}"') and kokkos.is_view(cx, kokkos.variable_type(cx, var)):
        subject = f"the view {held.label or f'`{var.name}`'}"
    if isinstance(end, Call):
        advice, said = "Put it in a block that ends before the call", "Kokkos is finalized here"
    elif end:
        advice, said = "Declare it after the ScopeGuard", "this guard is destroyed first, and finalizes Kokkos"
    else:
        advice, said = "It lives until the program ends: empty it first, as with Kokkos::push_finalize_hook", ""
    message = f"{subject} is still alive at Kokkos::finalize, and freeing it afterwards aborts the program. {advice}"
    notes = (Note(cx.unit.place(end), said),) if end else ()
    return Alarm(RULE, cx.unit.place(var), message, notes, _fixes(cx, var, end) if isinstance(end, Call) else ())


def _fixes(cx: Context, var: Var, end: Call) -> tuple[Proposal, ...]:
    function, place = cx.function, cx.function.spelled(end)
    is_plain = var.type and not var.type.const and kokkos.is_view(cx, kokkos.variable_type(cx, var))
    if not is_plain or place is None or place.anchor is not function.anchor or not isinstance(end.parent, Evaluate):
        return ()
    later = steps_after(cx, end, var)
    if any(step_of(cx, use) in later for use in var.uses):
        return ()
    fixes = statement_fix(cx, f"Empty `{var.name}` before Kokkos::finalize", True, end, f"{var.name} = {{}};", True)
    return tuple(fix._replace(reads=frozenset([function.place(var)])) for fix in fixes)


def _check_function(cx: Context) -> Iterator[Alarm]:
    return (_alarm(cx, each) for each in local_survivors(cx))


@query
def _global_alarms(project: Project, piece: Piece) -> tuple[Alarm, ...]:
    return tuple(_alarm(cx, each) for cx, each in global_survivors(project, piece))


def _check_globals(project: Project, source: Source) -> Iterator[Alarm]:
    for piece in view_declarations(project, source):
        yield from () if piece.record else _global_alarms(project, piece)


CHECKS = (
    Check((RULE,), frozenset([FINALIZE]), _check_function, kokkos.view_words),
    FileCheck((RULE,), _check_globals),
)
