"""Finds inputs that pass the tests before a launch, and push one of its extents past the limit or down to 0."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cuda_lsp.api import host_values, pytorch
from cuda_lsp.detect.configurations import Configuration
from cuda_lsp.detect.host_runs import ORDERINGS, uncast
from cuda_lsp.execute.arithmetic import binary
from cuda_lsp.execute.host import Escape, HostLaunch, HostTrace
from cuda_lsp.execute.launches import run_towards
from cuda_lsp.execute.scenarios import ROUND, Scenario, bearing_on, solve
from cuda_lsp.execute.values import (
    GUESS,
    INT64,
    PURE,
    REALS,
    TRUTH,
    Input,
    Known,
    Term,
    Value,
    inputs_of,
    number,
)
from cuda_lsp.project.project import Project
from cuda_lsp.sema.calls import Use, uses_of
from cuda_lsp.sema.types import DIM3
from cuda_lsp.syntax.nodes import Binary, Call, Node, Number
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

_USUAL, _HUGE = 4, 2**20
_GROWN = (2**12, 2**16, 2**21, 2**26, 2**30)
_MODEST = (32, 512)
"""Everyday sizes along one axis of a tensor. The smaller is for products that would wrap with the larger."""
_LARGEST_DIVISOR = 2**14
_COMPARISONS = (*ORDERINGS, "==", "!=")
_MOST_TERMS = 300
"""A launch whose conditions have more terms than this is not judged."""
_MOST_CANDIDATES = 6
_MOST_USES, _MOST_CALLERS, _LEVELS = 20, 4, 3


class Axis(NamedTuple):
    """One of a launch's six extents, and the way in which it may fail."""

    position: int
    """The grid's x, y and z come first, and then the block's."""
    limit: int
    """The most that is accepted; or 0, for the question whether it can be 0."""

    @property
    def is_of_block(self) -> bool:
        return self.position >= 3

    def of(self, launch: HostLaunch) -> Value:
        return (*launch.grid, *launch.block)[self.position]


class ExtentWitness(NamedTuple):
    input: Input
    scenario: Scenario


def is_tensor_extent(one: Input) -> bool:
    """Whether it is a tensor's `size(i)` or `numel()`. A container's `size()` is not."""
    method, _, arguments = _suffix(one).partition("(")
    return method in host_values.EXTENTS and (arguments != ")" or method == host_values.WHOLE_SIZE)


def _suffix(one: Input) -> str:
    return one.name[len(one.owner.name) + 1 :] if one.owner else ""


def _is_plain_size(one: Input) -> bool:
    """Whether it is an integer that the function is given. A `dim3` is the caller's choice, and no size."""
    is_integer = one.width not in (None, *REALS, TRUTH) and not (one.type and one.type.name == "enum")
    is_property = _suffix(one) in host_values.DEVICE_PROPERTIES
    return one.kind == "free" and is_integer and not is_property and not (one.owner and one.owner.type == DIM3)


def witness(project: Project, made: Configuration, axis: Axis, modest: bool) -> ExtentWitness | None:
    """Inputs for which the launch is refused, unless the function's callers rule such inputs out.

    A plain integer counts for a grid. For a block it is the caller's choice, unless that takes it from a tensor.
    With `modest`, a grid counts only if everyday sizes pass its limit, as they do when they are multiplied.
    """
    if made.is_sliced:
        return None
    trace, launch = made.trace, made.launch
    extent = axis.of(launch)
    inputs = _in_order(extent)
    sizes = [one for one in inputs if is_tensor_extent(one)]
    plain = [one for one in inputs if _is_plain_size(one) and axis.limit and not launch.site.frame.call]
    found = next(_witnesses(trace, launch, axis, sizes + plain), None)
    if found is None:
        return None
    is_shown = _is_shown(trace, extent, axis, found, modest)
    if not is_shown and (found.input in sizes or (axis.is_of_block and uncast(extent) is found.input)):
        return None  # Callers add nothing to a tensor's extent, and a wrapper's callers are judged themselves.
    through = frozenset(site.frame.function.name for site in made.chain)
    question = _Question(made.launch.site.place, axis, modest)
    return found if _gets_by(project, trace.function, question, through, is_shown, _LEVELS) else None


class _Question(NamedTuple):
    launch: Place
    axis: Axis
    modest: bool


def _is_shown(trace: HostTrace, extent: Value, axis: Axis, found: ExtentWitness, modest: bool) -> bool:
    """Whether a witness is enough by itself, so that no caller has to show where its input comes from."""
    if axis.is_of_block:
        return is_tensor_extent(found.input) and not (modest and found.scenario.number(found.input) > _GROWN[0])
    if not modest:
        return True
    sizes = _sizes_in(trace, extent)
    for size in _MODEST:
        chosen = {one: size**2 if _is_whole(one) or _is_counted(trace, one) else size for one in sizes}
        if _fails(Scenario(ROUND, _USUAL, {**found.scenario.chosen, **chosen}), extent, axis.limit):
            return True
    return False


def _gets_by(
    project: Project, function: Function, question: _Question, through: frozenset[str], is_shown: bool, levels: int
) -> bool:
    """Whether some chain of callers lets such inputs through. A function that is called from outside takes any."""
    callers, is_exposed = _callers(project, function, through) if levels and function.name else ({}, False)
    if is_shown and (is_exposed or not callers):
        return True
    place, axis, modest = question
    for caller, entered in islice(callers.items(), _MOST_CALLERS):
        trace = run_towards(project, caller, entered)
        reached = [each for each in trace.launches() if each.site.place == place]
        if is_shown and not reached and trace.complete and all(call.name != function.name for call in caller.calls):
            return True  # It only hands the function on, as to a registry.
        for launch in reached[:_MOST_CALLERS]:
            extent = axis.of(launch)
            found = list(_witnesses(trace, launch, axis, _sizes_in(trace, extent)))
            if levels == 1 and _callers(project, caller, entered)[0]:
                # The callers that are left out may fix a parameter, but hardly the extent of an object.
                found = [each for each in found if each.input not in trace.parameters]
            signs = [_is_shown(trace, extent, axis, each, modest) for each in found]
            if signs:
                shown = any(signs) or (is_shown and axis.is_of_block)
                if _gets_by(project, caller, question, entered | {caller.name}, shown, levels - 1):
                    return True
                break
    return False


def _callers(
    project: Project, function: Function, through: frozenset[str]
) -> tuple[dict[Function, frozenset[str]], bool]:
    """Each caller with the functions that its run must enter, and whether the function's address also gets out."""
    found: dict[Function, frozenset[str]] = {}
    is_exposed = False
    for use in islice(uses_of(project, function), _MOST_USES):
        if isinstance(use, Use) and use.function.name not in through:
            taker = use.node if isinstance(use.node, Call) else use.node.enclosing(Call)
            if taker is None or taker.name in pytorch.BINDERS:
                is_exposed = True
            elif not use.function.unfinished:
                found[use.function] = found.get(use.function, through) | {taker.name}
    return found, is_exposed


def _sizes_in(trace: HostTrace, extent: Value) -> list[Input]:
    """The inputs of an extent that may be as large as the data. Those of tensors come first."""
    inputs = _in_order(extent)
    of_tensors = [one for one in inputs if is_tensor_extent(one)]
    return of_tensors + [one for one in inputs if _is_plain_size(one) or (of_tensors and _is_counted(trace, one))]


def _is_counted(trace: HostTrace, one: Input) -> bool:
    """Whether an input is an integer left by a loop's skipped rounds. Beside a tensor's extent, it may be a product."""
    is_integer = one.width not in (None, *REALS, TRUTH)
    return one.kind == "derived" and one.site is None and one not in trace.parameters and is_integer


def _value_terms(value: Value) -> list[Term]:
    """The terms that a value is computed from, without the conditions that only choose among them."""
    found = [value] if isinstance(value, Term) else []
    seen = set(found)
    for term in found:
        for operand in term.operands[1:] if term.operator == "?" else term.operands:
            if isinstance(operand, Term) and operand not in seen:
                seen.add(operand)
                found.append(operand)
    return found


def _in_order(value: Value) -> list[Input]:
    return [term for term in _value_terms(value) if isinstance(term, Input)]


def _witnesses(
    trace: HostTrace, launch: HostLaunch, axis: Axis, candidates: Sequence[Input]
) -> Iterator[ExtentWitness]:
    extent = axis.of(launch)
    if not candidates or not isinstance(extent, Term) or (axis.limit and not _has_small_divisors(trace, extent)):
        return
    if axis.limit == 0 and any(_tests_emptiness(branch.site.node) for branch in launch.path):
        return
    sizes = (axis.limit + 1, *(size for size in _GROWN if size > axis.limit + 1)) if axis.limit else (0,)
    path = [branch.condition for branch in launch.path]
    conditions = bearing_on(path, extent.inputs)
    if next(islice(_terms(conditions), _MOST_TERMS, None), None):
        return
    starts = (solve(conditions, Scenario(ROUND, size)) for size in ((_USUAL, 64) if axis.limit else (64, _USUAL)))
    usual = next((start for start in starts if start and (axis.limit or number(start.evaluate(extent)))), None)
    if usual is None:
        return
    tests = [term for term in islice(_terms(path), 4 * _MOST_TERMS) if term.width == TRUTH and term.operands]
    for one in candidates[:_MOST_CANDIDATES]:
        if _is_tested_unseen(trace, path, one) or (_may_be_capped if axis.limit else _may_be_nonzero)(tests, one):
            continue
        for value in sizes:
            trial = usual.changed(one, value)
            trial = _with_choices(trial, extent, one, axis.limit) if value == sizes[0] and axis.limit else trial
            found = solve(conditions, trial, one.inputs) if _fails(trial, extent, axis.limit) else None
            if found and _fails(found, extent, axis.limit):
                yield ExtentWitness(one, found)
                break


def _with_choices(scenario: Scenario, extent: Term, one: Input, limit: int) -> Scenario:
    """A scenario in which the branches that do not look at an input choose a value over the limit, if there is one."""
    terms = _value_terms(extent)
    deciding = PURE.union(*(inputs_of(term.operands[0]) for term in terms if term.operator == "?"))
    if not deciding or one in deciding or any(other.kind == "derived" for other in deciding):
        return scenario
    fixed = frozenset(term for term in terms if isinstance(term, Input))
    return solve([binary(">", extent, Known(limit, INT64))], scenario, fixed) or scenario


def _fails(scenario: Scenario, extent: Value, limit: int) -> bool:
    result = scenario.evaluate(extent)
    value = number(result)
    if value is None or any(one.kind == "wrapped" for one in inputs_of(result)):
        return False
    return limit < value < 2**31 if limit else value == 0


def _has_small_divisors(trace: HostTrace, extent: Term) -> bool:
    """Whether all that divides or is subtracted stays small. A large operand may be tied to the other one unseen."""
    constants = [one for one in extent.inputs if one is GUESS or (one in trace.parameters and one.kind == "derived")]
    huge = Scenario(ROUND, _HUGE, dict.fromkeys(constants, _USUAL))
    taken = (
        term.operands[1]
        for term in _value_terms(extent)
        if term.operator in ("/", ">>", "-") and inputs_of(term.operands[1])
    )
    return all(0 <= (number(huge.evaluate(uncast(value))) or -1) <= _LARGEST_DIVISOR for value in taken)


def _terms(path: Sequence[Value]) -> Iterator[Term]:
    return (term for condition in path if isinstance(condition, Term) for term in condition.walk())


def _may_be_capped(tests: Sequence[Term], one: Input) -> bool:
    """Whether it is ordered against another open value, or perhaps tested under another name, as `size(-1)`."""
    for term in tests:
        if term.operator in _COMPARISONS:
            sides = [inputs_of(side) for side in term.operands]
            others = [side for side in sides if one not in side]
            is_open = len(others) == 1 and any(
                not is_tensor_extent(other) or term.operator in ORDERINGS for other in others[0]
            )
            if is_open or (not all(sides) and any(_may_be_the_same(one, other) for other in term.inputs)):
                return True
    return False


def _may_be_the_same(one: Input, other: Input) -> bool:
    are_siblings = one is not other and one.owner is other.owner and is_tensor_extent(one) and is_tensor_extent(other)
    return are_siblings and ("-" in _suffix(one)) != ("-" in _suffix(other))


def _may_be_nonzero(tests: Sequence[Term], one: Input) -> bool:
    """Whether a tensor's emptiness is tested, or the same extent under another name."""
    against_constants = (
        term
        for term in tests
        if term.operator == "cast" or (term.operator in _COMPARISONS and not all(map(inputs_of, term.operands)))
    )
    others = {other for term in against_constants for other in term.inputs if is_tensor_extent(other)} - {one}
    return any(
        _is_whole(other) or _may_be_the_same(one, other) or (_is_whole(one) and other.owner is one.owner)
        for other in others
    )


def _tests_emptiness(test: Node) -> bool:
    """Whether any tensor's `numel()` is compared with a literal. The tensors of one operator share their extents."""
    comparisons = (part for part in test.find(Binary) if part.operator in _COMPARISONS)
    against_literals = [part for part in comparisons if any(isinstance(side, Number) for side in part.kids)]
    return any(call.name == host_values.WHOLE_SIZE for part in against_literals for call in part.find(Call))


def _is_whole(extent: Input) -> bool:
    return _suffix(extent).startswith(host_values.WHOLE_SIZE)


def _is_tested_unseen(trace: HostTrace, path: Sequence[Value], one: Input) -> bool:
    """Whether a branch on the way rests on the result of an unseen function that was handed the number."""
    results = {other.site.node for condition in path for other in inputs_of(condition) if other.site}
    escapes = (event for event in trace.events if type(event) is Escape and event.site.node in results)
    calls = (escape for escape in escapes if isinstance(escape.site.node, Call))
    return any(one in inputs_of(value) for call in calls for value in call.values)
