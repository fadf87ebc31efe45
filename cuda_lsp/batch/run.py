"""Checks many files: from the cache where it can, and the rest here or in workers."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from cuda_lsp import switches
from cuda_lsp.batch.checker import Checker
from cuda_lsp.batch.results import Diagnostic, Outcome
from cuda_lsp.batch.room import FORKS
from cuda_lsp.workspace.disk import total_size
from cuda_lsp.workspace.roots import is_crowded

if TYPE_CHECKING:
    from cuda_lsp.batch.cache import Cache

_BYTES_FOR_A_WORKER = 150_000
"""Less than this is checked sooner than a process starts."""


class Means(NamedTuple):
    """How to go about it. None of this changes a result."""

    jobs: int | None = None
    cache: bool = True
    cache_folder: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    lone_worker: bool = False
    """Whether even one job may go to a forked worker, which gives memory back faster than this process can."""


class Summary(NamedTuple):
    outcomes: list[Outcome]
    """Sorted by path."""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [each for outcome in self.outcomes for each in outcome.diagnostics]

    @property
    def checked(self) -> list[str]:
        return [outcome.path for outcome in self.outcomes if outcome.checked]

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(error for outcome in self.outcomes for error in outcome.errors))

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(text for outcome in self.outcomes for text in outcome.notices))


def check_files(
    checker: Checker, files: Sequence[str], means: Means, before_work: Callable[[], None] = lambda: None
) -> Summary:
    """`before_work` is called unless the cache answers for every file."""
    root_of = checker.workspace.layout.root
    caches = _open_caches(checker, {root_of(path) for path in files}, means)
    checker.tells_dependencies = bool(caches)
    outcomes = {path: hit for path in files if (cache := caches.get(root_of(path))) and (hit := cache.get(path))}
    pending = [path for path in files if path not in outcomes]
    if pending or not files:
        before_work()
        for root in caches.keys() & map(root_of, pending):
            caches[root].lend_index()
    with closing(_check_all(checker, pending, means)) as fresh:
        for outcome in fresh:
            outcomes[outcome.path] = outcome.for_the_user()
            for root, cache in caches.items():
                cache.note(outcome)
                if root == root_of(outcome.path):
                    cache.put(outcome)
            means.progress(len(outcomes), len(files))
    for cache in caches.values():
        cache.save()
    return Summary([outcomes[path] for path in files])


def _open_caches(checker: Checker, roots: set[str], means: Means) -> "dict[str, Cache]":
    task = checker.task
    # A dump is of work done, and the cache holds no kernels, results of nvcc, trials of fixes or unsaved text.
    unfit = task.nvcc or task.kernels or task.tries_fixes or checker.workspace.texts.buffers
    if unfit or switches.chosen(switches.DUMP) or not means.cache or switches.disabled("cache"):
        return {}
    from cuda_lsp.batch.cache import Cache
    from cuda_lsp.batch.folder import DEFAULT_FOLDER, is_behind_a_link

    folders = {root: means.cache_folder or os.path.join(root, DEFAULT_FOLDER) for root in roots}
    return {
        root: Cache(folder, root, checker.workspace, task.overrides)
        for root, folder in folders.items()
        if (means.cache_folder or not is_crowded(root)) and not is_behind_a_link(folder, root)
    }


def _check_all(checker: Checker, paths: Sequence[str], means: Means) -> Generator[Outcome, None, None]:
    count = min(means.jobs or _worthwhile_workers(checker, paths), len(paths))
    is_long = len(paths) > 1 and total_size(paths, _BYTES_FOR_A_WORKER) >= _BYTES_FOR_A_WORKER
    has_workers = count > 1 or (means.lone_worker and is_long and FORKS)
    if has_workers and not switches.disabled("parallel") and not checker.workspace.texts.buffers:
        from cuda_lsp.batch.pool import check_in_workers

        yield from check_in_workers(checker, paths, count)
        return
    for path in paths:
        checker.room.clear_for(path)
        yield checker.check(path)


def _worthwhile_workers(checker: Checker, paths: Sequence[str]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if checker.task.nvcc:
        return cores
    return min(cores, total_size(paths, cores * _BYTES_FOR_A_WORKER) // _BYTES_FOR_A_WORKER)
