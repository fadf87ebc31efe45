"""Pointers in variables that outlive a call: those at file scope, and the members of a class.

Such a pointer may hold whatever the run of any function stores in it, at any time.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cuda_lsp.api.standard import NULLS
from cuda_lsp.execute import places
from cuda_lsp.execute.host.names import ALLOCATORS, wrapper_names
from cuda_lsp.execute.host.origins import DEVICE_QUALIFIERS, Origin, origin_of
from cuda_lsp.execute.host.resources import buffers_of, is_fancy, owners
from cuda_lsp.execute.host.run import run_host
from cuda_lsp.execute.host.trace import HostTrace, Route
from cuda_lsp.execute.state import field_of
from cuda_lsp.execute.values import Address, Aggregate, Buffer, Input, Value
from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project, contains, declaring, mentions
from cuda_lsp.project.units import functions
from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Name, Part, Var
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function, initial_items

_MOST_USERS = 40


class Shared(NamedTuple):
    var: Var
    route: Route
    source: Source
    """The file that uses it. Its functions are searched for stores, and so are those of the declaring file."""


def shared_pointer(trace: HostTrace, buffer: Buffer) -> Shared | None:
    """The variable or the member of `*this` from which a run has loaded the pointer to a buffer."""
    return _shared(trace, *_parts(buffer.owner)) if buffer.owner else None


def holders_of(trace: HostTrace, buffer: Buffer) -> Iterator[Shared]:
    """Yields the variables at file scope in which a run has stored a pointer to a buffer."""
    for address, value in trace.stores:
        if address.cell in trace.statics and buffer in buffers_of(value):
            yield from filter(None, [_shared(trace, *_destination(address))])


def _shared(trace: HostTrace, root: Input | None, route: Route) -> Shared | None:
    source = trace.function.source
    if root in trace.statics and root and root.site and isinstance(var := root.site.node, Var):
        return None if isinstance(unit_of(var), Function) else Shared(var, route, source)
    if root not in trace.selves or not route or not route[0].isidentifier():
        return None
    found = resolve.variable(Context(trace.project, trace.function), Name(0, 0, (Part(route[0]),)))
    return Shared(found[1], route[1:], source) if found and _is_member(found[1]) else None


def _parts(one: Input) -> tuple[Input, Route]:
    """The input that another is a part of, and the way from there. The result of a getter matches no store."""
    chain = list(owners(one))[::-1]
    suffixes = (part.name[len(owner.name) :] for owner, part in pairwise(chain))
    return chain[0], tuple("*" if suffix[0] == "[" else suffix[1:] for suffix in suffixes)


def _destination(address: Address) -> tuple[Input | None, Route]:
    root, route = _parts(address.cell) if isinstance(address.cell, Input) else (None, ())
    return root, (*route, *(key if isinstance(key, str) else "*" for key in places.full_path(address)))


def _is_member(var: Var) -> bool:
    piece = unit_of(var).piece
    return piece is not None and piece.record is not None


@query
def allocated_into(project: Project, shared: Shared) -> tuple[Origin, ...]:
    """What the functions that allocate store in it. This tells cheaply whether `only_origins` is worth asking."""
    allocating = ALLOCATORS | wrapper_names(project, shared.source)
    users = (user for user in _users(project, shared) or () if not allocating.isdisjoint(words(user.code)))
    stored = (value for user in users for value in _stored(project, user, shared) or ())
    return tuple(origin for value in stored for buffer in buffers_of(value) if (origin := origin_of(buffer)))


@query
def only_origins(project: Project, shared: Shared) -> tuple[Origin, ...] | None:
    """All that is ever stored in it, other than null. None if any of that is not known."""
    users, found = _users(project, shared), list[Origin | None]()
    for user in users or ():
        if (values := _stored(project, user, shared)) is None or any(map(is_fancy, values)):
            return None
        found += [origin_of(buffer) for value in values for buffer in buffers_of(value)]
        if None in found:
            return None
    return None if users is None or _is_seen_elsewhere(project, shared) else tuple(filter(None, found))


def _users(project: Project, shared: Shared) -> list[Piece] | None:
    """The functions that name it. None if anything else may give it a value."""
    var, home = shared.var, unit_of(shared.var)
    initial = "".join(map(home.code, initial_items(var)))
    if var.kind != "variable" or not var.qualifiers.isdisjoint(("extern", *DEVICE_QUALIFIERS)):
        return None
    files = dict.fromkeys([home.source, shared.source])
    anchors = [anchor for file in files for anchor in mentions(project, file, var.name) if anchor is not home.anchor]
    users = [anchor for anchor in anchors if isinstance(anchor, Piece) and anchor.kind == "function"]
    return users if initial in ("", *NULLS) and len(anchors) == len(users) <= _MOST_USERS else None


def _stored(project: Project, user: Piece, shared: Shared) -> list[Value] | None:
    """What a function stores in it. A store to a member counts whichever object that belongs to."""
    found: list[Value] = []
    name, wanted = shared.var.name, shared.route
    parsed = functions(project, user)
    for function in (function for function in parsed if function.space not in ("kernel", "device")):
        if not function.clean or function.partial or not (trace := run_host(project, function)).is_complete:
            return None
        for address, value in trace.stores:
            root, route = _destination(address)
            if _is_member(shared.var) and name in route:
                route = route[route.index(name) + 1 :]
            elif not (root and root.site and root.site.node is shared.var):
                continue
            if wanted[: len(route)] == route:
                found += _at(value, wanted[len(route) :])
    return found if parsed else None


def _at(value: Value, route: Route) -> list[Value]:
    if not route:
        return [value]
    is_array = route[0] == "*" and type(value) is Aggregate
    parts = value.fields.values() if is_array and type(value) is Aggregate else [field_of(value, route[0])]
    return [found for part in parts for found in _at(part, route[1:])]


def _is_seen_elsewhere(project: Project, shared: Shared) -> bool:
    var, _, source = shared
    home = unit_of(var).source
    if "static" in var.qualifiers and home is source and not _is_member(var) and is_source_file(source.path):
        return False
    return any(
        any("extern" in piece.code for piece in declaring(project, other, var.name))
        or (other not in (source, home) and home in project.headers(other))
        for other in project.search(var.name)
        if contains(project, other, var.name)
    )
