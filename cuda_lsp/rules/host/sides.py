"""Memory that is used from the side that cannot reach it."""

from collections.abc import Iterator

from cuda_lsp.detect.host.accesses import host_accesses
from cuda_lsp.detect.host.kernel_pointers import host_pointers
from cuda_lsp.execute.footprints import Footprints
from cuda_lsp.execute.host import HostTrace
from cuda_lsp.rules.host.wording import Fault, actor, helper_of, misuse, reported, subject
from cuda_lsp.rules.memory.wording import describe, example
from cuda_lsp.rules.rule import Rule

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

Taking an address, and `sizeof`, are no access. Nor is the use of a `thrust::device_ptr`, or a function with a
directive of OpenACC or of `omp target`.

The function is run, so pointers are followed through casts, aliases, members, arrays, helpers, containers,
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


def used_on_the_host(trace: HostTrace, footprints: Footprints) -> Iterator[Fault]:
    for found in reported(host_accesses(trace)):
        use, is_symbol = found.use, found.origin.space == "symbol"
        if function := helper_of(found) or (use.step.kind == "call" and use.step.name):
            action = f"`{function}` runs on the host and uses"
        else:
            action = f"the host {'reads' if use.mode == 'read' else 'writes'}{' through' * (not is_symbol)}"
        if is_symbol:
            outcome = "it gets a copy that the GPU never sees, so use `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`"
        else:
            outcome = "this crashes, so use `cudaMemcpy` or managed memory"
        message = f"{action} {subject(found)}, which is {describe(found.origin)}; {outcome}"
        yield misuse(HOST_ACCESS, found, "used on the host here", message)


def used_in_kernels(trace: HostTrace, footprints: Footprints) -> Iterator[Fault]:
    for found in reported(host_pointers(trace, footprints)):
        message = (
            f"{subject(found)} is {describe(found.origin)}, and {actor(footprints, found.use.step)} uses it; "
            "only systems with HMM or ATS allow that, so pass device, managed or pinned memory"
        )
        yield misuse(HOST_POINTER, found, "the kernel uses it here", message)
