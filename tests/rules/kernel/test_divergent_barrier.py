import pytest

from tests.support.marked import expect

RULE = "divergent-barrier"
HIT = "/* expect: divergent-barrier */"
SYNC = "__syncthreads();"
HELPERS = """
namespace cg = cooperative_groups;
__device__ void wait_all() { __syncthreads(); }
__device__ void step() { wait_all(); }
__device__ void wait_if(bool wanted) { if (wanted) __syncthreads(); }
__device__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }
#define SYNC() __syncthreads()
"""


def kernel(body, launch="", after="v[t] = 0;"):
    host = f"void run(float* v, int n) {{ {launch}; }}" if launch else ""
    head = "__global__ void k(float* v, int n) {\nconst int t = threadIdx.x;"
    return f"{HELPERS}{head}\n{body}\n{after}\n}}\n{host}"


@pytest.mark.parametrize(
    "body",
    [
        "if (t < 16) @",
        "if (t == 0) {} else @",
        "if (t < 128) { v[t] = 1; @ }",
        "if (t < n) @",
        "if (threadIdx.y == 0) @",
        "if (t / 32 == 1) @",
        "const dim3 place = threadIdx; if (place.x < 3) @",
        "if (t % 2) @\nelse __syncthreads();",
        "if (t < 32) { @\n__syncthreads(); } else { __syncthreads(); }",
        "if (v[t] > 0.5f) @",
        "float x = v[t]; if (fabsf(x) > 1e-3f) @",
        "const float* mine = v + t; if (*mine > 0) @",
        "if (n > 0 && t < 8) @",
        "if (t < 8) { if (n > 0) @ }",
        "bool active = false; if (t < 16) active = true; if (active) @",
        "int i = 0; i += t; if (i > 3) @",
        "int i = blockIdx.x * blockDim.x + t; if (i < n) @",
        "int i = blockIdx.x * blockDim.x + t; if (i < 100) @",
        "if (global_id() < n) @",
        "if (__shfl_sync(~0u, t, 0) == 0) @",
        "if (global_id() / n == 0) @",
        "if (atomicAdd(v, 1) == 0) @",
        "auto block = cg::this_thread_block(); if (block.thread_rank() < 4) @",
        "switch (t % 3) { case 0: @ break; default: break; }",
        "for (int i = t; i < n; i += blockDim.x) @",
        "for (int i = t; i < 1000; i += blockDim.x) @",
        "for (int i = 0; i < t; ++i) @",
        "for (int i = 0; i < v[t]; ++i) @",
        "int i = t; while (i < n) { @ i += blockDim.x; }",
        "int i = t; do { @ i += 64; } while (i < n);",
        "int left = t; while (left > 0) { @ left--; }",
        "int left = t; while (left-- > 0) { @ }",
        "for (int s = blockDim.x / 2; s > 0; s >>= 1) if (t < s) { v[t] += v[t + s]; @ }",
        "for (int base = 0; base < 1000; base += blockDim.x) if (base + t < 1000) @",
        "for (int i = 0; i < n; ++i) { if (t > i) continue; @ }",
        "for (int i = 0; i < n; ++i) { if (v[t] < 0) break; @ }",
        "for (int i = 0; i < n; ++i) { @ if (v[t] < 0) break; }",
        "while (true) { v[t] /= 2; if (v[t] < 1) break; @ }",
        "bool done = false; while (!done) { @ done = v[t] < 1; }",
        "if (t > 3) goto done; @ done:;",
    ],
)
def test_fires(body):
    expect(kernel(body.replace("@", SYNC + HIT)), RULE)


@pytest.mark.parametrize(
    "barrier",
    [
        "__syncthreads_count(1)",
        "__syncthreads_and(1)",
        "v[0] = __syncthreads_or(1)",
        "cg::this_thread_block().sync()",
        "cg::thread_block b = cg::this_thread_block(); cg::sync(b)",
        "auto b = cg::this_thread_block(); b.sync()",
        "wait_all()",
        "step()",
        "SYNC()",
    ],
)
def test_knows_the_kin(barrier):
    expect(kernel(f"if (t < 16) {{ {barrier}; }} {HIT}"), RULE)


@pytest.mark.parametrize(
    "body",
    [
        "if (n > 4) @",
        "if (blockIdx.x == 0) @",
        "if (v[blockIdx.x] > 0) @",
        "if (t < blockDim.x) @",
        "if (t >= 0) @",
        "if (t / 1024 == 0) @",
        "if (global_id() / blockDim.x < n) @",
        "if (global_id() - t < n) @",
        "int i = t; i = n; if (i < 4) @",
        "int i = t; unseen(i); if (i < 4) @",
        "if (unseen(t)) @",
        "if (t < UNSEEN) @",
        "if (__syncthreads_or(t == 0)) @",
        "__shared__ int flag; if (t == 0) flag = n; @ if (flag) @",
        "if (t >= n) return; @",
        "if (t >= n) return; if (t < n) @",
        "if (t < n) { @ } else { v[t] = 1; return; }",
        "if (t < 16) { if (v[t] < 0) return; } @",
        "if (t < 16) v[t] = 1; @",
        "if (t < 32) @ else @",
        "if (t < 32) @ else unseen();",
        "if (t < 32) { @ return; } @",
        "if (t < 32) @ if (t >= 32) @",
        "if (t / 32 == 0) { for (int i = 0; i < n; ++i) @ } else { for (int i = 0; i < n; ++i) @ }",
        "switch (t / 32) { case 0: @ break; default: @ }",
        "if (threadIdx.y == 0) @ else @",
        "for (int i = t; i < 1024; i += blockDim.x) @",
        "for (int i = t; i < n * blockDim.x; i += blockDim.x) @",
        "assert(n % blockDim.x == 0); for (int i = t; i < n; i += blockDim.x) @",
        "for (int i = 0; i < n; ++i) { @ if (t > i) continue; v[t] = 1; }",
        "for (int i = 0; i < n; ++i) { if (i == 3) break; @ }",
        "for (int i = 0; i < n; ++i) { for (int j = 0; j < n; ++j) if (j > t) break; @ }",
        "for (int i = 0; i < n; ++i) { switch (n) { case 1: if (t) break; v[t] = 1; } @ }",
        "if (t < 16) __syncwarp();",
        "if (t < 16) wait_if(false);",
        "auto tile = cg::tiled_partition<16>(cg::this_thread_block()); if (t < 16) tile.sync();",
        "if (false) { if (t < 16) @ }",
    ],
)
def test_is_silent(body):
    expect(kernel(body.replace("@", SYNC)), RULE)


@pytest.mark.parametrize("body", ["if (t < n) { @ v[t] = 1; }", "for (int i = t; i < n; i += 64) { v[i] = 1; @ }"])
@pytest.mark.parametrize("after", ["", "return;"])
def test_threads_with_nothing_left_to_do_have_returned(body, after):
    expect(kernel(body.replace("@", SYNC), after=after), RULE)


@pytest.mark.parametrize(
    ("body", "parting", "agreeing"),
    [
        ("if (t < 128) @", "k<<<1, 256>>>(v, n)", "k<<<1, 128>>>(v, n)"),
        ("if (threadIdx.y == 0) @", "k<<<1, dim3(32, 2)>>>(v, n)", "k<<<1, 64>>>(v, n)"),
        ("if (threadIdx.y % 2) @\nelse __syncthreads();", "k<<<1, dim3(16, 4)>>>(v, n)", "k<<<1, dim3(32, 4)>>>(v, n)"),
        (
            "if (t < 128) @",
            "switch (n) { case 256: k<<<1, n>>>(v, 0); }",
            "switch (n) { case 128: k<<<1, n>>>(v, 0); }",
        ),
        ("if (t < n) @", "k<<<1, 256>>>(v, n)", "k<<<1, n>>>(v, n)"),
        ("if (global_id() < n) @", "k<<<4, 256>>>(v, 1000)", "k<<<4, 256>>>(v, 1024)"),
    ],
)
def test_uses_the_launch(body, parting, agreeing):
    expect(kernel(body.replace("@", SYNC + HIT), parting), RULE)
    expect(kernel(body.replace("@", SYNC), agreeing), RULE)


@pytest.mark.parametrize(("argument", "marker"), [("threadIdx.x", HIT), ("blockIdx.x", "")])
def test_follows_an_index_into_a_function(argument, marker):
    helper = f"__device__ void part(int tid) {{ if (tid < 4) {SYNC} }} {marker}"
    expect(f"{helper}\n__global__ void k(float* v) {{ part({argument}); v[0] = 1; }}", RULE)


def test_templates_and_device_functions():
    found = expect(
        """
        template <int N> __global__ void half(float* v) {
          if (threadIdx.x < N / 2) __syncthreads();  // expect: divergent-barrier
          if (threadIdx.x < N) __syncthreads();
          v[0] = 1;
        }
        void run(float* v) { half<128><<<1, 128>>>(v); }
        __device__ void part(int lane) {
          if (lane < 4) __syncthreads();
          if (blockIdx.y * blockDim.y + threadIdx.y < lane) __syncthreads();
          if (threadIdx.x < 4) __syncthreads();  // expect: divergent-barrier
        }
        """,
        RULE,
    )
    assert "`threadIdx.x < N / 2` differs" in found[0].message


@pytest.mark.parametrize(
    ("body", "after", "fires"),
    [
        ("for (int s = 128; s > t; s /= 2) { @ v[t] += v[t + s]; }", "if (t == 0) v[n] = v[0];", False),
        ("for (int s = 128; s > t; s /= 2) { @ v[t] += v[t + s]; }", "if (t != 0) return; v[n] = v[0];", False),
        ("for (int s = 128; s > t; s /= 2) { @ v[t] += v[t + s]; }", "if (t < 32) v[n + t] = v[0];", True),
        ("if (t < 16) { @ }", "if (t < 8) v[t] = 0;", False),
        ("if (t < 16) { @ }", "if (t < 8) v[t] = 0; else v[t] = 1;", True),
        ("if (t < 16) { @ }", "if (t < n) v[t] = 0;", True),
    ],
)
def test_work_that_is_left_counts_only_if_it_is_for_the_threads_that_skip(body, after, fires):
    expect(kernel(body.replace("@", SYNC + HIT * fires), "k<<<1, 256>>>(v, n)", after), RULE)


def test_the_items_of_a_loop_over_the_grid_may_end_in_any_block():
    source = """
        __global__ void k(float* v, int rows, int columns) {
          for (int i = blockIdx.x * 4 + threadIdx.x / 32; i < rows * columns; i += gridDim.x * 4) __syncthreads(); %s
          v[threadIdx.x] = 0;
        }
        void run(float* v, int rows, int columns) { %s k<<<97, 128>>>(v, rows, columns); }
    """
    expect(source % (HIT, ""), RULE)
    expect(source % ("", "assert(rows * columns % 4 == 0);"), RULE)
