"""Where a report goes."""

import os
import sys
from typing import TextIO

from cuda_lsp.workspace.disk import FileError, reason, write_bytes


class CommandError(Exception):
    """Something that ends the run with one line and exit status 2."""


def write_output(content: str | bytes, path: str | None = None, stream: TextIO | None = None) -> None:
    """To the file at `path`, else to `stream` or standard output. Always UTF-8, except on a terminal that is not."""
    stream = stream or sys.stdout
    if isinstance(content, str):
        content = content.encode(stream.encoding if not path and stream.isatty() else "utf-8", "backslashreplace")
    try:
        if path:
            _write_file(path, content)
        else:
            _write_stream(stream, content)
    except (OSError, FileError) as error:
        raise CommandError(f"{path or 'standard output'}: not written: {reason(error)}") from None


def _write_file(path: str, content: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # Such as /dev/stdout, which must not be replaced.
        with open(path, "wb") as file:
            file.write(content)
    else:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        write_bytes(path, content, durable=False)


def _write_stream(stream: TextIO, content: bytes) -> None:
    try:
        stream.flush()
        stream.buffer.write(content)
        stream.flush()
    except OSError as error:
        # Or Python would try again on its way out, and print the failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
