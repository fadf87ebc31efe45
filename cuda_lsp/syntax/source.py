"""A file as directives and declarations that keep their identity across edits.

Whatever is derived from a piece holds offsets relative to it, so an edit elsewhere only moves the piece's `start`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from cuda_lsp.syntax import lexer
from cuda_lsp.syntax.brackets import previous_token_end, skip_space
from cuda_lsp.syntax.heads import Head, read_head
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.split import GLOBAL, Extent, split

if TYPE_CHECKING:
    from cuda_lsp.syntax.macros import Macro

_START = attrgetter("start")
_KEPT_DIRECTIVES = frozenset("define undef include if ifdef ifndef elif elifdef elifndef else endif".split())
_WORTH_A_TABLE = 200
"""A file that is asked for more names lists all that it declares, instead of searching for each."""
_KEYWORDS = frozenset("if for while switch return constexpr sizeof static_assert float int void bool".split())
"""Those that often stand where a declared name could."""
_USED_BEFORE = regex(r"\s*+(?:::|[-+*/%.)\]>|?^!&]|==|(?!final\b|alignas|__attribute|__align)[A-Za-z_])")
_USED_AFTER = (*"(<=+-/%.[|?^!", "->", " return", " new")
_BEFORE_A_TYPE = (*",;{}", "typename", "public", "const")
_DECLARED = regex(r"\b[A-Za-z_]\w*+(?=\s*(?:[=\[;,{}(]|:(?!:)|__attribute__|__align__))")


class Anchor:
    """A stretch of a file."""

    def __init__(self, source: "Source", start: int, size: int) -> None:
        self.source = source
        self.start = start
        self.size = size

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def code(self) -> str:
        return self.source.code[self.start : self.start + self.size]


class Place(NamedTuple):
    """A range that follows its text through edits elsewhere."""

    anchor: Anchor
    first: int
    last: int

    @property
    def path(self) -> str:
        return self.anchor.source.path

    @property
    def start(self) -> int:
        return self.anchor.start + self.first

    @property
    def end(self) -> int:
        return self.anchor.start + self.last

    @property
    def text(self) -> str:
        """As written, comments and strings included."""
        return self.anchor.source.data[self.start : self.end].decode(errors="replace")


class Directive(Anchor):
    def __init__(self, source: "Source", start: int, size: int, kind: str, rest: int) -> None:
        super().__init__(source, start, size)
        self.kind = kind
        self.rest = rest
        """The offset, within the directive, of what follows its name."""
        self.macro: Macro | None = None
        """For `#define` and `#undef`, once the file's macros have been asked for."""
        self.arm: Directive | None = None
        """The `#if`, `#elif` or `#else` that governs the text after this directive."""
        self.outer: Directive | None = None
        """For a conditional: the arm around its whole group."""
        self.previous: Directive | None = None
        """For `#elif`, `#else` and `#endif`: the arm that it ends."""

    @property
    def argument(self) -> str:
        return self.code[self.rest :].replace("\\", " ").strip()

    @property
    def first_arm(self) -> "Directive":
        """The `#if` of an `#elif` or an `#else`."""
        arm = self
        while arm.previous:
            arm = arm.previous
        return arm


class Piece(Anchor):
    """One declaration. A record's members are pieces too."""

    def __init__(self, source: "Source", extent: Extent, record: "Piece | None") -> None:
        super().__init__(source, extent.start, extent.end - extent.start)
        self.kind = extent.kind
        self.scope = extent.scope
        self.record = record
        self.body = max(-1, extent.body - extent.start)
        self.tail = max(-1, extent.tail - extent.start)
        self.members = tuple(Piece(source, member, self) for member in extent.members)

    @cached_property
    def head(self) -> Head:
        return read_head(self.source.code[self.start : self.start + (self.body if self.body > 0 else self.size)])

    @cached_property
    def names(self) -> frozenset[str]:
        """The names that it may declare: a superset, found without parsing."""
        if self.kind == "record":
            return frozenset([self.head.name, *_DECLARED.findall(self.code, self.tail)])
        return frozenset([self.head.name] if self.kind == "function" else _DECLARED.findall(self.code))

    @cached_property
    def owners(self) -> tuple[str, ...]:
        """The namespaces and classes around it."""
        if self.record is None:
            return self.scope.names
        head = self.record.head
        return (*self.record.owners, *head.qualifier, head.name) if head.name else self.record.owners

    def walk(self) -> Iterator["Piece"]:
        yield self
        for member in self.members:
            yield from member.walk()


class Change(NamedTuple):
    removed: set[Piece]
    names: set[str]
    """What the pieces that went and came may declare."""
    words: set[str]
    """What they mention."""
    new_words: set[str]
    """What only those that came mention."""
    directives: bool


class Source:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.code = lexer.mask(data)
        self.directives = self._read_directives(0, len(data))
        self.top = Anchor(self, 0, 0)
        """For edits whose offsets count from the start of the file."""
        self._declaring: dict[str, tuple[Piece, ...]] = {}
        self._link_arms()

    @cached_property
    def pieces(self) -> list[Piece]:
        """The declarations outside classes. Most headers are never asked for theirs."""
        return [Piece(self, extent, None) for extent in split(self.code)]

    @cached_property
    def declared(self) -> dict[str, list[Piece]]:
        """The pieces, members included, that may declare each name; in no particular order."""
        table: dict[str, list[Piece]] = {}
        for piece in self.walk():
            for name in piece.names:
                table.setdefault(name, []).append(piece)
        return table

    def declaring(self, name: str) -> Sequence[Piece]:
        """In order. Each file that includes this one asks the same."""
        if name not in self._declaring:
            self._declaring[name] = () if name in _KEYWORDS else self._find_declaring(name)
        return self._declaring[name]

    def _find_declaring(self, name: str) -> tuple[Piece, ...]:
        """A file that plainly only uses the name is not even split."""
        if "declared" in self.__dict__ or len(self._declaring) > _WORTH_A_TABLE:
            listed = self.declared.get(name, ())
            found = {piece for piece in listed if any(self._declarators(name, piece.start, piece.end))}
        else:
            found = set()
            for end in self._declarators(name, 0, len(self.code)):
                piece = self.piece_at(end - 1)
                while piece:
                    found |= {piece} if name in piece.names else set()
                    piece = piece.record
        return tuple(sorted(found, key=_START))

    def _declarators(self, name: str, start: int, end: int) -> Iterator[int]:
        """The ends of the mentions of a name that may declare it."""
        ends = (at + len(name) for at in lexer.word_offsets(self.code, name, start, end))
        return (at for at in ends if _may_be_declared(self.code, at - len(name), at))

    def walk(self) -> Iterator[Piece]:
        for piece in self.pieces:
            if piece.members:
                yield from piece.walk()
            else:
                yield piece

    def piece_at(self, offset: int) -> Piece | None:
        """The innermost declaration around an offset."""
        found, pieces = None, self.pieces
        index = bisect_right(pieces, offset, key=_START)
        candidate = pieces[index - 1] if index else None
        while candidate and offset < candidate.end:
            found = candidate
            index = bisect_right(found.members, offset, key=_START)
            candidate = found.members[index - 1] if index else None
        return found

    def directive_before(self, offset: int) -> Directive | None:
        """The last directive that starts at or before an offset."""
        index = bisect_right(self.directives, offset, key=_START)
        return self.directives[index - 1] if index else None

    def directives_in(self, start: int, end: int) -> list[Directive]:
        return self.directives[_first_from(self.directives, start) : _first_from(self.directives, end)]

    def arm_at(self, offset: int) -> Directive | None:
        directive = self.directive_before(offset)
        return directive.arm if directive else None

    def update(self, data: bytes) -> Change:
        """Take a new text, scanning only from just before the edit to where the old scan holds again."""
        first, old_last = _difference(self.data, data)
        shift = len(data) - len(self.data)
        pieces = self.pieces
        # A declaration's end may depend on the head of the next, and on directives up to it.
        kept = max(0, bisect_left(pieces, first, key=_START) - 2)
        restart, scope = (pieces[kept].start, pieces[kept].scope) if kept else (0, GLOBAL)
        resume = _first_from(pieces, old_last + 10)  # Past the indentation that its own split looks back at.
        code, settled = self._masked_again(data, restart, pieces[resume:], shift)

        extents, end = [], len(data)
        for extent in split(code, restart, scope):
            while resume < len(pieces) and pieces[resume].start + shift < max(extent.start, settled):
                resume += 1
            if resume < len(pieces) and (pieces[resume].start + shift, pieces[resume].scope) == (extent[0], extent[3]):
                end = extent.start
                break
            extents.append(extent)
        else:
            resume = len(pieces)

        edit = _Edit(first, old_last, shift, self.code, code)
        self.data, self.code, self._declaring = data, code, {}
        old = {member for piece in pieces[kept:resume] for member in piece.walk()}
        fresh = edit.reuse(pieces[kept:resume], [Piece(self, extent, None) for extent in extents])
        for piece in pieces[resume:]:
            _move(piece, shift)
        pieces[kept:resume] = fresh
        new = {member for piece in fresh for member in piece.walk()}
        removed, added = old - new, new - old
        before = lexer.vocabulary(" ".join([edit.old_code[piece.start : piece.end] for piece in removed]))
        after = lexer.vocabulary(" ".join([piece.code for piece in added]))
        names = self._redeclare(removed, added)
        return Change(removed, names, before | after, after - before, self._update_directives(edit, restart, end))

    def _masked_again(self, data: bytes, restart: int, later: list[Piece], shift: int) -> tuple[str, int]:
        """The new masked text, and the offset from which it is the old one moved."""
        text = lexer.plain_lines(data)
        parts, at = [self.code[:restart]], restart
        starts = (piece.start + shift for piece in later)
        settled = next(starts, len(text))
        for token in lexer.opaque_tokens(text, restart):
            if token.start() >= settled:
                break
            parts += (text[at : token.start()], lexer.blanked(token))
            at = token.end()
            while settled < at:
                settled = next(starts, len(text))
        return "".join((*parts, text[at:settled], self.code[settled - shift :])), settled

    def _redeclare(self, removed: set[Piece], added: set[Piece]) -> set[str]:
        """Keep `declared` true, and return the names that it changed for."""
        if "declared" not in self.__dict__:
            asked = [piece for piece in removed if "names" in piece.__dict__]  # The others' text is gone.
            return {name for piece in (*asked, *added) for name in piece.names}
        for piece in removed:
            for name in piece.names:
                self.declared[name].remove(piece)
                if not self.declared[name]:
                    del self.declared[name]
        for piece in added:
            for name in piece.names:
                self.declared.setdefault(name, []).append(piece)
        return {name for piece in removed | added for name in piece.names}

    def _update_directives(self, edit: "_Edit", start: int, end: int) -> bool:
        low = _first_from(self.directives, start)
        high = _first_from(self.directives, end - edit.shift)
        old, fresh = self.directives[low:high], self._read_directives(start, end)
        for directive in self.directives[high:]:
            directive.start += edit.shift
        survivors = {edit.moved(directive): directive for directive in old}
        for index, directive in enumerate(fresh):
            if survivor := survivors.get((directive.start, directive.size)):
                survivor.start, fresh[index] = directive.start, survivor
        self.directives[low:high] = fresh
        if fresh != old:
            self._link_arms()
        return fresh != old

    def _read_directives(self, start: int, end: int) -> list[Directive]:
        return [
            Directive(self, found.start(), len(found[0]), found[1], found.start(2) - found.start())
            for found in lexer.directives(self.code, start, end)
            if found[1] in _KEPT_DIRECTIVES
        ]

    def _link_arms(self) -> None:
        arm: Directive | None = None
        for directive in self.directives:
            if directive.kind.startswith("if"):
                directive.outer, arm = arm, directive
            elif directive.kind.startswith("e"):
                directive.outer, directive.previous = (arm.outer if arm else None), arm
                arm = directive.outer if directive.kind == "endif" else directive
            directive.arm = arm


class _Edit(NamedTuple):
    first: int
    old_last: int
    shift: int
    old_code: str
    code: str

    def moved(self, anchor: Anchor) -> tuple[int, int] | None:
        """The new start and the size of a stretch that reads as it did."""
        if anchor.end > self.first and anchor.start < self.old_last:
            return None
        start = anchor.start + (self.shift if anchor.end > self.first else 0)
        return (start, anchor.size) if self.code.startswith(self.old_code[anchor.start : anchor.end], start) else None

    def reuse(self, old: list[Piece], fresh: list[Piece]) -> list[Piece]:
        """`fresh`, with the old piece wherever nothing has changed. A class with the same head keeps such members."""
        survivors = {self.moved(piece): piece for piece in old}
        records = {piece.start: piece for piece in old if piece.members and piece.start + piece.body < self.first}
        for index, piece in enumerate(fresh):
            survivor = survivors.get((piece.start, piece.size))
            if survivor and _shape(survivor) == _shape(piece):
                _move(survivor, piece.start - survivor.start)
                survivor.record, fresh[index] = piece.record, survivor
            elif (record := records.get(piece.start)) and (record.scope, record.body) == (piece.scope, piece.body):
                piece.members = tuple(self.reuse(list(record.members), list(piece.members)))
        return fresh


def _may_be_declared(code: str, start: int, end: int) -> bool:
    if _USED_BEFORE.match(code, end):
        return False
    before = previous_token_end(code, start)
    is_instance = code.startswith("<", end) and code.endswith(_BEFORE_A_TYPE, 0, before)
    opens_namespace = code.endswith("namespace", 0, before) and code.startswith("{", skip_space(code, end))
    return not (is_instance or opens_namespace or code.endswith(_USED_AFTER, 0, before))


def _shape(piece: Piece) -> object:
    return piece.scope, [(part.start - piece.start, part.size, part.kind, part.body) for part in piece.walk()]


def _move(piece: Piece, shift: int) -> None:
    piece.start += shift
    for member in piece.members:
        _move(member, shift)


def _first_from(anchors: list[Piece] | list[Directive], offset: int) -> int:
    return bisect_left(anchors, offset, key=_START)


def _difference(old: bytes, new: bytes) -> tuple[int, int]:
    """The range of `old` outside which the two texts agree."""
    view, shorter = memoryview(new), min(len(old), len(new))
    prefix, step = 0, 1 << 16
    while step:
        if prefix + step <= shorter and old.startswith(view[prefix : prefix + step], prefix):
            prefix += step
        else:
            step >>= 1
    suffix, step = 0, 1 << 16
    while step:
        end = len(new) - suffix
        if prefix + suffix + step <= shorter and old.endswith(view[end - step : end], 0, len(old) - suffix):
            suffix += step
        else:
            step >>= 1
    return prefix, len(old) - suffix
