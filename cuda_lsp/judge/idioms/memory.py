"""The idioms in which memory only seems to be used from the wrong side."""

from typing import NamedTuple

from cuda_lsp.api import guesses, runtime
from cuda_lsp.detect.host.accesses import HostAccess
from cuda_lsp.detect.host.directions import WrongEnd
from cuda_lsp.detect.host.kernel_pointers import HostPointer
from cuda_lsp.detect.host.pointees import Misuse
from cuda_lsp.execute.host.names import REGISTRATIONS
from cuda_lsp.execute.host.origins import origin_of
from cuda_lsp.execute.host.placement import may_be_offloaded
from cuda_lsp.execute.structure import is_loop_test
from cuda_lsp.execute.terms import uncast
from cuda_lsp.execute.values import TRUTH, Input, Site, Term, Value, number
from cuda_lsp.project.preprocessor import arm_is_taken, arms_around
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.syntax.source import Directive


class Ends(NamedTuple):
    """The two ends of any fault in host code."""

    project: Project
    site: Site
    other: Site


def may_be_in_two_builds(ends: Ends) -> bool:
    """Whether each end has an `#if` of its own, and one of those is undecided."""
    ours, theirs = _arms_to(ends.site), _arms_to(ends.other)
    is_parted = not (ours <= theirs or theirs <= ours)
    return is_parted and any(arm_is_taken(ends.project, arm) is None for arm in ours ^ theirs)


def _arms_to(site: Site) -> set[Directive]:
    """The `#if` arms within functions, around a site and the calls that lead to it."""
    return {
        arm
        for place in [link.place for link in site.chain()]
        for arm in arms_around(place.anchor.source.arm_at(place.start))
        if arm.start > place.anchor.start
    }


def is_offloaded(found: HostAccess) -> bool:
    return may_be_offloaded(found.site)


def reads_a_constant(found: HostAccess) -> bool:
    return found.origin.is_constant


def asks_for_hmm(found: HostPointer) -> bool:
    trace = found.use.step.trace
    return any(mentions(trace.project, trace.function.source, word) for word in runtime.PAGEABLE_ACCESS)


def names_a_symbol(found: WrongEnd) -> bool:
    routine = found.use.step.routine
    return found.origin.maker == "literal" and routine is not None and routine.symbol is not None


def may_be_registered(found: Misuse) -> bool:
    """True unless each `cudaHostRegister` that can reach the memory was run, and was given other memory."""
    if not isinstance(found, (HostPointer, WrongEnd)) or found.origin.space != "host":
        return False
    trace = found.use.step.trace
    steps = [step for step in trace.steps if step.routine and step.routine.has("registered")]
    buffers = [use.buffer for step in steps for use in step.uses]
    if found.use.buffer in buffers or not all(map(origin_of, buffers)):
        return True
    followed = {link.frame.function.anchor for step in steps for link in step.site.chain()}
    is_own = found.origin.buffer is found.use.buffer and found.origin.place.anchor is trace.function.anchor
    if is_own:
        return not steps and not trace.function.words.isdisjoint(REGISTRATIONS)
    files = {trace.function.source, *(origin.place.anchor.source for origin in found.origins)}
    holders = (anchor for file in files for word in REGISTRATIONS for anchor in mentions(trace.project, file, word))
    return not followed.issuperset(holders)


def depends_on_a_mode(found: Misuse) -> bool:
    """Whether a helper comes to the use under a test that is no bound, no test for no work, and no assertion."""
    step, trace = found.use.step, found.use.step.trace
    frames = [link.frame for link in step.site.chain()[1:]]
    for at, branch in enumerate(step.path):
        if any(branch.site.frame is frame for frame in frames) and not is_loop_test(branch.site):
            avoided = trace.logic.unless(trace.logic.of_path(step.path[:at]), trace.logic.of(branch.condition))
            if _is_a_mode(branch.condition) and not trace.logic.implies(avoided, trace.failing):
                return True
    return False


def _is_a_mode(condition: Value) -> bool:
    value = uncast(condition)
    if isinstance(value, Input):
        is_count = value.width not in (None, TRUTH) and not (value.type and value.type.name == "enum")
        is_size = value.kind == "extent" or (is_count and not guesses.MODE.search(value.name))
        return not (is_size or (value.owner and value.owner.buffer and value.owner.buffer.present is value))
    if not isinstance(value, Term) or value.operator in ("<", "<=", ">", ">="):
        return False
    if value.operator in ("==", "!=") and 0 not in map(number, value.operands):
        return True
    return any(map(_is_a_mode, value.operands))
