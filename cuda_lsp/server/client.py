"""The editor at the other end: what it can do, and how to tell it things."""

from collections.abc import Callable, Container
from concurrent.futures import Future
from typing import Any

from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder
from pygls.lsp.server import LanguageServer

from cuda_lsp import __version__
from cuda_lsp.server.markup import plain_text
from cuda_lsp.server.protocol import Protocol
from cuda_lsp.syntax.text import Unit

_UNITS: dict[str, Unit] = {"utf-8": "utf-8", "utf-16": "utf-16", "utf-32": "char"}
_FORMATS = (types.MarkupKind.Markdown, types.MarkupKind.PlainText)
_FIRST_KINDS = range(1, 19)
"""The protocol's first version had these kinds, both of symbol and of completion. Every client knows them."""


class Client(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        cells = [types.NotebookCellLanguage("*")]  # Cells are numbered among all, so we must be told of all.
        notebooks = types.NotebookDocumentSyncOptions([types.NotebookDocumentFilterWithCells(cells=cells)])
        super().__init__("cuda-lsp", __version__, notebook_document_sync=notebooks, protocol_cls=Protocol)

    @property
    def unit(self) -> Unit:
        return _UNITS[ServerCapabilitiesBuilder.choose_position_encoding(self.client_capabilities)]

    def capability(self, name: str) -> Any:
        """A capability by its dotted name, or None."""
        found: Any = self.client_capabilities
        for part in name.split("."):
            found = found.get(part) if isinstance(found, dict) else getattr(found, part, None)
        return found

    def takes_in_diagnostics(self, feature: str) -> bool:
        """Either declaration counts for both ways of sending, since few clients make one for pulls."""
        return any(self.capability(f"text_document.{kind}.{feature}") for kind in ("publish_diagnostics", "diagnostic"))

    def markup(self, formats: str, markdown: str) -> types.MarkupContent:
        """Returns a text in the first format that the capability named `formats` lists, or else as plain text."""
        if next((each for each in self.capability(formats) or () if each in _FORMATS), None) == _FORMATS[0]:
            return types.MarkupContent(types.MarkupKind.Markdown, markdown)
        return types.MarkupContent(types.MarkupKind.PlainText, plain_text(markdown))

    def documentation(self, formats: str, markdown: str) -> types.MarkupContent | str:
        """Like `markup`, where the protocol has a bare string for a client that lists no formats."""
        content = self.markup(formats, markdown)
        return content if self.capability(formats) else content.value

    def kinds(self, value_set: str) -> Container[int]:
        """Returns the kinds of symbol or of completion that the capability named `value_set` lists."""
        return self.capability(value_set) or _FIRST_KINDS

    def ask(self, method: str, params: object, then: Callable[[Any], None] | None = None) -> None:
        """Send a request without waiting. A client may refuse any, and the server goes on."""

        def answered(future: Future[Any]) -> None:
            if future.cancelled():
                return
            if error := future.exception():
                self.log(f"the client refused {method}: {error}", types.MessageType.Log)
            elif then:
                then(future.result())

        self.protocol.send_request(method, params).add_done_callback(answered)

    def log(self, message: str, level: types.MessageType = types.MessageType.Warning) -> None:
        self.window_log_message(types.LogMessageParams(level, message))

    def show(self, message: str, level: types.MessageType = types.MessageType.Error) -> None:
        # Messages quote the user's files, and VS Code would make a link of `[text](command:...)`.
        self.window_show_message(types.ShowMessageParams(level, f"cuda-lsp: {message}".replace("](", "] (")))

    def report_server_error(self, error: Exception, source: object) -> None:
        self.log(str(error), types.MessageType.Error)
