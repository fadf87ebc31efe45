"""Whether each launch of a function is checked, under a policy."""

from typing import NamedTuple

from cuda_lsp.lints.errors.call_effects import is_used
from cuda_lsp.lints.errors.callers import Tally, checking_callers
from cuda_lsp.lints.errors.checks import PathOutcome, paths
from cuda_lsp.lints.launches import LaunchSite, direct_launches, spelled_place
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import snippet
from cuda_lsp.sema.context import Context
from cuda_lsp.settings import LaunchCheck
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import is_balanced, skip_space
from cuda_lsp.syntax.nodes import Node
from cuda_lsp.syntax.source import Piece, Source


class Verdict(NamedTuple):
    launch: LaunchSite
    outcome: PathOutcome
    """Within the function."""
    callers: Tally = Tally()

    @property
    def checked(self) -> bool:
        return self.outcome.kind == "checked" or self.callers.all_check


def verdicts(cx: Context, policy: LaunchCheck, home: Source | None = None) -> list[Verdict]:
    """The verdict on each direct launch of a function, or with `home` on those that are spelled in that file."""
    found = direct_launches(cx)
    if (home and cx.unit.origins.macros) or home is not cx.unit.source:
        found = [launch for launch in found if not home or spelled_place(cx.function, launch).anchor.source is home]
    # From the last to the first, so that the paths of each launch end at the next one.
    return [verdict(cx, launch, policy) for launch in reversed(found)][::-1]


def verdict(cx: Context, launch: LaunchSite, policy: LaunchCheck) -> Verdict:
    node, function = launch.node, cx.function
    if launch.form == "macro" or (launch.form in ("api", "driver") and is_used(cx, node)):
        return Verdict(launch, PathOutcome("checked", node))
    if launch.form == "driver":
        return Verdict(launch, PathOutcome("lost" if can_run(cx, node) else "checked"))
    if policy == "immediate" or (not function.name and function.piece and not node.enclosing(nodes.Lambda)):
        return Verdict(launch, _next_statement_outcome(cx, node))
    outcome = paths(cx).after(node)
    if outcome.kind != "checked" and not can_run(cx, node):
        return Verdict(launch, PathOutcome("checked"))
    return Verdict(launch, outcome, checking_callers(cx, node) if outcome.kind == "returns" else Tally())


def _next_statement_outcome(cx: Context, launch: Node) -> PathOutcome:
    following = _next_statement(cx, launch)
    if following is None:
        piece = cx.unit.piece
        checked = piece is not None and not cx.function.name and _is_followed_by_check(cx.project, piece)
        return PathOutcome("checked" if checked else "lost")
    while type(following) is nodes.Block and following.kids:
        following = following.kids[0]
    is_own_branch = type(following) is nodes.If and not cx.unit.from_macro(following)
    tested = following.condition if isinstance(following, nodes.If) and is_own_branch else following
    if isinstance(tested, (nodes.Loop, nodes.Switch)) and not cx.unit.from_macro(tested):
        return PathOutcome("lost")
    return PathOutcome("checked", following) if paths(cx).checks(tested) else PathOutcome("lost")


def _next_statement(cx: Context, node: Node) -> Node | None:
    """The statement that follows in the text, looking past the end of a bare body or of a macro's own block."""
    for parent in node.ancestors():
        if isinstance(parent, nodes.Block) and isinstance(node, nodes.Statement):
            later = parent.kids[parent.kids.index(node) + 1 :]
            statement = next((kid for kid in later if kid.kids or not isinstance(kid, nodes.Block)), None)
            is_written = cx.unit.rope.origins[parent.end - 1] >= 0 and not cx.unit.from_macro(parent)
            if statement or is_written:
                return statement
        elif type(parent) is nodes.If and parent.otherwise and node is parent.then and not cx.unit.from_macro(parent):
            return None
        node = parent
    return None


@query
def _is_followed_by_check(project: Project, piece: Piece) -> bool:
    """Whether a check follows a statement outside any function, where each statement is a piece of its own."""
    source = piece.source
    project.read_text(source)
    following = source.piece_at(skip_space(source.code, piece.end))
    if following is None or following.kind != "other" or "#" in following.code or not is_balanced(following.code):
        return False
    function = snippet(project, following.code, source, following.start)
    return function.body is not None and paths(Context(project, function)).checks(function.body)
