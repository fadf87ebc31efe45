"""The idioms in which only some threads come to a barrier or a warp's operation."""

from functools import partial

from cuda_lsp.api import guesses
from cuda_lsp.detect.kernel.divergence import Divergence
from cuda_lsp.detect.kernel.masks import WrongMask
from cuda_lsp.execute import lanes
from cuda_lsp.execute.lanes import np
from cuda_lsp.execute.trace import Barrier, Unseen, WarpOperation
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import parts_of
from cuda_lsp.syntax import nodes


def is_paired(found: Divergence) -> bool:
    rejoin, warp = found.rejoin, found.witness.trace.warp
    is_mixed = np.isin(np.flatnonzero(rejoin.mask) // warp, np.flatnonzero(rejoin.barrier.mask) // warp).any()
    return found.skipping is not None and not is_mixed and all(map(partial(_have_waited_alike, found), found.moments))


def _have_waited_alike(found: Divergence, until: int) -> bool:
    one, other = lanes.first(found.rejoin.barrier.mask), lanes.first(found.rejoin.mask)
    lead = 0
    for event in found.witness.trace.events[:until]:
        if type(event) is Barrier:
            lead += int(event.mask[one]) - int(event.mask[other])
        elif type(event) is Unseen and event.waits and event.mask[other] and not event.mask[one]:
            return True
    return lead == 0


def is_padded(found: Divergence) -> bool:
    """Only a bound that comes from data needs this. The run works any other out."""
    test = found.condition
    if found.skipping is not None or not test.node.enclosing(nodes.Loop):
        return False
    cx = Context(found.witness.run.project, test.unit)
    bounds = (node.right for node in test.node.find(nodes.Binary) if node.operator in ("<", ">="))
    return any(_rounds(part) for bound in bounds for part in parts_of(cx, bound))


def _rounds(part: nodes.Node) -> bool:
    """`round_up(n, 32)`, `(n + 31) / 32 * 32` or `(n + 31) & ~31`."""
    if not isinstance(part, nodes.Binary):
        return isinstance(part, nodes.Call) and guesses.ROUNDS_TO_A_MULTIPLE.search(part.name) is not None
    inner = {getattr(node, "operator", "") for node in part.walk()}
    return (part.operator == "*" and "/" in inner) or (part.operator == "&" and "~" in inner)


def calls_elsewhere(found: WrongMask) -> bool:
    """From sm_70 on, the two sides of a branch may each make the call."""
    others = (event.mask for event in found.witness.trace.events if type(event) is WarpOperation)
    return found.absent is not None and any(
        lanes.count(mask & found.absent) and not lanes.count(mask & found.operation.mask) for mask in others
    )
