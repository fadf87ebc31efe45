"""The rows of `speed.py` that time the server as an editor uses it."""

import random
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median, quantiles

import generated
from measuring import Row, Setup, program
from typist import PHRASE, Typist

TYPED_FILE = "train_gpt2_fp32.cu"
_CLANGD_FLAGS = {"fallbackFlags": ["-xcuda", "--cuda-gpu-arch=sm_80", "-std=c++17"]}
_BODY = r"^(?:__global__|void|int|float)\b[^;{}]*\{\n"
_PLACES = {
    "a body": (_BODY, PHRASE),
    "a struct": (r"^(?:typedef )?struct\b[^;{}()]*\{\n", "float* extra;"),
    "a macro": (r"^#define \w+\([^)]*\) ", "(void)0, "),
    "a comment": (r"^\s*// ", "for each row "),
    "an opened comment": (_BODY, "/* later"),
    "an opened #if 0": (r"^\}\n(?=\n)", "#if 0"),
}
"""A pattern that ends where the phrase is typed."""
_DRAWS = 6
_RACE, _RACE_RULE = "__shared__ int once; once += threadIdx.x;", "data-race"


def places(text: str) -> list[int]:
    """Twelve lines spread over a file, each the first of a function's body."""
    heads = re.finditer(_BODY, text, re.MULTILINE)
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


def clangd(path: Path) -> Typist:
    return Typist((program("clangd"), "--log=error", "--background-index=false"), path, _CLANGD_FLAGS)


def milliseconds_at_95(seconds: Sequence[float]) -> float:
    return 1000 * quantiles(seconds, n=20, method="inclusive")[-1]


def spots(files: Sequence[Path], pattern: str) -> list[tuple[Path, int, int]]:
    texts = ((path, path.read_text(encoding="utf-8")) for path in files)
    ends = ((path, text, found.end()) for path, text in texts for found in re.finditer(pattern, text, re.MULTILINE))
    return [(path, text.count("\n", 0, end), end - text.rfind("\n", 0, end) - 1) for path, text, end in ends]


def anywhere(setup: Setup) -> Iterator[Row]:
    """Ten files are open, five of them headers, and the places are drawn from all."""
    main, draw = typed_copy(setup), random.Random(20)
    headers, programs = sorted(main.parent.glob("llmc/*.cuh")), sorted(main.parent.glob("dev/cuda/*.cu"))
    files = [main, main.with_name("train_gpt2.cu"), *draw.sample(programs, 3), *draw.sample(headers, 5)]
    with closing(clangd(main)) as peer:
        theirs = 1000 * median(keystrokes(peer, places(main.read_text(encoding="utf-8"))[6:7]))
    with closing(setup.server(main)) as typist:
        for path in files:
            typist.open(path)
        for kind, (pattern, phrase) in _PLACES.items():
            typist.await_rest()
            seconds: list[float] = []
            for path, line, column in draw.choices(spots(files, pattern), k=_DRAWS):
                typist.open(path)
                seconds += typist.type_on(line, phrase, column)
            yield Row(f"keystroke in {kind}", milliseconds_at_95(seconds), "clangd's median", theirs, "ms")
        seconds = []
        for path, line, _ in draw.sample(spots(files, r"^__global__ void\b[^;{}]*\{\n"), 2 * _DRAWS):
            typist.open(path)
            typist.await_rest()
            quick = typist.replace(line, 0, 0, _RACE)
            deep = typist.await_finding(_RACE_RULE, line)
            seconds += [] if deep is None else [quick + deep]
            typist.replace(line, 0, len(_RACE), "")
        yield Row("edit to the kernel's deep findings", milliseconds_at_95(seconds), "clangd's median", theirs, "ms")


def opening(setup: Setup) -> Iterator[Row]:
    """In each repository, a new server opens a file drawn at random, and is asked for hovers while it works."""
    for name in setup.names:
        root, firsts, waits = setup.checkout(name), [], []
        for path in random.Random(20).sample(sorted(root.rglob("*.cu")), 5):
            with closing(setup.server(path, root)) as typist:
                firsts.append(typist.start_seconds)
                for _ in range(40):
                    time.sleep(0.05)
                    waits.append(typist.ask_at("hover", 0, 0)[1])
        yield Row(f"{name}: start to first findings, slowest of five files", max(firsts))
        yield Row(f"{name}: a request meanwhile", milliseconds_at_95(waits), unit="ms")


def typing(setup: Setup) -> Iterator[Row]:
    """The servers take turns, so that a machine whose speed drifts favours none."""
    short, long = typed_copy(setup), typed_copy(setup, 10)
    lines = places(short.read_text(encoding="utf-8"))

    def ours(path: Path) -> tuple[float, float]:
        """The seconds to start, and the milliseconds of a keystroke."""
        with closing(setup.server(path)) as typist:
            return typist.start_seconds, 1000 * quantiles(keystrokes(typist, lines), n=20)[-1]

    def theirs() -> tuple[float, float]:
        with closing(clangd(short)) as typist:
            return typist.start_seconds, 1000 * median(keystrokes(typist, lines[6:7]))

    turns = [(*ours(short), *theirs(), *ours(long)) for _ in range(2 * setup.repeats)]
    start, stroke, their_start, their_stroke, _, long_stroke = map(median, zip(*turns, strict=True))
    yield Row("keystroke in one open file, 95th percentile", stroke, "clangd's median", their_stroke, "ms")
    yield Row("keystroke in a file ten times as long, 95th percentile", long_stroke, "the short file", stroke, "ms")
    yield Row("start to first diagnostics", start, "clangd", their_start)


def edits(setup: Setup) -> Iterator[Row]:
    path = typed_copy(setup)
    with closing(setup.server(path)) as typist:
        strokes = chain.from_iterable(map(typist.type_on, cycle(places(path.read_text(encoding="utf-8")))))
        sizes = []
        for count in (2000, 10_000):
            list(islice(strokes, count))
            sizes.append(typist.megabytes())
    yield Row("the server after 10,000 more edits", sizes[1], "after the first 2,000", sizes[0], "MB")
