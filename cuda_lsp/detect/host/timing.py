"""Times that are taken before the work which they measure is done."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.execute.host.trace import Interval, Step
from cuda_lsp.order.streams.ordering import Order


class EarlyQuery(NamedTuple):
    """A call asks for an event's time before anything has waited for it."""

    record: Step
    query: Step


class EarlyClock(NamedTuple):
    """Between two readings of the host's clock lies a launch that nothing there waits for."""

    interval: Interval
    launch: Step
    order: Order


def early_queries(order: Order) -> Iterator[EarlyQuery]:
    trace = order.trace
    for step in trace.steps:
        if not (step.routine and step.routine.has("start") and step.is_sure):
            continue
        event = order.streams.event(step)
        records = (each for each in trace.steps[step.index :: -1] if each.routine and each.routine.orders == "record")
        record = next((each for each in records if order.streams.event(each).may_be(event)), None)
        if not (record and record.is_sure and order.streams.event(record) == event):
            continue
        if trace.go_together(record.when, step.when) and order.are_unordered(record, step):
            yield EarlyQuery(record, step)


def early_clocks(order: Order) -> Iterator[EarlyClock]:
    trace = order.trace
    for interval in trace.intervals:
        start, stop, _ = interval
        launch = next((step for step in trace.between(start, stop) if step.launch and step.is_sure), None)
        if launch and stop.is_sure and trace.go_together(launch.when, stop.when) and order.are_unordered(launch, stop):
            yield EarlyClock(interval, launch, order)
