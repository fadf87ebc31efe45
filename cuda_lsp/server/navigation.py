"""Definitions, references, symbols and code lenses, for kernels only."""

import os
from collections.abc import Iterator
from itertools import islice

from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from cuda_lsp.ide import navigation
from cuda_lsp.ide.wording import counted
from cuda_lsp.server.documents import file_path
from cuda_lsp.server.session import Session

SHOW_LAUNCHES_COMMAND = "cuda-lsp.showLaunches"

_MOST_SYMBOLS = 500


def register(session: Session) -> None:
    session.handle(types.TEXT_DOCUMENT_DEFINITION, definition)
    session.handle(types.TEXT_DOCUMENT_REFERENCES, references)
    session.handle(
        types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, document_symbols, types.DocumentSymbolOptions(label="CUDA kernels")
    )
    session.handle(types.WORKSPACE_SYMBOL, workspace_symbols)
    session.handle(types.TEXT_DOCUMENT_CODE_LENS, code_lenses)

    @session.client.command(SHOW_LAUNCHES_COMMAND)
    def show_launches(uri: str, position: types.Position, launches: list[types.Location]) -> None:
        places = (f"{os.path.basename(file_path(at.uri) or at.uri)}:{at.range.start.line + 1}" for at in launches)
        session.client.show(f"launched at {', '.join(places)}" if launches else "no launch", types.MessageType.Info)


def definition(session: Session, params: types.DefinitionParams) -> list[types.Location] | None:
    document = session.documents.get(params.text_document.uri)
    view = session.view("navigation", document)
    kernels = navigation.launched_at(*view, document.offset(params.position)) if view else []
    return [session.documents.location(kernel.name_place) for kernel in kernels] or None


def references(session: Session, params: types.ReferenceParams) -> list[types.Location] | None:
    document = session.documents.get(params.text_document.uri)
    view = session.view("navigation", document)
    if not view or not (kernels := navigation.kernels_at(*view, document.offset(params.position))):
        return None
    session.require_index()
    places = [kernel.name_place for kernel in kernels] if params.context.include_declaration else []
    places += (place for kernel in kernels for place in navigation.launch_places(view.project, kernel))
    return [session.documents.location(place) for place in dict.fromkeys(places)]


def document_symbols(
    session: Session, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    view = session.view("symbols", session.documents.get(params.text_document.uri))
    symbols = navigation.file_symbols(*view) if view else []
    if not session.client.capability("text_document.document_symbol.hierarchical_document_symbol_support"):
        return [_information(session, symbol) for symbol in symbols]
    span = session.documents.range
    return [
        types.DocumentSymbol(name, types.SymbolKind.Function, span(whole), span(place), detail=container or None)
        for name, container, place, whole in symbols
    ]


def workspace_symbols(session: Session, params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
    if "symbols" in session.options.switched_off:
        return []
    for folder in session.folders:
        session.indexer.add(os.path.join(folder, "any.cu"))
    session.require_index()
    return [_information(session, symbol) for symbol in islice(_matching(session, params.query), _MOST_SYMBOLS)]


def _matching(session: Session, query: str) -> Iterator[navigation.Symbol]:
    seen = set()  # One project may lie inside another.
    for member in session.indexer.members.values():
        for symbol in navigation.project_symbols(session.workspace.project(member), query):
            if session.inbox.is_cancelled(session.client.protocol.msg_id):
                raise JsonRpcRequestCancelled("the request was cancelled")
            if symbol and (key := (symbol.name, symbol.place.path, symbol.place.start)) not in seen:
                seen.add(key)
                yield symbol


def _information(session: Session, symbol: navigation.Symbol) -> types.SymbolInformation:
    where = session.documents.location(symbol.place)
    return types.SymbolInformation(
        where, symbol.name, types.SymbolKind.Function, container_name=symbol.container or None
    )


def code_lenses(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = session.documents.get(params.text_document.uri)
    view = session.view("code-lens", document)
    if not view or not navigation.file_symbols(*view):
        return []
    session.require_index()
    lenses = []
    for place, launches in navigation.lenses(*view):
        span = session.documents.range(place)
        arguments = [document.uri, span.start, [session.documents.location(launch) for launch in launches]]
        command = types.Command(counted(len(launches), "launch"), SHOW_LAUNCHES_COMMAND, arguments=arguments)
        lenses.append(types.CodeLens(span, command))
    return lenses
