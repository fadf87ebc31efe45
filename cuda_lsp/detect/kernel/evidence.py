"""Decides whether a fault that one scenario shows is the code's, or only the scenario's.

Inputs are often related in ways that the code never states, so a fault counts if it rests on none of them, if it shows
whatever they are, or if the launcher's own arithmetic provides for the values that show it.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.kernels import Run, Subject
from cuda_lsp.execute.scenarios import Style
from cuda_lsp.execute.state import Branch
from cuda_lsp.execute.trace import Consumption, Event, Rejoin, Trace
from cuda_lsp.execute.values import PURE, Site, Taint, inputs_of
from cuda_lsp.syntax.nodes import Node


class Fault(Protocol):
    @property
    def key(self) -> Hashable:
        """Equal for the same fault in two scenarios."""

    @property
    def sites(self) -> tuple[Site, ...]:
        """What a run must come to before it can show the fault."""

    @property
    def suspicion(self) -> str:
        """A clause that says what may be wrong, for when it cannot be proved."""

    @property
    def witness(self) -> "Witness": ...


F = TypeVar("F", bound=Fault)
Question = Callable[[Run], Sequence[F]]


class Witness(NamedTuple):
    """The run that shows a fault."""

    run: Run
    trace: Trace
    inputs: Taint
    """Those that the fault rests on."""


def identity(site: Site) -> tuple[Node, ...]:
    return tuple([link.node for link in site.chain()])


def is_sure(doubts: Iterable[Branch]) -> bool:
    """Whether either all the threads in an event's mask come to it, or none."""
    return all(branch.certainty == "uniform" for branch in doubts)


def is_free(inputs: Taint) -> bool:
    """Whether the program takes them all from outside, so that nothing we cannot see has tied them together."""
    return all(one.kind in ("free", "extent") for one in inputs)


def is_artificial(inputs: Taint) -> bool:
    """Whether one of them stands for a guess of ours, or for a product that overflowed."""
    return any(one.kind in ("assumed", "wrapped") for one in inputs)


def index_of(event: Event, events: Sequence[Event]) -> int:
    """Finds an event by identity. `list.index` would compare their NumPy arrays."""
    return next(at for at, other in enumerate(events) if other is event)


def grid_inputs(subject: Subject) -> Taint:
    return PURE.union(*map(inputs_of, subject.launch.grid))


def believed(subject: Subject, fault: Fault, is_shown: bool) -> bool:
    """Returns `is_shown`. A fault that is not becomes a gap, since it was dropped for a guess of ours."""
    if not is_shown and (site := fault.sites[-1]).node not in subject.unproved:
        values = fault.witness.run.scenario.describe(fault.witness.inputs)
        why = f"that shows with {values}, which the program may never use" if values else "that could not be proved"
        subject.unproved[site.node] = Gap(site, "unproved-fault", f"{fault.suspicion}, but {why}")
    return is_shown


class Trial:
    """Asks one question of the runs of one launch."""

    def __init__(self, subject: Subject, question: Question[F]) -> None:
        self._subject = subject
        self._question: Question[Fault] = question
        self._answers: dict[Run, set[Hashable]] = {}

    def verdict(self, fault: Fault, run: Run | None) -> bool | None:
        """Whether a run shows the fault. None if there is no such run, or it never comes to the fault's place."""
        if run is None:
            return None
        if run not in self._answers:
            self._answers[run] = {other.key for other in self._question(run)}
        if fault.key in self._answers[run]:
            return True
        events = (event for trace in run.ends() for event in trace.events)
        reached = {event.site.node for event in events if not isinstance(event, (Rejoin, Consumption))}
        reached.update(*(trace.subscripts for trace in run.ends()))
        return False if all(site.node in reached for site in fault.sites) else None

    def is_refuted(self, fault: Fault, runs: Iterable[Run | None]) -> bool:
        """Whether one of the runs comes to the fault's place and does not show it."""
        return any(self.verdict(fault, run) is False for run in runs)

    def others(self, styles: Iterable[Style]) -> Iterator[Run]:
        """The runs in some styles, other than the usual run."""
        runs = (self._subject.run(style) for style in styles)
        return (run for run in runs if run and run is not self._subject.usual)

    def always(self, fault: Fault, styles: Iterable[Style]) -> bool:
        """Whether every other scenario that comes to the fault shows it, and one at least does."""
        shown = False
        for run in self.others(styles):
            verdict = self.verdict(fault, run)
            if verdict is False:
                return False
            shown = shown or bool(verdict)
        return shown
