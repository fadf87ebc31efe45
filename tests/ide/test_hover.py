import pytest
from markdown_it import MarkdownIt

from cuda_lsp.gpu.targets import Target
from cuda_lsp.ide.hover import Compiled, hover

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
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines() if line.startswith("| sm")]


def test_a_kernel_shows_bounds_memory_occupancy_and_launches(look):
    caller = "__global__ void blur(float*, int);\nvoid f(int n) {\n  blur<<<n, dim3(16, 16), 1024>>>(0, n);\n}\n"
    found = hover(*look(KERNEL, {"main.cu": caller}, targets=["sm_75", "sm_80"]))
    assert found.place.text == "blur"
    for part in (
        "Launch bounds: 256 threads, 2 per SM",
        "Static shared memory: 32,768 of 49,152 bytes",
        "Parameters: 12 of 32,764 bytes",
        "1 launch:\n\n- `main.cu:3`: grid ?, block 16 x 16",
    ):
        assert part in found.markdown
    assert rows(found.markdown) == [
        ["sm_75", "256", "33,792 of 65,536", "25% (1 block)", "shared memory"],
        ["sm_80", "256", "33,792 of 166,912", "50% (4 blocks)", "shared memory"],
    ]


def test_registers_join_the_occupancy(look):
    compiled = [Compiled("blur", Target(80), 128, 40), Compiled("other", Target(80), 255, 0)]
    page = hover(*look(KERNEL, targets=["sm_80"]), lambda path: compiled).markdown
    assert rows(page) == [["sm_80", "256", "32,768 of 166,912", "128", "40", "25% (2 blocks)", "registers"]]
    assert "No launch of it was found" in page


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
