"""Changes that the editor offers where nothing is wrong."""

from cuda_lsp.findings import Fix
from cuda_lsp.fixes.verbose_assert import with_values
from cuda_lsp.lints.asserts import assertions
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import functions
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.limits import LimitExceeded


def assists(project: Project, path: str, start: int, end: int) -> list[Fix]:
    """Returns the rewrites for a selection. An assert that has a message is offered one that prints its values."""
    source = project.source(path)
    try:
        piece = source.piece_at(start) if source else None
    except LimitExceeded:
        return []
    found = []
    for function in functions(project, piece) if piece else ():
        cx = Context(project, function)
        for assertion in assertions(cx):
            place = function.place(assertion.call)
            if assertion.message and place.start <= end and start <= place.end:
                found.append(with_values(cx, assertion))
    return [proposal.as_fix() for proposal in found if proposal]
