"""Whether code can run at all, and whether it runs only after a test of some value."""

from cuda_lsp.api import device, guesses
from cuda_lsp.ir.flow import graph, live_steps, reachable
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import conditions_around
from cuda_lsp.sema.library import routine_of
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Name, Node, Var


def can_run(cx: Context, node: Node) -> bool:
    if any(
        (value := number(cx, test)) is not None and bool(value) != needed for test, needed in conditions_around(node)
    ):
        return False
    step = graph(cx).step_of(node)
    return step is None or step in live_steps(cx)


def ingredients(cx: Context, expr: Node) -> set[Var | str]:
    """The variables and constants that an expression is made from, directly or through local variables."""
    found: set[Var | str] = set()
    pending = [expr]
    while pending:
        for name in pending.pop().find(Name):
            root = name.var or name.text
            if root not in found and not (isinstance(name.parent, nodes.Call) and name.parent.callee is name):
                found.add(root)
                writes = cx.writes.all(name.var) if name.var else []
                pending += [
                    write.value or write.node for write in writes or () if write.kind not in ("entry", "unknown")
                ]
    return found


def is_decided_at_run_time(cx: Context, test: Expr, needed: bool) -> bool:
    """Whether the compiler is sure to keep the code that runs when `test` comes out as `needed`."""
    value = number(cx, test)
    if value is not None:
        return bool(value) == needed
    if isinstance(test, nodes.Binary) and test.operator in ("&&", "||"):
        sides = [is_decided_at_run_time(cx, side, needed) for side in (test.left, test.right)]
        return all(sides) if needed == (test.operator == "&&") else any(sides)
    if isinstance(test.parent, nodes.Loop):
        return True
    roots = ingredients(cx, test)
    return any(root in device.INDICES if isinstance(root, str) else root.kind == "parameter" for root in roots)


def deciding_tests(cx: Context, node: Node) -> list[Expr]:
    """The conditions around a node, and those of the earlier jumps that skip it."""
    found = [test for test, _ in conditions_around(node)]
    for jump in cx.function.find(nodes.Jump):
        loop = jump.enclosing(nodes.Loop)
        skips = jump.keyword in ("return", "goto") or (loop is not None and node.is_within(loop))
        if jump.start < node.start and skips:
            found += [test for test, _ in conditions_around(jump)]
    return found


def tests_before(cx: Context, node: Node) -> list[Expr]:
    """The conditions, assertions included, that control may pass on its way to a node."""
    start = graph(cx).step_of(node)
    found = [test for test, _ in conditions_around(node)]
    for step in reachable(start.previous if start else (), lambda step: step.previous):
        if step.kind in ("branch", "switch") and isinstance(step.node, Expr):
            found.append(step.node)
        elif isinstance(step.node, nodes.Evaluate) and isinstance(call := step.node.value, nodes.Call):
            found += _asserted(cx, call)
    return found


def _asserted(cx: Context, call: nodes.Call) -> list[Expr]:
    """The arguments that a call may test, and stop the program for."""
    if row := routine_of(cx.project, cx.unit, call):
        return row.arguments("condition", call.arguments)
    tested = 2 if guesses.COMPARES.search(call.name) else 1
    return call.arguments[:tested] if guesses.ASSERTS.search(call.name) else []
