import pytest

from tests.support.marked import Memory, expect, fixed

STREAM, SWAPPED = "launch-on-default-stream", "swapped-launch-arguments"
GUARD = "missing-device-guard"
KERNEL = "__global__ void k(float* v) {}\n"
TORCH = "#include <torch/extension.h>\n" + KERNEL


def fires(rule, source):
    return bool(Memory(source, rule).findings())


GIVEN_A_STREAM = [
    ("cudaStream_t s", "k<<<1, 32>>>(v);", "k<<<1, 32, 0, s>>>(v);"),
    ("const cudaStream_t& s", "k<<<1, 32, 64>>>(v);", "k<<<1, 32, 64, s>>>(v);"),
    (
        "cudaStream_t s = 0",
        "k<<< dim3(1, 2), 32 /* a warp */ >>>(v);",
        "k<<< dim3(1, 2), 32, 0, s /* a warp */ >>>(v);",
    ),
    ("Queue s", "if (v) k<<<1, 32>>>(v);", "if (v) k<<<1, 32, 0, s>>>(v);"),
    ("Work& w", "cudaStream_t s = w.queue; k<<<1, 32>>>(v);", "cudaStream_t s = w.queue; k<<<1, 32, 0, s>>>(v);"),
    ("cudaStream_t s", "[&] { k<<<1, 32>>>(v); }();", "[&] { k<<<1, 32, 0, s>>>(v); }();"),
    ("cudaStream_t s", "cudaLaunchKernel(k, 1, 32, nullptr);", "cudaLaunchKernel(k, 1, 32, nullptr, 0, s);"),
    (
        "cudaStream_t s",
        "k<<<1, 32>>>(v); cudaStreamSynchronize(s);",
        "k<<<1, 32, 0, s>>>(v); cudaStreamSynchronize(s);",
    ),
    (
        "cudaStream_t s",
        "\n#define GO k<<<1, \\\n 32>>>(v)\nGO; GO;",
        "\n#define GO k<<<1, \\\n 32, 0, s>>>(v)\nGO; GO;",
    ),
]


def test_the_given_stream_is_passed_and_compiles(nvcc, tmp_path):
    head = KERNEL + "using Queue = cudaStream_t;\nstruct Work { Queue queue; };\n"
    before, after = (
        head + "".join(f"void f{i}(float* v, {case[0]}) {{ {case[side]} }}\n" for i, case in enumerate(GIVEN_A_STREAM))
        for side in (1, 2)
    )
    assert fixed(before, STREAM) == after
    for text in before, after:
        (tmp_path / "a.cu").write_text(text)
        nvcc.compile(tmp_path / "a.cu")


@pytest.mark.parametrize(
    "function",
    [
        "void f(float* v) { k<<<1, 32>>>(v); }",
        "void f(float* v, cudaStream_t s) { k<<<1, 32, 0, s>>>(v); k<<<1, 32, 0, 0>>>(v); }",
        "void f(float* v, cudaStream_t s) { if (s) k<<<1, 32, 0, s>>>(v); else k<<<1, 32>>>(v); }",
        "void f(float* v, cudaStream_t s) { if (s != 0) { k<<<1, 32, 0, s>>>(v); return; } k<<<1, 32>>>(v); }",
        "void f(float* v, cudaStream_t s) { cudaStreamSynchronize(s); k<<<1, 32>>>(v); cudaDeviceSynchronize(); }",
        "void f(float* v, cudaStream_t s) { if (false) k<<<1, 32>>>(v); }",
        "void f(float* v, cudaStream_t* made) { cudaStreamCreate(made); k<<<1, 32>>>(v); }",
        "void f(float* v, cudaStream_t& made) { cudaStreamCreate(&made); k<<<1, 32>>>(v); }",
        "void f(float* v) { cudaStream_t s; cudaStreamCreate(&s); k<<<1, 32>>>(v); }",
        "void f(float* v, std::ostream& stream) { k<<<1, 32>>>(v); }",
        "void f(float* v) { auto g = [](cudaStream_t s) {}; k<<<1, 32>>>(v); }",
        "void f(float* v, cudaStream_t s) { k<<<UNSEEN_CONFIGURATION>>>(v); }",
        "__global__ void f(float* v, cudaStream_t s) { k<<<1, 32>>>(v); }",
        "struct Tensor { float* v; };\nvoid f(Tensor t) { k<<<1, 32>>>(t.v); }",
    ],
)
def test_the_default_stream_is_fine(function):
    assert not fires(STREAM, KERNEL + function)


def test_operators_launch_on_the_current_stream():
    source = (
        TORCH
        + """\
using at::Tensor;
void plain(torch::Tensor t) { k<<<1, 32>>>(t.data_ptr<float>()); }  // expect: launch-on-default-stream
void listed(std::vector<Tensor> t) {
  AT_DISPATCH_FLOATING_TYPES(t[0].scalar_type(), "listed", [&] {
    k<<<1, 32, 8>>>(t[0].data_ptr<float>());  // expect: launch-on-default-stream
  });
}
void fetched(const Tensor& t) {
  auto queue = at::cuda::getCurrentCUDAStream();
  k<<<1, 32>>>(t.data_ptr<float>());  // expect: launch-on-default-stream
}
void launcher(float* v) { k<<<1, 32>>>(v); }  // expect: launch-on-default-stream
void outer(Tensor t) { launcher(t.data_ptr<float>()); }
void unrelated(float* v) { k<<<1, 32>>>(v); }
"""
    )
    expect(source, STREAM)
    text = fixed(source, STREAM)
    assert text.count("#include <c10/cuda/CUDAStream.h>") == 1
    assert "<<<1, 32, 8, at::cuda::getCurrentCUDAStream()>>>" in text
    assert "<<<1, 32, 0, queue>>>" in text


def test_the_stream_fix_is_unsafe_where_order_or_choice_matters():
    source = KERNEL + (
        "void a(float* v, cudaStream_t s) { k<<<1, 32>>>(v); }\n"
        "void b(float* v, cudaStream_t s) { k<<<1, 32>>>(v); cudaMemset(v, 0, 4); }\n"
        "void c(float* v, cudaStream_t s, cudaStream_t t) { k<<<1, 32>>>(v); }\n"
        "#define GO k<<<1, 32>>>(v)\n"
        "void d(float* v, cudaStream_t s) { GO; }\n"
    )
    safety = [[fix.safe for fix in finding.fixes] for finding in Memory(source, STREAM).findings()]
    assert safety == [[True], [False], [False, False], []]


@pytest.mark.parametrize(
    ("setup", "grid", "block"),
    [
        ("int t = 256, b = (n + t - 1) / t;", "b", "t"),
        ("", "(n + 255) / 256", "256"),
        ("const int t = 128;", "(n - 1) / t + 1", "t"),
        ("int t = 64; int b = n / t + (n % t != 0);", "b", "t"),
        ("int t = 64; int b = (int)ceil(n / (float)t);", "b", "t"),
        ("int threads = min(n, 512); int count = ceil_div(n, threads);", "count", "threads"),
        ("dim3 t(16, 16); dim3 g((n + t.x - 1) / t.x, (m + t.y - 1) / t.y);", "g", "t"),
        ("dim3 t(16, 16), g; g.x = (n + 15) / 16;", "g", "t"),
        ("dim3 grid(n), block(m);", "grid", "block"),
        ("dim3 dimGrid(n), dimBlock(m);", "dimGrid", "dimBlock"),
        ("int numBlocks = n, blockSize = m;", "numBlocks", "blockSize"),
        ("int blocksPerGrid = n, threadsPerBlock = m;", "blocksPerGrid", "threadsPerBlock"),
        ("int nblocks = n, nthreads = m;", "dim3(nblocks)", "dim3(nthreads)"),
        ("Shape shape = pick(n);", "shape.grid", "shape.block"),
        ("\n#define THREADS 512\n", "GET_BLOCKS(n)", "THREADS"),
    ],
)
def test_swapped_arguments_are_put_back(setup, grid, block):
    right, wrong = (
        f"{KERNEL}void f(float* v, int n, int m) {{ {setup} k<<<{order}>>>(v); }}"
        for order in (f"{grid}, {block}", f"{block}, {grid}")
    )
    assert not fires(SWAPPED, right)
    assert fixed(wrong, SWAPPED) == right


@pytest.mark.parametrize(
    "body",
    [
        "int blocks = 32; k<<<blocks, (n + blocks - 1) / blocks>>>(v);",
        "int parts = 3; k<<<parts, (n + parts - 1) / parts>>>(v);",
        "int threads = (n + 31) / 32; k<<<32, threads>>>(v);",
        "k<<<32, (n + 31) / 32 * 32>>>(v);",
        "int grid = 256, block = (n + grid - 1) / grid; k<<<block, grid>>>(v);",
        "dim3 grids(n), blocks(256); k<<<grids, blocks>>>(v);",
        "dim3 block(n), thread(256); k<<<block, thread>>>(v);",
        "int block_info = n, block_size = 256; k<<<block_info, block_size>>>(v);",
        "int threads = n; k<<<threads, 1>>>(v);",
    ],
)
def test_unusual_launches_are_not_swapped(body):
    assert not fires(SWAPPED, f"{KERNEL}void f(float* v, int n) {{ {body} }}")


def extension(in_operator="", in_launcher="", binding='m.def("run", &run);'):
    return {
        "bind.cpp": f"""\
#include <torch/extension.h>
void launch(torch::Tensor t);
void run(torch::Tensor t) {{ {in_operator} launch(t); }}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ {binding} }}
""",
        "main.cu": f"{TORCH}void launch(torch::Tensor t) {{\n  {in_launcher}k<<<1, 32>>>(t.data_ptr<float>());\n}}\n",
    }


@pytest.mark.parametrize(
    "guard",
    [
        "const at::cuda::OptionalCUDAGuard guard(device_of(t));",
        "c10::cuda::CUDAGuard guard{t.device()};",
        "at::DeviceGuard guard(t.device());",
        "CUDA_DEVICE_GUARD(t);",
        "C10_CUDA_CHECK(cudaSetDevice(t.get_device()));",
        "c10::cuda::set_device(t.get_device());",
    ],
)
def test_a_guard_anywhere_on_the_way_counts(guard):
    assert not fires(GUARD, extension(in_operator=guard))
    assert not fires(GUARD, extension(in_launcher=guard))


@pytest.mark.parametrize(
    "sources",
    [
        extension(),
        extension("{ at::cuda::CUDAGuard gone(t.device()); }"),
        extension("at::cuda::CUDAGuard(t.device());"),
        extension("at::NoGradGuard no_grad;"),
        extension("at::cuda::CUDAGuard guard(t.device());", binding='m.def("a", &run); m.impl("b", TORCH_FN(launch));'),
        extension(binding='m.def("run", [](torch::Tensor t) { run(t); });'),
    ],
)
def test_an_unguarded_way_is_reported_and_fixed(sources):
    text = fixed(sources, GUARD)["main.cu"]
    assert "#include <c10/cuda/CUDAGuard.h>\n" in text
    assert "{\n  const c10::cuda::CUDAGuard device_guard(t.device());\n  k<<<" in text


def test_the_fixes_compile_against_pytorch(nvcc, torch_include, tmp_path):
    # The real tensor takes a minute to compile, and the fixes need only its device.
    source = f"""\
#include <c10/core/Device.h>
#include "tensor.h"
{KERNEL}
void run(at::Tensor t) {{
  k<<<1, 32>>>(t.data_ptr<float>());
}}
template <class Module> void bind(Module& m) {{ m.def("run", &run); }}
"""
    tensor = "namespace at { struct Tensor { c10::Device device() const; template <class T> T* data_ptr() const; }; }\n"
    text = fixed(source, f"{STREAM},{GUARD}")
    assert "device_guard" in text and "getCurrentCUDAStream" in text
    (tmp_path / "tensor.h").write_text(tensor)
    (tmp_path / "a.cu").write_text(text)
    nvcc.compile(tmp_path / "a.cu", "-std=c++20", f"-I{torch_include}")


@pytest.mark.parametrize("selected", [(), (GUARD,)], ids=["by default", "selected"])
def test_the_binding_must_be_in_sight(selected):
    def rules(sources):
        return [finding.rule for finding in Memory(sources, *selected).findings()]

    assert GUARD in rules(extension())
    assert GUARD not in rules({"main.cu": extension()["main.cu"]})


def test_the_operator_for_the_cpu_is_no_way_to_a_launch():
    sources = {name: text.replace("run", "run_cpu") for name, text in extension().items()}
    assert not fires(GUARD, sources)


def test_a_way_that_cannot_be_followed_is_not_judged():
    assert not fires(GUARD, extension(binding="registry.add(&run);"))
    assert not fires(GUARD, KERNEL + "void run(float* v) { k<<<1, 32>>>(v); }")
