"""Hover, inlay hints and targets: what the server knows about a place, for the user to read."""

import attrs
from lsprotocol import types

from cuda_lsp.gpu.limits import KNOWN_TARGETS
from cuda_lsp.ide import hints, hover
from cuda_lsp.ide.subjects import declared_kernel_at
from cuda_lsp.server.documents import file_path
from cuda_lsp.server.session import Session


@attrs.frozen
class _TargetsParams:
    textDocument: types.TextDocumentIdentifier


def register(session: Session) -> None:
    session.handle(types.TEXT_DOCUMENT_HOVER, describe)
    session.handle(types.TEXT_DOCUMENT_INLAY_HINT, inlay_hints)
    session.handle_custom("cuda-lsp/targets", _TargetsParams, targets)


def describe(session: Session, params: types.HoverParams) -> types.Hover | None:
    found = None
    if view := session.view_at("hover", params):
        if declared_kernel_at(*view):
            session.require_index()
        found = hover.hover(*view, session.compiler.results)
    if found is None and (view := session.view_at("name-hover", params)):
        found = hover.name_hover(*view)
    if found is None:
        return None
    content = session.client.markup("text_document.hover.content_format", found.markdown)
    return types.Hover(content, session.documents.range(found.place))


def inlay_hints(session: Session, params: types.InlayHintParams) -> list[types.InlayHint]:
    document = session.documents.get(params.text_document.uri)
    view = session.view("inlay-hints", document)
    found = hints.hints(*view, document.offset(params.range.start), document.offset(params.range.end)) if view else []
    return [
        types.InlayHint(
            types.Position(*document.text.position(offset)),
            label,
            types.InlayHintKind.Parameter if kind == "name" else None,
            padding_left=kind == "value",
            padding_right=kind == "name",
        )
        for offset, kind, label in found
    ]


def targets(session: Session, params: _TargetsParams) -> dict[str, object]:
    """A client may ask before it has opened the document."""
    uri = params.textDocument.uri
    document = session.documents.find(uri)
    settings = session.workspace.settings(document.path if document else file_path(uri) or session.default_folder)
    return {
        "targets": [target.name for target in settings.targets],
        "origin": settings.targets_origin,
        "known": [target.name for target in KNOWN_TARGETS],
    }
