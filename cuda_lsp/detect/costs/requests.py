"""What one instruction of one warp asks of memory, and how the hardware serves it.

Global memory moves in sectors. Shared memory has banks, each of which gives one word in a pass; lanes that want the
same word share it. A pass carries 128 bytes, so an access of 8 bytes is served for 16 lanes at a time, and one of 16
bytes for 8. Lanes of different phases never conflict.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cuda_lsp.execute.lanes import Lanes, Mask, np

SECTOR = 32
BANKS, WORD = 32, 4
WIDEST = 16
"""The bytes that one instruction can move for a lane."""
_IDLE = 2**62


class Transaction(NamedTuple):
    """One unit of a request's cost: a sector of global memory, or a pass over the banks of shared memory."""

    number: int
    cells: frozenset[int]
    """The bytes of the sector that are used, or the banks."""
    lanes: tuple[int, ...]


class Request(NamedTuple):
    offsets: tuple[int | None, ...]
    """In bytes from the start of the buffer, which is taken to be aligned. None for a lane that is idle."""
    size: int
    is_shared: bool
    cost: int
    """The sectors that it takes in global memory, or the passes in shared memory."""
    least: int
    """What the same lanes would cost if their addresses were next to one another."""

    @property
    def active(self) -> list[tuple[int, int]]:
        return [(lane, offset) for lane, offset in enumerate(self.offsets) if offset is not None]

    @property
    def ways(self) -> int:
        """The most passes that one phase takes."""
        return max(len(passes) for passes in self._phases())

    @property
    def stride(self) -> int | None:
        """The bytes from one lane's address to the next one's, if most neighbours are so far apart."""
        steps = Counter(b - a for (_, a), (_, b) in pairwise(self.active))
        return next((abs(step) for step, count in steps.most_common(1) if 2 * count > steps.total()), None)

    @property
    def rivals(self) -> tuple[int, int]:
        """Two lanes that want different words of one bank. The request must have a conflict."""
        first, second, *_ = max(self._phases(), key=len)
        word, lanes = next(iter(second.items()))
        return next(users[0] for other, users in first.items() if other % BANKS == word % BANKS), lanes[0]

    def transactions(self) -> list[Transaction]:
        if self.is_shared:
            passes = (words for phase in self._phases() for words in phase)
            return [_pass(number, words) for number, words in enumerate(passes, 1)]
        sectors: dict[int, list[tuple[int, int]]] = {}
        for lane, offset in self.active:
            for byte in range(offset, offset + self.size):
                sectors.setdefault(byte // SECTOR, []).append((byte % SECTOR, lane))
        return [
            Transaction(number, frozenset(byte for byte, _ in used), tuple(sorted({lane for _, lane in used})))
            for number, used in sorted(sectors.items())
        ]

    def _phases(self) -> Iterator[list[dict[int, list[int]]]]:
        """For each phase, its passes; for each of those, the lanes that want each word."""
        width = instruction_width(self.size)
        lanes = _lanes_in_a_phase(width)
        for first in range(0, len(self.offsets), lanes):
            wanted: dict[int, list[int]] = {}
            for lane, offset in self.active:
                for word in (
                    range(offset // WORD, (offset + width - 1) // WORD + 1) if 0 <= lane - first < lanes else ()
                ):
                    wanted.setdefault(word, []).append(lane)
            passes: list[dict[int, list[int]]] = []
            taken = Counter[int]()
            for word, users in wanted.items():
                if taken[word % BANKS] == len(passes):
                    passes.append({})
                passes[taken[word % BANKS]][word] = users
                taken[word % BANKS] += 1
            yield passes


def _pass(number: int, words: dict[int, list[int]]) -> Transaction:
    lanes = sorted({lane for users in words.values() for lane in users})
    return Transaction(number, frozenset(word % BANKS for word in words), tuple(lanes))


def instruction_width(size: int) -> int:
    """An object that no instruction fits is moved in equal pieces, which all cost what the first does."""
    return min(size & -size, WIDEST)


def _lanes_in_a_phase(width: int) -> int:
    return BANKS * WORD // max(width, WORD)


def by_warp(values: Lanes, lanes: int) -> Lanes:
    """A block's values, with a row for each warp. Lanes past the block's end get zeros."""
    missing = -len(values) % lanes
    return (np.concatenate([values, np.zeros(missing, values.dtype)]) if missing else values).reshape(-1, lanes)


def count(offsets: Lanes, active: Mask, size: int, is_shared: bool) -> tuple[Lanes, Lanes]:
    """`Request.cost` and `Request.least` for each row."""
    return _count_passes(offsets, active, size) if is_shared else _count_sectors(offsets, active, size)


def _distinct(values: Lanes, active: Mask) -> tuple[Lanes, Mask]:
    """Each row in order, and which of its entries are the first of their value."""
    ordered = np.sort(np.where(active, values, _IDLE))
    is_first = ordered != _IDLE
    is_first[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return ordered, is_first


def _count_sectors(offsets: Lanes, active: Mask, size: int) -> tuple[Lanes, Lanes]:
    ordered, is_first = _distinct(offsets, active)
    first, last = ordered // SECTOR, (ordered + (size - 1)) // SECTOR
    first[:, 1:] = np.maximum(first[:, 1:], last[:, :-1] + 1)
    cost = ((last - first + 1) * is_first).sum(1)
    return cost, np.minimum(cost, -(-is_first.sum(1) * size // SECTOR))


def _count_passes(offsets: Lanes, active: Mask, size: int) -> tuple[Lanes, Lanes]:
    width = max(instruction_width(size), WORD)
    lanes = _lanes_in_a_phase(width)
    ordered, is_first = _distinct((offsets // width).reshape(-1, lanes), active.reshape(-1, lanes))
    groups = ordered % lanes + np.arange(len(ordered))[:, None] * lanes
    ways = np.bincount(groups[is_first], minlength=ordered.size).reshape(-1, lanes).max(1).reshape(len(offsets), -1)
    return ways.sum(1), (ways > 0).sum(1)
