"""Rewrites CUDA's names in a message or a fix as HIP's. Rules word both in CUDA's terms, and the engine calls this."""

import re

from cuda_lsp.api import hip
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.project.project import Project, contains
from cuda_lsp.project.targets import is_written_in_hip
from cuda_lsp.syntax.source import Place


def respelled(project: Project, place: Place, text: str) -> str:
    """Respells text for a place that is written in HIP. A name that the file uses stays, as it may be the user's."""
    source = place.anchor.source
    if not hip.CUDA_NAME.search(text) or not is_written_in_hip(project, source, place.start):
        return text
    is_in_an_arm = not is_written_in_hip(project, source)

    def in_hip(found: re.Match[str]) -> str:
        spellings = hip.spellings_of(found[0])
        if not spellings or (not is_in_an_arm and contains(project, source, found[0])):
            return found[0]
        return next((name for name in spellings if contains(project, source, name)), spellings[0])

    return hip.CUDA_NAME.sub(in_hip, text)


def respelled_fix(project: Project, place: Place, fix: Proposal) -> Proposal:
    """Respells the title and the edits of a fix for the finding at `place`."""
    edits = tuple([Replacement(at, respelled(project, place, text)) for at, text in fix.replacements])
    adds = fix.adds and fix.adds._replace(statement=respelled(project, place, fix.adds.statement))
    return fix._replace(title=respelled(project, place, fix.title), replacements=edits, adds=adds)
