"""Which functions may launch a kernel, as far as their words tell."""

from cuda_lsp.api import known
from cuda_lsp.project.memo import summary
from cuda_lsp.project.project import Project
from cuda_lsp.project.spread import holders, visible_holders, with_macros
from cuda_lsp.syntax.lexer import CHEVRONS
from cuda_lsp.syntax.source import Source

LAUNCH_WORDS = frozenset([CHEVRONS, *known.LAUNCH_CALLS, *known.CHECKED_LAUNCH_MACROS])
"""A declaration that reaches none of these words, nor one of `launcher_names`, holds no launch."""
_LEVELS = 3


@summary
def launcher_names(project: Project, source: Source) -> frozenset[str]:
    """The visible functions that take arguments, and have a launch in their own text or in a macro that they use."""
    found = visible_holders(project, source, with_macros(project, source, LAUNCH_WORDS))
    return frozenset(holder.name for holder in found if holder.takes_arguments)


@summary
def indirect_launcher_names(project: Project, source: Source) -> frozenset[str]:
    """Those of `launcher_names`, and the file's own functions that lead to one of them in a few calls."""
    names = fresh = launcher_names(project, source)
    for _ in range(_LEVELS):
        fresh = frozenset(holder.name for holder in holders(project, source, fresh)) - names
        names |= fresh
    return names
