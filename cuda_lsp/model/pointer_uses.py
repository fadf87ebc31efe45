"""What a function does with pointers, itself and through the functions and kernels that it hands them to."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.model import inference, origins
from cuda_lsp.model.accesses import accessed
from cuda_lsp.model.context import Context
from cuda_lsp.model.flow import conditions_around
from cuda_lsp.model.launches import Launch, kernel_of, launches
from cuda_lsp.model.layout import fields
from cuda_lsp.model.memo import query
from cuda_lsp.model.memory_api import (
    ALLOCATORS,
    KINDS,
    NULLS,
    REGISTRATIONS,
    RELEASES,
    TOUCHED,
    TOUCHED_BY_ALGORITHMS,
    TRANSFERS,
    Side,
    library_name,
)
from cuda_lsp.model.memory_names import MEMORY_WORDS, memory_names
from cuda_lsp.model.origins import Origin, Origins, on_host, space_of, standard_name
from cuda_lsp.model.pointer_sources import definition_of, position_of, targets_of
from cuda_lsp.model.pointers import Pointers
from cuda_lsp.model.project import Project
from cuda_lsp.model.reach import can_run
from cuda_lsp.model.stores import Path, referent, steps_of
from cuda_lsp.model.types import Bindings, Type
from cuda_lsp.model.values import integer
from cuda_lsp.model.writes import Slot
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

Kind = Literal["access", "kernel", "copy", "release", "register"]

_TOUCHES_FIRST = regex(r"atomic[A-Z]|__(?:ldg|ld[clg][agsuv]|st[cw][bgst])$|(?:Load|Store)$|store_matrix_sync$")
_NAMED_AS_SWITCH = regex(r"(?i)gpu|cpu|dev|host|cuda|mode|kind|type|pinned|managed|loc|space|use|flag")


class Use(NamedTuple):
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


class _Demand(NamedTuple):
    """A use of a parameter."""

    position: int
    path: Path
    kind: Kind
    detail: str
    place: Place
    node: Node
    """In the function that has the parameter."""


def uses(pointers: Pointers) -> Iterator[Use]:
    """Those of the pointers that a function got by itself, rather than from its caller."""
    return _Finder(pointers, of_parameters=False, with_accesses=True).all()


class _Finder:
    """Reads and writes are most of the work, and matter only for device memory on the host, and in kernels."""

    def __init__(self, pointers: Pointers, of_parameters: bool, with_accesses: bool) -> None:
        self.pointers = pointers
        self.cx = pointers.cx
        self.of_parameters = of_parameters
        self.with_accesses = with_accesses
        self._carrying: dict[Expr, tuple[Origin, ...]] = {}

    def all(self) -> Iterator[Use]:
        function = self.cx.function
        launched = {launch.node: launch for launch in launches(self.cx)} if function.space == "host" else {}
        for node in function.body.walk() if function.body else ():
            if node in launched and launched[node].arguments is not None:
                yield from self._launch(launched[node])
            elif isinstance(node, Call):
                yield from self._call(node)
            elif isinstance(node, nodes.Unary) and node.operator.startswith("delete"):
                yield from self._use("release", node, node.operand, node.operator)
            elif self.with_accesses and (step := steps_of(node)) and step[1][0] == "*" and isinstance(node, Expr):
                yield from self._access(node, step[0])

    def _wanted(self, found: Origins) -> tuple[Origin, ...]:
        is_wanted = found and any((origin.space == "parameter") == self.of_parameters for origin in found)
        return found if found and is_wanted else ()

    def _use(self, kind: Kind, node: Expr, pointer: Expr, detail: str) -> Iterator[Use]:
        if found := self._own(pointer):
            yield Use(kind, node, pointer, found, detail)

    def _access(self, node: Expr, pointer: Expr) -> Iterator[Use]:
        found = self._own(pointer)
        if not any(origin.space in ("device", "symbol", "parameter") for origin in found):
            return
        of = inference.type_of(self.cx, pointer)
        # An array's element is judged with the variable or the access that the array is part of.
        if not (of and of.kind == "array") and (whole := accessed(self.cx, node)):
            yield Use("access", whole, pointer, found)

    def _call(self, call: Call) -> Iterator[Use]:
        name, arguments = library_name(call), call.arguments
        if name in TRANSFERS:
            for pointer, side in copy_ends(self.cx, call):
                yield from self._use("copy", call, pointer, side)
        elif name in REGISTRATIONS and arguments:
            yield from self._use("register", call, arguments[0], name)
        elif name in RELEASES and arguments and standard_name(self.cx, call):
            yield from self._use("release", call, arguments[0], name)
        elif touched := self._touched(call):
            for pointer in (arguments[index] for index in touched if index < len(arguments)):
                yield from self._use("access", call, pointer, call.name)
        elif name not in ALLOCATORS and self.pointers.levels and (declared := self._declared(call)):
            spaces = {origin.space for argument in arguments for origin in self._carried(argument)}
            accesses = self.with_accesses and not spaces.isdisjoint(("device", "symbol", "parameter"))
            if accesses or (spaces and any(self._may_use_cuda(function) for function in declared)):
                function = definition_of(self.cx, declared)
                if function and function.space != "kernel" and (function.space != "unknown" or self.of_parameters):
                    yield from self._handed(call, arguments, function, accesses)

    def _declared(self, call: Call) -> list[Function]:
        return targets_of(self.cx, call) if any(map(self._carried, call.arguments)) else []

    def _may_use_cuda(self, function: Function) -> bool:
        if function.body is None or not function.words.isdisjoint(MEMORY_WORDS):
            return True
        return bool(function.words & memory_names(self.cx.project, function.source) - {function.name})

    def _touched(self, call: Call) -> tuple[int, ...]:
        if call.name in TOUCHED and standard_name(self.cx, call):
            return TOUCHED[call.name]
        if call.name in TOUCHED_BY_ALGORITHMS and isinstance(call.callee, Name) and call.callee.parts[0].text == "std":
            has_policy = call.arguments and "execution" in self.cx.unit.code(call.arguments[0])
            return () if has_policy else TOUCHED_BY_ALGORITHMS[call.name]
        if self.cx.function.space == "host":
            return ()
        return (1,) if call.name == "load_matrix_sync" else (0,) if _TOUCHES_FIRST.match(call.name) else ()

    def _carried(self, argument: Expr) -> tuple[Origin, ...]:
        """What an argument points into, itself or through its members: the cheap test before a callee is read."""
        if argument not in self._carrying:
            found = self._own(argument)
            own = [origin for origin in found if origin.maker not in ("literal", "local") or self._is_buffer(argument)]
            members = (self._wanted(self.pointers.of(argument, path)) for path in self._member_paths(argument, found))
            self._carrying[argument] = (*own, *(origin for part in members for origin in part))
        return self._carrying[argument]

    def _member_paths(self, argument: Expr, found: tuple[Origin, ...]) -> list[Path]:
        var = argument.var if isinstance(argument, Name) else None
        if found and (self.of_parameters or not isinstance(argument, (Name, nodes.Unary))):
            return []
        if not found and not (var and (var.kind == "variable" or self.of_parameters)):
            return []
        of = inference.type_of(self.cx, argument)
        record, way = (inference.element_of(of), ("*",)) if found else (of, ())
        return list(_pointer_members(self.cx, record, way))

    def _is_buffer(self, argument: Expr) -> bool:
        """Not the `&argv`, the `&stream` or the text that most calls are given."""
        of = inference.element_of(inference.type_of(self.cx, argument))
        return of is not None and of.kind not in ("pointer", "foreign") and not isinstance(argument, nodes.Text)

    def _launch(self, launch: Launch) -> Iterator[Use]:
        arguments = launch.arguments or []
        carried = (origin for argument in arguments for origin in (*self._carried(argument), *self._own(argument)))
        if self.pointers.levels and any(origin.space in ("host", "parameter") for origin in carried):
            kernel = kernel_of(self.cx, launch)
            if kernel and kernel.function.body:
                for use in self._handed(launch.node, arguments, kernel.function, True, kernel.bindings):
                    if use.kind == "access":
                        yield use._replace(kind="kernel", detail=kernel.function.name)

    def _own(self, argument: Expr) -> tuple[Origin, ...]:
        return self._wanted(self.pointers.of(argument))

    def _handed(
        self, node: Expr, arguments: list[Expr], function: Function, accesses: bool, bound: Bindings = ()
    ) -> Iterator[Use]:
        for demand in _demands(self.cx.project, function, accesses, self.pointers.levels - 1):
            if demand.position < len(arguments):
                argument = arguments[demand.position]
                found = self._wanted(self.pointers.of(argument, demand.path))
                if found and (self.of_parameters or self._runs(demand.node, arguments, function, bound)):
                    yield Use(demand.kind, node, argument, found, demand.detail, demand.path, demand.place)

    def _runs(self, node: Node, arguments: list[Expr], function: Function, bound: Bindings) -> bool:
        """Unless the call's constants rule it out, as `false` does for `if (has_bias) x += bias[i]`."""
        pairs = zip(function.parameters, arguments, strict=False)
        given = ((parameter.name, integer(self.cx, argument)) for parameter, argument in pairs)
        inner = self.cx.enter(function, (*bound, *given))
        return inner is not None and can_run(inner, node)


def _pointer_members(cx: Context, record: Type | None, way: Path) -> Iterator[Path]:
    members = fields(cx, record) if record and record.kind == "record" and len(way) < 2 else None
    for home, member in members or ():
        if isinstance(member, Var) and member.type and member.type.derived == ("*",):
            yield (*way, member.name)
        elif isinstance(member, Var):
            yield from _pointer_members(cx, inference.variable_type(home, member), (*way, member.name))


@query
def _demands(project: Project, function: Function, accesses: bool, levels: int) -> tuple[_Demand, ...]:
    cx = Context(project, function)
    on_device = function.space in ("kernel", "device")
    switch = None if on_device else _first_switch(cx)
    found: dict[object, _Demand] = {}
    for use in _Finder(Pointers(cx, levels), of_parameters=True, with_accesses=accesses).all():
        for origin in use.origins if on_device or len(use.origins) == 1 else ():
            key = origin.node, origin.path, use.kind, use.detail if use.kind in ("copy", "release") else ""
            if origin.space != "parameter" or key in found or not can_run(cx, use.node):
                continue
            if on_device or use.kind == "register" or _is_sure(cx, use.node, switch):
                place = use.inner or function.place(use.node)
                found[key] = _Demand(position_of(origin), origin.path, use.kind, use.detail, place, use.node)
    return tuple(found.values())


def _first_switch(cx: Context) -> int | None:
    """Where the function may first leave because of a mode, as in `if (on_gpu) return launch(p);`."""
    jumps = (jump for jump in cx.function.find(nodes.Jump) if jump.keyword in ("return", "goto"))
    return next((jump.end for jump in jumps if _is_chosen(cx, jump)), None)


def _is_sure(cx: Context, node: Node, switch: int | None) -> bool:
    """Whether a use happens whatever memory the caller says that it has."""
    function = cx.function
    if function.space == "host" and not on_host(function, node):
        return False
    return (switch is None or node.start < switch) and not _is_chosen(cx, node) and not is_offloaded(function)


def _is_chosen(cx: Context, node: Node) -> bool:
    return node.enclosing(nodes.Switch) is not None or any(_is_mode(cx, test) for test, _ in conditions_around(node))


def _is_mode(cx: Context, test: Expr) -> bool:
    """Not a bound, a test for null or for no work, or the check of a status."""
    if isinstance(test.parent, nodes.Loop):
        return False
    while isinstance(test, nodes.Unary) and test.operator == "!":
        test = test.operand
    if isinstance(test, nodes.Binary) and test.operator in ("&&", "||"):
        return _is_mode(cx, test.left) or _is_mode(cx, test.right)
    code = cx.unit.code(test)
    if "cudaSuccess" in code or "CUDA_SUCCESS" in code:
        return "Attribute" in cx.function.rope.text
    if isinstance(test, nodes.Binary) and test.operator in ("==", "!=") and cx.unit.code(test.right) in NULLS:
        test = test.left
    of = inference.type_of(cx, test)
    if isinstance(test, Name) and of and of.kind == "pointer":
        return False
    is_bound = isinstance(test, nodes.Binary) and test.operator in ("<", "<=", ">", ">=")
    is_count = isinstance(test, Name) and of is not None and of.kind == "integer" and of.name not in ("bool", "enum")
    return not (is_bound or is_count) or _NAMED_AS_SWITCH.search(code) is not None


def is_offloaded(function: Function) -> bool:
    """Whether a pragma of OpenMP or OpenACC runs some of it on the device."""
    code = function.anchor.code
    return "pragma" in code and ("omp target" in code or "pragma acc" in code)


def kind_of(cx: Context, call: Call) -> Name | None:
    """The `cudaMemcpyHostToDevice` of a copy, which may stand in a local variable."""
    index = TRANSFERS[library_name(call)].kind
    kind = call.arguments[index] if index is not None and index < len(call.arguments) else None
    if isinstance(kind, Name) and kind.var:
        writes = cx.writes.reaching(Slot(kind.var), kind) or []
        kind = writes[0].value if len(writes) == 1 else None
    return kind if isinstance(kind, Name) and kind.text in KINDS else None


def copy_ends(cx: Context, call: Call) -> list[tuple[Expr, Side]]:
    """The source and the target of a copy, each with the side that the call takes it for."""
    transfer, count = TRANSFERS[library_name(call)], len(call.arguments)
    if transfer.kind is not None and transfer.kind < count:
        kind = kind_of(cx, call)
        sides = KINDS[kind.text] if kind else None
    else:
        sides = transfer.sides
    ends = zip((transfer.source, transfer.target), sides or (), strict=False)
    return [(call.arguments[index], side) for index, side in ends if index is not None and index < count]


def named_accesses(pointers: Pointers, names: frozenset[str]) -> Iterator[Use]:
    """Reads and writes without a pointer: of `__device__` and `__constant__` variables, and through references."""
    cx = pointers.cx
    for var in cx.function.variables:
        bound = referent(var)
        found = pointers.at(bound) if bound and steps_of(bound) else None
        if found and space_of(found) == "device":
            yield from (Use("access", whole, use, found) for use in var.uses if (whole := accessed(cx, use)))
    for name in cx.function.free_names:
        found = origins.declared(cx, name) if name.text in names and name.parent else None
        if found and found[0].space == "symbol" and (whole := accessed(cx, name)):
            yield Use("access", whole, name, found)
