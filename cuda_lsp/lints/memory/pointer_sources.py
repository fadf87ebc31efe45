"""Pointers that come out of calls, as a result or through an argument: from libraries and from wrappers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from cuda_lsp.api import cccl, device, guesses, standard, type_names
from cuda_lsp.api.routine import Routine
from cuda_lsp.lints.memory import origins
from cuda_lsp.lints.memory.api import allocates
from cuda_lsp.lints.memory.origins import Origin, Origins, joined
from cuda_lsp.lints.memory.stores import Path, PointerStore, stores_to
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.library import routine_of, spelled_routine
from cuda_lsp.sema.lookup import Callee, best_overloads, callee_of, declarations_of, passings, with_bodies
from cuda_lsp.sema.mentions import Root
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.nodes import Call, Expr, Member, Name, Part, Var
from cuda_lsp.syntax.signature import Passing
from cuda_lsp.syntax.units import Function, initial_items

_LOOKS = frozenset([standard.OWNED_POINTER, cccl.UNWRAP])
"""These leave a smart pointer as it is."""


class PointerQueries(Protocol):
    """What this module and `nonlocals.py` ask of `Pointers`, which imports them both."""

    cx: Context
    levels: int

    def __init__(self, cx: Context, levels: int) -> None: ...
    def of(self, expr: Expr, path: Path = ()) -> Origins: ...
    def at(self, object_: Expr) -> Origins: ...
    def held(self, root: Root, path: Path, at: nodes.Node | None) -> Origins: ...
    def ever_stored(self, root: Root, path: Path) -> Origins: ...


class Descent(NamedTuple):
    """How another function is analysed: with the same analysis, and with one level of calls less to follow."""

    analysis: type[PointerQueries]
    levels: int

    def into(self, project: Project, function: Function) -> PointerQueries:
        return self.analysis(Context(project, function), self.levels)


def below(pointers: PointerQueries) -> Descent:
    return Descent(type(pointers), pointers.levels - 1)


Target = Callee | tuple[Function, ...] | None
"""Where a call goes: by its name, or for a method the declarations in its object's class."""


def target_of(cx: Context, call: Call) -> Target:
    """The function that a call goes to. A method is resolved only where we know the object's class."""
    callee = call.callee
    if not isinstance(callee, Member):
        return callee_of(cx.project, cx.unit, call)
    owner = inference.type_of(cx, callee.base)
    owner = inference.element_of(owner) if callee.arrow else owner
    members = resolve.members(cx, owner, Part(call.name)) if owner and owner.record else []
    return tuple(best_overloads([member for _, member in members], len(call.arguments)))


def _declared(project: Project, target: Target) -> Sequence[Function]:
    return declarations_of(project, target) if target is None or isinstance(target, Callee) else target


def definition_of(project: Project, target: Target) -> Function | None:
    """The one body that a call runs, if we see all of it."""
    declared = _declared(project, target)
    sizes = {len(function.signature.parameters) for function in declared}
    if len(sizes) != 1 or any("virtual" in function.specifiers for function in declared):
        return None
    bodies = with_bodies(project, declared)
    return bodies[0] if len(bodies) == 1 and not bodies[0].partial and bodies[0].clean else None


def result_of(pointers: PointerQueries, call: Call, path: Path) -> Origins:
    cx, row = pointers.cx, spelled_routine(call)
    if row and not row.has("out") and (found := origins.allocated(cx, call)):
        # Fresh memory holds no pointers yet, but what `realloc` gives may.
        return () if path and not row.has("pointer") else None if path else found
    if not path and (found := _from_library(pointers, call)):
        return found
    if not pointers.levels:
        return None
    return _for_caller(pointers, call, _returned(cx.project, target_of(cx, call), path, below(pointers)))


@query
def _returned(project: Project, target: Target, path: Path, descent: Descent) -> Origins:
    declared = _declared(project, target)
    if not declared or not (
        path or any(word in declared[0].specifiers for word in ("*", device.POINTER_AS_INTEGER, "auto"))
    ):
        return None
    function = definition_of(project, target)
    if function is None:
        return None
    pointers = descent.into(project, function)
    values = [jump.value for jump in function.find(nodes.Jump) if jump.value and not jump.enclosing(nodes.Lambda)]
    return joined(pointers.of(value, path) for value in values) if values else None


def _for_caller(pointers: PointerQueries, call: Call, found: Origins) -> Origins:
    """Restates a callee's origins for one call, with the arguments' origins in place of its parameters."""

    def translated(origin: Origin) -> Origins:
        if origin.space != "parameter":
            return (origin._replace(calls=(*origin.calls, (pointers.cx.function, call))),)
        index = position_of(origin)
        return pointers.of(call.arguments[index], origin.path) if index < len(call.arguments) else None

    return joined(map(translated, found)) if found is not None else None


def position_of(parameter: Origin) -> int:
    assert isinstance(parameter.unit, Function) and isinstance(parameter.node, Var)
    return parameter.unit.parameters.index(parameter.node)


def _from_library(pointers: PointerQueries, call: Call) -> Origins:
    cx, callee = pointers.cx, call.callee
    if call.name == cccl.UNWRAP and len(call.arguments) == 1:
        return _behind_thrust(pointers, call.arguments[0]) or pointers.of(call.arguments[0])
    if not isinstance(callee, Member) or callee.arrow or call.arguments:
        return None
    if call.name in standard.BUFFER_METHODS:
        of = inference.type_of(cx, callee.base)
        found = (
            pointers.at(callee.base) if of and of.name == type_names.FIXED_ARRAY else origins.contained(cx, callee.base)
        )
        return None if found and found[0].space == "device" and found[0].maker in cccl.CONTAINERS else found
    return (
        _behind_thrust(pointers, callee.base) or _owned(pointers, callee.base)
        if call.name == standard.OWNED_POINTER
        else None
    )


def _only_value(cx: Context, name: Name) -> Expr | None:
    writes = cx.writes.all(name.var) if name.var and name.var.kind == "variable" else None
    changes = [write for write in writes or () if not (isinstance(write.node, Call) and write.node.name in _LOOKS)]
    items = initial_items(name.var) if name.var and len(changes) == 1 else []
    return items[0] if len(items) == 1 else None


def _behind_thrust(pointers: PointerQueries, expr: Expr, depth: int = 0) -> Origins:
    """What a `thrust::device_ptr` points into. It has no origins itself, since the host may read through it."""
    cx = pointers.cx
    match expr:
        case (
            Call(name=standard.FIRST_ADDRESS, callee=Member(base=vector))
            | nodes.Unary(operator="&", operand=nodes.Index(base=vector))
        ):
            return origins.contained(cx, vector)
        case Call(arguments=[raw]) if expr.name in cccl.WRAPPERS:
            return pointers.of(raw)
        case Call() if expr.name in cccl.ALLOCATORS:
            return (Origin("device", f"thrust::{expr.name}", cx.unit, expr),)
        case nodes.Binary(operator="+"):
            return _behind_thrust(pointers, expr.left, depth)
        case Name() if depth < 4 and (value := _only_value(cx, expr)):
            of = inference.type_of(cx, expr)
            wrapped = pointers.of(value) if of and of.simple_name in cccl.WRAPPERS else None
            return wrapped or _behind_thrust(pointers, value, depth + 1)
    return None


def _owned(pointers: PointerQueries, owner: Expr) -> Origins:
    """The pointer in a `unique_ptr` or a `shared_ptr`."""
    cx = pointers.cx
    value = _only_value(cx, owner) if isinstance(owner, Name) else None
    if isinstance(value, Call) and value.name in ("make_unique", "make_shared") and isinstance(value.callee, Name):
        made = next(iter(value.callee.parts[-1].arguments or ()), None)
        of = resolve.named_type(cx, made.name) if isinstance(made, nodes.TypeRef) else None
        return (Origin("host", f"std::{value.name}", cx.unit, value),) if of and of.size else None
    of = inference.type_of(cx, owner) if value else None
    return pointers.of(value) if value and of and of.simple_name in standard.OWNERS else None


def as_effective(pointers: PointerQueries, store: PointerStore) -> PointerStore | None:
    """Refines a store by what the callee does with its argument. None for a call that leaves the pointer as it is."""
    call = store.node
    if store.kind != "argument" or not isinstance(call, Call):
        return store
    cx, index, by_address = pointers.cx, call.kids.index(store.operand or call) - 1, "*" in store.path
    unknown = PointerStore("unknown", call)
    row = routine_of(cx.project, cx.unit, call)
    if row and (row.is_cuda or row.library == "libc"):
        return _by_library(row, store, index)
    if declared := passings(cx.project, cx.unit, call, index):
        if not any(_may_change(passing, by_address) for passing in declared):
            return None
        if not pointers.levels:
            return store
        stays = _stays(cx.project, target_of(cx, call), index, store.path, below(pointers))
        return None if stays == "always" else store._replace(weak=store.weak or stays == "sometimes")
    if call.name == standard.SWAP and len(call.arguments) == 2:
        return store._replace(kind="assign", operand=call.arguments[1 - index])
    is_local = isinstance(call.callee, Name) and call.callee.var is not None
    is_macro = is_macro_name(call.name) and not guesses.ONLY_CHECKS.search(call.name)
    may_repoint = not guesses.LIBRARY_CALL.search(call.name) and (is_macro or guesses.MAY_REPOINT.search(call.name))
    return unknown if by_address or may_repoint or (is_local and _takes_reference(call, index)) else None


def _by_library(row: Routine, store: PointerStore, index: int) -> PointerStore | None:
    """Refines a store by the table. C's and CUDA's functions write only through the arguments that their rows name."""
    if "*" not in store.path or row.launches:
        return None
    if allocates(row) and index == row.position("out") and store.path == ("*",):
        return store
    is_written = index in row.positions("out", "result", "target", "updated", "_")
    return PointerStore("unknown", store.node) if is_written else None


def _takes_reference(call: Call, index: int) -> bool:
    local = call.callee.var.init if isinstance(call.callee, Name) and call.callee.var else None
    return not isinstance(local, nodes.Lambda) or any(
        p.type is None or "&" in p.type.derived for p in local.parameters[index : index + 1]
    )


def _may_change(passing: Passing | None, by_address: bool) -> bool:
    if passing is None:
        return by_address
    return (by_address or passing.reference) and not (passing.const and passing.pointers + passing.reference == 1)


def _is_same(origin: Origin, index: int, path: Path) -> bool:
    return origin.space == "parameter" and origin.path == path and position_of(origin) == index


@query
def _stays(
    project: Project, target: Target, index: int, path: Path, descent: Descent
) -> Literal["always", "sometimes", ""]:
    """Whether a call leaves the pointer in an argument as it was."""
    left = _left(project, target, index, path, descent)
    kept = [origin for origin in left or () if _is_same(origin, index, path)]
    return "always" if left and len(kept) == len(left) else "sometimes" if kept else ""


@query
def _left(project: Project, target: Target, index: int, path: Path, descent: Descent) -> Origins:
    """Returns what a function of the project leaves in an argument, in that function's own terms."""
    function = definition_of(project, target)
    if function is None or index >= len(function.parameters):
        return None
    pointers, parameter = descent.into(project, function), function.parameters[index]
    if parameter.type is None:
        return None
    if "&" not in parameter.type.derived:
        # What is stored in the callee's own copy does not come back.
        own = path[: path.index("*")] if "*" in path else path
        if any(store.kind == "assign" and not store.path for store in stores_to(function, parameter, own)):
            return None
    return pointers.held(parameter, path, None)


def left_by(pointers: PointerQueries, store: PointerStore) -> Origins:
    """Returns what a call stores in its argument."""
    call = store.node
    assert isinstance(call, Call) and store.operand
    if (row := routine_of(pointers.cx.project, pointers.cx.unit, call)) and allocates(row):
        return origins.allocated(pointers.cx, call)
    cx, index = pointers.cx, call.arguments.index(store.operand)
    left = _left(cx.project, target_of(cx, call), index, store.path, below(pointers)) if pointers.levels else None
    fresh = left and tuple(origin for origin in left if not _is_same(origin, index, store.path))
    return _for_caller(pointers, call, fresh)
