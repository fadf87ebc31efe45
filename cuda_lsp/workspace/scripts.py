"""Checks Python files and notebooks, by handing the engine each program in them as a file of its own."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from cuda_lsp import switches
from cuda_lsp.embedded import comments
from cuda_lsp.embedded.findings import in_script, is_certain
from cuda_lsp.embedded.program import Program
from cuda_lsp.engine.check import check_file, dependencies
from cuda_lsp.engine.shifts import Splice
from cuda_lsp.engine.staged import StagedCheck
from cuda_lsp.engine.suppression import UNUSED, apply_suppressions, suppression_edit
from cuda_lsp.findings import Edit, Finding, KernelVerdict, Report, distinct_kernels
from cuda_lsp.project.dependencies import Dependencies
from cuda_lsp.project.project import Project
from cuda_lsp.rules.registry import active_rules
from cuda_lsp.workspace.sheets import Sheet
from cuda_lsp.workspace.texts import Texts


class Scripts:
    """Each method takes the path of a script, or of an open cell."""

    def __init__(self, texts: Texts, project: Callable[[str], Project]) -> None:
        self._texts = texts
        self._project = project

    def sheet(self, path: str) -> Sheet:
        """Returns the script's sheet, which is made anew if its text has changed. Raises FileError."""
        texts = self._texts
        whole = texts.notebook_of(path) or path
        parts = [(part, texts.read(part)) for part in (texts.cells[whole] if whole != path else [path])]
        old = texts.sheets.get(whole)
        if old is None or old.parts != parts:
            new = texts.sheets[whole] = Sheet(whole, parts)
            project = self._project(path)
            for name in {*new.programs, *(old.programs if old else ())}:
                project.changed(name)
            for name, program in new.programs.items() if switches.dumping("embedded") else ():
                switches.dump("embedded", f"{name}:\n{program.data.decode(errors='replace')}")
        return texts.sheets[whole]

    def programs(self, path: str) -> dict[str, Program]:
        """Returns the programs that lie in a script or a cell, in whole or in part."""
        sheet = self.sheet(path)
        own = sheet.range_of(path)
        return {name: p for name, p in sheet.programs.items() if any(each.start in own for each in p.text.fragments)}

    def program_at(self, path: str, offset: int) -> tuple[str, int] | None:
        """The program that holds a place, and the offset in it."""
        place = self.sheet(path).range_of(path).start + offset
        offsets = ((name, program.offset(place)) for name, program in self.programs(path).items())
        return next(((name, at) for name, at in offsets if at is not None), None)

    def check(self, path: str) -> Report:
        return self.combined(path, {name: check_file(self._project(name), name) for name in self.programs(path)})

    def combined(self, path: str, reports: Mapping[str, Report], is_complete: bool = True) -> Report:
        """Joins the programs' reports, and applies Python's own suppression comments."""
        sheet = self.sheet(path)
        findings = self.findings(sheet, reports)
        names = ((sheet.programs[name].names, report) for name, report in reports.items())
        problems = tuple(dict.fromkeys(each.spelled(text) for each, report in names for text in report.problems))
        if b"cuda-lsp:" in sheet.data:
            settings = self._project(path).settings(path)
            shadow = comments.as_cpp(sheet.data, sheet.extraction)
            active = active_rules(settings) if is_complete and not problems else frozenset()
            findings = apply_suppressions(sheet.path, shadow, findings, active, severity=settings.severity.get(UNUSED))
        own = tuple(each for each in map(sheet.moved_finding, findings) if each.path == path)
        preconditions = sum(report.preconditions for report in reports.values() if path == sheet.path)
        return Report(own, problems, _kernels(sheet, reports, path), preconditions)

    def findings(self, sheet: Sheet, reports: Mapping[str, Report]) -> list[Finding]:
        """Moves the programs' findings into the script. A string that several of them share has each finding once."""
        found: dict[tuple[int, int, str], list[Finding]] = {}
        counts: Counter[tuple[int, int, str]] = Counter()
        for name, report in reports.items():
            own: dict[tuple[int, int, str], list[Finding]] = {}
            for each in self._certain(sheet, name, report):
                own.setdefault((each.start, each.end, each.rule), []).append(each)
            counts.update(own.keys())
            found = own | found

        def is_needed_elsewhere(key: tuple[int, int, str]) -> bool:
            """Whether this is a suppression comment that one program leaves unused, and another uses."""
            holders = (sheet.programs[name].offset(key[0]) is not None for name in reports)
            return key[2] == UNUSED and counts[key] < sum(holders)

        kept = [each for key in sorted(found) if not is_needed_elsewhere(key) for each in found[key]]
        return list({(*each[:4], each.message): each for each in reversed(kept)}.values())[::-1]

    def _certain(self, sheet: Sheet, name: str, report: Report) -> Iterator[Finding]:
        program, source = sheet.programs[name], self._project(name).source(name)

        def extent(offset: int) -> tuple[int, int] | None:
            piece = source.piece_at(offset) if source else None
            return (piece.start, piece.end) if piece else None

        for finding in report.findings:
            if is_certain(program, finding, extent):
                yield in_script(program, finding, sheet.path)

    def suppression(self, finding: Finding) -> Edit:
        """A comment in the string where one fits, and else one of Python's."""
        sheet = self.sheet(finding.path)
        if found := self.program_at(finding.path, finding.start):
            name, offset = found
            edit = suppression_edit(name, sheet.programs[name].data, finding._replace(start=offset))
            if moved := sheet.programs[name].edit(edit.start, edit.end, edit.text):
                return sheet.moved(Edit(sheet.path, *moved))
        place = sheet.range_of(finding.path).start + finding.start
        return sheet.moved(comments.comment_above(sheet.path, sheet.data, sheet.extraction, place, finding.rule))

    def dependencies(self, path: str) -> Dependencies:
        """What the last check read. No other file is searched for a program's words."""
        programs = self.programs(path)
        read = map(partial(dependencies, self._project(path)), programs)
        return Dependencies(frozenset({path}.union(*(each.files for each in read)) - programs.keys()), frozenset())


class StagedScriptCheck(StagedCheck):
    """The staged checks of a script's programs, as one."""

    def __init__(self, path: str, scripts: Scripts) -> None:
        super().__init__(path)
        self._scripts = scripts
        self._checks: dict[str, tuple[StagedCheck, bytes]] = {}
        """Each with the text that its findings fit."""

    def restart(self) -> None:
        super().restart()
        for check, _ in self._checks.values():
            check.restart()

    def report(self, project: Project) -> Report:
        reports = {check.path: check.report(project) for check in self._current()}
        self._gather()
        return self._scripts.combined(self.path, reports, self.is_complete)

    def step(self, project: Project) -> None:
        for check in [check for check in self._current() if not check.is_complete][:1]:
            check.step(project)
        self.is_complete = all(check.is_complete for check, _ in self._checks.values())
        self.edited_at = None

    def finish(self, project: Project) -> None:
        for check in self._current():
            check.finish(project)
        self._gather()

    def _current(self) -> Sequence[StagedCheck]:
        old, self._checks = self._checks, {}
        for name, program in self._scripts.programs(self.path).items():
            check, data = old.get(name) or (StagedCheck(name), program.data)
            if data != program.data:
                check.follow(Splice(name, 0, data, program.data).narrowed(), data)
            self._checks[name] = check, program.data
        return [check for check, _ in self._checks.values()]

    def _gather(self) -> None:
        sheet = self._scripts.sheet(self.path)
        found = self._scripts.findings(sheet, {name: check.deep for name, (check, _) in self._checks.items()})
        self.deep = Report(tuple(each for each in map(sheet.moved_finding, found) if each.path == self.path))
        self.is_complete = all(check.is_complete for check, _ in self._checks.values())


def _kernels(sheet: Sheet, reports: Mapping[str, Report], path: str) -> tuple[KernelVerdict, ...]:
    """The verdicts of the kernels in one part of a script. A string that several programs share has its own once."""
    places = (
        (each, sheet.spelled(name, each.start, each.start + 1)) for name in reports for each in reports[name].kernels
    )
    return distinct_kernels(each._replace(start=start) for each, (part, start, _) in places if part == path)
