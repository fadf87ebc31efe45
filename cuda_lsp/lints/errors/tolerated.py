"""Whether a failure that the program has chosen to live with may still be the last error when a launch is reached.

A failed call of the runtime stays the thread's last error until something takes it. The program lives with it if it
goes on whichever way a test of the result turns out, or drops the result on purpose. A result that is merely never
looked at is an oversight, and a check that brings it to light does no harm.
"""

from collections.abc import Iterator
from typing import Literal

from cuda_lsp.api import failures, guesses, hip, table
from cuda_lsp.ir.flow import Step, flow_of, reachable
from cuda_lsp.lints.errors.conduct import conduct_of
from cuda_lsp.project.facts import fact
from cuda_lsp.project.memo import Cycle, query
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.sema.callees import Callee, callee_of, declarations_of, with_bodies
from cuda_lsp.sema.callers import chains_to
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Name, Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.units import Function

_DEPTH = 2
_TAKES = table.spellings(lambda row: row.last_error in ("takes", "handles"))
_HANDLERS = "|".join(sorted(table.spellings(lambda row: row.last_error == "handles")))
_STOPS_AT_IT = regex(rf"\w\s*\(\s*cuda(?:Get|PeekAt)LastError|\b(?:{_HANDLERS})\b")
_SAMPLED_FILES = 40

_Leaves = Literal["", "reported", "tolerated"]
"""What a call may leave behind: nothing, a failure that its result tells of, or one that it has lived with."""


def follows_tolerated_error(project: Project, function: Function, node: Node) -> bool:
    points = [(function, node), *chains_to(project, function).uses]
    return any(
        not user.unfinished and flow_of(project, user).step_of(point) in _pending_at(project, user, _DEPTH)[0]
        for user, point in points
    )


@query
def _pending_at(project: Project, function: Function, depth: int) -> tuple[frozenset[Step], bool]:
    """The steps at which a tolerated error may be pending, and whether the function may return a failure instead."""
    flow = flow_of(project, function)
    found, reports = set[Step](), False
    for call in function.calls:
        leaves, step = _left_by(project, function, call, depth), flow.step_of(call)
        if not leaves or step is None or _is_needed_by_a_launch(function, call):
            continue
        looks = list(_looks_at(call))
        if leaves == "tolerated" or _is_waved_through(call) or _is_only_noted(looks):
            found.update(_onward(project, function, step.next))
        for use in looks:
            test = flow.step_of(use)
            holder = test.node.parent if test and test.node else None
            if test and _names_one_error(use):
                if not _is_cleared_on_some_path(function, call):
                    found.update(_onward(project, function, _when_equal(test, use), holder))
            elif test and test.kind == "branch":
                then, otherwise = (set(_onward(project, function, [arm], holder)) for arm in test.next)
                # Where one arm returns a value, the caller decides.
                returns = holder is not None and any(jump.value for jump in holder.find(nodes.Jump))
                found.update((then & otherwise) - ({flow.end} if returns else set()))
                reports = reports or returns
            elif isinstance(use.parent, nodes.Choice) and use is use.parent.condition and test:
                found.update(_onward(project, function, test.next))
            reports = reports or isinstance(use.parent, nodes.Jump)
    return frozenset(found), reports


def _left_by(project: Project, function: Function, call: Call, depth: int) -> _Leaves:
    if table.named(call.name) and not call.name.startswith(hip.RUNTIME_PREFIXES):
        return ""
    callee = callee_of(project, function, call)
    if guesses.RUNTIME_CALL.search(call.name) and not declarations_of(project, callee):
        return "reported"
    try:
        return _left_by_callee(project, callee, depth - 1) if depth else ""
    except Cycle:
        return ""


@query
def _left_by_callee(project: Project, callee: Callee | None, depth: int) -> _Leaves:
    found: _Leaves = ""
    for function in with_bodies(project, declarations_of(project, callee)):
        may_matter = depth > 0 or any(word.startswith(hip.RUNTIME_PREFIXES) for word in function.words)
        if may_matter and function.space == "host" and not function.unfinished:
            steps, reports = _pending_at(project, function, depth)
            if flow_of(project, function).end in steps:
                return "" if _is_checked_after(project, function.name) else "tolerated"
            found = "reported" if reports else found
    return found


@fact
def _is_checked_after(project: Project, name: str) -> bool:
    """Whether several files call a function and then stop at the last error. It then leaves none in practice."""
    files = project.search(name, _SAMPLED_FILES)
    texts = ([anchor.code for anchor in mentions(project, file, name)] for file in files)
    return sum(any(_STOPS_AT_IT.search(code, code.index(name)) for code in codes) for codes in texts) > 1


def _is_needed_by_a_launch(function: Function, call: Call) -> bool:
    """Whether a call opts in to the very bytes that a launch asks for. If it fails, so does the launch."""
    row = table.named(call.name)
    granted = row.argument("value", call.arguments) if row and row.has("kernel") else None
    asked = (launch.configuration[2] for launch in function.kernel_calls if len(launch.configuration) > 2)
    return granted is not None and any(function.code(size) == function.code(granted) for size in asked)


def _is_waved_through(call: Call) -> bool:
    parent = call.parent
    if isinstance(parent, Call):
        return (row := table.named(parent.name)) is not None and row.has("ignored") and not row.last_error
    is_voided = isinstance(parent, nodes.Cast) and parent.type.is_void
    return is_voided or (isinstance(parent, nodes.Evaluate) and failures.PROBES.fullmatch(call.name) is not None)


def _is_only_noted(looks: list[Node]) -> bool:
    """Whether success is stored as a flag, which nothing here tests, returns or asserts."""
    is_flag = isinstance(looks[0], nodes.Binary) and isinstance(looks[0].parent, (Var, nodes.Assign))
    return is_flag and not any(
        isinstance(up := look.parent, (nodes.If, nodes.Loop, nodes.Jump)) or (isinstance(up, Call) and _may_handle(up))
        for look in looks
    )


def _looks_at(result: Node, depth: int = 2) -> Iterator[Node]:
    """The largest expressions that are made of a result by comparing and converting, also through variables."""
    while isinstance(parent := result.parent, (nodes.Cast, nodes.Unary, nodes.Binary, nodes.Construct)):
        result = parent
    yield result
    target = parent.target if isinstance(parent, nodes.Assign) and result is parent.value else None
    var = parent if isinstance(parent, Var) else target.var if isinstance(target, Name) else None
    if isinstance(parent, nodes.Assign):
        yield from _looks_at(parent, 0) if target else ()
    if var and depth:
        later = [use for use in var.uses if use.start >= result.start or use.start == var.start]
        for use in later:
            if isinstance(use.parent, nodes.Assign) and use.parent.target is use:
                break
            yield from _looks_at(use, depth - 1)


def _names_one_error(test: Node) -> bool:
    return any(guesses.NAMED_ERROR.search(name.text) for name in test.find(Name))


def _is_cleared_on_some_path(function: Function, call: Call) -> bool:
    """Whether the last error is later taken under a test for a named error, which shows that the author saw to it."""
    takers = (other for other in function.calls if other.name in _TAKES and other.start > call.start)
    return any(isinstance(up, nodes.If) and _names_one_error(up.condition) for t in takers for up in t.ancestors())


def _when_equal(step: Step, test: Node) -> list[Step]:
    """Where a test goes on if the result is the error that it names."""
    named = next(name for name in test.find(Name) if guesses.NAMED_ERROR.search(name.text))
    operator = named.parent.operator if isinstance(named.parent, nodes.Binary) else ""
    is_negated = any(unary.operator == "!" for unary in test.find(nodes.Unary))
    if step.kind != "branch" or operator not in ("==", "!=") or is_negated:
        return step.next
    return [step.next[operator == "!="]]


def _onward(project: Project, function: Function, starts: list[Step], handler: Node | None = None) -> list[Step]:
    """The steps that an error stays pending for. Inside the `handler` of a failure, a call that may stop ends them."""

    def stops(step: Step) -> bool:
        node = step.node
        if node is None or isinstance(node, (nodes.Block, nodes.Lambda)):
            return False
        names = [name.text for name in node.find(Name) if name.var is None]
        if step.kind in ("abort", "exit") or not _TAKES.isdisjoint(names):
            return True
        called = (call.name for call in node.find(Call) if _may_handle(call)) if node.is_within(handler) else ()
        return handler is not None and any(conduct_of(project, function.source, name).stops for name in called)

    return reachable(starts, lambda step: () if stops(step) else step.next)


def _may_handle(call: Call) -> bool:
    """Whether a call may handle a failure, by its name or as it takes a status. One around a CUDA call checks that."""
    is_wrapper = any(guesses.RUNTIME_CALL.search(inner.name) for inner in call.find(Call))
    takes_status = any(
        name.var and name.var.type and name.var.type.name.text in failures.ERROR_TYPES for name in call.find(Name)
    )
    is_named = call.name in failures.ENDS or any(
        guess.search(call.name) for guess in (guesses.MAY_STOP, guesses.HANDLES_AN_ERROR)
    )
    return isinstance(call.callee, Name) and not is_wrapper and bool(takes_status or is_named)
