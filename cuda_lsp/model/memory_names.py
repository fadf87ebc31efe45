"""The names through which a function may come by device memory without calling CUDA itself."""

from cuda_lsp.model.launches import LAUNCH_WORDS, launcher_names
from cuda_lsp.model.memo import query
from cuda_lsp.model.memory_api import CUDA_ALLOCATORS, REGISTRATIONS, RELEASES, TRANSFERS
from cuda_lsp.model.project import Project, declaring, mentions
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Source

MEMORY_WORDS = frozenset(
    [*CUDA_ALLOCATORS, *RELEASES, *REGISTRATIONS, *TRANSFERS, *LAUNCH_WORDS, "delete", "raw_pointer_cast", "device_ptr"]
)
"""With none of these and none of `memory_names`, a function has nothing to do with device memory."""
_SYMBOLS = regex(r"__(?:device|constant)__(?:\s+__align__\(\w+\))?([^;(){}=]{1,300})[;={]")
_DECLARATOR = regex(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:,|$)")
_ALLOCATED = regex(r"&\s*\(?(?:this->)?(\w+)[^,;()]*\)*\s*,|(\w+)\s*=[^=]")


def _holding(project: Project, source: Source, words: list[str]) -> list[Source]:
    headers = project.includes(source).closure(source)
    return list(dict.fromkeys([source, *(header for word in words for header in project.holding(word, headers))]))


@query
def symbol_names(project: Project, source: Source) -> frozenset[str]:
    """A superset of the visible `__device__` and `__constant__` variables."""
    files = _holding(project, source, ["__constant__", "__device__"])
    return frozenset().union(*(_own_symbols(project, file) for file in files))


@query
def _own_symbols(project: Project, source: Source) -> frozenset[str]:
    """From the text, since most headers that say `__device__` need not even be split."""
    project.read_input("text", source)
    return frozenset(name for declared in _SYMBOLS.findall(source.code) for name in _DECLARATOR.findall(declared))


def _functions_with(project: Project, source: Source, words: frozenset[str]) -> list[Piece]:
    anchors = (anchor for word in sorted(words) for anchor in mentions(project, source, word))
    return [piece for piece in dict.fromkeys(anchors) if isinstance(piece, Piece) and piece.kind == "function"]


@query
def _own_wrappers(project: Project, source: Source) -> frozenset[str]:
    """The functions that allocate."""
    used = CUDA_ALLOCATORS if _uses_cuda(project, source) else frozenset()
    return frozenset(piece.head.name for piece in _functions_with(project, source, used)) - {"main", ""}


def _uses_cuda(project: Project, source: Source) -> bool:
    project.read_input("text", source)
    return any(stem in source.code for stem in ("cudaMalloc", "cudaHostAlloc", "cuMem"))


@query
def memory_names(project: Project, source: Source) -> frozenset[str]:
    """Wrappers, launchers, their callers in this file, symbols, and the shared variables that wrappers assign."""
    files = _holding(project, source, sorted(CUDA_ALLOCATORS))
    wrappers = frozenset().union(*(_own_wrappers(project, file) for file in files))
    direct = wrappers | launcher_names(project, source)
    return direct | symbol_names(project, source) | _one_step_further(project, source, direct)


def _one_step_further(project: Project, source: Source, direct: frozenset[str]) -> set[str]:
    project.read_input("text", source)
    present = frozenset(word for word in direct | CUDA_ALLOCATORS if word in source.code)
    pieces = _functions_with(project, source, present)
    assigned = {name for piece in pieces for pair in _ALLOCATED.findall(piece.code) for name in pair if name}
    shared = {name for name in assigned if any(p.kind == "other" for p in declaring(project, source, name))}
    return shared | {piece.head.name for piece in pieces} - {"main", ""}
