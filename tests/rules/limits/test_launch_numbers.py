"""A launch's numbers come from a run of the host code, through its callers."""

import pytest

from tests.support.marked import Memory, expect

BLOCK, EXTENT = "block-size-limit", "unbounded-launch-extent"
RELAYS = "void a(int n) { f(n, 1); }\nvoid b(int n) { a(n); }\nvoid c(int n) { b(n); }\n"
KERNEL = "__global__ void k() {}\n"


def test_the_caller_that_fixes_a_constant_is_reported_once():
    source = """\
__global__ void k() {}
void start(int threads) { k<<<1, threads>>>(); }
template <int Warps> void with_warps() { start(Warps * 32); }
void wide() { with_warps<64>(); }  // expect: block-size-limit
void narrow() { with_warps<32>(); }
void above() { wide(); }
"""
    [finding] = expect(source, BLOCK)
    assert [source[note.start : note.end] for note in finding.related] == ["start(Warps * 32)", "k<<<1, threads>>>()"]


def test_a_loop_is_one_finding_and_a_round_that_may_not_launch_is_none():
    source = """
        void sweep() { for (int t = 512; t <= 4096; t *= 2) k<<<1, t>>>(); }  // expect: block-size-limit
        void batch(int n, const bool* full) { for (int i = 0; i < n; i++) if (full[i]) k<<<i, 32>>>(); }
        """
    assert len(expect(KERNEL + source, f"{BLOCK},grid-size-limit")) == 1


def test_a_limit_that_the_code_tests_for_itself_is_left_to_it():
    source = """
        void tested() { int most = query(); if (200000 > most) exit(1); k<<<1, 1, 200000>>>(); }
        void untested() { k<<<1, 1, 200000>>>(); }  // expect: dynamic-shared-memory
        """
    expect(KERNEL + source, "dynamic-shared-memory", arch="86")


def test_an_edit_of_the_bounds_reaches_the_caller():
    source = "__global__ void __launch_bounds__(64) k() {}\nvoid go(int t) { k<<<1, t>>>(); }\nvoid f() { go(128); }"
    memory = Memory(source, "launch-exceeds-bounds")
    assert len(memory.findings()) == 1
    memory.write("main.cu", source.replace("64", "128"))
    assert memory.findings() == []


@pytest.mark.parametrize(
    ("body", "callers", "count"),
    [
        ("if (n < 1) return; k<<<dim3(1, 1, n * m), 32>>>();", "", 1),
        ("k<<<dim3(1, up(n, 16)), 32>>>();", "", 1),
        ("if (n > 65535) return; k<<<dim3(1, n), 32>>>();", "", 0),
        ("if (n > 70000) return; k<<<dim3(1, n), 32>>>();", "", 1),
        ("if (n > m) return; k<<<dim3(1, n), 32>>>();", "", 0),
        ("if (!fits(n)) return; k<<<dim3(1, n), 32>>>();", "", 0),
        ("k<<<dim3(1, n / m), 32>>>();", "", 0),
        ("k<<<dim3(1, min(n, m)), 32>>>();", "", 0),
        ("k<<<n, m>>>();", "", 0),
        ("k<<<dim3(1, n), 32>>>();", "void g() { f(8, 8); }", 0),
        ("k<<<dim3(1, n), 32>>>();", "void g(int n) { assert(n < 100); f(n, 8); }", 0),
        ("k<<<dim3(1, n), 32>>>();", "void g() { f(8, 8); }\nvoid h(at::Tensor t) { f(t.size(0), 8); }", 1),
        ("k<<<dim3(1, n), 32>>>();", "template <class F> void go(F f) { f(8, 8); }\nvoid g() { go(f); }", 0),
        ("k<<<dim3(1, n), 32>>>();", "void g() { f(8, 8); }\nauto pick() { return f; }", 1),
        ("k<<<dim3(1, n), 32>>>();", f"{RELAYS}void top() {{ c(8); }}", 0),
        ("k<<<dim3(1, n), 32>>>();", RELAYS, 1),
        ("k<<<dim3(1, n), 32>>>();", "void g() { registry().add(f); }", 1),
        ("k<<<dim3(1, n, m), 32>>>();", "", 1),
        ("dim3 grid(1, n); if (m) k<<<grid, 32>>>(); else k<<<grid, 64>>>();", "", 1),
        ("k<<<1, up(n, 32) * 32>>>();", "void g(int n) { f(n, 8); }", 0),
        ("k<<<1, up(n, 32) * 32>>>();", "void g(at::Tensor t) { f(t.size(1), 8); }", 1),
    ],
)
def test_sizes_that_come_as_integers(body, callers, count):
    helper = "int up(int a, int b) { return (a + b - 1) / b; }\n"
    source = f"{KERNEL}{helper}void f(int n, int m) {{ {body} }}\n{callers}"
    assert len(Memory(source, EXTENT).findings()) == count


@pytest.mark.parametrize(
    ("function", "by_default"),
    [
        ("void f(int n, int m) { k<<<dim3(1, 1, n * m), 32>>>(); }", True),
        ("void f(int n) { k<<<dim3(1, n), 32>>>(); }\nvoid g(int a, int b) { f(a * b); }", True),
        (
            "void f(int n) { k<<<dim3(1, n), 32>>>(); }\n"
            "void g(at::Tensor t, int inner) {\n"
            "  int rows = 1, outer = t.dim() - inner;\n"
            "  for (int i = 0; i < outer; i++) rows *= t.size(i);\n"
            "  f(rows);\n}",
            True,
        ),
        ("void f(at::Tensor t) { if (t.numel()) k<<<1, t.size(1)>>>(); }", True),
        ("void f(int n, int m) { k<<<dim3(1, n * m), 32>>>(); }\nvoid g(int a) { f(a, 2); }", False),
        ("void f(int n) { k<<<dim3(1, n), 32>>>(); }", False),
        ("void f(at::Tensor t) { k<<<1, t.size(1) / 32>>>(); }", False),
        ("void f(at::Tensor t) { int w = 16 / t.element_size(); k<<<(t.numel() + w - 1) / w, 32>>>(); }", False),
        ("void f(at::Tensor t) { k<<<t.size(0), 32>>>(); }", False),
    ],
)
def test_only_everyday_sizes_are_reported_by_default(function, by_default):
    def fires(**settings):
        return any(finding.rule == EXTENT for finding in Memory(KERNEL + function, **settings).findings())

    assert fires(preview=True)
    assert fires() == by_default


def test_a_tensor_that_is_made_and_tested_stands_for_the_input():
    body = "auto out = at::zeros({n, 4}); if (out.numel() == 0) return; k<<<t.size(0), 32>>>();"
    expect(f"{KERNEL}void f(at::Tensor t, int n) {{ {body} }}", EXTENT)


def test_a_launch_that_the_run_passes_by_is_judged_by_itself():
    source = """
        bool fits(int threads) { return threads <= 1024; }
        auto stored() { dim3 b(64, 32); return [=] { k<<<1, b>>>(); }; }  // expect: block-size-limit
        auto changed() { int t = 2048; t = 32; return [=] { k<<<1, t>>>(); }; }
        void later(int n) { for (int i = 0; i < n; i++) if (i > 5) k<<<1, 2048>>>(); }  // expect: block-size-limit
        void handler() { try { work(); } catch (...) { k<<<1, 2048>>>(); } }  // expect: block-size-limit
        void ruled_out(int n) { int t = 2048; while (n--) if (fits(t)) k<<<1, t>>>(); }
        """
    expect(KERNEL + source, BLOCK)


def test_an_object_of_an_unknown_type_is_not_zero():
    source = """
        template <class Extent> void braces() { k<<<unsigned(Extent{}), 32>>>(); }
        template <class Extent> void parentheses() { k<<<unsigned(Extent()), 32>>>(); }
        void plain() { k<<<unsigned(int{}), 32>>>(); }  // expect: grid-size-limit
        """
    expect(KERNEL + source, "grid-size-limit")


def test_a_member_does_not_keep_its_default_through_a_constructor_that_may_set_it():
    source = """
        __global__ void k() {}
        struct Shape {
          int threads = 2048;
          Shape(int x, int y) { threads = x * y; }
          %s
        };
        void run() {
          Shape shape%s;
          k<<<1, shape.threads>>>();  %s
        }
    """
    marker = "// expect: block-size-limit"
    expect(source % ("Shape(int x) : Shape(x, 2) {}", "(64)", ""), "block-size-limit")
    expect(source % ("Shape(int x) : Shape(x, 2) {}", "(1024)", marker), "block-size-limit")
    expect(source % ("Shape();", "", ""), "block-size-limit")
    expect(source % ("Shape() = default;", "", marker), "block-size-limit")
