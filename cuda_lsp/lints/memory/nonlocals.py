"""Pointers in variables that outlive a call: those at file scope, and the members of a class.

The analysis is flow-insensitive. Such a pointer may hold whatever any function ever stores in it.
"""

from cuda_lsp.api import guesses
from cuda_lsp.api.standard import NULLS
from cuda_lsp.lints.memory.origins import DEVICE_QUALIFIERS, Origins, joined
from cuda_lsp.lints.memory.pointer_sources import Descent, PointerQueries, below
from cuda_lsp.lints.memory.stores import Path, PointerStore, store_through
from cuda_lsp.project.includes import is_source_file
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project, contains, declaring, mentions
from cuda_lsp.project.units import functions
from cuda_lsp.sema import resolve
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Member, Name, Part, Var
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function, initial_items

_NULLS = ("", *NULLS)
_MOST_USERS = 40


def origins_of(pointers: PointerQueries, name: str, path: Path) -> Origins:
    """All that this file and the declaring one ever store in a variable at file scope, or in a member."""
    cx = pointers.cx
    found = resolve.variable(cx, Name(0, 0, (Part(name),))) if pointers.levels else None
    if found is None or found[1].kind != "variable" or "extern" in found[1].qualifiers:
        return None
    return _all_stored(cx.project, found[1], path, cx.unit.source, below(pointers))


@query
def _all_stored(project: Project, var: Var, path: Path, source: Source, descent: Descent) -> Origins:
    home = unit_of(var)
    if not var.qualifiers.isdisjoint(DEVICE_QUALIFIERS) or "".join(map(home.code, initial_items(var))) not in _NULLS:
        return None
    anchors = [anchor for file in dict.fromkeys([home.source, source]) for anchor in mentions(project, file, var.name)]
    users = [anchor for anchor in anchors if anchor is not home.anchor]
    if len(users) > _MOST_USERS or not all(isinstance(user, Piece) and user.kind == "function" for user in users):
        return None
    is_member = home.piece is not None and home.piece.record is not None
    parsed = [functions(project, user) for user in users]
    found = joined(_stored_in(project, f, var.name, path, is_member, descent) for some in parsed for f in some)
    if found is None or not all(parsed) or any(origin.space == "parameter" for origin in found):
        return None
    return tuple(origin._replace(nonlocals=(*origin.nonlocals, (var, source))) for origin in found)


def _stored_in(
    project: Project, function: Function, name: str, path: Path, is_member: bool, descent: Descent
) -> Origins:
    if not function.clean or function.partial:
        return None
    if is_member:
        text = "".join(function.initializers.split())
        if text.count(f"{name}(") + text.count(f"{name}{{") > sum(
            text.count(f"{name}({null})") + text.count(f"{name}{{{null}}}") for null in _NULLS
        ):
            return None
        others = (m for m in function.find(Member) if m.name == name and function.code(m.base) != "this")
        if any((store := store_through(m, path)) and not _is_harmless(store) for m in others):
            return None
    return descent.into(project, function).ever_stored(name, path)


def _is_harmless(store: PointerStore) -> bool:
    if store.kind == "assign":
        return isinstance(store.operand, (nodes.Number, Name)) and store.operand.text in _NULLS
    is_by_value = store.kind == "argument" and "*" not in store.path
    return is_by_value and isinstance(store.node, Call) and guesses.LIBRARY_CALL.search(store.node.name) is not None


def is_certain(project: Project, found: Origins) -> bool:
    """Whether no other file can store in the nonlocal variables on the way. It searches the project, so ask it last."""
    return not any(_is_seen_elsewhere(project, *pair) for origin in found or () for pair in origin.nonlocals)


@query
def _is_seen_elsewhere(project: Project, var: Var, source: Source) -> bool:
    home = unit_of(var)
    is_member = home.piece is not None and home.piece.record is not None
    if "static" in var.qualifiers and home.source is source and not is_member and is_source_file(source.path):
        return False
    return any(
        any("extern" in piece.code for piece in declaring(project, other, var.name))
        or (other not in (source, home.source) and home.source in project.headers(other))
        for other in project.search(var.name)
        if contains(project, other, var.name)
    )
