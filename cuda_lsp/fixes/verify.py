"""What every proposal must pass before a finding carries it. It looks at the edits, and knows nothing of the rule.

This is the part of the gate that needs no second check, and so it also holds for what a plain report shows.
"""

from cuda_lsp.fixes.names import paths_in, resolves, statement_resolves, support_of
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.fixes.reread import is_one_statement, keeps_structure
from cuda_lsp.fixes.sides import suits_both_sides
from cuda_lsp.fixes.spots import spots
from cuda_lsp.fixes.support import can_take
from cuda_lsp.fixes.wrapping import keeps_the_call
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Directive, Place

_WRAPPING = regex(r"(?s)([\w:]+)\((.+)\)")


def is_admitted(project: Project, proposal: Proposal) -> bool:
    """Any fix must suit both sides and leave a wrapped call as it was. A safe one must be proved too."""
    edits = tuple([edit for edit in proposal.replacements if edit.place.anchor is not edit.place.anchor.source.top])
    is_sound = all(suits_both_sides(project, edit) and _wraps_soundly(project, edit, edits) for edit in edits)
    return is_sound and (not proposal.safe or is_proved(project, proposal))


def _wraps_soundly(project: Project, edit: Replacement, edits: tuple[Replacement, ...]) -> bool:
    place, wrapping = edit.place, _WRAPPING.fullmatch(edit.text)
    if not wrapping or wrapping[2] != place.text or wrapping[1] not in project.macro_names(place.anchor.source):
        return True
    return keeps_the_call(project, place, wrapping[1], place.text) and is_one_statement(project, edits, edit)


@query
def is_proved(project: Project, proposal: Proposal) -> bool:
    """Whether the new program has the structure that the fix intends, and all its new names resolve."""
    support = [edit for edit in proposal.replacements if edit.place.anchor is edit.place.anchor.source.top]
    edits = tuple([edit for edit in proposal.replacements if edit not in support])
    if not keeps_structure(project, edits, proposal.adds) or not all(can_take(project, edit) for edit in support):
        return False
    return all(_names_resolve(project, proposal, edit) for edit in edits if not _is_in_a_string(edit.place))


def _is_in_a_string(place: Place) -> bool:
    return place.first < place.last and place.code.isspace()


def _names_resolve(project: Project, proposal: Proposal, edit: Replacement) -> bool:
    place, text = edit
    if proposal.adds and proposal.adds.statement.removesuffix(";") not in text:
        return True  # It writes only braces.
    support, found = support_of(proposal.replacements), spots(project, place)
    written = paths_in(text) - paths_in(place.text)
    macro = place.anchor.macro if isinstance(place.anchor, Directive) else None
    if found is None or (macro and not (words(text) - words(place.text)).isdisjoint(macro.parameters or ())):
        return False
    if proposal.adds:
        return all(
            statement_resolves(project, spot, proposal.adds.statement, support, proposal.reads) for spot in found
        )
    return all(resolves(project, spot, path, support, proposal.reads) for spot in found for path in sorted(written))
