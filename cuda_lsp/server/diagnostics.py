"""Findings as LSP diagnostics. The JSON is written directly, since this runs after each keystroke."""

import json
from collections.abc import Iterable
from functools import cache, lru_cache, partial

from cuda_lsp.findings import Finding, Related, Report, Severity
from cuda_lsp.rules.registry import RULES
from cuda_lsp.server.client import Client
from cuda_lsp.server.documents import Document, Documents
from cuda_lsp.server.manuals import manual_link
from cuda_lsp.server.text import DocumentText

SOURCE = "cuda-lsp"

_SEVERITIES = {"error": 1, "warning": 2, "info": 3}
_HINT = 4
_TOP = '{"start":{"line":0,"character":0},"end":{"line":0,"character":0}}'


class Encoder:
    def __init__(self, client: Client, documents: Documents) -> None:
        self._documents = documents
        self._with_related = client.takes_in_diagnostics("related_information")
        self._link = cache(partial(_code_description, client))

    def report(self, document: Document, report: Report, others: Iterable[str] = ()) -> str:
        """A JSON array. What kept the file from being checked in full stands at its top."""
        problems = (f'{{"range":{_TOP},{_details(None, "warning", problem)}}}' for problem in report.problems)
        return f"[{','.join([*problems, *others, *self.findings(document.text, report.findings)])}]"

    def findings(self, text: DocumentText, findings: Iterable[Finding]) -> list[str]:
        return [
            f'{{"range":{_range(text, start, end)},{_details(rule, severity, message)}{self._link(rule)}'
            f"{self._related(related) if related else ''}}}"
            for _, start, end, rule, severity, message, related, *_ in findings
        ]

    def _related(self, related: tuple[Related, ...]) -> str:
        if not self._with_related:
            return ""
        documents = self._documents
        items = [
            f'{{"location":{{"uri":{_quote(documents.uri(path))},"range":{_range(documents.text(path), start, end)}}},'
            f'"message":{_quote(message)}}}'
            for path, start, end, message in related
        ]
        return f',"relatedInformation":[{",".join(items)}]'


def _code_description(client: Client, rule: str) -> str:
    link = manual_link(client, rule) if rule in RULES else None
    return f',"codeDescription":{{"href":{json.dumps(link)}}}' if link else ""


def _range(text: DocumentText, start: int, end: int) -> str:
    (line, column), (end_line, end_column) = text.position(start), text.position(end)
    return f'{{"start":{{"line":{line},"character":{column}}},"end":{{"line":{end_line},"character":{end_column}}}}}'


@lru_cache(maxsize=4096)
def _details(rule: str | None, severity: Severity, message: str) -> str:
    code = {"code": rule} if rule else {}
    is_hint = severity == "info" and rule in RULES and RULES[rule].status == "advice"
    fields = {"severity": _HINT if is_hint else _SEVERITIES[severity], **code, "source": SOURCE, "message": message}
    return json.dumps(fields, separators=(",", ":"))[1:-1]


@lru_cache(maxsize=4096)
def _quote(text: str) -> str:
    return json.dumps(text)
