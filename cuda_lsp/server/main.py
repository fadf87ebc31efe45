"""Starts the server on standard input and output."""

import gc

from cuda_lsp.server.garbage import start_collecting
from cuda_lsp.server.lazy_types import import_lsprotocol
from cuda_lsp.server.transport import Inbox, claim_standard_streams


def serve() -> int:
    """Serve one client. Returns the exit status: 0 after a `shutdown` request, else 1."""
    reader, writer = claim_standard_streams()
    inbox = Inbox()
    inbox.fill_from(reader)

    gc.disable()  # Collecting while modules load would only slow the start.
    import_lsprotocol()
    from cuda_lsp.server.lifecycle import run

    start_collecting()
    return run(inbox, writer)
