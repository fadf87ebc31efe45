"""Worker processes. Unlike the standard library's pools, this outlives a worker and knows the file that it died on."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from cuda_lsp.batch.checker import Checker
from cuda_lsp.batch.results import Outcome
from cuda_lsp.batch.room import FORKS, Loaded
from cuda_lsp.workspace.process import forbid_blas_threads, with_room_for_calls
from cuda_lsp.workspace.roots import shown

_IN_HAND = 3
"""Files sent ahead, so that a worker never waits for the parent."""


class _Full(NamedTuple):
    """A forked worker's last answer. Ending it frees its memory several times faster than collecting would."""

    loaded: Loaded


class WorkerCrash(Exception):
    """A worker's traceback. Only with CUDA_LSP_DISABLE=fallback does an exception get this far."""


def check_in_workers(checker: Checker, paths: Sequence[str], count: int) -> Iterator[Outcome]:
    """Neighbouring files share their headers, so each worker takes a stretch of the sorted list."""
    stretches = [deque(paths[len(paths) * n // count : len(paths) * (n + 1) // count]) for n in range(count)]
    workers: dict[Connection, _Worker] = {}
    loaded_last: Loaded = {}

    def start(stretch: deque[str]) -> None:
        worker = _Worker(checker, stretch, list(workers))
        workers[worker.connection] = worker
        worker.feed(stretches)

    try:
        if FORKS:
            checker.room.prepare(paths, count)
        for stretch in stretches:
            start(stretch)
        while busy := [connection for connection, worker in workers.items() if worker.in_hand]:
            ready = wait(busy)
            for worker in [workers[connection] for connection in busy if connection in ready]:
                answer = worker.receive()
                if isinstance(answer, Outcome):
                    worker.feed(stretches)
                    yield answer
                    continue
                outcomes = workers.pop(worker.connection).dismiss(has_died=answer is None)
                if answer:
                    checker.room.preload(loaded_last, answer.loaded)
                    loaded_last = answer.loaded
                start(worker.stretch)
                yield from outcomes
    finally:
        for worker in workers.values():
            worker.process.terminate()
        for worker in workers.values():
            worker.stop()


class _Worker:
    def __init__(self, checker: Checker, stretch: deque[str], other_connections: list[Connection]) -> None:
        self.stretch = stretch
        self.in_hand: deque[str] = deque()
        self.connection, theirs = multiprocessing.Pipe()
        inherited = [self.connection, *other_connections] if FORKS else []
        context = multiprocessing.get_context("fork") if FORKS else multiprocessing.get_context("spawn")
        self.process = context.Process(target=_work, args=(checker, theirs, inherited), daemon=True)
        self.process.start()
        theirs.close()

    def feed(self, stretches: list[deque[str]]) -> None:
        if not self.stretch and not self.in_hand:
            longest = max(stretches, key=len)
            self.stretch.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        while self.stretch and len(self.in_hand) < _IN_HAND:
            self.in_hand.append(self.stretch.popleft())
            with suppress(OSError):  # It has died, as the next `receive` will show.
                self.connection.send(self.in_hand[-1])

    def receive(self) -> Outcome | _Full | None:
        """None if the worker has died."""
        try:
            answer: Outcome | _Full | str = self.connection.recv()
        except (EOFError, OSError):
            return None
        if isinstance(answer, str):
            raise WorkerCrash(answer)
        if isinstance(answer, Outcome):
            self.in_hand.popleft()
        return answer

    def dismiss(self, has_died: bool) -> list[Outcome]:
        """Puts its files back. If it has died, the one that it was working on gets the blame."""
        self.stop()
        blamed = [self.in_hand.popleft()] if has_died else []
        self.stretch.extendleft(reversed(self.in_hand))
        status = self.process.exitcode or 0
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return [
            Outcome(path, errors=(f"{shown(path)}: not checked: the worker process died ({cause})",)) for path in blamed
        ]

    def stop(self) -> None:
        self.connection.close()
        self.process.join(2)
        self.process.kill()
        self.process.join()


@with_room_for_calls
def _work(checker: Checker, connection: Connection, inherited: list[Connection]) -> None:
    # With the parent's ends closed here, its closing them ends our `recv`, and we leave.
    for other in inherited:
        other.close()
    forbid_blas_threads()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Only nvcc needs cleaning up after.
    signal.signal(signal.SIGTERM, (lambda *_: sys.exit(143)) if checker.task.nvcc else signal.SIG_DFL)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        path = connection.recv()
        while True:
            try:
                answer: Outcome | str = checker.check(path)
            except Exception:
                answer = traceback.format_exc()
            connection.send(answer)
            path = connection.recv()
            if not FORKS:
                checker.room.clear_for(path)
            elif not checker.room.suffices_for(path):
                connection.send(_Full(checker.room.loaded()))
                return


def _end_with_the_parent() -> None:
    """Even in the middle of a file."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
