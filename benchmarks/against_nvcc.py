"""Runs cuda-lsp and nvcc on the fixtures, and counts for each rule the findings that nvcc mentions too.

    python -m benchmarks.against_nvcc

nvcc gets `-Wall`, and the fixture's target or else sm_86. It is given the benefit of the doubt: any warning or error on
a finding's line counts, as does any that names the kernel, and a failed compile where the finding predicts one.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tests.support.nvcc import find_nvcc, find_torch_include

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def compare(path: Path, scratch: Path) -> Iterator[tuple[str, bool]]:
    text = path.read_text(encoding="utf-8")
    flags = [word for line in re.findall(r"// flags: (.*)", text) for word in shlex.split(line)]
    (scratch / path.name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "cuda_lsp", "--check", "--no-cache", "--format=json", *flags, path.name]
    findings = json.loads(subprocess.run(command, cwd=scratch, capture_output=True, check=False).stdout)
    arch = flags[flags.index("--arch") + 1] if "--arch" in flags else "sm_86"
    options = ["-dc" if "device-launch" in path.name else "-c", f"-arch={arch}", "-std=c++20", "--extended-lambda"]
    options += ["-Xcompiler=-Wall,-Wno-unknown-pragmas", "-isystem", str(find_torch_include())]
    run = find_nvcc().run(*options, path.name, cwd=scratch)
    (scratch / path.name).unlink()
    said = [line for line in (run.stdout + run.stderr).splitlines() if re.search("(?i)warning|error", line)]
    lines = {int(number) for line in said for number in re.findall(rf"{re.escape(path.name)}[(:](\d+)", line)}
    kernels = {rest[: int(size)] for line in said for size, rest in re.findall(r"_Z(\d+)(\w+)", line)}
    for finding in findings:
        first, last = finding["line"], finding["end_line"]
        words = set(re.findall(r"\w+", " ".join(text.split("\n")[first - 1 : last])))
        predicted = run.returncode != 0 and "does not compile" in finding["message"]
        yield finding["rule"], predicted or bool(lines.intersection(range(first, last + 1)) or kernels & words)


def main() -> None:
    paths = (path for path in sorted(FIXTURES.rglob("*.cu")) if ".project" not in str(path))
    with tempfile.TemporaryDirectory() as scratch:
        counts = Counter(pair for p in paths if p.name != "half-typed.cu" for pair in compare(p, Path(scratch)))
    print("| rule | findings | nvcc says something |\n|---|---|---|")
    for rule in sorted({rule for rule, _ in counts}):
        print(f"| {rule} | {counts[rule, True] + counts[rule, False]} | {counts[rule, True]} |")
    print(f"| all | {counts.total()} | {sum(count for (_, both), count in counts.items() if both)} |")


if __name__ == "__main__":
    main()
