"""The work that device asserts do, and that a release build drops."""

from collections.abc import Iterator

from cuda_lsp.api import device, known, table
from cuda_lsp.lints.asserts import runs_on_device
from cuda_lsp.project.inputs import ANY_DIRECTIVE
from cuda_lsp.project.preprocessor import definitions
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import closing
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Name, Node
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Macro

DEBUG_ASSERTS = table.spellings(lambda row: row.debug_only and row.name in known.NEVER_EXPANDED)
_ASSERT_CALL = regex(r"\bassert\s*\(")
_QUOTED = regex(r"#\s*\w+")


def _only_asserts(macro: Macro) -> bool:
    """Whether the macro's first argument is evaluated inside an `assert` and nowhere else."""
    found = _ASSERT_CALL.search(macro.body)
    if not found or not macro.parameters:
        return False
    end = closing(macro.body, found.end() - 1)
    inside, outside = macro.body[found.end() : end], macro.body[: found.start()] + " " + macro.body[end:]
    return macro.parameters[0] in words(inside) and macro.parameters[0] not in words(_QUOTED.sub("", outside))


def _is_removed(cx: Context, call: Call) -> bool:
    if call.name in known.NEVER_EXPANDED:
        return call.name in DEBUG_ASSERTS
    possible = definitions(cx.project, cx.unit.source, call.name).possible
    return bool(possible) and all(_only_asserts(macro) for macro in possible)


def _effect(cx: Context, node: Node) -> str | None:
    match node:
        case nodes.Assign() if not isinstance(node.parent, nodes.Construct):
            return "assignment"
        case nodes.Unary(operator="++" | "--"):
            return "increment" if node.operator == "++" else "decrement"
        case Call() if device.ATOMIC_UPDATE.match(node.name):
            only_reads = node.name in device.IDLE_WITH_ZERO and node.arguments and number(cx, node.arguments[-1]) == 0
            return None if only_reads else "atomic"
    return None


def _is_for_debugging(cx: Context, call: Call) -> bool:
    cx.project.read_input(ANY_DIRECTIVE, None)
    source, start = cx.unit.source, cx.unit.place(call).start
    arm = source.arm_at(start)
    while arm and "DEBUG" not in arm.argument:
        arm = arm.previous or arm.outer
    kept_on = any(line.kind == "undef" and line.argument == "NDEBUG" for line in source.directives)
    return arm is not None or kept_on


def dropped_effects(cx: Context) -> Iterator[tuple[Call, Node, str]]:
    """Yields each such assert with the first node in it that has an effect, and the name of that effect."""
    if not cx.function.may_run_on_device or not cx.function.clean:
        return
    for call in cx.function.calls:
        if not (call.arguments and isinstance(call.callee, Name) and _is_removed(cx, call)):
            continue
        home = call.enclosing(nodes.Lambda)
        for node in call.arguments[0].walk():
            effect = _effect(cx, node) if node.enclosing(nodes.Lambda) is home else None
            if effect and runs_on_device(cx, call) and not _is_for_debugging(cx, call):
                yield call, node, effect
                break
