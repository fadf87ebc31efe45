"""Names that nothing declares, and that are one slip away from one of CUDA's."""

from collections.abc import Iterator

from cuda_lsp.fixes.proposals import replace
from cuda_lsp.lints.compile.misspellings import slips_in
from cuda_lsp.project.project import Project
from cuda_lsp.rules.check import Alarm, FileCheck
from cuda_lsp.rules.rule import Rule
from cuda_lsp.syntax.source import Source

_EXAMPLE = "__global__ void clear(float* v) {{ v[{}.x] = 0; }}\n"
RULE = Rule(
    "misspelt-builtin",
    "error",
    "A name that nothing declares, and that is one slip away from a built-in or a call of the runtime.",
    """\
`threadidx.x`, `__syncthread()`, `cudaMemCpy`, `__gloabl__` and `threadIdx.X` do not compile. A slip is a difference in
case, or one letter that is added, dropped, changed or swapped with the next.

The name is left alone if any header of the project holds it, or if the file mentions it anywhere but in such uses, or
if other names share its prefix, as those of a library do. The fix writes CUDA's name.
It is unsafe, since you may have meant to declare a name of your own.""",
    _EXAMPLE.format("threadidx"),
    _EXAMPLE.format("threadIdx"),
)


def _check(project: Project, source: Source) -> Iterator[Alarm]:
    for place, meant, owner in slips_in(project, source):
        written = place.code
        fault = f"`{owner}` has no member `{written}`" if owner else f"`{written}` is not declared"
        fixes = replace(f"Write `{meant}`", False, place, meant)
        yield Alarm(RULE, place, f"{fault}; did you mean `{meant}`?", fixes=fixes)


CHECK = FileCheck((RULE,), _check)
