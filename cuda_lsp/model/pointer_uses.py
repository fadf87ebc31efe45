"""What a function does with pointers, itself and through the functions and kernels that it hands them to."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.model import inference, origins
from cuda_lsp.model.accesses import accessed
from cuda_lsp.model.context import Context
from cuda_lsp.model.flow import conditions_around
from cuda_lsp.model.launches import Launch, kernel_of, launches
from cuda_lsp.model.memo import query
from cuda_lsp.model.memory_api import (
    ALLOCATORS,
    KINDS,
    REGISTRATIONS,
    RELEASES,
    TOUCHED,
    TOUCHED_BY_ALGORITHMS,
    TRANSFERS,
    Side,
    library_name,
)
from cuda_lsp.model.origins import Origin, Origins, on_host, standard_name
from cuda_lsp.model.pointer_sources import definition_of, position_of, targets_of
from cuda_lsp.model.pointers import Pointers
from cuda_lsp.model.project import Project
from cuda_lsp.model.reach import can_run
from cuda_lsp.model.stores import Path, steps_of
from cuda_lsp.model.writes import Slot
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node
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


def uses(pointers: Pointers, of_parameters: bool = False) -> Iterator[Use]:
    """Those of pointers that the function got itself; or else those of its parameters."""
    return _Finder(pointers, of_parameters).all()


class _Finder:
    def __init__(self, pointers: Pointers, of_parameters: bool) -> None:
        self.pointers = pointers
        self.cx = pointers.cx
        self.of_parameters = of_parameters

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
            elif (step := steps_of(node)) and step[1][0] == "*" and isinstance(node, Expr):
                yield from self._access(node, step[0])

    def _wanted(self, found: Origins) -> tuple[Origin, ...]:
        is_wanted = found and any((origin.space == "parameter") == self.of_parameters for origin in found)
        return found if found and is_wanted else ()

    def _use(self, kind: Kind, node: Expr, pointer: Expr, detail: str) -> Iterator[Use]:
        if found := self._wanted(self.pointers.of(pointer)):
            yield Use(kind, node, pointer, found, detail)

    def _access(self, node: Expr, pointer: Expr) -> Iterator[Use]:
        found = self._wanted(self.pointers.of(pointer))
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
        elif name not in ALLOCATORS and self.pointers.levels and any(map(self._may_matter, arguments)):
            function = definition_of(self.cx, targets_of(self.cx, call))
            if function and function.space != "kernel" and (function.space != "unknown" or self.of_parameters):
                yield from self._handed(call, arguments, function)

    def _touched(self, call: Call) -> tuple[int, ...]:
        if call.name in TOUCHED and standard_name(self.cx, call):
            return TOUCHED[call.name]
        if call.name in TOUCHED_BY_ALGORITHMS and isinstance(call.callee, Name) and call.callee.parts[0].text == "std":
            has_policy = call.arguments and "execution" in self.cx.unit.code(call.arguments[0])
            return () if has_policy else TOUCHED_BY_ALGORITHMS[call.name]
        if self.cx.function.space == "host":
            return ()
        return (1,) if call.name == "load_matrix_sync" else (0,) if _TOUCHES_FIRST.match(call.name) else ()

    def _may_matter(self, argument: Expr) -> bool:
        """The cheap test before another function is read: a pointer that we know, or a struct that may hold one."""
        found = self._wanted(self.pointers.of(argument))
        if found:
            return found[0].maker != "literal" and (found[0].maker != "local" or self._is_buffer(argument))
        of = inference.type_of(self.cx, argument) if isinstance(argument, Name) and argument.var else None
        return of is not None and of.kind == "record"

    def _is_buffer(self, argument: Expr) -> bool:
        """Not the `&argv` or `&stream` that most calls are given."""
        of = inference.element_of(inference.type_of(self.cx, argument))
        return of is not None and of.kind not in ("pointer", "foreign")

    def _launch(self, launch: Launch) -> Iterator[Use]:
        arguments = launch.arguments or []
        if self.pointers.levels and any(map(self._may_matter_to_kernel, arguments)):
            kernel = kernel_of(self.cx, launch)
            if kernel and kernel.function.body:
                for use in self._handed(launch.node, arguments, kernel.function):
                    if use.kind == "access":
                        yield use._replace(kind="kernel", detail=kernel.function.name)

    def _may_matter_to_kernel(self, argument: Expr) -> bool:
        found = self._wanted(self.pointers.of(argument))
        if found and found[0].space != "managed":
            return found[0].space in ("host", "parameter")
        return self._may_matter(argument)

    def _handed(self, node: Expr, arguments: list[Expr], function: Function) -> Iterator[Use]:
        for demand in _demands(self.cx.project, function, self.pointers.levels - 1):
            if demand.position < len(arguments):
                argument = arguments[demand.position]
                if found := self._wanted(self.pointers.of(argument, demand.path)):
                    yield Use(demand.kind, node, argument, found, demand.detail, demand.path, demand.place)


@query
def _demands(project: Project, function: Function, levels: int) -> tuple[_Demand, ...]:
    cx = Context(project, function)
    on_device = function.space in ("kernel", "device")
    switch = None if on_device else _first_switch(cx)
    found: dict[object, _Demand] = {}
    for use in uses(Pointers(cx, levels), of_parameters=True):
        for origin in use.origins if on_device or len(use.origins) == 1 else ():
            key = origin.node, origin.path, use.kind, use.detail if use.kind in ("copy", "release") else ""
            if origin.space != "parameter" or key in found or not can_run(cx, use.node):
                continue
            if on_device or use.kind == "register" or _is_sure(cx, use.node, switch):
                place = use.inner or function.place(use.node)
                found[key] = _Demand(position_of(origin), origin.path, use.kind, use.detail, place)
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
    if isinstance(test, nodes.Binary) and test.operator in ("==", "!=") and cx.unit.code(test.right) in _NOTHING:
        test = test.left
    of = inference.type_of(cx, test)
    if isinstance(test, Name) and of and of.kind == "pointer":
        return False
    is_bound = isinstance(test, nodes.Binary) and test.operator in ("<", "<=", ">", ">=")
    is_count = isinstance(test, Name) and of is not None and of.kind == "integer" and of.name not in ("bool", "enum")
    return not (is_bound or is_count) or _NAMED_AS_SWITCH.search(code) is not None


_NOTHING = ("0", "NULL", "nullptr")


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


def symbol_accesses(cx: Context, names: frozenset[str]) -> Iterator[Use]:
    """Reads and writes of `__device__` and `__constant__` variables, by their names."""
    for name in cx.function.free_names:
        found = origins.declared(cx, name) if name.text in names and name.parent else None
        if found and found[0].space == "symbol" and (whole := accessed(cx, name)):
            yield Use("access", whole, name, found)
