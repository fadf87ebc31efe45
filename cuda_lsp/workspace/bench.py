"""Gives the gate for fixes a workspace to try them in. Neither the disk nor any buffer is changed for good."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from cuda_lsp.api.known import DIALECT
from cuda_lsp.engine.suppression import UNUSED
from cuda_lsp.findings import Edit, Finding, Fix, Report
from cuda_lsp.fixes import gate
from cuda_lsp.fixes.apply import apply_edits, is_support, merge
from cuda_lsp.fixes.comparison import line_edits
from cuda_lsp.fixes.gate import Texts, Tried
from cuda_lsp.lints.launches import kernel_of, launches
from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.units import functions
from cuda_lsp.rules.compile import CERTAIN_RULES
from cuda_lsp.rules.kernel.manuals import OF_KERNELS
from cuda_lsp.rules.registry import FAULT_RULES, RULES, active_rules
from cuda_lsp.sema.calls import users_of
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.limits import LimitExceeded
from cuda_lsp.syntax.validity import syntax_errors
from cuda_lsp.workspace import texts
from cuda_lsp.workspace.languages import is_python
from cuda_lsp.workspace.workspace import Workspace

_MOST_NEIGHBOURS = 4
_MOST_USERS = 50
_GAP = "analysis-gap"
"""It tells of a call that we do not follow, which is no fault of the fix that wrote the call."""
_UNCOMPILABLE = frozenset(name for name in CERTAIN_RULES if RULES[name].severity == "error")


class Abandoned(Exception):
    """Nobody waits for the outcome of a trial any more."""


Choice = Callable[[texts.Texts, Sequence[Finding]], Sequence[Finding]]
"""Narrows down the findings that are to be fixed. It is given the texts that they lie in."""


class Change(NamedTuple):
    old: bytes
    """The text that was checked, which the file may have lost since."""
    new: bytes


def fixed(workspace: Workspace, paths: Iterable[str], unsafe: bool, choose: Choice | None = None) -> dict[str, Change]:
    """What becomes of each file that fixing `paths` changes."""
    # One file at a time, headers first, so that each sees the helpers that earlier fixes have defined.
    ordered = sorted(paths, key=lambda path: (is_source_file(path), path))
    with _bench(workspace, ordered) as bench:
        changed = gate.fixed(bench, ordered, bench.wanted(unsafe, choose))
        return {path: Change(bench.read({}, path) or b"", new) for path, new in changed.items()}


def fixed_alone(workspace: Workspace, path: str, findings: Sequence[Finding]) -> list[Edit]:
    """The edits for the safe fixes that hold if one buffer alone is saved. `findings` are those that it has now.

    They edit no other file, and lean on nothing that only another unsaved buffer has.
    """

    def within_the_file(_: texts.Texts, found: Sequence[Finding]) -> list[Finding]:
        return [each for each in found if each.fixes and all(edit.path == path for edit in each.fixes[0].edits)]

    with _bench(workspace, [path]) as bench, bench.alone(path):
        new = gate.fixed(bench, [path], bench.wanted(False, within_the_file)).get(path)
    if new is None:
        return []
    # The fixes' own edits are smaller than whole lines, and serve if they come to what has passed.
    old, own = workspace.texts.read(path), merge([f.fixes[0] for f in findings if f.fixes and f.fixes[0].safe])
    return own[path] if path in own and apply_edits(old, own[path]) == new else line_edits(path, old, new)


def offered(
    workspace: Workspace, findings: Sequence[Finding], is_unwanted: Callable[[], bool] = bool
) -> list[tuple[Tried, ...]]:
    """For each finding, the fixes that pass. Raises `Abandoned` once `is_unwanted` holds."""
    with _bench(workspace, {finding.path for finding in findings if finding.fixes}, is_unwanted) as bench:
        return gate.offered(bench, findings)


def harmless(workspace: Workspace, rewrites: Sequence[Fix], is_unwanted: Callable[[], bool] = bool) -> list[Tried]:
    """Like `offered`, for changes that answer no finding."""
    with _bench(workspace, {edit.path for fix in rewrites for edit in fix.edits}, is_unwanted) as bench:
        return gate.harmless(bench, rewrites)


@contextmanager
def _bench(user: Workspace, paths: Iterable[str], is_unwanted: Callable[[], bool] = bool) -> Iterator["_Bench"]:
    """The user's own workspace has most results at hand, and is used unless it leaves out a rule for faults."""
    is_narrow = not all(active_rules(user.settings(path)) >= FAULT_RULES for path in paths)
    bench = _Bench(user, user.with_rules(FAULT_RULES) if is_narrow else user, is_unwanted)
    try:
        yield bench
    finally:
        bench.show({})


class _Bench:
    def __init__(self, user: Workspace, workspace: Workspace, is_unwanted: Callable[[], bool]) -> None:
        self._user, self._workspace, self._is_unwanted = user, workspace, is_unwanted
        self._shown: Texts = {}
        self._buffers = dict(workspace.texts.buffers)
        self._originals: dict[str, bytes | None] = {}

    def show(self, new: Texts) -> None:
        for path in {*self._shown, *new} if new is not self._shown else ():
            self.read({}, path)
            self._workspace.set_buffer(path, new.get(path, self._buffers.get(path)))
        self._shown = new

    @contextmanager
    def alone(self, path: str) -> Iterator[None]:
        """Hides the other buffers. A script's fixes stay in its strings anyway, and a cell needs the other cells."""
        if is_python(path):
            yield
            return
        project = self._workspace.project(path)
        others = {other: self._buffers.pop(other) for other in list(self._buffers) if other != path}
        project.keep_fixes_in_file(True)
        try:
            for other in others:
                self._workspace.set_buffer(other, None)
            yield
        finally:
            for other, data in others.items():
                self._workspace.set_buffer(other, data)
            project.keep_fixes_in_file(False)

    def wanted(self, unsafe: bool, choose: Choice | None) -> gate.Wanted:
        def pick(new: Texts, found: Sequence[Finding]) -> list[Finding]:
            self.show(new)
            found = list(filter(self._is_shown_to_the_user, found))
            chosen = choose(self._workspace.texts, found) if choose and found else found
            return [each for each in chosen if each.fixes and (unsafe or each.fixes[0].safe)]

        return pick

    def _is_shown_to_the_user(self, finding: Finding) -> bool:
        if self._workspace is self._user:
            return True
        if finding.rule == UNUSED:  # A comment for a rule that only we run is none of our business.
            return any(each.message == finding.message for each in self._user.check(finding.path).findings)
        return finding.rule in active_rules(self._user.settings(finding.path))

    def read(self, new: Texts, path: str) -> bytes | None:
        if path not in self._originals:
            self._originals[path] = self._workspace.texts.get(path)
        return new.get(path, self._originals[path])

    def check(self, new: Texts, path: str) -> Report:
        self.show(new)
        with self._workspace.project(path).until(self._is_unwanted):
            return self._workspace.check(path)
        raise Abandoned

    def parses_worse(self, old: Texts, new: Texts, path: str) -> bool:
        """In a script, a fix that spoils a string may make a whole program vanish, and its finding with it."""
        after = self._syntax_errors(new, path)
        if not any(after) and not is_python(path):
            return False
        before = self._syntax_errors(old, path)
        return len(before) != len(after) or any(now > then for then, now in zip(before, after, strict=True))

    def _syntax_errors(self, new: Texts, path: str) -> list[int]:
        if not is_python(path):
            return [syntax_errors(self.read(new, path) or b"", DIALECT)]
        self.show(new)
        return [syntax_errors(each.data, DIALECT) for each in self._workspace.scripts.sheet(path).programs.values()]

    def neighbours(self, new: Texts, fix: Fix) -> list[str]:
        """A safe fix keeps what a function does, so only an unsafe one can harm its callers and its kernels."""
        self.show(new)
        edits = [edit for edit in fix.edits if not is_support(edit)]
        if notebook := next(filter(None, (self._workspace.texts.notebook_of(edit.path) for edit in edits)), None):
            return list(self._workspace.texts.cells[notebook])
        own = {edit.path for edit in edits}
        found = (path for edit in edits if not (fix.safe or is_python(edit.path)) for path in self._linked(edit))
        others = dict.fromkeys(path for path in found if path not in own)
        return list(islice(filter(self._workspace.wants, others), _MOST_NEIGHBOURS))

    def _linked(self, edit: Edit) -> Iterator[str]:
        """The files with the kernels that an edited function launches, and those with its users."""
        project = self._workspace.project(edit.path)
        with suppress(LimitExceeded):
            piece = source.piece_at(edit.start) if (source := project.source(edit.path)) else None
            for function in functions(project, piece) if piece else ():
                cx = Context(project, function)
                kernels = (kernel.function for each in launches(cx) if (kernel := kernel_of(cx, each)))
                users = islice(users_of(project, function.name, function), _MOST_USERS) if function.name else ()
                yield from (kernel.source.path for kernel in kernels)
                yield from (user.source.path for user in users if user.kind == "function")

    def needs_a_run(self, rule: str) -> bool:
        return RULES.get(rule) in OF_KERNELS

    def counts_against(self, cured: str, new: str, is_in_new_text: bool) -> bool:
        """Code that did not compile had no behaviour to keep, and its faults only come to light.

        Advice rests on counts, such as a file's share of checked calls, which a right fix elsewhere may tip over.
        """
        if cured in _UNCOMPILABLE:
            return new in _UNCOMPILABLE
        return (is_in_new_text and new != _GAP) or RULES[new].severity != "info"
