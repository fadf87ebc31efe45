import re

import pytest

from tests.support.command import report, write
from tests.support.marked import Memory, expect, fixed


def launched(body, block="256", parameters="float* v, int n", before=""):
    names = ", ".join(parameter.split()[-1].lstrip("*") for parameter in parameters.split(", "))
    return (
        f"__global__ void k({parameters}) {{\n{body}\n}}\n"
        f"void run({parameters}) {{ {before} k<<<64, {block}>>>({names}); }}\n"
    )


@pytest.mark.parametrize(("stride", "sectors"), [(1, None), (2, 8), (4, 16), (8, 32), (33, 32)])
def test_sectors_follow_the_stride(stride, sectors):
    messages = [f.message for f in Memory(launched(f"v[threadIdx.x * {stride}] = 0;"), "uncoalesced-access").findings()]
    said = f"takes {sectors} sectors where 4 would do, since neighbouring lanes are {stride} elements"
    assert [said in message for message in messages] == [True] * bool(sectors)


@pytest.mark.parametrize(
    "body",
    [
        "v[threadIdx.x + 1] = 0;",
        "v[threadIdx.x ^ 5] = 0;",
        "v[threadIdx.x] = v[4096];",
        "if (threadIdx.x < 4) v[threadIdx.x * 64] = 0;",
        "for (int i = 0; i < 4; ++i) v[threadIdx.x * 4 + i] = 0;",
        "v[(int)v[threadIdx.x] * 32] = 0;",
    ],
)
def test_accesses_that_cost_little_or_are_not_known(body):
    expect(launched(body), "uncoalesced-access")


def test_a_stride_that_only_equal_samples_give_is_not_reported():
    body = "int size = channels / heads; v[threadIdx.x / size * channels + threadIdx.x % size] = 0;"
    expect(launched(body, parameters="float* v, int channels, int heads"), "uncoalesced-access")


@pytest.mark.parametrize(
    ("element", "index", "ways"),
    [
        ("float", "threadIdx.x", None),
        ("float", "threadIdx.x * 2", 2),
        ("float", "threadIdx.x * 3", None),
        ("float", "threadIdx.x * 32", 32),
        ("float", "threadIdx.x / 8 * 32", 4),
        ("float", "7", None),
        ("char", "threadIdx.x", None),
        ("double", "threadIdx.x", None),
        ("double", "threadIdx.x * 2", 2),
        ("float4", "threadIdx.x", None),
        ("float4", "threadIdx.x * 2", 2),
    ],
)
def test_banks_with_broadcasts_and_wide_accesses(element, index, ways):
    body = f"__shared__ {element} s[1024]; v[threadIdx.x] = s[{index}];"
    found = Memory(launched(body, "32", f"{element}* v"), "bank-conflict").findings()
    assert [int(re.search(r"(\d+)-way", each.message)[1]) for each in found] == [ways] * bool(ways)


def test_a_conflict_between_rows_names_two_lanes():
    body = "__shared__ float s[2][32];\nv[0] = s[threadIdx.y][threadIdx.x];  // expect: bank-conflict"
    [finding] = expect(launched(body, "dim3(16, 2)"), "bank-conflict")
    assert "since lanes 0 and 16 want different words of one bank" in finding.message


TILE = "__shared__ float tile[32][{}];\ntile[threadIdx.y][threadIdx.x] = *v;\n__syncthreads();\n*v = tile[threadIdx.x][threadIdx.y];{}"


def test_padding_ends_a_conflict_and_compiles(nvcc, tmp_path):
    result = fixed(launched(TILE.format("32", ""), "dim3(32, 32)"), "bank-conflict")
    assert result == launched(TILE.format("32 + 1", ""), "dim3(32, 32)")
    nvcc.compile(write(tmp_path, {"padded.cu": result}) / "padded.cu")


def test_an_array_that_is_also_used_as_one_run_is_not_padded():
    [finding] = Memory(launched(TILE.format("32", " use(&tile[0][0]);"), "dim3(32, 32)"), "bank-conflict").findings()
    assert finding.fixes == ()


@pytest.mark.parametrize(("block", "is_partial"), [("100", True), ("dim3(10, 10)", True), ("96", False), ("n", False)])
def test_partial_warps(block, is_partial):
    assert len(Memory(launched("v[threadIdx.x] = 0;", block), "partial-warp").findings()) == is_partial


def warned(nvcc, tmp_path, source, flag, words):
    printed = nvcc.compile(write(tmp_path, {"k.cu": source}) / "k.cu", "-arch=sm_80", "-Xptxas", flag)
    return words in printed


@pytest.mark.parametrize(
    ("value", "is_double"),
    [
        ("x * 0.1", True),
        ("x * 0.1f", False),
        ("x * 0.5", False),
        ("x * 0.5 + x * x", True),
        ("x * (float)(1.0 / 3.0)", False),
        ("x * M_PI", True),
        ("pow(x, n)", True),
        ("sqrt(x + 1.5)", True),
        ("sqrt(x) + exp(x)", False),
        ("x < 0.3 ? x : 0.0f", True),
    ],
)
def test_double_precision_agrees_with_ptxas_before_and_after_its_fix(nvcc, tmp_path, value, is_double):
    source = "#include <math.h>\n" + launched(f"const float x = v[threadIdx.x];\nv[threadIdx.x] = {value};")
    assert bool(Memory(source, "double-precision").findings()) == is_double
    assert warned(nvcc, tmp_path, source, "--warn-on-double-precision-use", "double precision") == is_double
    if is_double:
        narrowed = fixed(source, "double-precision")
        assert not warned(nvcc, tmp_path, narrowed, "--warn-on-double-precision-use", "double precision")


@pytest.mark.parametrize(
    ("body", "is_local"),
    [
        ("float a[64] = {}; for (int i = 0; i < n; ++i) a[(int)v[i] & 63] += 1; v[0] = a[n & 63];", True),
        (
            "float a[16]; for (int i = 0; i < 16; ++i) a[i] = v[i]; for (int i = 0; i < 16; ++i) v[i] = a[15 - i];",
            False,
        ),
        ("float a[4] = {v[0], v[1], v[2], v[3]}; v[4] = a[2];", False),
        (
            "float a[64]; int top = 0; for (int at = 0; at != n; at = v[at]) ++top;\n"
            "for (int i = 0; i <= top; ++i) a[i] = v[i]; v[0] = a[1] + a[63];",
            True,
        ),
        (
            "float a[100]; for (int i = 0; i < n; ++i) a[i] = v[i]; for (int i = 0; i < n; ++i) v[i] = a[n - 1 - i];",
            True,
        ),
    ],
)
def test_local_arrays_agree_with_ptxas(nvcc, tmp_path, body, is_local):
    source = launched(body)
    assert bool(Memory(source, "array-in-local-memory").findings()) == is_local
    assert warned(nvcc, tmp_path, source, "--warn-on-local-memory-usage", "Local memory used") == is_local


def test_advice_is_off_in_a_check_unless_selected(tmp_path):
    write(tmp_path, {"k.cu": launched("v[(blockIdx.x * 100 + threadIdx.x) * 32] *= 0.1;", "100")})
    assert {each["rule"] for each in report(tmp_path)} == {"unchecked-launch"}
    chosen = report(tmp_path, "--select", "performance")
    assert {each["rule"] for each in chosen} == {"uncoalesced-access", "double-precision", "partial-warp"}
    assert {each["severity"] for each in chosen} == {"info"}
