"""The compile errors that are certain from the source. nvcc is asked about the same lines."""

import re
from pathlib import Path
from textwrap import dedent

import pytest

from cuda_lsp.api import compiler, table
from cuda_lsp.lints.compile.misspellings import meant_by
from cuda_lsp.rules.compile import CERTAIN_RULES
from cuda_lsp.syntax.lexer import mask, vocabulary
from tests.support.marked import Memory, expect, fixed

ALL = ",".join(CERTAIN_RULES)

LAUNCHES = """
    #define PAIR p, n
    #define LAUNCH(k, ...) k<<<1, 32>>>(__VA_ARGS__)
    template <class A, class B> A both(A a, B) { return a; }
    __global__ void two(int* p, int n) {}
    __global__ void none(void) {}
    __global__ void usual(int* p, int n = 3);
    __global__ void usual(int* p, int n) {}
    __global__ void either(int* p) {}
    __global__ void either(int* p, int n, int m) {}
    template <class... T> __global__ void any(T... values) {}
    template <class T, int N> __global__ void typed(T* p, void (*then)(int, int)) {}
    namespace inner { __global__ void one(int* p) {} void run(int* p) { one<<<1, 1>>>(p); } }
    struct Job { cudaStream_t stream; size_t bytes; };

    template <class... T> void forward(T... values) { two<<<1, 1>>>(values...); }

    void run(int* p, int n, cudaStream_t s, Job job, cudaStream_t* all) {
      two<<<1, 1>>>(p);  // expect: kernel-argument-count
      two<<<1, 1>>>(p, n, n);  // expect: kernel-argument-count
      none<<<1, 1>>>(p);  // expect: kernel-argument-count
      either<<<1, 1>>>(p, n);  // expect: kernel-argument-count
      usual<<<1, 1>>>();  // expect: kernel-argument-count
      typed<int, 2><<<1, 1>>>(p);  // expect: kernel-argument-count
      inner::one<<<1, 1>>>(p, n);  // expect: kernel-argument-count
      LAUNCH(two, p);  // expect: kernel-argument-count
      two<<<1, 1>>>(PAIR);
      two<<<1, 1>>>(p, both<int, int>(n, n));
      usual<<<1, 1>>>(p);
      either<<<1, 1>>>(p, n, n);
      any<<<1, 1>>>(p, n, n);
      typed<int, 2><<<1, 1>>>(p, nullptr);
      none<<<1, 1, s>>>();  // expect: stream-as-shared-bytes
      none<<<1, 1, job.stream, job.bytes>>>();  // expect: stream-as-shared-bytes
      none<<<1, 1, all[n]>>>();  // expect: stream-as-shared-bytes
      none<<<1, 1, cudaStreamPerThread>>>();  // expect: stream-as-shared-bytes
      none<<<1, 1, job.bytes, job.stream>>>();
    }
"""
HOST_CALLS = """
    #include <cstdio>
    #include <cstdlib>
    #include <iostream>
    #ifdef __CUDACC__
    #define HD __host__ __device__
    #else
    #define HD
    #endif
    int plain(int x) { return x; }
    static inline unsigned long wide(int x) { return x; }
    template <class T> T generic(T x) { return x; }
    namespace tools { __host__ float marked(float x); }
    HD int shared(int x) { return x; }
    #ifdef __CUDACC__
    __host__ __device__
    #endif
    int guarded(int x) { return x; }
    int overloaded(const char*) { return 0; }
    __device__ int overloaded(int x) { return x; }
    struct Pair { int a; };
    Pair max(Pair a, Pair b) { return a; }
    __device__ int a(int x) { return plain(x); }  // expect: host-call-on-device
    __host__ __device__ int both(int x) {
    #ifndef __CUDA_ARCH__
      x = plain(x);
    #endif
      return x;
    }
    __device__ int guards(int x) {
    #ifndef __CUDA_ARCH__
      x = plain(x);
    #endif
      return x;
    }
    __global__ void k(int* p, int* q) {
      p[0] = plain(1) + a(1);  // expect: host-call-on-device
      p[1] = wide(1);  // expect: host-call-on-device
      p[2] = generic(1);  // expect: host-call-on-device
      p[3] = tools::marked(1);  // expect: host-call-on-device
      p[4] = rand();  // expect: host-call-on-device
      cudaMemcpy(p, q, 4, cudaMemcpyDeviceToDevice);  // expect: host-call-on-device
      std::cout << 1;  // expect: host-call-on-device
      p[5] = shared(1) + guarded(1) + overloaded(1) + max(1, 2) + both(1) + guards(1);
      p[6] = sizeof(plain(1));
      decltype(plain(1)) x = 0;
      auto wide = [](int y) { return y; };
      printf("%d", wide(x));
    }
"""
MISSPELT = """
    struct Shape { dim3 blockDims; __device__ int width() { return blockDims.x; } };
    __device__ int atomicAdds(int* p) { return *p; }
    __global__ void k(int* p, dim3 gridDims) {
      p[0] = threadidx.x;  // expect: misspelt-builtin
      p[1] = blockId.y;  // expect: misspelt-builtin
      p[2] = gridIdx.x;  // expect: misspelt-builtin
      p[3] = threadIdx.X;  // expect: misspelt-builtin
      __syncthread();  // expect: misspelt-builtin
      atomicadd(p, 1);  // expect: misspelt-builtin
      uint3 threadId = threadIdx;
      p[4] = threadId.x + gridDims.x + atomicAdds(p);
    }
    void run(int* p, int* q) {
      cudaMemCpy(p, q, 4, cudaMemcpyDeviceToDevice);  // expect: misspelt-builtin
      cudaMemcpy(p, q, 4, cudaMemcpyHosttoDevice);  // expect: misspelt-builtin
      cudaDeviceSyncronize();  // expect: misspelt-builtin
    #if 0
      cudaFre(p);
    #endif
    }
"""


@pytest.mark.parametrize("source", [LAUNCHES, HOST_CALLS, MISSPELT], ids=["launches", "host calls", "misspelt"])
def test_we_and_nvcc_refuse_the_same_lines(source, nvcc, tmp_path):
    expect(source, ALL)
    (tmp_path / "a.cu").write_text(dedent(source))
    refused = re.findall(r"a\.cu\((\d+)\): error", nvcc.run("-fatbin", "a.cu", cwd=tmp_path).stderr)
    assert set(map(int, refused)) == {n for n, line in enumerate(source.split("\n"), 1) if "expect:" in line}


def test_what_an_unseen_header_may_explain_is_left_alone():
    source = """
        #include <library.h>
        __global__ void two(int* p, int n);
        __global__ void packed(LIBRARY_PARAMETERS);
        __global__ void made(int* p, DECLARE_TENSOR(a));
        LIB_HD int marked(int x) { return x; }
        HD int short_mark(int x) { return x; }
        __lib_device__ int lower_mark(int x) { return x; }
        constexpr int relaxed(int x) { return x; }
        template <bool B> __global__ void k(int* p) {
          DECLARE_IDS();
          p[threadId] = marked(1) + short_mark(1) + lower_mark(1) + relaxed(1) + rand(p);
          AtomicAdd(p, 1); atomic_add(p, 1);
        }
        void run(int* p) {
          two<<<1, 1>>>(LIBRARY_ARGUMENTS);
          two<<<1, 1>>>(UNPACK(p));
          packed<<<1, 1>>>(p, 1, 2);
          made<<<1, 1>>>(p, 1, 2);
          unknown<<<1, 1>>>(p);
          CudaFree(p);
        }
    """
    expect(source, ALL)


def test_a_header_that_the_includer_brings_may_declare_the_name():
    files = {
        "body.cuh": """
            int scale(const char*);
            __global__ void k(int* p) { *p = scale(1) + blockDims.x; }
            void run(int* p) { k<<<1, 1>>>(p, 2); }
        """,
        "main.cu": """
            __device__ int scale(int);
            __constant__ dim3 blockDims;
            __global__ void k(int* p, int n);
            #include "body.cuh"
        """,
        "other_program.cu": "__global__ void k();\nvoid f() { k<<<1, 1>>>(0, 2, 3); }  // expect: kernel-argument-count",
    }
    expect(files, ALL)


def test_a_misspelt_qualifier():
    source = "__gloabl__ void k() {}\n_global_ void m() {}\n__global__ void n() { __shared__ int a; }\n"
    assert fixed(source, "misspelt-builtin") == source.replace("__gloabl__", "__global__").replace(
        "\n_global_", "\n__global__"
    )


def test_extents_in_bare_parentheses():
    source = """
        #define TILE (16, 16)
        __global__ void k() {}
        void run(int w, int h, dim3 other) {
          dim3 a = (16, 16);  // expect: comma-in-extents
          dim3 b((w + 15) / 16, (h + 15) / 16), c = (w, h, 1);  // expect: comma-in-extents
          dim3 d((w, h));  // expect: comma-in-extents
          dim3 e = TILE;  // expect: comma-in-extents
          a = (ceil(w / 16.0), ceil(h / 16.0));  // expect: comma-in-extents
          k<<<(w, h), 32>>>();  // expect: comma-in-extents
          dim3 f = dim3(16, 16), g = {4, 4}, ones = (1, 1, 1), i = (w++, h), j = ((void)w, h), m = (w, other);
          int n = (w, h);
          k<<<dim3(w, h), (w + h)>>>();
        }
    """
    expect(source, ALL)


def test_the_fixes_compile(nvcc, tmp_path):
    source = """
        template <class T> static T twice(T x) { return 2 * x; }
        __global__ void k(int* p) { p[threadidx.x] = twice(blockIdx.Y); __syncthread(); }
        void run(int* p, cudaStream_t s, size_t bytes) {
          dim3 block = (16, 16);
          k<<<1, block, s>>>(p);
          k<<<(2, 2), 1, s, bytes>>>(p);
        }
    """
    text = fixed(source, ALL)
    assert all(part in text for part in ("= dim3(16, 16)", "block, 0, s>>>", "<<<dim3(2, 2), 1, bytes, s>>>"))
    (tmp_path / "a.cu").write_text(text)
    assert nvcc.compile(tmp_path / "a.cu") == ""


def test_a_finding_follows_an_edit_of_the_header():
    memory = Memory(
        {"k.cuh": "__global__ void k(int);", "main.cu": '#include "k.cuh"\nvoid f() { k<<<1, 1>>>(1); }'}, ALL
    )
    assert memory.findings() == []
    memory.write("k.cuh", "__global__ void k(int, int);")
    assert [each.message for each in memory.findings()] == ["`k` takes 2 arguments, but this launch passes 1"]


def toolkit_headers(nvcc):
    folder = re.search(r'INCLUDES="-I([^"]*)"', nvcc.run("--dryrun", "-c", "a.cu").stderr)[1]
    return [*Path(folder).glob("*.h"), *Path(folder).glob("crt/*.h")]


def test_no_name_of_the_toolkit_is_taken_for_a_slip(nvcc):
    words = set().union(*(vocabulary(mask(path.read_bytes())) for path in toolkit_headers(nvcc)))
    assert {word for word in words if word.startswith(("cuda", "__", "atomic")) and meant_by(word)} == set()


def test_no_host_only_call_is_in_the_device_runtime(nvcc):
    (header,) = [path for path in toolkit_headers(nvcc) if path.name == "cuda_device_runtime_api.h"]
    on_device = set(re.findall(r"__device__[^;{(]*?(\w+)\s*\(", mask(header.read_bytes())))
    assert "cudaMemcpyAsync" in on_device
    assert on_device.isdisjoint(table.spellings(compiler.is_host_only))


def test_nvcc_refuses_each_host_only_function_of_the_c_library(nvcc, tmp_path):
    calls = (
        f"{name}({', '.join(['{}'] * (3 if count is None else count))})" for name, count in compiler.HOST_ONLY.items()
    )
    lines = [f"  {call.replace('{}', '0')};" for call in calls]
    (tmp_path / "a.cu").write_text("\n".join(["#include <stdio.h>", "__global__ void k() {", *lines, "}"]))
    refused = re.findall(r'calling a __host__ function\("(\w+)', nvcc.run("-fatbin", "a.cu", cwd=tmp_path).stderr)
    assert set(refused) == set(compiler.HOST_ONLY)


def test_a_librarys_names_are_no_slips():
    text = "%s\nbool is_good(int status) { return status == cudlaSuccess; } %s\n"
    expect(text % ("", "// expect: misspelt-builtin"), "misspelt-builtin")
    expect(text % ("#include <cudla.h>", ""), "misspelt-builtin")
    expect(text % ("void start() { cudlaCreateDevice(0); }", ""), "misspelt-builtin")


@pytest.mark.parametrize(("option", "marker"), [("-default-device", ""), ("-G", "// expect: host-call-on-device")])
def test_nvrtc_may_take_unmarked_functions_for_device_functions(option, marker):
    kernel = f"inline int twice(int x) {{ return 2 * x; }}\n__global__ void k(int* p) {{ *p = twice(*p); }}  {marker}"
    compiler = f'void build(nvrtcProgram p) {{ const char* o[] = {{"{option}"}}; nvrtcCompileProgram(p, 1, o); }}'
    expect({"kernel.cuh": kernel, "compile.cpp": compiler}, "host-call-on-device")


def test_a_stand_in_for_a_built_in_function_is_no_host_function():
    expect("inline void __syncthreads() {}\n__global__ void k() { __syncthreads(); }", "host-call-on-device")


def test_a_host_function_that_does_not_fit_the_call_is_not_the_one_that_is_meant():
    kernel = "__global__ void k(float* v) { gemm(v, v); }\n"
    expect(f"void gemm(float* a, float* b, int n);\n{kernel}", "host-call-on-device")
    expect(f"{kernel}void gemm(float* a, float* b) {{}}", "host-call-on-device")
