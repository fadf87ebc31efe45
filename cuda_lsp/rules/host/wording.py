"""What the rules on host code say alike."""

from typing import NamedTuple

from cuda_lsp.api.standard import NULLS
from cuda_lsp.detect.host.footprints import Footprints
from cuda_lsp.detect.host.history import Step, Use
from cuda_lsp.detect.host.recorder import stream_argument
from cuda_lsp.execute.values import Site
from cuda_lsp.fixes.proposals import Proposal
from cuda_lsp.rules.rule import Rule
from cuda_lsp.syntax.nodes import Expr, Node, without_casts


class Fault(NamedTuple):
    rule: Rule
    at: Site
    here: str
    """What is said of `at`, where the finding is shown at a call that leads to it."""
    message: str
    others: tuple[tuple[Site, str], ...] = ()
    """The fault's other end comes first."""
    fixes: tuple[Proposal, ...] = ()


def shown(step: Step, node: Node) -> str:
    return step.site.unit.show(without_casts(node) if isinstance(node, Expr) else node)


def pointer(use: Use) -> str:
    """The pointer of a use, named as the function that is being checked knows it."""
    is_own = use.is_direct and (use.step.site.frame.call is None or "[" in use.buffer.name)
    return f"`{shown(use.step, use.node) if use.node and is_own else use.buffer.name}`"


def actor(footprints: Footprints, step: Step) -> str:
    if step.launch:
        kernel = footprints.kernel(step)
        return f"the kernel `{kernel.name}`" if kernel else "a kernel"
    return f"`{step.name}`" if step.kind != "access" and step.name else "the host"


def stream_of(step: Step) -> str:
    written = stream_argument(step)
    text = shown(step, written) if written else "0"
    return "the default stream" if text in NULLS else f"`{text}`"


def is_next_round(earlier: Step, later: Step) -> bool:
    """Whether the later step does not come after the earlier one in the text."""
    for one, other in zip(earlier.site.chain(), later.site.chain(), strict=False):
        if one.node is not other.node:
            return other.node.end <= one.node.start and one.unit is other.unit
    return True
