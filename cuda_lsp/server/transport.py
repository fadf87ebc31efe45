"""Reads messages from standard input ahead of the work, so that stale and cancelled ones can be recognised."""

import json
import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

Message = dict[str, Any]

# Searched for, so that reading recovers after a body that was longer than it said.
_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,9})\s*$", re.IGNORECASE)


class Unreadable(NamedTuple):
    reason: str
    is_json: bool = False


Item = Message | Unreadable | Callable[[], None]
"""A callable is a result of background work, to be taken up on the server's own thread."""


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep both streams for the protocol alone: a stray print, or a child process, gets standard error instead."""
    sys.stdout.flush()
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return reader, writer


def read_messages(stream: BinaryIO) -> Iterator[Message | Unreadable]:
    length, in_header = None, False
    while line := stream.readline():
        if line.strip():
            in_header = True
            if found := _LENGTH.search(line):
                length = int(found[1])
        elif in_header:
            yield Unreadable("a header has no valid Content-Length") if length is None else _parse(stream.read(length))
            length, in_header = None, False


def _parse(body: bytes) -> Message | Unreadable:
    try:
        # Neovim sends a buffer's bytes as they are, UTF-8 or not.
        message = json.loads(body.decode(errors="surrogateescape"))
    except (ValueError, RecursionError) as error:
        return Unreadable(f"a message is not JSON: {error}")
    return message if isinstance(message, dict) else Unreadable("a message is not a JSON object", is_json=True)


def request_id(message: Message) -> int | str | None:
    """None unless the message is a request."""
    return _valid_id(message) if "method" in message else None


def document_uri(message: Message) -> object:
    try:
        return message["params"]["textDocument"]["uri"]
    except (KeyError, TypeError):
        return None


def _valid_id(holder: object) -> int | str | None:
    found = holder.get("id") if isinstance(holder, dict) else None
    return found if isinstance(found, int | str) else None


class Inbox:
    """What waits for the server's thread. Cancellations take effect at once instead of queueing."""

    def __init__(self) -> None:
        self._items: deque[Item] = deque()
        self._cancelled: dict[int | str, bool] = {}
        """Whether each unanswered request has been cancelled, by its id."""
        self._arrival = threading.Condition()
        self._ended = False

    def fill_from(self, stream: BinaryIO) -> None:
        threading.Thread(target=self._read, args=(stream,), name="stdin", daemon=True).start()

    def put(self, item: Item) -> None:
        with self._arrival:
            if isinstance(item, dict) and item.get("method") == "$/cancelRequest":
                if (target := _valid_id(item.get("params"))) in self._cancelled and target is not None:
                    self._cancelled[target] = True
            else:
                if isinstance(item, dict) and (request := request_id(item)) is not None:
                    self._cancelled[request] = False
                self._items.append(item)
            self._arrival.notify()

    def take(self, seconds: float | None) -> Item | None:
        """The next item, or None if there is none within the time. Raises EOFError after the last."""
        with self._arrival:
            if not self._items and not self._ended and seconds != 0:
                self._arrival.wait(seconds)
            if self._items:
                return self._items.popleft()
            if self._ended:
                raise EOFError
            return None

    def is_empty(self) -> bool:
        return not self._items

    def holds(self, method: str, uri: object = None) -> bool:
        """Whether such a message waits: about one document, or any."""
        if not self._items:
            return False  # Deep checks ask very often, and this needs no lock.
        with self._arrival:
            messages = (item for item in self._items if isinstance(item, dict) and item.get("method") == method)
            return any(uri is None or document_uri(message) == uri for message in messages)

    def is_cancelled(self, request: int | str | None) -> bool:
        return request is not None and self._cancelled.get(request, False)

    def forget(self, request: int | str) -> None:
        with self._arrival:
            self._cancelled.pop(request, None)

    def _read(self, stream: BinaryIO) -> None:
        try:
            for message in read_messages(stream):
                self.put(message)
        finally:
            with self._arrival:
                self._ended = True
                self._arrival.notify()
