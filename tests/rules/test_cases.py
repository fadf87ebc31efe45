"""The examples in fixtures/cases, through the command line. `// flags:` adds flags, and `// expect:` marks findings."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parents[2] / "fixtures" / "cases").glob("*/*"))


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.name)
def test_case(case, tmp_path):
    shutil.copytree(case, tmp_path, dirs_exist_ok=True) if case.is_dir() else shutil.copy(case, tmp_path)
    expected, flags = set(), []
    for path in (path for path in tmp_path.rglob("*") if path.is_file()):
        for number, line in enumerate(path.read_text().split("\n"), 1):
            flags += shlex.split(line.partition("// flags: ")[2])
            for rules in re.findall(r"/[/*] expect: ([a-z-]+(?:, [a-z-]+)*)", line):
                expected |= {(path.relative_to(tmp_path).as_posix(), number, rule) for rule in rules.split(", ")}
    command = [sys.executable, "-m", "cuda_lsp", "--check", "--format", "json", *flags]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode in (0, 1), run.stderr
    assert {(found["path"], found["line"], found["rule"]) for found in json.loads(run.stdout)} == expected
