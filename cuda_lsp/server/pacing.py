"""Makes checking give way to the client's messages."""

import time
from collections.abc import Callable

from lsprotocol import types

from cuda_lsp.project.project import Project
from cuda_lsp.server.transport import Inbox

_PATIENCE_SECONDS = 0.02
_MOST_SETBACKS = 30


class Pacer:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._setbacks = 0

    def attempt(self, project: Project, work: Callable[[], object], is_awaited: bool = False) -> bool:
        """Returns whether the work got done. What it has finished is kept for the next attempt.

        An edit ends it at once. Any other message, or the request in hand with `is_awaited`, ends it after a moment.
        After many such setbacks that moment doubles each time, so that constant requests cannot starve a long step.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS * 2 ** max(0, self._setbacks - _MOST_SETBACKS)

        def is_unwanted() -> bool:
            if not is_awaited and self._inbox.is_empty():
                return False
            return time.monotonic() > deadline or self._inbox.holds(types.TEXT_DOCUMENT_DID_CHANGE)

        with project.until(is_unwanted):
            work()
            self._setbacks = 0
            return True
        is_edited = self._inbox.holds(types.TEXT_DOCUMENT_DID_CHANGE)
        self._setbacks = 0 if is_edited else self._setbacks + 1
        return False
