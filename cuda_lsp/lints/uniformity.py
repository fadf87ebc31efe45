"""Whether a local variable differs between threads, as far as its function's own text shows.

The executor knows this for one launch. The hover asks about any launch, and must answer without running one.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

from cuda_lsp.sema import values
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.resolve import built_in_index
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Name, Node, Var

Level = Literal["grid", "block", "thread"] | None
"""The widest set of threads that agree on it. None if that is not known."""

_ORDER: tuple[Level, ...] = ("grid", "block", None, "thread")
_BUILT_IN: dict[str, Level] = {"threadIdx": "thread", "blockIdx": "block"}
_BUILT_IN |= dict.fromkeys(("blockDim", "gridDim"), "grid")


def uniformity(cx: Context, var: Var) -> Level:
    return _of_variable(cx, var, set())


def _joined(levels: Iterable[Level]) -> Level:
    return max(levels, key=_ORDER.index, default="grid")


def _of_variable(cx: Context, var: Var, seen: set[Var]) -> Level:
    if var in seen or var.kind not in ("variable", "parameter"):
        return "grid"
    seen.add(var)
    writes = cx.writes.all(var)
    is_foreign = var.kind == "parameter" and (cx.function.space != "kernel" or var not in cx.function.parameters)
    is_plain = var.type is not None and set(var.type.derived) <= {"*"} and "__shared__" not in var.qualifiers
    if writes is None or not is_plain or any(write.kind in ("address", "unknown") for write in writes):
        return None
    sources = (part for write in writes for part in _deciding(var, write.node))
    return _joined([None if is_foreign else "grid", *(_of_code(cx, part, seen) for part in sources)])


def _deciding(var: Var, write: Node) -> Iterator[Node]:
    """The value that is written, and the conditions that lie between the declaration and the write."""
    yield from filter(None, [var.init]) if write is var else [write]
    for outer in write.ancestors() if write is not var else ():
        if isinstance(outer, nodes.Loop) or not var.is_within(outer):
            is_fork = isinstance(outer, (nodes.If, nodes.Loop, nodes.Choice))
            yield from filter(None, [getattr(outer, "condition" if is_fork else "value", None)])
        if var.is_within(outer):
            return


def _of_code(cx: Context, code: Node, seen: set[Var]) -> Level:
    if isinstance(code, Name):
        if code.var:
            return _of_variable(cx, code.var, seen)
        if index := built_in_index(cx, code):
            return _BUILT_IN[index]
        return "grid" if values.number(cx, code) is not None else None
    if isinstance(code, nodes.Call):
        arguments = _joined(_of_code(cx, argument, seen) for argument in code.arguments)
        return arguments if isinstance(code.callee, Name) and code.name in ("min", "max", "abs") else None
    level = _joined(_of_code(cx, kid, seen) for kid in code.kids if isinstance(kid, Expr))
    is_load = isinstance(code, (nodes.Index, nodes.Opaque)) or getattr(code, "arrow", False)
    is_load = is_load or (isinstance(code, nodes.Unary) and code.operator == "*")
    return _joined([level, None]) if is_load else level
