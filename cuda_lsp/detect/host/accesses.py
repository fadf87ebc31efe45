"""Device memory that the host reads or writes."""

from collections.abc import Iterator

from cuda_lsp.detect.host.pointees import Misuse, misuses
from cuda_lsp.execute.host import HostTrace
from cuda_lsp.execute.host.origins import Origin


class HostAccess(Misuse):
    pass


def host_accesses(trace: HostTrace) -> Iterator[HostAccess]:
    """A function for both sides names a `__device__` variable for the device's sake, so that does not count."""
    for step in trace.steps:
        if step.kind == "access" or (step.routine and step.routine.library in ("libc", "std")):
            operands = (operand for operand in step.operands if operand.mode in ("read", "write", "update"))
            for found in (found for operand in operands for found in misuses(step, operand, _is_on_device)):
                if found.origin.space == "device" or step.site.frame.function.space == "host":
                    yield HostAccess(*found)


def _is_on_device(origin: Origin) -> bool:
    return origin.space in ("device", "symbol")
