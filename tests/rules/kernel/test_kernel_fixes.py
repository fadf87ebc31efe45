"""Each fix turns the faulty twin into exactly the right one."""

import pytest

from tests.support.kernels import ROUNDED_UP, RULES, launched, right, wrong
from tests.support.marked import Memory, fixed

SELECT = RULES + ",index-overflow"
SHARED = "__shared__ float s[256];\n  "
WAIT = "«¦\n  __syncthreads();»"
ALLOCATE = "cudaMalloc(&v, n * sizeof(float));"
GUARDED = "if (i < n) v[i] = 0;"
COUNTER = "__device__ int count; __device__ unsigned bits; __device__ uint32_t word;"
HELPER = """__device__ float mirrored(float* s, float x) {
  s[threadIdx.x] = x;%s
  return s[255 - threadIdx.x];
}"""
PICTURE = """
__global__ void k(float* v, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;«¦
  if (x >= width || y >= height) return;»
  v[(size_t)y * width + x] = 0;
}
void run(float* v, int w, int h) { k<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(v, w, h); }
"""
ROWS = """
__global__ void k(float* v, int columns) {
  const int row = blockIdx.x;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) { %s }
}
void run(float* v, int rows, int columns) {
  cudaMalloc(&v, sizeof(float) * (rows + 1) * columns);
  k<<<rows, 256>>>(v, columns);
}
"""


def unguarded(before):
    return launched("v[i] = 0;", ROUNDED_UP, before).replace("\n  v[i] = 0;", "«¦\n  if (i >= n) return;»\n  v[i] = 0;")


FIXES = {
    "barrier before a write": launched(
        f"{SHARED}s[t] = v[t];\n  __syncthreads();\n  out[t] = s[255 - t];{WAIT}\n  s[t] = 0;"
    ),
    "barrier at a loop's end": launched(
        SHARED + "for (int r = 0; r < n; ++r) {\n    s[t] = v[r];\n    __syncthreads();\n"
        "    out[t] += s[255 - t];«¦\n    __syncthreads();»\n  }"
    ),
    "barrier in a helper": launched(f"{SHARED}out[t] = mirrored(s, v[t]);", helpers=HELPER % WAIT),
    "barrier between calls": launched(
        f"{SHARED}float x = mirrored(s, v[t]);{WAIT}\n  out[t] = mirrored(s, x);", helpers=HELPER % right(WAIT)
    ),
    "barrier for global memory": launched(f"v[t] = t;{WAIT}\n  out[t] = v[255 - t];"),
    "warp's barrier": launched(f"{SHARED}s[t] = v[t];«¦\n  __syncwarp();»\n  out[t] = s[t ^ 1];", "1, 32"),
    "warp's barrier in the first warp": launched(
        SHARED + "if (t < 32) {\n    s[t] = v[t];«¦\n    __syncwarp();»\n    out[t] = s[31 - t];\n  }"
    ),
    "atomic through a pointer": launched("«*out += v[t]¦atomicAdd(out, v[t])»;"),
    "atomic on an element": launched("«out[t % 4] += v[t] * 2¦atomicAdd(&out[t % 4], v[t] * 2)»;"),
    "atomic increment": launched("if (v[t] > 0) «count++¦atomicAdd(&count, 1)»;", helpers=COUNTER),
    "atomic decrement": launched("«--count¦atomicSub(&count, 1)»;", helpers=COUNTER),
    "atomic or": launched("«bits |= 1u << t % 32¦atomicOr(&bits, 1u << t % 32)»;", helpers=COUNTER),
    "atomic on a fixed width": launched("«word ^= t¦atomicXor(&word, t)»;", helpers=COUNTER),
    "strict test": launched("if (i «<=¦<» n) v[i] = 0;", ROUNDED_UP, ALLOCATE),
    "strict test, turned round": launched("if (n «>=¦>» i) v[i] = 0;", ROUNDED_UP, ALLOCATE),
    "strict return": launched("if (i «>¦>=» n) return;\n  v[i] = 0;", ROUNDED_UP),
    "test for an allocation": unguarded(ALLOCATE),
    "test for a rounded grid": unguarded(""),
    "test on two axes": PICTURE,
    "round up": launched(GUARDED, "«n¦(n + 255)» / 256, 256"),
    "round up by a name": launched(GUARDED, "blocks, size", "int size = 128, blocks = «n¦(n + size - 1)» / size;"),
    "round up by a sum": launched(GUARDED, "«n¦(n + (size + 1) - 1)» / (size + 1), 128", "const int size = 127;"),
    "widen a quotient": ROWS % "v[«row / 1¦size_t(row / 1)» * columns + c] = 0;",
    "widen an operand": ROWS % "v[«¦(size_t)»row * columns + c] = 0;",
    "widen a sum": ROWS % "v[(«row + 1¦size_t(row + 1)») * columns + c] = 0;",
    "widen a variable": ROWS % "const «int¦long long» at = «¦(long long)»row * columns + c; v[at] = 0;",
}


@pytest.mark.parametrize("text", FIXES.values(), ids=FIXES)
def test_fix(text):
    memory = Memory(wrong(text), SELECT)
    (found,) = memory.findings()
    (fix,) = found.fixes
    assert not fix.safe
    memory.apply([fix])
    assert memory.text() == right(text)
    assert memory.findings() == []


def test_fixes_compile(nvcc, tmp_path):
    path = tmp_path / "fixed.cu"
    texts = (fixed(wrong(text), SELECT) for text in FIXES.values())
    path.write_text(
        "#include <cstdint>\n" + "".join(f"namespace n{number} {{{text}}}\n" for number, text in enumerate(texts))
    )
    nvcc.compile(path)


NO_FIXES = {
    "some threads skip the place": launched(f"{SHARED}if (t < 128) {{ s[t] = v[t]; out[t] = s[127 - t]; }}"),
    "some lanes skip the place": launched(f"{SHARED}if (t < 16) {{ s[t] = v[t]; out[t] = s[15 - t]; }}", "1, 32"),
    "some threads skip the helper": launched(
        f"{SHARED}if (t < 64 || t >= 192) out[t] = mirrored(s, v[t]);", helpers=HELPER % ""
    ),
    "no barrier orders blocks": launched("v[i] = t;\n  __syncthreads();\n  out[i] = v[i ^ 256];", "2, 256"),
    "the update's value is used": launched("v[t] = count++;", helpers=COUNTER),
    "no atomic multiplies": launched("*out *= v[t];"),
    "no atomic subtracts floats": launched("*out -= v[t];"),
    "an atomic would cut the amount first": launched("count += v[t];", helpers=COUNTER),
    "a return would skip a barrier": launched("v[i] = 0;\n  __syncthreads();", ROUNDED_UP, ALLOCATE),
    "the test is right, and the array too small": launched(f"{SHARED}if (t <= 200) s[t + 100] = v[t];"),
    "the division is in a macro": launched(GUARDED, "BLOCKS(n), 256", helpers="#define BLOCKS(x) ((x) / 256)"),
    "another variable shares the type": ROWS % "int at = row * columns + c, other = 0; v[at] = other;",
}


@pytest.mark.parametrize("text", NO_FIXES.values(), ids=NO_FIXES)
def test_no_fix(text):
    (found,) = Memory(text, SELECT).findings()
    assert found.fixes == ()
