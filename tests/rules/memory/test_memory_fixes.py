from pathlib import Path

from tests.support.marked import Memory, expect, fixed

RULES = "host-access-to-device-memory,host-pointer-in-kernel,memcpy-direction,free-mismatch,byte-count"
FAULTY = (Path(__file__).parents[3] / "fixtures/memory/faulty.cu").read_text()


def test_the_fixture_is_found_as_marked():
    expect(FAULTY, RULES)


def test_the_fixes_change_only_what_is_wrong():
    lines = zip(FAULTY.split("\n"), fixed(FAULTY, RULES).split("\n"), strict=True)
    assert [after.partition("//")[0].strip() for before, after in lines if before != after] == [
        "CUDA_CHECK(cudaMemcpy(d, h, bytes, cudaMemcpyHostToDevice));",
        "cudaMemcpyAsync(given, d, bytes, cudaMemcpyDefault, 0);",
        "free(h);",
        "CUDA_CHECK(cudaFree(d));",
        "if (bytes) CUDA_CHECK(cudaFreeHost(pinned));",
        "delete[] many;",
        "CUDA_CHECK(cudaFree((void*)constant));",
        "cuMemFree(raw);",
        "cudaMalloc(&a, values.size() * sizeof(double));",
        "CUDA_CHECK(cudaMemset(b, 0, (PADDED) * sizeof(unsigned int)));",
        "cudaMemset(c, 0, n * sizeof(float));",
        "cudaMemset(c, 0, n * sizeof(float));",
    ]


def test_the_fixture_compiles_before_and_after(nvcc, tmp_path):
    for name, text in (("before.cu", FAULTY), ("after.cu", fixed(FAULTY, RULES))):
        (tmp_path / name).write_text(text)
        nvcc.compile(tmp_path / name)
        assert (tmp_path / name).with_suffix(".o").exists()


def test_the_second_fix_of_a_copy_swaps_its_pointers():
    memory = Memory(FAULTY, "memcpy-direction")
    memory.apply([memory.findings()[0].fixes[1]])
    assert "CUDA_CHECK(cudaMemcpy(h, d, bytes, cudaMemcpyDeviceToHost));" in memory.text()


def test_no_fix_drops_a_status_that_is_used():
    [finding] = expect("int f() { void* h = malloc(4); return cudaFree(h); }  // expect: free-mismatch", RULES)
    assert finding.fixes == ()
