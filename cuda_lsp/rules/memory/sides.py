"""Memory that is used from the side that cannot reach it."""

from collections.abc import Sequence

from cuda_lsp.api.runtime import PAGEABLE_ACCESS
from cuda_lsp.lints.memory.api import REGISTRATIONS
from cuda_lsp.lints.memory.modes import follows_offload_pragma, has_offload_pragma
from cuda_lsp.lints.memory.origins import Origin, space_of
from cuda_lsp.lints.memory.pointer_uses import PointerUse
from cuda_lsp.project.project import mentions
from cuda_lsp.rules.check import Alarm
from cuda_lsp.rules.memory.wording import describe, example, notes_for, subject
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Assign, Call, Unary, Var

_ALLOCATE = "float* d;\ncudaMalloc(&d, n * sizeof(float));\n"
_KERNEL = "__global__ void twice(float* v) { v[threadIdx.x] *= 2; }\n\n"
_LAUNCH = "twice<<<1, 32>>>(v);\nif (cudaGetLastError() != cudaSuccess) abort();\ncudaDeviceSynchronize();"

HOST_ACCESS = Rule(
    "host-access-to-device-memory",
    "error",
    "The host reads or writes through a device pointer, or uses a `__device__` or `__constant__` variable.",
    """\
The host cannot reach what `cudaMalloc` gives it: `d[0]`, `*d`, `d->x`, `memcpy` and `memset` crash. A `__device__` or
`__constant__` variable is worse, for the host uses a copy of its own that the GPU never sees. Copy with `cudaMemcpy`,
`cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`, or use managed memory.

Taking an address, and `sizeof`, are no access. Nor is the use of a `thrust::device_ptr`, or code that follows a
directive with which OpenACC or OpenMP moves it to the device.

Pointers are followed through casts, arithmetic, aliases, struct members, arrays of pointers, check macros, containers,
Thrust's raw pointers and allocation wrappers, with the runtime API and the driver API alike. A pointer at file scope,
or a class's member, counts where every store to it agrees. A function that uses its parameter is reported at the call,
unless a mode decides whether it does. Where paths disagree about a pointer, nothing is reported. Nor is it for memory
from a pool that the call names, which may be on the host.""",
    example(_ALLOCATE + "d[0] = 0;"),
    example(_ALLOCATE + "cudaMemset(d, 0, sizeof(float));"),
)
HOST_POINTER = Rule(
    "host-pointer-in-kernel",
    "error",
    "Pageable host memory, passed to a kernel that uses it.",
    """\
A kernel cannot reach the stack, a `std::vector`, or what `malloc` and `new` give, unless the system has HMM or ATS.
Anywhere else it stops with an illegal address, and every later CUDA call fails.

Pinned, registered and managed memory are fine. So is a pointer that the kernel never reads or writes through, and any
pointer in a file that asks the device whether it has pageable memory access. Pointers are followed as for
`host-access-to-device-memory`; one that goes through a launcher function is reported at the call.""",
    example("float v[32] = {};\n" + _LAUNCH, _KERNEL),
    example("float* v;\ncudaMallocManaged(&v, 32 * sizeof(float));\n" + _LAUNCH, _KERNEL),
)


def _verb(use: PointerUse) -> str:
    parent = use.node.parent
    is_target = isinstance(parent, Assign) and parent.target is use.node
    return "writes" if is_target or (isinstance(parent, Unary) and parent.operator in ("++", "--")) else "reads"


def _is_known_at_compile_time(origin: Origin) -> bool:
    """Whether a variable is a constant, so that the host's copy has the right value."""
    var = origin.node
    return isinstance(var, Var) and var.type is not None and (var.type.const or "constexpr" in var.qualifiers)


def host_access(cx: Context, use: PointerUse) -> Alarm | None:
    space, origin = space_of(use.origins), use.origins[0]
    if space not in ("device", "symbol") or _is_known_at_compile_time(origin):
        return None
    place = cx.unit.place(use.node)
    if has_offload_pragma(cx.function) or follows_offload_pragma(place):
        return None
    if isinstance(use.node, Call):
        action = f"`{use.node.name}` runs on the host and uses {subject(cx, use)}"
    else:
        action = f"the host {_verb(use)} {'through ' * (space == 'device')}{subject(cx, use)}"
    if space == "device":
        outcome = "this crashes, so use `cudaMemcpy` or managed memory"
    else:
        outcome = "it gets a copy that the GPU never sees, so use `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`"
    message = f"{action}, which is {describe(origin)}; {outcome}"
    return Alarm(HOST_ACCESS, place, message, notes_for(use, "used on the host here"))


def may_be_registered(cx: Context, origins: tuple[Origin, ...], uses: Sequence[PointerUse]) -> bool:
    """Whether `cudaHostRegister` may have pinned some pageable memory after it was allocated."""
    allocations = {(origin.node, origin.calls) for origin in origins}
    registered = [use for use in uses if use.kind == "register"]
    if any((origin.node, origin.calls) in allocations for use in registered for origin in use.origins):
        return True
    followed = {use.node for use in registered}
    if any(call.name in REGISTRATIONS and call not in followed for call in cx.function.calls):
        return True
    files = {origin.unit.source for origin in origins if origin.unit is not cx.unit or origin.nonlocals}
    return any(mentions(cx.project, file, word) for file in files for word in REGISTRATIONS)


def host_pointer(cx: Context, use: PointerUse, uses: Sequence[PointerUse]) -> Alarm | None:
    if space_of(use.origins) != "host" or may_be_registered(cx, use.origins, uses):
        return None
    if any(mentions(cx.project, cx.unit.source, word) for word in PAGEABLE_ACCESS):
        return None
    message = (
        f"{subject(cx, use)} is {describe(use.origins[0])}, and the kernel `{use.detail}` uses it; "
        "only systems with HMM or ATS allow that, so pass device, managed or pinned memory"
    )
    return Alarm(HOST_POINTER, cx.unit.place(use.node), message, notes_for(use, "the kernel uses it here"))
