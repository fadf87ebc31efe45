"""Which of the targets with 64 lanes compile a place."""

from cuda_lsp.api import device
from cuda_lsp.gpu.limits import WAVEFRONT
from cuda_lsp.project.preprocessor import is_live
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.source import Place, Source


def has_wide_targets(project: Project, source: Source) -> bool:
    return project.platform.warp == WAVEFRONT and bool(project.settings(source.path).targets)


def compiled_for(cx: Context, place: Place) -> list[str]:
    """The targets that compile a place. An `#if` that cannot be decided may be what keeps it from them."""
    names = []
    for target in cx.project.settings(place.path).targets:
        with cx.project.for_arch(target.number):
            live = is_live(cx.project, place.anchor, place.first)
        if live or (live is None and not _is_under_a_test_of_the_width(cx.project, place)):
            names.append(target.name)
    return names


def _is_under_a_test_of_the_width(project: Project, place: Place) -> bool:
    project.read_directives(place.anchor.source)
    arm = place.anchor.source.arm_at(place.start)
    while arm and not device.NAMES_A_WAVEFRONT.search(arm.first_arm.argument + arm.argument):
        arm = arm.outer
    return arm is not None
