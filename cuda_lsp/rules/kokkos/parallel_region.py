"""Memory that is allocated or freed inside a parallel region."""

from collections.abc import Iterator

from cuda_lsp import switches
from cuda_lsp.api.kokkos import DEVICE_LAMBDAS, DISPATCHES, FUNCTION_MARKS, MIRRORS, NAMESPACE, RAW_MEMORY, RESIZES
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.regions import may_run_in_region, region_around, region_calling
from cuda_lsp.lints.reach import can_run
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import conditions_around
from cuda_lsp.syntax.nodes import Call, Construct, Expr, Lambda, Loop, Member, Name, Node, Var
from cuda_lsp.syntax.source import Place

_EXAMPLE = """\
#include <Kokkos_Core.hpp>

void fill(int n) {{
{}  Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) {{
    {}
    row[0] = i;
  }});
}}
"""
_GOOD = _EXAMPLE.format(
    '  Kokkos::View<double**, Kokkos::LayoutRight> rows("rows", n, 8);\n', "double* row = &rows(i, 0);"
)
_REGIONS = """\
A parallel region is a lambda or a functor that is given to `parallel_for`, `parallel_reduce` or `parallel_scan`, a
`KOKKOS_LAMBDA` or `KOKKOS_CLASS_LAMBDA` that is handed to any function, and the functions that these call."""

VIEW = Rule(
    "view-in-parallel-region",
    "error",
    "A Kokkos view that is allocated inside a parallel region.",
    f"""\
Constructing a view from a label allocates memory and starts a parallel region of its own to initialize it. Device code
cannot do either, and on the host a region inside another can hang. Allocate before the region, or use scratch memory.

{_REGIONS} Scratch, unmanaged, empty and copied views, and subviews, allocate nothing and are left alone.""",
    _EXAMPLE.format("", 'Kokkos::View<double*> row("row", 8);'),
    _GOOD,
)
ALLOCATION = Rule(
    "allocation-in-parallel-region",
    "error",
    "`kokkos_malloc`, `kokkos_free`, `resize`, `realloc` or an allocating mirror inside a parallel region.",
    f"""\
These functions are for the host, between regions. Device code cannot call them, and on the host they wait for the
region that they are in, which can hang. `create_mirror` always allocates; `create_mirror_view` is reported only where
the view is known to be in another space than its mirror, in a build for a GPU.

{_REGIONS}""",
    _EXAMPLE.format("", "auto row = static_cast<double*>(Kokkos::kokkos_malloc(64));"),
    _GOOD,
)

_ALLOCATORS = frozenset([*RAW_MEMORY, *RESIZES, *MIRRORS])
_CONSEQUENCE = "inside a parallel region, which device code cannot do and which can hang on the host"


def _action(cx: Context, call: Call) -> str | None:
    if call.name in RESIZES:
        is_method = isinstance(call.callee, Member)
        subjects = call.callee.kids if is_method else call.arguments[:2]
        views = (kokkos.is_view(cx, kokkos.type_of(cx, item)) for item in subjects if isinstance(item, Expr))
        is_qualified = isinstance(call.callee, Name) and len(call.callee.parts) > 1
        if is_method:
            return "reallocates a view" if any(views) else None
        return "reallocates a view" if (is_qualified or any(views)) and kokkos.is_kokkos_call(cx, call) else None
    if not kokkos.is_kokkos_call(cx, call):
        return None
    if call.name in RAW_MEMORY:
        return f"{RAW_MEMORY[call.name]} memory"
    return "allocates a mirror" if kokkos.mirror_allocates(cx, call) else None


def _fault(cx: Context, node: Node) -> tuple[Rule, str] | None:
    if isinstance(node, Call) and node.name in _ALLOCATORS:
        action = _action(cx, node)
        return (ALLOCATION, f"`{node.name}` {action} {_CONSEQUENCE}. Do it outside the region") if action else None
    if kokkos.allocates_view(cx, node):
        label = kokkos.label_of(cx, node) or (f"`{node.name}`" if isinstance(node, Var) else None)
        subject = f"the view {label}" if label else "a view"
        return VIEW, f"{subject} is allocated {_CONSEQUENCE}. Allocate it before the region, or use scratch memory"
    return None


def _region(cx: Context, node: Node) -> Place | None:
    if found := region_around(cx, node):
        return found
    # A function that is called from regions and from outside them may tell the two apart.
    in_loop_only = all(isinstance(test.parent, Loop) for test, _ in conditions_around(node))
    return region_calling(cx.project, cx.function) if in_loop_only or cx.function.name == "operator()" else None


def _check(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    if (
        switches.shortcuts()
        and not kokkos.view_words(cx.project, function.source)
        and function.words.isdisjoint(RAW_MEMORY)
    ):
        return
    outermost = [found for found in function.lambdas if found.enclosing(Lambda) is None]
    roots: list[Node] = [function] if may_run_in_region(cx.project, function) else [*outermost]
    for node in (node for root in roots for node in root.walk() if isinstance(node, (Var, Call, Construct))):
        if (fault := _fault(cx, node)) and (region := _region(cx, node)) and can_run(cx, node):
            yield Alarm(fault[0], function.place(node), fault[1], (Note(region, "the region starts here"),))


_TRIGGERS = frozenset([*DISPATCHES, *DEVICE_LAMBDAS, *FUNCTION_MARKS, *RAW_MEMORY, *MIRRORS, NAMESPACE])
CHECK = Check((VIEW, ALLOCATION), _TRIGGERS, _check, kokkos.view_words)
