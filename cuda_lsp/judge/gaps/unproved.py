"""Faults that would be reported if the branches that a run could not decide were sure to be taken."""

from collections.abc import Iterator, Sequence
from copy import copy

from cuda_lsp.detect.kernel.candidates import Candidate, Question
from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.trace import Consumption, Event, Extents, Rejoin, Trace
from cuda_lsp.judge.idioms import unexcused


class _Certain(Run):
    """A run, with every event taken to happen for all the threads that may come to it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.project, run.launch, run.host, run.is_guessed)
        self._run = run

    def block(self, index: Extents) -> Trace:
        if index not in self._traces:
            trace = self._traces[index] = copy(self._run.block(index))
            trace.events = list(map(_certain, trace.events))
        return self._traces[index]


def _certain(event: Event) -> Event:
    return event if isinstance(event, Rejoin) or not event.doubts else event._replace(doubts=())


def in_doubt(run: Run, questions: Sequence[Question[Candidate]]) -> Iterator[Gap]:
    tests = {
        event.site.node: event.doubts[-1].site
        for trace in run.traces
        for event in trace.events
        if not isinstance(event, (Rejoin, Consumption)) and event.doubts
    }
    certain = _Certain(run)
    for question in questions if tests else ():
        found = [fault for fault in question(certain) if any(site.node in tests for site in fault.sites)]
        judged = {fault.key for fault in question(run)} if found else ()
        for fault in unexcused((fault for fault in found if fault.key not in judged), only_certain=True):
            test = next(tests[site.node] for site in fault.sites if site.node in tests)
            yield Gap(fault.site, "unproved-fault", f"{fault.suspicion}, if `{test.text}` lets it, which is not known")
            break
