"""The fixes for faults in host code. All are unsafe, and all stay inside the function that is being checked."""

from cuda_lsp.api.standard import NULLS
from cuda_lsp.detect.host.leaks import Leak
from cuda_lsp.execute.host.trace import HostTrace, Step, Use
from cuda_lsp.execute.values import Site
from cuda_lsp.fixes.checked_calls import checked_call_fix
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.fixes.style import line_end, line_start
from cuda_lsp.fixes.verify import is_proved
from cuda_lsp.lints.errors.statuses import wrapper_of
from cuda_lsp.lints.stability import is_repeatable, is_same_at
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import may_be_skipped
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Name, Node, without_casts
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import initial_items


def _own(site: Site, node: Node | None) -> Place | None:
    """The text that is exactly a node, if it stands in the function that is being checked."""
    return site.unit.spelled_here(node) if node and site.frame.call is None else None


def _add(trace: HostTrace, call: str, named: list[Node], at: Node, before: bool) -> tuple[Proposal, ...]:
    """Adds a call, in the usual check. The variables that it names must be in scope there."""
    cx = Context(trace.project, unit_of(at))
    used = {name.var for node in named for name in node.find(Name) if name.var}
    if any(not at.is_within(var.parent and var.parent.parent) and var.kind != "parameter" for var in used):
        return ()
    fixes = checked_call_fix(cx, f"Add `{call}`", False, at, call, before)
    reads = frozenset(cx.unit.place(var) for var in used)
    return tuple(fix for fix in fixes if is_proved(trace.project, fix._replace(reads=reads)))


def wait_for_stream(trace: HostTrace, work: Step, later: Step) -> tuple[Proposal, ...]:
    """Waits for the work's stream if its name still means that stream, as `streams[i]` after its loop does not."""
    at, written = later.site.chain()[0].node, work.written("stream")
    if work.routine and work.routine.library == "driver":
        return ()
    for loop in [up for up in at.ancestors() if isinstance(up, nodes.Loop) and up.step]:
        at = at if work.site.chain()[0].node.is_within(loop) else loop
    stream, fixes = _own(work.site, written), tuple[Proposal, ...]()
    is_destroyed = any(step.routine and step.routine.name == "cudaStreamDestroy" for step in trace.between(work, later))
    if written and stream and stream.text != "0" and not is_destroyed:
        is_same = is_same_at(Context(trace.project, trace.function), written, at)
        fixes = _add(trace, f"cudaStreamSynchronize({stream.text})", [written], at, True) if is_same else ()
    return fixes or _add(trace, "cudaDeviceSynchronize()", [], at, True)


def wait_for_event(trace: HostTrace, step: Step) -> tuple[Proposal, ...]:
    written = step.written("event")
    if not (written and (event := _own(step.site, written)) and _is_repeatable(trace, written)):
        return ()
    wait = "cuEventSynchronize" if step.routine and step.routine.library == "driver" else "cudaEventSynchronize"
    return _add(trace, f"{wait}({event.text})", [written], step.site.node, True)


def _is_repeatable(trace: HostTrace, written: Node) -> bool:
    return is_repeatable(Context(trace.project, trace.function), written)


def _receiver(made: Step) -> Name | None:
    """The `p` of `cudaMalloc((void**)&p, n)`."""
    written = made.written("out")
    address = without_casts(written) if isinstance(written, Expr) and made.site.frame.call is None else None
    operand = address.operand if isinstance(address, nodes.Unary) and address.operator == "&" else None
    return operand if isinstance(operand, Name) else None


def release(trace: HostTrace, leak: Leak) -> tuple[Proposal, ...]:
    resource, made, end = leak[:3]
    name, at, body = _receiver(made), end.site.node, end.site.frame.function.body
    if not (name and name.var and resource.maker and body):
        return ()
    if isinstance(at, nodes.Jump) and any(use.is_within(at) for use in name.var.uses):
        return ()
    call = f"{resource.maker.released_by[0]}({name.text})"
    is_return = isinstance(at, nodes.Jump)
    if not _holds_only(Context(trace.project, trace.function), name.var, made.site.node, at if is_return else body):
        return ()
    return _add(trace, call, [name], at if is_return else body.kids[-1], is_return)


def _holds_only(cx: Context, var: nodes.Var, allocation: Node, end: Node) -> bool:
    """Whether a pointer holds, at a `return` or at the end of the body, what an allocation gave it, or else null."""
    writes = cx.writes.all(var)
    if writes is None:
        return False
    loops = [up for up in allocation.ancestors() if isinstance(up, nodes.Loop)]
    others = [write for write in writes if write.node is not allocation]
    if any(write.node.start > allocation.start or any(map(write.node.is_within, loops)) for write in others[1:]):
        return False
    statement: Node | None = allocation.enclosing(nodes.Statement)
    while statement and type(statement.parent) is nodes.Block and not end.is_within(statement.parent):
        statement = statement.parent.parent if _runs_once(statement.parent.parent) else statement.parent
    is_certain = statement is not None and isinstance(statement.parent, nodes.Block) and end.is_within(statement.parent)
    is_skipped = any(jump.keyword == "goto" and jump.start < allocation.start for jump in cx.function.find(nodes.Jump))
    values = (initial_items(var) if write.node is var else [write.value] for write in others)
    are_null = (all(item and cx.unit.code(without_casts(item)) in NULLS for item in items) for items in values)
    is_set = is_certain and not is_skipped and not may_be_skipped(allocation)
    return is_set or (var.kind == "variable" and var.init is not None and all(are_null))


def _runs_once(node: Node | None) -> bool:
    """Whether a node is the `do { } while (0)` of a check macro."""
    return isinstance(node, nodes.Loop) and not node.tests_first


def clear(trace: HostTrace, made: Step, use: Use) -> tuple[Proposal, ...]:
    name, size = _receiver(made), made.written("bytes")
    text = _own(made.site, size)
    if not (name and size and text and made.routine and made.routine.name == "cudaMalloc") or use.step.written(
        "stream"
    ):
        return ()
    if not _is_repeatable(trace, size):
        return ()
    return _add(trace, f"cudaMemset({name.text}, 0, {text.text})", [name, size], made.site.node, False)


def take_address(step: Step, written: Node) -> tuple[Proposal, ...]:
    name = without_casts(written) if isinstance(written, Expr) else None
    place = _own(step.site, name) if isinstance(name, Name) else None
    return replace(f"Pass `&{place.text}`", False, place, f"&{place.text}") if place else ()


def remove(trace: HostTrace, first: Step, step: Step) -> tuple[Proposal, ...]:
    """Removes a second release, if the first always comes before it and it has a line to itself in a block."""
    unit, node = step.site.unit, step.site.node
    place = _own(step.site, node)
    if place is None or not trace.logic.implies(step.when, first.when):
        return ()
    if not all(_is_repeatable(trace, argument) for argument in node.kids[1:]):
        return ()
    source, anchor, wrapper = unit.source, unit.anchor, wrapper_of(unit, node)
    start, end = line_start(source, place.start), line_end(source, place.end)
    call = "".join(place.text.split())
    is_alone = "".join(source.data[start:end].decode(errors="replace").split()) == (
        f"{wrapper}({call});" if wrapper else f"{call};"
    )
    if not is_alone or not source.code[anchor.start : start].rstrip().endswith((";", "}", "{")):
        return ()
    line = Place(anchor, start - anchor.start, source.code.find("\n", end) + 1 - anchor.start)
    return replace("Remove the second release", False, line, "")
