"""Tells what became of a candidate, for `CUDA_LSP_DUMP=judge`."""

from cuda_lsp import switches
from cuda_lsp.execute.account import file_and_line


def note(candidate: object, outcome: str, why: str) -> None:
    if switches.dumping("judge"):
        site = getattr(candidate, "site", None)
        where = f"{file_and_line(site)}: " if site else ""
        switches.dump("judge", f"{where}{type(candidate).__name__}: {outcome}: {why}")
