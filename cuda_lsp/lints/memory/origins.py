"""The memory that a pointer may point into, and the declarations and expressions that make such memory."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from cuda_lsp.api import cccl, standard, table
from cuda_lsp.api.routine import Space
from cuda_lsp.lints.memory.api import allocates
from cuda_lsp.lints.memory.stores import Path
from cuda_lsp.project.memo import summary
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.library import routine_of
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Source
from cuda_lsp.syntax.units import Function, Record, Unit

_OPERATOR_NEW = regex(r"operator\s+new\b")
DEVICE_QUALIFIERS = ("__constant__", "__device__")
_CONTAINERS = standard.CONTAINERS | cccl.CONTAINERS

Home = Space | Literal["symbol", "parameter"]
"""A `symbol` is a `__device__` or `__constant__` variable. Where a `parameter` points is up to the caller."""


class Origin(NamedTuple):
    space: Home
    maker: str
    """An allocator's name, `new`, `new[]`, a container's name, a qualifier, `local` or `global`."""
    unit: Unit
    node: Node
    """The allocation or the declaration."""
    path: Path = ()
    """For a parameter: where the pointer is in it."""
    calls: tuple[tuple[Function, Call], ...] = ()
    """The calls of wrappers that it came out of, innermost first, each with the function that holds it."""
    nonlocals: tuple[tuple[Var, Source], ...] = ()
    """The variables outside functions that it went through, each with the file in which we read its stores."""

    @property
    def releases(self) -> tuple[str, ...]:
        if row := table.named(self.maker):
            return row.released_by
        return {"new": ("delete",), "new[]": ("delete[]",)}.get(self.maker, ())


Origins = tuple[Origin, ...] | None
"""None is unknown. A null pointer, or one that has no value yet, has no origins, and so agrees with any other."""

_MOST_ORIGINS = 16


def joined(parts: Iterable[Origins]) -> Origins:
    found: dict[Origin, None] = {}
    for part in parts:
        if part is None or len(found) > _MOST_ORIGINS:
            return None
        found.update(dict.fromkeys(part))
    return tuple(found)


def space_of(origins: Origins) -> Home | None:
    """The space on which all paths agree."""
    spaces = {origin.space for origin in origins or ()}
    return spaces.pop() if len(spaces) == 1 else None


def on_host(function: Function, node: Node) -> bool:
    """Whether the node surely runs on the host alone."""
    if function.space != "host":
        return False
    around = (up for up in node.ancestors() if isinstance(up, nodes.Lambda)) if function.lambdas else ()
    return not any(up.device or _has_macro(function.rope.text[up.start : up.body.start]) for up in around)


def _has_macro(text: str) -> bool:
    """Whether some text holds a name that looks like a macro, which may stand for `__device__`."""
    return any(is_macro_name(word) and len(word) > 3 for word in words(text))


def allocated(cx: Context, call: Call) -> Origins:
    """What a call of one of the table's allocators gives."""
    row = routine_of(cx.project, cx.unit, call)
    if not (row and row.allocates and allocates(row) and on_host(cx.function, call)):
        return None
    if row.symbol:
        symbol = row.argument(row.symbol, call.arguments)
        if not isinstance(symbol, Name) or space_of(declared(cx, symbol)) != "symbol":
            return None
    return (Origin(row.allocates, row.name, cx.unit, call),)


def constructed(cx: Context, new: nodes.New) -> Origins:
    """What a `new` gives. It is unknown where a class may have its own `operator new`, as for managed memory."""
    is_placed = any(not (isinstance(item, Name) and item.text == "nothrow") for item in new.placement)
    if new.type is None or is_placed or not on_host(cx.function, new):
        return None
    if _overloads_new(cx.project, cx.unit.source):
        return None
    made = resolve.named_type(cx, new.type.name)
    if made and "*" not in new.type.derived and not _has_plain_new(made):
        return None
    is_array = any(isinstance(step, nodes.Extent) for step in new.type.derived)
    if not is_array and (made is None or made.kind == "array"):
        return None
    return (Origin("host", "new[]" if is_array else "new", cx.unit, new),)


@summary
def _overloads_new(project: Project, source: Source) -> bool:
    return any(_OPERATOR_NEW.search(anchor.code) for anchor in mentions(project, source, "operator"))


def _has_plain_new(made: Type) -> bool:
    record = made.record
    if isinstance(record, Record):
        return not record.bases and record.piece is not None and "new" not in words(record.piece.code)
    return made.kind != "foreign" and not (record and "opaque" in record.qualifiers)


def declared(cx: Context, name: Name) -> Origins:
    """The memory that a variable itself lies in, as opposed to what it points to."""
    found = resolve.variable(cx, name)
    if found is None:
        return None
    home, var = found
    unit = home.unit
    if var.type is None or "&" in var.type.derived or var.kind not in ("variable", "parameter"):
        return None
    if "__managed__" in var.qualifiers:
        return (Origin("managed", "__managed__", unit, var),)
    if qualifier := next((word for word in DEVICE_QUALIFIERS if word in var.qualifiers), None):
        return None if unit.partial else (Origin("symbol", qualifier, unit, var),)
    if "__shared__" in var.qualifiers:
        return None
    if isinstance(unit, Function):
        return (Origin("host", "local", unit, var),) if on_host(unit, name) else None
    is_plain = unit.clean and not unit.partial and not _has_macro(unit.rope.text[: var.type.start])
    return (Origin("host", "global", unit, var),) if is_plain and unit.piece and not unit.piece.record else None


def contained(cx: Context, container: Expr) -> Origins:
    """Where the elements of a vector or a string are. With an allocator of its own, they may be anywhere."""
    of = inference.type_of(cx, container)
    if of is None or of.kind != "foreign" or len(of.arguments) > 1:
        return None
    name = next((name for name in _CONTAINERS if of.name in (name, name.partition("::")[2])), None)
    if name is None:
        return None
    found = resolve.variable(cx, container) if isinstance(container, Name) else None
    unit, node = (found[0].unit, found[1]) if found else (cx.unit, container)
    return (Origin(_CONTAINERS[name], name, unit, node),)
