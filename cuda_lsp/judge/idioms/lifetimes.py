"""The idioms in which host code lets memory go, or waits for less than it seems to need."""

from contextlib import suppress
from typing import NamedTuple

from cuda_lsp.api import guesses, runtime
from cuda_lsp.detect.host.fresh import FreshRead
from cuda_lsp.detect.host.leaks import Leak
from cuda_lsp.detect.host.released import LateUse
from cuda_lsp.detect.host.timing import EarlyClock, EarlyQuery
from cuda_lsp.execute.host import Step, run_host
from cuda_lsp.execute.host.logic import TooComplex
from cuda_lsp.execute.host.placement import is_at
from cuda_lsp.execute.host.resources import Resource, is_stream_ordered
from cuda_lsp.order.streams.capture import Violation
from cuda_lsp.order.streams.handles import Streams
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes


def ends_the_program(leak: Leak) -> bool:
    return leak.end.kind == "exit" and leak.end.trace.function.name == "main"


def is_reset(leak: Leak) -> bool:
    return not is_stream_ordered(leak.resource) and any(step.name in runtime.RESETS for step in leak.end.trace.steps)


def is_on_an_error_path(leak: Leak) -> bool:
    """An early `return` is none if it stands alone under a test of parameters, and reports no failure."""
    jump, function = leak.end.site.node, leak.end.site.frame.function
    if leak.on_every_path or not isinstance(jump, nodes.Jump) or jump.parent is function.body:
        return False
    guard = jump.parent.parent if isinstance(jump.parent, nodes.Block) else jump.parent
    is_alone = not isinstance(jump.parent, nodes.Block) or len(jump.parent.kids) == 1
    succeeds = jump.value is None or function.code(jump.value) in runtime.SUCCESS
    if not (is_alone and succeeds and isinstance(guard, nodes.If)):
        return True
    names = [name.var for name in guard.condition.find(nodes.Name)]
    return any(guard.condition.find(nodes.Call)) or not all(var and var.kind == "parameter" for var in names)


def is_kept_by_a_kernel(leak: Leak) -> bool:
    return any(leak.footprints.keeps(use) for use in leak.made.trace.uses[leak.resource] if use.mode == "launch")


def follows_a_reset_in_a_branch(found: LateUse) -> bool:
    release, use = found
    is_a_reset = release.step.routine is not None and release.step.routine.resets
    return is_a_reset and not use.step.trace.logic.implies(use.when, release.when)


def is_in_a_benchmark(found: FreshRead) -> bool:
    """A timed copy may move anything. A timed kernel may compute anything, if no data goes in or out."""
    steps = found.made.trace.steps
    is_timed = any(step.kind == "clock" or (step.routine and step.routine.has("start")) for step in steps)
    return is_timed and not (found.access and any(step.routine and step.routine.transfers for step in steps))


def expects_not_ready(found: EarlyQuery) -> bool:
    return not found.query.site.frame.function.words.isdisjoint(runtime.NOT_READY)


def times_other_things(found: EarlyClock) -> bool:
    """With a wait or an event in between, the code times something larger, or the GPU's share by other means."""
    between = found.order.trace.between(found.interval.start, found.interval.stop)
    return any(found.order.waits.for_itself(step) if _is_plain_copy(step) else step.synchronizes for step in between)


def _is_plain_copy(step: Step) -> bool:
    return step.routine is not None and step.routine.copies and step.routine.waits is not None


def is_timed_further(found: EarlyClock) -> bool:
    """Whether a longer interval has the same start, or the next one times a wait and no more launches."""
    trace, (start, stop, _) = found.order.trace, found.interval

    def times_a_wait(between: list[Step]) -> bool:
        waits = (step.routine.waits and not step.routine.transfers for step in between if step.routine)
        return not any(step.launch for step in between) and any(waits)

    return any(
        (other is start and end.index > stop.index) or (other is stop and times_a_wait(trace.between(stop, end)))
        for other, end, _ in trace.intervals
    )


def times_the_launch(found: EarlyClock) -> bool:
    """Whether the variable that receives the second reading, or the difference, is named for the launch's own cost."""
    reading, difference = found.interval.stop.site.node, found.interval.difference.node
    holders = [node.enclosing(nodes.Assign) or node.enclosing(nodes.Var) for node in (reading, difference)]
    written = [reading, *(holder.target for holder in holders if isinstance(holder, nodes.Assign))]
    names = [holder.name for holder in holders if isinstance(holder, nodes.Var)]
    names += [name.text for node in written for name in node.find(nodes.Name)]
    names += [member.name for node in written for member in node.find(nodes.Member)]
    return any(guesses.TIMES_THE_LAUNCH.search(name) for name in names)


def is_in_a_branch(found: Violation) -> bool:
    trace, step, begin = found.step.trace, found.step, found.begin
    always = trace.logic.unless(begin.when, trace.failing)
    return step.site.frame is not begin.site.frame and not trace.logic.implies(always, step.when)


class OnDefaultStream(NamedTuple):
    """A launch names no stream, though its function works on one."""

    cx: Context
    node: nodes.Node


def keeps_to_itself(found: OnDefaultStream) -> bool:
    """Whether a launch uses only memory that the function allocates and keeps on that stream, until it waits for it."""
    cx, node = found
    if not any(call.start > node.start and call.name in runtime.QUEUE_WAITS for call in cx.function.calls):
        return False
    steps = [step for step in run_host(cx.project, cx.function).steps if step.launch and is_at(step.site, node)]
    with suppress(TooComplex):
        return bool(steps) and all(map(_is_apart, steps))
    return False


def _is_apart(launch: Step) -> bool:
    trace, streams = launch.trace, Streams(launch.trace)
    own, buffers = streams.of(launch), {use.buffer for use in launch.uses}
    always = trace.logic.unless(launch.when, trace.failing)

    def waits(step: Step) -> bool:
        is_wait = step.name in runtime.QUEUE_WAITS and streams.of(step) in (None, own)
        return is_wait and trace.logic.implies(always, step.when)

    end = next(filter(waits, trace.steps[launch.index :]), None)
    if end is None or not buffers or not all(type(buffer) is Resource and buffer.maker for buffer in buffers):
        return False
    earlier = (use.step for buffer in buffers for use in trace.uses[buffer] if use.step.index < end.index)
    return all(step.kind != "unseen" and streams.of(step) in (None, own) for step in earlier)
