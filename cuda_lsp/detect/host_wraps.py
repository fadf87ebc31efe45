"""Offsets and byte counts that the host multiplies in 32 bits, from sizes that it allocates for in 64."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.detect.kernel.wraps import allocated_bytes, large_scenario, wrapped_product
from cuda_lsp.execute.host import HostAccess, HostEvent, HostLaunch, HostTrace, LibraryCall
from cuda_lsp.execute.scenarios import Scenario, bearing_on
from cuda_lsp.execute.values import Buffer, Pointer, Site, Term, Value, inputs_of

_MOST_ALLOCATIONS = 8


class HostWrap(NamedTuple):
    product: Site
    use: Site
    is_offset: bool
    """Or else a count of bytes."""
    buffer: Buffer
    """The allocation that provides for such sizes."""
    scenario: Scenario


def host_wraps(trace: HostTrace) -> Iterator[HostWrap]:
    """One for each product."""
    calls = (event for event in trace.events if type(event) is LibraryCall and event.routine.allocates)
    buffers = (call.result.buffer for call in calls if type(call.result) is Pointer)
    by_sizes = {inputs_of(buffer.size): buffer for buffer in buffers if _is_wide_product(buffer.size)}
    reported = set()
    for sizes, buffer in list(by_sizes.items())[:_MOST_ALLOCATIONS]:
        for event in trace.events:
            suspects = [pair for pair in _amounts(event) if _has_narrow_product(pair[0])]
            suspects = [pair for pair in suspects if inputs_of(pair[0]) <= sizes]
            conditions = bearing_on([branch.condition for branch in event.path], sizes) if suspects else []
            scenario = large_scenario(conditions, buffer) if suspects else None
            for amount, is_offset in suspects if scenario and allocated_bytes(scenario, buffer) >= 2**31 else ():
                assert scenario
                product = wrapped_product(inputs_of(scenario.evaluate(amount)))
                if product and product.node not in reported:
                    reported.add(product.node)
                    yield HostWrap(product, event.site, is_offset, buffer, scenario)


def _amounts(event: HostEvent) -> Iterator[tuple[Value, bool]]:
    """The offsets of an event's pointers, and the sizes that a library is told."""
    values: tuple[Value, ...] = ()
    if type(event) is HostAccess:
        values = (event.pointer,)
    elif isinstance(event, (HostLaunch, LibraryCall)):
        values = event.arguments or ()
    yield from ((value.offset, True) for value in values if type(value) is Pointer)
    if type(event) is LibraryCall and (count := event.routine.argument("bytes", event.arguments)):
        yield count, False


def _products(value: Value | None) -> Iterator[Term]:
    terms = value.walk() if isinstance(value, Term) else ()
    return (term for term in terms if term.operator == "*" and all(map(inputs_of, term.operands)))


def _has_narrow_product(value: Value | None) -> bool:
    return any(term.width and term.width[0] == 32 for term in _products(value))


def _is_wide_product(size: Value | None) -> bool:
    return any(_products(size)) and not _has_narrow_product(size)
