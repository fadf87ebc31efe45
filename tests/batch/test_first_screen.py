"""The full report: the order of its findings, and what it shows of a habit."""

import json
import re
import subprocess

import pytest

from tests.support.command import KERNEL, cuda_lsp, places, write

LAUNCH = "unchecked-launch"
ERROR = KERNEL + "cudaError_t big(int* p) { step<<<1, 2048>>>(p); return cudaGetLastError(); }\n"
RACE = """\
__global__ void sum(int* p) { *p += threadIdx.x; }
cudaError_t race(int* p) { sum<<<1, 64>>>(p); return cudaGetLastError(); }
"""
ADVICE = "#include <cassert>\n__global__ void k(int n) { assert(n > 0); }\n"


def launches(count):
    return KERNEL + "".join(f"void run{number}(int* p) {{\n  step<<<1, 1>>>(p);\n}}\n" for number in range(count))


def shown(text):
    return re.findall(r"(?m)^(.+?):\d+:\d+: \w+\[([\w-]+)\]", text)


def paste(folder, text, purpose):
    (command,) = re.findall(rf"(?m)^  {purpose}: +(.*)$", text)
    return subprocess.run(command, shell=True, cwd=folder, text=True, capture_output=True)


def test_the_gravest_findings_come_last(tmp_path):
    write(tmp_path, {"a.cu": ERROR, "b.cu": RACE, "c.cu": launches(2), "d.cu": ADVICE})
    rules = [rule for _, rule in shown(cuda_lsp(tmp_path, "--check").stdout)]
    assert rules == ["assert-without-message", LAUNCH, LAUNCH, "data-race", "block-size-limit"]


def test_a_habit_shows_a_few_files_and_its_count_from_the_cache_too(tmp_path):
    write(tmp_path, {"a.cu": ERROR, **{f"{name}.cu": launches(4) for name in "bcde"}})
    cold, warm = (cuda_lsp(tmp_path, "--check") for _ in range(2))
    assert (cold.stdout, cold.returncode) == (warm.stdout, 1)
    assert shown(cold.stdout) == [("b.cu", LAUNCH), ("c.cu", LAUNCH), ("d.cu", LAUNCH), ("a.cu", "block-size-limit")]
    assert f"warning[{LAUNCH}] 16 findings in 4 files, of which 3 are shown above." in cold.stdout
    assert f"Not shown: 13 {LAUNCH}." in cold.stdout
    assert cold.stdout.splitlines()[-1].startswith("17 findings in 5 files")


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        (["--select", LAUNCH], ""),
        (["--extend-select", LAUNCH], ""),
        ([], f'extend-select = ["{LAUNCH}"]'),
        (["--format", "concise"], ""),
        (["--stdin-filename", "a.cu"], ""),
    ],
)
def test_all_are_listed(tmp_path, flags, settings):
    write(tmp_path, {"a.cu": launches(8)})
    assert len(shown(cuda_lsp(tmp_path, "--check").stdout)) == 3
    write(tmp_path, {"cuda-lsp.toml": settings})
    assert shown(cuda_lsp(tmp_path, "--check", *flags, input=launches(8)).stdout) == [("a.cu", LAUNCH)] * 8


def test_a_frequent_fault_is_no_habit(tmp_path):
    write(tmp_path, {f"{name}.cu": ERROR for name in "abcdefg"})
    assert len(shown(cuda_lsp(tmp_path, "--check").stdout)) == 7


def test_the_commands_work_when_pasted_with_the_users_paths_and_flags(tmp_path):
    hidden = f"#if MODE == 2\n{launches(7)}#endif\n"
    files = {"it's $here/a.cu": hidden, "it's $here/old/b.cu": launches(1), "-x.cu": ERROR, "other.cu": launches(1)}
    write(tmp_path, files)
    arguments = ["-DMODE=2", "--exclude=old", "--exclude=-y*", "-j1", "--no-cache", "-o", "report.txt"]
    cuda_lsp(tmp_path, *arguments, "--ignore", "data-race", "--", "it's $here", "-x.cu")
    text = (tmp_path / "report.txt").read_text()
    assert shown(paste(tmp_path, text, "list them").stdout) == [("it's $here/a.cu", LAUNCH)] * 7
    assert paste(tmp_path, text, "accept them").stderr == "Wrote 7 findings to cuda-lsp-baseline.json.\n"
    assert "then check with: --baseline cuda-lsp-baseline.json" in re.sub(" +", " ", text)
    assert paste(tmp_path, text, r"fix up to 7[^:]*").returncode == 0
    assert {path for path, _, _ in places(tmp_path, "-DMODE=2")} == {"it's $here/old/b.cu", "-x.cu", "other.cu"}


@pytest.mark.parametrize(
    ("flags", "settings"), [(["--baseline", "ci/known.json"], ""), ([], 'baseline = "ci/known.json"')]
)
def test_accepting_a_habit_adds_it_to_the_baseline_in_use_and_accepts_no_fault(tmp_path, flags, settings):
    write(tmp_path, {"a.cu": ERROR, "cuda-lsp.toml": settings, "ci/notes": ""})
    cuda_lsp(tmp_path, "--write-baseline", "ci/known.json")
    write(tmp_path, {"b.cu": launches(6), "c.cu": RACE})
    assert paste(tmp_path, cuda_lsp(tmp_path, "--check", *flags).stdout, "accept them").returncode == 0
    assert places(tmp_path, *flags) == [("c.cu", 1, "data-race")]
    write(tmp_path, {"b.cu": launches(0)})
    cuda_lsp(tmp_path, "--select", LAUNCH, "--write-baseline", "ci/known.json")
    assert [each["path"] for each in json.loads((tmp_path / "ci/known.json").read_text())["findings"]] == ["../a.cu"]


def test_preconditions_are_counted_and_listed_on_request(tmp_path):
    source = "__global__ void k() {}\ncudaError_t run(int n) {\n  k<<<dim3(1, n), 32>>>();\n  return cudaGetLastError();\n}\n"
    write(tmp_path, {"a.cu": source, "cuda-lsp.toml": ""})
    for _ in ("cold", "from the cache"):
        done = cuda_lsp(tmp_path, "--check", "--fail-on", "info")
        assert done.returncode == 0
        assert "At least 2 unchecked preconditions; --extend-select unchecked-precondition lists them.\n" in done.stdout
    assert places(tmp_path, "--extend-select", "unchecked-precondition") == [("a.cu", 3, "unchecked-precondition")] * 2
    for flags in (("--ignore", "unchecked-precondition"), ("--select", "performance")):
        assert "precondition" not in cuda_lsp(tmp_path, "--check", *flags).stdout
    write(tmp_path, {"a.cu": source.replace(">>>();", ">>>();  // cuda-lsp: ignore[unchecked-precondition]")})
    assert "precondition" not in cuda_lsp(tmp_path, "--check").stdout
