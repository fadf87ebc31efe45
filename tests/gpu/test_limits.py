"""The table against ptxas: each limit at its value, and one past it."""

import re

import pytest

from cuda_lsp.gpu.limits import MAX_CONSTANT, WARP, limits_for
from cuda_lsp.gpu.targets import parse_target


@pytest.fixture
def assemble(nvcc, tmp_path):
    """Runs ptxas on PTX, which takes a hundredth of the time of compiling CUDA."""
    (tmp_path / "empty.cu").write_text("")
    version = re.search(r"\.version \S+", nvcc.run("-ptx", tmp_path / "empty.cu", "-o", "-").stdout)[0]

    def run(name, body):
        (tmp_path / "k.ptx").write_text(f"{version}\n.target {name}\n.address_size 64\n{body}")
        process = nvcc.run("-cubin", f"-arch={name}", "k.ptx", cwd=tmp_path)
        return process.stdout + process.stderr

    return run


def known(names):
    found = [(name, limits) for name in names if (limits := limits_for(parse_target(name)))]
    assert len(found) >= 5
    return found


def test_threads_and_blocks_per_sm(nvcc, assemble):
    for name, limits in known(nvcc.targets):
        bounds = {
            "threads_at": (128, limits.threads_per_sm // 128),
            "threads_past": (limits.threads_per_sm // 4 + 1, 4),
            "blocks_at": (WARP, limits.blocks_per_sm),
            "blocks_past": (WARP, limits.blocks_per_sm + 1),
        }
        body = "".join(f".entry {k}() .maxntid {t} .minnctapersm {b} {{ ret; }}\n" for k, (t, b) in bounds.items())
        assert set(re.findall(r"\w+_(?:at|past)", assemble(name, body))) == {"threads_past", "blocks_past"}, name


def test_static_shared_memory(nvcc, assemble):
    specific = [name + "a" for name in nvcc.targets if parse_target(name + "a")]
    family = [name + "f" for name in nvcc.targets if name == "sm_100"]
    for name, limits in known(nvcc.targets + specific + family):
        body = "".join(
            f".entry {kernel}() {{ .shared .b8 s[{size}]; st.volatile.shared.u8 [s], 1; ret; }}\n"
            for kernel, size in (("size_at", limits.static_shared), ("size_past", limits.static_shared + 1))
        )
        assert set(re.findall(r"size_(?:at|past)", assemble(name, body))) == {"size_past"}, name


def test_parameters_and_constant_memory(nvcc, assemble):
    name, limits = known(nvcc.targets)[-1]
    for template, limit in (
        (".entry k(.param .b8 p[%d]) { ret; }", limits.parameter_bytes),
        (".visible .const .b8 c[%d];\n.entry k() { ret; }", MAX_CONSTANT),
    ):
        assert "error" not in assemble(name, template % limit)
        assert "too much" in assemble(name, template % (limit + 1))
