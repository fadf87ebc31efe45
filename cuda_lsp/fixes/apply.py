"""Turns findings' fixes into new text."""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Sequence

from cuda_lsp.api.known import DIALECT
from cuda_lsp.findings import Edit, Finding, Fix
from cuda_lsp.syntax.validity import syntax_errors

MAX_ROUNDS = 50

Read = Callable[[str], bytes | None]


def fix_until_stable(
    path: str, check: Callable[[str], Sequence[Finding]], read: Read, write: Callable[[str, bytes], None], unsafe: bool
) -> None:
    """Check a file and fix it, again and again until nothing changes. `read` and `check` must see what was written."""
    for _ in range(MAX_ROUNDS):
        changed = apply_fixes(first_fixes(check(path), unsafe), read)
        if not changed:
            return
        for edited, data in changed.items():
            write(edited, data)


def first_fixes(findings: Iterable[Finding], unsafe: bool) -> list[Fix]:
    return [finding.fixes[0] for finding in findings if finding.fixes and (unsafe or finding.fixes[0].safe)]


def apply_fixes(fixes: Sequence[Fix], read: Read) -> dict[str, bytes]:
    """One round: the new text of each file that changes. A fix is applied whole or not at all."""
    texts = {path: data for path in {e.path for fix in fixes for e in fix.edits} if (data := read(path)) is not None}
    fitting = [
        fix for fix in fixes if all(e.path in texts and e.start <= e.end <= len(texts[e.path]) for e in fix.edits)
    ]
    errors: dict[str, int] = {}

    def harmless(candidates: Sequence[Fix]) -> bool:
        for path, data in _apply(candidates, texts).items():
            if (after := syntax_errors(data, DIALECT)) and path not in errors:
                errors[path] = syntax_errors(texts[path], DIALECT)
            if after > errors.get(path, 0):
                return False
        return True

    # Nearly always all are harmless, which takes one parse to learn. A bad one is found by halving.
    kept: list[Fix] = []
    pending = [fitting]
    while pending:
        group = pending.pop()
        if harmless([*kept, *group]):
            kept += group
        elif len(group) > 1:
            pending += [group[len(group) // 2 :], group[: len(group) // 2]]
    return _apply(kept, texts)


def apply_edits(data: bytes, edits: Iterable[Edit]) -> bytes:
    """The edits must not overlap. Insertions at one offset keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [data[done : edit.start], edit.text.encode()]
        done = edit.end
    return b"".join([*pieces, data[done:]])


def merge(fixes: Iterable[Fix]) -> dict[str, list[Edit]]:
    """Each file's edits. Equal fixes count once, and so do equal includes and helpers.

    A fix is proved against the old text only. So one that touches the stretch from an earlier one's first edit to its
    last waits for the next round, in which it is worked out anew.
    """
    edits: dict[str, list[Edit]] = {}
    spans: dict[str, list[tuple[int, int]]] = {}
    shared: set[Edit] = set()
    for fix in fixes:
        support = [edit for edit in fix.edits if _is_support(edit)]
        own = [edit for edit in fix.edits if edit not in support]
        stretches = {path: _stretch([edit for edit in own if edit.path == path]) for path in {e.path for e in own}}
        if any(_touches(stretch, spans.get(path, [])) for path, stretch in stretches.items()):
            continue
        for edit in (*(edit for edit in support if edit not in shared), *own):
            edits.setdefault(edit.path, []).append(edit)
        shared.update(support)
        for path, stretch in stretches.items():
            insort(spans.setdefault(path, []), stretch)
    return edits


def _is_support(edit: Edit) -> bool:
    """Whether an edit inserts whole lines, as an include or a helper does. It then depends on no other edit."""
    return edit.start == edit.end and edit.text.endswith(("\n", "\r"))


def _stretch(edits: list[Edit]) -> tuple[int, int]:
    return min(edit.start for edit in edits), max(edit.end for edit in edits)


def _touches(stretch: tuple[int, int], spans: list[tuple[int, int]]) -> bool:
    index = bisect_left(spans, stretch)
    return any(start <= stretch[1] and stretch[0] <= end for start, end in spans[max(index - 1, 0) : index + 1])


def _apply(fixes: Sequence[Fix], texts: dict[str, bytes]) -> dict[str, bytes]:
    edited = {path: apply_edits(texts[path], edits) for path, edits in merge(fixes).items()}
    return {path: data for path, data in edited.items() if data != texts[path]}
