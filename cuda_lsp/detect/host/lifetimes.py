"""Buffers, streams and events that are used outside their lifetimes."""

from collections.abc import Iterator

from cuda_lsp.detect.host.devices import Devices
from cuda_lsp.detect.host.footprints import Footprints, accesses
from cuda_lsp.detect.host.history import History, Step, Use
from cuda_lsp.detect.host.resources import Resource
from cuda_lsp.detect.host.unseen import may_reassign
from cuda_lsp.execute.values import START, UNSET, Pointer, number
from cuda_lsp.syntax.nodes import Cast

_MOST_RELEASES = 16


def uses_after_release(history: History, devices: Devices, footprints: Footprints) -> Iterator[tuple[Use, Use]]:
    """Each release, with the first use that follows it."""
    resets = [step for step in history.steps if step.routine and step.routine.resets and step.is_sure]
    for buffer, uses in history.uses.items():
        releases = [use for use in uses if _is_release(use)] if history.is_definite(buffer) else []
        releases += _destructions(devices, resets, uses[0])
        is_shared = type(buffer) is not Resource or any(use.mode == "keep" for use in uses)
        for release in releases[:_MOST_RELEASES]:
            for use in uses:
                if use.step.index <= release.step.index or not use.is_sure or use.mode == "keep":
                    continue
                if not history.go_together(release.when, use.when) or not _needs_it(footprints, use):
                    continue
                # A reset in a branch is as a rule part of giving up, by some means that we may not see.
                if release.step in resets and not history.logic.implies(use.when, release.when):
                    continue
                if not (is_shared and any(map(may_reassign, history.between(release.step, use.step)))):
                    yield release, use
                break


def _destructions(devices: Devices, resets: list[Step], first: Use) -> list[Use]:
    """The resets that destroy what a use makes, as releases of it. The driver's contexts are not followed."""
    maker = first.step.routine
    if not (resets and first.mode == "make" and maker and maker.library == "runtime" and maker.released_by):
        return []
    later = (reset for reset in resets if reset.index > first.step.index and devices.stays(first.step, reset))
    return [] if maker.enqueues else [Use(reset, first.buffer, "release", reset.when, True, START) for reset in later]


def _is_release(use: Use) -> bool:
    routine = use.step.routine
    return use.mode == "release" and use.is_sure and bool(routine and routine.is_cuda) and number(use.offset) == 0


def _needs_it(footprints: Footprints, use: Use) -> bool:
    """Whether a use needs the buffer to exist. A kernel may ignore an argument, or a member of one."""
    if use.mode != "launch":
        return use.is_direct
    if use.is_direct and not ((parameter := footprints.parameter(use)) and not parameter.uses):
        return True
    run = None if use.is_direct else footprints.run(use.step)
    return run is not None and any(accesses([run.first], use.buffer))


def uses_before_creation(history: History) -> Iterator[Use]:
    """The first use of each stream or event that was only declared."""
    for buffer, (use, *_) in history.uses.items():
        is_declared = type(buffer) is Resource and buffer.maker is None and buffer not in history.lost
        if is_declared and use.is_sure and use.when == use.step.when and use.mode in ("name", "release"):
            yield use


def allocations_without_address(history: History) -> Iterator[Step]:
    """Calls such as `cudaMalloc((void**)p, n)`, which store the new pointer through one that points nowhere."""
    for step in history.steps:
        out = step.argument("out") if step.routine and step.routine.is_cuda and step.routine.allocates else None
        if out is None or not step.is_sure or not isinstance(step.written("out"), Cast):
            continue
        if out is UNSET or number(out) == 0 or (type(out) is Pointer and _points_to_numbers(step)):
            yield step


def _points_to_numbers(step: Step) -> bool:
    written = step.written("out")
    var = getattr(written.operand, "var", None) if isinstance(written, Cast) else None
    return bool(var and var.type and var.type.derived == ("*",) and var.type.name.text in ("float", "double", "int"))
