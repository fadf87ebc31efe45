"""Checks an open file in two stages, so that running its kernels never holds up typing.

The quick checks run after each edit. The deep ones run in the pauses, one function at a time, and the edited one first.
Until the last function is done, the deep findings of the previous pass stand in for those of the others. Those
that half-typed code may hide stay until it parses again, so that a race never looks mended when it is not.
"""

from cuda_lsp.engine.check import (
    combined,
    deep_pieces,
    deep_report,
    deep_report_at,
    identity,
    quick_report,
    run_deep_checks,
)
from cuda_lsp.engine.drafts import Drafts
from cuda_lsp.engine.shifts import Splice, shifted_all
from cuda_lsp.engine.suppression import UNUSED
from cuda_lsp.findings import Finding, Report
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.source import Piece


class StagedCheck:
    """The deep findings of one file, and how far the pass that will replace them has come."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_complete = False
        self.deep = Report()
        """This includes what comments silence, so that those comments still count as used."""
        self.edited_at: int | None = None
        """The offset of the last edit, until the function around it has had its deep checks."""
        self._settled = Report()
        """The deep findings as they last were with no half-typed code in their way."""
        self._drafts = Drafts()
        self._unused_comments: list[tuple[int, int]] = []
        self._pieces_done = 0

    def restart(self) -> None:
        """Starts a new pass. The old findings stay, and lose their fixes, which may no longer fit."""
        if any(each.fixes for each in self.deep.findings):
            self.deep = self.deep._replace(findings=tuple(each._replace(fixes=()) for each in self.deep.findings))
        self.is_complete = False
        self._pieces_done = 0

    def drop(self) -> None:
        """Completes the pass for a file in which no deep check has anything to look at."""
        self.deep = self._settled = Report()
        self.is_complete, self.edited_at = True, None

    def follow(self, splice: Splice, before: bytes | None) -> None:
        """Moves the old findings with an edit of any file. `before` is that file's old text, if it is C++."""
        self.deep, self._settled = shifted_all(self.deep, splice), shifted_all(self._settled, splice)
        if before is not None:
            self._drafts.follow(splice, before)
        if splice.path == self.path:
            self.edited_at = splice.start
            self._unused_comments = list(filter(None, (splice.moved(*span) for span in self._unused_comments)))

    def report(self, project: Project) -> Report:
        """Runs the quick checks, and adds the deep findings that are at hand."""
        quick = quick_report(project, self.path)
        if not deep_pieces(project, self.path):
            self._complete(project, Report())
        if not self.is_complete:
            return combined(project, self.path, quick, self.deep, {start for start, _ in self._unused_comments})
        report = combined(project, self.path, quick, self.deep)
        self._unused_comments = [(each.start, each.end) for each in report.findings if each.rule == UNUSED]
        return report

    def step(self, project: Project) -> None:
        """Runs the deep checks on one more function, or completes the pass. Results that still hold are reused."""
        pieces = deep_pieces(project, self.path)
        if self.edited_at is not None:
            if edited := [piece for piece in pieces if piece.start <= self.edited_at < piece.end]:
                self._accept(project, self._renewed(edited[0], deep_report_at(project, self.path, self.edited_at)))
            self.edited_at = None
        elif self._pieces_done < len(pieces):
            run_deep_checks(project, pieces[self._pieces_done])
            self._pieces_done += 1
        else:
            self.finish(project)

    def finish(self, project: Project) -> None:
        """Completes the pass at once."""
        self._complete(project, deep_report(project, self.path))

    def _complete(self, project: Project, report: Report) -> None:
        self._accept(project, report)
        self.is_complete, self.edited_at = True, None

    def _accept(self, project: Project, report: Report) -> None:
        """Takes new findings in the place of the old ones, but keeps those that half-typed code may hide."""
        if not self._settled.findings:
            self._drafts.clear()
        if not (held := self._drafts.in_doubt(project, self._settled.findings)):
            self.deep = self._settled = report
            return
        known, fresh = set(map(identity, held)), set(map(identity, report.findings))
        known.update(map(identity, self._drafts.in_doubt(project, report.findings)))
        self._settled = Report((*held, *(each for each in report.findings if identity(each) not in known)))
        hidden = (each._replace(fixes=()) for each in held if identity(each) not in fresh)
        self.deep = report._replace(findings=(*report.findings, *hidden))

    def _renewed(self, piece: Piece, report: Report) -> Report:
        """Replaces the findings in one function. Those that another function has led to may still stand."""

        def is_inside(finding: Finding) -> bool:
            return piece.start <= finding.start < piece.end

        fresh = {identity(each): each for each in report.findings if is_inside(each)}
        kept = (
            each
            for each in self.deep.findings
            if identity(each) not in fresh
            if not (is_inside(each) and each.function.rpartition("::")[2] == piece.head.name)
        )
        return self.deep._replace(findings=(*kept, *fresh.values()))
