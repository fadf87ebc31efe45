"""Any series of edits gives the findings of a fresh start, and redoes only what the edits touch."""

import random
import re
from pathlib import Path

import pytest

from cuda_lsp.engine.check import check_file
from cuda_lsp.project.memo import SUMMARIES, SWEEPS_OF_GRACE, Input
from cuda_lsp.project.project import visible_files
from cuda_lsp.project.units import units
from cuda_lsp.syntax import build
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.macros import Expander
from cuda_lsp.syntax.source import Source
from cuda_lsp.syntax.update import update
from tests.support.marked import ROOT, Memory
from tests.support.mutate import mutated

FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = sorted(path for path in (FIXTURES / "cases").rglob("*.c*") if ".project" not in str(path) and path.is_file())
PROJECT = {
    "common.cuh": """\
#ifndef COMMON
#define COMMON
#define OK(call) do { if ((call) != cudaSuccess) abort(); } while (0)
#define GO(n) step<<<1, n>>>(nullptr)
namespace sim { constexpr int kThreads = 512; }
struct Tile {
  static constexpr int kSide = 96;
  float cell[kSide][kSide];
  __device__ float at(int i) { assert(i < kSide); return cell[i][0]; }
};
__global__ void __launch_bounds__(sim::kThreads) step(float* v);
inline void check() { OK(cudaGetLastError()); }
void enqueue(float* v);
#endif
""",
    "kernels.cu": """\
#include "common.cuh"
__global__ void __launch_bounds__(sim::kThreads) step(float* v) {
  __shared__ Tile a, b;
  v[0] = a.at(1) + b.at(2);
}
void enqueue(float* v) { step<<<1, 2 * sim::kThreads>>>(v); }
""",
    "main.cu": """\
#include "common.cuh"
void first(float* v) {
  enqueue(v);
  check();
}
void second() { GO(2048); }
""",
}


def reports(memory):
    return [check_file(memory.project, path) for path in memory.sources()]


def edit_and_compare(sources, rng, rounds):
    memory, texts = Memory(sources, arch="86"), dict(sources)
    reports(memory)
    for _ in range(rounds):
        name = rng.choice(sorted(texts))
        texts[name] = sources[name] if rng.random() < 0.15 else mutated(texts[name], rng)
        memory.write(name, texts[name])
        if rng.random() < 0.8:
            fresh = Memory({}, arch="86")
            fresh.files = dict(memory.files)
            assert reports(memory) == reports(fresh), texts


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.name)
def test_edits_of_one_file(case):
    edit_and_compare({case.name: case.read_text()}, random.Random(case.name), 25)


@pytest.mark.parametrize("seed", [*range(8), 130, 343])
def test_edits_across_files(seed):
    edit_and_compare(PROJECT, random.Random(seed), 2 * SWEEPS_OF_GRACE)


@pytest.mark.parametrize("seed", range(4))
def test_the_scan_after_edits_is_that_of_the_whole_text(seed):
    def scan(source):
        pieces = [(p.start, p.size, p.kind, p.owners, p.body) for p in source.walk()]
        return source.code, pieces, [(d.start, d.size, d.arm and d.arm.start) for d in source.directives]

    rng, whole = random.Random(seed), "".join(PROJECT.values()) + CASES[seed].read_text()
    text, source = whole, Source("", whole.encode())
    for _ in range(300):
        text = whole if rng.random() < 0.1 else mutated(text, rng)
        update(source, text.encode())
        assert scan(source) == scan(Source("", text.encode())), text


def test_a_file_s_findings_do_not_depend_on_what_was_checked_before():
    together = reports(Memory(PROJECT))
    assert all(report.findings for report in together)
    assert [check_file(Memory(PROJECT).project, f"{ROOT}/{name}") for name in sorted(PROJECT)] == together


@pytest.mark.parametrize(("old", "new"), [("<<<7,", "<<<70,"), ("#define N 1", "#define N 2")])
def test_an_edit_parses_only_what_it_touches(old, new, monkeypatch):
    functions = (f"void f{i}() {{\n  k<<<{i}, {'N' if i == 3 else 1}>>>();\n}}\n" for i in range(1, 21))
    memory = Memory("#define N 1\n__global__ void k() {}\n" + "".join(functions))
    memory.findings()
    parsed, parse = [], build.parse_recovering
    monkeypatch.setattr(build, "parse_recovering", lambda text, body: parsed.append(text.text) or parse(text, body))
    memory.write("main.cu", memory.text().replace(old, new))
    assert len(memory.findings()) == 20
    assert len([text for text in parsed if "k(" in text]) == 1


def test_results_of_old_versions_are_forgotten():
    memory = Memory(PROJECT)
    sizes = []
    for round in range(3 * SWEEPS_OF_GRACE):
        memory.write("main.cu", PROJECT["main.cu"].replace("2048", str(2048 + round)).replace("first", f"first{round}"))
        reports(memory)
        sizes.append(len(memory.project._cells))
    assert sizes[-1] <= sizes[SWEEPS_OF_GRACE + 5]


def test_the_headers_that_hold_a_word_do_not_depend_on_how_many_files_are_indexed():
    others = {f"other{n}.cu": "__syncthreads();" for n in range(40)}
    project = Memory({"main.cu": '#include "a.h"\n', "a.h": "int a;", **others}).project
    source = project.source(f"{ROOT}/main.cu")
    project.search("__syncthreads")
    assert visible_files(project, source, "__syncthreads") == [source]


def test_a_summary_reads_only_inputs_and_other_summaries():
    seen = set()
    programs = [{file.name: file.read_text() for file in each.iterdir()} for each in (FIXTURES / "programs").iterdir()]
    for sources in (PROJECT, *programs, *({case.name: case.read_text()} for case in CASES)):
        memory = Memory(sources)
        reports(memory)
        for cell in (cell for cell in memory.project._cells.values() if cell.key[0] in SUMMARIES):
            seen.add(cell.key[0])
            assert all(isinstance(read.key[0], Input) or read.key[0] in SUMMARIES for read in cell.reads), cell.key
    assert len(seen) > 0.9 * len(SUMMARIES)


def test_an_edit_puts_no_unrelated_function_in_doubt(monkeypatch):
    functions = "".join(f"void f{i}(float* v) {{\n  k<<<{i}, 1>>>(v);\n}}\n" for i in range(1, 201))
    memory = Memory("__global__ void k(float* v) {}\n" + functions)
    memory.findings()
    confirmed, refresh = [], memory.project._refresh
    monkeypatch.setattr(memory.project, "_refresh", lambda cell: confirmed.append(cell) or refresh(cell))
    memory.write("main.cu", memory.text().replace("<<<7,", "<<<70,"))
    assert len(memory.findings()) == 200
    assert 0 < len(confirmed) < 50


@pytest.mark.parametrize("seed", range(2))
def test_edits_that_unsettle_too_many_summaries_to_work_out_at_once(seed, monkeypatch):
    monkeypatch.setattr("cuda_lsp.project.memo._MOST_UNSETTLED", 2)
    edit_and_compare(PROJECT, random.Random(seed), SWEEPS_OF_GRACE)


def test_a_search_and_a_table_find_the_same_declarations(monkeypatch):
    def starts(text, worth_a_table):
        monkeypatch.setattr("cuda_lsp.syntax.source._WORTH_A_TABLE", worth_a_table)
        source = Source("", text.encode())
        return {name: [piece.start for piece in source.declarations.of(name)] for name in words(source.code)}

    for text in (*PROJECT.values(), *(case.read_text() for case in CASES)):
        searched = starts(text, 10**9)
        assert any(searched.values())
        assert searched == starts(text, -1)


@pytest.mark.parametrize("seed", range(3))
def test_edits_of_files_that_list_their_declarations(seed, monkeypatch):
    monkeypatch.setattr("cuda_lsp.syntax.source._WORTH_A_TABLE", 1)
    edit_and_compare(PROJECT, random.Random(seed), SWEEPS_OF_GRACE)


@pytest.mark.parametrize("before", ["", "int a_long_name_for_a_variable; "])
def test_a_fix_follows_the_indentation_of_its_declaration_s_first_line(before):
    text = f"__global__ void k() {{}}\n@{before}void f(int n) {{ if (n)\n      k<<<1, 1>>>();\n}}\n"
    memory = Memory(text.replace("@", ""))
    reports(memory)
    memory.write("main.cu", text.replace("@", "    "))
    assert reports(memory) == reports(Memory(text.replace("@", "    ")))


@pytest.mark.parametrize("seed", range(4))
def test_work_that_is_given_up_at_any_checkpoint_leaves_no_wrong_result(seed):
    rng, memory, texts = random.Random(seed), Memory(PROJECT, arch="86"), dict(PROJECT)
    given_up = 0
    for _ in range(30):
        name = rng.choice(sorted(texts))
        texts[name] = PROJECT[name] if rng.random() < 0.3 else mutated(texts[name], rng)
        memory.write(name, texts[name])
        answers = iter([False] * rng.randrange(40))
        with memory.project.until(lambda answers=answers: next(answers, True)):
            given_up += 1
            reports(memory)
            given_up -= 1
        if rng.random() < 0.6:
            fresh = Memory({}, arch="86")
            fresh.files = dict(memory.files)
            assert reports(memory) == reports(fresh), texts
    assert given_up


MACROS = {
    "common.cuh": PROJECT["common.cuh"].replace("512", "WIDE").replace("#define GO", "#define WIDE 512\n#define GO"),
    "kernels.cu": PROJECT["kernels.cu"].replace("__global__", "#define TWICE(n) (2 * n)\n__global__").replace("2 * sim::kThreads", "TWICE(WIDE)"),
    "main.cu": PROJECT["main.cu"].replace("void first", "#define SIZE 2048\n#if WIDE > 64\nvoid first").replace("void second() { GO(2048)", "#undef WIDE\n#endif\n#define WIDE 1\nvoid second() { GO(SIZE * WIDE)"),
}  # fmt: skip


@pytest.mark.parametrize("seed", range(6))
def test_edits_of_macros_among_others(seed):
    rng, memory, texts = random.Random(seed), Memory(MACROS, arch="86"), dict(MACROS)
    for _ in range(60):
        name = rng.choice(sorted(texts))
        ends = [found.end() for found in re.finditer(r"#define \w+(\(\w*\))? ", texts[name])]
        if ends and rng.random() < 0.6:
            at = rng.choice(ends)
            typed = rng.choice(("1", "0 * ", "4 * ", "WIDE + ", "cudaGetLastError(); ", ""))
            texts[name] = texts[name][:at] + typed + texts[name][at + rng.choice((0, 0, 1, 4)) :]
        else:
            texts[name] = rng.choice((MACROS[name], "// A line.\n" * 9 + texts[name], mutated(texts[name], rng)))
        memory.write(name, texts[name])
        assert reports(memory) == reports(Memory(texts, arch="86")), texts


def computed_by(memory, old, new, monkeypatch):
    """The names of the queries that an edit has worked out again."""
    memory.findings()
    names, compute = [], memory.project._compute
    monkeypatch.setattr(memory.project, "_compute", lambda cell: names.append(cell.key[0].__name__) or compute(cell))
    memory.write("main.cu", memory.text().replace(old, new))
    memory.findings()
    return names


def test_an_edit_of_a_macro_expands_only_its_users_again(monkeypatch):
    functions = (f"void f{i}() {{\n  k<<<{i}, {'N' if i == 3 else 'M'}>>>();\n}}\n" for i in range(1, 21))
    memory = Memory("#define M 1\n#define N 1\n__global__ void k() {}\n" + "".join(functions))
    assert 0 < computed_by(memory, "N 1", "N 2", monkeypatch).count("_reading") < 4


def test_an_edit_of_a_kernel_does_not_run_its_launchers_again(monkeypatch):
    memory = Memory("""\
__global__ void k(float* v) { v[threadIdx.x] = 0; }
void launch(float* v, int threads) { k<<<1, threads>>>(v); }
int main() { float* v; cudaMalloc(&v, 256); launch(v, 64); cudaFree(v); }
""")
    names = computed_by(memory, "v[threadIdx.x]", "v[threadIdx.x + 1]", monkeypatch)
    assert "out-of-bounds" in [finding.rule for finding in memory.findings()]
    assert {"run_host", "run_towards", "history_of"}.isdisjoint(names)


def test_a_declaration_past_a_limit_is_expanded_once(monkeypatch):
    doubling = "".join(f"#define M{n} (M{n - 1} + M{n - 1})\n" for n in range(1, 40))
    memory = Memory(f"#define M0 1\n{doubling}int large() {{ return M39; }}\n")
    (piece,) = memory.project.source("/project/main.cu").pieces
    expanded = []
    expand = Expander.expand
    monkeypatch.setattr(Expander, "expand", lambda *arguments: expanded.append(1) or expand(*arguments))
    assert units(memory.project, piece) == ()
    first = len(expanded)
    assert units(memory.project, piece) == ()
    assert len(expanded) == first > 0
