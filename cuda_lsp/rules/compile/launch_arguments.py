"""Launches that cannot compile: the wrong number of arguments, or a stream in the place of the shared bytes."""

from collections.abc import Iterator

from cuda_lsp.fixes.proposals import Proposal, replace, swap
from cuda_lsp.lints.compile.launch_arguments import argument_counts, has_stream_as_bytes, is_stream, refusing_kernels
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.lexer import CHEVRONS
from cuda_lsp.syntax.nodes import Expr, KernelCall

_EXAMPLE = """\
__global__ void scale(float* v, int n) {{
  if (threadIdx.x < n) v[threadIdx.x] *= 2;
}}

cudaError_t run(float* v, int n, cudaStream_t stream) {{
  scale<<<1, 256, {}>>>({});
  return cudaGetLastError();
}}
"""
_GOOD = _EXAMPLE.format("0, stream", "v, n")

COUNT = Rule(
    "kernel-argument-count",
    "error",
    "A kernel that is launched with too few or too many arguments.",
    """\
The launch does not compile. Default arguments, parameter packs and overloads are taken into account, including those in
any header of the project. A launch is left alone if a macro that cannot be seen may stand for several arguments.""",
    _EXAMPLE.format("0, stream", "v"),
    _GOOD,
)
STREAM = Rule(
    "stream-as-shared-bytes",
    "error",
    "A stream in the third place of `<<<...>>>`, where the bytes of shared memory belong.",
    """\
The order is grid, block, bytes of dynamic shared memory, stream. The launch does not compile.

The fix puts `0` before the stream, or swaps the last two. It is unsafe, since the kernel may need shared memory.""",
    _EXAMPLE.format("stream", "v, n"),
    _GOOD,
)


def _wrong_count(cx: Context, launch: KernelCall) -> Iterator[Alarm]:
    if not (kernels := refusing_kernels(cx, launch)):
        return
    name, count = kernels[0].name, len(launch.arguments)
    counts = sorted({number for each in kernels for number in argument_counts(each) or ()})
    wanted = " or ".join(map(str, counts)) + (" argument" if counts == [1] else " arguments")
    message = f"`{name}` takes {wanted}, but this launch passes {count}"
    notes = tuple(Note(each.name_place, f"`{name}` is declared here") for each in kernels[:3])
    yield Alarm(COUNT, cx.unit.place(launch), message, notes)


def _stream_fixes(cx: Context, stream: Expr, last: Expr | None) -> tuple[Proposal, ...]:
    place = cx.unit.spelled(stream)
    if place is None or cx.unit.from_macro(stream):
        return ()
    if last is None:
        return replace("Pass 0 bytes of shared memory", False, place, f"0, {place.text}")
    return () if is_stream(cx, last) else swap("Swap the stream and the shared bytes", place, cx.unit.spelled(last))


def _misplaced_stream(cx: Context, launch: KernelCall) -> Iterator[Alarm]:
    given = launch.configuration
    if has_stream_as_bytes(cx, launch):
        message = (
            f"`{cx.unit.show(given[2])}` is a stream, but the third place is for the bytes of shared memory; "
            "the stream comes fourth"
        )
        fixes = _stream_fixes(cx, given[2], given[3] if len(given) == 4 else None)
        yield Alarm(STREAM, cx.unit.place(given[2]), message, fixes=fixes)


def _check(cx: Context) -> Iterator[Alarm]:
    for launch in cx.function.kernel_calls:
        yield from _wrong_count(cx, launch)
        yield from _misplaced_stream(cx, launch)


CHECK = Check((COUNT, STREAM), frozenset([CHEVRONS]), _check)
