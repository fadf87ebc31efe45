"""Recognizes Kokkos's calls and views in a project's code, and tells which of them allocate."""

import os

from cuda_lsp.api.kokkos import (
    MIRROR_TYPES,
    MIRRORS,
    NAMESPACE,
    NO_INIT,
    PROPERTIES,
    SPACES,
    TRAIT_FLAGS,
    TRAITS,
    UNMANAGED_ALIASES,
    VIEWS,
    ViewSpace,
)
from cuda_lsp.project.memo import query, summary
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.project.traits import trait
from cuda_lsp.project.units import units
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import origin
from cuda_lsp.sema.lookup import lookup, path_of, unit_of
from cuda_lsp.sema.types import Type, builtin, pointer_to
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Binary, Call, Cast, Choice, Construct, Expr, Member, Name, Node, Number, Text, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function, Record, initial_items

_CHAR = builtin("char")
_STRING_MAKERS = frozenset(["to_string", "string", "label", "str", "format"])
_OPENING = regex(
    r"using\s+(?:namespace\s+(?:::)?Kokkos\s*;|(?:::)?Kokkos::(\w+)\s*;)|namespace\s+(\w+)\s*=\s*:*Kokkos\s*;"
)
_ALIAS = regex(r"\busing\s+(\w+)\s*=|\btypedef\b[^;]*?(\w+)\s*;")
_NO_SPACES = ("Layout", "Memory")


def _files_with(project: Project, source: Source, word: str) -> list[Source]:
    """A file and its headers, but for Kokkos's own."""
    headers = project.headers_with(source, word)
    return [source, *(header for header in headers if not os.path.basename(header.path).startswith("Kokkos_"))]


@trait
def _own_openings(source: Source) -> frozenset[str]:
    return frozenset(name or alias or "*" for name, alias in _OPENING.findall(source.code))


@query
def openings(project: Project, source: Source) -> frozenset[str]:
    """What `using` takes from the namespace, `*` for all of it, and the namespace's aliases."""
    return frozenset().union(*(_own_openings(project, file) for file in _files_with(project, source, NAMESPACE)))


@summary
def view_words(project: Project, source: Source) -> frozenset[str]:
    """The words by which a file may name the type of a view. It is empty for a file that does not use Kokkos."""
    if not any(mentions(project, file, NAMESPACE) for file in _files_with(project, source, NAMESPACE)):
        return frozenset()
    found = sorted(VIEWS)
    for word in found:
        for file in _files_with(project, source, word):
            found += [name for name in _aliases_with(project, file, word) if name not in found]
    return frozenset(found)


@summary
def _aliases_with(project: Project, source: Source, word: str) -> tuple[str, ...]:
    pieces = (found for found in mentions(project, source, word) if isinstance(found, Piece) and found.kind == "other")
    return tuple(dict.fromkeys(alias[1] or alias[2] for piece in pieces if (alias := _ALIAS.search(piece.code))))


def _is_kokkos_path(cx: Context, path: tuple[str, ...]) -> bool:
    first = path[0] or path[1]
    if first == NAMESPACE or (len(path) == 1 and cx.unit.owners[:1] == (NAMESPACE,)):
        return True
    opened = openings(cx.project, cx.unit.source)
    return first in opened or ("*" in opened and (len(path) == 1 or first == "Experimental"))


def is_kokkos_call(cx: Context, call: Call) -> bool:
    """Whether a call goes to the function of that name in Kokkos, however the name is qualified."""
    callee = call.callee
    if not isinstance(callee, Name) or callee.var:
        return False
    if len(callee.parts) > 1:
        return _is_kokkos_path(cx, path_of(callee))
    declared = lookup(cx.project, cx.unit, path_of(callee))
    if any(unit_of(found).owners[:1] != (NAMESPACE,) for found in declared):
        return False
    types = (type_of(cx, argument) for argument in call.arguments[:2])
    by_argument = any(is_view(cx, found) or (found and found.name.startswith("Kokkos::")) for found in types)
    return by_argument or _is_kokkos_path(cx, (callee.text,))


def is_view(cx: Context, of: Type | None) -> bool:
    if of is None:
        return False
    if isinstance(of.record, Record):
        return of.name in VIEWS and of.record.owners[:1] == (NAMESPACE,)
    if of.kind != "foreign":
        return False
    path = tuple(of.name.split("::"))
    return (path[-1] in MIRROR_TYPES and len(path) > 1) or (path[-1] in VIEWS and _is_kokkos_path(cx, path))


def named_type(cx: Context, name: Name) -> Type | None:
    """As `resolve.named_type`, but it also knows `T::HostMirror` for a view where `T` is unknown."""
    if name.text in MIRROR_TYPES and len(name.parts) > 1:
        return Type("foreign", name.qualified)
    return resolve.named_type(cx, name)


def variable_type(cx: Context, var: Var) -> Type | None:
    items = initial_items(var)
    if var.type and var.type.is_auto and len(items) == 1 and var.kind == "variable":
        return type_of(cx, items[0]) if "*" not in var.type.derived else None
    if var.type and var.type.name.text in MIRROR_TYPES and not var.type.derived and var.kind != "alias":
        return named_type(cx, var.type.name)
    return inference.variable_type(cx, var)


def type_of(cx: Context, expr: Expr) -> Type | None:
    """As `inference.type_of`, but it knows every kind of view, and its elements."""
    key = "kokkos", expr
    if key not in cx.types:
        cx.types[key] = None
        cx.types[key] = _type_of(cx, expr)
    return cx.types[key]


def _type_of(cx: Context, expr: Expr) -> Type | None:
    if isinstance(expr, Name) and expr.var and len(expr.parts) == 1:
        return variable_type(cx, expr.var)
    if isinstance(expr, Call) and isinstance(expr.callee, Name):
        if expr.name in MIRRORS and is_kokkos_call(cx, expr):
            return Type("foreign", "Kokkos::View::HostMirror")
        if expr.name == "subview" and expr.arguments:
            return type_of(cx, expr.arguments[0])
        if is_view(cx, whole := type_of(cx, expr.callee)):
            return element_of(whole)
        if is_view(cx, made := named_type(cx, expr.callee)):
            return made
    return inference.type_of(cx, expr)


def element_of(view: Type | None) -> Type | None:
    found = view.arguments[0] if view and view.arguments else None
    while isinstance(found, Type) and found.kind in ("pointer", "array"):
        found = found.element
    return found if isinstance(found, Type) else None


def is_unmanaged(view: Type) -> bool:
    """Whether a view's type says that it owns no memory, or has traits that we cannot read."""
    return any(_owns_nothing(found) for found in view.arguments[1:] if isinstance(found, Type))


def _owns_nothing(property_: Type) -> bool:
    if property_.simple_name != TRAITS:
        name = property_.name
        return property_.simple_name in UNMANAGED_ALIASES or "Unmanaged" in name or "scratch" in name.lower()
    given = property_.arguments[0] if property_.arguments else Int(0)
    flags = TRAIT_FLAGS.get(given.simple_name) if isinstance(given, Type) else given and given.value
    return flags is None or bool(flags & TRAIT_FLAGS["Unmanaged"])


def space_named(of: object) -> ViewSpace | None:
    """Returns the side that a memory space or an execution space is on, in a build for a GPU."""
    if not isinstance(of, Type):
        return None
    if of.simple_name == "Device" and of.arguments:
        return space_named(of.arguments[-1])
    last = of.name.removesuffix("::memory_space").removesuffix("::execution_space").rpartition("::")[2]
    return SPACES.get(last)


def space_of(view: Type | None) -> ViewSpace | None:
    if view is None or view.simple_name in MIRROR_TYPES:
        return view and "host"
    properties = [p for p in view.arguments[1:] if not (isinstance(p, Type) and p.simple_name.startswith(_NO_SPACES))]
    return None if not view.arguments else space_named(properties[0]) if properties else "device"


def fields_of(cx: Context, of: Type) -> list[tuple[Context, Var]]:
    """A record's own variables, but for the static ones."""
    record = of.record
    if isinstance(record, Var):
        home = cx.enter(unit_of(record), of.bindings)
        return [(home, field) for field in record.fields if home]
    found: list[tuple[Context, Var]] = []
    for piece in of.member_pieces:
        for unit in units(cx.project, piece) if piece.kind == "other" else ():
            if not isinstance(unit, Function) and (home := cx.enter(unit, of.bindings)):
                found += [(home, var) for var in unit.kids if isinstance(var, Var)]
    return [(home, var) for home, var in found if var.kind == "variable" and "static" not in var.qualifiers]


def holds_views(cx: Context, of: Type | None, depth: int = 4) -> bool:
    """Whether destroying a value may free a view's memory."""
    if of is None or not depth:
        return False
    if is_view(cx, of):
        return not is_unmanaged(of)
    if of.kind == "array" or (of.kind == "foreign" and of.simple_name in ("vector", "array")):
        return holds_views(cx, inference.element_of(of), depth - 1)
    if of.kind != "record":
        return False
    plain = ((home, var) for home, var in fields_of(cx, of) if var.type and "&" not in var.type.derived)
    return any(holds_views(home, variable_type(home, var), depth - 1) for home, var in plain) or any(
        holds_views(cx, base, depth - 1) for base in resolve.bases(cx, of)
    )


def _is_label(cx: Context, expr: Expr, depth: int = 4) -> bool:
    match expr:
        case Text():
            return True
        case Call() if expr.name in PROPERTIES or expr.name in _STRING_MAKERS:
            return True
        case Binary(operator="+") | Choice() if depth:
            return any(_is_label(cx, side, depth - 1) for side in expr.kids[-2:] if isinstance(side, Expr))
        case Name(var=Var(init=Expr() as value)) if depth and _is_label(cx, value, depth - 1):
            return True
    found = inference.type_of(cx, expr)
    return found is not None and found.kind == "foreign" and found.simple_name in ("string", "basic_string")


def is_c_string(cx: Context, expr: Expr) -> bool:
    """Whether an expression is a pointer to `char`. A string literal or an array does not count."""
    if isinstance(expr, Call) and expr.name == "c_str":
        return True
    return not isinstance(expr, Text) and inference.type_of(cx, expr) == pointer_to(_CHAR)


def arguments_of(node: Node) -> list[Expr]:
    """Returns a constructor's arguments, whether a declaration, a cast, a call or braces invoke it."""
    if isinstance(node, Var):
        return node.init.items if type(node.init) is Construct and node.init.type is None else []
    if isinstance(node, Cast):
        return [node.operand]
    return node.arguments if isinstance(node, Call) else node.items if isinstance(node, Construct) else []


def constructed_type(cx: Context, node: Node) -> Type | None:
    if isinstance(node, Var):
        return variable_type(cx, node)
    if isinstance(node, Call) and isinstance(node.callee, Name):
        return named_type(cx, node.callee)
    return named_type(cx, node.type.name) if isinstance(node, (Construct, Cast)) and node.type else None


def allocates_view(cx: Context, node: Node) -> bool:
    """Whether a declaration, a call or a `new` constructs a view from a label. No other constructor allocates."""
    arguments = arguments_of(node)
    if not arguments or isinstance(arguments[0], Number) or (isinstance(node, Call) and _is_called_object(node)):
        return False
    if not _is_label(cx, arguments[0]) and not is_c_string(cx, arguments[0]):
        return False
    made = constructed_type(cx, node)
    if is_c_string(cx, arguments[0]) and (element_of(made) or _CHAR) == _CHAR:
        return False  # A view of characters wraps the memory that it is given.
    if made and is_view(cx, made):
        return not is_unmanaged(made)
    is_parameter = made is None and not (isinstance(node, Construct) and node.type is None)
    return is_parameter and isinstance(arguments[0], Call) and arguments[0].name in PROPERTIES and _names_type(cx, node)


def _is_called_object(call: Call) -> bool:
    var = call.callee.var if isinstance(call.callee, Name) else None
    return isinstance(call.callee, Member) or (var is not None and var.kind in ("variable", "parameter"))


def _names_type(cx: Context, node: Node) -> bool:
    if not (isinstance(node, Call) and isinstance(node.callee, Name)):
        return not (isinstance(node, Var) and node.type and node.type.is_auto)
    return any(
        isinstance(found, Var) and found.kind in ("alias", "type-parameter")
        for _, found in resolve.declarations(cx, node.callee)
    )


def label_of(cx: Context, node: Node) -> str | None:
    """The label, in quotes, with which a view is made, where it is a plain string."""
    first = next(iter(arguments_of(node)), None)
    first = origin(cx, first) if first and isinstance(cx.unit, Function) else first
    candidates = first.arguments if isinstance(first, Call) and first.name in (*PROPERTIES, "string") else [first]
    label = next((cx.unit.string(found) for found in candidates if isinstance(found, Text)), None)
    return None if label is None else f'"{label[:60]}"'


def mirror_allocates(cx: Context, call: Call) -> bool:
    """`create_mirror_view` returns the view itself, if that is in the space that is asked for."""
    if call.name == "create_mirror":
        return True
    types = [type_of(cx, argument) or constructed_type(cx, argument) for argument in call.arguments]
    position = next((index for index, found in enumerate(types) if is_view(cx, found)), None)
    if position is None:
        return False
    wanted = [
        space_named(found)
        for argument, found in zip(call.arguments[:position], types, strict=False)
        if not (isinstance(argument, Name) and argument.text == NO_INIT)
    ]
    return {space_of(types[position]), wanted[0] if wanted else "host"} == {"host", "device"}
