"""Which pieces of a file may declare a name. It errs on the side of more, and parses nothing."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from cuda_lsp.syntax.brackets import previous_token_end, skip_space
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.patterns import regex

if TYPE_CHECKING:
    from cuda_lsp.syntax.source import Piece, Source

_WORTH_A_TABLE = 200
"""A file that is asked for more names lists all that it declares, instead of searching for each."""
_KEYWORDS = frozenset("if for while switch return constexpr sizeof static_assert float int void bool".split())
"""Those that often stand where a declared name could."""
_USED_BEFORE = regex(r"\s*+(?:::|[-+*/%.)\]>|?^!&]|==|(?!final\b|alignas|__attribute|__align)[A-Za-z_])")
_USED_AFTER = (*"(<=+-/%.[|?^!", "->", " return", " new")
_BEFORE_A_TYPE = (*",;{}", "typename", "public", "const")


class Declarations:
    def __init__(self, source: "Source") -> None:
        self._source = source
        self._answers: dict[str, tuple[Piece, ...]] = {}
        """Each file that includes this one asks the same."""
        self._table: dict[str, list[Piece]] | None = None

    def of(self, name: str) -> "tuple[Piece, ...]":
        """In order, members included."""
        if name not in self._answers:
            is_searched = self._table is None and len(self._answers) <= _WORTH_A_TABLE
            found = () if name in _KEYWORDS else self._search(name) if is_searched else self._look_up(name)
            self._answers[name] = tuple(sorted(set(found), key=attrgetter("start")))
        return self._answers[name]

    def replace(self, removed: "set[Piece]", added: "set[Piece]") -> set[str]:
        """After an edit. Returns the names for which an answer may have changed."""
        self._answers.clear()
        if self._table is not None:
            for piece in removed:
                for name in piece.names:
                    self._table[name].remove(piece)
                    if not self._table[name]:
                        del self._table[name]
            _enter(self._table, added)
        return set[str]().union(*(piece.names_so_far for piece in removed), *(piece.names for piece in added))

    def _search(self, name: str) -> "Iterator[Piece]":
        """A file that plainly only uses the name is not even split."""
        for at in self._declarators(name, 0, len(self._source.code)):
            piece = self._source.piece_at(at)
            while piece:
                if name in piece.names:
                    yield piece
                piece = piece.record

    def _look_up(self, name: str) -> "Iterator[Piece]":
        if self._table is None:
            self._table = _enter({}, self._source.walk())
        for piece in self._table.get(name, ()):
            if next(self._declarators(name, piece.start, piece.end), None) is not None:
                yield piece

    def _declarators(self, name: str, start: int, end: int) -> Iterator[int]:
        code = self._source.code
        return (at for at in word_offsets(code, name, start, end) if _may_be_declared(code, at, at + len(name)))


def _enter(table: "dict[str, list[Piece]]", pieces: "Iterable[Piece]") -> "dict[str, list[Piece]]":
    for piece in pieces:
        for name in piece.names:
            table.setdefault(name, []).append(piece)
    return table


def _may_be_declared(code: str, start: int, end: int) -> bool:
    if _USED_BEFORE.match(code, end):
        return False
    before = previous_token_end(code, start)
    is_instance = code.startswith("<", end) and code.endswith(_BEFORE_A_TYPE, 0, before)
    opens_namespace = code.endswith("namespace", 0, before) and code.startswith("{", skip_space(code, end))
    return not (is_instance or opens_namespace or code.endswith(_USED_AFTER, 0, before))
