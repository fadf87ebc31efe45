"""Holds back a compile error where clangd, or another C++ tool in the editor, already shows one."""

import attrs
from lsprotocol import types

from cuda_lsp.findings import Finding
from cuda_lsp.rules.compile import COMPILER_RULES
from cuda_lsp.server.documents import Document

METHOD = "cuda-lsp/otherDiagnostics"


@attrs.frozen
class OtherDiagnostics:
    """The lines on which the other tools' diagnostics start."""

    textDocument: types.TextDocumentIdentifier
    errors: list[int]
    warnings: list[int]


def without_repeats(
    document: Document, findings: tuple[Finding, ...], others: OtherDiagnostics | None
) -> tuple[Finding, ...]:
    if others is None:
        return findings

    def is_repeat(finding: Finding) -> bool:
        first, last = document.text.position(finding.start)[0], document.text.position(finding.end)[0]
        theirs = others.errors if finding.severity == "error" else others.errors + others.warnings
        return any(first <= line <= last for line in theirs)

    return tuple(each for each in findings if each.rule not in COMPILER_RULES or not is_repeat(each))
