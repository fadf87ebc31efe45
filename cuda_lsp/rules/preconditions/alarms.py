"""Words a launch's unchecked needs, and proposes the check."""

from collections.abc import Iterator

from cuda_lsp.api import guesses
from cuda_lsp.detect.needs import Need
from cuda_lsp.execute.terms import spelled, uncast
from cuda_lsp.execute.values import Input, inputs_of
from cuda_lsp.fixes.proposals import Proposal
from cuda_lsp.fixes.requirements import requirement
from cuda_lsp.fixes.statements import statement_fix
from cuda_lsp.judge.preconditions import Scope, Unchecked, unchecked_needs
from cuda_lsp.rules.check import Alarm, Note
from cuda_lsp.rules.preconditions.manuals import PRECONDITION, UNBOUNDED
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Var

_OTHERWISE = {
    "block": "{part} passes {limit:,} threads and the launch is refused",
    "grid": "{part} passes {limit:,} and the launch is refused",
    "empty": "{part} is 0 and the launch is refused",
    "narrowing": "it wraps in the `int` that holds it",
    "offset": "the offset of `{access}` wraps in 32 bits",
    "alignment": "`{access}` is misaligned",
    "capacity": "`{access}` is out of bounds",
    "remainder": "{part} is rounded down and no thread handles the rest",
}
_CHOOSING = (nodes.If, nodes.Loop, nodes.Switch, nodes.Choice, nodes.Arms)
_OPPOSITES = {"<=": ">", "<": ">=", ">=": "<"}


def alarms(cx: Context) -> Iterator[Alarm]:
    settings = cx.project.settings(cx.unit.source.path)
    is_listed = PRECONDITION.runs_under(settings) and PRECONDITION.name not in settings.counted
    scope: Scope = "all" if is_listed else "near" if PRECONDITION.runs_under(settings) else "limits"
    for each in unchecked_needs(cx.project, cx.function, scope):
        need, (place, *others) = each.need, each.places
        notes = [Note(need.access.place, "the access")] if need.access else []
        notes += [Note(other, "this launch needs it too") for other in others]
        if each.is_provided_for:
            sources = (one for one in inputs_of(need.value) if one.site)
            notes += sorted(
                {Note(one.site.place, f"`{one.name}` comes from here") for one in sources if one.site}, key=str
            )
            yield Alarm(UNBOUNDED, place, _unbounded(need), tuple(notes))
        else:
            fixes = _check_fix(cx, each) if is_listed else ()
            yield Alarm(PRECONDITION, place, f"the launch {wording(need)}", tuple(notes), fixes)


def wording(need: Need) -> str:
    text = spelled(need.value)
    bound = f"2^{need.bound.bit_length() - 1}" if need.relation == "<" else f"{need.bound:,}"
    condition = f"`{_code(need, text)}`" if need.relation == "%" else f"`{text}` {need.relation} {bound}"
    otherwise = _OTHERWISE[need.failure].format(
        part=need.part, limit=need.limit, access=need.access and need.access.text
    )
    return f"needs {condition}, which nothing checks; otherwise {otherwise}"


def _unbounded(need: Need) -> str:
    return (
        f"{need.part} grows with `{spelled(need.value)}`, and the limit is {need.limit:,}, "
        f"so the launch is refused when that is {need.bound + 1:,}"
    )


def _code(need: Need, text: str | None, holds: bool = True) -> str:
    """The condition or its opposite. A product is worked out in 64 bits, or the test would wrap itself."""
    is_plain = isinstance(uncast(need.value), Input)
    if need.relation == "%":
        return f"{text if is_plain else f'({text})'} % {need.bound} {'==' if holds else '!='} 0"
    bound = f"(1LL << {need.bound.bit_length() - 1})" if need.relation == "<" else need.bound
    wide = "1LL * " * (need.relation[0] == "<" and " * " in (text or ""))
    return f"{wide}{text} {need.relation if holds else _OPPOSITES[need.relation]} {bound}"


def _check_fix(cx: Context, unchecked: Unchecked) -> tuple[Proposal, ...]:
    """Adds the check on the way to each of the launches, if the names in it keep their values."""
    need, text = unchecked.need, spelled(unchecked.need.value)
    if not all(_is_stable(cx, one.root) for one in inputs_of(need.value)):
        return ()
    launches = {cx.unit.place(call): call for call in (*cx.function.calls, *cx.function.kernel_calls)}
    parts: list[Proposal] = []
    found = [launches.get(place) for place in unchecked.places]
    for node in [earliest] if (earliest := found[0] and _start_of_the_way(cx, found[0])) else found:
        statement = node and requirement(cx, node, _code(need, text), _code(need, text, holds=False))
        added = statement_fix(cx, "Check it first", False, node, statement, before=True) if node and statement else ()
        if not added or any(edit.place.anchor is not cx.unit.anchor for edit in added[0].replacements):
            return ()
        parts += added
    edits = tuple(edit for part in parts for edit in part.replacements)
    return (parts[0] if len(parts) == 1 else Proposal(parts[0].title, False, edits),)


def _start_of_the_way(cx: Context, launch: nodes.Node) -> nodes.Node | None:
    """The first statement from which control always comes to a launch. A check there leaves nothing half done."""
    if cx.function.body is None or any(isinstance(up, _CHOOSING) for up in launch.ancestors()):
        return None
    before = [kid for kid in cx.function.body.kids if kid.start <= launch.start]
    leaving = [at for at, kid in enumerate(before[:-1]) if any(kid.find(nodes.Jump)) or _is_a_check(kid)]
    return before[max(leaving, default=-1) + 1] if before else None


def _is_a_check(statement: nodes.Node) -> bool:
    """A new check goes after those that are there."""
    calls = (call for call in statement.find(nodes.Call) if guesses.ASSERTS.search(call.name))
    return any(isinstance(first, nodes.Binary) for call in calls for first in call.arguments[:1])


def _is_stable(cx: Context, one: Input) -> bool:
    var = next((var for var in cx.function.parameters if var.name == one.name), None)
    is_hidden = any(other.name == one.name and other is not var for other in cx.function.variables)
    return one.name == "this" or (isinstance(var, Var) and not is_hidden and _keeps_its_value(cx, var))


def _keeps_its_value(cx: Context, var: Var) -> bool:
    writes = cx.writes.all(var)
    return writes is not None and not any(write.kind in ("assign", "update") for write in writes)
