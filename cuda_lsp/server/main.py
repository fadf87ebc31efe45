"""Starts the server on standard input and output."""

import gc

from cuda_lsp.server.lazy_types import import_lsprotocol
from cuda_lsp.server.transport import Inbox, claim_standard_streams


def serve() -> int:
    """Serve one client. Returns the exit status: 0 after a `shutdown` request, else 1."""
    reader, writer = claim_standard_streams()
    inbox = Inbox()
    inbox.fill_from(reader)

    # Modules live for ever: collecting while they load slows the start, and scanning them later stalls a keystroke.
    gc.disable()
    import_lsprotocol()
    from cuda_lsp.server.lifecycle import run

    gc.freeze()
    gc.set_threshold(20_000, 5, 3)
    gc.enable()
    return run(inbox, writer)
