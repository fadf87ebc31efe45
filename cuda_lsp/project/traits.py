"""Traits: what a scan of one file's text tells, such as whether it packs its structs.

Many results read a header's traits, and few edits change one. The cache on disk works them out for both versions of an
edited file, and so keeps those results.
"""

from collections.abc import Callable, Hashable
from typing import Literal

from cuda_lsp.project.memo import R, summary
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.source import Source

SCANS: dict[Hashable, Callable[[Source], object]] = {}
"""By the function of each trait's query."""


def trait(
    scan: Callable[[Source], R], renewed_by: Literal["text", "declarations"] = "text"
) -> Callable[[Project, Source], R]:
    """Makes a summary of a function that looks at nothing but the file. Its result holds no part of the file."""

    def scanned(project: Project, source: Source) -> R:
        project.read_input(renewed_by, source)
        return scan(source)

    SCANS[scanned] = scan
    return summary(scanned)
