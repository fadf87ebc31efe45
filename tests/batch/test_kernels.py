import os

from cuda_lsp.rules.external import REGISTER_LIMIT, REGISTER_SPILL
from tests.support.command import cuda_lsp, places, report, write

TILED = """\
namespace img {
__global__ void __launch_bounds__(256, 2) blur(float* p) {
  __shared__ float tile[64][128];
  tile[threadIdx.y][threadIdx.x] = *p;
  __syncthreads();
  *p = tile[threadIdx.x][threadIdx.y];
}
}
__global__ void idle() {}
void run(float* p, int n) { img::blur<<<n, dim3(16, 16), 1024>>>(p); }
"""


def test_the_table_and_the_json(tmp_path):
    blur, idle = report(write(tmp_path, {"a.cu": TILED}), "--kernels", "--arch", "sm_86")
    assert (blur["name"], blur["line"], blur["bounds"]) == ("img::blur", 2, {"threads": 256, "blocks": 2})
    assert [(each["grid"], each["block"]) for each in blur["launches"]] == [([None, 1, 1], [16, 16, 1])]
    (target,) = blur["targets"]
    assert (target["shared_bytes"], target["blocks_per_sm"], target["limited_by"]) == (32768, 2, ["shared memory"])
    assert idle["targets"][0]["occupancy"] is None
    lines = cuda_lsp(tmp_path, "--kernels", "--arch", "86,89").stdout.splitlines()
    assert " ".join(lines[1].split()) == "img::blur a.cu:2 16x16 (+1024 B) sm_86,89 256, 2 32768 0 33% shared memory"


def test_registers_from_nvcc(nvcc, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(nvcc.path.parent), prepend=os.pathsep)
    kernel, launch = REGISTER_LIMIT.bad.split("cudaError_t")
    write(tmp_path, {"include/heavy.cuh": kernel, "src/a.cu": f'#include "heavy.cuh"\ncudaError_t{launch}'})
    write(tmp_path, {"src/b.cu": "// cuda-lsp: ignore[register-spill]\n" + REGISTER_SPILL.bad.replace("mix", "other")})
    assert places(tmp_path, "--arch", "80", "src/a.cu", "src/b.cu", env={"CUDA_LSP_ENABLE": "nvcc"}) == [
        ("src/a.cu", 3, "register-limit")
    ]
    (target,) = report(tmp_path, "--kernels", "--nvcc", "--arch", "80", "src/b.cu")[0]["targets"]
    assert (target["registers"], target["occupancy"], target["limited_by"]) == (64, 0.5, ["registers"])
    assert target["spill_store_bytes"] > 0
