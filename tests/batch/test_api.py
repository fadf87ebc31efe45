import re

import pytest

from cuda_lsp import CheckError, Diagnostic, check_paths, check_source
from tests.support.command import CHECKED, UNCHECKED, report, write
from tests.support.wheels import ROOT


def test_check_paths_agrees_with_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"src/a.cu": UNCHECKED}))
    (found,) = check_paths(tmp_path / "src")
    assert isinstance(found, Diagnostic)
    assert found[:8] == tuple(report(tmp_path, "src", "--no-cache")[0].values())[:8]


def test_a_source_stands_alone_or_in_its_project(tmp_path):
    write(tmp_path, {"sizes.h": "#define THREADS 2048\n"})
    source = '#include "sizes.h"\n' + CHECKED.replace("32", "THREADS")
    assert check_source(source) == []
    assert [each.rule for each in check_source(source.encode("utf-16"), tmp_path / "a.cu")] == ["block-size-limit"]


def test_what_cannot_be_checked_raises(tmp_path):
    with pytest.raises(CheckError, match="no such file"):
        check_paths([tmp_path / "missing"])
    with pytest.raises(CheckError, match="did you mean 'launch-check'"):
        check_source("", launch_chek="immediate")
    with pytest.raises(CheckError, match="binary"):
        check_source(b"\0\1\2\3")


def test_the_documented_examples(tmp_path, monkeypatch):
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text()):
        exec(code, names)
    monkeypatch.chdir(write(tmp_path, {"csrc/a.cu": UNCHECKED}))
    with pytest.raises(AssertionError, match=r"csrc/a\.cu:4:3: warning"):
        names["test_every_launch_is_checked"]()
    write(tmp_path, {"csrc/a.cu": UNCHECKED.replace("(p);", "(p);\n  C10_CUDA_KERNEL_LAUNCH_CHECK();")})
    names["test_every_launch_is_checked"]()
