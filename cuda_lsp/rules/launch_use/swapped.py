"""Launches whose grid and block stand in each other's place."""

from collections.abc import Iterator
from typing import Literal

from cuda_lsp.detect.configurations import Configuration, configurations_at
from cuda_lsp.detect.polynomials import as_number, constant, constant_part, plus, polynomial
from cuda_lsp.execute.terms import uncast
from cuda_lsp.execute.values import Term, Value, number
from cuda_lsp.fixes.proposals import swap
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK, WARP
from cuda_lsp.lints.launches import describe_kernel, launches
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import LAUNCH_WORDS, launcher_names
from cuda_lsp.sema.values import volume
from cuda_lsp.syntax.nodes import Expr
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.spacing import compact

_EXAMPLE = """\
__global__ void scale(float* v, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] *= 2;
}}

cudaError_t run(float* v, int n) {{
  int threads = 256;
  int blocks = (n + threads - 1) / threads;
  scale<<<{}>>>(v, n);
  return cudaGetLastError();
}}
"""

RULE = Rule(
    "swapped-launch-arguments",
    "warning",
    "A launch whose grid and block stand in each other's place.",
    """\
The grid comes first, and then the block. With the two swapped, a kernel that computes a flat index still passes small
tests, in blocks of a few threads. Once the input needs more than 1024 blocks, the launch is refused.

Either of two signs shows it. The block is a total divided by the grid and rounded up, and the grid has the name or the
value of a block size. Or the grid is named like a block (`threads`, `blockSize`) and the block like a grid (`blocks`,
`gridDim`), and the way that they are computed does not say otherwise.

The fix swaps them. It is unsafe, since the kernel may be written for the shape that it gets.""",
    _EXAMPLE.format("threads, blocks"),
    _EXAMPLE.format("blocks, threads"),
)

_NAMED = regex(r"(?:dim3\s*[({]\s*|\( ?\w[\w ]*\)\s*)?(?:\w+(?:\.|->|::))*?(\w+)(?:\.[xyz])?\s*(?:\(.*|[,)}].*)?")
_WORDS = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_GRID = regex(r"grid|(?:block|blk|cta|\bsm)s\b|bpg|\b(?:n|nb|num|of) ?(?:block|blk|cta)\b|block ?(?:count|num|cnt)")
_BLOCK = regex(r"thread|thrd|tpb|block|blk")


_Role = Literal["grid", "block"] | None


def _role(cx: Context, expr: Expr) -> _Role:
    """What the name of a variable, a macro or a function says that it counts."""
    place = cx.unit.spelled_here(expr)
    code = place.anchor.code[place.first : place.last] if place else cx.unit.rope.text[expr.start : expr.end]
    named = _NAMED.fullmatch(compact(code))
    words = [word.lower() for word in _WORDS.findall(named[1])] if named else []
    counted = " ".join(words[: words.index("per")] if "per" in words else words)
    return "grid" if _GRID.search(counted) else "block" if _BLOCK.search(counted) else None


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


def _evidence(first: _Role, second: _Role, made: Configuration) -> str | None:
    """`first` and `second` are what the names of the grid and the block say."""
    blocks = volume(made.grid)
    fits = first == "block" or second == "grid" or _is_block_size(blocks)
    if fits and second != "block" and _is_divided_by_grid(made):
        return "the block is a total divided by the grid and rounded up, as a number of blocks is"
    if (first, second) != ("block", "grid") or any(map(_rounding_divisor, made.launch.grid)):
        return None
    misnamed = not _is_block_size(blocks) and _is_block_size(volume(made.block))
    return None if misnamed or (blocks or 0) > MAX_THREADS_PER_BLOCK else "their names say the opposite"


def _check(cx: Context) -> Iterator[Alarm]:
    for launch in launches(cx):
        grid, block = launch.grid, launch.block
        if grid is None or block is None or (first := _role(cx, grid)) == "grid":
            continue
        signs = [_evidence(first, _role(cx, block), made) for made in configurations_at(cx, launch)]
        if signs and all(signs):
            message = (
                f"{describe_kernel(cx.function, launch)} gets `{cx.unit.show(grid)}` as its grid and "
                f"`{cx.unit.show(block)}` as its block, but {signs[0]}; "
                f"the launch is refused once that passes {MAX_THREADS_PER_BLOCK}. The grid comes first"
            )
            fixes = swap("Swap the grid and the block", cx.unit.spelled(grid), cx.unit.spelled(block))
            yield Alarm(RULE, cx.unit.place(launch.node), message, fixes=fixes)


CHECK = Check((RULE,), LAUNCH_WORDS, _check, launcher_names, deep=True)
