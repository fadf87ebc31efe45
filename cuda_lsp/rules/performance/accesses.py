"""Reports uncoalesced accesses and bank conflicts, and offers the padding that ends a conflict."""

from collections.abc import Iterator

from cuda_lsp.detect.costs.accesses import Measure, measures
from cuda_lsp.detect.kernel.candidates import identity
from cuda_lsp.detect.kernel.subjects import launched
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.rules.check import Alarm
from cuda_lsp.rules.kernel.wording import in_own_file, notes
from cuda_lsp.rules.performance import wording
from cuda_lsp.rules.performance.manuals import BANK_CONFLICT, UNCOALESCED
from cuda_lsp.rules.performance.padding import Padding, padding_for
from cuda_lsp.rules.wording import counted
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Var


def costly_accesses(cx: Context) -> Iterator[Alarm]:
    found = measures(cx, only_costly=True)
    conflicts: dict[Var | None, list[Measure]] = {}
    for each in found:
        if each.request.is_shared and each.access.buffer:
            conflicts.setdefault(each.access.buffer.var, []).append(each)
        else:
            yield _alarm(each, f"takes {wording.cost(each.request)}, since {wording.cause(each)}")
    for var, of_array in conflicts.items():
        is_ours = var is not None and unit_of(var).source is cx.unit.source
        padding = padding_for(var, of_array, launched(cx)) if var and is_ours else None
        for each in of_array:
            ends = padding is not None and identity(each.site) in padding.ends
            yield _conflict(each, _padded(var, padding) if var and padding and ends else ())


def _conflict(measure: Measure, fixes: tuple[Proposal, ...]) -> Alarm:
    ways = measure.request.ways
    article = "an" if ways in (8, 11, 18) else "a"
    said = f"has {'' if measure.is_even else 'up to '}{article} {wording.cost(measure.request)}"
    remedy = "".join(f"; to end it, {fix.title[0].lower()}{fix.title[1:]}" for fix in fixes)
    return _alarm(measure, f"{said}, since {wording.cause(measure)}{remedy}")._replace(fixes=fixes)


def _alarm(measure: Measure, said: str) -> Alarm:
    site, premises = measure.site, wording.premises(measure)
    at, noun = in_own_file(site), wording.noun(measure)
    message = f"{f'with {premises}, ' if premises else ''}a warp's {noun} of `{site.text}` {said}"
    rule = BANK_CONFLICT if measure.request.is_shared else UNCOALESCED
    return Alarm(rule, at.place, message, notes(measure.subject, at, (site, f"the {noun}")))


def _padded(var: Var, padding: Padding) -> tuple[Proposal, ...]:
    unit, extent = unit_of(var), padding.extent
    place = unit.spelled_here(extent)
    if place is None or not _stands_in_brackets(place.anchor.code, *place[1:]):
        return ()
    binds_loosely = isinstance(extent, nodes.Choice) or (
        isinstance(extent, nodes.Binary) and extent.operator not in ("+", "-", "*", "/", "%")
    )
    text = f"({place.text})" if binds_loosely else place.text
    title = f"Pad the rows of `{var.name}` by {counted(padding.elements, 'element')}"
    return replace(title, False, place, f"{text} + {padding.elements}")


def _stands_in_brackets(code: str, first: int, last: int) -> bool:
    """A node's range may leave out the parentheses at its edges, and a macro's argument may be used more than once."""
    before, text, after = code[:first].rstrip("( \t"), code[first:last], code[last:].lstrip(") \t")
    return before.endswith("[") and after.startswith("]") and text.count("(") == text.count(")")
