"""Accesses outside an array, the launch's dynamic shared memory, or an allocation that is in sight."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.detect.kernel.evidence import Trial, Witness, believed, grid_inputs, identity, is_artificial, is_free
from cuda_lsp.execute import lanes
from cuda_lsp.execute.kernels import Run, Subject
from cuda_lsp.execute.scenarios import MIXED, ROUND, SMALL
from cuda_lsp.execute.trace import Access, LocalAccess, Trace
from cuda_lsp.execute.values import ASSUMED_SIZE, GUESS, INT64, PURE, REALS, Buffer, Known, Pointer, Site, Taint, number
from cuda_lsp.sema.types import Type

_MOST_VARIED = 4


class Overrun(NamedTuple):
    event: Access | LocalAccess
    thread: int
    name: str
    element: int
    capacity: int
    """In bytes for dynamic shared memory, and else in elements of the type that is accessed."""
    witness: Witness
    merged: tuple[Site, ...] = ()
    """The other accesses that overrun the same buffer, or that the same thread makes alike."""
    size: int = 0
    """Of a buffer, in bytes."""

    @property
    def sites(self) -> tuple[Site, ...]:
        return (self.event.site,)

    @property
    def suspicion(self) -> str:
        return f"`{self.event.site.text}` may be out of bounds"

    @property
    def key(self) -> Hashable:
        return identity(self.event.site)

    @property
    def buffer(self) -> Buffer | None:
        return self.event.buffer if type(self.event) is Access else None

    @property
    def is_dynamic(self) -> bool:
        return bool(
            self.buffer and self.buffer.var and self.buffer.space == "shared" and "extern" in self.buffer.var.qualifiers
        )

    @property
    def blames_the_block(self) -> bool:
        """Whether every thread indexes a static shared array by its own index, and the block is too large for it."""
        event = self.event
        if type(event) is not Access or self.is_dynamic or not event.buffer or event.buffer.space != "shared":
            return False
        if self.witness.inputs or event.control or type(event.offset) is int or event.site.frame.call:
            return False
        if not event.buffer.var or not event.buffer.var.is_within(event.site.frame.function):
            return False
        if not has_fewer_elements(event.buffer.type, self.witness.trace.threads):
            return False
        step = int(event.offset[1] - event.offset[0])
        return bool(self.thread and event.mask.all()) and step in (0, event.size or ASSUMED_SIZE)


def has_fewer_elements(of: Type | None, count: int) -> bool:
    """Whether a type is an array with fewer elements than so many, over all its dimensions."""
    elements, is_array = 1, of is not None and of.kind == "array"
    while of and of.kind == "array":
        elements *= of.length or 0
        of = of.element
    return is_array and elements < count


def overruns(subject: Subject) -> list[Overrun]:
    """The overruns to report: at most one for each array or buffer, and one for all that a thread overruns alike."""
    run = subject.usual
    trial, reported = Trial(subject, overruns_in), dict[Hashable, Overrun]()
    for overrun in overruns_in(run, _blocks_to_search(subject, run)) if run else ():
        cause = overrun.buffer or overrun.name
        twins = (key for key, one in reported.items() if (one.thread, one.element) == (overrun.thread, overrun.element))
        if (first := cause if cause in reported else next(twins, None)) is not None:
            reported[first] = reported[first]._replace(merged=(*reported[first].merged, *overrun.sites))
        elif believed(subject, overrun, _is_shown(subject, trial, overrun)):
            reported[cause] = overrun
    return list(reported.values())


def _blocks_to_search(subject: Subject, run: Run) -> list[Trace]:
    """All of a small grid. Else the first, its neighbours that go another way, and the last where an allocation
    may end in it or a light kernel has arrays.
    """
    sized = {access.buffer.space for access in run.first.accesses() if access.buffer and access.buffer.size}
    has_array = bool(sized) or any(type(event) is LocalAccess and event.length for event in run.first.events)
    has_allocation = any(type(value) is Pointer and value.buffer.size for value in run.launch.arguments)
    is_worth = run.is_small or has_allocation or sized - {"shared"} or (has_array and not subject.is_heavy)
    others = [] if subject.is_heavy or run.is_small else run.unlike_the_first(run.neighbours())
    return [*(run.ends() if is_worth else [run.first]), *others]


def _is_shown(subject: Subject, trial: Trial, overrun: Overrun) -> bool:
    inputs, control = overrun.witness.inputs, overrun.event.control
    if is_artificial(inputs | control):
        return False
    if control and not inputs and _is_constant_in_a_template(overrun.event):
        return False
    if not inputs | control:
        # An index may rest on an input through a branch that no thread took, as `if (i == rank) skipped++` is.
        scenario, equated = overrun.witness.run.scenario, overrun.witness.trace.equated
        tested = sorted(equated, key=lambda one: one.name)[:_MOST_VARIED] if overrun.buffer is None else ()
        return not trial.is_refuted(overrun, (subject.varied(scenario, one, 0) for one in tested))
    # A launcher that sizes its grid by some inputs provides for any values of them, but for a table of a fixed size:
    # that is a limit of the program, which is mostly tested far from here.
    is_table = overrun.buffer is not None and overrun.buffer.var is not None and overrun.buffer.space != "shared"
    provided = PURE if is_table else grid_inputs(subject)
    if inputs <= provided and is_free(inputs | control) and len(control - provided) <= _MOST_VARIED:
        scenario = overrun.witness.run.scenario
        small = (subject.varied(scenario, one, value) for one in control - provided for value in (1, 8))
        is_related = len(inputs | (control & provided)) > 1 and not trial.always(overrun, (MIXED,))
        return not is_related and not trial.is_refuted(overrun, small)
    return (
        trial.verdict(overrun, subject.run(SMALL)) is True
        and is_free(inputs | control)
        and trial.always(overrun, (SMALL, ROUND, MIXED))
        and _ignores_relations(subject, trial, overrun)
    )


def _is_constant_in_a_template(event: Access | LocalAccess) -> bool:
    """Whether it is such as `extents[2]`, in a branch that only the instances with three extents may ever take."""
    is_constant = type(event) is LocalAccess and number(event.subscript) is not None
    return is_constant and bool(event.site.frame.function.templates)


def _ignores_relations(subject: Subject, trial: Trial, overrun: Overrun) -> bool:
    """Whether no one input, made smaller or larger than the others, mends it."""
    inputs, scenario = overrun.witness.inputs | overrun.event.control, overrun.witness.run.scenario
    if len(inputs) > _MOST_VARIED:
        return False
    values = (1, 16 * max([scenario.size, *scenario.chosen.values()])) if len(inputs) > 1 else (0, 1)
    runs = (subject.varied(scenario, one, value) for one in inputs for value in values)
    return not trial.is_refuted(overrun, runs)


def overruns_in(run: Run, traces: Sequence[Trace] = ()) -> list[Overrun]:
    """The overruns in the given blocks of a run, which are by default the first and the last."""
    sizes: dict[Buffer, Known | None] = {}
    found: dict[Hashable, Overrun] = {}
    for overrun in (overrun for trace in traces or run.ends() for overrun in _in_block(run, trace, sizes)):
        found.setdefault(overrun.key, overrun)
    return list(found.values())


def _in_block(run: Run, trace: Trace, sizes: dict[Buffer, Known | None]) -> Iterator[Overrun]:
    for event in trace.events:
        if type(event) is Access and event.buffer and event.offset is not None and not event.doubts:
            if event.buffer not in sizes:
                size = run.scenario.evaluate(event.buffer.size) if event.buffer.size else None
                sizes[event.buffer] = size if type(size) is Known and number(size) is not None else None
            if (size := sizes[event.buffer]) and (found := _in_memory(run, trace, event, event.buffer, size)):
                yield found
        elif type(event) is LocalAccess and event.length and event.name and not event.doubts:
            index = event.subscript
            if type(index) is Known and index.width not in REALS:
                at = lanes.spread(index.value, index.width, trace.threads)
                if lanes.count(outside := ((at < 0) | (at >= event.length)) & event.mask):
                    thread = lanes.first(outside)
                    yield Overrun(
                        event, thread, event.name, int(at[thread]), event.length, Witness(run, trace, index.inputs)
                    )


def _in_memory(run: Run, trace: Trace, access: Access, buffer: Buffer, size: Known) -> Overrun | None:
    if access.size is None and (access.type and access.type.kind == "record"):
        return None
    step = access.size or ASSUMED_SIZE
    outside = (access.offset < 0) | (access.offset > size.value - step)
    if outside is False or not lanes.count(outside := outside & access.mask):
        return None
    thread = lanes.first(outside)
    offset = int(lanes.spread(access.offset, INT64, trace.threads)[thread])
    if access.type and offset % access.type.alignment:
        return None  # The address is misaligned, and that is the fault.
    # The size of a type that we cannot see is the same in the allocation as in the access.
    inputs: Taint = access.inputs | (size.inputs - GUESS.inputs if access.size is None else size.inputs)
    if access.size is None and GUESS not in size.inputs and not (buffer.var and "extern" not in buffer.var.qualifiers):
        return None
    found = Overrun(access, thread, buffer.name, offset // step, size.value // step, Witness(run, trace, inputs))
    return found._replace(capacity=size.value if found.is_dynamic else found.capacity, size=size.value)
