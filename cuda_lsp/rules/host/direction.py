"""Copies whose kind disagrees with their pointers."""

from collections.abc import Iterator

from cuda_lsp.api.runtime import COPY_KINDS, INFERRED_KIND
from cuda_lsp.detect.host.directions import ImpossibleKind, WrongEnd, true_sides, wrong_directions
from cuda_lsp.execute.footprints import Footprints
from cuda_lsp.execute.host import HostTrace, Step
from cuda_lsp.execute.values import Input
from cuda_lsp.fixes.proposals import Proposal, Replacement, replace
from cuda_lsp.rules.host.memory_manuals import DIRECTION
from cuda_lsp.rules.host.wording import Fault, helper_of, misuse, reported, subject
from cuda_lsp.rules.memory.wording import describe
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.nodes import Call, Cast, Name, Node


def _fixes(step: Step) -> tuple[Proposal, ...]:
    unit, kind = step.site.unit, step.written("kind")
    place = unit.spelled_here(kind) if kind and step.site.frame.call is None else None
    if not (place and step.routine and isinstance(kind, Name) and kind.text in COPY_KINDS):
        return ()
    sides = true_sides(step)
    right = next((name for name, own in COPY_KINDS.items() if own == sides), INFERRED_KIND)
    fixes = replace(f"Use `{right}`", False, place, right)
    target, source = step.written("target"), step.written("source")
    if step.routine.roles.startswith("target source bytes kind") and sides[::-1] == COPY_KINDS[kind.text]:
        assert target and source
        first, second = unit.spelled_here(target), unit.spelled_here(source)
        if first and second and not _may_be_constant(source):
            swap = Replacement(first, second.text), Replacement(second, first.text)
            fixes += (Proposal("Swap the source and the destination", False, swap),)
    return fixes


def _may_be_constant(pointer: Node) -> bool:
    """Whether a source may point to `const`, and so cannot be a destination."""
    types = [*(name.var.type for name in pointer.find(Name) if name.var), *(cast.type for cast in pointer.find(Cast))]
    bases = [written for written in types if written and (written.derived or not builtin(written.name.text))]
    return any(written.const for written in bases) or any("const" in call.name for call in pointer.find(Call))


def _kind(step: Step) -> str:
    kind = step.argument("kind")
    return kind.name if isinstance(kind, Input) else step.name


def copied_the_wrong_way(trace: HostTrace, footprints: Footprints) -> Iterator[Fault]:
    candidates = list(wrong_directions(trace))
    for found in reported(each for each in candidates if isinstance(each, WrongEnd)):
        step, helper = found.use.step, helper_of(found)
        role = "" if helper else "the source " if found.use.mode == "read" else "the destination "
        message = (
            f"{role}{subject(found)} is {describe(found.origin)}, but `{helper or _kind(step)}` takes it for "
            f"{'host' if found.origin.space == 'device' else 'device'} memory; the result of the copy is undefined"
        )
        yield misuse(DIRECTION, found, "copied here", message, _fixes(step))
    for step, end in (each for each in candidates if isinstance(each, ImpossibleKind)):
        what = "a symbol" if step.routine and step.routine.symbol else "a CUDA array"
        message = (
            f"the {end.replace('target', 'destination')} of `{step.name}` is {what}, but `{_kind(step)}` takes it for "
            "host memory; the copy fails"
        )
        yield Fault(DIRECTION, step.site, "copied here", message, (), _fixes(step))
