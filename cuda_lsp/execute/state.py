"""What some threads know at one point of a run, and how two such states part and meet again.

A branch splits a state in two, and each side runs on its own copy. Assignments therefore need no mask: where the sides
meet, `merged` picks each thread's value from the side that it took.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from itertools import compress, filterfalse
from operator import is_not
from typing import Literal, NamedTuple, TypeVar

from cuda_lsp.execute import lanes
from cuda_lsp.execute.arithmetic import binary, both, chosen, either, negated, to_width
from cuda_lsp.execute.lanes import Lanes, Mask, np
from cuda_lsp.execute.values import (
    PURE,
    REALS,
    TRUE,
    TRUTH,
    UNSET,
    Address,
    Aggregate,
    Input,
    Known,
    Loads,
    Pointer,
    Site,
    Taint,
    Term,
    Unknown,
    Value,
    build,
    label_of,
    mixed,
    type_of,
)
from cuda_lsp.syntax.integers import common_width

Certainty = Literal["decided", "uniform", "varying", "opaque"]
"""Of a branch: each thread's side is known; it is not, but all take the same; it depends on data that differs between
them; or nothing is known.
"""
K = TypeVar("K")
CHOSEN_BY_DATA = "a value that a branch on data chooses"
_MOST_PARTED_LOADS = 2
_RANKS = {"decided": 0, "uniform": 1, "varying": 2, "opaque": 3}


class Branch(NamedTuple):
    """One side of a branch that a state has taken, and has not yet left."""

    fork: object
    """An identity that the two sides of one branch share."""
    taken: bool
    certainty: Certainty
    site: Site
    condition: Value
    """What holds on this side."""


class State:
    __slots__ = ("alive", "cells", "doubts", "inputs", "mask", "path", "waited")

    def __init__(self, cells: dict[Hashable, Value], mask: Mask = None) -> None:
        self.cells = cells
        self.mask = mask
        self.alive = True
        """False once its threads have jumped elsewhere."""
        self.path: tuple[Branch, ...] = ()
        self.doubts: tuple[Branch, ...] = ()
        """The branches in `path` that are not decided. With none, the threads in `mask` are sure to be here."""
        self.inputs: Taint = PURE
        """The inputs that decided the way here."""
        self.waited = -1
        """The position in the trace of the last barrier that its threads came to."""

    def side(self, branch: Branch, mask: Mask) -> "State":
        """A copy of this state for the threads that take a branch."""
        twin = State(self.cells.copy(), mask)
        twin.path, twin.doubts, twin.inputs, twin.waited = self.path, self.doubts, self.inputs, self.waited
        twin.take(branch)
        return twin

    def take(self, branch: Branch) -> None:
        self.path += (branch,)
        if branch.certainty != "decided":
            self.doubts += (branch,)


def forked(state: State, condition: Value, site: Site) -> tuple[State | None, State | None]:
    """The states in which a truth value holds and does not. It is no plain number. One of them is `state` itself."""
    certainty: Certainty = "opaque"
    holds = fails = state.mask
    opposite = condition
    if isinstance(condition, Term):
        certainty, opposite = "uniform", negated(condition)
    elif type(condition) is Known:
        certainty, (holds, fails) = "decided", lanes.parted(state.mask, condition.value)
        if holds is None or fails is None:
            return (state, None) if fails is None else (None, state)
    elif (label := label_of(condition)) is not None:
        certainty = "uniform" if type(label) is int or lanes.is_uniform(label, state.mask) else "varying"
    fork = object()
    other = state.side(build(Branch, (fork, False, certainty, site, opposite)), fails)
    state.mask = holds
    state.take(build(Branch, (fork, True, certainty, site, condition)))
    return state, other


def shared_path(a: tuple[Branch, ...], b: tuple[Branch, ...]) -> int:
    """How many branches two paths have in common. A branch that both have comes after the same others in both."""
    count = len(a) if len(a) < len(b) else len(b)
    while count and a[count - 1] is not b[count - 1]:
        count -= 1
    return count


def differing(cells: Mapping[K, Value], others: Mapping[K, Value]) -> list[K]:
    """The cells of the first mapping in which the second holds another value, or none."""
    return list(compress(cells, map(is_not, cells.values(), map(others.get, cells))))


def _conjunction(branches: tuple[Branch, ...]) -> Value:
    found = branches[0].condition if branches else TRUE
    for branch in branches[1:]:
        found = both(found, branch.condition)
    return found


def merged(a: State, b: State, choose: Callable[[Value, Value, Value], Value] = chosen) -> State:
    """Makes `a` the state in which the threads of both meet, and returns it. On the host, `choose` joins two values."""
    common = shared_path(a.path, b.path)
    ours, theirs = a.path[common:], b.path[common:]
    are_twins = len(ours) == len(theirs) == 1 and ours[0].fork is theirs[0].fork
    worst = ours[0] if are_twins else _least_certain(ours + theirs)
    if a.inputs is not b.inputs:
        a.inputs |= b.inputs
    condition = _conjunction(ours) if a.mask is None else TRUE
    cells, others, pick = a.cells, b.cells, None
    changed = differing(others, cells)
    if a.mask is None:  # What an input points to has no cell until it is written.
        changed += [cell for cell in filterfalse(others.__contains__, cells) if type(cell) is Input]
    for cell in changed:
        unwritten = cell if type(cell) is Input else UNSET
        x, y = cells.get(cell, unwritten), others.get(cell, unwritten)
        if x is not UNSET:
            pick = pick or (partial(choose, condition) if a.mask is None else _picker(a, b, worst))
            y = _merged_value(x, y, pick)
        cells[cell] = y
    if a.mask is not b.mask:
        a.mask = lanes.operate(a.mask, b.mask, "|", TRUTH)
    if a.doubts:
        undecided = len(ours) if a.mask is None else sum([branch.certainty != "decided" for branch in ours])
        a.doubts = a.doubts[: len(a.doubts) - undecided]
    a.path = a.path[:common]
    if b.waited > a.waited:
        a.waited = b.waited
    if worst and not are_twins:
        condition = either(condition, _conjunction(theirs)) if a.mask is None else worst.condition
        a.take(build(Branch, (object(), True, worst.certainty, worst.site, condition)))
    return a


def _least_certain(branches: tuple[Branch, ...]) -> Branch | None:
    worst = None
    for branch in branches:
        if worst is None or _RANKS[branch.certainty] > _RANKS[worst.certainty]:
            worst = branch
    return worst


_Pick = Callable[[Value, Value], Value]


def _picker(a: State, b: State, worst: Branch | None) -> _Pick:
    if worst is None or worst.certainty == "decided" or not (a.mask is b.mask or lanes.count(a.mask & b.mask)):
        return partial(_by_thread, a.mask, a.inputs)
    return partial(_in_doubt, label_of(worst.condition) if worst.certainty != "opaque" else None)


def _merged_value(x: Value, y: Value, pick: _Pick) -> Value:
    if x is y or y is UNSET:
        return x
    if x is UNSET:
        return y
    if type(x) is Known and type(y) is Known and type(x.value) is type(y.value) is int and x.value == y.value:
        return x if y.inputs <= x.inputs else Known(x.value, x.width, x.inputs | y.inputs)
    if type(x) is Pointer and type(y) is Pointer and x.buffer is y.buffer:
        return build(Pointer, (x.buffer, _merged_value(x.offset, y.offset, pick), *x[2:]))
    if type(x) is Address and type(y) is Address and x[:2] == y[:2]:
        return x._replace(subscript=x.subscript and y.subscript and _merged_value(x.subscript, y.subscript, pick))
    if type(x) is Aggregate or type(y) is Aggregate:
        one, other = as_aggregate(x), as_aggregate(y)
        fields = {**one.fields, **other.fields}
        for key in dict.fromkeys(differing(one.fields, other.fields) + differing(other.fields, one.fields)):
            fields[key] = _merged_value(field_of(one, key), field_of(other, key), pick)
        rest = _merged_value(one.rest, other.rest, pick)
        rest = Input("a member", "derived") if type(rest) is Term else rest
        return build(Aggregate, (one.type or other.type, fields, rest))
    return pick(x, y)


def as_aggregate(value: Value) -> Aggregate:
    return value if type(value) is Aggregate else build(Aggregate, (type_of(value), {}, value))


def field_of(owner: Value, key: str | int) -> Value:
    if type(owner) is Aggregate:
        if key in owner.fields:
            return owner.fields[key]
        if owner.type is None and 0 in owner.fields and isinstance(key, str):
            return Unknown("a member of an object that is not known")
        owner = owner.rest
    if isinstance(owner, Input):
        return owner.part(f".{key}" if isinstance(key, str) else f"[{key}]")
    if type(owner) is Term and owner.operator == "?":
        members = owner.members = owner.members or {}
        if key not in members:
            condition, then, otherwise = owner.operands
            members[key] = chosen(condition, field_of(then, key), field_of(otherwise, key))
        return members[key]
    return owner if isinstance(owner, (Unknown, Known)) else Unknown("a member of an object that is not known")


def _by_thread(mask: Mask, inputs: Taint, x: Value, y: Value) -> Value:
    if type(x) is Known and type(y) is Known and x.width not in REALS and y.width not in REALS:
        width = x.width if x.width == y.width else common_width(x.width, y.width)
        one, other = to_width(x, width), to_width(y, width)
        assert type(one) is Known and type(other) is Known
        held = np.where(mask, lanes.spread(one.value, width, len(mask)), lanes.spread(other.value, width, len(mask)))
        return Known(held, width, x.inputs | y.inputs | inputs)
    labels = label_of(x), label_of(y)
    if type(x) is type(y) is Unknown and type(labels[0]) is type(labels[1]) is int and labels[0] != labels[1]:
        # Each side agrees on its value, and the two may be one value worked out in two ways.
        return _unknown(x, y, None, mask)
    return _unknown(x, y, None if labels[0] is None or labels[1] is None else np.where(mask, *labels), mask)


def _in_doubt(deciding: Lanes, x: Value, y: Value) -> Value:
    if deciding is None or (one := label_of(x)) is None or (other := label_of(y)) is None:
        return _unknown(x, y, None)
    if type(deciding) is not int or type(one) is type(other):
        return _unknown(x, y, mixed(mixed(one, other), deciding))
    return _unknown(x, y, None)  # It differs between the threads on one side only, and we do not know the side.


def _unknown(x: Value, y: Value, label: Lanes, mask: Mask = None) -> Unknown:
    reason = x.reason if type(x) is Unknown else y.reason if type(y) is Unknown else CHOSEN_BY_DATA
    ours, theirs = x.reads if type(x) is Unknown else (), y.reads if type(y) is Unknown else ()
    may_share = (ours and theirs) if mask is None else (ours or theirs)
    return Unknown(reason, label, type_of(x) or type_of(y), _loads(dict(ours), dict(theirs), mask) if may_share else ())


def _loads(ours: dict[int, Mask], theirs: dict[int, Mask], mask: Mask) -> Loads:
    """The loads that a merged value surely came from. The threads in `mask` have `ours`; with no mask, any may."""
    loads = [(at, only) for at, only in ours.items() if at in theirs and theirs[at] is only]
    if mask is not None:
        for at in sorted((ours | theirs).keys() - dict(loads).keys())[-_MOST_PARTED_LOADS:]:
            one, other = ours.get(at, False), theirs.get(at, False)
            loads.append((at, np.where(mask, True if one is None else one, True if other is None else other)))
    return tuple(loads)


def advanced(now: Value, before: Value, earlier: Value, rounds: Known, mask: Mask) -> Value | None:
    """An induction variable so many rounds later. None unless it took two equal steps."""
    if type(now) is Pointer and type(before) is Pointer and type(earlier) is Pointer:
        offset = advanced(now.offset, before.offset, earlier.offset, rounds, mask)
        return offset and now._replace(offset=offset)
    step = binary("-", now, before)
    uneven = binary("!=", step, binary("-", before, earlier))
    if type(now) is not Known or type(uneven) is not Known or now.width in (*REALS, TRUTH):
        return None
    if uneven.value if type(uneven.value) is int else lanes.count(uneven.value & mask):
        return None
    return to_width(binary("+", now, binary("*", step, rounds)), now.width)
