import json
import os

import pytest

from cuda_lsp.gpu.targets import Target
from cuda_lsp.workspace.nvcc import NvccError, Request, compile_usage
from tests.support.command import UNCHECKED, cuda_lsp, write

NAMES = """
extern "C" __global__ void plain() {}
static __global__ void hidden() {}
namespace a { namespace { __global__ void unnamed() {} } template <int N> __global__ void k2(int* p) { *p = N; } }
void use() { hidden<<<1, 1>>>(); a::unnamed<<<1, 1>>>(); a::k2<1><<<1, 1>>>(0); a::k2<2><<<1, 1>>>(0); }
"""


@pytest.fixture
def on_path(nvcc, monkeypatch):
    monkeypatch.setenv("PATH", str(nvcc.path.parent), prepend=os.pathsep)


def test_kernels_are_known_by_their_names(on_path, tmp_path):
    usages = compile_usage(Request(str(write(tmp_path, {"a.cuh": NAMES}) / "a.cuh"), targets=(Target(86), Target(250))))
    assert sorted(usage.kernel for usage in usages) == ["a::k2", "a::k2", "a::unnamed", "hidden", "plain"]
    assert all(usage.target == Target(86) and usage.registers > 0 for usage in usages)


def test_odd_names_and_defines_stay_text(on_path, tmp_path):
    files = {"$(x), y/`z` $w.cu": '#include "near.h"\n#include <far.h>\n', "$(x), y/near.h": "", "$(inc)/far.h": ""}
    files["$(inc)/far.h"] = "static_assert(sizeof(TEXT) == 13);\n__global__ void NAME() {}\n"
    path = write(tmp_path, files) / "$(x), y/`z` $w.cu"
    request = Request(str(path), (str(tmp_path / "$(inc)"),), (("TEXT", '"$(echo a), b"'), ("NAME", "k")))
    assert [usage.kernel for usage in compile_usage(request)] == ["k"]


def test_the_time_limit(on_path, tmp_path):
    os.mkfifo(tmp_path / "never.h")
    with pytest.raises(NvccError, match="longer than the limit"):
        compile_usage(Request(str(write(tmp_path, {"a.cu": '#include "never.h"\n'}) / "a.cu")), time_limit=0.3)


@pytest.mark.parametrize(("hide", "words"), [(True, "nvcc is not on the PATH"), (False, "a.cu: nvcc failed: ")])
def test_the_static_results_still_come(on_path, tmp_path, hide, words):
    write(tmp_path, {"a.cu": UNCHECKED + "#error broken\n", "nvcc": "#!/bin/sh\nexit 0\n"})
    (tmp_path / "nvcc").chmod(0o755)
    environment = {"PATH": ".", "CUDA_HOME": "", "CUDA_PATH": ""} if hide else {}
    process = cuda_lsp(tmp_path, "--check", "--nvcc", "--format", "json", env=environment)
    assert [each["rule"] for each in json.loads(process.stdout)] == ["unchecked-launch"]
    assert words in process.stderr
