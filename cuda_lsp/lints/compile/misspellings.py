"""Names that nothing declares, and that are one slip away from one of CUDA's."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from cuda_lsp.api import compiler, device, table
from cuda_lsp.lints.compile.elsewhere import mentions_within_reach
from cuda_lsp.lints.compile.spelling import nearly
from cuda_lsp.project.inputs import WORDS
from cuda_lsp.project.memo import query, summary
from cuda_lsp.project.preprocessor import is_live
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.project.units import functions
from cuda_lsp.syntax.lexer import vocabulary, word_offsets
from cuda_lsp.syntax.nodes import Call, Member, Name
from cuda_lsp.syntax.patterns import WORD, regex
from cuda_lsp.syntax.source import Anchor, Piece, Place, Source
from cuda_lsp.syntax.units import Function

_AXES = ("x", "y", "z")
_WRONG_AXIS = regex(rf"(?<![\w.>:])(?:{'|'.join(sorted(device.INDICES))})\s*\.\s*([XYZ])\b")
_BEFORE_A_TYPE = regex(r"\s+[A-Za-z_]")
_PREFIX = regex(r"[a-z]+(?=[A-Z])")
_END = 3
"""A slip leaves at least this many letters as they are, at one end of a name or at the other."""


@cache
def _names_by_end() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in (*sorted(device.INDICES), *compiler.DEVICE_FUNCTIONS, *compiler.QUALIFIERS, *compiler.HOST_NAMES):
        for end in (name[:_END], name[-_END:]):
            found.setdefault(end.lower(), []).append(name)
    return found


@lru_cache(maxsize=1 << 16)
def meant_by(word: str) -> str | None:
    """The name of CUDA's that a word is a slip for."""
    if word in compiler.MISTAKEN:
        return compiler.MISTAKEN[word]
    by_end = _names_by_end()
    names = [*by_end.get(word[:_END].lower(), ()), *by_end.get(word[-_END:].lower(), ())]
    if not names or word in names or word.isupper() or word in compiler.LOOKALIKES or table.named(word):
        return None
    meant = nearly(word, names)
    if meant is None or meant in device.INDICES or meant.startswith("_"):
        return meant if meant and word.strip("_").count("_") <= meant.strip("_").count("_") else None
    # Libraries have wrappers such as `AtomicAdd`, `atomic_add` and `cudaMallocT`.
    is_wrapper = word[0] != meant[0] or "_" in word or (word[:-1] == meant and word[-1].isupper())
    return None if is_wrapper else meant


def _is_used_as(name: Name, meant: str, function: Function) -> bool:
    parent = name.parent
    if len(name.parts) > 1 or name.text in function.shadowed:
        return False
    if meant in device.INDICES:
        # A method may have inherited a `blockDims` from a class that we cannot see.
        may_be_member = function.space != "kernel" and function.owners and name.text.lower() != meant.lower()
        is_axis = isinstance(parent, Member) and not parent.arrow and parent.name.lower() in _AXES
        return is_axis and function.on_device(name) and not may_be_member
    return meant in compiler.HOST_NAMES or (isinstance(parent, Call) and parent.callee is name)


def _uses(project: Project, anchor: Anchor, word: str, meant: str) -> list[Place] | None:
    """Where a declaration uses a word as if it were CUDA's name. None if it may also declare it."""
    written = [Place(anchor, at, at + len(word)) for at in word_offsets(anchor.code, word)]
    if not isinstance(anchor, Piece):
        return None
    if meant in compiler.QUALIFIERS:
        is_qualifier = all(_BEFORE_A_TYPE.match(anchor.code, place.last) for place in written)
        return written if is_qualifier and "define" not in anchor.code else None
    used = {
        function.place(name)
        for function in (functions(project, anchor) if anchor.kind == "function" else ())
        for name in (function.free_names if function.clean and not function.unfinished else ())
        if name.text == word and _is_used_as(name, meant, function)
    }
    return written if len(used) >= len(written) else None


def _is_of_another_library(project: Project, source: Source, word: str, meant: str) -> bool:
    """Libraries copy CUDA's names under a prefix of their own, as `cudlaSuccess` does. A slip is not made twice."""
    prefix = _PREFIX.match(word)
    if not prefix or meant not in compiler.HOST_NAMES or meant.startswith(prefix[0]):
        return False
    project.read_text(source)
    return any(other != word and other.startswith(prefix[0]) for other in vocabulary(source.code))


def _is_declared_nowhere(project: Project, source: Source, word: str, meant: str) -> bool:
    if word in project.macro_names(source) or _is_of_another_library(project, source, word, meant):
        return False
    anchors = mentions_within_reach(project, source, word)
    return all(anchor.source is source and _uses(project, anchor, word, meant) is not None for anchor in anchors)


class Slip(NamedTuple):
    place: Place
    meant: str
    owner: str = ""
    """For a wrong axis, the built-in variable before the dot."""


@query
def _slips_in(project: Project, piece: Piece) -> tuple[Slip, ...]:
    slips: list[Slip] = []
    for word in sorted(filter(meant_by, vocabulary(piece.code))):
        meant = meant_by(word) or ""
        if (places := _uses(project, piece, word, meant)) and _is_declared_nowhere(project, piece.source, word, meant):
            slips += (Slip(place, meant) for place in places)
    for found in _WRONG_AXIS.finditer(piece.code):
        owner = WORD.findall(found[0])[0]
        if any(name.text == owner for each in functions(project, piece) for name in each.free_names):
            slips.append(Slip(Place(piece, *found.span(1)), found[1].lower(), owner))
    return tuple(slip for slip in slips if is_live(project, piece, slip.place.first) is not False)


@summary
def _suspects(project: Project, source: Source) -> list[str]:
    project.read_input(WORDS, source)
    return sorted([*filter(meant_by, source.words), *source.words.intersection(map(str.upper, _AXES))])


def slips_in(project: Project, source: Source) -> Iterator[Slip]:
    for piece in dict.fromkeys(each for word in _suspects(project, source) for each in mentions(project, source, word)):
        if isinstance(piece, Piece) and piece.kind != "record":
            yield from _slips_in(project, piece)
