"""Words the uses from the wrong side that only a run shows."""

from collections.abc import Iterator

from cuda_lsp.detect.host import strays
from cuda_lsp.detect.host.footprints import Footprints
from cuda_lsp.detect.host.history import Use
from cuda_lsp.detect.host.order import Order
from cuda_lsp.execute.values import Site
from cuda_lsp.rules.host.wording import Fault, actor, pointer
from cuda_lsp.rules.memory.direction import DIRECTION
from cuda_lsp.rules.memory.sides import HOST_ACCESS, HOST_POINTER


def _allocation(use: Use) -> tuple[tuple[Site, str], ...]:
    return ((use.buffer.origin, "allocated here"),) if use.buffer.origin else ()


def host_accesses(order: Order, footprints: Footprints) -> Iterator[Fault]:
    for use in strays.host_accesses(order):
        message = (
            f"the host {'reads' if use.mode == 'read' else 'writes'} through {pointer(use)}, which is device memory; "
            "this crashes, so use `cudaMemcpy` or managed memory"
        )
        yield Fault(HOST_ACCESS, use.step.site, "used on the host here", message, _allocation(use))


def wrong_directions(order: Order, footprints: Footprints) -> Iterator[Fault]:
    for use in strays.wrong_ends(order):
        message = (
            f"the {'source' if use.mode == 'read' else 'destination'} {pointer(use)} is device memory, but "
            f"`{use.step.name}` takes it for host memory; the result of the copy is undefined"
        )
        yield Fault(DIRECTION, use.step.site, "copied here", message, _allocation(use))


def host_pointers(order: Order, footprints: Footprints) -> Iterator[Fault]:
    for use, access in strays.host_pointers(order, footprints):
        message = (
            f"{pointer(use)} is pageable host memory, and {actor(footprints, use.step)} uses it; "
            "only systems with HMM or ATS allow that, so pass device, managed or pinned memory"
        )
        others = (*_allocation(use), (access.site, "the kernel uses it here"))
        yield Fault(HOST_POINTER, use.step.site, "launched here", message, others)
