"""Workspace diagnostics: the findings of all files as they are on disk.

`batch/survey.py` does the work in a process of the lowest priority, and from the cache of `--check` where it can. So it
holds up no keystroke, and its memory is given back when it ends.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from cuda_lsp.findings import Finding, Related
from cuda_lsp.server.client import Client
from cuda_lsp.server.closed_files import ClosedFiles
from cuda_lsp.server.diagnostics import Encoder
from cuda_lsp.server.documents import Documents
from cuda_lsp.server.progress import Progress
from cuda_lsp.server.transport import Inbox
from cuda_lsp.syntax.text import LineIndex
from cuda_lsp.workspace.roots import is_crowded

_SETTLING_SECONDS = 0.5
"""A checkout or a "save all" changes many files, one after the other."""
# With `-P`, a `cuda_lsp` or a `json.py` in the current folder is not imported.
_COMMAND = (sys.executable, "-P", "-m", "cuda_lsp.batch.survey")


class Survey:
    def __init__(
        self, client: Client, inbox: Inbox, documents: Documents, encoder: Encoder, closed_files: ClosedFiles
    ) -> None:
        self._client = client
        self._inbox = inbox
        self._documents = documents
        self._encoder = encoder
        self._closed_files = closed_files
        self._request = ""
        self._due: float | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._progress: Progress | None = None
        self._shown: set[str] = set()
        self._seen: set[str] = set()

    @property
    def due(self) -> float | None:
        """When `start` should be called. A survey that is under way is left to finish first."""
        return None if self._process else self._due

    def renew(self, overrides: Mapping[str, object], folders: Sequence[str]) -> None:
        """Schedules a survey after a change on disk or in the settings."""
        request = json.dumps({"overrides": overrides, "folders": [each for each in folders if not is_crowded(each)]})
        if request != self._request:
            self._end()
        self._request, self._due = request, time.monotonic() + _SETTLING_SECONDS

    def stop(self) -> None:
        self._end()
        self._due = None
        self._closed_files.clear(self._shown)
        self._shown = set()

    def abandon(self) -> None:
        """Kills the process without telling the client, which may be gone."""
        if self._process:
            self._process.kill()
        self._process = None

    def start(self) -> None:
        self._due, self._seen = None, set()
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe)
        threading.Thread(target=self._listen, args=(self._process, self._request), daemon=True).start()

    def _end(self) -> None:
        self.abandon()
        if self._progress:
            self._progress.end()
        self._progress = None

    def _listen(self, process: "subprocess.Popen[bytes]", request: str) -> None:
        """Runs on a thread of its own, so it hands the results over through the inbox."""
        assert process.stdin
        assert process.stdout
        with suppress(OSError, ValueError), process:
            with process.stdin:
                process.stdin.write(request.encode())
            for line in process.stdout:
                self._inbox.put(partial(self._receive, process, json.loads(line)))
        self._inbox.put(partial(self._finish, process))

    def _receive(self, process: object, batch: dict[str, Any]) -> None:
        if process is not self._process:
            return
        if batch["done"] < batch["total"] and not self._shown.issuperset(batch["files"]):
            self._progress = self._progress or Progress(self._client, "Checking the CUDA workspace")
            self._progress.report(batch["done"], batch["total"])
        for path, rows in batch["files"].items():
            self._closed_files.show(path, self._encoded(path, rows) if rows else ())
        self._seen.update(batch["files"])
        self._shown.update(batch["files"])

    def _finish(self, process: "subprocess.Popen[bytes]") -> None:
        if process is not self._process:
            return
        self._end()
        if process.returncode:
            self._client.log(f"the check of the workspace has failed, with exit status {process.returncode}")
        else:
            self._closed_files.clear(self._shown - self._seen)
            self._shown = set(self._seen)

    def _encoded(self, path: str, rows: list[Any]) -> list[str]:
        lines = cache(lambda file: LineIndex(self._documents.text(file).data))

        def span(file: str, line: int, column: int, end_line: int, end_column: int) -> tuple[str, int, int]:
            return file, lines(file).offset(line - 1, column - 1), lines(file).offset(end_line - 1, end_column - 1)

        findings = [
            Finding(*span(*place), rule, severity, message, tuple(Related(*span(*at), note) for at, note in related))
            for place, rule, severity, message, related in rows
        ]
        return self._encoder.findings(self._documents.text(path), findings)
