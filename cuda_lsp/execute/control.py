"""Runs statements and branches."""

from cuda_lsp.execute import calls, objects, places
from cuda_lsp.execute.arithmetic import binary, truth
from cuda_lsp.execute.machine import Machine, handles
from cuda_lsp.execute.state import State, forked
from cuda_lsp.execute.values import PURE, TRUE, TRUTH, Input, Known, Pointer, Taint, Term, Unknown, Value, tainted
from cuda_lsp.ir import ops
from cuda_lsp.ir.ops import Op
from cuda_lsp.syntax.integers import COMPARISONS, Int
from cuda_lsp.syntax.nodes import Node

Sides = tuple[State | None, State | None]
_TRUE, _FALSE = (ops.Constant(Int(value, 1, False)) for value in (1, 0))
_MOST_OPEN_CASES = 256
"""Each case carries the conditions of all before it, so the work grows with the square of their number."""
_CHOSEN = object()
"""The cell in which each side of a `?:` leaves its value."""


class Region:
    """A statement or a call. If no thread jumps out of it, those that come out are just those that went in."""

    __slots__ = ("doubts", "exits", "inputs", "mask", "path")

    def __init__(self, m: Machine) -> None:
        state = m.state
        self.exits = len(m.exits)
        self.mask, self.path, self.doubts, self.inputs = state.mask, state.path, state.doubts, state.inputs

    def close(self, m: Machine) -> None:
        state = m.state
        if len(m.exits) == self.exits and state.alive:
            state.mask, state.path, state.doubts, state.inputs = self.mask, self.path, self.doubts, self.inputs


def fork(m: Machine, condition: Value, node: Node) -> Sides:
    state = m.state
    if not state.alive:
        return None, None
    if type(condition) is not Known or condition.width != TRUTH:
        condition = truth(m.settled(condition) if type(condition) is Input else condition)
        if m.on_device and isinstance(condition, Term):
            condition = truth(m.settled(condition))
        elif not m.on_device and type(condition) is Unknown:
            condition = truth(m.unknown("a condition", None, node))
    m.branched(condition, node)
    if type(condition) is Known:
        if not condition.inputs <= state.inputs:
            state.inputs |= condition.inputs
        if type(condition.value) is int:
            return (state, None) if condition.value else (None, state)
    return forked(state, condition, m.site(node))


def split(m: Machine, op: Op, node: Node) -> Sides:
    """Runs a condition with short circuits, and returns the states in which it holds and in which it fails."""
    if type(op) is ops.Unary and op.operator == "!":
        fails, holds = split(m, op.operand, node)
        return holds, fails
    if type(op) is not ops.Logical:
        condition = m.run(op)
        if type(op) is ops.Binary and op.operator in COMPARISONS and m.compared:
            left, right = m.compared
            m.comparison(op.operator, left, right, op.node)
        return fork(m, condition, node)
    is_and = op.operator == "&&"
    sides = split(m, op.left, node)
    undecided, decided = sides if is_and else sides[::-1]
    if undecided is None:
        return sides
    m.resume(undecided)
    holds, fails = split(m, op.right, node)
    return (holds, m.join(decided, fails)) if is_and else (m.join(decided, holds), fails)


def decide(m: Machine, condition: Op, node: Node) -> Sides:
    """As `split`, for the whole condition of a statement or a `?:`. It notes which ways are taken."""
    before = m.sampled_tests
    sides = split(m, condition, node)
    m.went(node, sides, m.sampled_tests > before)
    return sides


@handles(ops.Logical)
def _logical(m: Machine, op: ops.Logical) -> Value:
    return _choose(m, op, _TRUE, _FALSE, op.node)


@handles(ops.Choose)
def _conditional(m: Machine, op: ops.Choose) -> Value:
    return _choose(m, op.condition, op.then, op.otherwise, op.node)


def _choose(m: Machine, condition: Op, then: Op, otherwise: Op, node: Node) -> Value:
    region = Region(m)
    holds, fails = decide(m, condition, node)
    m.resume(m.join(holds and _chosen(m, holds, then, region), fails and _chosen(m, fails, otherwise, region)))
    region.close(m)
    return m.state.cells.pop(_CHOSEN, None) or m.unknown("code that does not run")


def _chosen(m: Machine, side: State, arm: Op, region: Region) -> State | None:
    m.state = side
    value = m.run(arm)
    value = m.settled(value) if type(value) is Input and value.width else value
    m.state.cells[_CHOSEN] = as_decided(m, value, region.inputs)
    return m.living()


def as_decided(m: Machine, value: Value, before: Taint) -> Value:
    """Makes a value depend on the inputs that have decided the way since an earlier point."""
    inputs = m.state.inputs
    return value if inputs is before or not inputs else tainted(value, inputs - before)


@handles(ops.If)
def _if(m: Machine, op: ops.If) -> None:
    region = Region(m)
    holds, fails = decide(m, op.condition, op.node)
    if holds:
        m.state = holds
        m.run(op.then)
        holds = m.living()
    if fails and op.otherwise:
        m.state = fails
        m.run(op.otherwise)
        fails = m.living()
    m.resume(m.meet(holds, fails) if holds and fails else holds or fails)
    region.close(m)


@handles(ops.Switch)
def _switch(m: Machine, op: ops.Switch) -> None:
    region = Region(m)
    value = m.settled(m.run(op.value))
    if len(op.cases) > _MOST_OPEN_CASES and type(value) is not Known:
        m.unseen("a very long `switch`", (), op.node)
        m.leave("")
        return
    entries: list[State | None] = []
    before = m.sampled_tests
    for label, _ in op.cases:
        constant = m.settled(m.run(label)) if label else None
        if constant:
            m.comparison("==", value, constant, op.node)
        matching, others = fork(m, binary("==", value, constant), op.node) if constant else (None, m.living())
        entries.append(matching)
        m.resume(others)
    unmatched = m.living()
    is_sampled = m.sampled_tests > before
    m.drop()
    for at, (label, body) in enumerate(op.cases):
        if label is None:
            entries[at], unmatched = unmatched, None
        entries[at] = m.join(m.living(), entries[at])
        m.resume(entries[at])
        if m.state.alive:
            m.run(body)
    m.went(op.node, entries, is_sampled)
    m.resume(m.join(m.living(), unmatched))
    m.arrive("break", region.exits)
    region.close(m)


@handles(ops.Block)
def _block(m: Machine, op: ops.Block) -> None:
    if op.has_labels:
        _labelled_block(m, op)
        return
    for item in op.items:
        if not m.state.alive:
            return
        m.run(item)


def _labelled_block(m: Machine, op: ops.Block) -> None:
    for item in op.items:
        if m.state.alive or type(item) is ops.Label or (type(item) is ops.Block and item.has_labels):
            m.run(item)


@handles(ops.Label)
def _label(m: Machine, op: ops.Label) -> None:
    m.labels.add(op.name)
    m.arrive(op.name, 0)


@handles(ops.Jump)
def _jump(m: Machine, op: ops.Jump) -> None:
    if op.target in m.labels:
        m.unseen("a `goto` that jumps back", (), op.node)
        m.leave("")
    else:
        m.leave(op.target)


@handles(ops.Return)
def _return(m: Machine, op: ops.Return) -> None:
    if op.value:
        value = m.run(op.value)
        m.state.cells[calls.RESULT] = as_decided(m, value, m.declared_under.get(calls.RESULT, PURE))
    m.leave("return")


@handles(ops.Require)
def _require(m: Machine, op: ops.Require) -> Value:
    region = Region(m)
    holds, fails = split(m, op.condition, op.node) if op.condition else (None, m.living())
    if fails:
        m.resume(fails)
        m.fail(op.node)
    m.resume(holds)
    region.close(m)
    return TRUE


@handles(ops.Declare)
def _declare(m: Machine, op: ops.Declare) -> None:
    variable = op.variable
    of = variable.type
    if op.extents:
        of = m.sized[variable] = places.with_extents(m, of, op.extents)
    value = m.run(op.init) if op.init else objects.declared(m, of, variable.node or m.frame.function)
    if variable.volatile and type(value) is Pointer:
        value = value._replace(volatile=True)
    m.state.cells[variable] = value
    m.declared_under[variable] = m.state.inputs
