"""The fixes for faults in host code. All are unsafe, and all stay inside the function that is being checked."""

from cuda_lsp.analysis.host.history import History, Step, Use
from cuda_lsp.analysis.host.leaks import Leak
from cuda_lsp.analysis.host.recorder import stream_argument
from cuda_lsp.analysis.statuses import wrapper_of
from cuda_lsp.execute.values import Site
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.fixes.statements import statement_fix
from cuda_lsp.fixes.style import line_end, line_start
from cuda_lsp.fixes.verify import is_proved
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Name, Node, without_casts
from cuda_lsp.syntax.source import Place


def _own(site: Site, node: Node | None) -> Place | None:
    """The text that is exactly a node, if it stands in the function that is being checked."""
    return site.unit.spelled_here(node) if node and site.frame.call is None else None


def _add(history: History, call: str, like: Step, named: list[Node], at: Node, before: bool) -> tuple[Proposal, ...]:
    """Adds a call, wrapped in the same check as the step `like`. The variables that it names must be in scope there."""
    cx = Context(history.project, unit_of(at))
    used = {name.var for node in named for name in node.find(Name) if name.var}
    if any(not at.is_within(var.parent and var.parent.parent) and var.kind != "parameter" for var in used):
        return ()
    wrapper = wrapper_of(like.site.unit, like.site.node) if like.site.frame.call is None else None
    statement = f"{wrapper}({call});" if wrapper else f"{call};"
    fixes = statement_fix(cx, f"Add `{call}`", False, at, statement, before)
    reads = frozenset(cx.unit.place(var) for var in used)
    return tuple(fix for fix in fixes if is_proved(history.project, fix._replace(reads=reads)))


def _checked_like(history: History, step: Step) -> Step:
    """The nearest call of CUDA in the function itself."""
    own = (s for s in history.steps if s.routine and s.routine.is_cuda and s.site.frame.call is None)
    return min(own, key=lambda other: abs(other.index - step.index), default=step)


def wait_for_stream(history: History, work: Step, later: Step) -> tuple[Proposal, ...]:
    at, written = later.site.chain()[0].node, stream_argument(work)
    if work.routine and work.routine.library == "driver":
        return ()
    for loop in [up for up in at.ancestors() if isinstance(up, nodes.Loop) and up.step]:
        at = at if work.site.chain()[0].node.is_within(loop) else loop
    like = _checked_like(history, later)
    stream = _own(work.site, written)
    wait = f"cudaStreamSynchronize({stream.text})" if stream and stream.text != "0" else ""
    fixes = _add(history, wait, like, [written], at, True) if wait and written else ()
    return fixes or _add(history, "cudaDeviceSynchronize()", like, [], at, True)


def wait_for_event(history: History, step: Step) -> tuple[Proposal, ...]:
    written = step.written("event")
    if not (written and (event := _own(step.site, written))):
        return ()
    wait = "cuEventSynchronize" if step.routine and step.routine.library == "driver" else "cudaEventSynchronize"
    return _add(history, f"{wait}({event.text})", step, [written], step.site.node, True)


def _receiver(made: Step) -> Name | None:
    """The `p` of `cudaMalloc((void**)&p, n)`."""
    written = made.written("out")
    address = without_casts(written) if isinstance(written, Expr) and made.site.frame.call is None else None
    operand = address.operand if isinstance(address, nodes.Unary) and address.operator == "&" else None
    return operand if isinstance(operand, Name) else None


def release(history: History, leak: Leak) -> tuple[Proposal, ...]:
    resource, made, end = leak
    name, at, body = _receiver(made), end.site.node, end.site.frame.function.body
    if not (name and name.var and resource.maker and body) or any(
        isinstance(use.parent, nodes.Assign) and use.parent.target is use and use.start > name.start
        for use in name.var.uses
    ):
        return ()
    if isinstance(at, nodes.Jump) and any(use.is_within(at) for use in name.var.uses):
        return ()
    call = f"{resource.maker.released_by[0]}({name.text})"
    is_return = isinstance(at, nodes.Jump)
    return _add(history, call, made, [name], at if is_return else body.kids[-1], is_return)


def clear(history: History, made: Step, use: Use) -> tuple[Proposal, ...]:
    name, size = _receiver(made), made.written("bytes")
    text = _own(made.site, size)
    if not (name and size and text and made.routine and made.routine.name == "cudaMalloc") or stream_argument(use.step):
        return ()
    return _add(history, f"cudaMemset({name.text}, 0, {text.text})", made, [name, size], made.site.node, False)


def take_address(step: Step, written: Node) -> tuple[Proposal, ...]:
    name = without_casts(written) if isinstance(written, Expr) else None
    place = _own(step.site, name) if isinstance(name, Name) else None
    return replace(f"Pass `&{place.text}`", False, place, f"&{place.text}") if place else ()


def remove(step: Step) -> tuple[Proposal, ...]:
    """Removes a call, if it has a line to itself in a block."""
    unit, node = step.site.unit, step.site.node
    place = _own(step.site, node)
    if place is None:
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
