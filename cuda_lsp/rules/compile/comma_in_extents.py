"""Extents in bare parentheses, which C++ reads as the comma operator."""

from collections.abc import Iterator

from cuda_lsp.api.type_names import DIMENSIONS
from cuda_lsp.fixes.proposals import Proposal, insertion
from cuda_lsp.lints.compile.commas import commas_as_extents
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.lexer import CHEVRONS
from cuda_lsp.syntax.nodes import Binary

_EXAMPLE = """\
__global__ void clear(float* tile) {{ tile[threadIdx.y * 16 + threadIdx.x] = 0; }}

cudaError_t run(float* tile) {{
  dim3 block = {}(16, 16);
  clear<<<1, block>>>(tile);
  return cudaGetLastError();
}}
"""
RULE = Rule(
    "comma-in-extents",
    "warning",
    "Extents in bare parentheses, as in `dim3 block = (16, 16)`, of which only the last is used.",
    """\
`(16, 16)` is the comma operator, and its value is 16. The code compiles, and the block has 16 threads in a row in place
of 16 x 16. The same goes for an assignment to a `dim3`, and for the grid or the block in `<<<...>>>`.

Left alone: extents that are all 1, and a comma whose left side assigns or is cast to `void`. The fix writes `dim3`
before the parenthesis. It is unsafe, since the launch changes its shape.""",
    _EXAMPLE.format(""),
    _EXAMPLE.format("dim3"),
)


def _fixes(cx: Context, comma: Binary) -> tuple[Proposal, ...]:
    place = cx.unit.spelled(comma)
    if place is None or not place.path or cx.unit.from_macro(comma):
        return ()
    before, after = place.anchor.code[: place.first].rstrip(), place.anchor.code[place.last :].lstrip()
    if not (before.endswith("(") and after.startswith(")")):
        return ()
    edit = insertion(place.anchor, place.anchor.start + len(before) - 1, DIMENSIONS)
    return (Proposal(f"Make it a {DIMENSIONS}", False, (edit,)),)


def _check(cx: Context) -> Iterator[Alarm]:
    for comma, last in commas_as_extents(cx):
        shown = cx.unit.show(comma)
        message = (
            f"`({shown})` is the comma operator, so the extents are ({cx.unit.show(last)}, 1, 1); "
            f"write `{DIMENSIONS}({shown})`"
        )
        yield Alarm(RULE, cx.unit.place(comma), message, fixes=_fixes(cx, comma))


CHECK = Check((RULE,), frozenset([DIMENSIONS, CHEVRONS]), _check)
