"""Bracket matching in masked text."""

from cuda_lsp.syntax.patterns import regex

_BRACKET = regex(r"[()\[\]{}]")
_ANGLE = regex(r"->|<<<?|[<>]=(?!\.)|[<>(;{}]")
_SEPARATOR = regex(r"<<<|[(){}\[\],<]")
_MACRO_SEPARATOR = regex(r"\((?:[^()]++|\([^()]*+\))*+\)|[(),]")
"""A whole group, if it nests little, or else one character."""
_NOT_BRACKETS = bytes(c for c in range(256) if c not in b"()[]{}")
_STRIDE = 64
"""White space is skipped so many characters at a time."""

Span = tuple[int, int]


def closing(code: str, opening: int) -> int:
    """The offset after the bracket that closes the one at `opening`, or -1."""
    if code[opening] == "(":
        return _closing_parenthesis(code, opening + 1)
    depth = 0
    for found in _BRACKET.finditer(code, opening):
        depth += 1 if found[0] in "([{" else -1
        if depth == 0:
            return found.end()
    return -1


def _closing_parenthesis(code: str, at: int) -> int:
    depth = 1
    while depth and (end := code.find(")", at) + 1):
        depth, at = depth + code.count("(", at, end) - 1, end
    return -1 if depth else at


def closing_angle(code: str, opening: int) -> int:
    """The offset after the `>` that closes the `<` at `opening`, or -1."""
    depth, at = 0, opening
    while found := _ANGLE.search(code, at):
        token, at = found[0], found.end()
        if token in "({":
            at = closing(code, found.start())
        if at < 0 or token in (";", "}", "<<<"):
            break
        depth += (token == "<") - (token == ">")
        if depth == 0:
            return at
    return -1


def opening_of(code: str, close: int) -> int:
    """The offset of the bracket, angle brackets included, that the one at `close` closes, or -1."""
    closer = code[close]
    opener = "([{<"[")]}>".index(closer)]
    if closer == ">":
        return _opening_angle(code, close)
    depth, at = 1, close
    while depth and (start := code.rfind(opener, 0, at)) >= 0:
        depth, at = depth + code.count(closer, start, at) - 1, start
    return -1 if depth else at


def _opening_angle(code: str, at: int) -> int:
    depth = 0
    while at >= 0 and (char := code[at]) != ";":
        at = opening_of(code, at) if char == ")" else at
        depth += (char == ">") - (char == "<")
        if depth == 0:
            return at
        at -= 1
    return -1


def is_balanced(code: str) -> bool:
    """Whether every bracket is closed by its own kind."""
    brackets = code.encode("latin-1").translate(None, _NOT_BRACKETS)
    for pair in (b"()", b"[]", b"()", b"{}"):  # This leaves few for the slow loop.
        brackets = brackets.replace(pair, b"")
    stack: list[int] = []
    for char in brackets:
        if char in b"([{":
            stack.append(char)
        elif not stack or char - stack.pop() not in (1, 2):  # Each closer follows its opener closely in ASCII.
            return False
    return not stack


def macro_arguments(code: str, opening: int) -> list[Span] | None:
    """The arguments after the `(` at `opening`, as the preprocessor splits them. None if it is never closed."""
    spans, depth, start = [], 1, opening + 1
    for found in _MACRO_SEPARATOR.finditer(code, start):
        char = found[0]
        depth += (char == "(") - (char == ")")
        if depth == 0 or (depth == 1 and char == ","):
            spans.append((start, found.start()))
            start = found.end()
            if depth == 0:
                return spans
    return None


def split_commas(code: str, start: int, end: int) -> list[Span]:
    """The parts between commas that are in no bracket, no template's arguments and no launch's chevrons."""
    spans, at = [], start
    while found := _SEPARATOR.search(code, at, end):
        char, at = found[0][-1], found.end()
        if char == ",":
            spans.append((start, found.start()))
            start = at
        elif char in "([{<":
            close = closing_angle(code, at - 1) if char == "<" else closing(code, found.start())
            if 0 < close <= end:
                at = close
    return [*spans, (start, end)]


def skip_space(code: str, at: int) -> int:
    """The first offset from `at` that holds no white space."""
    while code[at : at + 1].isspace():
        ahead = code[at : at + _STRIDE]
        at += len(ahead) - len(ahead.lstrip())
    return at


def previous_token_end(code: str, at: int) -> int:
    """The offset after the last character before `at` that is no white space."""
    while at > 0 and code[at - 1].isspace():
        start = at - _STRIDE if at > _STRIDE else 0
        at = start + len(code[start:at].rstrip())
    return at
