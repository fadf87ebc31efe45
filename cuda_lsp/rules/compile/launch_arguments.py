"""Launches that cannot compile: the wrong number of arguments, or a stream in the place of the shared bytes."""

from collections.abc import Iterator

from cuda_lsp.api import pytorch, runtime
from cuda_lsp.fixes.proposals import Proposal, replace, swap
from cuda_lsp.project.units import functions
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.compile.elsewhere import mentions_within_reach
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.lexer import CHEVRONS
from cuda_lsp.syntax.nodes import Call, Expr, KernelCall, Name, Opaque, Unary
from cuda_lsp.syntax.source import Piece
from cuda_lsp.syntax.units import Function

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


def _may_be_several(cx: Context, argument: Expr) -> bool:
    """A pack, or a macro that was not expanded, may stand for any number of arguments."""
    if isinstance(argument, Opaque) or (isinstance(argument, Unary) and argument.operator == "..."):
        return True
    name = argument.callee if isinstance(argument, Call) else argument
    if not isinstance(name, Name) or name.var or len(name.parts) > 1 or resolve.declarations(cx, name):
        return False
    return is_macro_name(name.text) or name.text in cx.project.macro_names(cx.unit.source)


def _counts(kernel: Function) -> range | None:
    """The numbers of arguments that a declaration takes; None if there is any doubt."""
    parameters, variadic = kernel.signature
    if variadic or kernel.partial or not kernel.clean or len(kernel.parameters) != len(parameters):
        return None
    if any(not var.name and var.type and is_macro_name(var.type.name.text) for var in kernel.parameters):
        return None
    if any(var.type and "()" in var.type.derived and "*" not in var.type.derived for var in kernel.parameters):
        return None  # This is how the call of a macro parses.
    return range(sum(not each.optional for each in parameters), len(parameters) + 1)


def _may_take(kernel: Function, count: int) -> bool:
    counts = _counts(kernel)
    return counts is None or count in counts


def _has_other_overload(cx: Context, name: str, count: int) -> bool:
    for anchor in mentions_within_reach(cx.project, cx.unit.source, name):
        if "__global__" in anchor.code and not isinstance(anchor, Piece):
            return True  # A macro declares it.
        declared = functions(cx.project, anchor) if isinstance(anchor, Piece) else ()
        if any(each.name == name and each.space != "host" and _may_take(each, count) for each in declared):
            return True
    return False


def _wrong_count(cx: Context, launch: KernelCall) -> Iterator[Alarm]:
    name, count = launch.kernel, len(launch.arguments)
    if not isinstance(name, Name) or name.var or cx.unit.partial or not cx.unit.clean:
        return
    declared = [found for _, found in resolve.declarations(cx, name)]
    kernels = [each for each in declared if isinstance(each, Function) and each.space == "kernel"]
    if not kernels or len(kernels) < len(declared) or any(_takes_at_a_glance(each, count) for each in kernels):
        return
    if any(_may_take(each, count) for each in kernels) or any(_may_be_several(cx, each) for each in launch.arguments):
        return
    if _has_other_overload(cx, name.text, count):
        return
    counts = sorted({number for each in kernels for number in _counts(each) or ()})
    wanted = " or ".join(map(str, counts)) + (" argument" if counts == [1] else " arguments")
    message = f"`{name.text}` takes {wanted}, but this launch passes {count}"
    notes = tuple(Note(each.name_place, f"`{name.text}` is declared here") for each in kernels[:3])
    yield Alarm(COUNT, cx.unit.place(launch), message, notes)


def _takes_at_a_glance(kernel: Function, count: int) -> bool:
    """This settles nearly every launch, without parsing the kernel."""
    return len(kernel.signature.parameters) == count


def _is_stream(cx: Context, expr: Expr) -> bool:
    if isinstance(expr, Call) and f"::{expr.name}()" in pytorch.CURRENT_STREAM:
        return True
    if isinstance(expr, Name) and not expr.var and expr.text in runtime.LEGACY_STREAMS | runtime.PER_THREAD_STREAMS:
        return True
    found = inference.type_of(cx, expr)
    return found is not None and found.simple_name in runtime.STREAM_TYPES


def _stream_fixes(cx: Context, stream: Expr, last: Expr | None) -> tuple[Proposal, ...]:
    place = cx.unit.spelled(stream)
    if place is None or cx.unit.from_macro(stream):
        return ()
    if last is None:
        return replace("Pass 0 bytes of shared memory", False, place, f"0, {place.text}")
    return () if _is_stream(cx, last) else swap("Swap the stream and the shared bytes", place, cx.unit.spelled(last))


def _misplaced_stream(cx: Context, launch: KernelCall) -> Iterator[Alarm]:
    given = launch.configuration
    if len(given) in (3, 4) and _is_stream(cx, given[2]) and not any(_may_be_several(cx, x) for x in given[:2]):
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
