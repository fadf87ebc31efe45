import re

import pytest

from tests.support.marked import Memory, expect, fixed

SHAPES = "block-size-limit,grid-size-limit,launch-exceeds-bounds,block-shape-mismatch"
MEMORY = "shared-memory-limit,local-memory-limit,parameter-size-limit,constant-memory-limit,dynamic-shared-memory"
LAUNCH = "__global__ void k() {{}}\nvoid run() {{ k<<<{}>>>(); }}"
USES = "__global__ void k(char* v, int n) {{ {} a[{}]; a[n] = 1; *v = a[*v]; }}"

AT_THE_LIMIT = [
    ("block-size-limit", LAUNCH.format("1, @"), 1024, {}),
    ("block-size-limit", LAUNCH.format("1, dim3(1, @)"), 1024, {}),
    ("block-size-limit", LAUNCH.format("1, dim3(1, 1, @)"), 64, {}),
    ("block-size-limit", LAUNCH.format("1, 2 - @"), 1, {}),
    ("block-size-limit", LAUNCH.format("1, dim3(2, @)"), 8, {"limits": {"max-thread-y": 8}}),
    ("grid-size-limit", LAUNCH.format("@, 1"), 2**31 - 1, {}),
    ("grid-size-limit", LAUNCH.format("dim3(1, @), 1"), 65535, {}),
    ("grid-size-limit", LAUNCH.format("{1, 1, @}, 1"), 65535, {}),
    ("launch-exceeds-bounds", "__global__ void __launch_bounds__(96) k() {}\nvoid f() { k<<<1, @>>>(); }", 96, {}),
    ("launch-bounds-limit", "__global__ void __launch_bounds__(@) k() {}", 1024, {}),
    ("launch-bounds-limit", "__global__ void __launch_bounds__(@, 7) k() {}", 192, {"arch": "86"}),
    ("launch-bounds-limit", "__global__ void __launch_bounds__(32, @, 2) k() {}", 24, {"arch": "89"}),
    ("launch-bounds-limit", "C10_LAUNCH_BOUNDS_1(@) __global__ void k() {}", 1024, {}),
    ("launch-bounds-limit", "C10_LAUNCH_BOUNDS_2(1024, @) __global__ void k() {}", 1, {"arch": "89"}),
    ("shared-memory-limit", USES.format("__shared__ char", "@"), 49152, {"arch": "90"}),
    ("shared-memory-limit", USES.format("__shared__ char", "@"), 227 * 1024, {"arch": "90a"}),
    ("local-memory-limit", USES.format("char", "@"), 512 * 1024, {}),
    ("constant-memory-limit", "__constant__ char a[100];\n__constant__ char b[@];", 65436, {}),
    ("parameter-size-limit", "struct S { char a[@]; };\n__global__ void k(S s) {}", 32764, {}),
    ("parameter-size-limit", "struct S { char a[@]; };\n__global__ void k(S s) {}", 4096, {"arch": "61"}),
    ("dynamic-shared-memory", LAUNCH.format("1, 1, @"), 49152, {}),
    ("dynamic-shared-memory", "void f(void (*k)()) { k<<<1, 1, @>>>(); }", 99 * 1024, {"arch": "86"}),
    (
        "unroll-limit",
        '__device__ void f() {\n_Pragma("")\n#pragma unroll @ //\nfor (;;); }',
        4,
        {"limits": {"max-unroll": 4}},
    ),
]


@pytest.mark.parametrize(("rule", "source", "limit", "settings"), AT_THE_LIMIT)
def test_the_limit_passes_and_one_more_does_not(rule, source, limit, settings):
    expect(source.replace("@", str(limit)), rule, **settings)
    lines = [f"{line} // expect: {rule}" if "@" in line else line for line in source.split("\n")]
    if rule == "parameter-size-limit":
        lines = [source.split("\n")[0], source.split("\n")[1] + f" // expect: {rule}"]
    expect("\n".join(lines).replace("@", str(limit + 1)), rule, **settings)


def test_values_are_followed_until_they_may_have_changed():
    expect(
        """
        __global__ void k() {}
        void by_reference(int& n);
        void by_value(int n);
        struct Config { int threads; int blocks; };
        constexpr int twice(int n) { return 2 * n; }
        #define SUM 16 + 16
        void run(int n, bool flag) {
          int a = 2048; by_value(a); k<<<1, a>>>();  // expect: block-size-limit
          int b = 2048; by_reference(b); k<<<1, b>>>();
          int c = 2048; unseen(c); k<<<1, c>>>();
          int d = 2048; int* p = &d; *p = 1; k<<<1, d>>>();
          int e = 2048; while (e > n) e /= 2; k<<<1, e>>>();
          int f = 512; f *= 4; k<<<1, f>>>();  // expect: block-size-limit
          int g = 2048; auto shrink = [&] { g = 1; }; shrink(); k<<<1, g>>>();
          int h = 2048; cudaOccupancyMaxPotentialBlockSize(&n, &h, k); k<<<1, h>>>();
          dim3 i; i.x = 64; i.y = 32; k<<<1, i>>>();  // expect: block-size-limit
          dim3 j(2048, n); k<<<1, j>>>();  // expect: block-size-limit
          dim3 l(a, a); k<<<1, l>>>();  // expect: block-size-limit
          Config m{2048, 1}; k<<<m.blocks, m.threads>>>();  // expect: block-size-limit
          k<<<1, twice(1024)>>>();  // expect: block-size-limit
          k<<<1, SUM * 63>>>();
          k<<<1, std::min(a, 1024)>>>();
          k<<<1, std::max(a, 1024)>>>();  // expect: block-size-limit
          if (a <= 1024) k<<<1, a>>>();
          if (a <= n) k<<<1, a>>>();
          if (a > 1024) return;
          k<<<1, a>>>();
        }
        """,
        SHAPES,
    )


def test_a_name_with_several_definitions_is_unknown():
    expect(
        """
        #ifdef BIG
        #define A 2048
        #define B 2048
        #else
        #define A 256
        constexpr int B = 256;
        #endif
        #ifndef C
        #define C 2048
        #endif
        constexpr int N = 2048;
        __global__ void k() {}
        template <int N> struct S { void f() { k<<<1, N>>>(); } };
        struct T { int N = 2048; void f() { k<<<1, N>>>(); } };
        void run() {
          k<<<1, A>>>();
          k<<<1, B>>>();
          k<<<1, C>>>();  // expect: block-size-limit
        }
        """,
        SHAPES,
    )


def test_flags_decide_conditions():
    source = "#if BIG\n#define A 2048\n#else\n#define A 1\n#endif\nvoid f() { k<<<1, A>>>(); }"
    expect(source + " // expect: block-size-limit", SHAPES, defines={"BIG": "1"})
    expect(source, SHAPES, defines={"BIG": "0"})


def test_every_form_of_launch():
    expect(
        {
            "k.cuh": """
                __global__ void k(int n);
                struct Params { dim3 grid, block; Params(dim3 g, dim3 b) : grid(g), block(b) {} };
                template <class K, class... A> void go(K kernel, const Params& p, A... a) {
                  kernel<<<p.grid, p.block>>>(a...);
                }
                inline void fixed(dim3 grid, dim3 block) { k<<<grid, block>>>(0); }
            """,
            "k.cu": '#include "k.cuh"\n__global__ void __launch_bounds__(64) k(int n) {}',
            "main.cu": """
                #include "k.cuh"
                void run(cudaStream_t s) {
                  k<<<1, 128>>>(0);  // expect: launch-exceeds-bounds
                  auto alias = &k;
                  cudaLaunchCooperativeKernel((void*)alias, 1, 128, 0);  // expect: launch-exceeds-bounds
                  TORCH_DSA_KERNEL_LAUNCH(k, 1, 128, 0, s, 0);  // expect: launch-exceeds-bounds
                  FBGEMM_LAUNCH_KERNEL((k), 1, 128, 0, s, 0);  // expect: launch-exceeds-bounds
                  cudaLaunchConfig_t config = {};
                  config.gridDim = 1;
                  config.blockDim = dim3(16, 8);
                  cudaLaunchKernelEx(&config, k, 0);  // expect: launch-exceeds-bounds
                }
                void wrapped() {
                  const Params p = Params(1, 128);
                  go(k, p, 0);  // expect: launch-exceeds-bounds
                  go(k, Params(1, 64), 0);
                  fixed(0, 64);  // expect: grid-size-limit
                  fixed(1, 128);  // expect: launch-exceeds-bounds
                }
            """,
        },
        SHAPES,
    )


def test_a_header_s_default_that_the_includer_overrides():
    header = "#ifndef BLOCK\n#define BLOCK 64\n#endif\n__global__ void __launch_bounds__(BLOCK) k() {}"
    expect({"k.cuh": header, "main.cu": '#define BLOCK 256\n#include "k.cuh"\nvoid f() { k<<<1, BLOCK>>>(); }'}, SHAPES)


def test_the_shape_that_a_kernel_assumes():
    expect(
        """
        __global__ void aliased(float* v) { __shared__ float s[8][32]; int x = threadIdx.x; *v = s[threadIdx.y][x]; }
        __global__ void leaves(float* v) { __shared__ float s[32]; if (threadIdx.x >= 32) return; *v = s[threadIdx.x]; }
        __global__ void wraps(float* v) { __shared__ float s[32]; *v = s[threadIdx.x % 32]; }
        __global__ void counted(float* v) {
          __shared__ typename cub::BlockReduce<float, 1024>::TempStorage t;
          *v = cub::BlockReduce<float, 1024>(t).Sum(*v, blockDim.x);
        }
        template <int N> __global__ void scan(float* v) {
          typedef cub::BlockScan<float, N, cub::BLOCK_SCAN_RAKING, 2> Scan;
          __shared__ typename Scan::TempStorage t;
          Scan(t).InclusiveSum(*v, *v);
        }
        void run(float* v) {
          aliased<<<1, dim3(32, 8)>>>(v);
          aliased<<<1, dim3(32, 9)>>>(v);  // expect: block-shape-mismatch
          leaves<<<1, 64>>>(v);
          wraps<<<1, 64>>>(v);
          counted<<<1, 64>>>(v);
          scan<32><<<1, dim3(32, 2)>>>(v);
          scan<32><<<1, 32>>>(v);  // expect: block-shape-mismatch
        }
        """,
        SHAPES,
    )


def test_what_counts_as_shared_memory():
    findings = expect(
        """
        __shared__ float table[8000];
        __device__ float helper() { __shared__ float s[8000]; return s[threadIdx.x]; }
        __device__ float middle() { return helper(); }
        __global__ void calls(float* v) { __shared__ float a[8000]; *v = a[1] + middle(); }  // expect: shared-memory-limit
        __global__ void twice(float* v) { *v = helper() + middle(); }
        __global__ void global(float* v) { *v = table[1] + helper(); }  // expect: shared-memory-limit
        __global__ void unused(float* v) { __shared__ float a[20000]; a[0] = sizeof(a); }
        __global__ void partly(float* v) { __shared__ float a[20000]; __shared__ Unseen u; f(a, u); }  // expect: shared-memory-limit
        template <bool A> __global__ void either(float* v) {
          __shared__ float a[8000], b[8000];
          if (A) *v = a[1]; else *v = b[1];
        }
        template <class T> __global__ void deduced(T* v) { __shared__ T a[8000]; *v = a[1]; }
        void run(float* f, double* d) {
          either<true><<<1, 1>>>(f);
          deduced<<<1, 1>>>(f);
          deduced<<<1, 1>>>(d);  // expect: shared-memory-limit
        }
        """,
        MEMORY,
    )
    assert "64000 bytes" in findings[0].message
    assert [note.message for note in findings[0].related] == ["`a` takes 32000 bytes", "`s` takes 32000 bytes"]
    assert "at least 80000" in findings[2].message


def test_each_target_compiles_its_own_arm():
    source = """
        __global__ void k(float* v) {{ {}
        #if __CUDA_ARCH__ >= 800
          __shared__ float a[20000];
        #else
          __shared__ float a[100];
        #endif
          *v = a[1];
        }}"""
    expect(source.format(""), MEMORY, arch="75")
    expect(source.format(""), MEMORY)
    (finding,) = expect(source.format("// expect: shared-memory-limit"), MEMORY, arch="75,86")
    assert "on sm_86 (from --arch)" in finding.message


def test_opting_in():
    expect(
        """
        __global__ void elsewhere() {}
        __global__ void helped() {}
        __global__ void short_of_it() {}
        __global__ void optional(float* v, bool staged) { extern __shared__ float s[]; if (staged) *v = s[0]; }
        void set_up() { cudaFuncSetAttribute(elsewhere, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); }
        void run(float* v) {
          elsewhere<<<1, 1, 65536>>>();
          allow(helped, 65536);
          helped<<<1, 1, 65536>>>();
          cudaFuncSetAttribute(short_of_it, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
          short_of_it<<<1, 1, 65536>>>();  // expect: dynamic-shared-memory
          optional<<<1, 1>>>(v, false);
        }
        """,
        MEMORY,
    )


def test_fixes():
    assert "(512, 3)" in fixed("__global__ void __launch_bounds__(512, 4) k() {}", arch="86,90")
    assert "(1024)" in fixed("#define N 2048\n__global__ void __launch_bounds__(N) k() {}")
    assert fixed("__global__ void k() {}\nvoid f(bool b) {\n  if (b) k<<<1, 1, 65536>>>();\n}", MEMORY).endswith(
        "if (b) { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); k<<<1, 1, 65536>>>(); }\n}"
    )


def test_a_target_newer_than_the_table_is_unknown():
    expect("__global__ void __launch_bounds__(1024, 3) k() {}", arch="sm_200")


def test_a_parameter_is_known_where_it_has_been_tested():
    expect(
        """
        __global__ void k() {}
        void run(int threads, int changed) {
          dim3 block(threads, 2);
          switch (threads) {
            case 512: k<<<1, block>>>(); break;
            case 1024: k<<<1, block>>>(); break; // expect: block-size-limit
            case 32:
            case 2048: k<<<1, block>>>(); break;
            default: k<<<1, block>>>();
          }
          if (threads == 513) k<<<1, block>>>(); // expect: block-size-limit
          if (threads != 513) k<<<1, block>>>();
          if (changed == 2048) { changed /= 2; k<<<1, changed>>>(); }
        }
        """,
        "block-size-limit",
    )


def test_neither_a_stored_status_nor_another_file_s_namesake_is_an_opt_in():
    kernel = "__global__ void k() {}\n"
    main = """void run() {
      cudaError_t e = cudaLaunchKernel((void*)k, 1, 1, nullptr, 65536, 0); // expect: dynamic-shared-memory
      if (e) abort();
    }"""
    other = "void run() { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); }"
    expect({"main.cu": kernel + main, "other.cu": kernel + other}, "dynamic-shared-memory")
    declared = {"main.cu": kernel + main.replace("// expect", "//"), "other.cu": "__global__ void k();\n" + other}
    expect(declared, "dynamic-shared-memory")


@pytest.mark.parametrize(
    "text",
    [
        "constexpr int kThreads = 2048;\nnamespace app { namespace tuned { constexpr int kThreads = 256; }\n"
        "void f() { using namespace tuned; k<<<1, kThreads>>>(); } }",
        "constexpr int kThreads = 2048;\nnamespace app { namespace tuned { constexpr int kThreads = 256; }\n"
        "using namespace tuned;\nvoid f() { k<<<1, kThreads>>>(); } }",
        "constexpr int kThreads = 2048;\nnamespace tuned { constexpr int kThreads = 256; }\n"
        "void f() { using tuned::kThreads; k<<<1, kThreads>>>(); }",
        "namespace wide { __global__ void fill(int a) {} }\n"
        "namespace narrow { __global__ void __launch_bounds__(1) fill(int a, int b) {} }\n"
        "using namespace narrow;\nvoid f() { using namespace wide; fill<<<1, 32>>>(1); }",
    ],
)
def test_a_using_may_hide_or_overload_what_is_in_scope(text):
    rules, whole = "block-size-limit,launch-exceeds-bounds", "__global__ void k() {}\n" + text
    expect(whole, rules)
    assert Memory(re.sub(r"using (?:namespace )?(?:tuned|wide)[\w:]*;", "", whole), rules).findings()


def test_an_opt_in_counts_for_its_instance_alone():
    text = """
        template <int Id> __global__ void stage(float* v) { extern __shared__ float body[]; *v = body[Id]; }
        void without(float* v) {
          stage<0><<<1, 64, 65536>>>(v);  // expect: dynamic-shared-memory
        }
        void with(float* v) {
          cudaFuncSetAttribute(stage<1>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
          stage<1><<<1, 64, 65536>>>(v);
        }"""
    expect(text, "dynamic-shared-memory")
