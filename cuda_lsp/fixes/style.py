"""A file's habits: line ends, indentation and braces, and where its includes end."""

from typing import NamedTuple

from cuda_lsp.project.memo import query, summary
from cuda_lsp.project.project import Project
from cuda_lsp.project.traits import trait
from cuda_lsp.syntax.lexer import DIRECTIVE
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor, Directive, Source, first_from

_BRACE_BELOW = regex(r"(?m)^[ \t]+\{[ \t]*$")
_BRACE_BESIDE = regex(r"(?m)^[ \t].*[)e][ \t]*\{[ \t]*$")
_SPACE = regex(r"\s*")
_BLANK_LINE = regex(r"(?<=\n)[ \t\r]*\n")


@query
def has_braces_on_own_lines(_: Project, anchor: Anchor) -> bool:
    """Whether most blocks of a declaration open on a line of their own."""
    return len(_BRACE_BELOW.findall(anchor.code)) > len(_BRACE_BESIDE.findall(anchor.code))


@trait
def newline_of(source: Source) -> str:
    first = source.data.find(b"\n")
    if first < 0:
        return "\r" if b"\r" in source.data else "\n"
    return "\r\n" if source.data[first - 1 : first] == b"\r" else "\n"


def line_start(source: Source, offset: int) -> int:
    return max(source.data.rfind(b"\n", 0, offset), source.code.rfind("\n", 0, offset)) + 1


def line_end(source: Source, offset: int) -> int:
    """Returns the end of a line, after any comment that starts on it and before its line break."""
    end = source.code.find("\n", offset)
    return len(source.code) if end < 0 else end - (source.data[end - 1 : end + 1] == b"\r\n")


def indent_at(source: Source, offset: int) -> str:
    line = source.data[line_start(source, offset) : offset]
    return line[: len(line) - len(line.lstrip())].decode()


class Prelude(NamedTuple):
    end: int
    """The start of a line, before all code and in no `#if` but the include guard, where an include may go."""
    includes: tuple[Directive, ...]
    """The unconditional includes before `end`."""


@summary
def prelude(project: Project, source: Source) -> Prelude:
    project.read_text(source)
    return _prelude(source)


@trait
def leading_includes(source: Source) -> tuple[int, ...]:
    """The places of the prelude's includes among the file's directives."""
    return tuple([first_from(source.directives, line.start) for line in _prelude(source).includes])


def _prelude(source: Source) -> Prelude:
    guard = _include_guard(source)
    end, includes, at = _after_leading_comment(source), list[Directive](), 0
    conditional_include = False
    while (space := _SPACE.match(source.code, at)) and (line := DIRECTIVE.match(source.code, space.end())):
        at = line.end()
        directive = source.directive_before(line.start())
        at_top = source.arm_at(at) in (None, guard)
        is_guard = guard is not None and line[1] == "define" and directive is source.directives[1]
        if line[1] == "include" and directive:
            includes += [directive] if at_top else []
            conditional_include = not at_top
        if at_top and (line[1] == "include" or conditional_include or is_guard or line[2].strip() == "once"):
            end, conditional_include = min(at + 1, len(source.code)), False
    return Prelude(end, tuple(includes))


def _include_guard(source: Source) -> Directive | None:
    lines = source.directives
    if (
        len(lines) > 2
        and lines[0].kind.startswith("if")
        and lines[1].kind == "define"
        and lines[-1].previous is lines[0]
    ):
        return None if source.code[lines[-1].end :].strip() else lines[0]
    return None


def _after_leading_comment(source: Source) -> int:
    """A licence stays first; a comment that touches the first declaration stays with it."""
    space = _SPACE.match(source.code)
    gaps = _BLANK_LINE.finditer(source.code, 0, space.end() if space else 0)
    return max((gap.end() for gap in gaps if source.data[gap.start() : gap.end()].isspace()), default=0)
