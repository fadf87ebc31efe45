"""The fixes for races. All are unsafe, since each has a rival that the code cannot rule out."""

from cuda_lsp.api import device, known
from cuda_lsp.detect.kernel.races import Race
from cuda_lsp.execute import lanes
from cuda_lsp.execute.lanes import np
from cuda_lsp.execute.trace import Access
from cuda_lsp.execute.values import REALS, Known, Site, Unknown, Value
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.fixes.statements import statement_fix
from cuda_lsp.gpu.limits import WARP
from cuda_lsp.lints.instances import instances
from cuda_lsp.lints.reach import ingredients
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import conditions_around
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.sema.resolve import records_around
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Node
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function, Unit


def own_text(node: Node, holder: Node | None = None) -> Place | None:
    """The text that is exactly a node, unless it stands in a macro's definition. A type is found through its holder."""
    unit = (holder or node).enclosing(Unit)
    return unit.spelled_here(node) if unit else None


def is_next_round(first: Site, second: Site, race: Race) -> bool:
    """Whether the second access comes first in the source, so that only a loop can run it after the other."""
    statement = second.node.enclosing(nodes.Statement)
    if first.node.enclosing(nodes.Statement) is statement:
        return race.first.access.writes and second.node.enclosing(nodes.Loop) is not None
    return second.node.start < first.node.start and second.node.enclosing(nodes.Loop) is not None


def barrier(project: Project, race: Race, first: Site, second: Site, in_warp: bool) -> tuple[Proposal, ...]:
    """Adds a barrier before the statement of the second access, or at the end of the loop whose next round makes it."""
    around = next((up for up in second.node.ancestors() if first.node.is_within(up)), None)
    if is_next_round(first, second, race):
        loop = around if isinstance(around, nodes.Loop) or around is None else around.enclosing(nodes.Loop)
        block, end = loop.body if loop else None, None
    else:
        block, end = around, second.node.start
    kids = block.kids if type(block) is nodes.Block else ()
    earlier = [kid for kid in kids if kid.start < kid.end and (end is None or kid.end <= end)]
    if not earlier or isinstance(earlier[-1], (nodes.Arms, nodes.Jump)) or unit_of(earlier[-1]).from_macro(earlier[-1]):
        return ()
    divergent = set[Node]().union(*(trace.divergent for trace in race.witness.run.ends()))
    links = [*(site.node for site in second.chain()[:-1]), earlier[-1]]
    whole_warps = in_warp and all(map(_has_whole_warps, race.accesses))
    if not whole_warps and not all(_is_passed_by_all(node, divergent, at > 0) for at, node in enumerate(links)):
        return ()
    if _races_with_itself(race, second) or (not in_warp and any(_hangs_on_the_launch(project, node) for node in links)):
        return ()
    call = f"{device.WARP_BARRIER if in_warp else known.BLOCK_BARRIER}()"
    return statement_fix(Context(project, unit_of(earlier[-1])), f"Add {call}", False, earlier[-1], f"{call};")


def _races_with_itself(race: Race, second: Site) -> bool:
    """Whether one thread reads in a statement what another writes in it, as in `s[t] += s[t + 16]`."""
    statement, buffer = second.node.enclosing(nodes.Statement), race.second.access.buffer
    own = (each for each in race.second.trace.accesses() if each.buffer is buffer and each.site.frame == second.frame)
    first_of = {each.site.node: each for each in reversed(list(own)) if isinstance(each.offset, np.ndarray)}
    accesses = [each for node, each in first_of.items() if node.enclosing(nodes.Statement) is statement]
    return any(
        np.isin(read.offset[read.mask & (read.offset != write.offset)], write.offset[write.mask]).any()
        for write in accesses
        for read in accesses
        if write.kind in ("write", "update") and read.kind == "read"
    )


def _hangs_on_the_launch(project: Project, node: Node) -> bool:
    """Whether a test around a node compares a thread's index with an argument, and so may diverge elsewhere."""
    cx = Context(project, unit_of(node))
    made_of = (ingredients(cx, test) for test, _ in conditions_around(node))
    return any(
        "threadIdx" in roots and any(isinstance(root, nodes.Var) and root.kind.endswith("parameter") for root in roots)
        for roots in made_of
    )


def _has_whole_warps(access: Access) -> bool:
    warps = access.mask[: len(access.mask) // WARP * WARP].reshape(-1, WARP)
    return not access.doubts and lanes.count(warps.all(axis=1)) * WARP == lanes.count(access.mask)


def _is_passed_by_all(node: Node, divergent: set[Node], in_helper: bool) -> bool:
    """Whether no condition that may differ between threads stands around a node, or around a jump past it."""

    def is_guarded(inner: Node) -> bool:
        tests = (getattr(up, "condition", None) or getattr(up, "value", None) for up in inner.ancestors())
        return any(test in divergent for test in tests)

    def passes(jump: nodes.Jump) -> bool:
        if jump.keyword in ("return", "goto"):
            return jump.start < node.start and (in_helper or jump.keyword == "goto")
        return node.is_within(jump.enclosing(nodes.Loop))

    jumps = unit_of(node).find(nodes.Jump)
    return not is_guarded(node) and not any(passes(jump) and is_guarded(jump) for jump in jumps)


def atomic(project: Project, access: Access) -> tuple[Proposal, ...]:
    """Makes an update atomic, if it is a statement of its own."""
    target, update = access.site.node, access.site.node.parent
    if not isinstance(update, (nodes.Assign, nodes.Unary)) or not isinstance(update.parent, nodes.Evaluate):
        return ()
    operator = update.operator[0]
    function = device.ATOMIC_UPDATES.get(operator)
    place, amount = own_text(target), own_text(update.value) if isinstance(update, nodes.Assign) else None
    fits = not access.volatile and not isinstance(target, nodes.Choice)
    fits = fits and _has_atomic(operator, access.type, _is_real(access.value))
    fits = fits and _has_atomic_in_every_instance(project, operator, update)
    if not (function and place and fits) or (isinstance(update, nodes.Assign) and amount is None):
        return ()
    pointer = own_text(target.operand) if isinstance(target, nodes.Unary) and target.operator == "*" else None
    text = f"{function}({pointer.text if pointer else '&' + place.text}, {amount.text if amount else 1})"
    return replace(f"Use {function}", False, own_text(update), text)


def _has_atomic_in_every_instance(project: Project, operator: str, update: nodes.Assign | nodes.Unary) -> bool:
    """A run shows one instance of a template, and the types of an update may be others in the next."""
    function, target, amount = unit_of(update), update.kids[0], update.kids[-1]
    assert isinstance(target, nodes.Expr) and isinstance(amount, nodes.Expr)
    cx = Context(project, function)
    if not isinstance(function, Function) or (type_of(cx, target) and not function.templates):
        return True
    if any(record.templates for record in records_around(cx)) and not type_of(cx, target):
        return False
    contexts = (
        Context(project, function, each) for each in (instances(project, function) if function.templates else ())
    )
    types = ((type_of(each, target), type_of(each, amount)) for each in contexts)
    return all(_has_atomic(operator, held, added is not None and added.kind == "float") for held, added in types)


def _has_atomic(operator: str, held: Type | None, is_amount_real: bool) -> bool:
    """Whether every target has an atomic that does the same."""
    if held is None or held.size != 4:
        return False
    if held.kind == "float":
        return operator == "+"
    # An integer's update rounds the sum, where an atomic would round the amount. No atomic takes an enumeration.
    return held.kind == "integer" and held.name != "enum" and not is_amount_real


def _is_real(value: Value | None) -> bool:
    if type(value) is Unknown:
        return value.type is not None and value.type.kind == "float"
    return type(value) is Known and value.width in REALS
