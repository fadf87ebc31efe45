"""Extents that are quotients, for kernels that have no way to come to what the division drops."""

from collections.abc import Iterator

from cuda_lsp.detect.needs import Need
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.terms import only_multiplies, spelled, uncast
from cuda_lsp.execute.trace import Access, Unseen
from cuda_lsp.execute.values import REALS, Term, inputs_of, number
from cuda_lsp.sema.values import AXES


def dropped(run: Run) -> Iterator[Need]:
    """The kernel must run straight through: no branch looks at the size, and no loop is left out."""
    trace, launch = run.first, run.host
    accesses = [event for event in trace.events if type(event) is Access and event.buffer and not event.buffer.var]
    is_followed = not trace.stopped and not any(type(event) is Unseen for event in trace.events)
    for name, index, extents in (("grid", "blockIdx", launch.grid), ("block", "threadIdx", launch.block)):
        for axis, extent in enumerate(map(uncast, extents) if accesses and is_followed else ()):
            if type(extent) is not Term or extent.operator != "/" or extent.width in REALS:
                continue
            size, divisor = uncast(extent.operands[0]), number(extent.operands[1])
            is_untested = all(inputs_of(size).isdisjoint(access.control) for access in accesses)
            if divisor and only_multiplies(size) and is_untested and (index, axis) in trace.indices and spelled(size):
                yield Need(launch, size, "%", divisor, "remainder", f"the {name}'s {AXES[axis]}", 0, accesses[-1].site)
