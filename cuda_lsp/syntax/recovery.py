"""Parses repaired text, and where that fails, gives up on as little of it as possible."""

from itertools import islice

from cuda_lsp.syntax.brackets import closing, is_balanced, opening_of, skip_space
from cuda_lsp.syntax.parser import Parsed, Tree, errors
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.repair import Repaired, overwritten

_ROUNDS = 4
_ERRORS_PER_ROUND = 300
_LONGEST_HOLE = 10_000
_LEADING = regex(
    r"\s*(?:(?:if|for|while|switch)\b\s*(?:constexpr\s*)?(?=\()|(?:else|do)\b|(?:case\b[^;]*?|default\s*)(?<!:):(?!:))"
)
_BRACKET_OR_END = regex(r"[;(){}\[]")


def parse_recovering(repaired: Repaired, body: int) -> tuple[Repaired, Tree, bool]:
    """Also tells whether it parsed as it was. Statements from `body` on that do not parse become holes."""
    parsed = Parsed(repaired.text)
    clean = not parsed.root.has_error
    for _ in range(_ROUNDS):
        found = islice(errors(parsed.root), _ERRORS_PER_ROUND)
        places = [_culprit(error) for error in found if error.end_byte > body]
        holes = dict(hole for at in places if at > body and (hole := _hole_around(repaired, at, body)))
        if not holes.items() - repaired.holes.items():
            break
        repaired.holes.update(holes)
        repaired = repaired._replace(
            text=overwritten(repaired.text, [_patch(repaired.text, *h) for h in holes.items()])
        )
        parsed.overwrite(repaired.text, holes.items())
    return repaired, parsed.root, clean


def _patch(code: str, start: int, end: int) -> tuple[int, int, str]:
    is_for_head = code.count(";", start, end) == 2 and code[end] == ")" and end - start > 2
    return start, end, "_;;" if is_for_head else "_"


def _culprit(error: Tree) -> int:
    return error.start_byte - 1 if error.is_missing else error.start_byte


def _hole_around(repaired: Repaired, at: int, body: int) -> tuple[int, int] | None:
    """The statement, or the condition, around an offset; if that holds a launch or a block, one pair of parentheses."""
    code = repaired.text
    start, group = at, None
    while start > body and (char := code[start - 1]) not in ";{}":
        if at - start > _LONGEST_HOLE:
            return None
        start = opening_of(code, start - 1) if char == ")" else start - 1
        if char == "(" and group is None:
            group = start + 1, closing(code, start) - 1
    while leading := _LEADING.match(code, start):
        start = leading.end()
        if code.startswith("(", start):
            close = closing(code, start)
            if at < close:
                return _if_expendable(repaired, start + 1, close - 1)
            start = close
    start = end = skip_space(code, max(start, body + 1))
    while end > 0 and (found := _BRACKET_OR_END.search(code, end)) and found[0] in "({[":
        end = closing(code, found.start())
    whole = _if_expendable(repaired, start, found.start()) if end > 0 and found and found[0] == ";" else None
    return whole or (_if_expendable(repaired, *group) if group else None)


def _if_expendable(repaired: Repaired, start: int, end: int) -> tuple[int, int] | None:
    text = repaired.text[start:end]
    keeps_meaning = "{" not in text or ";" not in text
    if not (text.strip() and keeps_meaning and is_balanced(text)) or text.startswith(("return", "throw")):
        return None
    return None if any(start <= launch < end for launch in repaired.launches) else (start, end)
