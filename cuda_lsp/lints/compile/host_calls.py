"""What device code names that exists only on the host."""

from collections.abc import Iterator

from cuda_lsp import switches
from cuda_lsp.api import compiler, device, table
from cuda_lsp.lints.compile.elsewhere import mentions_within_reach
from cuda_lsp.project.facts import fact
from cuda_lsp.project.inputs import ANY_DIRECTIVE
from cuda_lsp.project.project import Project, declaring
from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.lexer import opaque_tokens, plain_lines, words
from cuda_lsp.syntax.nodes import Call, Name, Node
from cuda_lsp.syntax.patterns import WORD, regex
from cuda_lsp.syntax.source import Anchor, Piece
from cuda_lsp.syntax.units import Function

_CALLED = regex(r"\b([A-Za-z_]\w*)\s*(?:<[\w\s,:*]*>\s*)?\(")
_IF_CONSTEXPR = regex(r"\bif\s+constexpr\b")
_TYPE_WORD = r"(?:(?:void|bool|char|short|int|long|float|double|signed|unsigned)\b\s*)"
_KEYWORDS = r"(?:(?:static|inline|extern|const|struct|__host__)\b\s*)*"
_PLAIN_HEAD = regex(rf"\s*{_KEYWORDS}(?:{_TYPE_WORD}+|[\w:]+(?:<[\w\s,:*<>]*>)?)(?:[\s*&]|const\b)*")
"""All that stands before the name of a function which no macro can have marked for the device."""
_HOST_WORDS = frozenset([*compiler.HOST_ONLY, *compiler.HOST_STREAMS, *table.spellings(compiler.is_host_only)])


def _is_plain_host(piece: Piece) -> bool:
    head = piece.head
    leading = piece.code[head.template[1] if head.template else head.start : head.at]
    trailing = piece.code[head.parameters[1] : piece.body if piece.body > 0 else piece.size]
    is_whole = not piece.source.directives_in(piece.start, piece.start + head.at)
    return is_whole and _PLAIN_HEAD.fullmatch(leading) is not None and words(trailing) <= {"noexcept"}


def _may_call_the_host(cx: Context) -> bool:
    """A look at the words, which spares most device functions from being parsed."""
    function = cx.function
    if function.space == "kernel" or not _HOST_WORDS.isdisjoint(function.words) or not switches.shortcuts():
        return True
    names = set(_CALLED.findall(function.text)) - {function.name}
    pieces = (piece for name in sorted(names) for piece in declaring(cx.project, function.source, name))
    return any(piece.head.kind == "function" and not piece.record and _is_plain_host(piece) for piece in pieces)


def _may_serve_the_device(anchor: Anchor, name: str) -> bool:
    """Whether a mention of a name may declare it for the device, or bring in another function of that name."""
    if not isinstance(anchor, Piece):
        return "__device__" in anchor.code or WORD.findall(anchor.code)[1:2] == [name]
    if anchor.head.kind == "function":
        return anchor.head.name == name and not anchor.record and not _is_plain_host(anchor)
    return name in anchor.names


def _is_certain(cx: Context, node: Node, name: str) -> bool:
    if not node.is_within(cx.function.body) or node.enclosing(nodes.SizeOf):
        return False  # It is not evaluated.
    if node.enclosing(nodes.Arms) or (node.enclosing(nodes.If) and _IF_CONSTEXPR.search(cx.function.text)):
        return False
    source, start = cx.unit.source, cx.unit.place(node).start
    cx.project.read_input(ANY_DIRECTIVE, None)
    if cx.unit.partial or source.arm_at(start) is not source.arm_at(cx.unit.anchor.start):
        return False
    return not any(_may_serve_the_device(each, name) for each in mentions_within_reach(cx.project, source, name))


def _is_library_call(call: Call, name: Name) -> bool:
    if name.qualified.lstrip(":") not in (name.text, f"std::{name.text}"):
        return False
    if name.text in compiler.HOST_ONLY:
        return compiler.HOST_ONLY[name.text] in (None, len(call.arguments))
    row = spelled_routine(call)
    return row is not None and compiler.is_host_only(row)


def _own_host_functions(cx: Context, name: Name, declared: list[object]) -> list[Function]:
    """The declarations, if all are of host functions and CUDA has no overload of the name."""
    if device.PURE.fullmatch(name.text) or device.ATOMIC.match(name.text) or name.text in device.OPERATORS:
        return []
    if name.text.startswith("__"):
        return []  # The name is the compiler's. What the project declares is a stand-in for builds without CUDA.
    found = [each for each in declared if isinstance(each, Function) and each.space == "host"]
    are_plain = all(each.piece and not each.piece.record and _is_plain_host(each.piece) for each in found)
    is_near = cx.function.space == "kernel" or any(each.source is cx.unit.source for each in found)
    return found if len(found) == len(declared) and are_plain and is_near and not table.named(name.text) else []


def _may_be_meant(cx: Context, call: Call, function: Function) -> bool:
    is_later = function.source is cx.unit.source and function.anchor.start > cx.unit.anchor.start
    given, signature = len(call.arguments), function.signature
    return signature.accepts(given) and all(each.optional for each in signature.parameters[given:]) and not is_later


@fact
def _may_default_to_device(project: Project) -> bool:
    """Whether the project compiles code with NVRTC, and has it take unmarked functions for device functions."""
    users = project.search(compiler.NVRTC_COMPILE)
    for source in users:
        project.read_text(source)
    tokens = (token[0] for source in users for token in opaque_tokens(plain_lines(source.data)))
    return any(flag in token for token in tokens if token[0] == '"' for flag in compiler.DEFAULT_TO_DEVICE)


def _is_marked(function: Function) -> bool:
    """Whether the keyword itself is there. The name of a macro that we cannot see is only a hint."""
    return "__global__" in function.specifiers or "__device__" in function.specifiers


def host_names(cx: Context) -> Iterator[tuple[Name, list[Function]]]:
    """Yields each stream and each callee that the device lacks, with the project's own declarations of it."""
    function = cx.function
    is_device_code = function.space in ("kernel", "device") and _is_marked(function)
    if not (is_device_code and _may_call_the_host(cx) and function.clean):
        return
    for name in function.free_names:
        if name.text in compiler.HOST_STREAMS and name.parts[0].text == "std" and _is_certain(cx, name, name.text):
            yield name, []
    for call in function.calls:
        if isinstance(call.callee, Name) and not (name := call.callee).var and name.text not in function.shadowed:
            declared: list[object] = [found for _, found in resolve.declarations(cx, name)]
            own = _own_host_functions(cx, name, declared) if declared else []
            if own and not any(_may_be_meant(cx, call, each) for each in own):
                continue  # A library that we cannot see has a function of that name too.
            is_refused = (own or (not declared and _is_library_call(call, name))) and _is_certain(cx, call, name.text)
            if is_refused and not (own and _may_default_to_device(cx.project)):
                yield name, own
