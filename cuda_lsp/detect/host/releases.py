"""Memory that is released by a function which does not go with its allocator."""

from collections.abc import Iterator
from functools import partial

from cuda_lsp.api import table
from cuda_lsp.api.standard import DELETES
from cuda_lsp.detect.host.pointees import Misuse, misuses
from cuda_lsp.execute.host import HostTrace
from cuda_lsp.execute.host.origins import Origin

_RELEASES = {name for row in table.ROUTINES if row.allocates and not row.scope for name in row.released_by} | {*DELETES}


class WrongRelease(Misuse):
    pass


def wrong_releases(trace: HostTrace) -> Iterator[WrongRelease]:
    for step in trace.steps:
        if step.routine and step.routine.name in _RELEASES:
            for operand in step.operands_of("released"):
                found = misuses(step, operand, partial(_refuses, step.routine.name))
                yield from (WrongRelease(*each) for each in found)


def _refuses(release: str, origin: Origin) -> bool:
    """Thrust's allocators take their memory from `cudaMalloc`."""
    return release not in origin.releases and not (origin.releases and origin.maker.startswith("thrust::"))
