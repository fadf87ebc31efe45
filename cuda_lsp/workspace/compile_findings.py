"""Puts nvcc's messages on the code that they are about."""

import os
from collections.abc import Iterable, Sequence

from cuda_lsp.engine.kernels import kernels_in
from cuda_lsp.engine.suppression import apply_suppressions
from cuda_lsp.findings import Finding, Related
from cuda_lsp.project.project import Project
from cuda_lsp.rules.compile.from_nvcc import MISSING_HEADER, NVCC_ERROR, NVCC_WARNING
from cuda_lsp.rules.rule import Rule
from cuda_lsp.settings import Settings
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Source
from cuda_lsp.syntax.text import LineIndex
from cuda_lsp.workspace.missing_headers import mistake_in_include
from cuda_lsp.workspace.nvcc_messages import Message
from cuda_lsp.workspace.workspace import Workspace

_TOKEN = regex(r"\w+|\S")
_QUOTED_NAME = regex(r'"(?:[^"(]*(?:::| ))?(\w+)[^"]*"')
_ECHO = " is undefined in device code"
"""The front end says this after each error about a host function or variable on the device."""

_Span = tuple[int, int]


def message_findings(workspace: Workspace, path: str, messages: Sequence[Message]) -> list[Finding]:
    """The findings in a file, whose text must be what was compiled. A header's errors stand on the way to it."""
    project = workspace.project(path)
    if not messages or (source := project.source(path)) is None:
        return []
    placer = _Placer(project, source)
    causes = {(each.path, each.line) for each in messages if each.severity == "error" and _ECHO not in each.text}
    found: dict[object, Finding] = {}
    for message in messages:
        is_echo = _ECHO in message.text and (message.path, message.line) in causes
        if not is_echo and (finding := placer.finding(message)):
            # Of the errors elsewhere that one line leads to, the first will do.
            found.setdefault((finding.start, finding.rule, "" if finding.related else finding.message), finding)
    return as_configured(sorted(found.values(), key=lambda each: each.start), source, workspace.settings(path))


def as_configured(findings: Iterable[Finding], source: Source, settings: Settings) -> list[Finding]:
    """Applies the selection of rules, their severities and the suppression comments, as the engine does to its own."""
    wanted = [
        each._replace(severity=settings.severity.get(each.rule, each.severity))
        for each in findings
        if settings.rules is None or each.rule in settings.rules
    ]
    return apply_suppressions(source.path, source.data, wanted, frozenset())


class _Placer:
    def __init__(self, project: Project, source: Source) -> None:
        self._project = project
        self._source = source
        self._real_path = os.path.realpath(source.path)

    def finding(self, message: Message) -> Finding | None:
        rule, text = self._wording(message)
        if message.path == self._real_path:
            return self._at(_span_of(message, self._source), rule, text)
        if message.severity == "warning":
            return None
        if not message.path:
            return self._at(self._kernel_span(message.kernel), rule, f"ptxas: {text}")
        header = self._project.source(self._known_as(message.path))
        related = (Related(header.path, *_span_of(message, header), "nvcc reports it here"),) if header else ()
        text = f"in {os.path.basename(message.path)}:{message.line}: {text}"
        return self._at(self._way_to(message), rule, text)._replace(related=related)

    def _wording(self, message: Message) -> tuple[Rule, str]:
        if not (name := message.missing_header):
            return NVCC_ERROR if message.severity == "error" else NVCC_WARNING, message.text
        if mistake := mistake_in_include(self._project, self._known_as(message.path), name):
            return NVCC_ERROR, mistake
        return MISSING_HEADER, (
            f"nvcc cannot find `{name}`, so this file was not compiled; "
            "if its library is installed, add the folder to `include-paths`"
        )

    def _known_as(self, real_path: str) -> str:
        """The project's own name for a file, which may lead through a link."""
        files = (self._source, *self._project.includes(self._source).closure(self._source))
        namesakes = (each.path for each in files if os.path.basename(each.path) == os.path.basename(real_path))
        return next((path for path in namesakes if os.path.realpath(path) == real_path), real_path)

    def _way_to(self, message: Message) -> _Span:
        """The instantiation or the `#include` in this file that leads to a message; failing both, its first line."""
        source = self._source
        if step := next((step for step in message.trail if step.path == self._real_path), None):
            return _line_span(source, step.line)
        includes = {header.path: line for header, line in self._project.includes(source).closure(source).items()}
        for path in (message.path, *(step.path for step in message.trail)):
            if (line := includes.get(self._known_as(path))) and line.start >= 0:
                return _line_span(source, LineIndex(source.data).position(line.start)[0] + 1)
        return _line_span(source, 1)

    def _kernel_span(self, name: str) -> _Span:
        places = [each.name_place for each in kernels_in(self._project, self._source) if each.qualified == name]
        return (places[0].start, places[0].end) if places else _line_span(self._source, 1)

    def _at(self, span: _Span, rule: Rule, text: str) -> Finding:
        piece = self._source.piece_at(span[0])
        function = "::".join((*piece.owners, piece.head.name)) if piece and piece.kind == "function" else ""
        return Finding(self._source.path, *span, rule.name, rule.severity, text, function=function)


def _line_span(source: Source, line: int) -> _Span:
    """The code of a line, without the spaces and comments around it."""
    lines = LineIndex(source.data)
    start, end = lines.offset(line - 1, 0), lines.offset(line - 1, len(source.data))
    code = source.code[start:end]
    return (end - len(code.lstrip()), start + len(code.rstrip())) if code.strip() else (start, end)


def _span_of(message: Message, source: Source) -> _Span:
    """The token under the caret, or else a name that the message quotes, or else the line.

    The caret's column is of no use, since the front end shows the line with its macros expanded.
    """
    start, end = _line_span(source, message.line)
    written = list(_TOKEN.finditer(source.code, start, end))
    shown = list(_TOKEN.finditer(message.excerpt))
    if marked := next((token for token in shown if token.start() == message.caret), None):
        twins = [token for token in shown if token[0] == marked[0]]
        found = [token for token in written if token[0] == marked[0]]
        if len(found) == len(twins):
            return found[twins.index(marked)].span()
    names = _QUOTED_NAME.findall(message.text)[:1]
    return next((token.span() for token in written if token[0] in names), (start, end))
