"""Generated kernels touch the same addresses in the executor as when a compiler builds them for the host."""

import os
import shutil
import subprocess
from collections import Counter, defaultdict

from cuda_lsp.execute.subjects import subjects_of
from cuda_lsp.execute.trace import Unseen
from cuda_lsp.execute.values import number
from cuda_lsp.sema.context import Context
from tests.support.generated_kernels import HELPERS, Generator
from tests.support.marked import Memory
from tests.support.runs import kernels, offsets
from tests.support.wheels import missing

FIRST_SEED = int(os.environ.get("CUDA_LSP_TEST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + 300)
FOR_CUDA = """
#define MARK(id, value) out[(long)(value)] = (char)id
#define TOUCH(id, pointer) *(char*)(pointer) = (char)id
#define LAUNCH(kernel, grid, block, ...) kernel<<<grid, block>>>(__VA_ARGS__)
"""
FOR_HOST = r"""
extern "C" int printf(const char*, ...);
using size_t = unsigned long;
struct dim3 { unsigned x, y, z; dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {} };
dim3 threadIdx, blockIdx, blockDim;
alignas(16) char out[1 << 20];
int in[64], seed, last;
unsigned thread;
void note(int id, long offset) { printf("%d %d %u %d %ld\n", seed, last, thread, id, offset); }
bool enter(dim3 grid, dim3 block) {
  blockDim = block;
  blockIdx = last ? dim3(grid.x - 1, grid.y - 1, grid.z - 1) : dim3(0, 0, 0);
  threadIdx = dim3(thread % block.x, thread / block.x % block.y, thread / block.x / block.y);
  return threadIdx.z < block.z;
}
#define __global__
#define __device__
#define MARK(id, value) note(id, (long)(value))
#define TOUCH(id, pointer) note(id, (char*)(pointer) - out)
#define LAUNCH(kernel, grid, block, ...) \
  for (last = 0; last < 2; last++) for (thread = 0; enter(grid, block); thread++) kernel(__VA_ARGS__)
"""


def compiled_addresses(folder, programs, runs):
    """For each seed, end of the grid and thread: the marks that it came to, each with its address."""
    if not shutil.which("g++"):
        missing("no g++ on the PATH")
    calls = "".join(f"seed = {seed}; run_k{seed}(out, in, {size_in(run.scenario)});\n" for seed, run in runs.items())
    main = f"int main() {{ for (int i = 0; i < 64; i++) in[i] = i * 37 % 11 - 2;\n{calls} }}"
    (folder / "all.cpp").write_text(FOR_HOST + HELPERS + "".join(programs.values()) + main)
    subprocess.run(["g++", "-std=c++20", "-fwrapv", "-w", "all.cpp", "-o", "all"], cwd=folder, check=True)
    found = defaultdict(list)
    for line in subprocess.run([folder / "all"], check=True, capture_output=True).stdout.splitlines():
        seed, last, thread, mark, offset = map(int, line.split())
        found[seed, last, thread].append((mark, offset))
    return found


def size_in(scenario):
    return next((value for one, value in scenario.chosen.items() if one.name == "n"), scenario.size)


def claims(trace):
    """For each thread: its marks, each with its address or None, and with whether the thread is sure to get there."""
    found = [[] for _ in range(trace.threads)]
    for access in (access for access in trace.accesses() if access.writes):
        is_guess = any(one.kind in ("derived", "assumed") for one in access.inputs | access.control)
        addresses = (not is_guess and offsets(access)) or [None] * trace.threads
        for thread, offset in zip(access.mask.nonzero()[0], addresses, strict=False):
            found[thread].append((number(access.value), offset, not (access.doubts or is_guess)))
    return found


def disagreement(claimed, actual, once, is_whole):
    if is_whole and all(is_sure for _, _, is_sure in claimed) and len(claimed) != len(actual):
        return f"{len(claimed)} accesses for {len(actual)}"
    rest, first = iter(actual), dict(actual)
    for mark, offset, is_sure in claimed:
        if is_sure and not any(mark == real and offset in (None, address) for real, address in rest):
            return f"mark {mark} at {offset}, where the compiler has {[at for real, at in actual if real == mark][:5]}"
        if mark in once and mark in first and offset not in (None, first[mark]):
            return f"mark {mark} perhaps at {offset}, where the compiler has {first[mark]}"
    left_out = once & (first.keys() - {mark for mark, _, _ in claimed})
    return f"marks {left_out} are left out" if left_out else None


def test_the_executor_finds_the_addresses_that_a_compiler_does(tmp_path):
    generators = {seed: Generator(seed) for seed in SEEDS}
    programs = {seed: generator.program(f"k{seed}") for seed, generator in generators.items()}
    memory = Memory(FOR_CUDA + HELPERS + "".join(programs.values()))
    found = kernels(memory)
    runs = {seed: subjects_of(Context(memory.project, found[f"k{seed}"]))[0].usual for seed in SEEDS}
    actual = compiled_addresses(tmp_path, programs, runs)
    wrong, plain = {}, Counter()
    for seed, run in runs.items():
        generator = generators[seed]
        for last, trace in enumerate((run.first, run.block(tuple(extent - 1 for extent in run.grid)))):
            is_whole = not trace.stopped and not any(type(event) is Unseen for event in trace.events)
            once = set() if trace.stopped else generator.once
            for thread, claimed in enumerate(claims(trace)):
                if problem := disagreement(claimed, actual[seed, last, thread], once, is_whole):
                    wrong.setdefault(seed, f"block {trace.index}, thread {thread}: {problem}")
                if not (generator.reads_memory or generator.has_long_loops):
                    plain["all"] += len(actual[seed, last, thread])
                    plain["known"] += sum(offset is not None and is_sure for _, offset, is_sure in claimed)
    shortest = min(wrong, key=lambda seed: len(programs[seed]), default=None)
    assert not wrong, f"{len(wrong)} differ, as seed {shortest} in {wrong[shortest]}\n{programs[shortest]}"
    assert plain["known"] > 0.97 * plain["all"] > 10_000
