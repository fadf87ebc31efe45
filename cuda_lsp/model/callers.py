"""Who uses a function or a macro, anywhere in the project, and whether they check the last error afterwards."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cuda_lsp.model.checks import paths
from cuda_lsp.model.context import Context
from cuda_lsp.model.lookup import accepts, declared_in, lookup, path_of, visible_pieces, with_bodies
from cuda_lsp.model.memo import query
from cuda_lsp.model.project import Project, mentions, project_mentions
from cuda_lsp.model.units import units
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.nodes import Call, Expr, Member, Name, Node
from cuda_lsp.syntax.source import Anchor, Directive, Piece, Place, Source
from cuda_lsp.syntax.units import Function

_LEVELS = 8
_MOST_USES = 200
"""A name that is used more often than this, such as `run`, is judged by the first so many uses."""


class Use(NamedTuple):
    function: Function
    node: Node
    """A call; or a name, where the function's address is taken."""


def anchors_using(project: Project, word: str, home: Source, local: bool = False) -> Iterator[Piece]:
    """The declarations that hold a word, directly or through macros. With `local`, only those of one file."""
    pending, seen, given = [(word, home)], {word}, set()
    for current, near in pending:
        for anchor in mentions(project, near, current) if local else project_mentions(project, current, near):
            if isinstance(anchor, Piece) and anchor not in given:
                given.add(anchor)
                yield anchor
            elif isinstance(anchor, Directive):
                project.includes(anchor.source).macros(anchor.source)
                if anchor.macro and anchor.macro.name not in seen:
                    seen.add(anchor.macro.name)
                    pending.append((anchor.macro.name, anchor.source))


def is_private(function: Function) -> bool:
    """Whether only its own file can call it."""
    is_static = "static" in function.specifiers.split() and not (function.piece and function.piece.record)
    return is_static and function.source.path.endswith((".cu", ".cpp", ".cc", ".c", ".cxx"))


def uses_of(project: Project, function: Function) -> Iterator[Use | Place]:
    """A place stands for a use outside any function, such as a registration."""
    for piece in anchors_using(project, function.name, function.source, is_private(function)):
        if piece.source is function.source or _may_see(project, piece.source, function):
            yield from _uses_in(project, piece, function)


def _may_see(project: Project, source: Source, function: Function) -> bool:
    if function.source in project.includes(source).closure(source):
        return True
    is_inline = function.piece is not None and function.piece.record is not None
    return not is_inline and "static" not in function.specifiers.split()


@query
def _uses_in(project: Project, piece: Piece, function: Function) -> tuple[Use | Place, ...]:
    name, found = function.name, list[Use | Place]()
    only_its_head = piece.head.name == name and len(list(islice(word_offsets(piece.code, name), 2))) == 1
    if piece.kind == "record" or only_its_head:
        return ()
    for unit in units(project, piece):
        if isinstance(unit, Function) and unit.body:
            names = [node for node in unit.free_names if node.text == name and node.parent]
            methods = [call.callee for call in unit.calls if call.name == name and isinstance(call.callee, Member)]
            for node in (*names, *methods):
                call = node.parent if isinstance(node.parent, Call) and node.parent.callee is node else None
                if _refers_to(project, unit, node, call, function):
                    found.append(Use(unit, call or node))
        elif not (isinstance(unit, Function) and unit.name == name) and not unit.rope.text.lstrip().startswith(
            "template"
        ):
            offset = next(word_offsets(piece.code, name), None)
            if offset is not None and "template" not in piece.code and _is_meant(project, piece.source, function):
                found.append(Place(piece, offset, offset + len(name)))
    return tuple(found)


def _refers_to(project: Project, user: Function, node: Expr, call: Call | None, function: Function) -> bool:
    if call and not accepts(function, len(call.arguments)):
        return False
    declared = lookup(project, user, path_of(node)) if isinstance(node, Name) and node.var is None else ()
    if declared:
        candidates = [found for found in declared if isinstance(found, Function) and found.space != "kernel"]
        return _includes(project, candidates, function)
    if isinstance(node, Member) and not (function.piece and (function.piece.record or function.piece.head.qualifier)):
        return False
    return _is_meant(project, user.source, function)


def _is_meant(project: Project, source: Source, function: Function) -> bool:
    """For a name that we cannot resolve by scope: whether it is declared at all, where the user can see it."""
    declared = declared_in(project, visible_pieces(project, source, function.name), function.name)
    return _includes(project, [found for found in declared if isinstance(found, Function)], function)


def _includes(project: Project, declared: list[Function], function: Function) -> bool:
    alike = [
        f for f in declared if len(f.parameters) == len(function.parameters) and f.owners[-1:] == function.owners[-1:]
    ]
    return any(found.anchor is function.anchor for found in with_bodies(project, alike))


class Callers(NamedTuple):
    checking: int = 0
    failing: tuple[tuple[str, Place], ...] = ()
    """The name of each caller that does not check, and its call."""

    @property
    def all_check(self) -> bool:
        return self.checking > 0 and not self.failing


def callers(project: Project, function: Function) -> Callers:
    return _callers(project, function, _LEVELS)


@query
def _callers(project: Project, function: Function, levels: int) -> Callers:
    checking, failing = 0, list[tuple[str, Place]]()
    named = function.name and function.name != "main" and not function.name.startswith("operator")
    for use in islice(uses_of(project, function), _MOST_USES) if named else ():
        if isinstance(use, Place):
            failing.append(("a registration", use))
        elif use.function.anchor is not function.anchor:
            if _is_checked(project, use, levels):
                checking += 1
            else:
                failing.append((f"`{use.function.name}`", use.function.place(use.node)))
        if (len(failing) >= 3 and checking) or len(failing) >= 6:
            break
    return Callers(checking, tuple(failing))


@query
def _is_checked(project: Project, use: Use, levels: int) -> bool:
    outcome = paths(Context(project, use.function)).after(use.node)
    if outcome.kind == "returns":
        return levels > 0 and _callers(project, use.function, levels - 1).all_check
    return outcome.kind == "checked"


def macro_users(project: Project, definition: Directive) -> list[Anchor]:
    """The declarations that may expand a macro."""
    assert definition.macro
    name, home = definition.macro.name, definition.source
    local = not home.path.endswith((".h", ".cuh", ".hpp", ".hh", ".hxx", ".inl", ".inc"))
    return [
        piece
        for piece in islice(anchors_using(project, name, home, local), _MOST_USES)
        if piece.source is home or home in project.includes(piece.source).closure(piece.source)
    ]
