"""Code that touches memory, and that no run came to, though other inputs or another block may."""

from collections.abc import Iterator, Sequence

from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.structure import guards_work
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
            if guards_work(condition, way):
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
