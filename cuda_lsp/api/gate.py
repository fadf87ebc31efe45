"""Tells quickly whether a C or C++ file is any of our business."""

from collections.abc import Iterator

from cuda_lsp.syntax.lexer import mask
from cuda_lsp.syntax.patterns import regex

CUDA_SUFFIXES = (".cu", ".cuh")
HIP_SUFFIXES = (".hip", ".hip.cpp", ".hip.cc", ".hip.h", ".hip.hpp")

_HINTS = (
    b"cuda",
    b"hipM",
    b"hipF",
    b"hipHost",
    b"hipLaunch",
    b"hipExt",
    b"__global__",
    b"__device__",
    b"<<<",
    b"Kokkos",
    b"KOKKOS_",
    b"cuMem",
    b"cuLaunch",
    b"_DEVICE",
    b"_KERNEL",
)
_TABLE_BYTES = b"0123456789, \t\r\n"
"""No hint has these, and they are most of a generated table, which is then quicker to search."""
_HIP_NAME = regex(r"hip(?<!\whip)(?:[A-Z]|/hip_)")
_CUDA_NAME = regex(r"cuda(?<!\wcuda)(?:[A-Z]|_runtime|\.h)")
_CUDA = regex(
    r"__global__|__device__|<<<[^<\n]|Kokkos\s*(?:::|;|\{)|KOKKOS_(?:CLASS_)?LAMBDA"
    r"|cuda(?:Launch|Mall|Mem|Free|HostAlloc)\w*\s*\(|cu(?:Mem|Launch)\w+\s*\("
    r"|hip(?<!\whip)(?:(?:Ext|Module)?Launch|Mall|Mem|Free|Host[AM])\w*\s*\("
    r"|HOST_DEVICE\b|CUTLASS_DEVICE\b|CUTE_DEVICE\b|CUDA_KERNEL_ASSERT|TORCH_DSA_KERNEL_LAUNCH"
)


def holds_cuda(data: bytes) -> bool:
    """Whether there is CUDA, HIP or Kokkos code outside comments and strings."""
    letters = data.translate(None, _TABLE_BYTES)
    return any(hint in letters for hint in _HINTS) and _CUDA.search(mask(data)) is not None


def names_cuda(code: str) -> bool:
    """Whether masked C++ names CUDA's runtime or its header."""
    return _CUDA_NAME.search(code) is not None


def hip_names(code: str) -> Iterator[int]:
    """The offsets at which masked C++ names HIP's runtime or its header."""
    return (found.start() for found in _HIP_NAME.finditer(code))
