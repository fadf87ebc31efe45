"""Lists the names that a declaration declares, without parsing it. Whole headers are listed for completion."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.api.manual.language import KEYWORDS
from cuda_lsp.ide.names.cursor import blanked, without_directives
from cuda_lsp.project.project import Project
from cuda_lsp.sema.lookup import is_friend
from cuda_lsp.syntax.brackets import closing, closing_angle, skip_space, split_commas
from cuda_lsp.syntax.heads import ATTRIBUTES, is_macro_name
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Macro, Piece, Place, Source

Kind = Literal[
    "namespace",
    "class",
    "forward-class",
    "enum",
    "alias",
    "kernel",
    "function",
    "method",
    "constructor",
    "variable",
    "field",
    "enumerator",
    "parameter",
    "template-parameter",
    "macro",
    "label",
]
FUNCTIONS: frozenset[Kind] = frozenset(["kernel", "function", "method", "constructor"])
TYPES: frozenset[Kind] = frozenset(["class", "forward-class", "enum", "alias"])

_TEMPLATE = regex(r"\s*template\s*<")
_NOTHING = regex(
    r"\s*(?:friend\b(?![^<(]*(?:<[^(]*)?\()|static_assert|template|extern\s+template|using|return|if|for|while)\b"
)
_ALIAS = regex(r"\s*(using|namespace)\s+(\w+)\s*=")
_FORWARD = regex(r"\s*(?:struct|class|union)\s+(?:\w+\s+)?(\w+)\s*;")
_ENUM = regex(r"\benum\s+(?:(?:class|struct)\s+)?(\w*)[^{;()=]*\{|\benum\{")
_POINTER_TO_FUNCTION = regex(r"\(\s*(?:\w+\s+)?[*&]\s*(?:const\s+)?(\w+)\s*(?:\[[^\]]*\]\s*)?\)\s*[(\[]")
_DECLARATOR_TOKEN = regex(r"[A-Za-z_]\w*|::|\[\[|[<(\[{=:;]")
_VALUE_ARGUMENTS = regex(r'\(\s*[\d"]')
_NAMESPACE = regex(r"\bnamespace\s+(\w+(?:\s*::\s*\w+)*)\s*\{")


class Declared(NamedTuple):
    name: str
    kind: Kind
    place: Place
    """The place of the name."""


def declared_by(piece: Piece) -> list[Declared]:
    """Returns the names that a piece declares, without a class's members and what only a macro declares."""
    return [Declared(name, kind, Place(piece, at, at + len(name))) for name, kind, at in _names(piece) if name]


def _names(piece: Piece) -> Iterator[tuple[str, Kind, int]]:
    head = piece.head
    if piece.kind == "function":
        yield from _function(piece)
        return
    if piece.kind == "record":
        yield head.name, "class", head.at
        is_alias = "typedef" in piece.code[: piece.body].split()
        yield from _declarators(piece.code, piece.tail, "alias" if is_alias else _object_kind(piece), typed=True)
        return
    code = without_directives(piece.code)
    start = next(reversed([end for _, end in _template_heads(code)]), 0)
    kind: Kind = "alias" if "typedef" in code.split() else _object_kind(piece)
    if found := _ALIAS.match(code, start):
        yield found[2], "alias" if found[1] == "using" else "namespace", found.start(2)
    elif found := _FORWARD.match(code, start):
        is_variable = len(found[0].split()) > 2 and not is_macro_name(found[0].split()[1])
        yield found[1], kind if is_variable else "forward-class", found.start(1)
    elif _NOTHING.match(code, start) or ("operator" in words(code) and head.kind != "function"):
        return
    elif (found := _ENUM.search(code)) and (end := closing(code, found.end() - 1)) > 0:
        yield found[1] or "", "enum", found.start(1)
        yield from _declarators(code[: end - 1], found.end(), "enumerator", typed=True)
        yield from _declarators(code, end, kind, typed=True)
    elif head.kind == "function" and kind != "alias" and _is_prototype(code, piece):
        yield from _function(piece)
    else:
        yield from _declarators(code, start, kind, typed=False)


def _object_kind(piece: Piece) -> Kind:
    return "field" if piece.record else "variable"


def _is_prototype(code: str, piece: Piece) -> bool:
    opening = piece.head.parameters[0]
    return not _VALUE_ARGUMENTS.match(code, opening) and not _POINTER_TO_FUNCTION.match(code, opening)


def _function(piece: Piece) -> Iterator[tuple[str, Kind, int]]:
    head = piece.head
    leading = piece.source.code[piece.start + head.start : piece.start + head.at]
    record = None if is_friend(piece) else piece.record
    owner = head.qualifier[-1] if head.qualifier else record.head.name if record else None
    if "operator" in words(leading):  # The name of a conversion is a use of its type.
        return
    if head.name == owner:
        yield head.name, "constructor", head.at
    elif head.name not in KEYWORDS and (leading.strip() or head.name.startswith("operator")):  # Else it is a call.
        kind: Kind = "kernel" if "__global__" in leading else "function" if owner is None else "method"
        yield head.name, kind, head.at


def _declarators(code: str, start: int, kind: Kind, typed: bool) -> Iterator[tuple[str, Kind, int]]:
    """`typed` tells that the type stands before `start`."""
    for first, last in split_commas(code, start, len(code)):
        names = list(_leading_words(code, first, last))
        if len(names) > (not typed) and names[-1][0] not in KEYWORDS:
            yield names[-1][0], kind, names[-1][1]
        elif not typed:
            return
        typed = True


def _leading_words(code: str, at: int, end: int) -> Iterator[tuple[str, int]]:
    """The words of a declarator, of which the last is its name."""
    while found := _DECLARATOR_TOKEN.search(code, at, end):
        token, at = found[0], found.end()
        if token in ("<", "[["):
            at = max(at, (closing_angle if token == "<" else closing)(code, found.start()))
        elif token == "(" and (pointer := _POINTER_TO_FUNCTION.match(code, found.start())):
            yield pointer[1], pointer.start(1)
            return
        elif token in "([{=:;":
            return
        elif token in ATTRIBUTES or token == "decltype":
            opening = skip_space(code, at)
            at = max(at, closing(code, opening)) if code.startswith("(", opening) else at
            yield from [(token, found.start())] if token == "decltype" else ()
        elif token != "::":
            yield token, found.start()


def _template_heads(code: str) -> Iterator[tuple[int, int]]:
    """Yields the range from after each leading `template <` to after its `>`."""
    at = 0
    while (found := _TEMPLATE.match(code, at)) and (at := closing_angle(code, found.end() - 1)) > 0:
        yield found.end(), at


def template_parameters(piece: Piece) -> list[Declared]:
    """Returns a piece's template parameters. For a member defined out of line, its class's are among them."""
    code = without_directives(
        piece.source.code[piece.start : piece.start + piece.body] if piece.body > 0 else piece.code
    )
    code = blanked(code, [(0, piece.head.start)])
    spans = (span for start, end in _template_heads(code) for span in split_commas(code, start, end - 1))
    named = (leading[-1] for span in spans if len(leading := list(_leading_words(code, *span))) > 1)
    return [
        Declared(name, "template-parameter", Place(piece, at, at + len(name)))
        for name, at in named
        if name not in KEYWORDS
    ]


def parameters_of(piece: Piece) -> list[Declared]:
    """Returns a prototype's named parameters, for one that has no tree."""
    start, end = piece.head.parameters
    spans = split_commas(piece.code, start + 1, end - 1) if piece.head.kind == "function" else []
    leading = ([word for word in _leading_words(piece.code, *span) if word[0] != "const"] for span in spans)
    named = (each[-1] for each in leading if len(each) > 1 and not piece.code.endswith("::", 0, each[-1][1]))
    return [Declared(name, "parameter", Place(piece, at, at + len(name))) for name, at in named]


def macro_name(macro: Macro) -> Declared:
    at = macro.directive.code.find(macro.name, macro.directive.rest)
    return Declared(macro.name, "macro", Place(macro.directive, at, at + len(macro.name)))


def defined_macros(project: Project, source: Source) -> Iterator[Macro]:
    """Yields a file's own `#define`s, without its `#undef`s."""
    macros = (macro for alike in project.includes(source).macros(source).values() for macro in alike)
    return (macro for macro in macros if macro.directive.kind == "define")


def namespaces_of(source: Source) -> list[tuple[Declared, int]]:
    """Returns each namespace with the offset of its opening brace. `namespace a::b` is one, named `a::b`."""
    return [
        (Declared("".join(found[1].split()), "namespace", Place(source.top, *found.span(1))), found.end() - 1)
        for found in _NAMESPACE.finditer(source.code)
    ]
