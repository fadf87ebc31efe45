"""The core's edits as workspace edits."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from lsprotocol import types

from cuda_lsp.findings import Edit
from cuda_lsp.fixes.apply import apply_edits, first_fixes, merge
from cuda_lsp.server.documents import Document
from cuda_lsp.server.session import Session


def workspace_edit(session: Session, edits: Iterable[Edit]) -> types.WorkspaceEdit:
    documents = session.documents
    by_path: dict[str, list[types.TextEdit]] = {}
    for edit in sorted(edits, key=lambda edit: (edit.path, edit.start, edit.end)):
        by_path.setdefault(edit.path, []).append(types.TextEdit(documents.range(edit), edit.text))
    if not session.client.capability("workspace.workspace_edit.document_changes"):
        return types.WorkspaceEdit(changes={documents.uri(path): changes for path, changes in by_path.items()})

    def identifier(path: str) -> types.OptionalVersionedTextDocumentIdentifier:
        document = documents.at(path)
        return types.OptionalVersionedTextDocumentIdentifier(
            documents.uri(path), document.version if document else None
        )

    return types.WorkspaceEdit(
        document_changes=[types.TextDocumentEdit(identifier(path), changes) for path, changes in by_path.items()]
    )


def all_safe_edits(session: Session, document: Document) -> list[Edit]:
    """Returns the edits of "fix all". Editors apply them on saving, so they stay within the one document."""
    first_round = merge(first_fixes(session.publisher.report(document).findings, unsafe=False)).get(document.path)
    if not first_round:
        return []
    deep = bool(first_fixes(document.staged.deep.findings, unsafe=False))
    old, new = document.text.data, session.workspace.fixed_alone(document.path, deep)
    return first_round if apply_edits(old, first_round) == new else list(line_edits(document.path, old, new))


def line_edits(path: str, old: bytes, new: bytes) -> Sequence[Edit]:
    """Touches only the lines that differ, so that cursors and folds elsewhere stay."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, old_lines))]
    return [
        Edit(path, starts[first], starts[last], b"".join(new_lines[new_first:new_last]).decode())
        for tag, first, last, new_first, new_last in SequenceMatcher(None, old_lines, new_lines).get_opcodes()
        if tag != "equal"
    ]
