"""Extents in bare parentheses, which C++ reads as the comma operator."""

from collections.abc import Iterator

from cuda_lsp.lints.stability import is_write
from cuda_lsp.sema import inference
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import DIM3
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Binary, Expr
from cuda_lsp.syntax.patterns import regex

_MAY_HOLD = regex(r"(?:[=(,]|<<<)\s*\(")
"""The parenthesis around a comma operator follows one of these."""


def _is_comma(expr: Expr) -> bool:
    return isinstance(expr, Binary) and expr.operator == ","


def _operands(comma: Binary) -> list[Expr]:
    sides = comma.left, comma.right
    return [x for side in sides for x in (_operands(side) if isinstance(side, Binary) and _is_comma(side) else [side])]


def _becomes_dim3(cx: Context, comma: Binary) -> bool:
    parent = comma.parent
    if type(parent) is nodes.Construct and parent.type is None and len(parent.items) == 1:
        parent = parent.parent
    match parent:
        case nodes.Var():
            return inference.variable_type(cx, parent) == DIM3
        case nodes.Assign(operator="="):
            return parent.value is comma and inference.type_of(cx, parent.target) == DIM3
        case nodes.KernelCall():
            return comma in parent.configuration[:2]
    return False


def _is_meant(cx: Context, operand: Expr) -> bool:
    """Whether an operand is there for its effect, or is no extent at all."""
    found = inference.type_of(cx, operand)
    return is_write(operand) or (found is not None and found.kind in ("void", "vector", "pointer", "record"))


def commas_as_extents(cx: Context) -> Iterator[tuple[Binary, Expr]]:
    """Yields each with its last operand, which is the only one that counts."""
    for comma in cx.function.find(Binary) if _MAY_HOLD.search(cx.function.text) else ():
        if not _is_comma(comma) or not _becomes_dim3(cx, comma) or len(operands := _operands(comma)) > 3:
            continue
        if not any(_is_meant(cx, each) for each in operands) and any(number(cx, each) != 1 for each in operands):
            yield comma, operands[-1]
