"""Kokkos's parallel regions: the lambdas and functors that a dispatch runs, and the functions that they call."""

from cuda_lsp import switches
from cuda_lsp.api.kokkos import DISPATCHES, FUNCTION_MARKS, FUNCTOR_METHODS
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.captures import is_const, receivers
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project, declaring, functions_with
from cuda_lsp.project.units import functions
from cuda_lsp.sema.callees import callees, with_bodies
from cuda_lsp.sema.callers import Callers
from cuda_lsp.sema.calls import Use
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.resolve import own_class
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Lambda, Node, Var
from cuda_lsp.syntax.source import Piece, Place, Source
from cuda_lsp.syntax.units import Function, Record

_LEVELS = 3
_REGION_WORDS = DISPATCHES | {"operator"}


def region_around(cx: Context, node: Node, levels: int = _LEVELS) -> Place | None:
    """What starts a parallel region in which a node runs."""
    for up in node.ancestors():
        if isinstance(up, Lambda) and up.captures:
            calls = receivers(up)
            dispatch = next((call for call in calls if _is_dispatch(cx, call)), None)
            if dispatch or (up.device and calls):
                return cx.unit.place((dispatch or calls[0]).callee)
            uses = up.parent.uses if levels and isinstance(up.parent, Var) else ()
            if found := next(filter(None, (region_around(cx, use, levels - 1) for use in uses)), None):
                return found
    return None


def _is_dispatch(cx: Context, call: Call) -> bool:
    return call.name in DISPATCHES and kokkos.is_kokkos_call(cx, call)


def may_run_in_region(project: Project, function: Function) -> bool:
    """A lexical gate. A function for the host alone counts if a lambda or a functor in its file leads to its name."""
    if function.space in ("both", "device") or function.name in FUNCTOR_METHODS or not switches.shortcuts():
        return True
    return function.name in _called_in_regions(project, function.source)


@query
def _called_in_regions(project: Project, source: Source) -> frozenset[str]:
    pieces = functions_with(project, source, _REGION_WORDS)
    found = fresh = frozenset[str]().union(*(_called_in(project, piece) for piece in pieces))
    for _ in range(_LEVELS - 1):
        reached = (piece for name in sorted(fresh) for piece in declaring(project, source, name))
        fresh = frozenset().union(*(words(piece.code) for piece in reached if piece.kind == "function")) - found
        found |= fresh
    return found


@query
def _called_in(project: Project, piece: Piece) -> frozenset[str]:
    if piece.head.name != "operator()" and not any(word in piece.code for word in DISPATCHES):
        return frozenset()
    calls = ((function, call) for function in functions(project, piece) for call in function.calls)
    return frozenset(call.name for function, call in calls if function.name == "operator()" or call.enclosing(Lambda))


@query
def region_calling(project: Project, function: Function) -> Place | None:
    """What starts a parallel region in which a whole function runs."""
    if found := _dispatch_of(project, function):
        return found
    reached = {function}
    for callee, use in Callers(project, function, _LEVELS).walk(lambda use: use.function in reached):
        if isinstance(use, Use) and _goes_only_to(project, use, callee):
            if found := region_around(Context(project, use.function), use.node) or _dispatch_of(project, use.function):
                return found
            reached.add(use.function)
    return None


def _may_be_dispatched(method: Function) -> bool:
    """Whether Kokkos may call a functor's method. It calls only `const` ones, and prefers a marked overload."""
    if method.name not in FUNCTOR_METHODS or not method.parameters or not is_const(method):
        return False
    record = method.piece.record if method.piece else None
    overloads = [member for member in record.members if member.head.name == method.name] if record else []
    return method.space != "host" or not any(
        mark in other.code[: other.head.at] for other in overloads for mark in FUNCTION_MARKS
    )


def _goes_only_to(project: Project, use: Use, function: Function) -> bool:
    """Whether a use is a call of this function alone. For a host function, only those in its own file count."""
    caller, call = use
    if not isinstance(call, Call) or (
        function.space not in ("both", "device") and caller.source is not function.source
    ):
        return False
    return with_bodies(project, callees(project, caller, call)) == [function]


def _dispatch_of(project: Project, method: Function) -> Place | None:
    owner = own_class(Context(project, method)) if _may_be_dispatched(method) else None
    if owner is None or not isinstance(owner.record, Record):
        return None
    if found := _functors(project, method.source).get(owner.record):
        return found
    others = (source for source in project.search(owner.name) if source is not method.source)
    return next(filter(None, (_functors(project, source).get(owner.record) for source in others)), None)


@query
def _functors(project: Project, source: Source) -> dict[Record, Place]:
    pieces = functions_with(project, source, DISPATCHES)
    return dict(pair for piece in reversed(pieces) for pair in _dispatched_in(project, piece))


@query
def _dispatched_in(project: Project, piece: Piece) -> tuple[tuple[Record, Place], ...]:
    found = []
    for function in functions(project, piece):
        cx = Context(project, function)
        for call in (call for call in function.calls if _is_dispatch(cx, call)):
            types = (kokkos.type_of(cx, each) or kokkos.constructed_type(cx, each) for each in call.arguments[1:3])
            record = next((of.record for of in types if of and _is_callable(of)), None)
            found += [(record, function.place(call.callee))] if isinstance(record, Record) else []
    return tuple(found)


def _is_callable(of: Type) -> bool:
    return any(member.head.name == "operator()" for member in of.member_pieces)
