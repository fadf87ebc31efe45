"""What a fault becomes follows from the origins of its numbers, whichever rule it belongs to."""

import pytest

from tests.support.marked import Memory, expect


def program(body, launch="1, 64", before=""):
    return f"""
        int unseen();
        __global__ void k(float* v, int n) {{
          __shared__ float s[64];
          const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
          {body}
        }}
        void run(float* v, int n) {{ {before} k<<<{launch}>>>(v, n); }}
        """


ALLOCATES = "cudaMalloc(&v, n * sizeof(float));"
OUTCOMES = {
    "for no input": (program("s[t + 1] = 0;"), "manifest", "error"),
    "for any input": (program("v[n] = 0;", before=ALLOCATES), "manifest", "error"),
    "for the caller's value": (program("s[t + n] = 0;", before="n = 3;"), "manifest", "error"),
    "in a grid that is rounded up": (program("v[i] = 0;", "(n + 63) / 64, 64", ALLOCATES), "provided", "warning"),
    "for a large sample": (program("for (int j = t; j < n; j += 64) s[j] = 0;"), "latent", None),
    "past a size at which a loop starts": (program("for (int j = 32 + t; j < n; j += 64) s[j] = 0;"), "latent", None),
    "on a way that an unseen result opens": (
        program("if (n > 2) s[t + 1] = 0;", before="n = unseen();"),
        "unproved",
        None,
    ),
    "for a sample of an unseen result": (program("s[t / 8 + n] = 0;", before="n = unseen();"), "unproved", None),
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_an_overrun_that_shows(name, switch, capsys):
    text, outcome, severity = OUTCOMES[name]
    switch(CUDA_LSP_DUMP="judge")
    found = Memory(text, "out-of-bounds").findings()
    assert [finding.severity for finding in found] == [severity] * bool(severity)
    assert f"[judge] main.cu:6: Overrun: {outcome}: " in capsys.readouterr().err


def test_the_dump_names_an_idiom(switch, capsys):
    switch(CUDA_LSP_DUMP="judge")
    expect(program("v[0] = n;"), "data-race")
    assert "Race: benign: same-value" in capsys.readouterr().err


def test_a_witness_that_needs_an_input_which_it_does_not_name_is_no_finding(switch, capsys):
    text = """
        __global__ void k(float* v, int n, int m) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (m < 1000) i = 0;
          v[i] = 0;
        }
        void run(float* v, int n, int m) {
          cudaMalloc(&v, n * sizeof(float));
          k<<<(n + 63) / 64, 64>>>(v, n, m);
        }
        """
    switch(CUDA_LSP_DUMP="judge")
    expect(text, "out-of-bounds")
    assert "do not show it when they are replayed" in capsys.readouterr().err


def test_the_witness_of_a_missing_test_lies_past_the_last_row():
    (finding,) = expect(
        """
        __global__ void k(float* v, int width, int height) {
          int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
          if (y < height) v[y * width + x] = 0;  // expect: out-of-bounds
        }
        void run(float* v, int width, int height) { k<<<dim3((width + 7) / 8, (height + 7) / 8), dim3(8, 8)>>>(v, width, height); }
        """,
        "out-of-bounds",
    )
    assert "thread (5, 4) of block (137, 137)" in finding.message


@pytest.mark.parametrize(("count", "marker"), [("atoi(text) * 512", ""), ("512", "// expect: divergent-barrier")])
def test_a_caller_s_arithmetic_rules_a_size_out_and_its_constant_does_not(count, marker):
    expect(
        f"""
        __global__ void k(float* v, int n) {{
          for (int at = threadIdx.x; at < n; at += 128) __syncthreads();  {marker}
          v[threadIdx.x] = 0;
        }}
        void start(float* v, int n) {{ k<<<1, 128>>>(v, n); }}
        void run(float* v, const char* text) {{ start(v, {count}); }}
        """,
        "divergent-barrier",
    )


def test_a_race_that_only_a_size_of_1_avoids_is_reported():
    expect(program("v[t / n] += 1;  // expect: data-race"), "data-race")


def test_strides_that_are_all_small_samples_misalign_nothing():
    expect(
        """
        __global__ void k(char* v, int a, int b) { *(double*)(v + threadIdx.x * a + threadIdx.y * b) = 0; }
        void run(char* v, int a, int b, int c) {
          if (a % 4 == 0 && b % 4 == 0) k<<<1, dim3(c, c * c)>>>(v, a, b);
        }
        """,
        "misaligned-vector-access",
    )


def test_a_count_from_unseen_code_is_judged_by_the_launcher_s_own_name_for_it():
    text = (
        program("v[i] = 0;  // expect: out-of-bounds", "(n + 63) / 64, 64") + "void top(float* v) { run(v, unseen()); }"
    )
    assert expect(text, "out-of-bounds")[0].message.startswith("with n = 1101, ")
