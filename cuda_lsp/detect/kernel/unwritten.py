"""Reads of shared memory and of locals where no thread has written, whose values are then used."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from cuda_lsp.api import device
from cuda_lsp.detect.kernel.candidates import Candidate, Witness
from cuda_lsp.execute import lanes, structure
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.lanes import Mask, np
from cuda_lsp.execute.trace import Access, Barrier, Consumption, Event, LocalAccess, Trace, Unseen
from cuda_lsp.execute.values import ASSUMED_SIZE, INT64, PURE, Buffer, Taint


@dataclass(eq=False)
class Unwritten(Candidate):
    event: Access | LocalAccess
    thread: int
    name: str
    element: int | None = None

    @property
    def suspicion(self) -> str:
        return f"`{self.site.text}` may be read before anything has set it"

    @property
    def causes(self) -> tuple[Hashable, ...]:
        return (self.name,)


def unwritten_reads(run: Run, as_proof: bool = True) -> Iterator[Unwritten]:
    """Those of the first block. Without `as_proof`, any read counts, and unseen code writes only what it is handed."""
    trace = run.first
    uses: dict[int, Mask] = {}
    for event in trace.events:
        if type(event) is Consumption and not event.doubts:
            uses.update((at, event.mask | uses.get(at, False)) for at in event.reads)
    if not as_proof:
        uses = {at: event.mask for at, event in enumerate(trace.events) if type(event) is Access}
    return _in_block(run, trace, uses, as_proof)


def _in_block(run: Run, trace: Trace, uses: dict[int, Mask], as_proof: bool) -> Iterator[Unwritten]:
    seen = set()
    for at, event in enumerate(trace.events):
        if type(event) is LocalAccess and event.is_unset and not event.doubts and at in uses:
            if lanes.count(using := uses[at] & event.mask):
                yield Unwritten(
                    Witness(run, trace, event.control), event.site, event, lanes.first(using), event.site.text
                )
        elif type(event) is Access and event.buffer and event.buffer.space == "shared" and event.offset is not None:
            is_read = at in uses if event.kind == "read" else _accumulates(event)
            if is_read and not event.doubts and event.site.node not in seen:
                seen.add(event.site.node)
                yield from _in_shared(run, trace, at, event, uses[at] if event.kind == "read" else event.mask, as_proof)


def _accumulates(access: Access) -> bool:
    is_exchange = device.ATOMIC_EXCHANGE in structure.called_name(access.site)
    return access.kind == "update" or (access.kind == "atomic" and not is_exchange)


def _in_shared(run: Run, trace: Trace, at: int, read: Access, using: Mask, as_proof: bool) -> Iterator[Unwritten]:
    buffer = read.buffer
    assert buffer
    # A write that comes later, with no barrier between, is a race and not this fault.
    barriers = (end for end, event in enumerate(trace.events[at:], at) if type(event) is Barrier and event.mask.all())
    writes = _writes(trace.events[: next(barriers, None)], buffer, as_proof)
    if writes is None or (writes and read.kind != "read"):
        return
    offsets = lanes.spread(read.offset, INT64, trace.threads)
    unwritten, size = read.mask & using, read.size or ASSUMED_SIZE
    inputs: Taint = PURE.union(read.inputs, read.control, *(write.inputs | write.control for write in writes))
    for write in writes:
        starts = np.sort(lanes.spread(write.offset, INT64, trace.threads)[write.mask])
        nearest = np.searchsorted(starts, offsets + size) - 1
        unwritten = unwritten & ((nearest < 0) | (starts[nearest] + (write.size or ASSUMED_SIZE) <= offsets))
        if not lanes.count(unwritten):
            return
    capacity = run.scenario.evaluate(buffer.size) if buffer.size else None
    if lanes.count(unwritten := unwritten & (offsets >= 0) & (offsets < getattr(capacity, "value", 2**31))):
        thread = lanes.first(unwritten)
        yield Unwritten(Witness(run, trace, inputs), read.site, read, thread, buffer.name, int(offsets[thread]) // size)


def _writes(events: list[Event], buffer: Buffer, as_proof: bool) -> list[Access] | None:
    """The accesses that may give a buffer's bytes their first values. None if some are not in sight."""
    found: list[Access] = []
    for event in events:
        if type(event) is Unseen and (
            event.buffers is None or buffer in event.buffers or (as_proof and event.waits and not event.is_gap)
        ):
            return None
        if type(event) is Access and event.writes and event.buffer in (buffer, None):
            if event.offset is None or (event.size is None and event.type):
                return None
            found += [] if _accumulates(event) else [event]
    return found
