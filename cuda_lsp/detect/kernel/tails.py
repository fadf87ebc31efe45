"""Threads past the end of the data, in a grid that is rounded up, which touch memory all the same."""

from math import prod
from typing import NamedTuple, TypeVar

from cuda_lsp.detect.kernel.evidence import Witness, index_of
from cuda_lsp.detect.kernel.roundings import Rounding, divisions, roundings
from cuda_lsp.execute import lanes
from cuda_lsp.execute.kernels import Run, Subject
from cuda_lsp.execute.lanes import Lanes, np
from cuda_lsp.execute.trace import Access, Comparison, Trace
from cuda_lsp.execute.values import inputs_of, number
from cuda_lsp.syntax import nodes

E = TypeVar("E", Access, Comparison)
_MOST_TESTS = 12


class Surplus(NamedTuple):
    """A thread past the count that the grid was rounded up from, which touches memory all the same."""

    subject: Subject
    access: Access
    thread: int
    axis: int
    position: int
    items: int
    witness: Witness


def surplus(subject: Subject) -> Surplus | None:
    """Finds a thread past the end. A launcher that rounds up provides for any count, whatever its callers pass."""
    run = subject.usual
    if run is None or subject.is_guessed or not _may_lack_a_test(run):
        return None
    for each in dict.fromkeys((subject, subject.alone())):
        if divisions(each.launch.grid) and (run := each.usual) and (rounded := roundings(each, run)):
            return next(filter(None, (_past(each, run, rounding) for rounding in rounded)), None)
    return None


def _may_lack_a_test(run: Run) -> bool:
    """Whether some axis of the block has no strict test of its threads' indices in the grid."""
    trace = run.first
    tests = [e for e in trace.events if type(e) is Comparison and e.operator in ("<", ">=")][:_MOST_TESTS]
    axes = [axis for axis in range(3) if trace.block[axis] > 1 and ("blockIdx", axis) in trace.indices]
    return any(not any(np.array_equal(test.own.value, trace.in_grid(axis)) for test in tests) for axis in axes)


def _past(subject: Subject, run: Run, rounding: Rounding) -> Surplus | None:
    axis, threads = rounding.axis, run.first.block[rounding.axis]
    if threads < 2 or (rounding.per_block % threads and threads % rounding.per_block):
        return None
    trace = _block_along(run, axis, run.grid[axis] - 1)
    # Each thread has some items in a row, or some threads in a row share one.
    item = trace.in_grid(axis) * rounding.per_block // threads
    beyond = item >= rounding.items
    if not lanes.count(beyond) or beyond.all():
        return None
    tests: list[Comparison] = []
    for event in trace.events:
        if type(event) is Comparison and rounding.per_block != threads and (event.own.inputs or event.bound.inputs):
            return None  # The order of the items is only a guess, and this test may belong to another order.
        if type(event) is Comparison and event.bound.inputs and not _lets_one_more_in(event, item, rounding):
            tests.append(event)
        elif type(event) is Access and not event.doubts and event.buffer and event.offset is not None:
            if event.buffer.space == "shared" or event.buffer.size or type(event.offset) is int:
                continue
            if not lanes.count(inside := event.mask & ~beyond):
                continue
            if not lanes.count(further := event.mask & beyond & (event.offset > event.offset[inside].max())):
                continue
            if _follows_the_items(run, trace, event, rounding) and not _is_padded(run, event, rounding):
                if any(_may_guard(run, trace, test, event, item, rounding) for test in tests):
                    return None
                thread = lanes.first(further)
                witness = Witness(run, trace, rounding.inputs)
                return Surplus(subject, event, thread, axis, int(item[thread]), rounding.items, witness)
    return None


def _block_along(run: Run, axis: int, position: int) -> Trace:
    x, y, z = (position if other == axis else 0 for other in range(3))
    return run.block((x, y, z))


def _step(trace: Trace, axis: int) -> int:
    """The step along an axis, 1 or -1, that leads to a neighbouring block."""
    return -1 if trace.index[axis] else 1


def _twin(run: Run, trace: Trace, event: E, axis: int) -> E | None:
    """What the neighbouring block does in the place of an event."""
    neighbour = _block_along(run, axis, trace.index[axis] + _step(trace, axis))
    own, others = (
        [other for other in each.events if type(other) is type(event) and other.site.node is event.site.node]
        for each in (trace, neighbour)
    )
    position = index_of(event, own)
    return others[position] if position < len(others) else None


def _is_padded(run: Run, access: Access, rounding: Rounding) -> bool:
    """Whether the address may be worked out from the number of blocks, so that the memory is laid out in whole ones."""
    counts = (value for value in run.launch.arguments if number(value) == run.grid[rounding.axis])
    return rounding.inputs <= access.inputs and any(rounding.inputs <= inputs_of(count) for count in counts)


def _follows_the_block(run: Run, trace: Trace, test: Comparison, rounding: Rounding) -> bool:
    """Whether the index that is tested may be another in each block."""
    twin = _twin(run, trace, test, rounding.axis)
    is_same = twin is not None and np.array_equal(twin.own.value, test.own.value)
    return not (is_same and test.own.inputs.isdisjoint(rounding.inputs))


def _follows_the_items(run: Run, trace: Trace, access: Access, rounding: Rounding) -> bool:
    """Whether the addresses move on from block to block. A table that each block reads has no tail.

    Where a thread has not exactly one item, they must also move on as evenly as they do within the block.
    """
    axis, threads = rounding.axis, trace.block[rounding.axis]
    step, twin = _step(trace, axis), _twin(run, trace, access, axis)
    if twin is None or twin.offset is None or type(twin.offset) is int or np.array_equal(twin.offset, access.offset):
        return False
    last = (threads - 1) * prod(trace.block[:axis])
    span, shift = access.offset[last] - access.offset[0], (twin.offset[0] - access.offset[0]) * step
    parts = min(threads, rounding.per_block)
    return bool(shift >= span if rounding.per_block == threads else shift * (parts - 1) == span * parts)


def _lets_one_more_in(test: Comparison, item: Lanes, rounding: Rounding) -> bool:
    is_own = np.array_equal(test.own.value, item) and test.bound.value == rounding.items
    is_inclusive = test.operator in ("<=", ">") and test.bound.inputs == rounding.inputs
    return is_own and is_inclusive and not rounding.has_one_more


def _may_guard(run: Run, trace: Trace, test: Comparison, access: Access, item: Lanes, rounding: Rounding) -> bool:
    """Whether a test stands around an access or may jump past it. Its bound may be the one that counts."""
    statement = test.site.node.enclosing(nodes.Statement)
    is_around = any(link.node.is_within(statement) for link in access.site.chain())
    jumps = statement is not None and not isinstance(statement, nodes.Loop) and any(statement.find(nodes.Jump))
    is_stored = not isinstance(statement, (nodes.If, nodes.Loop))
    starts_below = isinstance(statement, nodes.Loop) and test.own.value[lanes.first(test.mask)] < item[0]
    if starts_below and not _follows_the_block(run, trace, test, rounding):
        return False  # A loop within one item, as over a row.
    return is_around or jumps or is_stored
