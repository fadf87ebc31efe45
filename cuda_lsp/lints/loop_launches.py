"""The launches that a run sees only in part, or not at all: those in loops, stored lambdas and handlers."""

from collections.abc import Container, Iterable, Iterator
from itertools import islice

from cuda_lsp.lints.launches import launches
from cuda_lsp.lints.reach import can_run, ingredients, tests_before
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Expr, Lambda, Loop, Name, Node, Try, Var
from cuda_lsp.syntax.source import Place

_HIDING = (Lambda, Loop, Try)
_MOST_SLICES = 32


def hidden_launches(cx: Context, reached: Container[Place], is_complete: bool) -> Iterator[list[Node]]:
    """Yields a slice for each launch that a run has not reached, though it may be made."""
    missed = (launch.node for launch in launches(cx) if cx.function.place(launch.node) not in reached)
    hidden = (node for node in missed if not is_complete or any(isinstance(up, _HIDING) for up in node.ancestors()))
    slices = (_backward_slice(cx, node) for node in hidden if can_run(cx, node))
    return filter(None, islice(slices, _MOST_SLICES))


def _backward_slice(cx: Context, node: Node) -> list[Node]:
    """The declarations of the unchanging variables that a launch or a call is made from, and then the node itself.

    Empty if a test on the way to it looks at one of them, and so may be what keeps it from running.
    """
    roots = (root for root in ingredients(cx, node) if isinstance(root, Var) and root.kind == "variable")
    declared = sorted((var for var in roots if cx.writes.is_stable(var)), key=lambda var: var.start)
    is_tested = any(name.var in declared for test in tests_before(cx, node) for name in test.find(Name))
    return [] if is_tested else [*declared, node]


def changes_in_a_loop(cx: Context, node: Node, value: Expr | None) -> bool:
    """Whether a loop around a launch changes a value. The run sees only the first iteration if the bound is unknown."""
    loops = [up for up in node.ancestors() if isinstance(up, Loop)]
    variables = [root for root in ingredients(cx, value) if isinstance(root, Var)] if value and loops else []
    return any(
        write.node is not var and write.node.is_within(loop) and not var.is_within(loop.body)
        for var in variables
        for write in cx.writes.all(var) or ()
        for loop in loops
    )


def is_within_loops_of(tests: Iterable[Node], nodes: Iterable[Node]) -> bool:
    """Whether some test stands in the body of a loop around one of the nodes."""
    loops = {up for node in nodes for up in node.ancestors() if isinstance(up, Loop)}
    return any(test.is_within(loop.body) for test in tests for loop in loops)
