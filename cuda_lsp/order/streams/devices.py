"""Which device is current at each step."""

from collections.abc import Hashable
from typing import NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.execute.host.trace import HostTrace, Step
from cuda_lsp.execute.host.unseen import may_reassign, may_wait
from cuda_lsp.execute.values import Term, number


class Device(NamedTuple):
    identity: Hashable
    """Equal at two steps unless the code is seen to switch devices between them."""
    ordinal: int | None = None
    """Known only if no unseen code can have switched devices since it was chosen."""


def differ(one: int | None, other: int | None) -> bool:
    """Whether two ordinals surely name different devices."""
    return one is not None and other is not None and one != other


class Devices:
    def __init__(self, trace: HostTrace) -> None:
        self._trace = trace
        self._switches = [step for step in trace.steps if _switches(step)]
        self._first = Device(0, 0) if trace.function.name == "main" else Device(None)
        self._known: dict[Step, Device] = {}

    def at(self, step: Step) -> Device:
        if not self._switches:
            return Device(None)
        if step not in self._known:
            self._known[step] = self._current(step)
        return self._known[step]

    def are_same(self, one: Step, other: Step) -> bool:
        return self.at(one).identity == self.at(other).identity

    def stays(self, first: Step, second: Step) -> bool:
        """Whether the same device is current at two steps, with no unseen code of the project between them."""
        trace = self._trace
        between = (step for step in trace.between(first, second) if may_reassign(step))
        return self.are_same(first, second) and not any(may_wait(step) for step in between)

    def _current(self, step: Step) -> Device:
        trace, logic = self._trace, self._trace.logic
        earlier = (each for each in reversed(self._switches) if each.index < step.index)
        switch = next((each for each in earlier if logic.both(each.when, step.when)), None)
        device = self._first
        if switch:
            chosen = switch.argument("device") if switch.is_sure and logic.implies(step.when, switch.when) else None
            # A guard's destructor switches back, and a run does not see every destructor.
            functions = (link.frame.function for link in switch.site.chain()[1:])
            chosen = None if any(function.name in function.owners for function in functions) else chosen
            ordinal = number(chosen)
            device = Device(ordinal if ordinal is not None else chosen if isinstance(chosen, Term) else switch, ordinal)
        since = trace.steps[switch.index + 1 if switch else 0 : step.index] if device.ordinal is not None else []
        is_kept = not any(each.kind == "gap" or (each.kind == "unseen" and may_wait(each)) for each in since)
        return device if is_kept else Device(device.identity)


def _switches(step: Step) -> bool:
    if step.kind != "unseen":
        return step.routine is not None and step.routine.has("device")
    return guesses.SWITCHES_DEVICES.search(step.name or step.type_name) is not None
