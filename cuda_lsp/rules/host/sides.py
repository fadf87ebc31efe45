"""Memory that is used from the side that cannot reach it."""

from collections.abc import Iterator

from cuda_lsp.detect.host.accesses import host_accesses
from cuda_lsp.detect.host.kernel_pointers import host_pointers
from cuda_lsp.execute.footprints import Footprints
from cuda_lsp.execute.host import HostTrace
from cuda_lsp.rules.host.memory_manuals import HOST_ACCESS, HOST_POINTER
from cuda_lsp.rules.host.wording import Fault, actor, helper_of, misuse, reported, subject
from cuda_lsp.rules.memory.wording import describe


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
