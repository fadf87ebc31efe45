"""Runs nvcc on saved files in the background, one at a time, for their compile errors, registers and spills."""

import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal, NamedTuple

from cuda_lsp.engine.instances import Compiled
from cuda_lsp.engine.shifts import Splice, shifted
from cuda_lsp.findings import Finding, Report
from cuda_lsp.rules.compile.from_nvcc import MISSING_HEADER
from cuda_lsp.server.client import Client
from cuda_lsp.server.documents import Document
from cuda_lsp.server.progress import Progress
from cuda_lsp.server.transport import Inbox
from cuda_lsp.workspace import compiling
from cuda_lsp.workspace.compile_findings import message_findings
from cuda_lsp.workspace.compiling import CompilePlan, CompileResult
from cuda_lsp.workspace.measurements import Measurement, saved_text, usages_in
from cuda_lsp.workspace.nvcc import NvccError, compile_file, find_nvcc
from cuda_lsp.workspace.register_findings import with_register_findings
from cuda_lsp.workspace.workspace import Workspace

State = Literal["running", "passed", "failed", "incomplete", "none"]
"""`incomplete` is for a library's header that is missing."""


class _Job(NamedTuple):
    document: Document
    data: bytes
    plan: CompilePlan
    cancellation: threading.Event
    progress: Progress | None


class _Shown(NamedTuple):
    """The findings from nvcc's messages, and the text that their offsets count in."""

    data: bytes
    findings: tuple[Finding, ...]


class Compiler:
    def __init__(
        self,
        client: Client,
        inbox: Inbox,
        workspace: Workspace,
        is_wanted: Callable[[Document], bool],
        on_result: Callable[[], None],
    ) -> None:
        self.queue: dict[Document, None] = {}
        """These are to be compiled in the next pause, unless they are edited first."""
        self._is_wanted = is_wanted
        self._client = client
        self._inbox = inbox
        self._workspace = workspace
        self._on_result = on_result
        self._thread = ThreadPoolExecutor(1, "nvcc")
        self._takes_status = bool(client.capability("experimental.compileStatus"))
        self._running: dict[str, _Job] = {}
        self._finished: dict[str, _Job] = {}
        self._shown: dict[str, _Shown] = {}
        self._measurements: dict[str, Measurement] = {}
        self._complaints: set[str] = set()

    def results(self, path: str) -> list[Compiled]:
        """Returns ptxas's figures, as of the last save of the file or of a source that includes it."""
        return usages_in(self._workspace, path, self._measurements.values())

    def with_findings(self, path: str, report: Report) -> Report:
        """Adds nvcc's findings. A message stays until its line is edited, and a register count until any edit."""
        if not self._finished:
            return report
        data, findings = self._workspace.texts.buffers[path], report.findings
        if path in self._shown:
            findings = compiling.merged(findings, self._shifted_findings(path, data), data)
        is_edited = path in self._finished and self._finished[path].data != data
        if not is_edited and (usages := self.results(path)):
            findings = with_register_findings(self._workspace, path, findings, usages)
        return report._replace(findings=findings)

    def opened(self, document: Document) -> None:
        if self._is_wanted(document):
            self.queue[document] = None

    def saved(self, document: Document) -> None:
        if self._is_wanted(document):
            self.queue.pop(document, None)
            self._start(document)

    def start_next(self) -> None:
        document, _ = self.queue.popitem()
        if self._is_wanted(document) and _is_saved(document):
            self._start(document)

    def _start(self, document: Document) -> None:
        """Compiles a document whose text is on disk."""
        path = document.path
        if not os.path.isfile(path) or not compiling.is_for_nvcc(self._workspace.project(path), path, headers_too=True):
            return
        self._cancel(path)
        try:
            find_nvcc()
        except NvccError as error:
            self._complain(str(error))
            self._send_status(document, "failed", str(error))
            return
        plan = compiling.plan_for(self._workspace, path)
        progress = None if self._takes_status else Progress(self._client, f"nvcc {os.path.basename(path)}")
        job = self._running[path] = _Job(document, document.text.data, plan, threading.Event(), progress)
        self._send_status(document, "running")
        self._thread.submit(self._compile, job)

    def header_changed(self, header: str) -> None:
        """Queues the documents whose compile has read a header, and that have not been edited since."""
        jobs = (self._finished | self._running).values()
        readers = (job for job in jobs if header in job.plan.alone.headers and job.data == job.document.text.data)
        self.queue.update((job.document, None) for job in readers)

    def forget(self, path: str) -> None:
        job = self._running.get(path) or self._finished.get(path)
        self._cancel(path)
        self._shown.pop(path, None)
        self._drop_measurements(path)
        if job:
            self._send_status(job.document, "none")

    def stop(self) -> None:
        for path in [*self._running, *self._finished]:
            self.forget(path)

    def abandon(self) -> None:
        """Cancels the compiles without telling the client, which may be gone."""
        for job in self._running.values():
            job.cancellation.set()

    def _cancel(self, path: str) -> None:
        if job := self._running.pop(path, None):
            job.cancellation.set()
            if job.progress:
                job.progress.end()

    def _drop_measurements(self, path: str) -> None:
        if job := self._finished.pop(path, None):
            for unit in (job.plan.alone, *job.plan.through):
                if unit.request.path not in self._finished:
                    self._measurements.pop(unit.request.path, None)

    def _shifted_findings(self, path: str, data: bytes) -> tuple[Finding, ...]:
        old, findings = self._shown[path]
        if findings and old != data:
            splice = Splice(path, 0, old, data).narrowed()
            moved = ((each, shifted(each, splice)) for each in findings)
            findings = tuple(new for each, new in moved if new and _line(old, each) == _line(data, new))
            self._shown[path] = _Shown(data, findings)
        return findings

    def _compile(self, job: _Job) -> None:
        """Runs on the background thread, so it hands its result over through the inbox."""
        if job.cancellation.is_set():
            return
        try:
            result = compiling.carry_out(
                job.plan, lambda unit: compile_file(unit.request, cancelled=job.cancellation.is_set)
            )
        except NvccError as error:
            result = CompileResult(failure=str(error))
        self._inbox.put(partial(self._finish, job, result))

    def _finish(self, job: _Job, result: CompileResult) -> None:
        if job.cancellation.is_set():
            return
        path = job.document.path
        del self._running[path]
        self._drop_measurements(path)
        self._finished[path] = job
        self._measurements |= {each.unit: each for each in result.measurements}
        findings = self._findings(job, result)
        self._shown[path] = _Shown(job.data, findings)
        state: State = "failed" if result.failure else "passed"
        reason = result.failure
        if missing := next((each for each in findings if each.rule == MISSING_HEADER.name), None):
            state, reason = "incomplete", missing.message
        if result.failure:
            self._client.log(f"{path}: {result.failure}")
        if not self._takes_status and compiling.is_unexplained(result, findings):
            self._complain(result.failure)
        if job.progress:
            job.progress.end(reason)
        self._send_status(job.document, state, reason)
        self._on_result()

    def _findings(self, job: _Job, result: CompileResult) -> tuple[Finding, ...]:
        """The messages are about the saved text, which the user may have typed over meanwhile."""
        path = job.document.path
        if not result.messages:
            return ()
        self._workspace.set_buffer(path, job.data)
        try:
            return tuple(message_findings(self._workspace, path, result.messages))
        finally:
            self._workspace.set_buffer(path, job.document.text.data)

    def _complain(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            self._client.show(message)

    def _send_status(self, document: Document, state: State, reason: str = "") -> None:
        if self._takes_status:
            params = json.dumps({"uri": document.uri, "state": state, "reason": reason})
            self._client.protocol.notify_encoded("cuda-lsp/compileStatus", params)


def _line(data: bytes, finding: Finding) -> bytes:
    return data[slice(*compiling.lines_around(data, finding))].strip()


def _is_saved(document: Document) -> bool:
    """Whether the disk holds a document's text, apart from line ends, which an editor may change on loading."""
    saved = saved_text(document.path)
    return saved is not None and saved.splitlines() == document.text.data.splitlines()
