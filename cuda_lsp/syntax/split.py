"""Splits masked text into declarations, so that each can be parsed alone and an unclosed brace spoils only its own."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cuda_lsp.syntax import limits
from cuda_lsp.syntax.brackets import previous_token_end
from cuda_lsp.syntax.heads import Head, read_head
from cuda_lsp.syntax.lexer import DIRECTIVE, directives
from cuda_lsp.syntax.patterns import regex

_GAP = regex(r"(?:[\s;\\]++|(?:public|private|protected)\s*:(?!:))*+")
_NOT_A_FUNCTION = regex(r"\b(?:namespace|struct|class|union|enum|extern)\b|=")
_LINKAGE = regex(r'extern\s*"[ ]*"\s*\Z')
_INITIALIZERS = regex(r"\)\s*(?:noexcept\s*)?:(?!:)")
_DECLARATORS = regex(r"(?:[\w\s*,\[\]]|\(+[\w\s(,]*\)+){0,300}+;")
_DEFINITION = regex(
    r"""template\s*<|__global__|namespace\s+[\w:]*\s*\{
      | (?!(?:else|return|case|do|default|new)\b)(?:[\w:<>,*&]++\s++){1,12}[*&]*+
        (?!(?:if|for|while|switch|catch|constexpr)\b)(?![A-Z_0-9]+\b)[\w:~<>]++\s*+\([^;{}]{0,4000}\)\s*(?:const\s*)?\{
    """,
    re.VERBOSE,
)


class Scope(NamedTuple):
    """A namespace, or a block such as `extern "C" {` that has no name."""

    names: tuple[str, ...] = ()
    parent: "Scope | None" = None
    depth: int = 0


class Segment(NamedTuple):
    start: int
    end: int
    kind: str
    """`function` (a definition), `record`, or `other`."""
    scope: Scope
    body: int = -1
    """The offset of a function's or a record's opening brace."""
    members: "tuple[Segment, ...]" = ()
    tail: int = -1
    """The offset after a record's closing brace."""


GLOBAL = Scope()


def split(code: str, at: int = 0, scope: Scope = GLOBAL) -> Iterator[Segment]:
    """The declarations from `at` on. Each depends only on the text from its start to the next one's opening brace."""
    while (at := _skip_gap(code, at)) < len(code):
        if code[at] == "}":
            scope, at = scope.parent or scope, at + 1
            continue
        segment = _declaration(code, at, scope, scope.depth)
        at = segment.end
        if segment.kind == "namespace":
            scope = segment.scope
        else:
            yield segment


def _skip_gap(code: str, at: int) -> int:
    while True:
        gap = _GAP.match(code, at)
        assert gap
        at = gap.end()
        if not (directive := DIRECTIVE.match(code, at)):
            return at
        at = _after_directive(code, directive, inside=False)


def _after_directive(code: str, directive: re.Match[str], inside: bool) -> int:
    """Skip `#if 0` arms; and inside a declaration all arms but the first, which alone decides where it ends."""
    name = directive[1]
    disabled = name == "if" and directive[2].strip() == "0"
    if not disabled and not (inside and name.startswith("el")):
        return directive.end()
    depth = 0
    for later in directives(code, directive.end()):
        name = later[1]
        if depth == 0 and (name == "endif" or (disabled and name.startswith("el"))):
            return later.end()
        depth += name.startswith("if") - (name == "endif")
    return len(code)


@lru_cache(maxsize=32)
def _landmarks(indent: int, characters: str) -> re.Pattern[str]:
    """Brackets, directives, and the starts of lines that are indented no deeper than the declaration itself."""
    return re.compile(rf"[{characters}#\n](?:(?<!\n)|[ \t]{{0,{indent}}}(?=[A-Za-z_]))")


def _declaration(code: str, start: int, scope: Scope, depth: int) -> Segment:
    if depth > limits.SCOPE_NESTING:
        raise limits.LimitExceeded(f"namespaces and classes nest deeper than {limits.SCOPE_NESTING} levels")
    before = code[max(0, start - 9) : start].rpartition("\n")[2]
    indent = len(before) & ~1 if before.isspace() and len(before) < 9 else 0
    landmarks = _landmarks(indent, ";{}()=")
    at, parentheses, conditions, assigned = start, 0, 0, False
    while found := landmarks.search(code, at):
        char, at = code[found.start()], found.end()
        if char == "(":
            parentheses += 1
        elif char == ")":
            parentheses = max(0, parentheses - 1)
        elif char == "\n":
            if (parentheses or assigned) and _DEFINITION.match(code, at):
                return Segment(start, found.start(), "other", scope)
        elif char == "#":
            directive = DIRECTIVE.match(code, found.start())
            assert directive
            if directive[1].startswith("el") and not conditions and not parentheses:
                return Segment(start, found.start(), "other", scope)
            conditions += directive[1].startswith("if")
            conditions -= conditions > 0 and directive[1].startswith(("el", "endif"))
            at = _after_directive(code, directive, inside=True)
        elif parentheses:
            continue
        elif char == "=":
            assigned = assigned or "template" not in code[start:at]
        elif char in ";}":
            return Segment(start, at - (char == "}"), "other", scope)
        elif segment := _with_body(code, start, found.start(), scope, depth, indent):
            return segment
        else:
            at, closed = _block_end(code, found.start(), indent)
            if not closed:
                return Segment(start, at, "other", scope)
    return Segment(start, len(code), "other", scope)


def _with_body(code: str, start: int, brace: int, scope: Scope, depth: int, indent: int) -> Segment | None:
    """The declaration whose body `brace` opens; None if it opens an initializer or an enum."""
    text = code[start:brace]
    head = read_head(text) if _NOT_A_FUNCTION.search(text) else Head("function" if "(" in text else "")
    if head.kind == "namespace" or _LINKAGE.search(text):
        names = (*scope.names, *head.qualifier, head.name) if head.kind == "namespace" and head.name else scope.names
        return Segment(start, brace + 1, "namespace", Scope(names, scope, depth + 1))
    if head.kind == "function":
        last = code[previous_token_end(code, brace) - 1]
        if (last.isalnum() or last in "_>") and _INITIALIZERS.search(text):
            return None
        return Segment(start, _block_end(code, brace, indent)[0], "function", scope, brace)
    if not head.kind:
        return None
    members, at = [], brace + 1
    while (at := _skip_gap(code, at)) < len(code) and code[at] != "}":
        members.append(_declaration(code, at, scope, depth + 1))
        at = members[-1].end
    tail = min(at + 1, len(code))
    declarators = _DECLARATORS.match(code, tail)
    return Segment(start, declarators.end() if declarators else tail, "record", scope, brace, tuple(members), tail)


def _block_end(code: str, brace: int, indent: int) -> tuple[int, bool]:
    """Where a block ends, and whether it was closed. An unclosed one ends where the next definition starts."""
    landmarks = _landmarks(indent, "{}")
    at, depth = brace, 0
    while found := landmarks.search(code, at):
        char, at = code[found.start()], found.end()
        if char == "{":
            depth += 1
        elif char == "}":
            depth -= 1
            if depth == 0:
                return at, True
        elif char == "#":
            directive = DIRECTIVE.match(code, found.start())
            assert directive
            at = _after_directive(code, directive, inside=True)
        elif _DEFINITION.match(code, at):
            return found.start(), False
    return len(code), False
