"""The words by which a function may have to do with memory, streams and events, found without parsing."""

from cuda_lsp.api import helpers, standard, table
from cuda_lsp.project.memo import summary
from cuda_lsp.project.project import Project, visible_files
from cuda_lsp.project.spread import visible_holders, with_macros
from cuda_lsp.project.traits import word_trait
from cuda_lsp.sema.launchers import LAUNCH_WORDS
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Source

LIFETIME_WORDS = table.spellings(
    lambda row: (
        (row.is_cuda and (row.allocates or row.creates or row.orders or row.has("released") or row.has("start")))
        or (row.transfers and row.has("stream"))
        or (row.library == "mpi" and not row.ends)
    )
)
"""Without one of these, a clock or a second stream, a function can have none of the faults that a history shows."""
CLOCK_WORDS = frozenset([*standard.CLOCKS, *helpers.TIMER_CALLS])
GPU_WORDS = (
    table.spellings(lambda row: row.is_cuda and not row.last_error) | LIFETIME_WORDS | LAUNCH_WORDS | CLOCK_WORDS
)
"""A helper with one of these is entered."""

_LEVELS, _TELLING_LEVELS = 3, 2
_CREATORS = table.spellings(lambda row: row.creates)
"""Helpers that make a stream on first use are called everywhere, and are no end of a fault."""
_MANAGED = "__managed__"
_DECLARED = regex(r"[^;(){}]{1,300};|[^;(){}]{1,300}=")
_DECLARATOR = regex(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:=[^,;]*)?(?:[,;]|$)")


@summary
def _reaching(project: Project, source: Source, words: frozenset[str], levels: int) -> frozenset[str]:
    """The visible functions that hold one of some words, or lead to one that does in a few calls."""
    found: frozenset[str] = frozenset()
    fresh = with_macros(project, source, words)
    for _ in range(levels):
        fresh = frozenset(holder.name for holder in visible_holders(project, source, fresh)) - found
        fresh -= {"main", ""}
        found |= fresh
    return found


def helper_names(project: Project, source: Source) -> frozenset[str]:
    """The visible functions that lead to `GPU_WORDS`. A run enters every function that names one of them."""
    return _reaching(project, source, GPU_WORDS, _LEVELS)


@summary
def lifetime_names(project: Project, source: Source) -> frozenset[str]:
    """The helpers that stand for `LIFETIME_WORDS` or for a clock, and the `__managed__` variables."""
    return _reaching(project, source, (LIFETIME_WORDS | CLOCK_WORDS) - _CREATORS, _TELLING_LEVELS) | managed_names(
        project, source
    )


@summary
def managed_names(project: Project, source: Source) -> frozenset[str]:
    files = visible_files(project, source, _MANAGED)
    return frozenset().union(*(_own_managed(project, file, _MANAGED) for file in files))


@word_trait
def _own_managed(source: Source, mark: str) -> frozenset[str]:
    matches = (_DECLARED.match(source.code, at + len(mark)) for at in word_offsets(source.code, mark))
    return frozenset(name for declared in matches if declared for name in _DECLARATOR.findall(declared[0]))
