"""What a call does about the last error: whether it handles it, returns it to its caller, or never returns."""

from contextlib import suppress
from typing import Literal

from cuda_lsp import switches
from cuda_lsp.api import cccl, guesses, known
from cuda_lsp.ir.flow import reachable, resolved_flow
from cuda_lsp.lints.errors.check_words import is_check_of_includers, may_check, name_may_check
from cuda_lsp.project.memo import Cycle, query
from cuda_lsp.project.preprocessor import definitions, macro_vocabulary
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.project.units import functions
from cuda_lsp.sema.callees import Callee, callee_of, declarations_of, with_bodies
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.endings import is_declared_noreturn, may_never_return
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.library import routine_of, spelled_routine
from cuda_lsp.sema.writes import Slot
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Name, Node, Var
from cuda_lsp.syntax.units import Function

Effect = Literal["handles", "returns", "never-returns"] | None
"""None is a call that leaves the last error alone."""

CALL_DEPTH = 4


def is_used(cx: Context, result: Node) -> bool:
    """Whether anything looks at a call's result, or passes it on."""
    parent = result.parent
    match parent:
        case nodes.Evaluate():
            return _is_value_of_block(cx, parent)
        case nodes.Cast():
            return not parent.type.is_void and is_used(cx, parent)
        case nodes.Binary(operator=","):
            return result is parent.right and is_used(cx, parent)
        case nodes.Construct(type=None) if isinstance(parent.parent, Var):
            return is_used(cx, parent)
        case Var():
            return _is_read_later(cx, parent, parent)
        case nodes.Assign() if result is parent.value and isinstance(parent.target, Name):
            target = parent.target
            if target.var and target.var.type and "&" not in target.var.type.derived:
                return is_used(cx, parent) or _is_read_later(cx, target.var, parent)
            return target.text != "ignore"
        case Call() if (row := spelled_routine(parent)) and row.has("ignored"):
            return False
    return True


def _is_value_of_block(cx: Context, statement: nodes.Evaluate) -> bool:
    """The last statement of a macro's body is the macro's value, and that of `({ ... })` is the expression's."""
    block = statement.parent
    if block and isinstance(inline := block.parent, nodes.Lambda) and cx.unit.rope.text[inline.start] == "(":
        return block.kids[-1] is statement and is_used(cx, inline)
    return block is not None and isinstance(block.parent, Function) and block.parent.piece is None


def _is_read_later(cx: Context, var: Var, write: Node) -> bool:
    for use in var.uses:
        overwritten = isinstance(use.parent, nodes.Assign) and use.parent.target is use and use.parent.operator == "="
        if not overwritten and (not isinstance(use.parent, (nodes.Cast, nodes.Evaluate)) or is_used(cx, use)):
            writes = cx.writes.reaching(Slot(var), use)
            if writes is None or any(found.node is write or found.kind == "unknown" for found in writes):
                return True
    return False


def _effect_by_name(cx: Context, name: str, called: bool) -> Effect:
    """The effect that a name alone shows: that of a known check, or of a macro that was not expanded."""
    project, source = cx.project, cx.unit.source
    if name in known.LAST_ERROR:
        return "returns" if called else "handles"
    if name == known.TORCH_LAUNCH_CHECK or any(
        name == m.partition("(")[0] for m in project.settings(source.path).check_macros
    ):
        return "handles"
    if name in project.macro_names(source) and definitions(project, source, name).possible:
        words = macro_vocabulary(project, source, name) - {name}
        if not words.isdisjoint(known.LAST_ERROR) or any(_is_unseen_check(cx, word) for word in sorted(words)):
            return "handles"
        bodies = [macro.directive for macro in definitions(project, source, name).possible]
        parsed = [function for body in bodies for function in functions(project, body) if function is not cx.unit]
        with suppress(Cycle):  # Two macros may stand for each other, each in its own builds.
            return "handles" if any(_body_effect(project, function, 1) == "handles" for function in parsed) else None
        return None
    return "handles" if _is_unseen_check(cx, name) else None


def _is_unseen_check(cx: Context, name: str) -> bool:
    if name not in known.LAUNCH_CHECKS and not guesses.CHECKS_A_LAUNCH.search(name):
        return is_check_of_includers(cx.project, cx.unit.source, name)
    project, source = cx.project, cx.unit.source
    seen = any(piece.kind == "function" for piece in visible_pieces(project, source, name))
    return not seen and name not in project.macro_names(source)


def effect_of(cx: Context, node: Call | Name, depth: int) -> Effect:
    """What a call or a bare macro does about the last error. `depth` is how many levels of calls may be followed."""
    if isinstance(node, Name):
        return _effect_by_name(cx, node.text, called=False)
    callee = node.callee
    if isinstance(callee, Name) and callee.var and isinstance(body := callee.var.init, nodes.Lambda):
        inside = (call for call in body.find(Call) if call is not node and not _calls_local(call))
        return "handles" if any(effect_of(cx, call, depth) in ("handles", "returns") for call in inside) else None
    row = routine_of(cx.project, cx.unit, node)
    if row and (not row.macro or row.launches or row.last_error == "takes"):
        if row.last_error is None or (row.library == "thrust" and not _is_for_the_device(cx, node)):
            return _effect_by_name(cx, node.name, called=True)  # The settings may name it, or a macro may wrap it.
        return "handles" if row.last_error == "handles" else "returns"
    direct = _effect_by_name(cx, node.name, called=True) if node.name else None
    if direct or depth == 0:
        return direct
    may_end_a_path = depth == CALL_DEPTH and isinstance(node.parent, nodes.Evaluate)
    if switches.shortcuts() and not (
        may_end_a_path or name_may_check(cx.project, cx.unit.source, node.name, max(1, depth - 1))
    ):
        return None
    return _callee_effect(cx.project, callee_of(cx.project, cx.unit, node), depth)


def clears(call: Call) -> bool:
    row = spelled_routine(call)
    return row is not None and row.last_error == "takes"


def _is_for_the_device(cx: Context, algorithm: Call) -> bool:
    """Whether one of Thrust's algorithms is given the device's execution policy, or an iterator into its memory."""
    first = algorithm.arguments[:1]
    names = [name for argument in first for name in argument.find(Name)]
    if any(name.qualified.lstrip(":") in cccl.DEVICE_POLICIES or name.text in cccl.WRAPPERS for name in names):
        return True
    return any((of := type_of(cx, name)) and of.simple_name in cccl.DEVICE_TYPES for name in names)


@query
def _callee_effect(project: Project, callee: Callee | None, depth: int) -> Effect:
    declared = [function for function in declarations_of(project, callee) if function.space != "device"]
    bodies = with_bodies(project, declared)
    effects = [_body_effect(project, function, depth - 1) for function in bodies]
    if "handles" in effects or "returns" in effects:
        return "handles" if "handles" in effects else "returns"
    # This matters only on the path from a launch itself, and in no helper.
    return "never-returns" if depth == CALL_DEPTH and _never_returns(project, callee, CALL_DEPTH) else None


def _calls_local(call: Call) -> bool:
    return isinstance(call.callee, Name) and call.callee.var is not None


def possible_checks(function: Function) -> list[Call | Name]:
    """The calls in a function, and the bare names that may be macros, as statements or in code that did not parse."""
    bare = [name for name in function.free_names if isinstance(name.parent, (nodes.Evaluate, nodes.Opaque))]
    return [*function.calls, *bare]


@query
def _body_effect(project: Project, function: Function, depth: int) -> Effect:
    """The effect of a helper. It checks if any of its paths does, since a check for debug builds is still a check."""
    if function.unfinished:
        return "handles" if seems_to_check(function) else None
    # Macros are followed into one call at any depth.
    if switches.shortcuts() and not may_check(project, function.anchor, max(1, depth)):
        return None
    cx = Context(project, function)
    found: Effect = None
    for level in dict.fromkeys((0, depth)):
        for node in possible_checks(function):
            effect = effect_of(cx, node, level)
            if effect == "handles":
                return "handles"
            if effect == "returns" and is_used(cx, node):
                if not isinstance(node.parent, nodes.Jump):
                    return "handles"
                found = "returns"
    return found


@query
def _never_returns(project: Project, callee: Callee | None, depth: int) -> bool:
    """Whether a call gives up, by its declaration or on every path of its definition. A normal `exit` does not."""
    declared = [function for function in declarations_of(project, callee) if function.space != "device"]
    bodies = with_bodies(project, declared)
    if not bodies:
        return any(map(is_declared_noreturn, declared))
    return all(function.name and not function.unfinished and _gives_up(project, function, depth) for function in bodies)


def _gives_up(project: Project, function: Function, depth: int) -> bool:
    """Whether every path aborts or throws. Only a call that stands last is followed, as in a wrapper that logs."""
    wraps = depth > 0 and "return" not in function.words
    if not (wraps or may_never_return(function)) or not function.clean or function.body is None:
        return False
    flow = resolved_flow(project, function)
    onward = reachable([flow.entry])
    if any(step.kind == "exit" for step in onward):
        return False
    if flow.end not in onward:
        return True
    last = function.body.kids[-1] if wraps and function.body.kids else None
    call = last.value if isinstance(last, nodes.Evaluate) else None
    if not isinstance(call, Call) or spelled_routine(call):
        return False
    return _never_returns(project, callee_of(project, function, call), depth - 1)


def seems_to_check(function: Function) -> bool:
    """Guesses from its words whether an unfinished function checks, so that findings hold still while it is typed."""
    return not (function.words.isdisjoint(known.LAST_ERROR) and function.words.isdisjoint(known.LAUNCH_CHECKS))
