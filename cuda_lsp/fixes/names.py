"""Whether the names that a fix writes mean the right thing where they are compiled.

A name resolves if nothing nearer hides it, and its declaration is sure to come first. Where the declaration cannot be
seen, a witness will do: a use of the same name in this file, from a scope that is around the place as well.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.api import headers, table
from cuda_lsp.fixes.proposals import Replacement
from cuda_lsp.fixes.spots import Spot
from cuda_lsp.fixes.style import prelude
from cuda_lsp.fixes.support import INCLUDE
from cuda_lsp.project.facts import fact
from cuda_lsp.project.included import Included, has_full_torch, included_at
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import definitions, is_live, is_live_with, macro_vocabulary
from cuda_lsp.project.project import Project, mentions, visible_pieces, words_of
from cuda_lsp.project.targets import is_written_in_hip
from cuda_lsp.project.units import functions, snippet
from cuda_lsp.sema.lookup import declared_in, lookup, opened_by, owners_of, path_of, unit_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import previous_token_end
from cuda_lsp.syntax.lexer import mask, word_offsets, words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor, Directive, Piece, Place, Source
from cuda_lsp.syntax.units import Function

Path = tuple[str, ...]

_QUALIFIED = regex(r"(?<![\w.])(?<!->)(?:::)?[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*")
_KEYWORDS = frozenset(
    "bool char const delete double float if int long return short signed sizeof static_cast unsigned void".split()
)
_PREDEFINED = regex(r"__\w+__")
_AFTER_DECLARATOR = regex(r"\s*(?:=(?!=)|[;\[{]|,\s*\w+\s*[=;,])")
_BEFORE_DECLARATOR = regex(r"[\w,*&>]")
_DEFINE = regex(r"#define (\w+)")
_MOST_WITNESSES = 20


class Support(NamedTuple):
    """What a fix adds at the top of a file."""

    includes: frozenset[str] = frozenset()
    macros: frozenset[str] = frozenset()

    @property
    def is_borrowed(self) -> bool:
        """Whether it includes a header of the project, which `borrowing.py` has found to declare what is needed."""
        return not self.macros and any(not name.startswith(headers.TORCH) for name in self.includes - headers.STANDARD)


def support_of(edits: Sequence[Replacement]) -> Support:
    text = "\n".join(text for place, text in edits if place.anchor is place.anchor.source.top)
    return Support(frozenset(INCLUDE.findall(text)), frozenset(_DEFINE.findall(text)))


def paths_in(text: str) -> set[Path]:
    """The names in a fragment of code. A leading `::` gives an empty first part."""
    return {tuple(name.split("::")) for name in _QUALIFIED.findall(mask(text.encode())) if name not in _KEYWORDS}


def statement_resolves(
    project: Project, spot: Spot, statement: str, support: Support, reads: frozenset[Place] = frozenset()
) -> bool:
    """Whether the names in a statement resolve at a spot, including those that its macros expand to."""
    source = spot.function.source
    project.includes(source)
    written, hidden = _statement_names(project, source, source.directive_before(spot.place.start), statement)
    if not all(resolves(project, spot, path, support, reads) for path in written):
        return False
    # Whatever a macro needs is there if the file uses the macro already, unless something here hides it.
    macros = [path for path in written if path[0] in project.includes(source).macro_names(source)]
    is_proven = bool(macros) and all(_is_witnessed(project, spot, path) for path in macros)
    homes = [m.directive for path in macros for m in definitions(project, source, path[0], spot.place.start).possible]
    return all(
        not _is_hidden(project, spot, path)
        and (is_proven or _comes_with(project, spot, path, homes) or _serves_a_macro(project, spot, path, support))
        for path in hidden
    )


def _comes_with(project: Project, spot: Spot, path: Path, homes: list[Directive]) -> bool:
    """Whether a header declares a name under the same conditions as it defines the macro that uses it."""
    pieces = [unit_of(entity).piece for entity in lookup(project, spot.function, path)]
    headers_own = [
        (p, home) for p in pieces for home in homes if p and p.source is home.source is not spot.function.source
    ]
    return any(not piece.record and is_live_with(project, piece, home) for piece, home in headers_own)


@query
def _statement_names(
    project: Project, source: Source, after: Directive | None, statement: str
) -> tuple[list[Path], list[Path]]:
    """The free names as written, and those that only the expansion has."""
    function = snippet(project, mask(statement.encode()), source, after.end if after else 0)
    own = {var.name for var in function.variables}
    written = {path for path in paths_in(statement) if path[0] not in own}
    return sorted(written), sorted({path_of(name) for name in function.free_names} - written)


def resolves(project: Project, spot: Spot, path: Path, support: Support, reads: frozenset[Place] = frozenset()) -> bool:
    source, name = spot.function.source, path[-1]
    if var := _local(spot, path[0]):
        is_meant = spot.function.place(var) in reads or var.kind not in ("variable", "parameter")
        return is_meant and _is_captured(spot, var) and not _is_macro(project, spot, path[0])
    if any(place.text == name for place in reads) or _is_hidden(project, spot, path):
        return False
    configured = (macro.partition("(")[0] for macro in project.settings(source.path).check_macros)
    if name in support.macros or _is_library_name(project, spot, path, support) or support.is_borrowed:
        return True
    if name in project.includes(source).macro_names(source):
        return _is_macro(project, spot, name) and (
            _is_surely_defined(project, spot, name) or _is_witnessed(project, spot, path)
        )
    if _declarations(project, source, name):
        return _is_declared(project, spot, path) or _is_witnessed(project, spot, path)
    return name in configured or _is_witnessed(project, spot, path)


def _local(spot: Spot, name: str) -> nodes.Var | None:
    """The innermost declaration of a name in the function that is in scope."""
    function, found = spot.function, None
    for var in (*function.templates, *function.variables):
        if var.name == name and function.place(var).first <= spot.place.last:
            scope = next(up for up in var.ancestors() if not _opens_no_scope(up))
            if (scope is function or spot.is_inside(scope)) and (found is None or var.start > found.start):
                found = var
    return found


def _opens_no_scope(node: nodes.Node) -> bool:
    is_merged = isinstance(node, nodes.Arms) or isinstance(node.parent, nodes.Arms)
    is_condition = isinstance(node.parent, (nodes.If, nodes.Loop, nodes.Switch)) and node.parent.init is node
    return is_merged or is_condition or isinstance(node, (nodes.Declare, nodes.Case, nodes.Label))


def _is_captured(spot: Spot, var: nodes.Var) -> bool:
    if var.kind not in ("variable", "parameter") or not var.qualifiers.isdisjoint(("static", "constexpr")):
        return True
    return all(var.is_within(found) or _captures(found, var.name) for found in spot.lambdas)


def _captures(found: nodes.Lambda, name: str) -> bool:
    items = found.captures[1:-1].split(",")
    is_redefined = any(item.lstrip("&").startswith(f"{name}=") for item in items)
    return not is_redefined and not {"=", "&", name, f"&{name}", f"*{name}"}.isdisjoint(items)


def _is_macro(project: Project, spot: Spot, name: str) -> bool:
    return bool(definitions(project, spot.function.source, name, spot.place.start).possible)


def _is_hidden(project: Project, spot: Spot, path: Path) -> bool:
    """Whether a local, a capture, a member or a namespace's own declaration stands in for the name that was meant."""
    function, name = spot.function, path[0]
    if len(path) > 1:
        return bool(name) and _has_nearer_namespace(project, function, path)
    if _local(spot, name) or any(name in words(found.captures) for found in spot.lambdas):
        return True
    if not function.clean and _may_be_declared(function, name):
        return True
    pieces = _declarations(project, function.source, name) if function.owners else ()
    members = [piece for piece in pieces if piece.record and _may_be_member_of(project, piece, function)]
    homes = {owners_of(piece) for piece in pieces if not piece.record and _is_around(owners_of(piece), function)}
    is_library = _is_implicit(name) or name in headers.DECLARED_BY
    if members:
        return not _uses_itself(project, spot, path) or is_library or not _captures_this(spot)
    return (len(homes) > 1 or (is_library and bool(homes - {()}))) and not _uses_itself(project, spot, path)


def _may_be_declared(function: Function, name: str) -> bool:
    """Whether the text looks like it declares a name. This is for code that did not parse, whose tree has holes."""
    text = function.text
    starts = () if name.startswith("__") else word_offsets(text, name)
    return any(
        _AFTER_DECLARATOR.match(text, at + len(name))
        and _BEFORE_DECLARATOR.match(text, previous_token_end(text, at) - 1)
        for at in starts
    )


def _captures_this(spot: Spot) -> bool:
    return all(_captures(found, "this") for found in spot.lambdas)


def _is_around(owners: tuple[str, ...], function: Function) -> bool:
    return function.owners[: len(owners)] == owners


def _has_nearer_namespace(project: Project, function: Function, path: Path) -> bool:
    """In `namespace a { namespace std {} }`, or within `a::Kokkos`, the qualifier does not lead to the library."""
    return path[0] in function.owners[1:] and not lookup(project, function, path)


def _may_be_member_of(project: Project, member: Piece, function: Function) -> bool:
    """Whether a member may belong to the function's class. If that class has bases, any member may."""
    if _is_around(member.owners, function):
        return True
    records = [p for owner in function.owners for p in visible_pieces(project, function.source, owner)]
    return any(p.kind == "record" and p.head.name in function.owners and p.head.colon > 0 for p in records)


@query
def _declarations(project: Project, source: Source, name: str) -> tuple[Piece, ...]:
    pieces = visible_pieces(project, source, name)
    return tuple(piece for piece in pieces if piece.head.name == name or declared_in(project, [piece], name))


def _is_implicit(name: str) -> bool:
    """Whether a name needs no include. The prefix `cuda` does not show that, as a project's own check may have it."""
    row = table.named(name)
    return (
        name in headers.IMPLICIT or bool(_PREDEFINED.fullmatch(name)) or (row is not None and row.library == "runtime")
    )


def _is_library_name(project: Project, spot: Spot, path: Path, support: Support) -> bool:
    name, source = path[-1], spot.function.source
    if _is_implicit(name):
        return True
    wanted = headers.DECLARED_BY.get(name, ())
    if not included_at(project, source, spot.place.start).names.isdisjoint(wanted):
        return True
    return any(_can_include(project, source, header) for header in support.includes.intersection(wanted))


def _can_include(project: Project, source: Source, header: str) -> bool:
    """Whether a library's header can be included at the top of a file, in every build of it."""
    included = included_at(project, source, max(0, prelude(project, source).end - 1))
    if header.startswith(headers.TORCH_FOR_CUDA) and is_written_in_hip(project, source):
        return False
    if header.startswith(headers.STABLE_TORCH):
        return included.any_of(headers.STABLE_TORCH)
    return not header.startswith(headers.TORCH) or has_full_torch(project, source, included)


def _is_surely_defined(project: Project, spot: Spot, name: str) -> bool:
    source = spot.function.source
    found = definitions(project, source, name, spot.place.start)
    included = included_at(project, source, spot.place.start)
    lines = [macro.directive for macro in found.possible]
    sure = [line for line in lines if not line.source.path or line.source is source or line.source in included.files]
    in_each_arm = any(line.arm and line.arm.kind == "else" for line in sure) and len(sure) > 1
    for_cuda = (_is_in_cuda_builds(project, line.source, name) for line in sure if line.source is not source)
    return bool(sure) and (bool(found.defined) or in_each_arm or any(for_cuda))


@fact
def _is_in_cuda_builds(project: Project, header: Source, name: str) -> bool:
    """For a header's macro under a condition such as `#ifndef CPU_ONLY`: whether `.cu` files always use it."""
    proofs = 0
    for file in project.search(name, _MOST_WITNESSES):
        if file.path.endswith((".cu", ".hip")) and header in project.headers(file):
            users = [anchor for anchor in mentions(project, file, name) if isinstance(anchor, Piece)]
            proofs += any(is_live(project, user, at) for user in users for at in word_offsets(user.code, name))
    return proofs > 1


def _is_declared(project: Project, spot: Spot, path: Path) -> bool:
    function = spot.function
    included = included_at(project, function.source, spot.place.start)
    pieces = (unit_of(entity).piece for entity in lookup(project, function, path))
    return any(piece and not piece.record and _comes_first(project, piece, function, included) for piece in pieces)


def _comes_first(project: Project, piece: Piece, function: Function, included: Included) -> bool:
    if piece.source is not function.source:
        return piece.source in included.files and bool(is_live_with(project, piece, function.anchor))
    return piece.start < function.anchor.start and bool(is_live_with(project, piece, function.anchor))


def _serves_a_macro(project: Project, spot: Spot, path: Path, support: Support) -> bool:
    """Whether a name in a macro's expansion resolves. For an unknown name, the macro's own header is trusted."""
    source, name = spot.function.source, path[-1]
    if name in project.includes(source).macro_names(source) and _is_macro(project, spot, name):
        return True
    is_known = name in headers.DECLARED_BY or any(not p.record for p in _declarations(project, source, name))
    return (
        not is_known or (path[0] == "std" and name not in headers.DECLARED_BY) or resolves(project, spot, path, support)
    )


def _uses_itself(project: Project, spot: Spot, path: Path) -> bool:
    return path in _free_paths(project, spot.function)


@query
def _free_paths(_: Project, function: Function) -> frozenset[Path]:
    macros = (use.definition.macro for use in function.origins.macros if isinstance(use.definition, Directive))
    types = [var.type for var in function.variables if var.type] + [cast.type for cast in function.find(nodes.Cast)]
    names = [*function.free_names, *(written.name for written in types if written.name.var is None)]
    names = [name for name in names if function.clean or not _may_be_declared(function, name.text)]
    return frozenset([*map(path_of, names), *((macro.name,) for macro in macros if macro)])


def _is_witnessed(project: Project, spot: Spot, path: Path) -> bool:
    function = spot.function
    if path[0] in function.shadowed and len(path) == 1:
        return True
    return any(_vouches(project, other, spot, path) for other in _users(project, function, path[-1]))


def _users(project: Project, function: Function, name: str) -> Iterator[Function]:
    source = function.source
    if name in function.words or name in words_of(project, function.anchor):
        yield function
    for anchor in mentions(project, source, name)[:_MOST_WITNESSES]:
        if anchor is not function.anchor and isinstance(anchor, Piece) and anchor.kind == "function":
            yield from functions(project, anchor)


def _vouches(project: Project, other: Function, spot: Spot, path: Path) -> bool:
    """Whether a function's use of a name shows that the name is known at the spot."""
    function, source, name = spot.function, spot.function.source, path[-1]
    is_macro = name in project.includes(source).macro_names(source)
    # An unseen name in capitals is a macro too, which no namespace confines unless it expands to a name that one does.
    is_scoped = bool(macro_vocabulary(project, source, name) - {name}) if is_macro else not name.isupper()
    if is_scoped and not (_is_around(other.owners, function) and opened_by(other.text) <= opened_by(function.text)):
        return False
    if path not in _free_paths(project, other) and not (is_macro and name in other.words):
        return False
    if not _is_used_whenever(project, other, name, spot):
        return False
    between = source.directives_in(spot.place.start, other.anchor.end)
    inner = sorted(macro_vocabulary(project, source, name)) if is_macro else [name]
    later = (
        all(piece.source is source and piece.start > function.anchor.start and not piece.record for piece in pieces)
        for word in inner
        if (pieces := _declarations(project, source, word))
    )
    return other is function or not (any(line.kind == "include" for line in between) or any(later))


def _is_used_whenever(project: Project, other: Function, name: str, spot: Spot) -> bool:
    """Whether one of a function's mentions of a name is compiled whenever the spot is."""
    source, anchor = other.source, other.anchor
    here = Anchor(source, spot.place.start, 0)
    offsets = list(word_offsets(anchor.code, name)) or [0]
    return any(is_live_with(project, Anchor(source, anchor.start + offset, 0), here) for offset in offsets)
