"""Launch bounds that no SM can meet."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.api import known
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK, WARP, Limits, limits_for, round_up
from cuda_lsp.lints.bounds import Bounds, bounds_of
from cuda_lsp.lints.launches import Kernel, kernel_of, launches
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.targets import Failure, failure
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import LAUNCH_WORDS, launcher_names
from cuda_lsp.sema.lookup import unit_of

RULE = Rule(
    "launch-bounds-limit",
    "warning",
    "Launch bounds that ask for more threads or blocks than a target has room for.",
    """\
`__launch_bounds__(threads, blocks)` tells the compiler to keep registers low enough for so many resident blocks. When
an SM cannot hold them, ptxas ignores the bound, and the tuning is lost. Threads count in whole warps, so `(200, 7)`
overfills an SM of 1536. A bound of more than 1024 threads can never be met.

On AMD the second argument counts waves for each SIMD instead, whatever the size of the block. A SIMD holds 8 on
`gfx90a` and `gfx942` and 16 on `gfx1100`, and the compiler ignores a larger number.

PyTorch's `C10_LAUNCH_BOUNDS_*` are reported where they fall back to 256 threads, and where they still overfill the SM.
With no target known, only what fails on every GPU is reported. A template is judged at the launch that fixes its
arguments.

The fix lowers the bound to what fits. It is unsafe, since it changes the registers that the kernel gets.""",
    bad="__global__ void __launch_bounds__(512, 4) step(float* v) { v[threadIdx.x] += 1; }\n",
    good="__global__ void __launch_bounds__(512, 3) step(float* v) { v[threadIdx.x] += 1; }\n",
    flags=("--arch", "sm_86"),
)


class _Fault(NamedTuple):
    bounds: Bounds
    problem: Literal["block", "waves", "threads", "blocks"]
    """What is too large: one block, the waves of a SIMD, or the threads or the blocks of an SM."""
    allowed: int


def _fault(bounds: Bounds | None, limits: Limits) -> _Fault | None:
    if bounds is None:
        return None
    threads, blocks = bounds.refused_threads or bounds.threads, bounds.blocks
    if threads and threads > MAX_THREADS_PER_BLOCK:
        return _Fault(bounds, "block", MAX_THREADS_PER_BLOCK)
    if limits.waves_per_simd:
        return _Fault(bounds, "waves", limits.waves_per_simd) if blocks and blocks > limits.waves_per_simd else None
    if threads and blocks and round_up(threads, WARP) * blocks > limits.threads_per_sm:
        return _Fault(bounds, "threads", limits.threads_per_sm)
    return _Fault(bounds, "blocks", limits.blocks_per_sm) if blocks and blocks > limits.blocks_per_sm else None


def _judge(cx: Context, kernel: Kernel) -> tuple[_Fault, Failure] | None:
    return failure(cx.project, cx.unit.source, lambda limits: _fault(bounds_of(cx.project, *kernel), limits))


def _message(fault: _Fault, failed: Failure) -> str:
    threads, blocks, _, _, refused = fault.bounds
    if refused:
        return f"a bound of {refused} threads; the limit is {fault.allowed}, so PyTorch's macro silently uses {threads}"
    if fault.problem == "block":
        return (
            f"a bound of {threads} threads per block; the limit is {fault.allowed} {failed.where}, so it cannot be met"
        )
    if fault.problem == "waves":
        meaning = "which is what the second argument counts on AMD"
        limit = f"the limit is {fault.allowed} {failed.where}"
        return f"a bound of {blocks} waves per SIMD, {meaning}; {limit}, so the compiler ignores it"
    if fault.problem == "blocks":
        return f"a bound of {blocks} blocks per SM; the limit is {fault.allowed} {failed.where}, so ptxas ignores it"
    assert threads and blocks
    whole = round_up(threads, WARP)
    used = f"{whole * blocks} threads per SM ({blocks} blocks of {threads}{', in whole warps' * (whole != threads)})"
    return f"a bound of {used}; the limit is {fault.allowed} {failed.where}, so ptxas ignores it"


def _fix(cx: Context, fault: _Fault, failed: Failure) -> tuple[Proposal, ...]:
    bounds = fault.bounds
    if fault.problem == "block":
        written, value, what = bounds.threads_written, MAX_THREADS_PER_BLOCK, "threads"
    else:
        every = [limits for target in cx.project.all_targets(cx.unit.source.path) if (limits := limits_for(target))]
        size = round_up(bounds.threads or WARP, WARP)
        written, what = bounds.blocks_written, "waves" if fault.problem == "waves" else "blocks"
        value = min(
            limits.waves_per_simd or min(limits.threads_per_sm // size, limits.blocks_per_sm)
            for limits in every or [failed.limits]
        )
    place = unit_of(written).spelled(written) if written else None
    own = place if place and place.anchor is cx.unit.anchor else None
    return replace(f"Lower the bound to {value} {what}", False, own, str(value))


def _at_kernel(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    if function.bounds and (found := _judge(cx, Kernel(function))):
        yield Alarm(RULE, function.place(function.bounds), _message(*found), fixes=_fix(cx, *found))


def _at_launches(cx: Context) -> Iterator[Alarm]:
    for launch in launches(cx):
        kernel = kernel_of(cx, launch)
        if kernel and kernel.bindings and (bounds := kernel.function.bounds):
            found = _judge(cx, kernel)
            if found and not _judge(cx, Kernel(kernel.function)) and can_run(cx, launch.node):
                note = Note(kernel.function.place(bounds), "the bounds")
                message = f"these template arguments give `{kernel.function.name}` {_message(*found)}"
                yield Alarm(RULE, cx.unit.place(launch.node), message, (note,))


CHECKS = (
    Check((RULE,), frozenset(known.BOUNDS), _at_kernel, heads=True),
    Check((RULE,), LAUNCH_WORDS, _at_launches, launcher_names),
)
