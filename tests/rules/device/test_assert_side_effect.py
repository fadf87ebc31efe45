import pytest

from tests.support.marked import expect

RULE = "assert-side-effect"
MACROS = """
#define CHECK(c) assert(c)
#define MY_ASSERT(c, message) assert((c) && message)
#define ALWAYS_ASSERT(c, message) do { if (!(c)) { printf(message); assert(false); } } while (0)
"""


def kernel(body):
    return f"{MACROS}__global__ void k(int* p, int n) {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    "body",
    [
        "assert(n = 3);",
        "assert((p[0] += 2) < n);",
        'assert(++n < 4 && "too many");',
        "assert(p[n--]);",
        "assert(atomicCAS(p, 0, 1) == 0);",
        "assert(counter.fetch_add(1) < n);",
        "CHECK(n++);",
        'MY_ASSERT(n++, "none");',
        'CUDA_ASSERT_VERBOSE(n++, "%d", n);',
    ],
)
def test_fires(body):
    expect(kernel(f"{body} // expect: {RULE}"), RULE)


@pytest.mark.parametrize(
    "body",
    [
        "assert(n == 3 || n <= 2 || n != -(-n));",
        'assert(n && "n++ or n = 1");',
        "assert(sizeof(n++) == 4);",
        "assert(atomicAdd(p, 0) == 1);",
        "assert(valid(Range{.first = 1}));",
        "assert([&] { int i = 0; i++; return i; }());",
        "CUDA_KERNEL_ASSERT(n++);",
        'ALWAYS_ASSERT(n++, "none");',
        "#ifndef NDEBUG\nint rounds = 0; assert(++rounds < 9);\n#endif",
    ],
)
def test_is_silent(body):
    expect(kernel(body), RULE)


def test_host_asserts_are_left_alone():
    expect("void host(int n) { assert(n++); }", RULE)
