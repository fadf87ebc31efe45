"""What a file does with the statuses of its allocations, copies and waits."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api import guesses, known, table
from cuda_lsp.lints.errors.call_effects import effect_of
from cuda_lsp.project.memo import summary
from cuda_lsp.project.project import Project, mentions_of_any
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.lexer import occurrences, words
from cuda_lsp.syntax.nodes import Block, Call, Evaluate, Name, Node
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor, Source
from cuda_lsp.syntax.spacing import character_after, code_before
from cuda_lsp.syntax.units import Unit

MAY_FAIL = table.spellings(
    lambda row: (
        row.is_cuda
        and bool(row.allocates or row.transfers or row.waits)
        and not (row.polls or row.has("released") or row.name.endswith("Reset"))
    )
)
"""The allocations, copies, fills and waits."""

_USUAL_SHARE = 3 / 4
_FEWEST = 3
_OPENS = regex(r"\s*\(")
_WRAPPER = regex(r"(?<![\w.>])((?:\w+::)*\w+)\s*\(\s*$")
_LOOK_BEHIND = 120
_KEYWORDS = frozenset("if while switch return assert sizeof void".split())


def _wrapper_before(code: str, at: int) -> str | None:
    found = _WRAPPER.search(code_before(code, at, _LOOK_BEHIND))
    return found[1] if found and found[1] not in _KEYWORDS else None


def wrapper_of(unit: Unit, call: Node) -> str | None:
    """The macro or function that a call is written inside of, as its only argument."""
    place = unit.spelled(call)
    if place is None or character_after(place.anchor.source.code, place.end) != ")":
        return None
    return _wrapper_before(place.anchor.source.code, place.start)


class _Tally(NamedTuple):
    calls: int
    bare: int
    wrappers: tuple[str, ...]


@summary
def _tally(_: Project, anchor: Anchor) -> _Tally:
    code = anchor.code
    starts = [at for at, name in occurrences(code, MAY_FAIL & words(code)) if _OPENS.match(code, at + len(name))]
    bare = sum(code_before(code, at, _LOOK_BEHIND).endswith((";", "{", "}", ")", "else")) for at in starts)
    return _Tally(len(starts), bare, tuple(filter(None, (_wrapper_before(code, at) for at in starts))))


@summary
def habit_of(project: Project, source: Source) -> str | None:
    """The check that a file uses most, if it looks at the statuses of most of its calls."""
    anchors = mentions_of_any(project, source, MAY_FAIL)
    tallies = [_tally(project, anchor) for anchor in sorted(anchors, key=lambda anchor: anchor.start)]
    total, bare = sum(each.calls for each in tallies), sum(each.bare for each in tallies)
    usual = Counter(name for each in tallies for name in each.wrappers).most_common(1)
    return usual[0][0] if usual and usual[0][1] >= _FEWEST and total - bare >= _USUAL_SHARE * total else None


def dropped(cx: Context) -> Iterator[Call]:
    """The calls that are statements by themselves, with no check of the last error just after them."""
    function = cx.function
    if function.space != "host" or function.is_destructor:
        return
    for call in function.calls:
        if call.name in MAY_FAIL and isinstance(call.callee, Name) and isinstance(call.parent, Evaluate):
            place = function.spelled_here(call)
            if place and not _wrapper_before(function.source.code, place.start) and not _is_picked_up(cx, call.parent):
                yield call


def _is_picked_up(cx: Context, statement: Node) -> bool:
    """Whether one of the next two statements reads the last error, which a failed call also sets."""
    block = statement.parent
    following = block.kids[block.kids.index(statement) + 1 :][:2] if isinstance(block, Block) else ()
    calls = [call for after in following for call in after.find(Call)]
    if any(call.name in known.LAST_ERROR or guesses.CHECKS_A_LAUNCH.search(call.name) for call in calls):
        return True
    return any(effect_of(cx, call, 1) == "handles" for call in calls)
