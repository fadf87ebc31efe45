"""Whether a launch's grid and block were computed as each other."""

from typing import Literal

from cuda_lsp.detect.configurations import Configuration
from cuda_lsp.detect.polynomials import as_number, constant, constant_part, plus, polynomial
from cuda_lsp.execute.terms import uncast
from cuda_lsp.execute.values import Term, Value, number
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK, WARP
from cuda_lsp.lints.extent_names import Role
from cuda_lsp.sema.values import volume


def _rounding_divisor(value: Value) -> Value | None:
    """The `d` of `(n + d - 1) / d`, `(n - 1) / d + 1`, `n / d + (n % d != 0)` and `ceil(n / d)`."""
    term = uncast(value)
    if type(term) is not Term:
        return None
    operands = [uncast(operand) for operand in term.operands]
    if term.operator == "/":
        total, divisor = map(polynomial, operands)
        if size := as_number(divisor):
            return operands[1] if constant_part(total) == size - 1 > 0 else None
        padding = plus(divisor, constant(-1))
        return operands[1] if padding.items() <= total.items() else None
    quotients = [operand for operand in operands if type(operand) is Term and operand.operator == "/"]
    has_rest = any(number(other) == 1 or _has_remainder(other) for other in operands if other not in quotients)
    is_rounded = term.operator == "ceil" or (term.operator == "+" and has_rest)
    return quotients[0].operands[1] if quotients and is_rounded else None


def _has_remainder(value: Value) -> bool:
    return type(value) is Term and any(term.operator == "%" for term in value.walk())


def _is_divided_by_grid(made: Configuration) -> bool:
    pairs = zip(map(_rounding_divisor, made.launch.block), made.launch.grid, strict=True)
    return any(divisor and polynomial(divisor) == polynomial(extent) for divisor, extent in pairs)


def _is_block_size(threads: int | None) -> bool:
    return threads is not None and threads % WARP == 0 and 0 < threads <= MAX_THREADS_PER_BLOCK


def sign_of_a_swap(first: Role, second: Role, made: Configuration) -> Literal["values", "names"] | None:
    """`first` and `second` are what the names of the grid and the block say."""
    blocks = volume(made.grid)
    fits = first == "block" or second == "grid" or _is_block_size(blocks)
    if fits and second != "block" and _is_divided_by_grid(made):
        return "values"
    if (first, second) != ("block", "grid") or any(map(_rounding_divisor, made.launch.grid)):
        return None
    misnamed = not _is_block_size(blocks) and _is_block_size(volume(made.block))
    return None if misnamed or (blocks or 0) > MAX_THREADS_PER_BLOCK else "names"
