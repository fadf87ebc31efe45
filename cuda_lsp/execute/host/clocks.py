"""Notes the readings of the host's clocks, and the intervals that the code takes between them."""

from cuda_lsp.api import helpers, standard
from cuda_lsp.execute import places
from cuda_lsp.execute.host.recorder import Recorder
from cuda_lsp.execute.host.resources import owners
from cuda_lsp.execute.host.trace import HostTrace, Interval, Step
from cuda_lsp.execute.machine import Given, Machine
from cuda_lsp.execute.values import Input, Value, inputs_of
from cuda_lsp.syntax.nodes import Node


class Clocks:
    def __init__(self, machine: Machine, trace: HostTrace, recorder: Recorder) -> None:
        self._machine, self._intervals, self._recorder = machine, trace.intervals, recorder
        self.readings: dict[Input, Step] = {}
        self._started: Step | None = None

    def read(self, name: str, arguments: list[Given], node: Node) -> Value:
        machine = self._machine
        reading = Input(name, "derived", None, machine.site(node))
        self._recorder.may_overlap = True
        self.readings[reading] = step = self._recorder.step("clock", node)
        if name == helpers.TIMER_START:
            self._started = step
        elif name == helpers.TIMER_STOP and self._started:
            self._intervals.append(Interval(self._started, step, step.site))
        elif (position := standard.CLOCKS.get(name)) is not None and position < len(arguments):
            target = places.element(machine, places.value_of(machine, arguments[position]), None)
            places.store(machine, target, reading, node)
        return reading

    def subtracted(self, later: Value, earlier: Value, node: Node) -> None:
        start, stop = (
            {self.readings[one] for part in inputs_of(side) for one in owners(part) if one in self.readings}
            for side in (earlier, later)
        )
        if len(start) == len(stop) == 1 and (pair := (*start, *stop))[0].index < pair[1].index:
            self._intervals.append(Interval(pair[0], pair[1], self._machine.site(node)))
