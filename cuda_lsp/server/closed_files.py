"""Diagnostics for files that are not open. They are pushed, even to a client that pulls those of its documents."""

import json
from collections.abc import Iterable, Sequence

from lsprotocol import types

from cuda_lsp.server.client import Client
from cuda_lsp.server.documents import Document, Documents


class ClosedFiles:
    def __init__(self, client: Client, documents: Documents) -> None:
        self._client = client
        self._documents = documents
        self._items: dict[str, str] = {}

    def show(self, path: str, diagnostics: Sequence[str]) -> None:
        """Replaces a file's diagnostics. Each is given as JSON."""
        items = ",".join(diagnostics)
        if items != self._items.pop(path, "") and not self._documents.at(path):
            self._push(path, items)
        if items:
            self._items[path] = items

    def clear(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.show(path, ())

    def opened(self, document: Document) -> None:
        """From now on the document's own diagnostics stand, and must not be shown twice."""
        if document.path in self._items:
            self._push(document.path, "")

    def closed(self, document: Document) -> None:
        if document.path in self._items:
            self._push(document.path, self._items[document.path])

    def _push(self, path: str, items: str) -> None:
        params = f'{{"uri":{json.dumps(self._documents.uri(path))},"diagnostics":[{items}]}}'
        self._client.protocol.notify_encoded(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
