"""The table of library calls, held against the toolkit's own headers."""

import re
from typing import get_args

import pytest

from cuda_lsp.api import table
from cuda_lsp.api.routine import Role

REMOVED = {"cudaThreadSynchronize", "cudaThreadExit"}
"""CUDA 13 no longer has these, but older code calls them."""
TYPES = {
    "stream": r"cudaStream_t|CUstream",
    "event": r"cudaEvent_t|CUevent",
    "start": r"cudaEvent_t|CUevent",
    "device": r"int device",
    "kind": r"cudaMemcpyKind",
    "bytes": r"size_t",
    "count": r"size_t",
    "pitch": r"size_t \w*pitch",
    "height": r"size_t (?i:height)",
    "offset": r"size_t offset",
    "out": r"\*",
    "result": r"\*",
    "source": r"const void \*|const T &|CUdeviceptr src",
    "target": r"^void \*|symbol|CUdeviceptr dst",
    "grid": r"gridDim",
    "block": r"blockDim",
    "shared": r"sharedMem",
    "list": r"void \* \*",
    "config": r"(?i)launchConfig",
    "flags": r"(?i)flags",
}


@pytest.fixture(scope="module")
def prototypes(nvcc, tmp_path_factory):
    """The parameters of each overload, by name, with and without per-thread default streams."""
    source = tmp_path_factory.mktemp("api") / "all.cu"
    source.write_text("#include <cuda.h>\n#include <cuda_runtime.h>\n")
    found = {}
    for stream in ("legacy", "per-thread"):
        text = re.sub(r"(?m)^#.*", "", nvcc.run("-E", "--default-stream", stream, source).stdout)
        for name, listed in re.findall(r"\b(?:cudaError_t|CUresult)\s+(cu\w+)\s*\(([^()]*)\)", text):
            parameters = [" ".join(re.findall(r"\w+|\S", each)) for each in listed.split(",")]
            found.setdefault(name, []).append([each for each in parameters if each not in ("", "void")])
    return found


def fits(row, parameters):
    pairs = zip(row.roles.split(), parameters, strict=False)
    extra = len(row.roles.split()) - len(parameters)
    return (extra == 0 or (extra == 1 and row.roles.endswith("flags"))) and all(
        re.search(TYPES.get(role, ""), parameter) for role, parameter in pairs
    )


def test_roles_fit_the_prototypes(prototypes):
    rows = [row for row in table.ROUTINES if row.is_cuda and row.name not in REMOVED and row.name[:2] == "cu"]
    declared = {row: [p for spelling in row.spellings for p in prototypes.get(spelling, ())] for row in rows}
    # The prefetch of CUDA 12 took a device's number where CUDA 13 takes a location and flags.
    misfits = [row.name for row in rows if not any(fits(row, parameters) for parameters in declared[row])]
    assert misfits == ["cudaMemPrefetchAsync", "cuMemPrefetchAsync"]


def test_every_versioned_spelling_of_a_row_is_known(prototypes):
    versions = {name: re.sub(r"(?:_v\d)?(?:_pt(?:sz|ds))?$", "", name) for name in prototypes}
    assert [name for name, plain in versions.items() if table.named(plain) and not table.named(name)] == []


def test_rows_use_known_roles_and_releases():
    assert {role for row in table.ROUTINES for role in row.roles.split()} <= set(get_args(Role))
    for row in table.ROUTINES:
        assert all(table.find((row.scope, name)).has("released") for name in row.released_by)


def test_lookup_goes_by_scope_and_by_the_number_of_arguments():
    assert table.find(("std", "memcpy")) is table.named("memcpy")
    assert table.find(("mine", "memcpy")) is None
    assert table.named("sort") is None
    assert table.find(("cub", "DeviceScan", "InclusiveSum")).last_error == "takes"
    assert [table.find(("cudaMallocAsync",), count).allocates for count in (3, 4)] == ["device", "pool"]
    assert table.named("cuMemcpyHtoDAsync_v2_ptsz").argument("stream", "abcd") == "d"
