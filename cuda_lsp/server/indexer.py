"""Loads the projects' files into their word indexes, a slice at a time, while nothing else needs doing."""

import time
from collections.abc import Callable, Iterator

from cuda_lsp.server.client import Client
from cuda_lsp.server.progress import Progress
from cuda_lsp.workspace.disk import total_size
from cuda_lsp.workspace.workspace import Workspace

_SLICE_SECONDS = 0.01
_LARGE_BYTES = 2_000_000
"""A smaller project is indexed so fast that a check which searches it may build the index on the spot."""


class Indexer:
    def __init__(self, client: Client, workspace: Workspace, on_started: Callable[[], None]) -> None:
        """`on_started` is called when a large project has its first index."""
        self.members: dict[str, str] = {}
        """Maps the root of each project that is kept indexed to one of its files."""
        self._client = client
        self._workspace = workspace
        self._queue: dict[str, Iterator[None]] = {}
        self._bars: dict[str, Progress] = {}
        self._starting: set[str] = set()
        self._on_started = on_started

    @property
    def is_done(self) -> bool:
        return not self._queue

    def is_starting(self, path: str) -> bool:
        """Whether the file's project is large, and has not been indexed yet."""
        return self._workspace.layout.root(path) in self._starting

    def add(self, path: str) -> None:
        """Keep the project of `path` indexed from now on."""
        root = self._workspace.layout.root(path)
        if root not in self.members:
            self.members[root] = path
            self._queue[root] = self._index(root, is_first=True)
            if total_size(self._workspace.project(path).host.sources(), _LARGE_BYTES + 1) > _LARGE_BYTES:
                self._starting.add(root)

    def refresh(self) -> None:
        """Go over all files again, since a project may have dropped its index. Those still in it cost little."""
        self.members = {self._workspace.layout.root(path): path for path in self.members.values()}
        self._queue = {root: self._index(root, is_first=False) for root in self.members}
        self._starting &= self.members.keys()
        for root in self._bars.keys() - self.members.keys():
            self._bars.pop(root).end()

    def step(self) -> None:
        root = next(iter(self._queue))
        try:
            next(self._queue[root])
        except StopIteration:
            del self._queue[root]
            if bar := self._bars.pop(root, None):
                bar.end()
            if root in self._starting:
                self._starting.remove(root)
                self._on_started()

    def _index(self, root: str, is_first: bool) -> Iterator[None]:
        project = self._workspace.project(self.members[root])
        if is_first:
            self._bar(root)
        paths = project.host.sources()
        deadline = time.monotonic() + _SLICE_SECONDS
        for done, path in enumerate(paths):
            if time.monotonic() > deadline:
                self._bar(root).report(done, len(paths))
                yield
                deadline = time.monotonic() + _SLICE_SECONDS
            project.index(path)

    def _bar(self, root: str) -> Progress:
        if root not in self._bars:
            self._bars[root] = Progress(self._client, "Indexing for CUDA")
        return self._bars[root]
