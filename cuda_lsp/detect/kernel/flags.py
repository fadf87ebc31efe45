"""Where threads may wait for one another through a flag or a lock in memory."""

from cuda_lsp.execute.trace import Access, Event, Fence, Trace, Unseen


def has_atomics(trace: Trace) -> bool:
    return any(access.kind == "atomic" or access.volatile for access in trace.accesses())


def may_wait_on_a_flag(event: Event, before: Event | None, with_atomics: bool) -> bool:
    """Whether it is a loop that spins on an atomic or volatile access, or a fence in a trace that has such accesses."""
    if type(event) is Unseen:
        spins = event.is_gap and type(before) is Access and (before.kind == "atomic" or before.volatile)
        return spins and bool(event.doubts)
    return type(event) is Fence and with_atomics
