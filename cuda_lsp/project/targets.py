"""Decides on which platforms a file is checked, and judges something on each of its targets.

Each platform has a `Project` of its own, a view of the same files, so that no result of one can leak into another.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from cuda_lsp.api import gate
from cuda_lsp.gpu.limits import KNOWN_TARGETS, Limits, limits_for
from cuda_lsp.gpu.platforms import AMD_WAVE32, AMD_WAVE64, CUDA, HIP_ON_NVIDIA
from cuda_lsp.gpu.targets import AMD_TARGETS, Target
from cuda_lsp.project.conditions import is_foreign_arm
from cuda_lsp.project.dependencies import Reading
from cuda_lsp.project.included import included_at
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.project.traits import trait
from cuda_lsp.syntax.source import Source

T = TypeVar("T")
USUAL_TARGETS = (Target(75), Target(80), Target(86), Target(90), Target(100), Target(120))
"""They stand in where a file's targets are not known."""
_USUAL_ON_AMD = (Target(0x90A), Target(0x942), Target(0x950), Target(0x1100))
_ROOMIEST = Target(90)


class Views(NamedTuple):
    projects: tuple[Project, ...]
    must_agree: bool = False
    """With no target known, a finding stands only if every view has it. Otherwise one view is enough."""


def targets_of(project: Project, path: str) -> tuple[Target, ...]:
    usual = filter(project.platform.builds_for, (*USUAL_TARGETS, *_USUAL_ON_AMD))
    return project.settings(path).targets or tuple(usual)


def views_of(project: Project, path: str) -> Views:
    """The first view is the one for hover and navigation. `project` may be any view."""
    cuda = project.on(CUDA)
    source, targets = None if path.lower().endswith(gate.CUDA_SUFFIXES) else cuda.source(path), cuda.all_targets(path)
    is_hip = source is not None and cuda.keep(_is_hip, source)
    candidates = (HIP_ON_NVIDIA if is_hip else CUDA, AMD_WAVE64, AMD_WAVE32)
    platforms = [platform for platform in candidates if any(map(platform.builds_for, targets))]
    # A build's targets are handed to all the C++ around its CUDA files, so they say little about such a file.
    are_borrowed = platforms == [HIP_ON_NVIDIA] and not path.lower().endswith(gate.HIP_SUFFIXES)
    if is_hip and (not targets or are_borrowed):
        return Views((project.on(AMD_WAVE64), project.on(AMD_WAVE32)), must_agree=True)
    return Views(tuple(map(project.on, platforms or [CUDA])))


def add_platform_reads(project: Project, path: str, reading: Reading) -> None:
    """Adds what `views_of` has read."""
    cuda = project.on(CUDA)
    reading.add(cuda, (_is_hip, None, cuda.source(path)))


def is_written_in_hip(project: Project, source: Source, offset: int | None = None) -> bool:
    """Whether new text must use HIP's names: in a file for HIP alone, or at an offset in an arm for AMD alone."""
    if _is_hip(project, source):
        return True
    project.includes(source)
    return offset is not None and project.platform.is_amd and is_foreign_arm(source.arm_at(offset), CUDA)


def uses_hip_itself(project: Project, source: Source) -> bool:
    """By its name or its own words. It reads no header."""
    return source.path.lower().endswith(gate.HIP_SUFFIXES) or bool(_own_words_are_hip(project, source))


def is_built_for_amd(project: Project, source: Source) -> bool:
    """Whether it is in any of its builds. This is the same in every view."""
    return _is_hip(project, source) or any(target.is_amd for target in project.all_targets(source.path))


@query
def _is_hip(project: Project, source: Source) -> bool:
    if source.path.lower().endswith(gate.HIP_SUFFIXES):
        return True
    if (own := _own_words_are_hip(project, source)) is not None:
        return own
    # It names neither runtime, as a header of kernels may. Then it goes with the headers that it is sure to include.
    project.read_directives(source)
    files = included_at(project, source, len(source.data)).files if source.directives else ()
    verdicts = {_own_words_are_hip(project, file) for file in sorted(files, key=lambda file: file.path)}
    return True in verdicts and False not in verdicts


@trait
def _own_words_are_hip(source: Source) -> bool | None:
    """Whether a file uses HIP outside the arms for AMD. False if it uses CUDA anywhere, and None if neither."""
    if gate.names_cuda(source.code):
        return False
    return any(not is_foreign_arm(source.arm_at(at), CUDA) for at in gate.hip_names(source.code)) or None


class Failure(NamedTuple):
    where: str
    """For a message: `on sm_86 (from CMakeLists.txt)`, or `on any GPU`."""
    target: Target
    limits: Limits


def failure(
    project: Project, source: Source, fault: Callable[[Limits], T | None], everywhere: bool = False
) -> tuple[T, Failure] | None:
    """The first of the targets' faults, each looked for as that target compiles the code.

    With no target known, or with `everywhere`, a fault counts only if every target has one.
    """
    settings = project.settings(source.path)
    everywhere = everywhere or not settings.targets
    found: list[tuple[T, Target, Limits]] = []
    for target in settings.targets or _any_gpu(project):
        limits = limits_for(target)
        with project.for_arch(target.number):
            result = fault(limits) if limits else None
        if limits and result is not None:
            found.append((result, target, limits))
        elif everywhere:
            return None
    if not found:
        return None
    result, target, limits = found[0]
    names = ", ".join(other.name for theirs, other, _ in found if theirs == result)
    where = f"on {names} (from {settings.targets_origin})" if settings.targets else anywhere(project)
    return result, Failure(where, target, limits)


def anywhere(project: Project) -> str:
    """For a message about a limit that all of a vendor's GPUs share."""
    return "on any AMD GPU" if project.platform.is_amd else "on any GPU"


def _any_gpu(project: Project) -> list[Target]:
    """The roomiest comes first, so that a message gives its limit."""
    if not project.platform.is_amd:
        return [_ROOMIEST, *KNOWN_TARGETS]
    return [target for target in reversed(AMD_TARGETS) if project.platform.builds_for(target)]
