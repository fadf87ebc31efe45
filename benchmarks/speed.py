"""Measures speed and memory beside the peers, in one run, and holds each figure against its target.

    python benchmarks/speed.py ~/checkouts
    python benchmarks/speed.py ~/checkouts --only typing,small --torch-checker path/to/check_kernel_launches.py

The folder holds checkouts named llm.c, cuda-samples, flashinfer and cutlass; they are only read. The peers are clangd
and nvcc from the PATH, a bare tree-sitter parse, and PyTorch's regex checker from an installed torch. A row whose
checkout or peer is missing says so. The exit status is 1 if a target is missed.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import generated
import tree_sitter
import tree_sitter_cuda
from typist import Typist

from cuda_lsp.workspace.workspace import Workspace

OURS = (sys.executable, "-m", "cuda_lsp")
TYPED_FILE = "train_gpt2_fp32.cu"
_RUN_TORCH_CHECKER = """\
import os, runpy, sys
check = runpy.run_path(sys.argv[1])["check_file"]
for folder, _, names in os.walk(sys.argv[2]):
    for name in names:
        check(os.path.join(folder, name))
"""


class Row(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    most: float
    """The target: the largest ratio of ours to theirs."""
    unit: str = "s"

    @property
    def holds(self) -> bool:
        return self.ours <= self.most * self.theirs

    def __str__(self) -> str:
        ratio = f"{self.ours / self.theirs:.3g} | {self.most:.3g} | {'holds' if self.holds else 'MISSED'}"
        return f"| {self.work} | {self.ours:.3g} {self.unit} | {self.peer}: {self.theirs:.3g} {self.unit} | {ratio} |"


class Missing(Exception):
    pass


class Setup(NamedTuple):
    checkouts: Path
    scratch: Path
    torch_checker: Path | None
    repeats: int
    every_rule: bool

    @property
    def check(self) -> tuple[str, ...]:
        return *OURS, "--check", *(["--select=ALL"] if self.every_rule else [])

    def server(self, path: Path) -> Typist:
        return Typist(OURS, path, {"select": ["ALL"]} if self.every_rule else None)

    def checkout(self, name: str) -> Path:
        if not (self.checkouts / name).is_dir():
            raise Missing(f"there is no {self.checkouts / name}")
        return self.checkouts / name

    def seconds(self, *command: object) -> float:
        return median(run(*command)[0] for _ in range(self.repeats))


def run(*command: object) -> tuple[float, float]:
    """The seconds that a command takes, and the megabytes of its largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if command[: len(OURS)] == OURS else (0,)):
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def program(name: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path=os.path.dirname(sys.executable)):
        return path
    raise Missing(f"{name} is not on the PATH")


def places(text: str) -> list[int]:
    """Twelve lines spread over a file, each the first of a function's body."""
    heads = re.finditer(r"^(?:__global__|void|int|float)\b[^;{}]*\{\n", text, re.MULTILINE)
    lines = [text.count("\n", 0, head.end()) for head in heads]
    return [lines[(len(lines) - 1) * n // 11] for n in range(12)]


def keystrokes(typist: Typist, lines: Sequence[int]) -> Iterator[float]:
    return chain.from_iterable(map(typist.type_on, lines))


def typed_copy(setup: Setup, times: int = 1) -> Path:
    folder = Path(tempfile.mkdtemp(dir=setup.scratch), "llm.c")
    shutil.copytree(setup.checkout("llm.c"), folder, ignore=shutil.ignore_patterns(".*"))
    path = folder / TYPED_FILE
    path.write_text(generated.repeated(path.read_text(encoding="utf-8"), times), encoding="utf-8")
    return path


def typing(setup: Setup) -> Iterator[Row]:
    """The servers take turns, so that a machine whose speed drifts favours none."""
    short, long = typed_copy(setup), typed_copy(setup, 10)
    lines = places(short.read_text(encoding="utf-8"))
    clangd = (program("clangd"), "--log=error", "--background-index=false")
    flags = {"fallbackFlags": ["-xcuda", "--cuda-gpu-arch=sm_80", "-std=c++17"]}

    def ours(path: Path) -> tuple[float, float]:
        """The seconds to start, and the milliseconds of a keystroke."""
        with closing(setup.server(path)) as typist:
            return typist.start_seconds, 1000 * quantiles(keystrokes(typist, lines), n=20)[-1]

    def theirs() -> tuple[float, float]:
        with closing(Typist(clangd, short, flags)) as typist:
            return typist.start_seconds, 1000 * median(keystrokes(typist, lines[6:7]))

    turns = [(*ours(short), *theirs(), *ours(long)) for _ in range(2 * setup.repeats)]
    start, stroke, their_start, their_stroke, _, long_stroke = map(median, zip(*turns, strict=True))
    yield Row("keystroke to diagnostics, 95th percentile", stroke, "clangd's median", their_stroke, 1 / 20, "ms")
    yield Row("keystroke in a file ten times as long, 95th percentile", long_stroke, "the short file", stroke, 3, "ms")
    yield Row("start to first diagnostics", start, "clangd", their_start, 1)


def small(setup: Setup) -> Iterator[Row]:
    path = Path(tempfile.mkdtemp(dir=setup.scratch), "small.cu")
    path.write_text(generated.SMALL)
    often = setup._replace(repeats=3 * setup.repeats)
    theirs = often.seconds(program("nvcc"), "-c", path, "-o", path.with_suffix(".o"))
    yield Row("one small file, no cache", often.seconds(*setup.check, "--no-cache", path), "nvcc -c", theirs, 1 / 6)


def bare_parse(setup: Setup, checkout: Path) -> float:
    """Of the files that we check, already in memory."""
    workspace = Workspace()
    texts = [Path(path).read_bytes() for path in workspace.layout.tree(str(checkout)).files if workspace.wants(path)]
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))

    def once() -> float:
        began = time.perf_counter()
        for text in texts:
            parser.parse(text)
        return time.perf_counter() - began

    return median(once() for _ in range(setup.repeats))


def check_with_new_cache(setup: Setup, checkout: Path) -> tuple[object, ...]:
    return *setup.check, "--jobs=2", "--cache-dir", tempfile.mkdtemp(dir=setup.scratch), checkout


def repositories(setup: Setup) -> Iterator[Row]:
    for name in ("cuda-samples", "flashinfer"):
        checkout = setup.checkout(name)
        parse = bare_parse(setup, checkout)
        commands = [check_with_new_cache(setup, checkout) for _ in range(setup.repeats)]
        yield Row(f"{name}, cold", median(run(*command)[0] for command in commands), "bare parse", parse, 3)
        yield Row(f"{name}, nothing changed", setup.seconds(*commands[0]), "bare parse", parse, 0.4)


def cutlass(setup: Setup) -> Iterator[Row]:
    command = check_with_new_cache(setup, setup.checkout("cutlass"))
    seconds, megabytes = run(*command)
    yield Row(f"cutlass, cold ({seconds:.0f} s), largest process", megabytes, "the limit", 400, 1, "MB")
    if setup.torch_checker is None:
        raise Missing("torch is not installed; name its check_kernel_launches.py with --torch-checker")
    theirs = setup.seconds(sys.executable, "-c", _RUN_TORCH_CHECKER, setup.torch_checker, setup.checkout("cutlass"))
    yield Row("cutlass, nothing changed", setup.seconds(*command), "PyTorch's checker", theirs, 1)


def growth(setup: Setup) -> Iterator[Row]:
    kinds = (
        ("files", generated.write_files, 100),
        ("functions", generated.write_functions, 400),
        ("launches", generated.write_launches, 500),
    )
    for what, write, count in kinds:
        times = []
        for size in (count, 10 * count):
            write(folder := Path(tempfile.mkdtemp(dir=setup.scratch)), size)
            times.append(setup.seconds(*setup.check, "--jobs=1", "--no-cache", folder))
        yield Row(f"{10 * count} {what}", times[1], f"{count} {what}", times[0], 12)


def edits(setup: Setup) -> Iterator[Row]:
    path = typed_copy(setup)
    with closing(setup.server(path)) as typist:
        strokes = chain.from_iterable(map(typist.type_on, cycle(places(path.read_text(encoding="utf-8")))))
        sizes = []
        for count in (2000, 10_000):
            list(islice(strokes, count))
            sizes.append(typist.megabytes())
    yield Row("the server after 10,000 more edits", sizes[1], "after the first 2,000", sizes[0], 1.1, "MB")


PARTS: dict[str, Callable[[Setup], Iterator[Row]]] = {
    part.__name__: part for part in (typing, small, repositories, cutlass, growth, edits)
}


def installed_torch_checker() -> Path | None:
    spec = importlib.util.find_spec("torch")
    return Path(spec.origin).parent / "testing/_internal/check_kernel_launches.py" if spec and spec.origin else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--only", default=",".join(PARTS), help=f"some of {', '.join(PARTS)}, comma-separated")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the median of so many runs")
    parser.add_argument("--default-rules", action="store_true", help="leave off the rules that are off by default")
    parser.add_argument("--torch-checker", type=Path, default=installed_torch_checker())
    options = parser.parse_args()
    if unknown := set(options.only.split(",")) - PARTS.keys():
        parser.error(f"--only: there is no {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    print("| work | cuda-lsp | beside | ratio | target, at most | |\n|---|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        repeats, every_rule = max(1, options.repeats), not options.default_rules
        setup = Setup(options.checkouts.resolve(), Path(scratch), options.torch_checker, repeats, every_rule)
        for name in options.only.split(","):
            try:
                for row in PARTS[name](setup):
                    print(row, flush=True)
                    missed |= not row.holds
            except Missing as reason:
                print(f"| {name} | not measured in full: {reason} | | | | |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
