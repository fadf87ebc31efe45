import json

import pytest

from tests.support.command import places, report, write
from tests.support.marked import Memory, expect, fixed

HEAD = "#include <hip/hip_runtime.h>\n"
FILL = HEAD + "__global__ void fill(float* v) { v[threadIdx.x] = 1; }\n"
KNOWN_TO_HIPCC = ("gfx906", "gfx908", "gfx90a", "gfx1030")


def compiles(hipcc, tmp_path, text, target="gfx90a", *flags):
    return hipcc(write(tmp_path, {"a.hip": text}) / "a.hip", target, *flags).returncode == 0


def kernel(body, head=""):
    return f"{HEAD}__global__ void {head} k(int* v) {{\n  {body}\n}}\n"


FIXED = {
    "a launch through the macro": (
        FILL + "void run(float* v) {\n  hipLaunchKernelGGL(fill, 1, 64, 0, 0, v);\n}\n",
        "hipGetLastError",
    ),
    "a launch in a function that returns the error": (
        FILL + "hipError_t run(float* v) {\n  fill<<<1, 64>>>(v);\n  return hipSuccess;\n}\n",
        "hipError_t launch_error",
    ),
    "a wrong release": (
        HEAD + "void run() {\n  float* v;\n  (void)hipHostMalloc(&v, 4);\n  free(v);\n}\n",
        "hipHostFree(v)",
    ),
    "a wrong direction": (
        HEAD + "void run(float* d) {\n  float h[4];\n  (void)hipMemcpy(h, d, 16, hipMemcpyHostToDevice);\n}\n",
        "hipMemcpyD",
    ),
    "a missing wait": (
        HEAD
        + "void run(hipEvent_t a, hipEvent_t b, float* t) {\n  hipEventRecord(b);\n  hipEventElapsedTime(t, a, b);\n}\n",
        "hipEventSynchronize(b)",
    ),
    "a leak": (HEAD + "void run() {\n  float* v;\n  hipMalloc(&v, 4);\n}\n", "hipFree(v)"),
    "an assert": ("#include <cassert>\n" + kernel("assert(v[0] > 0);"), "printf"),
    "a ballot in 32 bits": (
        kernel("unsigned votes = __ballot(v[threadIdx.x]);\n  v[64 + threadIdx.x] = __popc(votes);"),
        "__popcll",
    ),
    "a shift by the lane": (
        kernel("v[threadIdx.x] = __popcll(__ballot(1) & ((1 << (threadIdx.x % warpSize)) - 1));"),
        "1ull",
    ),
    "a shift by the lane's group": (
        kernel("v[threadIdx.x] = __popcll(__ballot(1) & (0xffu << (threadIdx.x % warpSize / 8 * 8)));"),
        "0xffull",
    ),
}


@pytest.mark.parametrize("name", FIXED)
def test_fixes_are_written_in_hip_and_compile(hipcc, tmp_path, name):
    before, part = FIXED[name]
    after = fixed({"a.hip": before}, arch=["gfx90a"])["a.hip"]
    assert part in after and "cuda" not in after.lower()
    assert compiles(hipcc, tmp_path, before) and compiles(hipcc, tmp_path, after)


@pytest.mark.parametrize("target", KNOWN_TO_HIPCC)
@pytest.mark.parametrize(("size", "fits"), [(65_536, True), (65_540, False)])
def test_the_limit_on_shared_memory_is_hipccs(hipcc, tmp_path, target, size, fits):
    text = kernel(f"__shared__ int s[{size // 4}]; s[*v] = 1; __syncthreads(); v[threadIdx.x] = s[v[1]];")
    assert (
        (not Memory({"a.hip": text}, "shared-memory-limit", [target]).findings())
        == fits
        == compiles(hipcc, tmp_path, text, target)
    )


@pytest.mark.parametrize(("target", "limit"), [("gfx90a", 131_056), ("gfx1030", 262_112)])
@pytest.mark.parametrize("excess", [-64, 64])
def test_the_limit_on_local_memory_is_hipccs(hipcc, tmp_path, target, limit, excess):
    text = kernel(f"volatile int a[{(limit + excess) // 4}]; a[*v] = 1; v[threadIdx.x] = a[v[1]];")
    assert (
        (not Memory({"a.hip": text}, "local-memory-limit", [target]).findings())
        == (excess < 0)
        == compiles(hipcc, tmp_path, text, target)
    )


@pytest.mark.parametrize(("target", "lanes"), [("gfx906", 64), ("gfx90a", 64), ("gfx1030", 32)])
def test_the_wavefront_is_hipccs(hipcc, tmp_path, target, lanes):
    text = kernel(
        f'#ifdef __HIP_DEVICE_COMPILE__\nstatic_assert(warpSize == {lanes}, "");\n#endif\nunsigned votes = __ballot(*v); v[1] = votes;'
    )
    assert compiles(hipcc, tmp_path, text, target)
    assert len(Memory({"a.hip": text}, "wavefront-size", [target]).findings()) == (lanes == 64)


TOO_FAR = ["lane / 8 * 8", "lane & ~7", "lane >> 4 << 4", "lane - lane % 4", "lane ^ 1", "31 - lane", "warpSize / 2"]
NEAR = ["lane % 32", "lane / 2", "lane & 24", "lane / 8", "lane % 8 * 4", "lane - 32", "lane * 4", "lane / *v", "8 * 2"]


@pytest.mark.parametrize("count", TOO_FAR + NEAR)
def test_a_shift_is_judged_by_its_count_in_each_lane(count):
    text = kernel(f"const int lane = threadIdx.x % warpSize;\n  v[threadIdx.x] = 0xf << ({count});")
    assert len(Memory({"a.hip": text}, "wavefront-size", ["gfx90a"]).findings()) == (count in TOO_FAR)


@pytest.mark.parametrize(("waves", "count"), [(8, 0), (9, 1)])
def test_the_second_launch_bound_counts_waves(waves, count):
    text = kernel("*v = 0;", f"__launch_bounds__(1024, {waves})")
    assert len(Memory({"a.hip": text}, "launch-bounds-limit", ["gfx90a"]).findings()) == count


@pytest.mark.parametrize(
    "body",
    [
        "unsigned long long votes = __ballot(*v); v[1] = __popcll(votes);",
        "if (warpSize == 32) { unsigned votes = __ballot(*v); v[1] = votes; }",
        "unsigned low = __ballot(*v), high = __ballot(*v) >> 32; v[1] = low ^ high;",
    ],
)
def test_code_that_minds_the_wavefront_is_left_alone(body):
    expect({"a.hip": kernel(body)}, "wavefront-size", arch=["gfx90a"])


BOTH = """\
#ifdef __HIP_PLATFORM_AMD__
constexpr int kFloats = {};
#else
constexpr int kFloats = {};
#endif
__global__ void k(float* v) {{ __shared__ float s[kFloats]; s[threadIdx.x] = *v; v[1] = s[1]; }}
"""


@pytest.mark.parametrize(
    ("amd", "nvidia", "refusing"), [(16_384, 12_288, None), (16_385, 12_288, "gfx90a"), (16_384, 12_289, "sm_80")]
)
def test_a_source_for_both_vendors_is_judged_under_each_ones_arms(amd, nvidia, refusing):
    found = Memory(BOTH.format(amd, nvidia), "shared-memory-limit", ["sm_80", "gfx90a"]).findings()
    assert [refusing in each.message for each in found] == [True] * bool(refusing)


LARGE = kernel("__shared__ int s[20000]; s[*v] = 1; v[1] = s[v[1]];")


@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({"CMakeLists.txt": "set(CMAKE_HIP_ARCHITECTURES gfx942)"}, {}),
        ({"CMakeLists.txt": 'set(GPU_TARGETS "gfx942" CACHE STRING "")'}, {}),
        ({"Makefile": "all:\n\thipcc --offload-arch=gfx942:xnack- a.hip\n"}, {}),
        (
            {
                "compile_commands.json": json.dumps(
                    [{"directory": ".", "file": "a.hip", "command": "hipcc --offload-arch=gfx942 -c a.hip"}]
                )
            },
            {},
        ),
        ({"cuda-lsp.toml": ""}, {"PYTORCH_ROCM_ARCH": "gfx942"}),
    ],
)
def test_where_amds_targets_come_from(tmp_path, files, env):
    write(tmp_path, {"a.hip": LARGE, **files})
    [finding] = report(tmp_path, "--select", "shared-memory-limit", env=env)
    assert "on gfx942" in finding["message"]
    assert places(tmp_path, "--select", "shared-memory-limit", "--arch", "gfx950", env=env) == []


def test_cpp_that_is_written_for_hip_is_checked(tmp_path):
    write(tmp_path, {"a.cpp": FILL + "hipError_t run(float* v) { fill<<<1, 2048>>>(v); return hipGetLastError(); }\n"})
    assert places(tmp_path) == [("a.cpp", 3, "block-size-limit")]


def test_pytorchs_assert_says_that_rocm_drops_its_message():
    text = "#include <c10/macros/Macros.h>\n__global__ void k(int* v) { CUDA_KERNEL_ASSERT(*v > 0); }\n"
    for arch, is_said in (("gfx90a", True), ("sm_80", False)):
        [finding] = Memory(text, "assert-without-message", [arch]).findings()
        assert ("C10_USE_ROCM_KERNEL_ASSERT" in finding.message + finding.fixes[0].title) == is_said
