"""A small LSP client that opens a file in any server, types into it, and times the diagnostics."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

PHRASE = "if (n > 0) { total += scale(n, 2); }"
"""Typed a character at a time, so that most keystrokes leave a bracket open."""


class Typist:
    def __init__(self, command: Sequence[str], path: Path, options: object = None) -> None:
        self._uri, self._version = path.as_uri(), 1
        text = path.read_text(encoding="utf-8")
        began = time.perf_counter()
        self._server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=path.parent
        )
        capabilities = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}
        start = {"rootUri": path.parent.as_uri(), "capabilities": capabilities, "initializationOptions": options}
        self._send("initialize", {"processId": None, **start}, id=1)
        while self._receive().get("id") != 1:
            pass
        self._send("initialized", {})
        document = {"uri": self._uri, "languageId": "cuda-cpp", "version": 1, "text": text}
        self._send("textDocument/didOpen", {"textDocument": document})
        self._await_diagnostics()
        self.start_seconds = time.perf_counter() - began

    def type_on(self, line: int) -> Iterator[float]:
        """Type the phrase at the start of a line and take it away again. Yields the seconds of each keystroke."""
        for column, character in enumerate(PHRASE):
            yield self._replace(line, column, column, character)
        yield self._replace(line, 0, len(PHRASE), "")

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._server.pid)])) / 1024

    def close(self) -> None:
        self._server.kill()
        self._server.communicate()

    def _replace(self, line: int, first: int, last: int, text: str) -> float:
        self._version += 1
        span = {"start": {"line": line, "character": first}, "end": {"line": line, "character": last}}
        document = {"uri": self._uri, "version": self._version}
        began = time.perf_counter()
        self._send(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": span, "text": text}]}
        )
        self._await_diagnostics()
        return time.perf_counter() - began

    def _await_diagnostics(self) -> None:
        while True:
            message = self._receive()
            if "id" in message and "method" in message:
                self._write({"id": message["id"], "result": None})
            params = message["params"] if message.get("method") == "textDocument/publishDiagnostics" else {}
            if (params.get("uri"), params.get("version")) == (self._uri, self._version):
                return

    def _send(self, method: str, params: object, **fields: object) -> None:
        self._write({"method": method, "params": params, **fields})

    def _write(self, message: dict[str, object]) -> None:
        assert self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _receive(self) -> Any:
        assert self._server.stdout
        length = None
        while header := self._server.stdout.readline().strip():
            name, _, value = header.partition(b":")
            length = int(value) if name.lower() == b"content-length" else length
        if length is None:
            raise EOFError(f"{self._server.args!r} has stopped")
        return json.loads(self._server.stdout.read(length))
