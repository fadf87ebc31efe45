"""The statements of some expanded text, and which conditions and loops govern each.

Two texts have equal outlines if they differ only in braces that change nothing. The outline is read from tokens, and
not from the repaired tree, because the repair guesses what an unseen macro means and a proof must not. Here such a
macro governs whatever follows it without a semicolon between.
"""

from collections.abc import Iterator, Sequence

from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.patterns import regex

SUBJECT = "@"
"""Marks the statement next to which another is added. It may stand before that statement or inside it."""
ADDED = "__cuda_lsp_added"
"""Stands for the added statement, without its semicolon."""

Statement = tuple["str | Outline", ...]
"""Tokens, with an outline in the place of each body."""
Outline = list[Statement]

_TOKEN = regex(r"\w+|::|\S")
_HEADS = frozenset(["if", "for", "while", "switch", "catch"])
_BREAKS = frozenset(["return", "break", "continue", "goto", "throw", "case", "default", ":"])
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_MARKS = frozenset([*"()[]{};:", ""])
"""The tokens at which a run of plain ones ends."""
_ONCE = (("while", "(", "0", ")", ";"), ("while", "(", "false", ")", ";"))


@query
def outline(_: Project, text: str) -> Outline:
    """The text need not be whole: a bracket that is left open closes at the end.

    It is kept, since a keystroke leaves the text around most of a function's launches as it was.
    """
    return _Reader(_TOKEN.findall(text)).statements("")


def without_added(statements: Outline) -> Outline:
    return [
        tuple([part if isinstance(part, str) else without_added(part) for part in statement])
        for statement in statements
        if statement != (ADDED,)
    ]


def placements(statements: Outline, before: bool) -> Iterator[bool]:
    """For each added statement, whether it runs exactly when a subject does, and on the right side of it."""
    for index, statement in enumerate(statements):
        if statement == (ADDED,):
            neighbours = statements[index + 1 :] if before else statements[:index][::-1]
            nearest = next((other for other in neighbours if SUBJECT in other or other[0] in _BREAKS), ())
            yield SUBJECT in nearest and _always_reaches_subject(nearest) and (before or nearest[0] not in _BREAKS)
        for part in statement:
            if not isinstance(part, str):
                yield from placements(part, before)


def _always_reaches_subject(statement: Statement) -> bool:
    leading = "".join(part for part in statement[: statement.index(SUBJECT)] if isinstance(part, str))
    return not any(operator in leading for operator in ("?", "&&", "||"))


class _Reader:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = [*tokens, ""]
        self._at = 0

    def _peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        return self._tokens[at] if at < len(self._tokens) else ""

    def _take(self) -> str:
        self._at += 1
        return self._peek(-1)

    def _part(self) -> Sequence[str | Outline]:
        """A group in brackets, or the next token and the plain ones after it."""
        tokens, start = self._tokens, self._at
        if tokens[start] in _CLOSERS:
            return self._group()
        end = start + 1
        while tokens[end] not in _MARKS:
            end += 1
        self._at = end
        return tokens[start:end]

    def statements(self, closer: str) -> Outline:
        found: Outline = []
        while self._peek() not in (closer, ""):
            found += [(self._take(),)] if self._peek() in ")]}" else self._statement()
        return found

    def _statement(self) -> Outline:
        """A block gives its statements, and an empty statement gives none."""
        token = self._peek()
        if token in ")]}":
            return []
        if token == SUBJECT:
            self._take()
            inner = self._statement()
            return [*inner[:-1], (SUBJECT, *inner[-1])] if inner else []
        if token == ";":
            self._take()
            return [(token,)] if self._peek() == "else" else []  # It parts the `else` from its `if`.
        if token == "{":
            self._take()
            inner = self.statements("}")
            return inner if self._take() else [(token, inner)]
        if token in _HEADS or token in ("else", "try"):
            return [self._governed()]
        if token == "do":
            return self._do()
        if token == "case" or (token.isidentifier() and self._peek(1) == ":"):
            return [(":", *self._until(":")), *self._statement()]
        return self._simple()

    def _governed(self) -> Statement:
        head: list[str | Outline] = [self._take()]
        if head[0] in _HEADS:
            head += [self._take()] if self._peek() == "constexpr" else []
            head += self._group() if self._peek() == "(" else []
        head.append(self._statement())
        if head[0] == "if" and self._peek() == "else":
            head += [self._take(), self._statement()]
        return tuple(head)

    def _do(self) -> Outline:
        self._take()
        body = self._statement()
        if tuple(self._tokens[self._at : self._at + 5]) in _ONCE:
            self._at += 5
            return body
        return [("do", body, *self._until(";"))]

    def _simple(self) -> Outline:
        first = self._take() if self._peek().isidentifier() else ""
        is_called = first not in _BREAKS and first != "" and self._peek() == "("
        head = [first, *self._group()] if is_called else [first] if first else []
        following = self._peek()
        starts = following.isidentifier() or following in ("{", "::") or (following == SUBJECT and self._peek(1) != "<")
        if starts and (is_called or (is_macro_name(first) and following != "::")):
            return [(*head, self._statement())]
        parts = (*head, *self._until(";"))
        if first == "return" and SUBJECT in parts and parts[parts.index(SUBJECT) + 1 :][:1] == ("<",):
            return [parts[1:], (first,)]  # A launch has no value to return.
        return [parts] if parts else []

    def _until(self, end: str) -> list[str | Outline]:
        """Up to a token that is in no bracket, which is skipped."""
        parts: list[str | Outline] = []
        while (token := self._peek()) != end and token not in ")]}":
            parts += self._part()
        self._at += token == end
        return parts

    def _group(self) -> list[str | Outline]:
        """Statements in brackets are a lambda's body, a macro's argument, or the head of a `for`."""
        is_for = self._peek(-1) in ("for", "if", "switch", "constexpr")
        opener = self._take()
        if not is_for and self._holds_statements():
            return [opener, self.statements(_CLOSERS[opener]), self._take()]
        parts: list[str | Outline] = [opener]
        while self._peek() not in ")]}":
            parts += self._part()
        return [*parts, self._take()]

    def _holds_statements(self) -> bool:
        """Whether a semicolon comes before the bracket that was just opened closes, and in no other parentheses."""
        depth = parentheses = 0
        in_braces = self._peek(-1) == "{"
        for at in range(self._at, len(self._tokens)):
            if (token := self._tokens[at]) not in _MARKS:
                continue
            depth += (token in _CLOSERS) - (token in ")]}")
            parentheses += (token == "(") - (token == ")")
            if depth < 0:
                break
            if token == ";" and (depth == 0 or (in_braces and parentheses == 0)):
                return True
        return False
