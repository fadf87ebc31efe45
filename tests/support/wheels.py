"""Tools that come as wheels, installed once under .tools/ and shared by all test processes."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"


class Unavailable(Exception):
    pass


def pip(*arguments):
    run = subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], capture_output=True, text=True)
    if run.returncode:
        raise Unavailable(f"pip {arguments[0]} failed: {run.stderr.strip()[-500:]}")


def unpack(requirement, prefix, folder):
    """Take some files out of a wheel, without installing it."""
    pip("download", "--no-deps", "--only-binary", ":all:", "--dest", folder, requirement)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(prefix)])
    wheel.unlink()


def provide(name, fill):
    """The folder .tools/NAME, made by `fill(folder)` unless it is there. It never exists half-filled."""
    folder, partial = TOOLS / name, TOOLS / f"{name}.partial"
    TOOLS.mkdir(exist_ok=True)
    with FileLock(TOOLS / f"{name}.lock"):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def missing(reason):
    """Skip the test for want of a tool; in CI, fail it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)
