import pytest

from tests.support.marked import expect, fixed

OVERFLOW, MISALIGNED = "unchecked-precondition", "misaligned-vector-access"
PRELUDE = "#include <cstdint>\ntypedef float4 Wide;\n"


def kernel(body):
    return f"{PRELUDE}__global__ void k(float* v, char* raw, int n, size_t big) {{\n{body}\n}}\n"


WIDENED = [
    "size_t i = @blockIdx.x * blockDim.x + threadIdx.x;",
    "size_t i; i = threadIdx.x + blockDim.x * @blockIdx.x;",
    "size_t i{@blockIdx.x * blockDim.x};",
    "for (size_t i = 0; i < big; i += @gridDim.x * blockDim.x) v[i] = 0;",
    "size_t i = big + @blockIdx.y * n;",
    "size_t i = (@blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x;",
    "auto i = (size_t)(@blockIdx.x * n);",
    "float* row = v + @blockIdx.x * n;",
    "float* row = &v[@blockIdx.x * n];",
    "v += @blockIdx.x * n * 4;",
    "int row = blockIdx.x; v += @row * n;",
]


@pytest.mark.parametrize("body", WIDENED)
def test_overflow_is_found_and_fixed(body):
    expect(kernel(f"{body.replace('@', '')} // expect: {OVERFLOW}"), OVERFLOW)
    assert fixed(kernel(body.replace("@", "")), OVERFLOW) == kernel(body.replace("@", "(size_t)"))


def test_the_fix_takes_the_variables_type_and_the_functions_style():
    body = "int64_t i = %s * blockDim.x + static_cast<int>(big);"
    assert fixed(kernel(body % "blockIdx.x"), OVERFLOW) == kernel(body % "static_cast<int64_t>(blockIdx.x)")


def test_overflow_fixes_compile(nvcc, tmp_path):
    path = tmp_path / "indices.cu"
    path.write_text(kernel("\n".join(f"{{ {b.replace('@', cast)} }}" for b in WIDENED for cast in ("", "(size_t)"))))
    nvcc.compile(path)


@pytest.mark.parametrize(
    "body",
    [
        "int i = blockIdx.x * blockDim.x + threadIdx.x; v[i] = 0;",
        "size_t i = blockIdx.x * big;",
        "size_t i = blockIdx.x + n;",
        "size_t i = threadIdx.x * n;",
        "size_t i = blockIdx.y * blockDim.y + threadIdx.y;",
        "size_t i = blockIdx.x * unseen;",
        "constexpr int tile = Unseen::tile; v += blockIdx.y * tile;",
        "size_t i = (blockIdx.x % 4) * 16;",
    ],
)
def test_no_overflow(body):
    expect(kernel(body), OVERFLOW)


def test_overflow_is_off_by_default():
    expect(kernel(WIDENED[0].replace("@", "")))


ALIGNED_OR_NOT = [
    ("*(float4*)(v + @) = {};", 1, 4),
    ("*(float2*)&v[@] = {};", 3, 2),
    ("*(Wide*)(@ + v) = {};", 2, 8),
    ("reinterpret_cast<float4&>(v[@]) = {};", 2, 4),
    ("*reinterpret_cast<int4*>(raw + @) = {};", 8, 16),
    ("*(float4*)((char*)v + @) = {};", 4, 32),
    ("*(float4*)(v + 4 * threadIdx.x + @) = {};", 2, 4),
    ("int i = (n << 2) + @; *(float4*)&v[i] = {};", 1, 0),
    ("float* p = v + @; *(float4*)(p + 3) = {};", 2, 1),
    ("for (int i = 0; i < 64; i += @) *(float4*)&v[i] = {};", 3, 4),
    ("__shared__ float s[8][@]; *(float4*)&s[1][0] = {};", 33, 32),
    ("__shared__ float s[8][@]; *(float4*)&s[n][2] = {};", 32, 34),
]


@pytest.mark.parametrize(("body", "bad", "good"), ALIGNED_OR_NOT)
def test_misaligned_beside_its_twin(body, bad, good):
    expect(kernel(f"{body.replace('@', str(bad))} // expect: {MISALIGNED}"), MISALIGNED)
    expect(kernel(body.replace("@", str(good))), MISALIGNED)


@pytest.mark.parametrize(
    "body",
    [
        "*(float4*)(v + n + 1) = {};",
        "*(float3*)(v + 1) = {};",
        "float own[6]; *(float4*)&own[2] = {}; v[0] = own[3];",
        "((float4*)v)[1] = {}; *((float4*)v + 1) = {};",
        "v += 3; *(float4*)(v + 1) = {};",
        "*(float4*)(unseen() + 1) = {};",
        "if ((uintptr_t)v % 16 == 12) *(float4*)(v + 1) = {};",
        "if (sizeof(float) == 16) *(float4*)(v + 1) = {};",
    ],
)
def test_not_provably_misaligned(body):
    expect(kernel(body), MISALIGNED)


LAYERS = """
    __global__ void clear(float* v);
    void run(int layers, int rows, int columns, float* host) {
      float* all;
      %s
      cudaMalloc(&all, %s * rows * columns * sizeof(float));
      %s
    }
"""


def test_the_host_multiplies_in_32_bits_what_it_has_allocated_in_64():
    last = "clear<<<1, 32>>>(all + (layers - 1) * rows * columns);"
    copy = "cudaMemcpy(host, all, layers * rows * columns * sizeof(float), cudaMemcpyDeviceToHost);"
    for use in (last, copy):
        expect(LAYERS % ("", "(size_t)layers", f"{use}  // expect: index-overflow"), "index-overflow")
        expect(LAYERS % ("", "layers", use), "index-overflow")
        expect(LAYERS % ("if (rows > 512) return;", "(size_t)layers", use), "index-overflow")
    expect(LAYERS % ("", "(size_t)layers", last.replace("(layers - 1)", "size_t(layers - 1)")), "index-overflow")
    expect(LAYERS % ("", "(size_t)layers", "clear<<<1, 32>>>(all + rows * columns);"), "index-overflow")


ROWS = """
    __global__ void total(const float* in, float* out, int columns) {
      const float* row = in + blockIdx.x * pitch;
      float sum = 0;
      for (int i = threadIdx.x; i < columns / 4; i += blockDim.x) {
        float4 four = reinterpret_cast<const float4*>(row)[i];  %s
        sum += four.x + four.y + four.z + four.w;
      }
      %s
      atomicAdd(out, sum);
    }
    void run(const float* in, float* out, int rows, int columns) { total<<<rows, 128>>>(in, out, columns); }
"""
REST = "for (int i = columns / 4 * 4 + threadIdx.x; i < columns; i += blockDim.x) sum += row[i];"


def test_a_kernel_that_takes_the_rest_of_a_row_one_by_one_provides_for_rows_that_start_anywhere():
    rule, packed = "misaligned-vector-access", ROWS.replace("pitch", "columns")
    expect(packed % (f"// expect: {rule}", REST), rule)
    expect(packed % ("", ""), rule)
    expect(ROWS.replace("pitch", "((columns + 3) / 4 * 4)") % ("", REST), rule)


def test_the_rows_of_an_accessor_are_taken_to_be_aligned():
    text = """
    __global__ void copy(at::PackedTensorAccessor64<at::Half, 2> x, uint4* out) {
      out[blockIdx.x * 32 + threadIdx.x] = *reinterpret_cast<uint4*>(&x[blockIdx.x][threadIdx.x * 8%s]);%s
    }
    void run(at::Tensor x, uint4* out) { copy<<<x.size(0), 32>>>(x.packed_accessor64<at::Half, 2>(), out); }
    """
    expect(text % ("", ""), "misaligned-vector-access")
    expect(text % (" + 1", "  // expect: misaligned-vector-access"), "misaligned-vector-access")
