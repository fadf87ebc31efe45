"""What the rounds of a loop may change, which a run must know before it leaves some of them out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.ir import ops
from cuda_lsp.ir.ops import Op
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Name, Node, Var

_BRANCHES = (nodes.If, nodes.Switch, nodes.Choice, nodes.Loop)


class Change(NamedTuple):
    place: Op
    node: Node
    write: ops.Store | ops.Update | None = None
    """None where the place is only handed on, by reference or by its address."""
    branches: bool = False
    """Whether it is handed to a function that may change it under a condition."""


def loop_of(node: nodes.Loop, condition: Op | None, body: Op, step: Op | None, changes: Sequence[Change]) -> ops.Loop:
    jumps = [jump for jump in node.body.find(nodes.Jump) if nodes.closure_around(jump) is nodes.closure_around(node)]
    may_skip = any(jump.keyword in ("continue", "goto") for jump in jumps)
    # What every round hands on is seen to change in the rounds that are run.
    changes = [c for c in changes if c.write or c.branches or may_skip or _is_conditional(c.node, node)]
    counts = Counter(_root(change.place) for change in changes)
    varying = {variable.node for variable in counts if variable}
    counters = tuple(
        op.place.variable
        for part in (step, None if may_skip else body)
        for op in _in_sequence(part)
        if isinstance(op, (ops.Store, ops.Update)) and isinstance(op.place, ops.Local) and _adds(op)
        if counts[op.place.variable] == 1 and _is_steady(op.node.parent, varying - {op.place.variable.node}, node)
    )
    if not _is_steady(node.condition, varying - {variable.node for variable in counters}, node):
        counters = ()
    exits = tuple(dict.fromkeys(jump.label or jump.keyword for jump in jumps if _leaves(jump, node)))
    changed = tuple(change.place for change in changes)
    head = node.condition or node
    return ops.Loop(condition, body, step, node.tests_first, changed, counters, exits, head, may_skip)


def _root(place: Op) -> ops.Variable | None:
    """The variable that a place is, or is a part of."""
    while isinstance(place, (ops.Field, ops.Element)):
        is_array = isinstance(place.base, ops.Local) and place.base.variable.is_array
        if isinstance(place, ops.Element) and not (is_array or isinstance(place.base, ops.Element)):
            return None  # It is taken to lie behind a pointer.
        place = place.base
    place = place.place if isinstance(place, ops.Load) else place
    return place.variable if isinstance(place, ops.Local) else None


def _between(node: Node, loop: nodes.Loop) -> Iterator[Node]:
    for ancestor in node.ancestors():
        if ancestor is loop:
            return
        yield ancestor


def _is_conditional(node: Node, loop: nodes.Loop) -> bool:
    return any(isinstance(ancestor, _BRANCHES) for ancestor in _between(node, loop))


def _leaves(jump: nodes.Jump, loop: nodes.Loop) -> bool:
    if jump.keyword == "break":
        return not any(isinstance(ancestor, (nodes.Loop, nodes.Switch)) for ancestor in _between(jump, loop))
    return jump.keyword != "continue"


def _is_steady(expr: Node | None, varying: set[Var | None], loop: nodes.Loop) -> bool:
    """Whether an expression reads none of some variables, not even through one that the loop's body declares."""
    read = [name.var for name in expr.find(Name) if name.var] if expr else []
    for var in read:
        if var in varying:
            return False
        if var.init and var.is_within(loop.body):
            read += [name.var for name in var.init.find(Name) if name.var and name.var not in read]
    return True


def _in_sequence(op: Op | None) -> list[Op]:
    """The operations that a statement runs one after another."""
    if isinstance(op, ops.Block):
        return [inner for item in op.items for inner in _in_sequence(item)]
    return [*_in_sequence(op.first), *_in_sequence(op.second)] if isinstance(op, ops.Sequence) else [op] if op else []


def _adds(write: ops.Store | ops.Update) -> bool:
    """Whether a write is `i += step` or `i = i + step`, with a step that does not read `i`."""
    target, whole = write.node, write.node.parent
    own = [name for name in whole.find(Name) if name.var is target.var] if whole and isinstance(target, Name) else []
    if isinstance(write, ops.Update):
        return write.operator in "+-" and len(own) < 2
    value = write.value
    if not (isinstance(value, ops.Binary) and value.operator in "+-" and len(own) < 3):
        return False
    read = value.left.place if isinstance(value.left, ops.Load) else None
    return isinstance(read, ops.Local) and read.variable is _root(write.place)
