"""No finding depends on a lexical gate, on a comment, or on a name whose declaration can be seen."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.commenting import copy_commented
from tests.support.invariance import BY_NAME, Spot, copy_renamed, differences, outcome, without_shortcuts

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROGRAMS = sorted((FIXTURES / "programs").iterdir())
CASES = sorted((FIXTURES / "cases").glob("*/*"))
IN_CPP = [case for case in PROGRAMS + CASES if case.suffix != ".py"]


def by_name(path):
    return path.name


def copied(case, tmp_path):
    """Away from this repository, whose settings and other files would count as the project's."""
    root = tmp_path / "plain"
    root.mkdir()
    shutil.copytree(case, root, dirs_exist_ok=True) if case.is_dir() else shutil.copy(case, root)
    return root


@pytest.mark.parametrize("program", PROGRAMS, ids=by_name)
def test_the_programs_have_the_marked_findings(program, tmp_path):
    marked = {
        Spot(path.name, number, rule)
        for path in program.iterdir()
        for number, line in enumerate(path.read_text().split("\n"), 1)
        for rules in re.findall(r"// expect: (.*)", line)
        for rule in rules.split(", ")
    }
    assert {spot for spot in outcome(copied(program, tmp_path)).counts if spot.rule != "analysis-gap"} == marked


@pytest.mark.parametrize("case", PROGRAMS + CASES, ids=by_name)
def test_shortcuts_only_save_time(case, tmp_path):
    root = copied(case, tmp_path)
    plain = outcome(root)
    with without_shortcuts():
        assert differences(plain, outcome(root)) == []


@pytest.mark.parametrize("case", IN_CPP, ids=by_name)
def test_comments_decide_nothing(case, tmp_path):
    root, commented = copied(case, tmp_path), tmp_path / "commented"
    assert copy_commented(root, commented) > 0
    assert differences(outcome(root), outcome(commented)) == []


@pytest.mark.parametrize("case", IN_CPP, ids=by_name)
def test_names_decide_nothing(case, tmp_path):
    root, renamed = copied(case, tmp_path), tmp_path / "renamed"
    assert copy_renamed(root, renamed) > 0
    assert differences(outcome(root), outcome(renamed), BY_NAME) == []


def test_renaming_reaches_functions_macros_and_locals_and_still_compiles(nvcc, tmp_path):
    copy_renamed(FIXTURES / "programs" / "smoke", tmp_path / "renamed")
    code = re.sub(r'//.*|"[^"]*"', "", "".join(path.read_text() for path in (tmp_path / "renamed").iterdir()))
    assert not {"roll_die", "audit", "GRAB", "pressure", "density", "Stopwatch"} & set(re.findall(r"\w+", code))
    nvcc.compile(tmp_path / "renamed" / "solver.cu")
