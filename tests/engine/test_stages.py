"""What an editor is told at once, and what it is told after a pause."""

import random

import pytest

from cuda_lsp.engine.check import check_file
from cuda_lsp.engine.shifts import Splice, changes_no_token
from cuda_lsp.engine.staged import StagedCheck
from cuda_lsp.syntax.lexer import mask
from cuda_lsp.syntax.source import Source
from cuda_lsp.workspace.bench import fixed_alone
from cuda_lsp.workspace.workspace import Workspace
from tests.support.marked import ROOT, Memory

PATH = f"{ROOT}/main.cu"


def wrong_release(statements):
    return "void f(int n) {\n" + "  n += 1;\n" * statements + "  float* h;\n  cudaMallocHost(&h, 4);\n  free(h);\n}\n"


def test_a_deep_check_is_put_off():
    project, staged = Memory(wrong_release(1), select="free-mismatch").project, StagedCheck(PATH)
    assert not staged.report(project).findings
    while not staged.is_complete:
        staged.step(project)
    assert [finding.rule for finding in staged.report(project).findings] == ["free-mismatch"]
    assert staged.report(project) == check_file(project, PATH)


def test_fixing_on_save_leaves_no_deep_check_out(tmp_path):
    workspace, path = Workspace({"select": ["free-mismatch"]}), str(tmp_path / "a.cu")
    workspace.set_buffer(path, wrong_release(500).encode())
    assert ["cudaFreeHost(h);" in edit.text for edit in fixed_alone(workspace, path, ())] == [True]


@pytest.mark.parametrize(
    ("marked", "new", "is_blank"),
    [
        ("a; // b|| c\nd;", "x", True),
        ("a; /* b|c|\n d */ e;", "é", True),
        ("a || b", " ", True),
        ("a| |b", "", False),
        ("a||b", " ", False),
        ("a; // b||\nc;", "\\", False),
        ("a; // b||c\n", "\n", False),
        ("/* a || */ b", "*/", False),
        ("/* a *|/| b; /* c */", "", False),
        ("/|/| a\n", "", False),
        ("a /|| b;\n", "/", False),
        ('puts("a || b");', " ", False),
        ("#define F| |(x)\n", "", False),
        ("a; // NOLIN||(b)\n", "T", False),
        ("a; // cuda-lsp: ignore[|b|]\n", "c", False),
    ],
)
def test_which_edits_change_no_token(marked, new, is_blank):
    before, old, after = (part.encode() for part in marked.split("|"))
    assert changes_no_token(Splice("", len(before), old, new.encode()), Source("", before + old + after)) == is_blank


def test_an_edit_that_passes_for_blank_leaves_the_masked_text_as_it_was():
    rng, passed = random.Random(1), 0
    parts = [*"ab;/*\\\"'\n", " ", " ", "  ", "//", "/*", "*/", "\r\n", 'R"(', ')"']
    for _ in range(20_000):
        before, old, new, after = ("".join(rng.choices(parts, k=rng.randrange(n))).encode() for n in (7, 2, 3, 7))
        source = Source("", before + old + after)
        if changes_no_token(Splice("", len(before), old, new), source):
            passed += 1
            expected = source.code[: len(before)] + " " * len(new) + source.code[len(before + old) :]
            assert mask(before + new + after) == expected, (before, old, new, after)
    assert passed > 1000
