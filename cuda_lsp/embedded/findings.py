"""Moves a program's findings into its script, without those that rest on what we had to make up."""

from bisect import bisect_left
from collections.abc import Callable

from cuda_lsp.embedded.program import Program
from cuda_lsp.findings import Edit, Finding, Fix, Related

Extent = Callable[[int], tuple[int, int] | None]
"""Gives the range of the declaration around an offset of the program."""

_LAUNCH_RULES = frozenset(
    "block-size-limit grid-size-limit launch-exceeds-bounds dynamic-shared-memory block-shape-mismatch incomplete-grid"
    " swapped-launch-arguments unbounded-launch-extent partial-warp kernel-argument".split()
)
"""The rules that apply to a call from Python. The library checks its result, and picks its stream and device."""
_RULES_DESPITE_HOLES = frozenset(
    "missing-barrier missing-warp-sync printf-format assert-side-effect assert-without-message block-size-limit"
    " grid-size-limit launch-bounds-limit launch-exceeds-bounds shared-memory-limit local-memory-limit kernel-argument"
    " parameter-size-limit launch-on-default-stream double-precision unused-suppression".split()
)
"""The rules that hold in a function with unknown statements, which may be a guard, an assignment or a check."""
_UNCHECKED, _GAP = "unchecked-launch", "analysis-gap"


def is_certain(program: Program, finding: Finding, extent: Extent) -> bool:
    first = program.fragment_at(finding.start)
    if finding.rule == _GAP:
        return first.kind != "prelude"
    if first.kind == "launcher" and finding.rule not in _LAUNCH_RULES:
        return False
    if first.kind in ("prelude", "statements") or (
        first.kind == "unknown" and first is program.fragment_at(finding.end - 1)
    ):
        return False
    if finding.rule in _RULES_DESPITE_HOLES or not (holes := program.unknown_statements):
        return True
    places = [finding.start, *(each.start for each in finding.related if each.path == finding.path)]
    ranges = [(at if finding.rule == _UNCHECKED else found[0], found[1]) for at in places if (found := extent(at))]
    return all(bisect_left(holes, start) == bisect_left(holes, end) for start, end in ranges)


def in_script(program: Program, finding: Finding, path: str) -> Finding:
    """Moves a finding from a program to the script at `path`, and puts the script's names into its message."""
    spelled = program.names.spelled

    def note(each: Related) -> Related | None:
        if each.path != finding.path:
            return each
        is_shown = program.fragment_at(each.start).kind != "prelude"
        return Related(path, *program.span(each.start, each.end), spelled(each.message)) if is_shown else None

    start, end = program.span(finding.start, finding.end)
    notes = dict.fromkeys(each for each in map(note, finding.related) if each)
    return finding._replace(
        path=path,
        start=start,
        end=end,
        message=spelled(finding.message),
        related=tuple(each for each in notes if each[:3] != (path, start, end)),
        fixes=tuple(filter(None, (_fix_in_script(program, fix, finding.path, path) for fix in finding.fixes))),
        function=spelled(finding.function),
        merged=tuple(program.span(at, at + 1)[0] for at in finding.merged),
    )


def _fix_in_script(program: Program, fix: Fix, own: str, path: str) -> Fix | None:
    """Moves a fix from the program at `own` to the script. None unless every edit fits into a string."""
    moved = [program.edit(edit.start, edit.end, edit.text) if edit.path == own else None for edit in fix.edits]
    edits = tuple(Edit(path, *edit) for edit in moved if edit)
    return Fix(program.names.spelled(fix.title), fix.safe, edits) if len(edits) == len(moved) else None
