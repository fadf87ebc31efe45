"""The memory that a kernel takes: shared, local and for its parameters. What is not sure to count is left out."""

from collections.abc import Callable
from typing import NamedTuple

from cuda_lsp import switches
from cuda_lsp.lints.reach import can_run, is_decided_at_run_time
from cuda_lsp.project.memo import query, summary
from cuda_lsp.project.preprocessor import reachable_words
from cuda_lsp.project.project import Project, mentions, visible_pieces
from cuda_lsp.project.units import for_current_arch
from cuda_lsp.sema import resolve
from cuda_lsp.sema.callees import best_overloads
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import conditions_around
from cuda_lsp.sema.layout import Layout, packed, variable_layout
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.sema.overloads import bind_call
from cuda_lsp.sema.types import Bindings
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Name, Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Place, Source
from cuda_lsp.syntax.units import Function

_CALL_DEPTH = 4
_CALLED = regex(r"(?<![.>\w])([A-Za-z_]\w*+)\s*[(<]")
_LARGE_ARRAY = regex(r"\b(?!return|else)\w+\s+\w+\s*\[(?!\d{1,2}\][^\[])")


class FootprintPart(NamedTuple):
    name: str
    place: Place
    layout: Layout


class Memory(NamedTuple):
    parts: tuple[FootprintPart, ...] = ()
    exact: bool = True
    """Otherwise `size` is a lower bound."""

    @property
    def size(self) -> int:
        return packed(part.layout for part in self.parts)


class MemoryFootprint(NamedTuple):
    shared: Memory
    local: Memory
    parameters: Memory


@query
def footprint(project: Project, function: Function, bindings: Bindings) -> MemoryFootprint | None:
    """The memory that a kernel and the device functions that it calls take on the project's current arch."""
    return _footprint(project, function, bindings, _Walk(_is_kept))


@query
def largest_footprint(project: Project, function: Function, bindings: Bindings) -> MemoryFootprint | None:
    """The footprint if the compiler drops no variable. It costs half as much, and mostly shows that there is room."""
    return _footprint(project, function, bindings, _Walk(lambda cx, uses: True))


def _footprint(project: Project, function: Function, bindings: Bindings, walk: "_Walk") -> MemoryFootprint | None:
    kernel = for_current_arch(project, function)
    if kernel is None:
        return None
    cx = Context(project, kernel, bindings)
    is_whole = kernel.defined and not kernel.unfinished
    local = walk.visit(cx, _CALL_DEPTH) if kernel.body else []
    parameters = [_part(cx, var) for var in kernel.parameters]
    return MemoryFootprint(
        _memory(list(walk.shared.values()), walk.exact and is_whole), _memory(local), _memory(parameters)
    )


def _memory(parts: list[FootprintPart | None], exact: bool = True) -> Memory:
    return Memory(tuple(part for part in parts if part), exact and None not in parts)


def _part(cx: Context, var: Var) -> FootprintPart | None:
    found = variable_layout(cx, var)
    return found and FootprintPart(var.name, unit_of(var).place(var), found)


class _Walk:
    def __init__(self, is_kept: Callable[[Context, list[Name]], bool]) -> None:
        self._is_kept = is_kept
        self.shared: dict[tuple[Var, Bindings], FootprintPart | None] = {}
        self.exact = True
        self._locals: dict[Context, list[FootprintPart | None]] = {}

    def visit(self, cx: Context, depth: int) -> list[FootprintPart | None]:
        """Collect shared variables, and return the local arrays that are alive together at the deepest point."""
        if cx not in self._locals:
            self._locals[cx] = []
            self._locals[cx] = self._visit(cx, depth)
        return self._locals[cx]

    def _visit(self, cx: Context, depth: int) -> list[FootprintPart | None]:
        function = cx.function
        by_scope: dict[Node | None, list[FootprintPart | None]] = {}
        for var in function.variables:
            if var.kind != "variable" or var.type is None or "extern" in var.qualifiers:
                continue
            if "__shared__" in var.qualifiers:
                self._add_shared(cx, cx, var, var.uses)
            elif _is_local_array(var) and self._is_kept(cx, var.uses):
                by_scope.setdefault(var.enclosing(nodes.Block), []).append(_part(cx, var))
        outside = shared_variables(cx.project, function.source)
        for name in function.free_names if outside else ():
            found = resolve.variable(cx, name) if name.text in outside else None
            if found and "__shared__" in found[1].qualifiers and "extern" not in found[1].qualifiers:
                self._add_shared(cx, *found, [name])
        frames = [_alive_in(scope, by_scope) for scope in by_scope]
        names = dict.fromkeys(call.name for call in function.calls if depth and isinstance(call.callee, Name))
        leading = {
            name
            for name in names
            if not switches.shortcuts() or _leads_to_memory(cx.project, function.source, name, depth)
        }
        for call in function.calls if leading else ():
            if call.name in leading and (inner := _entered(cx, call)):
                frames.append(_alive_in(call.enclosing(nodes.Block), by_scope) + self.visit(inner, depth - 1))
        return max(frames, key=lambda frame: (_memory(frame).size, len(frame)), default=[])

    def _add_shared(self, user: Context, home: Context, var: Var, uses: list[Name]) -> None:
        if self._is_kept(user, uses):
            self.shared[var, home.bindings] = _part(home, var)
        elif any(_is_read(use) and can_run(user, use) for use in uses):
            self.exact = False


def _alive_in(
    scope: Node | None, by_scope: dict[Node | None, list[FootprintPart | None]]
) -> list[FootprintPart | None]:
    scopes = [scope, *scope.ancestors()] if scope else []
    return [part for outer in reversed(scopes) for part in by_scope.get(outer, ())]


def _is_local_array(var: Var) -> bool:
    assert var.type
    is_array = bool(var.type.derived) and isinstance(var.type.derived[-1], nodes.Extent)
    return (
        (is_array or var.type.name.text == "array")
        and var.qualifiers.isdisjoint(("static", "constexpr"))
        and not var.type.const
    )


def _is_kept(cx: Context, uses: list[Name]) -> bool:
    """Whether the compiler keeps a variable. It drops one that is never read, or is read only in dead code."""
    return any(_is_read(use) and is_compiled(cx, use) for use in uses)


def is_compiled(cx: Context, node: Node) -> bool:
    return all(is_decided_at_run_time(cx, test, needed) for test, needed in conditions_around(node))


def _is_read(use: Name) -> bool:
    node: Node = use
    while isinstance(parent := node.parent, (nodes.Index, nodes.Member)) and parent.base is node:
        node = parent
    if parent is None or use.enclosing(nodes.SizeOf) or (isinstance(parent, nodes.Cast) and parent.type.is_void):
        return False
    return not (isinstance(parent, nodes.Assign) and parent.target is node)


def _entered(cx: Context, call: Call) -> Context | None:
    callee = call.callee
    if not isinstance(callee, Name):
        return None
    found = best_overloads([entity for _, entity in resolve.declarations(cx, callee)], len(call.arguments))
    defined = [function for function in found if function.defined and function.space != "kernel"]
    if len(defined) != 1 or not is_compiled(cx, call):
        return None
    return cx.enter(defined[0], bind_call(cx, defined[0], callee, call.arguments))


@query
def _leads_to_memory(project: Project, source: Source, name: str, depth: int) -> bool:
    """A lexical test that spares us parsing the many small functions that a kernel calls."""
    pieces = [piece for piece in visible_pieces(project, source, name) if piece.kind == "function"]
    return len(pieces) < 8 and any(
        _piece_leads_to_memory(project, piece, depth, piece.source is source) for piece in pieces
    )


@query
def _piece_leads_to_memory(project: Project, piece: Piece, depth: int, nearby: bool) -> bool:
    body, source = piece.code[piece.body :], piece.source
    reached = reachable_words(project, source, words(body))
    if "__shared__" in reached or not reached.isdisjoint(shared_variables(project, source)):
        return True
    if nearby and _LARGE_ARRAY.search(body):
        return True
    return depth > 1 and any(
        _leads_to_memory(project, source, name, depth - 1) for name in sorted(set(_CALLED.findall(body)))
    )


@summary
def shared_variables(project: Project, source: Source) -> frozenset[str]:
    """The names that a file may declare as shared outside its functions."""
    pieces = (piece for piece in mentions(project, source, "__shared__") if isinstance(piece, Piece))
    return frozenset().union(*(piece.names for piece in pieces if piece.kind == "other"))
