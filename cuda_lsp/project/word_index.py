"""Which files hold which words.

Each file has a mark, which is one character, and a word maps to the string of its files' marks. Strings are small,
are nothing to the garbage collector, and are quick to store.
"""

from collections.abc import Iterable, Mapping

_FIRST_MARK = ord(" ") + 1


class WordIndex:
    """It may list a file that has lost the word. Numbers are left out."""

    def __init__(self) -> None:
        self.marks: dict[str, str] = {}
        """By path."""
        self._paths: dict[str, str] = {}
        self._holders: dict[str, str] = {}
        self.count = 0
        """Of the marks that have been given out."""

    def __contains__(self, path: str) -> bool:
        return path in self.marks

    def add(self, path: str, words: Iterable[str]) -> None:
        """For a file that is not in it yet."""
        mark = self.marks[path] = chr(_FIRST_MARK + self.count)
        self._paths[mark] = path
        self.count += 1
        holders = self._holders
        for word in words:
            if word in holders:
                holders[word] += mark
            elif not word[0].isdigit():
                holders[word] = mark

    def extend(self, path: str, words: Iterable[str]) -> list[str]:
        """Returns the words that are new to the file."""
        mark = self.marks[path]
        fresh = [word for word in words if not word[0].isdigit() and mark not in self.holders(word)]
        self._holders.update([(word, self.holders(word) + mark) for word in fresh])
        return fresh

    def holders(self, word: str) -> str:
        return self._holders.get(word, "")

    def paths(self, word: str) -> list[str]:
        return list(filter(None, map(self._paths.get, self.holders(word))))

    def packed(self) -> bytes:
        """All but `marks` and `count`, which the caller keeps in its own way."""
        return " ".join([*self._holders, *self._holders.values()]).encode(errors="surrogatepass")

    @staticmethod
    def unpacked(data: bytes, marks: Mapping[str, str], count: int) -> "WordIndex":
        """The files that `marks` leaves out are forgotten."""
        index, parts = WordIndex(), data.decode(errors="surrogatepass").split(" ")
        index._holders = dict(zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=False))
        index.marks, index._paths = dict(marks), {mark: path for path, mark in marks.items()}
        index.count = count
        return index
