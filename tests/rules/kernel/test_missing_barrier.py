import pytest

from tests.support.marked import expect, fixed

RULE = "missing-barrier"
HIT = "/* expect: missing-barrier */"
HELPERS = """
__device__ void wait_all() { __syncthreads(); }
__device__ void step() { wait_all(); }
__device__ float twice(float x) { return 2 * x; }
struct Pair { float a, b; };
"""
SHARED = "__shared__ float s[256], one, tile[16][16]; __shared__ Pair pair; extern __shared__ float more[];"


def kernel(body, launch=""):
    host = f"void run(float* v, int n) {{ {launch}; }}" if launch else ""
    return f"{HELPERS}__global__ void k(float* v, int n) {{\n{SHARED}\nconst int t = threadIdx.x;\n{body}\n}}\n{host}"


RACES = [
    "if (t == 0) one = v[0]; @ v[t] = one;",
    "if (!t) { s[0] = 1; } @ v[t] = twice(s[0]);",
    "if (t == blockDim.x - 1) one = 1; @ if (one > 0) v[t] = 0;",
    "if (t == 0) pair.a = 1; @ v[t] = pair.a;",
    "if (t == 0) for (int i = 0; i < 8; ++i) s[i] = i; @ v[t] = s[t % 8];",
    "if (t == 0) one = 0; @ atomicAdd(&one, v[t]);",
    "atomicAdd(&one, v[t]); @ if (t == 0) v[0] = one;",
    "if (threadIdx.x == 0 && threadIdx.y == 0) one = 1; @ v[t] = one;",
    "s[t] = v[t]; @ v[t] = s[255 - t];",
    "s[t] = v[t]; @ v[t] = s[0];",
    "s[t] = v[t]; @ v[t] = s[t ^ 1];",
    "s[t] = v[t]; @ v[t] = s[(t + 1) % blockDim.x];",
    "s[t] = v[t]; @ if (t > 0) v[t] = s[t - 1];",
    "s[t] = v[t]; @ if (t < 128) s[t] += s[t + 128];",
    "s[t] = v[t]; __threadfence_block(); @ v[t] = sqrtf(s[255 - t]);",
    "s[t] = v[t]; @ if (t == 0) for (int i = 0; i < 256; ++i) v[0] += s[i];",
    "int i = blockIdx.x * blockDim.x + t; if (i >= n) return; s[t] = v[i]; @ v[i] = s[255 - t];",
    "int i = blockIdx.x * blockDim.x + t; s[t] = i < n ? v[i] : 0; @ if (i < n) v[i] = s[255 - t];",
    "for (int i = t; i < 256; i += blockDim.x) s[i] = v[i]; @ v[t] = s[255 - t];",
    "more[t] = v[t]; @ if (t < blockDim.x / 2) more[t] += more[t + blockDim.x / 2];",
    "if (t == 0) *more = 1; @ v[t] = *more;",
    "more[t] = v[t]; @ v[t] = more[blockDim.x - 1 - t];",
    "s[t] = v[t]; __syncwarp(); @ v[t] = s[255 - t];",
    "float* p = more + n; p[t] = v[t]; @ v[t] = p[blockDim.x - 1 - t];",
    "tile[threadIdx.y][t] = v[t]; @ v[t] = tile[t][threadIdx.y];",
    "tile[threadIdx.y][t] = v[t]; @ for (int j = 0; j < 16; ++j) v[t] += tile[j][t];",
    "for (int i = 0; i < n; ++i) { s[t] = v[i]; @ v[t] += s[255 - t]; __syncthreads(); }",
]


@pytest.mark.parametrize("body", RACES)
def test_fires_and_a_barrier_mends_it(body):
    expect(kernel(body.replace("@", "\n") + HIT), RULE)
    expect(kernel(body.replace("@", "__syncthreads();")), RULE)


def test_a_reduction_needs_a_barrier_in_each_round():
    loop = "for (int d = blockDim.x / 2; d > 0; d /= 2) {\n  if (t < d) s[t] += s[t + d];%s\n}"
    expect(kernel(loop % HIT), RULE)
    assert fixed(kernel(loop % ""), RULE) == kernel(loop % "\n  __syncthreads();")


@pytest.mark.parametrize(
    "between",
    [
        "step();",
        "if (n) __syncthreads();",
        "cooperative_groups::this_thread_block().sync();",
        "unseen();",
        "UNSEEN;",
        'asm volatile("bar.sync 0;");',
        "Unseen guard(n);",
    ],
)
def test_what_may_wait_is_silent(between):
    expect(kernel(f"s[t] = v[t]; {between} v[t] = s[255 - t];"), RULE)


@pytest.mark.parametrize(
    "body",
    [
        "s[t] = v[t]; v[t] = s[threadIdx.x];",
        "s[2 * t] = 1; s[2 * t + 1] = 2; v[t] = s[2 * t] + s[2 * t + 1];",
        "one = 1; v[t] = one;",
        "if (t == 0) one = 1; if (t == 0) v[0] = one;",
        "if (t == 0) one = 1; if (t != 0) return; v[0] = one;",
        "if (t == 0) pair.a = 1; v[t] = pair.b;",
        "if (t == 0) s[0] = 1; v[t] = s[1];",
        "if (t == 0) one = 1; v[t] = sizeof(one);",
        "if (n) s[t] = 1; else v[t] = s[255 - t];",
        "if (n) { s[t] = 1; return; } v[t] = s[255 - t];",
        "if (t < 32) { s[t] += s[t + 16]; s[t] += s[t + 8]; }",
        "volatile float* w = s; w[t] = 1; v[t] = w[t ^ 1];",
        "int lane = t % 32; if (lane == 0) s[t / 32] = 1; v[t] = s[t / 32];",
        "s[t] = 1; v[t] = s[(int)v[t]];",
        "if (is_leader()) { s[t] = 1; v[t] = s[0]; }",
        "s[t] = 1; v[t] = s[t + 128];",
        "more[t] = 1; v[t] = more[t + n] + more[t + blockDim.x] + more[t + 128];",
        "float* mine = s + 2 * t; mine[0] = 1; if (t) v[t] = mine[0];",
        "atomicAdd(&one, 1); atomicAdd(&one, 2);",
        "for (int i = 0; i < n; ++i) { tile[i & 1][t] = 1; v[t] += tile[1 - (i & 1)][15 - t]; __syncthreads(); }",
    ],
)
def test_is_silent(body):
    expect(kernel(body), RULE)


def test_one_warp_is_warp_level_code():
    body = "s[t] = v[t];\nv[t] = s[blockDim.x - 1 - t];"
    expect(kernel(body, "k<<<1, 32>>>(v, n)"), RULE)
    (found,) = expect(kernel(body + HIT, "k<<<1, 64>>>(v, n)"), RULE)
    assert "thread 0 may read `s[63]` before thread 63" in found.message


def test_shared_memory_that_is_declared_outside():
    expect(
        """
        extern __shared__ int staged[];
        __global__ void k(int* v) {
          staged[threadIdx.x] = v[threadIdx.x];
          v[threadIdx.x] = staged[0];  // expect: missing-barrier
        }
        """,
        RULE,
    )


def test_shared_memory_that_a_class_hands_out():
    expect(
        """
        template <class T> struct Dynamic {
          __device__ operator T*() { extern __shared__ int words[]; return (T*)words; }
        };
        template <class T> __global__ void k(T* v) {
          T* staged = Dynamic<T>();
          staged[threadIdx.x] = v[threadIdx.x];
          v[threadIdx.x] = staged[0];  // expect: missing-barrier
        }
        """,
        RULE,
    )


def test_a_template_that_is_launched_elsewhere():
    expect(
        """
        template <int N> __global__ void k(int* v) {
          __shared__ int staged[N];
          staged[threadIdx.x] = v[threadIdx.x];
          v[threadIdx.x] = staged[N - 1 - threadIdx.x];  // expect: missing-barrier
        }
        """,
        RULE,
    )


def test_no_fix_puts_a_barrier_where_threads_part():
    (found,) = expect(kernel(f"if (t < 128) {{ s[t] = 1; v[t] = s[127 - t]; }} {HIT}"), RULE)
    assert found.fixes == ()


def test_fixes_compile(nvcc, tmp_path):
    kernels = (kernel(body.replace("@", "\n")).removeprefix(HELPERS) for body in RACES)
    before = HELPERS + "".join(text.replace("void k(", f"void k{number}(") for number, text in enumerate(kernels))
    after = fixed(before, RULE)
    assert after.count("__syncthreads") == before.count("__syncthreads") + len(RACES)
    path = tmp_path / "both.cu"
    path.write_text(f"namespace before {{{before}}}\nnamespace after {{{after}}}\n")
    nvcc.compile(path)


_SWEEP = "for (int d = 128, o = 1; d > 0; d /= 2) { __syncthreads(); if (t < d) s[o * (2 * t + 2) - 1] += 1; o *= 2; }"


def test_only_the_last_round_of_a_loop_with_a_barrier_races_with_what_follows():
    expect(kernel(f"{_SWEEP}\nif (t == 0) v[0] = s[255];", "k<<<1, 128>>>(v, n)"), RULE)
    expect(kernel(f"{_SWEEP}\nv[t] = s[255]; {HIT}", "k<<<1, 128>>>(v, n)"), RULE)


def test_only_the_first_round_of_a_loop_with_a_barrier_races_with_what_went_before():
    body = "s[t] = v[t];\nfor (int i = 0; i < 100; ++i) { v[t] += s[(t + i) % 256]; @ }"
    expect(kernel(body.replace("@", "__syncthreads();")), RULE)
    expect(kernel(body.replace("@", "") + HIT), RULE)
