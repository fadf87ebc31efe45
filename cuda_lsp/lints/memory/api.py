"""The table's rows for memory, as the rules on memory spaces and on sizes ask for them."""

from cuda_lsp.api.routine import Routine
from cuda_lsp.api.table import ROUTINES, spellings


def allocates(row: Routine) -> bool:
    """Whether a routine allocates and gives a plain pointer, which Thrust's allocators do not."""
    return row.allocates is not None and row.library != "thrust"


def releases(row: Routine) -> bool:
    return row.name in _RELEASING


_RELEASING = frozenset(name for row in ROUTINES if allocates(row) for name in row.released_by)
CUDA_ALLOCATORS = spellings(lambda row: row.allocates and row.is_cuda)
RELEASES = spellings(releases)
REGISTRATIONS = spellings(lambda row: row.has("registered"))
TRANSFERS = spellings(lambda row: row.transfers)
