"""Decides an `#if` inside a function for the device's pass, in which `__CUDA_ARCH__` has a value."""

from cuda_lsp.gpu.targets import Target
from cuda_lsp.project.preprocessor import arm_is_taken
from cuda_lsp.project.project import Project
from cuda_lsp.project.targets import targets_of
from cuda_lsp.syntax.nodes import Arms
from cuda_lsp.syntax.rope import NOWHERE
from cuda_lsp.syntax.units import Unit


def taken_on_device(project: Project, unit: Unit, arms: Arms) -> dict[Target, bool | None]:
    """For each of the file's targets, whether it compiles the first arm. It is empty where the `#if` is not found."""
    origins = unit.rope.origins
    # The condition is invented text, which follows the blanked directive.
    before = next((origins[at] for at in range(arms.condition.start, -1, -1) if origins[at] != NOWHERE), None)
    if before is None or unit.origins.macro(before):
        return {}
    offset = unit.anchor.start + before
    arm = unit.source.directive_before(offset + 1)
    if arm is None or arm.end != offset + 1 or not arm.kind.startswith(("if", "elif")):
        return {}
    answers = {}
    for target in targets_of(project, unit.source.path):
        with project.for_arch(target.number):
            answers[target] = arm_is_taken(project, arm)
    return answers
