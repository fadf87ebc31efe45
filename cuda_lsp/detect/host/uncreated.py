"""Streams, events and pointers that are used before anything has been put in them."""

from collections.abc import Iterator

from cuda_lsp.execute.host.resources import Resource
from cuda_lsp.execute.host.trace import HostTrace, Step, Use
from cuda_lsp.execute.values import UNSET, Pointer, number
from cuda_lsp.lints.sized_calls import cast_pointer


def uses_before_creation(trace: HostTrace) -> Iterator[Use]:
    """The first use of each stream or event that was only declared."""
    for buffer, (use, *_) in trace.uses.items():
        is_declared = type(buffer) is Resource and buffer.maker is None and buffer not in trace.lost
        if is_declared and use.is_sure and use.when == use.step.when and use.mode in ("name", "release"):
            yield use


def allocations_without_address(trace: HostTrace) -> Iterator[Step]:
    """Calls such as `cudaMalloc((void**)p, n)`, which store the new pointer through one that points nowhere."""
    for step in trace.steps:
        out = step.argument("out") if step.routine and step.routine.is_cuda and step.routine.allocates else None
        cast = cast_pointer(step.written("out")) if out is not None and step.is_sure else None
        if cast and (out is UNSET or number(out) == 0 or (type(out) is Pointer and cast == "to-numbers")):
            yield step
