"""Allocations whose last pointer is lost."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cuda_lsp.api import runtime
from cuda_lsp.detect.host.footprints import Footprints
from cuda_lsp.detect.host.history import Step, Use
from cuda_lsp.detect.host.logic import NEVER
from cuda_lsp.detect.host.order import Order
from cuda_lsp.detect.host.resources import Resource, is_stream_ordered
from cuda_lsp.execute.trace import Access
from cuda_lsp.execute.values import Pointer
from cuda_lsp.syntax import nodes


class Leak(NamedTuple):
    resource: Resource
    made: Step
    end: Step
    """An exit of the function, or the next allocation into the same variable."""


def leaks(order: Order, footprints: Footprints) -> Iterator[Leak]:
    history, logic = order.history, order.history.logic
    is_reset = any(step.name in runtime.RESETS for step in history.steps)
    made = [(resource, use) for resource, use in history.made() if resource.is_memory_of_cuda]
    exits = [] if history.function.name == "main" else [step for step in history.steps if step.kind == "exit"]
    for at, (resource, use) in enumerate(made):
        if resource in history.lost or not use.is_sure or use.step in order.captured:
            continue
        if is_reset and not is_stream_ordered(resource):
            continue
        uses = history.uses[resource]
        handled = logic.any_of(other.when for other in uses if other.mode in ("release", "keep"))
        again = (other.step for twin, other in made[at + 1 :] if _takes_the_place_of(twin, resource) and other.is_sure)
        later = [step for step in exits if step.index > use.step.index and logic.both(use.when, step.when)]
        sure = (
            end
            for end in (*islice(again, 1), *later)
            if logic.implies(end.when, use.when) and not logic.both(end.when, handled) and _is_normal(end)
        )
        # What no path releases is lost at whichever exit comes last.
        end = next(sure, later[-1] if later and handled == NEVER else None)
        if end and not any(_kernel_keeps(footprints, other) for other in uses if other.mode == "launch"):
            yield Leak(resource, use.step, end)


def _takes_the_place_of(later: Resource, earlier: Resource) -> bool:
    """Whether it goes into the only variable that held the earlier one. Each call of a helper has its own."""
    return (
        len(earlier.holders) == 1 and later.holders >= earlier.holders and earlier.is_outermost and later.is_outermost
    )


def _is_normal(end: Step) -> bool:
    """An allocation, the function's end, or a plain early `return` that no failure leads to and that reports none."""
    jump, function = end.site.node, end.site.frame.function
    if not isinstance(jump, nodes.Jump) or jump.parent is function.body:
        return True
    guard = jump.parent.parent if isinstance(jump.parent, nodes.Block) else jump.parent
    is_alone = not isinstance(jump.parent, nodes.Block) or len(jump.parent.kids) == 1
    succeeds = jump.value is None or function.code(jump.value) in runtime.SUCCESS
    if not (is_alone and succeeds and isinstance(guard, nodes.If)):
        return False
    names = [name.var for name in guard.condition.find(nodes.Name)]
    return not any(guard.condition.find(nodes.Call)) and all(var and var.kind == "parameter" for var in names)


def _kernel_keeps(footprints: Footprints, use: Use) -> bool:
    """Whether a kernel stores the pointer itself, as one does that builds a structure on the device."""
    parameter = footprints.parameter(use)
    if parameter and all(
        isinstance(name.parent, (nodes.Index, nodes.Unary)) and not _is_addressed(name) for name in parameter.uses
    ):
        return False
    run = footprints.run(use.step)
    stored = (event.value for event in (run.first.events if run else ()) if type(event) is Access)
    return any(type(value) is Pointer and value.buffer is use.buffer for value in stored)


def _is_addressed(name: nodes.Name) -> bool:
    outer = name.parent.parent if name.parent else None
    return isinstance(outer, nodes.Unary) and outer.operator == "&"
