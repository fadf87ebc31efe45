"""Follows the paths from a point in a function, to find whether each of them checks the last error."""

from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.ir.flow import Step, graph, live_successors
from cuda_lsp.lints.errors.call_effects import CALL_DEPTH, Effect, clears, effect_of, is_used, possible_checks
from cuda_lsp.sema.context import Context, per_context
from cuda_lsp.sema.flow import conditions_around, is_stored
from cuda_lsp.sema.writes import slot_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node, Var

_MOST_CONDITIONS = 32
"""How many of the conditions around a launch, from the innermost, are remembered on the paths after it."""


class PathOutcome(NamedTuple):
    kind: Literal["checked", "returns", "lost"]
    """Whether every path checks; or some path returns to the caller first; or some path loses the error for good."""
    at: Node | None = None
    """A check; or the `return`, the `exit` or the call that clears the error. None for the function's end."""


class Paths:
    """Follows the paths of one function. Other functions are looked into only if its own checks fall short."""

    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._flow = graph(cx)
        self._nodes: dict[Step, list[Call | Name]] = {}
        for node in possible_checks(cx.function):
            if step := self._flow.step_of(node):
                self._nodes.setdefault(step, []).append(node)
        self._stops: dict[tuple[Step, int], PathOutcome | None] = {}
        self._solved: dict[tuple[int, frozenset[tuple[str, bool]]], dict[Step, PathOutcome]] = {}
        """By depth and by the tests whose result is known. A search ends where an earlier one began."""

    def after(self, node: Node) -> PathOutcome:
        outcome = self._follow(node, 0)
        return outcome if outcome.kind == "checked" else self._follow(node, CALL_DEPTH)

    def checks(self, node: Node) -> bool:
        """Whether a statement holds a check."""
        steps = dict.fromkeys(step for inner in node.walk() if (step := self._flow.step_of(inner)))
        return any((stop := self._stop(step, CALL_DEPTH)) and stop.kind == "checked" and stop.at for step in steps)

    def _stop(self, step: Step, depth: int) -> PathOutcome | None:
        """What becomes of a pending error at a step, if anything."""
        if (step, depth) not in self._stops:
            self._stops[step, depth] = None
            self._stops[step, depth] = self._decide(step, self._nodes.get(step, []), depth)
        return self._stops[step, depth]

    def _decide(self, step: Step, candidates: list[Call | Name], depth: int) -> PathOutcome | None:
        for node in candidates:
            effect = effect_of(self._cx, node, depth)
            if self._is_check(node, effect):
                return PathOutcome("checked", node)
            if effect == "never-returns" and isinstance(node.parent, nodes.Evaluate):
                return PathOutcome("checked")
            if effect == "returns" and isinstance(node, Call) and clears(node):
                return PathOutcome("lost", node)
        group = step.node.parent if step.node and step.kind == "branch" else None
        if isinstance(group, nodes.If) and self._is_optional_check(group):
            return PathOutcome("checked", group)
        return PathOutcome("lost", step.node) if step.kind == "exit" else None

    def _is_optional_check(self, group: nodes.If) -> bool:
        """A check that a build switch turns on, or a macro's own condition, counts as it does in a helper."""
        if not isinstance(group, nodes.Arms) and not self._cx.unit.from_macro(group):
            return False
        if any(group.find(nodes.KernelCall)):
            return False
        inside = (node for node in group.walk() if isinstance(node, (Call, Name)))
        found = (node for node in inside if isinstance(node, Call) or isinstance(node.parent, nodes.Evaluate))
        return any(self._is_check(node, effect_of(self._cx, node, 1)) for node in found)

    def _is_check(self, node: Node, effect: Effect) -> bool:
        return effect == "handles" or (effect == "returns" and is_used(self._cx, node))

    def _follow(self, node: Node, depth: int) -> PathOutcome:
        start = self._flow.step_of(node)
        if start is None or (not start.previous and start.kind != "entry"):
            return PathOutcome("checked")
        # `check(helper_that_launches())`, and a macro that was handed the launch and checks after it.
        around = [call for call in self._nodes.get(start, []) if call.end > node.end or call.start >= node.end]
        if (own := self._decide(start, around, depth)) and not isinstance(own.at, nodes.If):
            return own
        facts = {
            self._cx.unit.code(test): held
            for test, held in islice(conditions_around(node), _MOST_CONDITIONS)
            if self._is_tested_again(test) and self._is_settled(test, node)
        }
        solved = self._solved.setdefault((depth, frozenset(facts.items())), {})
        outcome = solved[start] = self._search(start, depth, facts, solved)
        if len(start.next) == 1 and start.next[0].kind != "return":
            solved[start.next[0]] = outcome
        return outcome

    def _search(self, start: Step, depth: int, facts: dict[str, bool], solved: dict[Step, PathOutcome]) -> PathOutcome:
        worst, seen = PathOutcome("checked"), {start}
        pending = [(start, following) for following in reversed(self._onward(start, facts))]
        repeats = False
        while pending and worst.kind != "lost":
            origin, step = pending.pop()
            repeats = repeats or step is start
            if step in seen:
                continue
            seen.add(step)
            outcome = self._stop(step, depth) or solved.get(step)
            if outcome is None and step.kind == "return" and not self._continuations(step):
                outcome = PathOutcome("returns", origin.node if isinstance(origin.node, nodes.Jump) else None)
            if outcome is None:
                pending += [(step, following) for following in reversed(self._onward(step, facts))]
            elif (
                outcome.kind != "checked" and (worst.kind == "checked" or outcome.kind == "lost")
            ) or worst == PathOutcome("checked"):
                worst = outcome
        endless = repeats and worst == PathOutcome("checked") and not any(self._stop(step, depth) for step in seen)
        return PathOutcome("lost") if endless else worst

    def _onward(self, step: Step, facts: dict[str, bool]) -> list[Step]:
        if step.kind == "return":
            return self._continuations(step)
        if step.kind == "branch" and isinstance(test := step.node, Expr):
            held = facts.get(self._cx.unit.code(test)) if facts else None
            held = _unless_failed(test) if held is None else held
            if held is not None:
                return [step.next[0 if held else 1]]
        return live_successors(self._cx, step)

    def _continuations(self, end: Step) -> list[Step]:
        """The steps that follow the uses of a stored lambda, given the step at which it returns."""
        holder = end.node.parent if isinstance(end.node, nodes.Lambda) and is_stored(end.node) else None
        found: list[Step] = []
        for use in holder.uses if isinstance(holder, Var) else ():
            if step := self._flow.step_of(use):
                call = use.parent
                plain_call = isinstance(call, Call) and call.callee is use and isinstance(call.parent, nodes.Evaluate)
                found += step.next if plain_call else [step]
        return found

    @cached_property
    def _test_counts(self) -> Counter[str]:
        return Counter(self._cx.unit.code(s.node) for s in self._flow.steps if s.kind == "branch" and s.node)

    def _is_tested_again(self, test: Expr) -> bool:
        return self._test_counts[self._cx.unit.code(test)] > 1 or test.enclosing(nodes.Loop) is not None

    def _is_settled(self, test: Expr, node: Node) -> bool:
        """Whether a later test with the same text must come out the same."""
        if isinstance(test.parent, nodes.Loop) or any(isinstance(n, (nodes.Opaque, nodes.Assign)) for n in test.walk()):
            return False
        roots = [slot.root for name in test.find(Name) if (slot := slot_of(name))]
        writes = [self._cx.writes.all(root) for root in roots]
        return all(found is not None and all(w.node.start < node.start for w in found) for found in writes)


def _unless_failed(test: Expr) -> bool | None:
    """The result of `status != cudaSuccess` that goes on, where the other arm leaves and so reports a failure."""
    choice = test.parent
    if not (isinstance(test, nodes.Binary) and test.operator in ("!=", "==") and isinstance(choice, nodes.If)):
        return None
    if not any(isinstance(side, Name) and guesses.SUCCESS.search(side.text) for side in test.kids):
        return None
    arm = choice.then if test.operator == "!=" else choice.otherwise
    while type(arm) is nodes.Block and arm.kids:
        arm = arm.kids[-1]
    return test.operator == "==" if isinstance(arm, nodes.Jump) and arm.keyword in ("return", "goto") else None


@per_context
def paths(cx: Context) -> Paths:
    return Paths(cx)
