import pytest

from tests.support.marked import expect, fixed

RULE = "printf-format"
HIT = "/* expect: printf-format */"
PRELUDE = r"""
#include <cassert>
#include <cinttypes>
#include <cstdio>
#include <cuda_fp16.h>
#define MY_ASSERT(c, format, ...) do { if (!(c)) { printf("%d: " format, 1, ##__VA_ARGS__); __trap(); } } while (0)
#define PASTING_ASSERT(c, format, ...) if (!(c)) printf(#c ": " format, __VA_ARGS__)
#define FORWARDING_ASSERT(c, ...) MY_ASSERT(c, __VA_ARGS__)
#define LOG(...) printf(__VA_ARGS__)
struct Bits { unsigned long long low : 3; };
"""
PARAMETERS = "int n, int64_t rows, size_t bytes, float x, float* p, const char* name, __half h, Bits bits"


def kernel(body):
    return f"{PRELUDE}__global__ void k({PARAMETERS}) {{\n{body}\n}}\n"


FIXES = [
    ('printf("%8.2F", x);', 'printf("%8.2f", x);'),
    ('printf("%\'d", n);', 'printf("%d", n);'),
    ('printf("%d", rows);', 'printf("%lld", rows);'),
    ('printf("%08x", bytes);', 'printf("%08llx", bytes);'),
    ('printf("%lld", n);', 'printf("%d", n);'),
    ('printf("%ld", threadIdx.x);', 'printf("%u", threadIdx.x);'),
    ('printf("é %d " "%d", n, x);', 'printf("é %d " "%f", n, x);'),
    ('printf("%f", n + 1);', 'printf("%d", n + 1);'),
    ('printf("%s", n);', 'printf("%d", n);'),
    ('printf("%d", p);', 'printf("%p", p);'),
    ('printf("%d", name);', 'printf("%s", name);'),
    ('printf("%f", h);', 'printf("%f", __half2float(h));'),
    ('printf("%zu", bytes);', 'printf("%llu", bytes);'),
    ('printf("%zu", sizeof(x));', 'printf("%llu", sizeof(x));'),
    ('printf("%td", p - p);', 'printf("%lld", p - p);'),
    ('printf("%hhd", n);', 'printf("%d", n);'),
    ('printf("%Lf", x);', 'printf("%f", x);'),
    (r'printf("%d%\n", n);', r'printf("%d%%\n", n);'),
    ('printf("100%");', 'printf("100%%");'),
    ('printf("%d% done", n);', 'printf("%d%% done", n);'),
    (r'printf("%d\n", n, x);', r'printf("%d %f\n", n, x);'),
    ('LOG("%d", rows);', 'LOG("%lld", rows);'),
    ('MY_ASSERT(n % 2, "%d", rows);', 'MY_ASSERT(n % 2, "%lld", rows);'),
    ('FORWARDING_ASSERT(n, "%d", x);', 'FORWARDING_ASSERT(n, "%f", x);'),
    (
        'PASTING_ASSERT(n % 2, "%d", n);',
        'do { const bool holds = (n % 2); PASTING_ASSERT(holds, "%d", n); } while (0);',
    ),
]


@pytest.mark.parametrize(("before", "after"), FIXES)
def test_fixes(before, after):
    expect(kernel(before + HIT), RULE)
    assert fixed(kernel(before), RULE) == kernel(after)


def test_fixes_compile(nvcc, tmp_path):
    path = tmp_path / "formats.cu"
    path.write_text(kernel("\n".join(statement for pair in FIXES for statement in pair)))
    nvcc.compile(path)


@pytest.mark.parametrize(
    "body",
    [
        'printf("%d and %d", n);',
        'printf("%*d", n);',
        'printf("%*d", rows, n);',
        'printf("%n", &n);',
        'printf("%s", p);',
        'printf("%d", sqrtf(x));',
        'printf("%d", clock64());',
        'printf("%" PRId64, n);',
        'printf("%d", threadIdx);',
        f'printf("{"%d" * 33}"{", n" * 33});',
        f'CUDA_KERNEL_ASSERT_PRINTF(n, "{"%d" * 26}"{", n" * 26});',
        'CUDA_KERNEL_ASSERT_VERBOSE(n % 4 == 0, "%d", n);',
        'CUDA_ASSERT_VERBOSE(n, "%d", rows);',
        'assert(n || CUDA_ASSERT_PRINT("%d", rows));',
        'CONFIGURED(n, "%d", rows);',
    ],
)
def test_fires(body):
    expect(kernel(body + HIT), RULE, assert_macros=("CONFIGURED",))


@pytest.mark.parametrize(
    "body",
    [
        "printf(\"%u %lu %lld %5.2lf %p %s 100%% %c\", n, rows, bytes, x, p, name, 'c');",
        'printf("% d %-*.2f %hd %d", n, n, x, n, n < 3);',
        'printf("%" PRId64 " %" PRIu32, rows, n);',
        'printf("%" UNSEEN, rows, n);',
        'printf("%d %f", unseen, unseen());',
        'printf("%d", bits.low);',
        "printf(name, n);",
        'logger.printf("%d");',
        f'printf("{"%d" * 32}"{", n" * 32});',
        'CUDA_ASSERT_VERBOSE(n % 4 == 0, "%d", n);',
        'MY_ASSERT(n, "plain");',
        'OTHER_ASSERT(n, "%d");',
    ],
)
def test_is_silent(body):
    expect(kernel(body), RULE)


def test_only_device_code_counts():
    expect(
        """
        void host(size_t n) {
          printf("%zu", n);
          auto on_device = [=] __device__() { printf("%zu", n); };  // expect: printf-format
        }
        __host__ __device__ void both(size_t n) {
        #ifndef __CUDA_ARCH__
          printf("%zu", n);
        #endif
        }
        template <class T, class... More> __device__ void any(T one, More... more) { printf("%d %d %d", one, more...); }
        """,
        RULE,
    )


def test_is_silent_on_what_the_assert_fix_writes():
    plain = """
        __global__ void k(int n, long long rows, size_t bytes, float x, float* p, Unseen u) {
          assert(n % 4 == 0 && rows < bytes && x > 0 && p != nullptr && u > 1);
          CUDA_KERNEL_ASSERT(n % 4 == 0 && rows > 0);
          CUDA_KERNEL_ASSERT(bytes > 0);
        }
        __host__ __device__ void both(int n) { CUDA_KERNEL_ASSERT(n % 2); }
        """
    verbose = fixed(plain, "assert-without-message")
    assert verbose.count("but got") == 4
    expect(verbose, f"{RULE},assert-side-effect")


def test_a_star_is_for_the_width_alone():
    (finding,) = expect(kernel(f'printf("%*f", n, x);\nprintf("%.*f", n, x); {HIT}'), RULE)
    assert "a precision of `*`" in finding.message
