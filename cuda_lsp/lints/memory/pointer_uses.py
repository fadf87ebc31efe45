"""What a function does with pointers, itself and through the functions and kernels that it hands them to."""

from collections.abc import Iterator, Sequence, Set
from functools import cache, partial
from typing import Literal, NamedTuple

from cuda_lsp import switches
from cuda_lsp.api import device
from cuda_lsp.api.routine import Routine
from cuda_lsp.api.standard import POLICY_NAMESPACE
from cuda_lsp.lints.launches import LaunchSite, kernel_of, launches
from cuda_lsp.lints.memory import origins
from cuda_lsp.lints.memory.accesses import accessed
from cuda_lsp.lints.memory.api import RELEASES, TRANSFERS, allocates, releases
from cuda_lsp.lints.memory.copies import copy_ends
from cuda_lsp.lints.memory.leads import leads
from cuda_lsp.lints.memory.modes import always_runs_on_host, first_exit_by_mode
from cuda_lsp.lints.memory.names import MEMORY_WORDS, may_be_on_device, memory_names
from cuda_lsp.lints.memory.origins import Home, Origin, space_of
from cuda_lsp.lints.memory.pointer_sources import Target, definition_of, position_of, target_of
from cuda_lsp.lints.memory.pointers import Pointers
from cuda_lsp.lints.memory.stores import Path, referent, steps_of
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import inference
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.layout import fields
from cuda_lsp.sema.library import routine_of, spelled_routine
from cuda_lsp.sema.lookup import Callee, callee_of, declarations_of, passings
from cuda_lsp.sema.types import Bindings, Type
from cuda_lsp.sema.values import integer
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node, Var
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

Kind = Literal["access", "kernel", "copy", "release", "register"]


class PointerUse(NamedTuple):
    kind: Kind
    node: Expr
    """The access, the call or the launch."""
    pointer: Expr
    origins: tuple[Origin, ...]
    detail: str = ""
    """The function that touches or releases it, the kernel's name, or the side that a copy takes it for."""
    path: Path = ()
    inner: Place | None = None
    """The use itself, where it is in another function."""


class _ParameterUse(NamedTuple):
    """A use of a parameter."""

    position: int
    path: Path
    kind: Kind
    detail: str
    place: Place
    node: Node
    """In the function that has the parameter."""


Given = frozenset[tuple[int, Path, Home]]
"""The pointers that a call hands over: each one's position, the way to it from the argument, and where it points."""

_DEVICE_SPACES: tuple[Home, ...] = ("device", "symbol")


def _may_be_wrong(space: Home, kind: Kind, detail: str) -> bool:
    if kind == "release":
        return True
    if space == "host":
        return kind in ("kernel", "register") or (kind, detail) == ("copy", "Device")
    return space in _DEVICE_SPACES and (kind == "access" or (kind, detail) == ("copy", "Host"))


def uses(pointers: Pointers) -> Iterator[PointerUse]:
    """The suspect uses of the pointers that a function got by itself, rather than from its caller."""
    cx = pointers.cx
    project, function = cx.project, cx.function
    if not switches.shortcuts():
        return _Finder(pointers, None, set(function.walk())).all()
    reaching = {call for call in function.calls if _may_use_cuda(cx, call)}
    makers = [call for call in reaching if call.name not in TRANSFERS and call.name not in RELEASES]
    names = {name.text for name in function.free_names if not _is_called(name)}
    suspects = {name for name in sorted(names) if name == "this" or may_be_on_device(project, function.source, name)}
    named = [name for name in function.free_names if name.text in suspects]
    holders = (argument for call in makers for argument in _may_receive(call))
    finder = _Finder(pointers, None, leads(function, [*makers, *named], holders))
    return finder.all(reaching)


def _may_receive(call: Call) -> list[Expr]:
    """The arguments through which a call may hand out memory."""
    row = spelled_routine(call)
    return row.arguments("out", call.arguments) if row and allocates(row) else call.arguments


def _is_called(name: Name) -> bool:
    return name.parent is None or (isinstance(name.parent, Call) and name.parent.callee is name)


def _may_use_cuda(cx: Context, call: Call) -> bool:
    if call.name in MEMORY_WORDS or not switches.shortcuts():
        return True
    row = spelled_routine(call)
    return not (row and row.is_cuda) and _leads_to_cuda(cx.project, callee_of(cx.project, cx.unit, call))


@query
def _leads_to_cuda(project: Project, callee: Callee | None) -> bool:
    return any(
        not function.defined
        or not function.words.isdisjoint(MEMORY_WORDS)
        or bool(function.words & memory_names(project, function.source) - {function.name})
        for function in declarations_of(project, callee)
    )


class _Finder:
    """Finds the uses of pointers in one function. With `given`, it follows only those parameters."""

    def __init__(self, pointers: Pointers, given: Given | None, near: set[Node]) -> None:
        """`near` holds the expressions that may have to do with those parameters, or else with device memory."""
        self.pointers = pointers
        self.cx = pointers.cx
        self.given = given
        self.near = near
        self._spaces: dict[tuple[Node, Path], list[Home]] = {}
        for position, path, space in given or ():
            for parameter in self.cx.function.parameters[position : position + 1]:
                self._spaces.setdefault((parameter, path), []).append(space)
        self._members: dict[tuple[Type, Path], list[Path]] = {}
        self._on_device = self.cx.function.space != "host"

    def all(self, reaching: Set[Call] = frozenset()) -> Iterator[PointerUse]:
        """Every use among the `near` expressions and the `reaching` calls."""
        function, near, own = self.cx.function, self.near, self.given is None
        launched = {launch.node: launch for launch in launches(self.cx)} if function.space == "host" else {}
        for node in function.walk():
            if node in launched and launched[node].arguments is not None:
                yield from self._launch(launched[node]) if own or node in near else ()
            elif isinstance(node, Call):
                yield from self._call(node) if node in near or node in reaching else ()
            elif isinstance(node, nodes.Unary) and node.operator.startswith("delete"):
                yield from self._use("release", node, node.operand, node.operator)
            elif node in near and (step := steps_of(node)) and step[1][0] == "*" and step[0] in near:
                assert isinstance(node, Expr)
                yield from self._access(node, step[0])

    def spaces(self, origin: Origin) -> list[Home]:
        """Where an origin of the kind that we follow may be."""
        if self.given is None or origin.space != "parameter":
            return [origin.space] if self.given is None and origin.space != "parameter" else []
        return self._spaces.get((origin.node, origin.path), [])

    def _followed(self, pointer: Expr, path: Path = ()) -> tuple[Origin, ...]:
        found = self.pointers.of(pointer, path) if self.given is None or pointer in self.near else None
        return found if found and any(map(self.spaces, found)) else ()

    def _use(self, kind: Kind, node: Expr, pointer: Expr, detail: str) -> Iterator[PointerUse]:
        if found := self._followed(pointer):
            yield PointerUse(kind, node, pointer, found, detail)

    def _access(self, node: Expr, pointer: Expr) -> Iterator[PointerUse]:
        found = self._followed(pointer)
        if not any(self._on_device or space in _DEVICE_SPACES for origin in found for space in self.spaces(origin)):
            return
        of = inference.type_of(self.cx, pointer)
        # An array's element is judged with the variable or the access that the array is part of.
        if not (of and of.kind == "array") and (whole := accessed(self.cx, node)):
            yield PointerUse("access", whole, pointer, found)

    def _call(self, call: Call) -> Iterator[PointerUse]:
        row, arguments = routine_of(self.cx.project, self.cx.unit, call), call.arguments
        if row:
            yield from self._library_call(row, call)
        elif pointer := self._touched_on_device(call):
            yield from self._use("access", call, pointer, call.name)
        elif self.pointers.levels and passings(self.cx.project, self.cx.unit, call, 0):
            any_space = self._on_device or _may_use_cuda(self.cx, call)
            given = self._given_by(arguments, None if any_space else _DEVICE_SPACES, buffers_only=True)
            levels, own = self.pointers.levels - 1, self.given is None
            if given and (found := _callee_uses(self.cx.project, target_of(self.cx, call), given, levels, own)):
                yield from self._handed(call, arguments, *found)

    def _library_call(self, row: Routine, call: Call) -> Iterator[PointerUse]:
        arguments = call.arguments
        if row.transfers:
            for pointer, side in copy_ends(self.cx, row, call):
                yield from self._use("copy", call, pointer, side)
        elif registered := row.argument("registered", arguments):
            yield from self._use("register", call, registered, row.name)
        elif releases(row) and (released := row.argument("released", arguments)):
            yield from self._use("release", call, released, row.name)
        elif row.library in ("libc", "std") and not (arguments and POLICY_NAMESPACE in self.cx.unit.code(arguments[0])):
            for pointer in row.arguments(("source", "target", "updated"), arguments):
                yield from self._use("access", call, pointer, call.name)

    def _touched_on_device(self, call: Call) -> Expr | None:
        position = device.accessed_argument(call.name)
        is_known = self._on_device and position is not None and position < len(call.arguments)
        return call.arguments[position or 0] if is_known else None

    def _given_by(self, arguments: list[Expr], wanted: Sequence[Home] | None, buffers_only: bool) -> Given:
        """What some arguments point into, themselves or through their members."""
        given: set[tuple[int, Path, Home]] = set()
        for position, argument in enumerate(arguments):
            if argument not in self.near and (self.given is not None or wanted == _DEVICE_SPACES):
                continue
            own = self._followed(argument)
            behind = {path: self._followed(argument, path) for path in self._paths(argument, bool(own))}
            is_local = own and all(origin.maker in ("literal", "local") for origin in own)
            if buffers_only and is_local and not self._is_buffer(argument):
                own = ()
            for path, found in (((), own), *behind.items()):
                spaces = (space for origin in found for space in self.spaces(origin))
                given.update((position, path, space) for space in spaces if wanted is None or space in wanted)
        return frozenset(given)

    def _paths(self, argument: Expr, is_pointer: bool) -> list[Path]:
        """The ways to the pointers in an argument or behind it."""
        if not isinstance(argument, (Name, nodes.Unary)):
            return []
        of = inference.decayed(inference.type_of(self.cx, argument))
        if of is None or of.kind != "pointer":
            return [] if is_pointer else self._pointer_members(of, ())
        element = inference.element_of(of)
        return [("*",)] if element and element.kind == "pointer" else self._pointer_members(element, ("*",))

    def _pointer_members(self, of: Type | None, way: Path) -> list[Path]:
        if of is None or of.kind != "record":
            return []
        if (of, way) not in self._members:
            self._members[of, way] = _pointer_members(self.cx, of, way)
        return self._members[of, way]

    def _is_buffer(self, argument: Expr) -> bool:
        """Whether an argument points to data, unlike the `&argv`, `&stream` or text that most calls are given."""
        of = inference.element_of(inference.type_of(self.cx, argument))
        return of is not None and of.kind not in ("pointer", "foreign") and not isinstance(argument, nodes.Text)

    def _launch(self, launch: LaunchSite) -> Iterator[PointerUse]:
        arguments = launch.arguments or []
        given = self._given_by(arguments, ("host",), buffers_only=False) if self.pointers.levels else None
        if given and (kernel := kernel_of(self.cx, launch)) and kernel.function.defined:
            inner_uses = _parameter_uses(self.cx.project, kernel.function, given, self.pointers.levels - 1)
            for use in self._handed(launch.node, arguments, kernel.function, inner_uses, kernel.bindings):
                if use.kind == "access":
                    yield use._replace(kind="kernel", detail=kernel.function.name)

    def _handed(
        self, node: Expr, arguments: list[Expr], function: Function, made: Sequence[_ParameterUse], bound: Bindings = ()
    ) -> Iterator[PointerUse]:
        for inner in made:
            argument = arguments[inner.position]
            found = self._followed(argument, inner.path)
            if found and (self.given is not None or self._runs(inner.node, arguments, function, bound)):
                yield PointerUse(inner.kind, node, argument, found, inner.detail, inner.path, inner.place)

    def _runs(self, node: Node, arguments: list[Expr], function: Function, bound: Bindings) -> bool:
        """Whether the call's constants let a node run. `false` rules out the body of `if (has_bias) x += bias[i]`."""
        pairs = zip(function.parameters, arguments, strict=False)
        given = ((parameter.name, integer(self.cx, argument)) for parameter, argument in pairs)
        inner = self.cx.enter(function, (*bound, *given))
        return inner is not None and can_run(inner, node)


def _pointer_members(cx: Context, record: Type | None, way: Path) -> list[Path]:
    members = fields(cx, record) if record and record.kind == "record" and len(way) < 2 else None
    found: list[Path] = []
    for home, member in members or ():
        if isinstance(member, Var) and member.type and member.type.derived == ("*",):
            found.append((*way, member.name))
        elif isinstance(member, Var) and not way:
            found += _pointer_members(cx, inference.variable_type(home, member), (member.name,))
    return found


@query
def _callee_uses(
    project: Project, target: Target, given: Given, levels: int, from_host: bool
) -> tuple[Function, tuple[_ParameterUse, ...]] | None:
    """A callee and its suspect uses. Correct code gives None, so an edit of a function seldom concerns its callers."""
    function = definition_of(project, target)
    if function is None or function.space == "kernel" or (function.space == "unknown" and from_host):
        return None
    inner_uses = _parameter_uses(project, function, given, levels)
    return (function, inner_uses) if inner_uses else None


@query
def _parameter_uses(project: Project, function: Function, given: Given, levels: int) -> tuple[_ParameterUse, ...]:
    """What a function does with the pointers that it is given, as far as that may be wrong."""
    cx = Context(project, function)
    on_device = function.space in ("kernel", "device")
    handed = (var for position, _, _ in given for var in function.parameters[position : position + 1])
    near = (
        leads(function, [use for var in set(handed) for use in var.uses]) if switches.shortcuts() else function.walk()
    )
    finder = _Finder(Pointers(cx, levels), given, set(near))
    first_exit = cache(partial(first_exit_by_mode, cx))
    found: dict[object, _ParameterUse] = {}
    for use in finder.all():
        for origin in use.origins if on_device or len(use.origins) == 1 else ():
            key = origin.node, origin.path, use.kind, use.detail if use.kind in ("copy", "release") else ""
            kind = "kernel" if use.kind == "access" and function.space != "host" else use.kind
            matters = any(
                _may_be_wrong(space, kind, use.detail) or _may_be_wrong(space, use.kind, use.detail)
                for space in finder.spaces(origin)
            )
            if not matters or key in found or not can_run(cx, use.node):
                continue
            if on_device or use.kind == "register" or always_runs_on_host(cx, use.node, first_exit()):
                place = use.inner or function.place(use.node)
                found[key] = _ParameterUse(position_of(origin), origin.path, use.kind, use.detail, place, use.node)
    return tuple(found.values())


def named_accesses(pointers: Pointers, names: frozenset[str]) -> Iterator[PointerUse]:
    """Reads and writes without a pointer: of `__device__` and `__constant__` variables, and through references."""
    cx = pointers.cx
    for var in cx.function.variables:
        bound = referent(var)
        found = pointers.at(bound) if bound and steps_of(bound) else None
        if found and space_of(found) == "device":
            yield from (PointerUse("access", whole, use, found) for use in var.uses if (whole := accessed(cx, use)))
    for name in cx.function.free_names:
        found = origins.declared(cx, name) if (name.text in names or not switches.shortcuts()) and name.parent else None
        if found and found[0].space == "symbol" and (whole := accessed(cx, name)):
            yield PointerUse("access", whole, name, found)
