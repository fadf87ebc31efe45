"""Accesses at addresses that are no multiple of their type's alignment."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from cuda_lsp.detect.kernel.evidence import Trial, Witness, believed, identity, is_artificial, is_free
from cuda_lsp.execute import lanes
from cuda_lsp.execute.kernels import HEAVY, Run, Subject
from cuda_lsp.execute.scenarios import ROUND
from cuda_lsp.execute.trace import Access, Trace
from cuda_lsp.execute.values import INT64, Site
from cuda_lsp.syntax.nodes import Node

_MOST_INPUTS = 3
_MOST_RESIDUES = 8


class Misalignment(NamedTuple):
    access: Access
    thread: int
    offset: int
    alignment: int
    witness: Witness

    @property
    def sites(self) -> tuple[Site, ...]:
        return (self.access.site,)

    @property
    def suspicion(self) -> str:
        return f"`{self.access.site.text}` may be misaligned"

    @property
    def key(self) -> Hashable:
        return identity(self.access.site)


def misalignments(subject: Subject) -> list[Misalignment]:
    run, trial = subject.usual, Trial(subject, misalignments_in)
    return [
        found
        for found in (misalignments_in(run) if run else ())
        if believed(subject, found, _is_shown(subject, trial, found))
    ]


def _is_shown(subject: Subject, trial: Trial, found: Misalignment) -> bool:
    """Whether no remainder of an input mends it. Code often assumes that a size is a multiple of something."""
    inputs, scenario = found.witness.inputs | found.access.control, found.witness.run.scenario
    if is_artificial(inputs):
        return False
    if not found.witness.inputs:
        return True
    if _has_a_path_for_the_rest(subject, found):
        return True
    aligned = subject.run(ROUND)
    if len(inputs) > _MOST_INPUTS or trial.verdict(found, aligned) is False:
        return False
    steps = range(1, min(found.alignment, _MOST_RESIDUES))
    scenario = aligned.scenario if aligned else scenario
    runs = (
        subject.varied(scenario, one, scenario.number(one) + step) for one in found.witness.inputs for step in steps
    )
    return not trial.is_refuted(found, runs)


def _has_a_path_for_the_rest(subject: Subject, found: Misalignment) -> bool:
    """Whether the kernel takes the elements that fill no vector one by one, and so provides for rows of any length."""
    run, vector = found.witness.run, found.access
    if len(found.witness.inputs) > 1 or not is_free(found.witness.inputs) or vector.doubts:
        return False

    def narrower(run: Run) -> set[Node]:
        accesses = (a for trace in run.ends() for a in trace.accesses() if a.buffer is vector.buffer and not a.doubts)
        return {access.site.node for access in accesses if access.size and access.size < found.alignment}

    (length,) = found.witness.inputs
    rest = narrower(run)
    multiple = -(-run.scenario.number(length) // found.alignment) * found.alignment
    even = subject.varied(run.scenario, length, multiple) if rest else None
    return even is not None and not misalignments_in(even) and not rest <= narrower(even)


def misalignments_in(run: Run) -> list[Misalignment]:
    """The misalignments in the first block and its neighbours, whose rows do not start where the array does."""
    has_vectors = any(a.type and a.type.kind in ("vector", "record") for a in run.first.accesses())
    found: dict[Hashable, Misalignment] = {}
    for trace in (run.first, *(run.neighbours() if has_vectors and run.first.steps <= HEAVY else ())):
        for wrong in _in_block(run, trace):
            found.setdefault(wrong.access.site.node, wrong)
    return list(found.values())


def _in_block(run: Run, trace: Trace) -> Iterator[Misalignment]:
    for access in trace.accesses():
        of = access.type
        if access.offset is None or of is None or of.alignment < 2 or access.buffer in trace.inspected:
            continue
        if any(branch.certainty == "opaque" for branch in access.doubts) or _is_picked_by_data(access):
            continue
        rest = access.offset % of.alignment
        if (rest if type(rest) is int else rest.any()) and lanes.count(wrong := (rest != 0) & access.mask):
            thread = lanes.first(wrong)
            offset = int(lanes.spread(access.offset, INT64, trace.threads)[thread])
            yield Misalignment(access, thread, offset, of.alignment, Witness(run, trace, access.inputs))


def _is_picked_by_data(access: Access) -> bool:
    """Whether data may pick just those threads whose addresses are aligned."""
    return any(branch.certainty == "varying" for branch in access.doubts) and type(access.offset) is not int
