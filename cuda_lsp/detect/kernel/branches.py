"""Code that touches memory, and that no run came to, though other inputs or another block may."""

from collections.abc import Iterator, Sequence

from cuda_lsp.api import device
from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.values import Site
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import parts_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Node


def untaken(project: Project, runs: Sequence[Run]) -> Iterator[Gap]:
    traces = [(run, trace) for run in runs for trace in run.traces]
    taken = set[tuple[Node, int]]().union(*(trace.taken for _, trace in traces))
    for run, trace in traces:
        for (condition, way), (frame, is_sampled) in trace.passed.items():
            if (condition, way) in taken:
                continue
            site = Site(condition, frame)
            if not is_sampled and (run.is_whole or not _picks_a_block(project, site)):
                continue
            if any(_touches_memory(node) for part in _guarded(condition, way) for node in part.walk()):
                yield Gap(
                    site,
                    "branch",
                    f"no {'sample of the inputs' if is_sampled else 'block that was run'} {_way(site, way)}",
                )


def _way(test: Site, way: int) -> str:
    if isinstance(test.node.parent, nodes.Switch):
        return f"takes every case of the `switch` on `{test.text}`"
    return f"makes `{test.text}` {'false' if way else 'true'}, so the code on that side was not run"


def _picks_a_block(project: Project, test: Site) -> bool:
    """Whether a block in the middle of the grid may go another way than the first and the last."""
    if not isinstance(test.node, nodes.Expr):
        return False
    is_exact = isinstance(test.node.parent, nodes.Switch) or any(
        node.operator in ("==", "!=", "%", "&") for node in test.node.find(nodes.Binary)
    )
    parts = parts_of(Context(project, test.unit), test.node) if is_exact else ()
    return any(isinstance(part, nodes.Name) and part.text == "blockIdx" for part in parts)


def _guarded(condition: Node, way: int) -> Sequence[Node]:
    """The code that runs only on one way of a branch."""
    owner = condition.parent
    if isinstance(owner, nodes.Loop):
        return () if way else (owner.body,)
    if isinstance(owner, nodes.Switch):
        return [kid for kid in owner.body.kids if isinstance(kid, nodes.Case)][way : way + 1]
    if not isinstance(owner, (nodes.If, nodes.Choice)):
        return ()
    own, other = (owner.otherwise, owner.then) if way else (owner.then, owner.otherwise)
    if other is None or owner.parent is None or not any(other.find(nodes.Jump)):
        return (own,) if own else ()
    return [*filter(None, [own]), *(later for later in owner.parent.kids if later.start >= owner.end)]


def _touches_memory(node: Node) -> bool:
    if isinstance(node, nodes.Call):
        return not device.PURE.fullmatch(node.name)
    if isinstance(node, nodes.Name):
        return node.var is not None and "__shared__" in node.var.qualifiers
    is_dereference = isinstance(node, nodes.Unary) and node.operator == "*"
    return (
        is_dereference or isinstance(node, (nodes.Index, nodes.Opaque)) or (type(node) is nodes.Member and node.arrow)
    )
