import itertools
import os
import pty
import signal
import subprocess
import sys
from unittest import mock

import pytest

from cuda_lsp.batch import time_limit
from cuda_lsp.batch.checker import Checker, Task
from cuda_lsp.batch.run import Means, check_files
from tests.support.command import UNCHECKED, report, write

FILES = {f"{n:02}.cu": UNCHECKED.replace("run", f"run{n}") for n in range(12)}
SLOW_COMMAND = """
import os, sys, time
from cuda_lsp import cli
from cuda_lsp.batch.checker import Checker

def check(self, path, check=Checker.check):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(float(sys.argv[1]))
    return check(self, path)

Checker.check = check
sys.exit(cli.main(["--check", "--jobs", "2"]))
"""
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="the workers must inherit the test's fault")


def test_workers_give_the_findings_of_one_process(tmp_path):
    plain = report(write(tmp_path, FILES), "--no-cache", env={"CUDA_LSP_DISABLE": "parallel,fallback"})
    assert len(plain) == len(FILES)
    assert report(tmp_path, "--jobs", "5") == report(tmp_path) == plain


def test_giving_memory_back_changes_no_finding(tmp_path, monkeypatch):
    paths = [str(write(tmp_path, FILES) / name) for name in FILES]
    plain = check_files(Checker(Task({})), paths, Means(jobs=1, cache=False)).diagnostics
    monkeypatch.setattr("cuda_lsp.batch.room._MAX_OBJECTS", 0)
    monkeypatch.setattr(sys, "getallocatedblocks", itertools.count().__next__)
    checker = Checker(Task({}))
    with mock.patch.object(checker.workspace, "release", wraps=checker.workspace.release) as release:
        assert check_files(checker, paths, Means(jobs=1, cache=False)).diagnostics == plain
    assert release.called


@needs_fork
def test_a_worker_that_is_full_is_replaced_and_no_file_is_lost(tmp_path, monkeypatch):
    class Telling(Checker):
        def check(self, path):
            return super().check(path)._replace(notices=(str(os.getpid()),))

    paths = [str(write(tmp_path, FILES) / name) for name in FILES]
    plain = check_files(Checker(Task({})), paths, Means(jobs=1, cache=False)).diagnostics
    monkeypatch.setattr("cuda_lsp.batch.room._MAX_OBJECTS", -(10**9))
    summary = check_files(Telling(Task({})), paths, Means(jobs=2, cache=False))
    assert (summary.diagnostics, summary.errors, len(summary.notices)) == (plain, [], len(paths))


def test_the_python_api_loads_no_numpy_before_it_forks(tmp_path):
    script = "import sys, cuda_lsp; print(len(cuda_lsp.check_paths('.', jobs=2)), 'numpy' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if key != "OPENBLAS_NUM_THREADS"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=write(tmp_path, FILES), env=environment)
    assert printed.split() == [b"12", b"False"]


def test_a_crash_on_one_file_stops_nothing_else(tmp_path, switch):
    switch(CUDA_LSP_DISABLE="")
    paths = [str(write(tmp_path, FILES) / name) for name in FILES][:2]
    checker = Checker(Task({}))
    with mock.patch.object(checker.workspace, "check", side_effect=[KeyError("x"), checker.workspace.check(paths[1])]):
        summary = check_files(checker, paths, Means(jobs=1))
    assert [error.endswith("00.cu: internal error: KeyError: 'x'") for error in summary.errors] == [True]
    assert [each.path for each in summary.diagnostics] == paths[1:]


@needs_fork
def test_a_long_run_shows_progress_on_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    write(tmp_path, dict(list(FILES.items())[:4]))
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", SLOW_COMMAND, "0.3"], cwd=tmp_path, stderr=theirs, env=environment)
    assert b" of 4 files" in os.read(ours, 4096)
    os.close(ours), os.close(theirs)


@needs_fork
def test_a_worker_that_dies_costs_only_its_file(tmp_path):
    class Dying(Checker):
        def check(self, path):
            if path.endswith(("00.cu", "01.cu", "11.cu")):
                os.kill(os.getpid(), signal.SIGKILL)
            return super().check(path)

    paths = [str(write(tmp_path, FILES) / name) for name in FILES]
    summary = check_files(Dying(Task({})), paths, Means(jobs=2))
    assert [each.path for each in summary.diagnostics] == paths[2:-1]
    assert ["the worker process died (Killed)" in error for error in summary.errors] == [True] * 3
    assert len(check_files(Checker(Task({})), paths, Means(jobs=2)).diagnostics) == len(FILES)


@needs_fork
@pytest.mark.parametrize(("send", "number", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(tmp_path, send, number, status):
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_COMMAND, "90"],
        cwd=write(tmp_path, FILES),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        workers = set()
        while len(workers) < 2:
            workers.add(int(process.stdout.readline()))
        send(process.pid, number)
        # The workers hold the pipes open, so this returns only once they are all gone.
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == status


@needs_fork
def test_a_file_that_takes_too_long_costs_only_itself(tmp_path, monkeypatch):
    class Spinning(Checker):
        def _check(self, path):
            while path.endswith("01.cu"):
                pass
            return super()._check(path)

    paths = [str(write(tmp_path, FILES) / name) for name in FILES][:3]
    check_files(Checker(Task({})), paths, Means(jobs=1, cache=False))  # The imports do not count.
    monkeypatch.setattr(time_limit, "SECONDS", 0.5)
    summary = check_files(Spinning(Task({})), paths, Means(jobs=1, cache=False))
    assert [each.path for each in summary.diagnostics] == paths[::2]
    assert [error.endswith("the limit of 0.5 seconds of processor time") for error in summary.errors] == [True]
