"""Finds two threads that touch the same bytes, among many accesses to one buffer."""

from collections.abc import Sequence
from math import gcd
from typing import Literal

from cuda_lsp.execute.lanes import Lanes, np
from cuda_lsp.execute.trace import Access
from cuda_lsp.execute.values import ASSUMED_SIZE

Reach = Literal["lanes", "warps", "blocks"]
"""How far apart two threads are."""
_MOST_WORDS = 8
"""Of a large object, only so many words at its start are compared."""


class Words:
    """The words that one access touches, in order, each with a thread that does."""

    def __init__(self, access: Access, mask: Lanes, word: int) -> None:
        threads = np.flatnonzero(mask)
        starts = np.full(len(threads), access.offset) if type(access.offset) is int else access.offset[threads]
        count = min(_MOST_WORDS, (access.size or ASSUMED_SIZE) // word)
        words = starts // word
        if count > 1:
            words, threads = (words[:, None] + np.arange(count)).ravel(), np.repeat(threads, count)
        self.words, self.threads = words, threads
        self._is_sorted = False

    def keep(self, words: Lanes) -> bool:
        """Drop all but some words, which are sorted. Returns whether any are left."""
        wanted = words[np.searchsorted(words, self.words).clip(0, len(words) - 1)] == self.words
        self.words, self.threads = self.words[wanted], self.threads[wanted]
        return len(self.words) > 0

    def rivals(self, other: "Words") -> tuple[Lanes, Lanes, Lanes]:
        """The other's threads whose words this one touches too, and the lowest and highest thread here that does."""
        if not self._is_sorted:
            order = np.argsort(self.words, kind="stable")
            self.words, self.threads, self._is_sorted = self.words[order], self.threads[order], True
        first = np.searchsorted(self.words, other.words, "left")
        after = np.searchsorted(self.words, other.words, "right")
        shared = after > first
        return other.threads[shared], self.threads[first[shared]], self.threads[after[shared] - 1]


def word_size(accesses: Sequence[Access]) -> int:
    return gcd(*(access.size or ASSUMED_SIZE for access in accesses))


def contested(touched: Sequence[Words], writes: Sequence[bool], owners: Sequence[Lanes]) -> Lanes:
    """The words that are written, and that two owners touch. An owner is a thread, or a block."""
    words = np.concatenate([each.words for each in touched])
    order = np.argsort(words, kind="stable")
    words, owner = words[order], np.concatenate(owners)[order]
    disputed = words[1:][(words[1:] == words[:-1]) & (owner[1:] != owner[:-1])]
    if not len(disputed):
        return disputed
    written = np.concatenate([each.words for each, does in zip(touched, writes, strict=True) if does])
    return np.intersect1d(disputed, written)


def colliding(earlier: Words, later: Words, reach: Reach, warp: int) -> tuple[int, int] | None:
    """A thread of each that share a word, and are so far apart."""
    threads, lowest, highest = earlier.rivals(later)
    for rivals in (lowest, highest):
        is_near = rivals // warp == threads // warp
        fits = is_near & (rivals != threads) if reach == "lanes" else ~is_near | (reach == "blocks")
        apart = np.flatnonzero(fits)
        if len(apart):
            at = apart[threads[apart].argmin()]
            return int(rivals[at]), int(threads[at])
    return None
