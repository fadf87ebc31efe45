"""Adds a statement next to another, in the style of the lines around it."""

from collections.abc import Iterator

from cuda_lsp.fixes.proposals import Addition, Proposal, Replacement, insertion
from cuda_lsp.fixes.reread import is_one_statement, keeps_structure
from cuda_lsp.fixes.style import (
    has_braces_on_own_lines,
    indent_at,
    line_end,
    line_start,
    newline_of,
)
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import opening_of
from cuda_lsp.syntax.heads import word_start
from cuda_lsp.syntax.source import Directive, Place


def statement_fix(
    cx: Context, title: str, safe: bool, node: nodes.Node, statement: str, before: bool = False
) -> tuple[Proposal, ...]:
    """The fix that adds a statement next to the one that is or holds a node, if an edit is proved to do that."""
    holder = node if isinstance(node, nodes.Statement) else node.enclosing(nodes.Statement)
    if holder is None:
        return ()
    spelled = cx.unit.spelled(node)
    place = cx.unit.place(holder)
    if cx.function.body and place == cx.unit.place(cx.function.body):
        return ()  # One use of a macro stands for the whole function, and what goes beside it is outside.
    addition = Addition(statement, spelled or place, before)
    edits = place_statement(cx.project, place, addition, may_enclose=not isinstance(holder, nodes.Declare))
    return (Proposal(title, safe, edits, addition),) if edits else ()


def place_statement(
    project: Project, place: Place, addition: Addition, may_enclose: bool = True
) -> tuple[Replacement, ...]:
    """The least edit of the statement at a place that reads as intended afterwards; empty if there is none.

    Braces around a declaration would end its scope, so one is given `may_enclose=False`.
    """
    site = _Site(project, place)
    ways = map(tuple, site.ways(addition, may_enclose) if site.is_statement else ())
    return next((edits for edits in ways if keeps_structure(project, edits, addition)), ())


def wrap_statement(project: Project, place: Place, call: Replacement, is_seen: bool) -> tuple[Replacement, ...]:
    """The edits that put a macro's call in the place of a statement's expression, with braces if it needs them.

    Unless the macro `is_seen`, it may stand for anything, and so a bare body gets braces in any case.
    """
    site = _Site(project, place)
    plain = (call,)
    if (is_seen or keeps_structure(project, *site.probe())) and is_one_statement(project, plain, call):
        return plain
    enclosed = tuple(site.wrapped([call], []))
    return enclosed if site.is_statement and is_one_statement(project, enclosed, call) else ()


class _Site:
    """A statement as it is spelled, in a function or in a macro's definition."""

    def __init__(self, project: Project, place: Place) -> None:
        self._anchor = anchor = place.anchor
        self._source = anchor.source
        self._code = anchor.source.code
        self._newline = newline_of(project, anchor.source)
        self._brace_on_own_line = has_braces_on_own_lines(project, anchor)
        self._macro = anchor.macro if isinstance(anchor, Directive) else None
        self._floor = anchor.start + (self._macro.offset if self._macro else 0)
        self.start, self.end = place.start, place.end
        following = self._next_token(self.end)
        if self._code[self.end - 1] != ";" and following < anchor.end and self._code[following] == ";":
            self.end = following + 1
        self._before = self._previous_token_end(self.start)
        self._ends_macro = self._macro is not None and self._next_token(self.end) >= anchor.end

    def _next_token(self, at: int) -> int:
        while at < self._anchor.end and self._code[at] in " \t\n\\":
            at += 1
        return at

    def _previous_token_end(self, at: int) -> int:
        """Skips white space backwards. In a function it also skips directives, and the arms before an `#else`."""
        while True:
            while at > self._floor and self._code[at - 1] in " \t\n\\":
                at -= 1
            start = self._code.rfind("\n", 0, at) + 1
            while self._code[max(0, start - 5) : max(0, start - 1)].rstrip(" ").endswith("\\") and not self._macro:
                start = self._code.rfind("\n", 0, start - 1) + 1
            if self._macro or at <= self._floor or not self._code[start:at].lstrip().startswith("#"):
                return at
            line = self._source.directive_before(at - 1)
            if line and line.start >= start and line.kind.startswith("el"):
                start = max(self._floor, line.first_arm.start)
            at = start

    @property
    def _keyword(self) -> str:
        """The word before it, or before the parentheses before it."""
        end = self._before
        if self._code[end - 1] == ")":
            end = self._previous_token_end(max(self._floor, opening_of(self._code, end - 1)))
        return self._code[word_start(self._code, end) : end]

    @property
    def is_statement(self) -> bool:
        """Whether the text is a statement, and not an operand or a macro's argument without its own semicolon."""
        starts = self._before <= self._floor or self._code[self._before - 1] in ";{}:)" or self._keyword != ""
        starts = starts or (self._code[self._before - 1] in "(," and self._code[self.end - 1] == ";")
        at = self._next_token(self.end)
        following = self._code[at : min(at + 1, self._anchor.end)]
        ends = self._code[self.end - 1] in ";}" or self._ends_macro or following not in tuple("),.?:")
        return starts and ends and self._keyword != "return"

    def ways(self, addition: Addition, may_enclose: bool) -> Iterator[list[Replacement]]:
        """The edits that may add a statement: first without braces, and then with them."""
        statement, indent = addition.statement, indent_at(self._source, self.start)
        # A macro that is one statement stays one, for the sake of uses that are yet to be written.
        is_whole_macro = self._ends_macro and self._before <= self._floor
        if addition.before:
            plain = [self._insert(self.start, statement + (f"{self._break}{indent}" if self._starts_line else " "))]
            enclosed = self.wrapped(plain, [])
        elif self._ends_macro and self._code[self.end - 1] not in ";}":  # The macro's user supplies the last `;`.
            plain = [self._insert(self.end, f"; {statement.removesuffix(';')}")]
            enclosed = [self._insert(self.start, "do { "), self._insert(self.end, f"; {statement} }} while (0)")]
        else:
            plain, enclosed = [self._after([(indent, statement)])], self.wrapped([], [(indent, statement)])
        if not is_whole_macro:
            yield plain
        if may_enclose:
            yield enclosed

    def probe(self) -> tuple[tuple[Replacement, ...], Addition]:
        """An addition that needs no braces only if the statement stands directly in a block."""
        subject = self._insert(self.start, "").place
        return (self._insert(self.end, " probe();"),), Addition("probe();", subject)

    @property
    def _starts_line(self) -> bool:
        return not self._code[line_start(self._source, self.start) : self.start].strip()

    @property
    def _break(self) -> str:
        return (" \\" if self._macro else "") + self._newline

    def _insert(self, offset: int, text: str) -> Replacement:
        return insertion(self._anchor, offset, text)

    def wrapped(self, inside: list[Replacement], lines: list[tuple[str, str]]) -> list[Replacement]:
        """Give a bare body braces."""
        on_head_line = self._before > self._floor and "#" not in self._code[self._before : self.start]
        if not (self._starts_line and on_head_line):
            tail = "".join(f" {text}" for _, text in lines)
            return [self._insert(self.start, "{ "), *inside, self._insert(self.end, f"{tail} }}")]
        head = opening_of(self._code, self._before - 1) if self._code[self._before - 1] == ")" else self._before
        outer = indent_at(self._source, head)
        opening = f"{self._break}{outer}{{" if self._brace_on_own_line else " {"
        at = line_end(self._source, self._before) if self._brace_on_own_line and not self._macro else self._before
        return [self._insert(at, opening), *inside, self._after([*lines, (outer, "}")])]

    def _after(self, lines: list[tuple[str, str]]) -> Replacement:
        end = line_end(self._source, self.end)
        rest = self._code[self.end : end].strip()
        ends_argument = rest.startswith(")") and not self._macro
        if self._starts_line and (ends_argument or (self._macro and not rest)):
            return self._insert(self.end, "".join(f"{self._break}{indent}{text}" for indent, text in lines))
        if rest not in ("", "\\") or not self._starts_line:
            return self._insert(self.end, "".join(f" {text}" for _, text in lines))
        column = end - line_start(self._source, end) - 1
        written = [f"{indent}{text} ".ljust(column) + "\\" if rest else indent + text for indent, text in lines]
        return self._insert(end, "".join(self._newline + line for line in written))
