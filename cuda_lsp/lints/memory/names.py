"""The lexical gate of the rules on memory spaces: the names through which a function may come by device memory.

Each set errs on the side of more. A function that holds none of these names is not even parsed.
"""

from collections.abc import Iterable

from cuda_lsp.api import cccl
from cuda_lsp.lints.memory.api import CUDA_ALLOCATORS, REGISTRATIONS, RELEASES, TRANSFERS
from cuda_lsp.project.inputs import DECLARATIONS
from cuda_lsp.project.memo import summary
from cuda_lsp.project.project import Project, declaring, functions_with, held, visible_files
from cuda_lsp.project.spread import Holder, holders, macros_with, visible_holders, with_macros
from cuda_lsp.project.traits import trait, word_trait
from cuda_lsp.sema.launchers import LAUNCH_WORDS, launcher_names
from cuda_lsp.syntax.lexer import occurrences, word_offsets, words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Source

_THRUST = (cccl.UNWRAP, *cccl.WRAPPERS, *cccl.ALLOCATORS)
MEMORY_WORDS = frozenset([*CUDA_ALLOCATORS, *RELEASES, *REGISTRATIONS, *TRANSFERS, *LAUNCH_WORDS, "delete", *_THRUST])
"""With none of these and none of `memory_names`, a function has nothing to do with device memory."""
LEVELS = 4
"""How many functions deep a pointer is followed."""

_QUALIFIERS = frozenset(["__constant__", "__device__"])
_FOR_FUNCTIONS = frozenset(["__host__", "__global__", "__forceinline__", "__noinline__", "__inline__", "inline"])
_DECLARED = regex(r"(?:\s+__align__\(\w+\))?([^;(){}=]{1,300})[;={]")
_DECLARATOR = regex(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:,|$)")
_ADDRESSED = regex(r"&\s*\(?(?:this->)?(\w++)[^,;()]*+\)*+\s*,")
_ASSIGNED = regex(r"[;{})]\s*+(?:this->)?(\w++)[\w.\[\]]*+\s*+=[^=]")
_RETURNS_POINTER = regex(r"\*\s*+(\w++)\s*+\([^;{}()]*+\)\s*+;")
_PARAMETER_FOR_POINTER = regex(r"\*\s*+[*&][\w\s,*&:<>=]*+\)\s*+;")
_NAME_BEFORE_PARAMETERS = regex(r"\b(\w++)\s*+\([^()]*+$")


@summary
def symbol_names(project: Project, source: Source) -> frozenset[str]:
    """The visible `__device__` and `__constant__` variables."""
    macros = macros_with(project, source, _QUALIFIERS)
    others = _FOR_FUNCTIONS.union(macro.name for macro in macros if not _FOR_FUNCTIONS.isdisjoint(macro.words))
    marks = _QUALIFIERS.union(m.name for m in macros if m.parameters is None and others.isdisjoint((m.name, *m.words)))
    pairs = ((file, mark) for mark in sorted(marks) for file in visible_files(project, source, mark))
    return frozenset().union(*(_own_symbols(project, file, mark) for file, mark in pairs))


@word_trait
def _own_symbols(source: Source, mark: str) -> frozenset[str]:
    """The variables that a file declares with a qualifier. Reading the text spares most headers from being split."""
    matches = (_DECLARED.match(source.code, at + len(mark)) for at in word_offsets(source.code, mark))
    return frozenset(name for declared in matches if declared for name in _DECLARATOR.findall(declared[1]))


def _prototypes_in(source: Source) -> frozenset[str]:
    """The functions that a file declares without a body, and that can hand out a pointer."""
    code = source.code
    ends = (found.start() for found in _PARAMETER_FOR_POINTER.finditer(code))
    named = (_NAME_BEFORE_PARAMETERS.search(code, max(0, end - 300), end) for end in ends)
    return frozenset([*_RETURNS_POINTER.findall(code), *(found[1] for found in named if found)])


_own_prototypes = trait(_prototypes_in, renewed_by=DECLARATIONS)


def _names_of(found: Iterable[Holder]) -> frozenset[str]:
    return frozenset(holder.name for holder in found) - {"main", ""}


@summary
def _allocating_names(project: Project, source: Source) -> frozenset[str]:
    """The visible macros and functions that allocate, themselves or through others, or that may do so elsewhere."""
    found = fresh = with_macros(project, source, CUDA_ALLOCATORS)
    for level in range(LEVELS):
        callers = visible_holders(project, source, fresh)
        fresh = _names_of(holder for holder in callers if level == 0 or holder.can_hand_out) - found
        found |= fresh
    files = (source, *project.headers(source))
    return found.union(*(_own_prototypes(project, file) for file in files)) - CUDA_ALLOCATORS


@summary
def _assigned(_: Project, piece: Piece, allocating: frozenset[str]) -> frozenset[str]:
    """What a function assigns, takes the address of, or hands to something that allocates."""
    code = piece.code
    calls = occurrences(code, allocating & words(code), piece.body)
    handed = (words(code[at + len(name) : code.find(";", at)]) for at, name in calls)
    return frozenset().union(_ADDRESSED.findall(code), _ASSIGNED.findall(code), *handed)


@summary
def _own_allocated(project: Project, source: Source, allocating: frozenset[str]) -> frozenset[str]:
    """What a file's functions that allocate, or call one that does, give a value to. Most of these are local."""
    pieces = functions_with(project, source, allocating | CUDA_ALLOCATORS)
    return frozenset().union(*(_assigned(project, piece, allocating) for piece in pieces))


@summary
def _is_nonlocal(project: Project, source: Source, name: str) -> bool:
    return any(piece.kind == "other" for piece in declaring(project, source, name))


@summary
def may_be_on_device(project: Project, source: Source, name: str) -> bool:
    """Whether a visible variable or member may be, or point to, device memory."""
    return name in _allocated_names(project, source)


@summary
def _allocated_names(project: Project, source: Source) -> frozenset[str]:
    allocating = _allocating_names(project, source)
    files = visible_files(project, source, *sorted(with_macros(project, source, CUDA_ALLOCATORS)))
    own = (_own_allocated(project, file, frozenset(held(project, file, allocating))) for file in files)
    return symbol_names(project, source).union(*own)


@summary
def memory_names(project: Project, source: Source) -> frozenset[str]:
    """Wrappers, launchers, their callers in this file, symbols, and the nonlocal variables that wrappers assign."""
    allocating = frozenset(held(project, source, _allocating_names(project, source)))
    fresh = allocating | launcher_names(project, source)
    found = fresh | _allocating_names(project, source)
    for _ in range(LEVELS - 1):
        fresh = _names_of(holders(project, source, fresh)) - found
        found |= fresh
    assigned = sorted(_own_allocated(project, source, allocating))
    nonlocals = (name for name in assigned if _is_nonlocal(project, source, name))
    return found.union(symbol_names(project, source), nonlocals)
