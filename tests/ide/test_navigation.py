import os

import pytest

from cuda_lsp.ide import navigation

KERNELS = """\
#define KERNEL __global__ void
namespace image {
template <int N> __global__ void blur_rows(float* v) {}
KERNEL sharpen(float* v) {}
}
__global__ void declared_only();
__device__ void helper() {}
"""


def where(places):
    return [(os.path.basename(place.path), place.text) for place in places]


@pytest.mark.parametrize(
    "statement",
    [
        "image::$blur_rows<4><<<1, 1>>>(v);",
        "auto chosen = image::blur_rows<4>; $chosen<<<1, 1>>>(v);",
        "cudaLaunchKernel((void*)image::$blur_rows<4>, 1, 1, nullptr);",
        "$BLUR(v);",
    ],
)
def test_a_launch_leads_to_its_kernel(look, statement):
    text = f'#include "k.cuh"\n#define BLUR(v) image::blur_rows<4><<<1, 1>>>(v)\nvoid f(float* v) {{ {statement} }}'
    (kernel,) = navigation.launched_at(*look(text, {"k.cuh": KERNELS}))
    assert where([kernel.name_place]) == [("k.cuh", "blur_rows")]


def test_a_launch_that_may_mean_several_kernels_leads_to_them_all(look):
    text = "namespace n {\n__global__ void k(int) {}\n__global__ void k(float) {}\n#define GO(x) $k<<<1, 1>>>(x)\n}"
    assert [kernel.anchor.code.split()[2] for kernel in navigation.launched_at(*look(text))] == ["k(int)", "k(float)"]


def test_the_configuration_leads_nowhere(look):
    assert navigation.launched_at(*look("__global__ void k() {}\nvoid f(int n) { k<<<1, $n>>>(); }")) == []


def test_a_kernel_leads_to_its_launches_and_not_to_a_namesakes(look):
    others = {
        "user.cu": '#include "k.cuh"\n#define GO k<<<2, 2>>>()\nvoid f() { k<<<1, 1>>>(); GO; }',
        "other.cu": "static __global__ void k() {}\nvoid g() { k<<<3, 3>>>(); }",
    }
    project, source, offset = look("__global__ void $k() {}", others, name="k.cuh")
    (kernel,) = navigation.kernels_at(project, source, offset)
    assert where(navigation.launch_places(project, kernel)) == [("user.cu", "k<<<1, 1>>>()"), ("user.cu", "GO")]


def test_a_files_symbols_are_the_kernels_that_it_defines(look):
    symbols = navigation.file_symbols(*look(KERNELS)[:2])
    assert [(each.container, each.declared.name) for each in symbols] == [("image", "blur_rows"), ("image", "sharpen")]
    assert symbols[1].whole.text == "KERNEL sharpen(float* v) {}"


@pytest.mark.parametrize(
    ("wanted", "names"),
    [("", ["blur_rows", "sharpen"]), ("BluRo", ["blur_rows"]), ("image::sh", ["sharpen"]), ("only", [])],
)
def test_the_projects_symbols_match_loosely(look, wanted, names):
    project, _, _ = look("int main() {}", {"k.cuh": KERNELS})
    assert [symbol.declared.name for symbol in navigation.project_symbols(project, wanted) if symbol] == names
