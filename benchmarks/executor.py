"""Measures how much of real kernels the executor follows, and how long it takes.

    python benchmarks/executor.py ~/checkouts/*
    python benchmarks/executor.py ~/checkouts/ggml --reasons 10    # also the most frequent reasons for giving up

For the kernels in the `.cu` and `.cuh` files of each checkout, outside dead `#if` arms:

- launched: those that are run from a real launch, and not in a guessed shape;
- shared, global: the accesses whose addresses are known. Each access in the source counts once for each kernel that
  reaches it, and is known if it is in any round. One whose pointer is not known counts as global;
- median, 95th: the time to run a kernel's first and last block from one launch, once it is parsed and lowered;
- finding: the mean time to find a kernel's launches and their scenarios, with the indexing and parsing that this needs.

Times are CPU times, with the garbage collector off as it is in `--check`.
"""

import argparse
import gc
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cuda_lsp.batch.terminal import printable, table
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.launches import launchers_of
from cuda_lsp.execute.subjects import guessed_subjects, subjects_of
from cuda_lsp.execute.trace import Unseen
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import functions
from cuda_lsp.syntax.units import Function
from cuda_lsp.workspace.workspace import Workspace


class Tally:
    def __init__(self) -> None:
        self.known: Counter[str] = Counter()
        self.all: Counter[str] = Counter()
        self.seconds: list[float] = []
        self.finding = 0.0
        self.reasons: dict[str, list[str]] = {}

    def count(self, what: str, is_known: bool) -> None:
        self.all[what] += 1
        self.known[what] += is_known

    def note(self, reason: str, example: str) -> None:
        self.reasons.setdefault(reason, []).append(example)

    def row(self) -> list[str]:
        shares = [f"{self.known[w] / self.all[w]:.0%} of {self.all[w]}" if self.all[w] else "none" for w in COUNTED]
        times = statistics.quantiles(self.seconds, n=20, method="inclusive") if len(self.seconds) > 1 else [0.0] * 19
        finding = self.finding / max(self.all["launched"], 1)
        return [*shares, f"{times[9] * 1000:.1f} ms", f"{times[18] * 1000:.0f} ms", f"{finding * 1000:.0f} ms"]


COUNTED = ("launched", "shared", "global")


def kernels(checkout: Path) -> Iterator[tuple[Project, Function]]:
    workspace = Workspace()
    for path in sorted(path for path in checkout.resolve().rglob("*") if path.suffix in (".cu", ".cuh")):
        project = workspace.project(str(path))
        source = project.source(str(path))
        for piece in source.walk() if source else ():
            for function in functions(project, piece) if piece.kind != "record" else ():
                if function.space == "kernel" and function.defined:
                    yield project, function


def measure(project: Project, kernel: Function, tally: Tally) -> None:
    start = time.process_time()
    subjects = subjects_of(project, kernel)
    tally.finding += time.process_time() - start
    runs = [run for subject in subjects if (run := subject.usual)]
    tally.count("launched", bool(runs))
    if not runs:
        reached = next(launchers_of(project, kernel), None)
        tally.note("launch: no scenario" if reached else "launch: none is in sight", kernel.name)
        runs = [run for subject in list(guessed_subjects(project, kernel))[:1] if (run := subject.usual)]
    reasons: dict[tuple[str, object], tuple[str, str]] = {}
    for trace in (trace for run in runs for trace in run.ends()):
        if not trace.complete:
            tally.note("run: the budget is spent", kernel.name)
        for access in trace.accesses():
            key = "shared" if access.buffer and access.buffer.space == "shared" else "global", access.site.node
            if access.offset is not None or key not in reasons:
                reasons[key] = access.reason if access.offset is None else "", access.site.text
        for reason in {event.reason for event in trace.events if type(event) is Unseen and not event.is_gap}:
            tally.note(f"unseen: {reason}", kernel.name)
    for (space, _), (reason, text) in reasons.items():
        tally.count(space, not reason)
        if reason:
            tally.note(f"{space}: {reason}", f"{kernel.name}: {text}")
    for run in runs[:1]:
        start = time.process_time()
        Run(project, run.launch).ends()
        tally.seconds.append(time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--reasons", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    rows = [["repository", *COUNTED, "median", "95th", "finding"]]
    gc.disable()
    for checkout in arguments.checkouts:
        gc.collect()
        tally = Tally()
        for project, kernel in kernels(checkout):
            measure(project, kernel, tally)
        rows.append([checkout.name, *tally.row()])
        for reason, examples in sorted(tally.reasons.items(), key=lambda item: -len(item[1]))[: arguments.reasons]:
            some = list(dict.fromkeys(examples))
            print(printable(f"{checkout.name}: {len(examples)} x {reason} ({'; '.join(some[:: len(some) // 4 + 1])})"))
    print(table(rows))


if __name__ == "__main__":
    main()
