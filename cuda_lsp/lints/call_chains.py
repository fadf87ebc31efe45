"""The uses that lead to a function, a few levels up. What holds for a caller often binds the function too."""

from itertools import islice
from typing import NamedTuple

from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.calls import Use, uses_of
from cuda_lsp.syntax.nodes import Call
from cuda_lsp.syntax.units import Function

_LEVELS = 4
_MOST_USES = 40


class Chains(NamedTuple):
    uses: tuple[Use, ...]
    """The nearest first."""
    complete: bool
    """Whether no use was left out."""


@query
def chains_to(project: Project, function: Function) -> Chains:
    found: list[Use] = []
    level, seen = [function], {function}
    for _ in range(_LEVELS):
        uses = list(islice((use for callee in level for use in _uses(project, callee)), _MOST_USES + 1 - len(found)))
        found += uses
        if len(found) > _MOST_USES:
            return Chains(tuple(found), False)
        level = [
            *dict.fromkeys(use.function for use in uses if isinstance(use.node, Call) and use.function not in seen)
        ]
        seen.update(level)
    return Chains(tuple(found), not any(_uses(project, callee) for callee in level))


@query
def _uses(project: Project, function: Function) -> tuple[Use, ...]:
    if function.name in ("", "main") or function.name.startswith("operator"):
        return ()
    return tuple([use for use in islice(uses_of(project, function), _MOST_USES + 1) if isinstance(use, Use)])
