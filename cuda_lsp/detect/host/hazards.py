"""Uses of memory, and readings of time, that do not wait for earlier work on the GPU."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from cuda_lsp.api import guesses, runtime
from cuda_lsp.detect.host.footprints import Footprints
from cuda_lsp.detect.host.history import History, Interval, Step, Use
from cuda_lsp.detect.host.order import Order
from cuda_lsp.detect.host.overlap import Clash, clash
from cuda_lsp.execute.values import START, Buffer
from cuda_lsp.syntax.nodes import Assign, Member, Name, Var

_TOUCHING = ("read", "write", "update", "launch", "make", "release")
_NEAREST = 32
"""How many earlier pieces of work a use is compared with."""


class Hazard(NamedTuple):
    work: Use
    later: Use
    touches: Clash


def hazards(order: Order, footprints: Footprints, on_host: bool) -> Iterator[Hazard]:
    """Those in which the later use is the host's, or else those in which it is on another stream.

    There is one for each piece of work in the source, since one wait mends all that follow.
    """
    history = order.history
    seen: set[Hashable] = set()
    for buffer, uses in history.uses.items():
        if not history.is_definite(buffer):
            continue
        pending: list[Use] = []
        for use in _with_kernels_of(history, footprints, buffer, uses):
            if use.mode not in _TOUCHING or not use.is_sure:
                continue
            is_work = use.step.is_work
            if _is_on_host(order, use) if on_host else is_work:
                for work in pending[: -_NEAREST - 1 : -1]:
                    if work.step.site.node not in seen and (found := _hazard(order, footprints, work, use)):
                        seen.add(work.step.site.node)
                        yield found
                        break
            if is_work and (use.mode == "launch" or order.spaces.at(use) != "host"):
                pending.append(use)


def _with_kernels_of(history: History, footprints: Footprints, buffer: Buffer, uses: list[Use]) -> list[Use]:
    """Adds the launches whose kernels name a `__managed__` variable, which they use without being handed it."""
    if buffer.var is None or buffer.space != "managed":
        return uses
    kernels = ((step, footprints.kernel(step)) for step in history.steps if step.launch)
    named = [
        Use(step, buffer, "launch", step.when, step.is_sure, START)
        for step, kernel in kernels
        if kernel and buffer.name in kernel.words
    ]
    return sorted([*uses, *named], key=lambda use: use.step.index)


def _is_on_host(order: Order, use: Use) -> bool:
    """Whether the host uses pinned or managed memory, frees pool memory, or hands MPI any but pageable.

    Nothing else proves a fault.
    """
    routine = use.step.routine
    if use.mode == "release" and order.waits.frees_pool_memory(use.step):
        return True
    if use.mode in ("make", "release") or use.step.is_work or (routine and routine.is_cuda):
        return False
    if routine and routine.library == "mpi":
        return order.spaces.at(use) != "host"
    return order.spaces.at(use) in ("pinned", "managed")


def _hazard(order: Order, footprints: Footprints, work: Use, later: Use) -> Hazard | None:
    if work.step is later.step or work.mode == later.mode == "read" or work.mode == "release":
        return None
    if later.step.is_work:
        one, other = order.streams.of(work.step), order.streams.of(later.step)
        if one is None or other is None or one.may_follow(other):
            return None
    elif (work.mode, later.mode) == ("make", "release") or (
        work.mode == "read" and order.waits.may_be_pageable(work.step, "source")
    ):
        return None
    if not order.history.go_together(work.when, later.when) or not order.are_unordered(work.step, later.step):
        return None
    touches = clash(footprints, work, later)
    return Hazard(work, later, touches) if touches else None


def seeming_wait(history: History, hazard: Hazard) -> Step | None:
    """The last call between a hazard's two ends that often waits for all earlier work, and does not here."""
    between = reversed(history.between(hazard.work.step, hazard.later.step))
    return next((step for step in between if step.routine and step.routine.waits in ("device", "itself")), None)


def early_elapsed_times(order: Order) -> Iterator[tuple[Step, Step]]:
    """The record of an event, and a call that asks for its time before anything has waited for it."""
    history = order.history
    for step in history.steps:
        if not (step.routine and step.routine.has("start") and step.is_sure):
            continue
        if not step.site.frame.function.words.isdisjoint(runtime.NOT_READY):
            continue
        event = order.streams.event(step)
        records = (each for each in history.steps[step.index :: -1] if each.routine and each.routine.orders == "record")
        record = next((each for each in records if order.streams.event(each).may_be(event)), None)
        if not (record and record.is_sure and order.streams.event(record) == event):
            continue
        if history.go_together(record.when, step.when) and order.are_unordered(record, step):
            yield record, step


def early_clocks(order: Order) -> Iterator[tuple[Step, Step, Step]]:
    """Two readings of the host's clock, and the launch between them that nothing there waits for."""
    history = order.history
    for interval in history.intervals:
        start, stop, _ = interval
        between = history.between(start, stop)
        launch = next((step for step in between if step.launch and step.is_sure), None)
        if launch is None or not stop.is_sure or not history.go_together(launch.when, stop.when):
            continue
        # With a wait or an event in between, the code times something larger, or the GPU's share by other means.
        if any(order.waits.for_itself(step) if _is_plain_copy(step) else step.synchronizes for step in between):
            continue
        is_also_timed = any(other is start and end.index > stop.index for other, end, _ in history.intervals)
        is_split = any(other is stop and _waits(history, stop, end) for other, end, _ in history.intervals)
        if not (is_also_timed or is_split or _times_the_launch(interval)) and order.are_unordered(launch, stop):
            yield start, launch, stop


def _is_plain_copy(step: Step) -> bool:
    return step.routine is not None and step.routine.copies and step.routine.waits is not None


def _waits(history: History, start: Step, stop: Step) -> bool:
    """Whether an interval times a wait, and no more launches."""
    between = history.between(start, stop)
    return not any(step.launch for step in between) and any(
        s.routine and s.routine.waits and not s.routine.transfers for s in between
    )


def _times_the_launch(interval: Interval) -> bool:
    """Whether the variable that receives the second reading, or the difference, is named for the launch's own cost."""
    reading = interval.stop.site.node
    holders = [node.enclosing(Assign) or node.enclosing(Var) for node in (reading, interval.difference)]
    written = [reading, *(holder.target for holder in holders if isinstance(holder, Assign))]
    names = [holder.name for holder in holders if isinstance(holder, Var)]
    names += [name.text for node in written for name in node.find(Name)]
    names += [member.name for node in written for member in node.find(Member)]
    return any(guesses.TIMES_THE_LAUNCH.search(name) for name in names)
