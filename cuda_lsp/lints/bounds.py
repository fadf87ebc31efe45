"""A kernel's launch bounds, written plainly or through PyTorch's macros."""

from typing import NamedTuple

from cuda_lsp.api import pytorch
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import for_current_arch
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Bindings
from cuda_lsp.sema.values import TORCH_FALLBACK_THREADS, number
from cuda_lsp.syntax.nodes import Call, Expr
from cuda_lsp.syntax.units import Function


class Bounds(NamedTuple):
    threads: int | None
    blocks: int | None
    """The least number of resident blocks that is asked for."""
    threads_written: Expr | None = None
    blocks_written: Expr | None = None
    refused_threads: int | None = None
    """What was asked for, where PyTorch's macro falls back to 256."""


@query
def bounds_of(project: Project, function: Function, bindings: Bindings) -> Bounds | None:
    """The launch bounds that a kernel has on the project's current arch."""
    twin = for_current_arch(project, function)
    if twin is None or twin.bounds is None:
        return None
    cx, call = Context(project, twin, bindings), twin.bounds
    if call.name == pytorch.DEFAULT_BOUNDS:
        return Bounds(TORCH_FALLBACK_THREADS, 4)
    if not call.arguments:
        return None
    first, second = call.arguments[0], call.arguments[1] if len(call.arguments) > 1 else None
    is_torch = call.name in pytorch.BOUNDS
    clamps_threads, clamped_for = is_torch, first if is_torch else None
    if isinstance(first, Call) and first.name == pytorch.MAX_THREADS and first.arguments:
        clamps_threads, first = True, first.arguments[0]
    if isinstance(second, Call) and second.name == pytorch.MIN_BLOCKS and len(second.arguments) == 2:
        clamped_for, second = second.arguments
    threads, blocks = number(cx, first), number(cx, second) if second else None
    if clamped_for and blocks:
        blocks = _torch_blocks(project, number(cx, clamped_for), blocks)
    if clamps_threads and threads and threads > MAX_THREADS_PER_BLOCK:
        return Bounds(TORCH_FALLBACK_THREADS, blocks, first, second, threads)
    return Bounds(threads, blocks, first, second)


def _torch_blocks(project: Project, threads: int | None, blocks: int) -> int | None:
    arch = project.read_arch()
    if arch is None or not threads:
        return None
    room = pytorch.THREADS_PER_SM.get(arch, 2048)
    return blocks if threads * blocks <= room else -(-room // threads)
