"""Takes the directives out of a declaration, and keeps the arms of its `#if`s that may be compiled.

Where arms that may each be live hold whole statements, they become `if (ARM) {...} else {...}`, and control flow sees
them all. Elsewhere one parse can hold only one, so the declaration has several variants.
"""

from collections.abc import Callable
from typing import NamedTuple

from cuda_lsp.syntax.brackets import is_balanced, previous_token_end
from cuda_lsp.syntax.lexer import DIRECTIVE, directives, spaces
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.rope import Rope
from cuda_lsp.syntax.source import Directive, Piece

ARM = "__cuda_lsp_arm"
UNROLL = "__cuda_lsp_unroll"
Liveness = Callable[[Directive], bool | None]
"""Whether an arm is the one compiled, given that its group is; None if that is not known."""

_WORTH_A_VARIANT = regex(r"<<|[Aa]ssert|ASSERT|[Ll]aunch|LAUNCH|LastError")
_UNROLL = regex(r"\s*unroll\b")
_ELSE = regex(r"\s*(?:else|catch)\b")


class Selection(NamedTuple):
    rope: Rope
    variants: int = 1
    partial: bool = False
    """Whether text that may be compiled was left out."""


class _Arm(NamedTuple):
    directive: Directive
    start: int
    end: int


def select(piece: Piece, live: Liveness, variant: int = 0) -> Selection:
    code = piece.code
    if piece.kind == "record":
        code = code[: piece.body + 1].ljust(piece.tail - 1) + code[piece.tail - 1 :]
    if "#" not in code:
        return Selection(Rope.counted(code))
    bare = DIRECTIVE.sub(spaces, code)
    kept, edits = bytearray(bare, "latin-1"), []
    dropped: list[tuple[int, int]] = []
    variants, partial = 1, False
    for arms, whole in _groups(piece):
        start = arms[0].start
        if start and any(a <= start < b for a, b in dropped):
            continue
        possible = [arm for arm in arms if live(arm.directive) is not False]
        certain = len(possible) == 1 and (not whole or live(possible[0].directive))
        if possible and not certain:
            if whole and piece.kind == "function" and start > piece.body and _hold_statements(bare, arms, possible):
                edits += _as_branches(possible, live)
            else:
                partial = True
                if any(_WORTH_A_VARIANT.search(bare, arm.start, arm.end) for arm in possible[1:]):
                    variants = max(variants, len(possible))
                possible = [possible[min(variant, len(possible) - 1)]]
        for arm in arms:
            if arm not in possible:
                kept[arm.start : arm.end] = b" " * (arm.end - arm.start)
                dropped.append((arm.start, arm.end))
    for pragma in directives(code):
        unroll = _UNROLL.match(pragma[2]) if pragma[1] == "pragma" else None
        if unroll and piece.kind == "function" and not any(a <= pragma.start() < b for a, b in dropped):
            start = pragma.start(2) + unroll.end()
            kept[start : pragma.end()] = code[start : pragma.end()].replace("\\", " ").encode("latin-1")
            kept[pragma.start()] = ord("(")
            edits += [(pragma.start(), pragma.start(), UNROLL), (pragma.end(), pragma.end(), ")")]
    return Selection(Rope.counted(kept.decode("latin-1")).edited(edits), variants, partial)


def _groups(piece: Piece) -> list[tuple[list[_Arm], bool]]:
    """The arms of each `#if`, outer groups first, and whether the group lies wholly inside the piece."""
    finished: list[tuple[list[_Arm], bool]] = []
    stack: list[list[_Arm]] = []
    for directive in piece.source.directives_in(piece.start, piece.end):
        start, end = directive.start - piece.start, directive.end - piece.start
        if directive.kind.startswith("if"):
            stack.append([_Arm(directive, end, piece.size)])
        elif directive.kind.startswith("e") and directive.previous:
            if not stack:
                stack.append([_Arm(directive.previous, 0, start)])
            stack[-1][-1] = stack[-1][-1]._replace(end=start)
            if directive.kind == "endif":
                arms = stack.pop()
                finished.append((arms, arms[0].start > 0))
            else:
                stack[-1].append(_Arm(directive, end, piece.size))
    return sorted([*finished, *((arms, False) for arms in stack)], key=lambda g: (g[0][0].start, -g[0][-1].end))


def _hold_statements(code: str, arms: list[_Arm], possible: list[_Arm]) -> bool:
    before = previous_token_end(code, arms[0].start)
    texts = [code[arm.start : arm.end].strip() for arm in possible]
    return (
        (code[before - 1] in ";{}:" or (code[before - 1] == ")" and _is_macro_statement(code, before)))
        and not _ELSE.match(code, arms[-1].end)
        and any(";" in text for text in texts)
        and all(not text or (text[-1] in ";})" and is_balanced(text) and not _ELSE.match(text)) for text in texts)
        and not any(text.endswith(")") and not _is_macro_statement(text, len(text)) for text in texts)
    )


def _is_macro_statement(code: str, end: int) -> bool:
    """Whether the line that ends at `end` is a macro call with no semicolon."""
    return code[code.rfind("\n", 0, end) + 1 : end].partition("(")[0].strip().isupper()


def _as_branches(arms: list[_Arm], live: Liveness) -> list[tuple[int, int, str]]:
    edits = []
    for index, arm in enumerate(arms):
        exhaustive = index > 0 and (arm.directive.kind == "else" or live(arm.directive))
        opening = ("else " if index else "") + ("{" if exhaustive else f"if({ARM}){{")
        edits += [(arm.start, arm.start, opening), (arm.end, arm.end, "}")]
    return edits
