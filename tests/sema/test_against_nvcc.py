"""Seeded programs, whose sizes and values must come out as nvcc's and ptxas's do."""

import random
import re
import subprocess

from cuda_lsp.engine.kernels import kernel_reports
from cuda_lsp.project.units import units
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.values import number
from cuda_lsp.syntax.nodes import Var
from tests.support.marked import MAIN, ROOT, Memory

HEADERS = "".join(
    f"#include <{name}>\n" for name in "algorithm cstdint cstdio cuda_bf16.h cuda_fp16.h cuda_fp8.h".split()
)
PLAIN = [
    *"char bool short int unsigned long float double size_t int8_t uint16_t int64_t void* dim3".split(),
    *"char2 uchar3 char4 short3 ushort4 int2 uint3 int4 float1 float2 float3 float4 double2 double3 longlong2".split(),
    "unsigned long long",
]
HALVES = "__half __half2 __nv_bfloat16 __nv_bfloat162 __nv_fp8_e4m3 __nv_fp8x4_e5m2".split()
INTEGERS = ["int", "unsigned", "long", "size_t", "short", "unsigned char", "bool", "int64_t", "uint32_t"]
PRELUDE = """
#define SUM 3 + 4
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
enum { kFirst = 5, kSecond, kThird };
enum class Wide : long { one = 1, two };
namespace outer { constexpr int kValue = 12; namespace inner { const unsigned kValue = 70; } }
struct Holder { static constexpr short kValue = -3; enum { kMore = kValue * 2 }; };
template <class T, int N = 3> struct Sized { static constexpr int kBytes = N * sizeof(T); T items[N]; };
constexpr int depth(int n) { return n <= 1 ? 0 : 1 + depth(n / 2); }
template <class T> constexpr T larger(T a, T b) { if (a > b) return a; return b; }
"""
ATOMS = [
    *"SUM kSecond kThird outer::kValue outer::inner::kValue Holder::kValue Holder::kMore true 0x1Fu 017 3L 1'000".split(),
    *"Sized<double>::kBytes sizeof(Sized<short,5>) alignof(float4) depth(40) larger(3,9) (long)Wide::two".split(),
]


def records(rng, count):
    """Declarations of the types T0, T1 and so on."""
    lines = []
    for index in range(count):
        kind = rng.choice(["struct"] * 4 + ["union", "typedef"])
        earlier = [f"T{other}" for other in range(min(index, 12))]
        kinds = PLAIN[:13] if kind == "union" else PLAIN + HALVES + earlier + ["Sized<short>", "Wide"]
        fields = []
        for field in range(rng.randint(0 if index % 20 == 19 else 1, 5)):
            aligned = rng.choice([""] * 8 + ["alignas(32) "])
            extents = "".join(f"[{rng.randint(1, 3)}]" for _ in range(rng.choice((0, 0, 1, 2))))
            fields.append(f"{aligned}{rng.choice(kinds)} f{field}{extents};")
        extras = ["union { int u; char v[9]; };", "static const int kCount = 2;", "int get() const { return 1; }"]
        fields += rng.sample(extras, rng.choice((0, 0, 1))) if kind == "struct" else []
        aligned = rng.choice([""] * 4 + ["__align__(64) ", "alignas(128) "]) if index >= 12 else ""
        body = "{ " + " ".join(fields) + " }"
        lines.append(
            f"typedef struct {aligned}{body} T{index};" if kind == "typedef" else f"{kind} {aligned}T{index} {body};"
        )
    return "\n".join(lines) + "\n"


def expression(rng, depth):
    """Small enough that nothing overflows, with divisors that are never 0."""
    if depth == 0:
        return rng.choice([*ATOMS, str(rng.randint(0, 99))])
    a, b, c = (expression(rng, rng.randrange(depth)) for _ in range(3))
    return rng.choice(
        [
            f"{a} {rng.choice('+-&|^')} {b}",
            f"({a}) % 1000 * (({b}) % 1000)",
            f"(({a}) {rng.choice(['<', '>=', '==', '&&', '||'])} ({b}))",
            f"({a}) {rng.choice('/%')} (({b}) | 1)",
            f"((({a}) & 255) {rng.choice(['<<', '>>'])} {rng.randint(0, 9)})",
            f"(({a}) ? {b} : {c})",
            f"{rng.choice('-~!')}({a})",
            f"static_cast<{rng.choice(INTEGERS)}>(({a}) % 100000)",
            f"std::{rng.choice(['min', 'max'])}<long>({a}, {b})",
            f"CEIL_DIV({a}, 7)",
        ]
    )


def test_sizes_and_values(nvcc, tmp_path):
    rng = random.Random(1)
    asked = [f"{query}(T{index})" for index in range(150) for query in ("sizeof", "alignof")]
    asked += [expression(rng, 3) for _ in range(300)]
    constants = "".join(f"constexpr long long v{index} = {text};\n" for index, text in enumerate(asked))
    prints = "".join(f'printf("%lld\\n", v{index});' for index in range(len(asked)))
    path = tmp_path / MAIN
    path.write_text(f"{HEADERS}{PRELUDE}{records(rng, 150)}{constants}int main() {{ {prints} }}\n")
    theirs = [int(line) for line in subprocess.check_output(nvcc.build(path, "-w")).split()]

    project = Memory(path.read_text()).project
    declared = (unit for piece in project.source(f"{ROOT}/{MAIN}").pieces for unit in units(project, piece))
    variables = [(unit, var) for unit in declared for var in unit.kids if isinstance(var, Var) and var.name[:1] == "v"]
    ours = [number(Context(project, unit), var.init) for unit, var in variables]
    assert len(theirs) == 600
    wrong = [(text, a, b) for text, a, b in zip(asked, ours, theirs, strict=True) if a is None or (a - b) % 2**64]
    assert not wrong, "\n".join(map(str, wrong))


def kernel(rng, index):
    kinds = PLAIN[:13] + PLAIN[14:] + [f"T{other}" for other in range(6)]
    parameters = "".join(f", {rng.choice(kinds)} p{number}" for number in range(rng.randint(0, 4)))
    body = []
    for array in range(rng.randint(1, 4)):
        body.append(f"__shared__ {rng.choice(PLAIN[:13] + PLAIN[14:])} s{array}[{rng.randint(2, 40)}];")
        body.append(rng.choice([f"keep(s{array}, out);"] * 4 + [""]))
    if rng.random() < 0.3:
        body.append(f"helper<{rng.choice(PLAIN[:13])}, {rng.randint(2, 9)}>(out);")
    return f'extern "C" __global__ void k{index}(char* out{parameters}) {{ {" ".join(body)} }}\n'


def test_kernels(nvcc, tmp_path):
    rng = random.Random(2)
    helpers = """
        __device__ __forceinline__ void keep(void* p, char* out) { *(void**)out = p; __syncthreads(); }
        template <class T, int N> __device__ void helper(char* out) { __shared__ T own[N]; keep(own, out); }
    """
    path = tmp_path / MAIN
    path.write_text(HEADERS + PRELUDE + records(rng, 6) + helpers + "".join(kernel(rng, index) for index in range(120)))
    said = nvcc.compile(path, "-w", "-arch=sm_80", "-Xptxas=-v")
    theirs = {}
    for name, usage in re.findall(r"(?s)entry function '(\w+)'.*?Used ([^\n]*)", said):
        shared, constant = re.search(r"(\d+) bytes smem", usage), re.search(r"(\d+) bytes cmem\[0\]", usage)
        theirs[name] = int(shared[1]) if shared else 0, int(constant[1]) - 352  # Parameters follow the driver's data.

    reports = kernel_reports(Memory(path.read_text(), arch="80").project, f"{ROOT}/{MAIN}")
    ours = {report.name: (report.footprint.shared.size, report.footprint.parameters.size) for report in reports}
    assert len(ours) == 120
    assert {name: (sizes, theirs[name]) for name, sizes in ours.items() if sizes != theirs[name]} == {}
