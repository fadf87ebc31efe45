"""Keeps the client's diagnostics current, by push or by pull as it prefers."""

import json
from collections.abc import Callable

from lsprotocol import types

from cuda_lsp.engine.shifts import Splice, shifted_all
from cuda_lsp.findings import Report
from cuda_lsp.server.client import Client
from cuda_lsp.server.diagnostics import Encoder
from cuda_lsp.server.documents import Document, Documents
from cuda_lsp.server.protocol import Encoded


class Publisher:
    """Changes only mark documents. The checking waits until no more edits are queued."""

    def __init__(
        self,
        client: Client,
        documents: Documents,
        check: Callable[[Document], Report],
        others: Callable[[Document], list[str]],
    ) -> None:
        """`others` gives a document's diagnostics that come from no check, as JSON."""
        self.pulls = client.capability("text_document.diagnostic") is not None
        self.can_update = not self.pulls or bool(client.capability("workspace.diagnostics.refresh_support"))
        """Whether the client can be brought up to date when it has not asked."""
        self.encoder = Encoder(client, documents)
        self.edited: dict[Document, None] = {}
        """These are owed diagnostics for their new version. The latest comes last."""
        self.doubtful: dict[Document, None] = {}
        """The diagnostics of these may have changed with another file, a setting, or the end of their deep checks."""
        self.unfinished: dict[Document, None] = {}
        """The reports of these still lack their deep checks. The one that was reported first comes first."""
        self._client = client
        self._documents = documents
        self._check = check
        self._others = others
        self._sent: dict[Document, str] = {}
        self._reports: dict[Document, Report] = {}
        self._shifted: dict[Document, Report] = {}
        """The last report, shifted through edits that changed no token. It is published until the next pause.

        It is kept apart from `_reports` since its fixes have not moved, so code actions must not see it.
        """

    def report(self, document: Document) -> Report:
        """A report is kept until anything changes, since editors ask for code actions at each move of the cursor."""
        if document not in self._reports:
            self._reports[document] = self._check(document)
            if not document.staged.is_complete:
                self.unfinished[document] = None
        return self._reports[document]

    def has_sent(self, document: Document) -> bool:
        return document in self._sent

    def needs_no_check(self, document: Document) -> bool:
        return document in self._shifted

    def doubt_all(self) -> None:
        self._shifted.clear()
        self._reports.clear()
        self.unfinished.clear()
        self.doubtful = dict.fromkeys(self._documents)
        for document in self._documents:
            document.staged.restart()

    def mark_complete(self, document: Document) -> None:
        """The deep checks are done, so the client gets the diagnostics again if they differ."""
        self.unfinished.pop(document, None)
        self.doubt(document)

    def doubt(self, document: Document) -> None:
        """Drops a document's report, and makes it the next to be checked again."""
        for table in (self._reports, self._shifted, self.doubtful):
            table.pop(document, None)
        self.doubtful[document] = None

    def mark_edited(self, document: Document, blank: Splice | None = None) -> None:
        """`blank` is the edit, if it changes no token."""
        earlier = self._reports.get(document) or self._shifted.get(document)
        self.doubt_all()
        del self.doubtful[document]
        if blank and earlier and self.can_update:
            self._shifted[document], self.doubtful[document] = shifted_all(earlier, blank), None
        if not self.pulls:
            self.edited.pop(document, None)
            self.edited[document] = None

    def forget(self, document: Document) -> None:
        self.edited.pop(document, None)
        self._sent.pop(document, None)
        self.doubt_all()
        if not self.pulls:
            self._client.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, []))

    def publish_edited(self) -> None:
        document, _ = self.edited.popitem()
        self._push(document, self._owed(document))

    def start_settling(self) -> None:
        """Drops the shifted report of the next doubtful document, so that it is really checked."""
        self._shifted.pop(next(reversed(self.doubtful)), None)

    def settle_doubt(self) -> None:
        document, _ = self.doubtful.popitem()
        if self.pulls and document not in self._sent:
            return
        items = self._encode(document)
        if items == self._sent.get(document):
            return
        if not self.pulls:
            self._push(document, items)
        elif self.can_update:
            self._sent[document] = items
            self.doubtful.clear()  # The client pulls for them all.
            self._client.ask(types.WORKSPACE_DIAGNOSTIC_REFRESH, None)

    def pull(self, document: Document) -> Encoded:
        self._sent[document] = items = self._owed(document)
        return Encoded(f'{{"kind":"full","items":{items}}}')

    def _owed(self, document: Document) -> str:
        if document in self._shifted:
            return self.encoder.report(document, self._shifted[document])
        self.doubtful.pop(document, None)
        return self._encode(document)

    def _encode(self, document: Document) -> str:
        return self.encoder.report(document, self.report(document), self._others(document))

    def _push(self, document: Document, items: str) -> None:
        self._sent[document] = items
        params = f'{{"uri":{json.dumps(document.uri)},"version":{document.version},"diagnostics":{items}}}'
        self._client.protocol.notify_encoded(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
