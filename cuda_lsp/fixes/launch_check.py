"""Inserts a check after a launch."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from cuda_lsp.api import standard
from cuda_lsp.fixes.check_style import ChosenCheck, ErrorCheck, choose_check
from cuda_lsp.fixes.proposals import Addition, Proposal, Replacement, insertion
from cuda_lsp.fixes.spots import Spot, spots
from cuda_lsp.fixes.statements import place_statement
from cuda_lsp.fixes.verify import is_proved
from cuda_lsp.lints.errors.conduct import Conduct
from cuda_lsp.lints.errors.tolerated import follows_tolerated_error
from cuda_lsp.lints.launches import LaunchSite, direct_launches
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.endings import ending_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Node
from cuda_lsp.syntax.source import Directive, Place
from cuda_lsp.syntax.units import Function

_ON_DEVICE = ChosenCheck(ErrorCheck("if (cudaGetLastError() != cudaSuccess) __trap();", Conduct(ends=True)), True)
_MOST_LEVELS = 3


class _Position(NamedTuple):
    """A statement, as it is spelled, after which the check may go."""

    place: Place
    subject: Place
    """What the check must run together with."""
    exact: bool = True
    """Whether the check runs exactly when the launch does, and not also without it or once after a loop."""
    may_enclose: bool = True
    returned: Place | None = None
    """The launch, if the statement is `return kernel<<<...>>>();`."""


def launch_check_fix(cx: Context, launch: LaunchSite, place: Place, peers: set[Node]) -> Proposal | None:
    """`place` is where the launch is spelled. `peers` are the unchecked launches that may share one check."""
    if cx.function.space == "both" or not place.path:
        return None
    stream = launch.stream
    is_null = isinstance(stream, (nodes.Number, nodes.Name)) and stream.text in standard.NULLS
    on_stream = not launch.complete or (stream is not None and not is_null)
    fallback = None
    for position in _positions(cx.function, launch.node, place, peers):
        if fallback and not position.exact:
            break
        fix = _fix_at(cx.project, position, on_stream, fallback is not None)
        if fix and fix.safe:
            return fix
        fallback = fallback or fix
    return fallback


def _positions(function: Function, node: Node, place: Place, peers: set[Node]) -> Iterator[_Position]:
    """Yields where the check may go, best first.

    That is after a choice among launches, or in the macro that spells the launch, or else where that macro is used.
    """
    mark = (
        function.origins.spelled(function.rope.origins[node.chevrons]) if isinstance(node, nodes.KernelCall) else place
    )
    if isinstance(place.anchor, Directive):
        yield _Position(place, mark)
    elif shared := _shared_statement(function, node, peers):
        yield _Position(function.place(shared), function.place(shared))
    if function.piece is None:
        return
    if isinstance(node.parent, nodes.Jump) and isinstance(node, nodes.KernelCall):
        yield _Position(function.place(node.parent), mark, returned=function.place(node))
    # Of the statements that one use of a macro stands for, the outermost counts.
    by_place = groupby(_statements_around(function, node), function.place)
    nearest = [(at, list(alike)[-1]) for at, alike in islice(by_place, _MOST_LEVELS)]
    yield from (_Position(at, mark, may_enclose=not isinstance(up, nodes.Declare)) for at, up in nearest)
    yield from (_Position(at, at, False, not isinstance(up, nodes.Declare)) for at, up in nearest)


def _statements_around(function: Function, node: Node) -> Iterator[Node]:
    for up in node.ancestors():
        if isinstance(up, nodes.Jump) or up is function.body:
            return
        if isinstance(up, nodes.Statement) and (not isinstance(up, nodes.Block) or function.from_macro(up)):
            yield up


@query
def _fix_at(project: Project, position: _Position, on_stream: bool, must_be_safe: bool) -> Proposal | None:
    """A query, since all the uses of a macro and all the arms of a choice ask for the same fix."""
    last = position.place.last - 1
    found = spots(project, position.place._replace(first=last, last=last))
    choice = _choice(project, position.place, found, on_stream) if found else None
    if not found or choice is None:
        return None
    check = choice.check
    may_stop = check.conduct.stops or check.returns
    is_safe = position.exact and choice.suits and not (may_stop and any(_may_be_blamed(project, at) for at in found))
    if must_be_safe and not is_safe:
        return None
    addition = Addition(check.statement, position.subject)
    edits = _edits(project, position, addition)
    fix = Proposal(f"Check the launch with {check.statement}", True, (*edits, *check.support), addition)
    return fix._replace(safe=is_safe) if edits and is_proved(project, fix) else None


def _choice(project: Project, place: Place, found: list[Spot], on_stream: bool) -> ChosenCheck | None:
    sides = {spot.function.space in ("kernel", "device") or any(each.device for each in spot.lambdas) for spot in found}
    if len(sides) > 1 or any(spot.function.space == "both" for spot in found):
        return None
    return _ON_DEVICE if True in sides else choose_check(project, place, found, on_stream)


def _edits(project: Project, position: _Position, addition: Addition) -> tuple[Replacement, ...]:
    whole = position.place
    if position.returned is None:
        return place_statement(project, whole, addition, position.may_enclose)
    opening = Replacement(whole._replace(last=position.returned.first), "{ ")
    return opening, insertion(whole.anchor, whole.end, f" {addition.statement} return; }}")


def _may_be_blamed(project: Project, spot: Spot) -> bool:
    """Whether the check may find an error that is not the launch's, and that the program means to go on after."""
    starts, launches = _launches_in_order(project, spot.function)
    count = bisect_right(starts, spot.place.last)
    return count > 0 and follows_tolerated_error(project, spot.function, launches[count - 1])


@query
def _launches_in_order(project: Project, function: Function) -> tuple[list[int], list[Node]]:
    """Returns the offsets of a function's launches in its own text, sorted, and the launches in that order."""
    found = [(function.place(each.node).first, each.node) for each in direct_launches(Context(project, function))]
    found.sort(key=lambda entry: entry[0])
    return [start for start, _ in found], [node for _, node in found]


def _shared_statement(function: Function, launch: Node, peers: set[Node]) -> Node | None:
    """The outermost `switch` or `if` ladder that launches on every path, and whose paths all run to its end."""
    found = None
    for up in launch.ancestors() if launch in peers and len(peers) > 1 and not function.partial else ():
        if isinstance(up, (nodes.Lambda, nodes.Arms, nodes.Loop)) or function.from_macro(up) or up is function.body:
            break
        if isinstance(up, (nodes.If, nodes.Switch)):
            if not _runs_to_its_end(up) or not _always_launches(up, peers):
                break
            found = up
    return found


def _always_launches(node: Node | None, peers: set[Node]) -> bool:
    """Whether every path through a statement launches. One that aborts or throws never reaches the check."""
    if isinstance(node, nodes.Evaluate):
        return node.value in peers or ending_of(node.value) is not None
    if isinstance(node, nodes.If):
        return _always_launches(node.then, peers) and _always_launches(node.otherwise, peers)
    if isinstance(node, nodes.Switch):
        cases = [kid for kid in node.body.kids if isinstance(kid, nodes.Case)]
        has_default = any(case.value is None for case in cases) and len(cases) == len(node.body.kids)
        return has_default and all(_always_launches(case, peers) for case in cases if case.kids or case is cases[-1])
    return isinstance(node, nodes.Block) and _launches_before_a_jump(node.kids, peers)


def _launches_before_a_jump(statements: Sequence[Node], peers: set[Node]) -> bool:
    for statement in statements:
        if _always_launches(statement, peers):
            return True
        if any(statement.find(nodes.Jump)):
            return False
    return False


def _runs_to_its_end(statement: Node) -> bool:
    for jump in statement.find(nodes.Jump):
        kinds = (nodes.Loop, nodes.Switch) if jump.keyword == "break" else (nodes.Loop,)
        owner = next((up for up in jump.ancestors() if isinstance(up, kinds)), None)
        if jump.keyword in ("return", "goto") or owner is None or not owner.is_within(statement):
            return False
    return True
