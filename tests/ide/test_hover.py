import re

import pytest
from markdown_it import MarkdownIt

from cuda_lsp.engine.instances import Compiled
from cuda_lsp.gpu.targets import Target
from cuda_lsp.ide.hover import hover

KERNEL = """\
__global__ void __launch_bounds__(256, 2) $blur(float* v, int n) {
    __shared__ float tile[8192];
    tile[threadIdx.x] = n;
    __syncthreads();
    v[threadIdx.x] = tile[n];
}
"""
PLAIN = "__global__ void k(int n) {}\n"


def rows(page):
    return [re.split(r"  +", line) for line in page.splitlines() if line.startswith(("sm_", "gfx"))]


def test_a_kernel_shows_bounds_memory_occupancy_and_launches(look):
    caller = "__global__ void blur(float*, int);\nvoid f(int n) {\n  blur<<<n, dim3(16, 16), 1024>>>(0, n);\n}\n"
    found = hover(*look(KERNEL, {"main.cu": caller}, targets=["sm_75", "sm_80"]))
    assert found.place.text == "blur"
    for part in (
        "Launch bounds: 256 threads, 2 per SM",
        "Static shared memory: 32,768 of 49,152 bytes",
        "Parameters: 12 of 32,764 bytes",
        "1 launch:\n\n- `main.cu:3`: block 16 x 16",
    ):
        assert part in found.markdown
    assert rows(found.markdown) == [
        ["sm_75", "256", "33,792 B", "at most 25%", "shared memory"],
        ["sm_80", "256", "33,792 B", "at most 50%", "shared memory?"],
    ]


def test_a_kernel_shows_its_verdict_its_gaps_and_what_was_tried(look):
    text = "__device__ int slot();\n__global__ void $k(int* v, int n) {\n  v[slot()] = n;\n}\nvoid f(int* v, int n) { k<<<n, 64>>>(v, n); }"
    page = hover(*look(text), lambda path: []).markdown
    assert "Verdict: **partial**" in page and "- `a.cu:3`: `slot` is not followed" in page
    assert "- grid 1101, block 64, with `n = 1101`" in page


def test_registers_join_the_occupancy(look):
    compiled = [Compiled("blur", Target(80), 128, 40), Compiled("other", Target(80), 255, 0)]
    page = hover(*look(KERNEL, targets=["sm_80"]), lambda path: compiled).markdown
    assert rows(page) == [["sm_80", "256", "32,768+ B", "128", "40 B", "at most 25%", "registers?"]]
    assert "No launch of it was found" in page


def test_only_a_row_whose_registers_and_shared_bytes_are_known_is_exact(look):
    text = "__global__ void $k() {}\nvoid f(int n) { k<<<1, 64>>>(); k<<<1, 256>>>(); k<<<1, 512, n>>>(); }"
    page = hover(*look(text, targets=["sm_75", "sm_80"]), lambda path: [Compiled("k", Target(75), 128, 0)]).markdown
    assert rows(page) == [
        ["sm_75", "64", "128", "50%", "registers"],
        ["sm_80", "64", "at most 100%", "warps, blocks?"],
        ["sm_75", "256", "128", "50%", "registers"],
        ["sm_80", "256", "at most 100%", "warps?"],
        ["sm_75", "512", "128", "at most 50%", "registers?"],
        ["sm_80", "512", "at most 100%", "warps?"],
    ]
    assert "known only for sm_75" in page


def test_each_instance_gets_the_block_that_a_caller_of_its_launcher_gives_it(look):
    text = """\
template <class T, int N> __global__ void $k(T* v) {}
template <class T, int N> void run(T* v) { k<T, N><<<1, N>>>(v); }
void f(float* a, double* b) { run<float, 128>(a); run<double, 512>(b); }
"""
    compiled = [
        Compiled("k", Target(86), 32, 0, ("float", "128"), 0, 0),
        Compiled("k", Target(86), 128, 0, ("double", "512"), 64, 0),
        Compiled("k", Target(86), 255, 0, ("int", "64"), 0, 0),
    ]
    page = hover(*look(text, targets=["sm_86"]), lambda path: compiled).markdown
    assert re.findall("`k<.*>`", page) == ["`k<float, 128>`", "`k<double, 512>`", "`k<int, 64>`"]
    assert rows(page) == [
        ["sm_86", "128", "32", "100%", "warps"],
        ["sm_86", "512", "128", "64 B", "33%", "registers"],
        ["sm_86", "any", "255", "at most 17%", "registers?"],
    ]
    assert "Local memory: up to 64 bytes, from ptxas" in page


def test_an_overload_does_not_get_anothers_registers(look):
    text = "__global__ void $k(float* v) {}\n__global__ void k(const double* v) {}\n"
    compiled = [
        Compiled("k", Target(86), 32, 0, parameters=("float*",)),
        Compiled("k", Target(86), 128, 0, parameters=("double const*",)),
    ]
    assert [row[2] for row in rows(hover(*look(text, targets=["sm_86"]), lambda path: compiled).markdown)] == ["32"]


def test_a_wavefront_of_64_counts_for_amd(look):
    text = "__global__ void $k() {}\nvoid f() { k<<<1, 704>>>(); }"
    assert [row[:3] for row in rows(hover(*look(text, targets=["sm_80", "gfx90a"])).markdown)] == [
        ["sm_80,gfx90a", "704", "at most 69%"]
    ]


ACCESSES = """\
__device__ float fetch(const float* from, int at) { return from[at]; }
__global__ void k(const float* in, float* out, const int* order) {
  __shared__ float tile[64];
  tile[2 * threadIdx.x] = fetch(in, 16 * threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = tile[0] + in[order[threadIdx.x]];
}
void f(float* in, float* out, int* order) { k<<<1, 32>>>(in, out, order); }
"""


def hovered(look, text):
    found = hover(*look(ACCESSES.replace(text.replace("$", ""), text, 1)))
    return found and found.markdown


def test_an_access_to_shared_memory_is_drawn_against_the_banks(look):
    page = hovered(look, "$tile[2")
    assert page.startswith("**2-way bank conflict** for a warp's write of `tile[2 * threadIdx.x]`")
    assert f"pass 1  {'■·' * 16}  0-15\npass 2  {'■·' * 16}  16-31\n```" in page
    assert f"pass 1  ■{'·' * 31}  0-31\n```" in hovered(look, "tile[0$]")


def test_an_access_to_global_memory_is_drawn_against_the_sectors_also_in_a_device_function(look):
    assert f"+96 B  {'■' * 32}  24-31\n```" in hovered(look, "$out[thr")
    page = hovered(look, "$from[at]")
    assert page.startswith("**32 sectors where 4 would do**")
    assert f"+64 B  ■■■■{'·' * 28}  1\n" in page
    assert "and 25 more" in page


@pytest.mark.parametrize("text", ["$in[order", "from[$at]", "float $tile[64]"])
def test_there_is_no_picture_of_an_unknown_address_or_on_another_name(look, text):
    assert hovered(look, text) is None


def test_a_kernel_lists_its_costly_accesses(look):
    assert "2 costly accesses:\n\n- `a.cu:1`: read of `from[at]`, 32 sectors" in hovered(look, "$k(const")


def test_a_prototype_shows_its_definition(look):
    page = hover(*look("__global__ void $blur(float*, int);\n", {"k.cu": KERNEL.replace("$", "")})).markdown
    assert "32,768" in page
    assert "No target is known" in page


def test_what_depends_on_a_template_argument_is_not_guessed(look):
    text = "template <class T> __global__ void $k(T v) { __shared__ T s[4]; s[0] = v; use(s[1]); }\n"
    page = hover(*look(text)).markdown
    assert "Static shared memory: not known" in page
    assert rows(page) == []


def test_a_launch_shows_its_configuration(look):
    found = hover(*look(PLAIN + "void f(int n) { dim3 grid(n, 4); k<<<gr$id, dim3(8, 4, 2), 2 << 10>>>(n); }"))
    assert found.place.text == "k<<<grid, dim3(8, 4, 2), 2 << 10>>>"
    assert "- Grid: ? x 4\n- Block: 8 x 4 x 2 = 64 threads\n- Dynamic shared memory: 2,048 bytes" in found.markdown


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("void f() { $k<<<1, 1>>>(0); }", "**Not checked.**"),
        ("void f() { $k<<<1, 1>>>(0);\n\n if (cudaGetLastError()) abort(); }", "Checked at `a.cu:4`."),
        (
            "void f() { $k<<<1, 1>>>(0); }\nint g() { f(); return cudaGetLastError(); }",
            "after each call of `f` (1 call)",
        ),
        ("void f() { $k<<<1, 1>>>(0); abort(); }", "needs no check"),
        ("#define RUN $k<<<1, 1>>>(0)\n", "each use of this macro"),
        ("#define RUN k<<<1, 1>>>(0)\nvoid f() { $RUN; }", "**Not checked.**"),
        ("int f(void** a) { return cudaLaunchKernel((void*)$k, 1, 32, a); }", "Checked at `a.cu:2`."),
        ("void run(dim3 g, dim3 b) { k<<<g, b>>>(0); }\nvoid f() { $run(1, 32); }", "inside `run`, at `a.cu:2`"),
    ],
)
def test_a_launch_shows_where_it_is_checked(look, text, said):
    assert said in hover(*look(PLAIN + text)).markdown


def test_a_bounds_macro_shows_what_it_comes_to_on_each_target(look):
    found = hover(*look("__global__ void $C10_LAUNCH_BOUNDS_2(512, 4) k() {}", targets=["sm_75", "sm_80", "sm_86"]))
    assert [row[:3] for row in rows(found.markdown)] == [
        ["sm_75", "512", "2"],
        ["sm_80", "512", "4"],
        ["sm_86", "512", "3"],
    ]


def test_the_projects_own_bounds_macro_follows_cuda_arch(look):
    macro = """\
#if __CUDA_ARCH__ >= 800
#define BOUNDS __launch_bounds__(512)
#else
#define BOUNDS __launch_bounds__(64)
#endif
"""
    found = hover(*look(macro + "__global__ void BOU$NDS k() {}", targets=["sm_75", "sm_80"]))
    assert [row[:2] for row in rows(found.markdown)] == [["sm_75", "64"], ["sm_80", "512"]]


@pytest.mark.parametrize(
    "text", ["void $f() {}", "void f(int n) { k<<<1, 1>>>(1 + $n); }", "// $k<<<1, 1>>>(0);", "#include <$k>", "$"]
)
def test_the_rest_is_left_to_other_tools(look, text):
    assert hover(*look(PLAIN + text)) is None


def test_a_files_name_stays_text(look):
    name = "`[x](command:y)` <b>.cu"
    page = hover(*look("__global__ void $k() {}\nvoid f() { k<<<1, 1>>>(); }", name=name)).markdown
    assert "<code>`[x](command:y)` &lt;b&gt;.cu:2</code>" in MarkdownIt().render(page)


def test_a_kernel_lists_what_its_launches_need(look):
    caller = "__global__ void k(int);\nvoid f(int rows) {\n  if (rows > 0) k<<<dim3(1, rows), 32>>>(rows);\n}\n"
    page = hover(*look("__global__ void $k(int n) {}\n", {"main.cu": caller})).markdown
    assert re.search(r"Preconditions:\s+- .*main.cu:3.* needs `rows` <= 65,535", page)
