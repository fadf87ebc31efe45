"""Diagnostics for clients that ask for them."""

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from cuda_lsp.server.protocol import Encoded
from cuda_lsp.server.session import Postponed, Session


def register(session: Session) -> None:
    if session.publisher.pulls:
        options = types.DiagnosticOptions(
            inter_file_dependencies=True, workspace_diagnostics=False, identifier="cuda-lsp"
        )
        session.handle(types.TEXT_DOCUMENT_DIAGNOSTIC, pull, options)


def pull(session: Session, params: types.DocumentDiagnosticParams) -> Encoded:
    if session.inbox.holds(types.TEXT_DOCUMENT_DIAGNOSTIC, params.text_document.uri):
        code = types.LSPErrorCodes.ServerCancelled
        raise JsonRpcException("a later request takes its place", code, {"retriggerRequest": False})
    document = session.documents.get(params.text_document.uri)
    if not session.inbox.holds(types.SHUTDOWN) and not session.try_report(document):
        raise Postponed(session.inbox.is_empty)
    if not session.publisher.can_update:
        session.require_deep_checks(document)  # This answer is the only one that the client will get.
    return session.publisher.pull(document)
