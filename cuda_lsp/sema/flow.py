"""A function's control flow, with one step for each simple statement, condition and declared variable.

The graph is laid here because reaching definitions need it. Analyses get it from `ir/flow.py`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.callees import Callee, callee_of, declarations_of, with_bodies
from cuda_lsp.sema.endings import ending_of, is_declared_noreturn
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.nodes import Call, Expr, Lambda, Node
from cuda_lsp.syntax.units import Function

StepKind = Literal["plain", "branch", "switch", "entry", "return", "exit", "abort"]


class Step:
    __slots__ = ("kind", "next", "node", "previous")

    def __init__(self, kind: StepKind, node: Node | None, following: Iterable["Step"] = ()) -> None:
        self.kind = kind
        """`return` is the end of a function or of a stored lambda, and `exit` the program's normal end."""
        self.node = node
        """A mere junction has no node. The entry and the end of a stored lambda have the lambda."""
        self.next = list(following)
        """A branch lists first where it goes if true, and then where it goes if false."""
        self.previous: list[Step] = []


class _Targets(NamedTuple):
    returns: Step
    breaks: Step | None = None
    continues: Step | None = None
    switch: Step | None = None


class Flow:
    """A lambda that is handed to a call runs just before that call. One that is stored has a graph of its own."""

    def __init__(self, function: Function, returning: frozenset[Call]) -> None:
        self._returning = returning
        self.steps: list[Step] = []
        self._by_node: dict[Node, Step] = {}
        self._labels: dict[str, Step] = {}
        self._lambdas: dict[Node, list[Lambda]] = {}
        for found in function.lambdas:
            self._lambdas.setdefault(_owner(found), []).append(found)
        self.end = self._step("return", None)
        self.entry = self._step("entry", None, self._build(function.body, self.end, _Targets(self.end)))
        for step in reachable([step for step in self.steps if step.kind == "entry"]):
            for following in step.next:
                following.previous.append(step)

    @cached_property
    def guessed_endings(self) -> list[Call]:
        """The calls that end a path although the project may define them."""
        values = (
            step.node.value
            for step in self.steps
            if step.kind in ("abort", "exit") and isinstance(step.node, nodes.Evaluate)
        )
        return [value for value in values if isinstance(value, Call) and not spelled_routine(value)]

    def step_of(self, node: Node) -> Step | None:
        """Returns the step that evaluates a node."""
        current: Node | None = node
        while current is not None and current not in self._by_node:
            current = current.parent
        return self._by_node[current] if current else None

    def _step(self, kind: StepKind, node: Node | None, *following: Step) -> Step:
        step = Step(kind, node, following)
        self.steps.append(step)
        return step

    def _evaluate(self, kind: StepKind, node: Node, targets: _Targets, *following: Step) -> Step:
        """Returns the step for a node, after the lambdas that run inside it."""
        step = self._by_node[node] = self._step(kind, node, *following)
        if node not in self._lambdas:
            return step
        start = self._step("plain", None)
        for found in self._lambdas[node]:
            if is_stored(found):
                end = self._step("return", found)
                self._step("entry", found, self._build(found.body, end, _Targets(end)))
            elif not found.captures:
                start.next.append(self._build(found.body, step, targets))
            elif _runs_once(found):
                start.next.append(self._build(found.body, step, _Targets(step)))
            else:
                start.next += [self._build(found.body, start, _Targets(start)), step]
        start.next = start.next or [step]
        return start

    def _build(self, node: Node | None, after: Step, targets: _Targets) -> Step:
        """Returns the first step of a statement that goes on to `after`."""
        match node:
            case None:
                return after
            case nodes.Evaluate():
                ending = ending_of(node.value, self._returning)
                return (
                    self._evaluate(ending, node, targets) if ending else self._evaluate("plain", node, targets, after)
                )
            case nodes.Var() | Expr():
                return self._evaluate("plain", node, targets, after)
            case nodes.If():
                arms = self._build(node.then, after, targets), self._build(node.otherwise, after, targets)
                return self._build(node.init, self._evaluate("branch", node.condition, targets, *arms), targets)
            case nodes.Loop():
                return self._loop(node, after, targets)
            case nodes.Switch():
                return self._switch(node, after, targets)
            case nodes.Jump():
                jumps = {"return": targets.returns, "break": targets.breaks, "continue": targets.continues}
                target = self._label(node.label) if node.label else jumps.get(node.keyword)
                return self._evaluate("plain", node, targets, target or after)
            case nodes.Try():
                handlers = [self._build(block, after, targets) for block in node.kids]
                return self._step("plain", None, *handlers)
        for kid in reversed(node.kids):
            after = self._build(kid, after, targets)
        if isinstance(node, nodes.Label):
            self._label(node.name).next = [after]
        elif isinstance(node, nodes.Case) and targets.switch:
            after = self._step("plain", node, after)
            targets.switch.next.append(after)
        return after

    def _label(self, name: str) -> Step:
        if name not in self._labels:
            self._labels[name] = self._step("plain", None, self.end)
        return self._labels[name]

    def _loop(self, loop: nodes.Loop, after: Step, targets: _Targets) -> Step:
        top = self._step("plain", None)
        fixed = loop.condition.text if isinstance(loop.condition, nodes.Number) else ""
        if loop.condition is None or fixed in ("1", "true"):
            test = top
        else:
            test = after if fixed in ("0", "false") else self._evaluate("branch", loop.condition, targets, top, after)
        again = self._build(loop.step, test, targets)
        top.next = [self._build(loop.body, again, targets._replace(breaks=after, continues=again))]
        return self._build(loop.init, test if loop.tests_first else top, targets)

    def _switch(self, switch: nodes.Switch, after: Step, targets: _Targets) -> Step:
        first = self._evaluate("switch", switch.value, targets)
        step = self._by_node[switch.value]
        body = self._build(switch.body, after, targets._replace(breaks=after, switch=step))
        if not any(isinstance(case.node, nodes.Case) and case.node.value is None for case in step.next):
            step.next.append(after)
        if body not in step.next:  # Labels that a macro hides.
            step.next += [start for kid in switch.body.kids if (start := self._by_node.get(kid))] or [body]
        return self._build(switch.init, first, targets)


@query
def flow_of(_: Project, function: Function, returning: frozenset[Call] = frozenset()) -> Flow:
    """Returns the graph from the function's own text. The `returning` calls go on despite their names."""
    return Flow(function, returning)


def resolved_flow(project: Project, function: Function) -> Flow:
    """Returns the graph in which a call of `roll_die` goes on, because its definition does."""
    flow = flow_of(project, function)
    returning = [call for call in flow.guessed_endings if _returns(project, callee_of(project, function, call))]
    return flow_of(project, function, frozenset(returning)) if returning else flow


@query
def _returns(project: Project, callee: Callee | None) -> bool:
    """Whether a callee's definition shows a way back to its caller."""
    declared = declarations_of(project, callee)
    if any(map(is_declared_noreturn, declared)):
        return False
    bodies = [function for function in with_bodies(project, declared) if function.clean]
    return bool(bodies) and all(flow_of(project, function).end.previous for function in bodies)


def reachable(starts: Iterable[Step], onward: Callable[[Step], Iterable[Step]] = lambda step: step.next) -> list[Step]:
    """Returns the starts, and every step that `onward` leads to, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for step in found:
        for following in onward(step):
            if following not in seen:
                seen.add(following)
                found.append(following)
    return found


def _owner(expr: Node) -> Node:
    """Returns the node whose step evaluates an expression."""
    while isinstance(expr.parent, Expr):
        expr = expr.parent
    return expr.parent if isinstance(expr.parent, (nodes.Evaluate, nodes.Jump, nodes.Var)) else expr


def is_stored(found: Lambda) -> bool:
    """Whether a lambda runs elsewhere than where it stands: later, or on the device."""
    return found.device or (bool(found.captures) and not isinstance(found.parent, (Call, nodes.Opaque, nodes.Evaluate)))


def _runs_once(found: Lambda) -> bool:
    call = found.parent
    return (
        not isinstance(call, Call)
        or call.callee is found
        or is_macro_name(call.name)
        or bool(guesses.RUNS_ITS_LAMBDA_ONCE.search(call.name))
    )


def conditions_around(node: Node) -> Iterator[tuple[Expr, bool]]:
    """Yields the conditions that led to a node, innermost first, each with the value that it had."""
    child = node
    for parent in node.ancestors():
        if isinstance(parent, (nodes.If, nodes.Choice)) and child in (parent.then, parent.otherwise):
            yield parent.condition, child is parent.then
        elif isinstance(parent, nodes.Loop) and parent.condition and parent.tests_first and child is parent.body:
            yield parent.condition, True
        elif isinstance(parent, nodes.Binary) and parent.operator in ("&&", "||") and child is parent.right:
            yield parent.left, parent.operator == "&&"
        child = parent


def may_be_skipped(node: Node) -> bool:
    """Whether a part of an expression may be left out although its step runs."""
    while isinstance(parent := node.parent, Expr):
        short_circuit = isinstance(parent, nodes.Binary) and parent.operator in ("&&", "||")
        if (short_circuit or isinstance(parent, nodes.Choice)) and node is not parent.kids[0]:
            return True
        node = parent
    return False
