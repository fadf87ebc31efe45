"""The one run of a host function that the checks of its launches and its sizes share, and what is certain in it."""

from collections.abc import Iterator
from functools import cached_property

from cuda_lsp.execute.host import Host, HostEvent, HostTrace
from cuda_lsp.execute.launches import run_host
from cuda_lsp.execute.scenarios import ROUND, Scenario
from cuda_lsp.execute.values import TRUTH, Input, Known, Site, Term, Value, inputs_of, number
from cuda_lsp.ir.lower import lower_parts
from cuda_lsp.lints.reach import ingredients, tests_before
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import indirect_launcher_names
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax.nodes import KernelCall, Loop, Name, Node, Var
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function, Unit

ORDERINGS = ("<", "<=", ">", ">=")


def host_run(project: Project, function: Function) -> HostTrace:
    """Runs a function and the launchers that it calls, or the function alone if they use up the budget."""
    launchers = indirect_launcher_names(project, function.source)
    if any(call.name in launchers for call in function.calls):
        trace = run_host(project, function, launchers)
        if trace.complete:
            return trace
    return run_host(project, function, frozenset())


def slice_run(cx: Context, node: Node) -> HostTrace | None:
    """A run of one launch or call by itself, after the declarations of the unchanging variables that it is made from.

    None if a test on the way to it looks at one of them, and so may be what keeps it from running.
    """
    roots = (root for root in ingredients(cx, node) if isinstance(root, Var) and root.kind == "variable")
    declared = sorted((var for var in roots if cx.writes.is_stable(var)), key=lambda var: var.start)
    if any(name.var in declared for test in tests_before(cx, node) for name in test.find(Name)):
        return None
    instance = lower_parts(cx.project, cx.function, (), [*declared, node])
    return Host(cx.project, cx.function, indirect_launcher_names(cx.project, cx.unit.source)).run_function(instance)


def is_at(site: Site, node: Node) -> bool:
    """Whether a site is a node, or its twin in the tree in which dispatch macros are expanded."""
    if site.unit is unit_of(node):
        return site.node is node
    return site.place == unit_of(node).place(node) and _spelling(site.unit, site.node) == _spelling(unit_of(node), node)


def _spelling(unit: Unit, node: Node) -> Place:
    return unit.origins.spelled(unit.rope.origins[node.chevrons if isinstance(node, KernelCall) else node.start])


def uncast(value: Value) -> Value:
    """A term without the conversions between numbers around it."""
    while type(value) is Term and value.operator == "cast" and value.width != TRUTH:
        value = value.operands[0]
    return value


class Certainties:
    """What holds whenever an event is reached: its constants, and the inputs that a `case` or an `==` has fixed."""

    def __init__(self, trace: HostTrace, event: HostEvent) -> None:
        self._trace = trace
        self._event = event
        self._fixed = dict(pair for branch in event.path for pair in _equalities(branch.condition))
        self._scenario = Scenario(ROUND, 1, self._fixed)

    def number(self, value: Value) -> int | None:
        """The value, if no open input has a part in it."""
        if isinstance(value, Term) and not value.inputs.isdisjoint(self._fixed):
            value = self._scenario.evaluate(value)
        return number(value) if all(one in self._fixed for one in inputs_of(value)) else None

    @cached_property
    def is_reached(self) -> bool:
        """False if the fixed inputs contradict another condition on the way."""
        return all(self.number(branch.condition) != 0 for branch in self._event.path)

    def is_tested(self, least: int, most: int) -> bool:
        """Whether a number in a range is compared with an open value on the way, as in `if (bytes <= available)`."""
        position = next(at for at, event in enumerate(self._trace.events) if event is self._event)
        earlier = (made for made in self._trace.comparisons if made.position <= position and made.operator in ORDERINGS)
        made = [(each.left, each.right) for each in earlier if not isinstance(each.site.node.parent, Loop)]
        conditions = (branch.condition for branch in self._event.path if not isinstance(branch.site.node, Loop))
        terms = (term for condition in conditions if isinstance(condition, Term) for term in condition.walk())
        for sides in (*made, *(term.operands for term in terms if term.operator in ORDERINGS)):
            known = [found for side in sides if (found := self.number(side)) is not None]
            if len(known) == 1 and least <= known[0] <= most:
                return True
        return False


def _equalities(condition: Value, holds: bool = True) -> Iterator[tuple[Input, int]]:
    if type(condition) is not Term:
        return
    if condition.operator == "!":
        yield from _equalities(condition.operands[0], not holds)
    elif condition.operator == ("==" if holds else "!="):
        for one, other in (condition.operands, condition.operands[::-1]):
            if isinstance(one := uncast(one), Input) and type(other) is Known and not other.inputs:
                yield from [(one, other.value)] if type(other.value) is int else ()
