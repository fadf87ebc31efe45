"""Shows which findings a change added or removed, on a folder of checkouts.

    python benchmarks/compare_findings.py ~/checkouts                    # the working tree against HEAD
    python benchmarks/compare_findings.py ~/checkouts --base main -- --select unchecked-launch

Both versions run with this environment's dependencies. The checkouts are only read.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_lsp.batch.terminal import printable, table

ROOT = Path(__file__).resolve().parents[1]


class Found(NamedTuple):
    path: str
    line: int
    column: int
    rule: str


class Run(NamedTuple):
    findings: dict[Found, list[str]]
    """The messages at each place."""
    errors: set[str]
    seconds: float


def export(repository: Path, revision: str, folder: Path) -> None:
    archive = subprocess.run(["git", "archive", revision, "cuda_lsp"], cwd=repository, capture_output=True)
    if archive.returncode:
        sys.exit(f"cannot read revision {revision}: {archive.stderr.decode(errors='replace').strip()}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


def run(version: Path, checkout: Path, flags: Sequence[str]) -> Run:
    command = [sys.executable, "-P", "-m", "cuda_lsp", "--check", "--no-cache", "--format", "json", *flags]
    environment = {**os.environ, "PYTHONPATH": str(version)}
    start = time.perf_counter()
    process = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if not process.stdout:
        sys.exit(f"{checkout.name}: no report from the version in {version}:\n{process.stderr}")
    findings: dict[Found, list[str]] = {}
    for each in json.loads(process.stdout):
        findings.setdefault(Found(*(each[key] for key in Found._fields)), []).append(each["message"])
    return Run(findings, set(process.stderr.splitlines()), seconds)


def compare(name: str, old: Run, new: Run) -> Counter[tuple[str, str]]:
    """Print the differences, and count them by rule and sign: + added, - removed, ~ reworded."""
    counts: Counter[tuple[str, str]] = Counter()
    for found in sorted(old.findings.keys() | new.findings.keys()):
        before, after = old.findings.get(found, []), new.findings.get(found, [])
        if before != after:
            sign = "~" if len(before) == len(after) else "+" if len(after) > len(before) else "-"
            counts[found.rule, sign] += abs(len(after) - len(before)) or 1
            message = " / ".join(before if sign == "-" else after)
            print(printable(f"{sign} {name}/{found.path}:{found.line}:{found.column}: [{found.rule}] {message}"))
    for error in sorted(old.errors ^ new.errors):
        print(f"{'+' if error in new.errors else '-'} {name}: {error}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path, help="a folder with one checkout in each subfolder")
    parser.add_argument("--base", default="HEAD", help="the revision to compare with")
    parser.add_argument("--repository", type=Path, default=ROOT, help="the cuda-lsp checkout; by default this one")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    checkouts = sorted(path for path in arguments.checkouts.glob("*") if path.is_dir())
    if not checkouts:
        parser.error(f"{arguments.checkouts} holds no checkouts")
    counts: Counter[tuple[str, str]] = Counter()
    totals = [["checkout", "before", "after", "seconds before", "seconds after"]]
    with tempfile.TemporaryDirectory() as base:
        export(arguments.repository, arguments.base, Path(base))
        for checkout in checkouts:
            runs = [run(version, checkout, flags) for version in (Path(base), arguments.repository.resolve())]
            counts += compare(checkout.name, *runs)
            sizes = (str(sum(map(len, each.findings.values()))) for each in runs)
            totals.append([checkout.name, *sizes, *(f"{each.seconds:.1f}" for each in runs)])
    rows = [[rule, *(str(counts[rule, sign]) for sign in "+-~")] for rule in sorted({rule for rule, _ in counts})]
    print(f"\n{table(totals)}")
    print(table([["rule", "added", "removed", "reworded"], *rows]) if rows else "No finding changed.")


if __name__ == "__main__":
    main()
