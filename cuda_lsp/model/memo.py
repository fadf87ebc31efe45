"""Remembers results along with what they read, so that an edit recomputes only what it affects.

A change marks the readers of an input as stale, and their readers as doubtful. A doubtful result is kept if all that
it read turns out the same. A result that depends on `__CUDA_ARCH__` is kept once for each target; others are shared.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

SWEEPS_OF_GRACE = 40
_FRESH, _DOUBTFUL, _STALE, _RUNNING = range(4)
_NO_READS: "dict[_Cell, None]" = {}

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound="Memo")
Key = tuple[Any, ...]


class Cycle(Exception):
    """A query needs its own result."""


class _Cell:
    __slots__ = ("by_arch", "key", "provisional", "readers", "reads", "state", "value")

    def __init__(self, key: Key, state: int) -> None:
        self.key = key
        """An input's kind and name; or a query's function, arch and arguments."""
        self.state = state
        self.value: Any = None
        self.reads = _NO_READS
        self.readers: set[_Cell] = set()
        self.by_arch = False
        self.provisional = False


class Memo:
    def __init__(self) -> None:
        self.arch: int | None = None
        """The compute capability that results are asked for; None leaves `__CUDA_ARCH__` unknown."""
        self._cells: dict[Key, _Cell] = {}
        self._stack: list[_Cell] = []
        self._unread: set[_Cell] = set()
        self._idle: deque[set[_Cell]] = deque()
        self._kept: set[Key] = set()

    @contextmanager
    def for_arch(self, arch: int | None) -> Iterator[None]:
        outer, self.arch = self.arch, arch
        try:
            yield
        finally:
            self.arch = outer

    def read_arch(self) -> int | None:
        if self._stack:
            self._stack[-1].by_arch = True
        return self.arch

    def read_input(self, kind: str, name: Hashable = None) -> None:
        if self._stack:
            key = (kind, name)
            cell = self._cells.get(key)
            if cell is None:
                cell = self._cells[key] = _Cell(key, _FRESH)
            self._stack[-1].reads[cell] = None

    def change_input(self, kind: str, name: Hashable = None) -> None:
        if cell := self._cells.get((kind, name)):
            _mark_readers(cell)

    def get(self, function: Callable[..., R], arguments: Key) -> R:
        cell = self._cells.get((function, None, *arguments))
        if cell is not None and cell.state == _FRESH and self._stack and not cell.by_arch:  # By far the usual case.
            self._stack[-1].reads[cell] = None
        else:
            cell = self._fetch((function, None, *arguments))
            if cell.by_arch and self.arch is not None:
                cell = self._fetch((function, self.arch, *arguments))
        value: R = cell.value
        return value

    def keep(self, function: Callable[..., R], *arguments: Hashable) -> R:
        """Ask for a result that `sweep` must spare, with all that it read."""
        self._kept.add((function, None, *arguments))
        return self.get(function, arguments)

    def inputs_of(self, function: Callable[..., object], *arguments: Hashable) -> list[Key]:
        """The inputs that a result read, directly or not."""
        root = self._cells.get((function, None, *arguments))
        seen = {root} if root else set()
        pending = list(seen)
        while pending:
            fresh = pending.pop().reads.keys() - seen
            seen |= fresh
            pending += fresh
        return [cell.key for cell in seen if isinstance(cell.key[0], str)]

    def sweep(self) -> None:
        """Forget what nothing has read for a while. What an open bracket hides is needed again once it is closed."""
        self._idle.append(self._unread)
        if len(self._idle) <= SWEEPS_OF_GRACE:
            self._unread = set()
            return
        self._unread = self._idle.popleft()
        while self._unread:
            cell = self._unread.pop()
            if not cell.readers and cell.key not in self._kept and self._cells.get(cell.key) is cell:
                del self._cells[cell.key]
                self._detach(cell)

    def _fetch(self, key: Key) -> _Cell:
        cell = self._cells.get(key)
        if cell is None:
            cell = self._cells[key] = _Cell(key, _STALE)
        if cell.state == _RUNNING:
            # What is computed under a guess would differ with the order of questions, and so is not kept.
            for inner in self._stack[self._stack.index(cell) + 1 :]:
                inner.provisional = True
            raise Cycle
        try:
            if cell.state != _FRESH:
                self._refresh(cell)
        finally:
            if self._stack:
                self._stack[-1].reads[cell] = None
                self._stack[-1].by_arch |= cell.by_arch
            else:
                self._unread.add(cell)
        return cell

    def _refresh(self, cell: _Cell) -> None:
        if cell.state == _DOUBTFUL:
            cell.state = _FRESH
            # In the order of reading: a later read may be about a declaration that an earlier one shows to be gone.
            for read in cell.reads:
                try:
                    if read.state == _RUNNING or read.provisional:
                        raise Cycle
                    if read.state != _FRESH:
                        self._refresh(read)
                except Exception:  # The query will meet the same error, and may know what to do about it.
                    cell.state = _STALE
                if cell.state == _STALE:
                    break
            else:
                cell.state = _FRESH
                return
        self._compute(cell)

    def _compute(self, cell: _Cell) -> None:
        before = cell.value, cell.by_arch
        self._detach(cell)
        cell.reads, cell.state, cell.by_arch, cell.provisional = {}, _RUNNING, False, False
        outer, self.arch = self.arch, cell.key[1]
        self._stack.append(cell)
        try:
            cell.value = cell.key[0](self, *cell.key[2:])
        except BaseException:
            cell.provisional = True
            raise
        finally:
            self._stack.pop()
            self.arch = outer
            cell.state = _STALE if cell.provisional else _FRESH
            for read in cell.reads:
                read.readers.add(cell)
        if cell.readers and (cell.value, cell.by_arch) != before:
            _mark_readers(cell)
        elif cell.readers:
            cell.value = before[0]

    def _detach(self, cell: _Cell) -> None:
        for read in cell.reads:
            read.readers.discard(cell)
            if not read.readers:
                self._unread.add(read)


def _mark_readers(changed: _Cell) -> None:
    pending, state = [changed], _STALE
    seen = {changed}
    while pending:
        for reader in pending.pop().readers:
            if reader not in seen and reader.state != _RUNNING:
                if reader.state == _FRESH or reader.provisional:
                    seen.add(reader)
                    pending.append(reader)
                reader.state = max(reader.state, state)
        state = _DOUBTFUL


def query(function: Callable[Concatenate[M, P], R]) -> Callable[Concatenate[M, P], R]:
    """Remember a function of the project and of hashable arguments. Nobody may change its result."""

    @wraps(function)
    def remembered(memo: M, /, *arguments: P.args, **_: P.kwargs) -> R:
        return memo.get(function, arguments)

    return remembered
