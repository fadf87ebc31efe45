"""A launch's numbers come from a run of the host code, through its callers."""

from tests.support.marked import Memory, expect

BLOCK = "block-size-limit"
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
