"""The direction of a copy, and its two ends."""

from cuda_lsp.api.routine import Routine, Side
from cuda_lsp.api.runtime import COPY_KINDS
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import reaching_value
from cuda_lsp.syntax.nodes import Call, Expr, Name


def kind_of(cx: Context, row: Routine, call: Call) -> Name | None:
    """The `cudaMemcpyHostToDevice` of a copy, which may stand in a local variable."""
    kind = row.argument("kind", call.arguments)
    if isinstance(kind, Name) and kind.var:
        kind = reaching_value(cx, kind.var, kind)
    return kind if isinstance(kind, Name) and kind.text in COPY_KINDS else None


def copy_ends(cx: Context, row: Routine, call: Call) -> list[tuple[Expr, Side]]:
    """The source and the target of a copy, each with the side that the call takes it for."""
    sides = row.sides
    if row.argument("kind", call.arguments):
        kind = kind_of(cx, row, call)
        sides = COPY_KINDS[kind.text] if kind else None
    ends = row.argument("source", call.arguments), row.argument("target", call.arguments)
    return [(end, side) for end, side in zip(ends, sides or (), strict=False) if end]
