"""Whether the callers of a function, anywhere in the project, check the last error afterwards."""

from typing import NamedTuple

from cuda_lsp.api.standard import NULLS
from cuda_lsp.ir.flow import graph
from cuda_lsp.lints.errors.call_effects import seems_to_check
from cuda_lsp.lints.errors.checks import paths
from cuda_lsp.lints.reach import can_run, tests_before
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.callers import Callers
from cuda_lsp.sema.calls import Use
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import definition
from cuda_lsp.sema.values import number
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Assign, Call, Construct, Expr, Jump, Name, Node, Number, Var, without_casts
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

_MOST_NAMED = 4
_USES_AFTER_A_FAILURE = 10
"""One caller that does not check settles the finding. Others only add to its message."""


class Tally(NamedTuple):
    checking: int = 0
    failing: tuple[tuple[str, Place], ...] = ()
    """Each caller that does not check, by name, with its call. A use outside any function has no name."""

    @property
    def all_check(self) -> bool:
        return self.checking > 0 and not self.failing


Exclusions = frozenset[tuple[int, bool]]
"""Positions of parameters, each with a truth value for which a function does not get to the launch."""


def checking_callers(cx: Context, launch: Node) -> Tally:
    """The callers of a launch's function. One whose constant arguments rule the launch out need not check."""
    callers = Callers(cx.project, cx.function)
    found = _tally(cx.project, callers, frozenset(), False)
    if found.checking and found.failing:
        return _tally(cx.project, callers, _exclusions(cx, launch), True)
    return found


def _exclusions(cx: Context, node: Node) -> Exclusions:
    """The parameter values that keep control from a node, as in CUB's `if (!scratch) return;` on a query for a size."""
    parameters = cx.function.parameters
    tested = {name.var for test in tests_before(cx, node) for name in test.find(Name)}
    return frozenset(
        (position, value)
        for position, var in enumerate(parameters)
        for value in ((False, True) if var.type and var.type.name.text == "bool" and not var.type.derived else (False,))
        if var in tested and (inner := cx.enter(cx.unit, ((var.name, Int(int(value))),))) and not can_run(inner, node)
    )


def _truth(cx: Context, argument: Expr) -> bool | None:
    """The truth value of a constant, or of a local variable that was last given one."""
    argument = without_casts(argument)
    argument = without_casts(definition(cx, argument) or argument)
    value = 0 if isinstance(argument, (Name, Number)) and argument.text in NULLS else number(cx, argument)
    return None if value is None else bool(value)


def _passed_up(project: Project, use: Use, exclusions: Exclusions) -> Exclusions | None:
    """Restates the exclusions for the caller's own parameters. None if the call's arguments rule the launch out."""
    if not isinstance(use.node, Call):
        return frozenset()
    cx, parameters = Context(project, use.function), use.function.parameters
    found = set(_exclusions(cx, use.node))
    for position, value in exclusions:
        for argument in use.node.arguments[position : position + 1]:
            if _truth(cx, argument) == value:
                return None
            var = bare.var if isinstance(bare := without_casts(argument), Name) else None
            if var and var in parameters and cx.writes.is_stable(var):
                found.add((parameters.index(var), value))
    return frozenset(found)


@query
def _tally(project: Project, callers: Callers, exclusions: Exclusions, exact: bool) -> Tally:
    """Counts the callers that check, and names those that do not. Only with `exact` are arguments looked at."""
    checking, failing = 0, dict[tuple[str, Place], None]()
    # Each device thread has its own last error, which the host never sees.
    for count, use in enumerate(callers.uses() if callers.function.space != "kernel" else ()):
        if isinstance(use, Use):
            found = _after_use(project, use, callers.above(use), exclusions, exact)
        else:
            found = Tally(0, (("", use.place),) if use.place else ())
        checking += found.checking
        failing.update(dict.fromkeys(found.failing))
        if len(failing) >= _MOST_NAMED or (failing and count >= _USES_AFTER_A_FAILURE):
            break
    return Tally(checking, tuple(failing)[:_MOST_NAMED])


@query
def _after_use(project: Project, use: Use, above: Callers, exclusions: Exclusions, exact: bool) -> Tally:
    """Follows one use up the call graph. If some of the user's own callers check, it names those that do not."""
    user, kind = use.function, _outcome(project, use)
    if kind in ("checked", "dead"):
        return Tally(int(kind == "checked"))
    passed = _passed_up(project, use, exclusions) if exact else exclusions
    if passed is None:
        return Tally()
    goes_on = kind == "returns"
    further = _tally(project, above, passed, exact) if goes_on else Tally()
    if further.checking and not isinstance(use.node, Call) and use.node.enclosing(Jump):
        return Tally(further.checking)  # The function is handed out, and where the pointer is called is not known.
    if further.checking:
        return further
    if goes_on and passed and not further.failing and _tally(project, above, frozenset(), False).failing:
        return Tally()  # It has callers, and each of them rules the launch out.
    place = user.name_place if user.unfinished else user.place(use.node)
    return Tally(0, ((f"`{user.name}`" if use.is_call else "", place),))


@query
def _outcome(project: Project, use: Use) -> str:
    """The kind of the `PathOutcome` after a use, or `dead` if the use is unreachable."""
    if use.function.unfinished:
        return "checked" if seems_to_check(use.function) else "returns"
    cx, node = Context(project, use.function), use.node
    if graph(cx).step_of(node) is None:  # A template's argument counts where the name that it is part of stands.
        around = (up for up in reversed(use.function.walk()) if up.start <= use.node.start < up.end)
        node = next((up for up in around if graph(cx).step_of(up)), node)
    step = graph(cx).step_of(node)
    if step is None:
        return "lost"
    if not step.previous and step.kind != "entry":
        return "dead"
    outcome = paths(cx).after(node)
    if isinstance(use.node, Call):
        return outcome.kind
    # A pointer may be called at any later time. That the path on which it is taken ends, checks nothing.
    return (
        "lost" if _is_kept(use.function, node) or (outcome.kind == "checked" and outcome.at is None) else outcome.kind
    )


def _is_kept(user: Function, address: Node) -> bool:
    """Whether a function's address is put into a variable that outlives its user, which does not call it."""
    holder = next((up for up in address.ancestors() if isinstance(up, (Assign, Var, Call))), None)
    if not isinstance(holder, Assign):
        return isinstance(holder, Var) and "static" in holder.qualifiers
    if isinstance(holder.parent, Construct):  # `{.run = f}`
        return _is_kept(user, holder.parent)
    root = next(holder.target.find(Name), None)
    if root is None or (root.var and root.var.kind != "parameter"):
        return False
    later = (call for call in user.calls if call.start >= holder.end)
    return not any(name.text == root.text for call in later for name in call.callee.find(Name))
