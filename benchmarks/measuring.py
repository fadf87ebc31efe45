"""What the parts of `speed.py` share."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from typist import Typist

OURS = (sys.executable, "-m", "cuda_lsp")


class Row(NamedTuple):
    work: str
    ours: float
    peer: str = ""
    theirs: float = 0
    unit: str = "s"

    def __str__(self) -> str:
        beside = f"{self.peer}: {self.theirs:.3g} {self.unit} | {self.ours / self.theirs:.3g}" if self.peer else "|"
        return f"| {self.work} | {self.ours:.3g} {self.unit} | {beside} |"


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    """User and system time, with that of all the workers."""
    megabytes: float
    """Of the largest process."""


class Missing(Exception):
    pass


class Setup(NamedTuple):
    checkouts: Path
    scratch: Path
    torch_checker: Path | None
    repeats: int
    every_rule: bool
    release: Path | None
    """The tree of a release, for comparison."""
    names: Sequence[str]
    """Of the checkouts for the rows on whole repositories."""

    @property
    def check(self) -> tuple[str, ...]:
        return *OURS, "--check", *(["--select=ALL"] if self.every_rule else [])

    def server(self, path: Path, root: Path | None = None) -> Typist:
        return Typist(OURS, path, {"select": ["ALL"]} if self.every_rule else None, root)

    def checkout(self, name: str) -> Path:
        if not (self.checkouts / name).is_dir():
            raise Missing(f"there is no {self.checkouts / name}")
        return self.checkouts / name

    def seconds(self, *command: object) -> float:
        return median(run(*command).seconds for _ in range(self.repeats))


def run(*command: object, folder: Path | None = None) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if command[: len(OURS)] == OURS else (0,)):
        raise subprocess.CalledProcessError(process.returncode, process.args)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def program(name: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path=os.path.dirname(sys.executable)):
        return path
    raise Missing(f"{name} is not on the PATH")
