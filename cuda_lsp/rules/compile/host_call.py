"""Calls of host functions in device code."""

from collections.abc import Iterator

from cuda_lsp.api import compiler
from cuda_lsp.fixes.proposals import Proposal, insertion
from cuda_lsp.lints.compile.host_calls import host_names
from cuda_lsp.lints.device_code import suits_the_device
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.units import Function

_EXAMPLE = """\
{}float square(float x) {{ return x * x; }}

__global__ void squares(float* v) {{ v[threadIdx.x] = square(v[threadIdx.x]); }}
"""
RULE = Rule(
    "host-call-on-device",
    "error",
    "A host function that is called in a kernel or a `__device__` function.",
    """\
The call does not compile. It is reported for the project's own functions that have no `__device__`, for calls of the
runtime and of the C library that exist only on the host, such as `cudaMemcpy` and `rand`, and for `std::cout`. From a
`__device__` function, only the functions of the same file are looked at.

Left alone: `constexpr` functions, methods, a function with a macro in its head, a name that has a device overload
anywhere in the project's headers, and calls under `#if` or `if constexpr`. So are the functions of a project that gives
NVRTC `-default-device`.

The fix marks the function `__host__ __device__`. It is offered where the body names nothing that only the host has, and
is unsafe, since a call of the host's may be what was meant.""",
    _EXAMPLE.format(""),
    _EXAMPLE.format("__host__ __device__ "),
)


def _fixes(cx: Context, declared: list[Function]) -> tuple[Proposal, ...]:
    """Marks the function for the device, if its only declaration is a definition in this file."""
    function, piece = declared[0], declared[0].piece
    if len(declared) > 1 or piece is None or not function.defined or function.source is not cx.unit.source:
        return ()
    if function.name == "main" or not suits_the_device(Context(cx.project, function)):
        return ()
    first = piece.head.template[1] if piece.head.template else piece.head.start
    leading = piece.code[first : piece.head.at]
    marks = "__device__ " if "__host__" in leading else "__host__ __device__ "
    edit = insertion(piece, piece.start + piece.head.at - len(leading.lstrip()), marks)
    return (Proposal(f"Mark `{function.name}` for the device too", False, (edit,)),)


def _check(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    where = f"the kernel `{function.name}`" if function.space == "kernel" else f"`{function.name}`, a device function,"
    for name, declared in host_names(cx):
        if name.text in compiler.HOST_STREAMS and not declared:
            message = f"`{name.qualified}` exists only on the host, so {where} cannot use it; use `printf`"
        else:
            message = f"`{name.text}` is a host function, which {where} cannot call"
        notes = tuple(Note(each.name_place, "it is declared here, without `__device__`") for each in declared[:1])
        yield Alarm(RULE, cx.unit.place(name), message, notes, _fixes(cx, declared) if declared else ())


CHECK = Check((RULE,), frozenset(["__global__", "__device__"]), _check)
