"""The open documents, and the translation between the core's paths and offsets and the protocol's URIs and ranges."""

import os
import re
from collections.abc import Iterator

from lsprotocol import types
from pygls import uris
from pygls.exceptions import JsonRpcInvalidParams

from cuda_lsp.engine.shifts import Splice
from cuda_lsp.engine.staged import StagedCheck
from cuda_lsp.findings import Edit
from cuda_lsp.server.text import DocumentText, as_utf8
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.text import Unit
from cuda_lsp.workspace.languages import is_python, is_source
from cuda_lsp.workspace.workspace import Workspace

_CUDA_LANGUAGES = ("cuda", "cuda-cpp", "hip")
_SUFFIXES = {"cuda": ".cu", "cuda-cpp": ".cu", "hip": ".hip", "python": ".py"}
_SOURCE_NAME = re.compile(r"\.(cuh?|hip|py|c|cc|cpp|cxx|h|hh|hpp|hxx)$")


class Document:
    def __init__(self, item: types.TextDocumentItem, path: str, unit: Unit, staged: StagedCheck) -> None:
        self.uri = item.uri
        self.path = path
        self.version = item.version
        self.is_cuda = item.language_id in _CUDA_LANGUAGES
        self.text = DocumentText(as_utf8(item.text), unit)
        self.staged = staged

    def offset(self, position: types.Position) -> int:
        return self.text.offset(position.line, position.character)


def file_path(uri: str) -> str | None:
    path = uris.to_fs_path(uri)
    return os.path.abspath(path) if path else None


class Documents:
    def __init__(self, unit: Unit, workspace: Workspace) -> None:
        self.unit = unit
        self._workspace = workspace
        self._by_uri: dict[str, Document] = {}
        self._by_path: dict[str, Document] = {}
        self._last_closed: DocumentText | None = None

    def __iter__(self) -> Iterator[Document]:
        return iter(self._by_uri.values())

    def open(self, item: types.TextDocumentItem, folder: str) -> Document:
        """A document that is no file, such as an untitled one, is taken to lie in `folder`."""
        return self.open_at(item, file_path(item.uri) or self._invent_path(item, folder))

    def open_at(self, item: types.TextDocumentItem, path: str) -> Document:
        document = Document(item, path, self.unit, self._workspace.staged(path))
        self._by_uri[item.uri] = self._by_path[document.path] = document
        return document

    def close(self, document: Document) -> None:
        del self._by_uri[document.uri], self._by_path[document.path]

    def edit(self, document: Document, start: int, end: int, new: bytes) -> None:
        """Changes a document's text, and moves the deep findings of all documents with it."""
        splice = Splice(document.path, start, document.text.data[start:end], new).narrowed()
        is_cpp = (document.is_cuda or is_source(document.path)) and not is_python(document.path)
        before = document.text.data if is_cpp else None
        document.text.replace(start, end, new)
        for each in self:
            each.staged.follow(splice, before)

    def find(self, uri: str) -> Document | None:
        """Clients differ in which characters they escape, sometimes from one message to the next."""
        return self._by_uri.get(uri) or self._by_path.get(file_path(uri) or "")

    def get(self, uri: str) -> Document:
        if document := self.find(uri):
            return document
        raise JsonRpcInvalidParams(f"{uri} is not open")

    def at(self, path: str) -> Document | None:
        return self._by_path.get(path)

    def uri(self, path: str) -> str:
        if document := self._by_path.get(path):
            return document.uri
        return uris.from_fs_path(os.fsencode(path).decode(errors="replace")) or ""

    def text(self, path: str) -> DocumentText:
        if document := self._by_path.get(path):
            return document.text
        data = self._workspace.texts.get(path) or b""
        if self._last_closed is None or self._last_closed.data != data:
            self._last_closed = DocumentText(data, self.unit)
        return self._last_closed

    def range(self, span: Place | Edit) -> types.Range:
        path, start, end = self._workspace.texts.spelled(span.path, span.start, span.end)
        text = self.text(path)
        return types.Range(types.Position(*text.position(start)), types.Position(*text.position(end)))

    def location(self, span: Place | Edit) -> types.Location:
        path, _, _ = self._workspace.texts.spelled(span.path, span.start, span.end)
        return types.Location(self.uri(path), self.range(span))

    def _invent_path(self, item: types.TextDocumentItem, folder: str) -> str:
        name = re.sub(r"[^\w.-]+", "-", item.uri)[-100:]
        if not _SOURCE_NAME.search(name):
            name += _SUFFIXES.get(item.language_id, ".cpp")
        while (path := os.path.join(folder, name)) in self._by_path or os.path.lexists(path):
            name = f"_{name}"
        return path
