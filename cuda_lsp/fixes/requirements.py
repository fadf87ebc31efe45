"""Writes a check of a host function's inputs, as the function or its file does."""

from collections import Counter
from collections.abc import Iterator

from cuda_lsp.api import failures, guesses, pytorch
from cuda_lsp.project.preprocessor import definitions
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import closing
from cuda_lsp.syntax.patterns import regex

_STATEMENT = regex(r"(?m)^[ \t]*([A-Z]\w*|assert)[ \t]*\(")
_COMPARES = regex(r"[^(),]*(?:\([^()]*\)[^(),]*)*?(?:[<>!=]=| [<>] )")
_HAS_A_MESSAGE = regex(r',\s*"')
_FOR_THE_DEVICE = regex(r"KERNEL|DEVICE|STATIC")


def requirement(cx: Context, node: nodes.Node, condition: str, opposite: str) -> str | None:
    """The statement that turns inputs down before a node, unless the file has no way to."""
    function, source = cx.function, cx.unit.source
    own = Counter(_checks_in(function.anchor.code))
    error = next((word for word in function.leading.split() if word in failures.ERROR_TYPES), None)
    if error and not own and not node.enclosing(nodes.Lambda):
        return f"if ({opposite}) return {error.partition('Error')[0]}ErrorInvalidValue;"
    cx.project.read_text(source)
    in_file = (check for check, _ in Counter(_checks_in(source.code)).most_common() if not _returns(cx, check[0]))
    takes_tensors = any(var.type and pytorch.TENSOR.fullmatch(var.type.name.qualified) for var in function.parameters)
    usual = [("TORCH_CHECK", True)] if takes_tensors else [("assert", False)] * source.path.endswith(".cu")
    for name, has_message in (*(check for check, _ in own.most_common()), *in_file, *usual):
        return f'{name}({condition}, "the launch needs {condition}");' if has_message else f"{name}({condition});"
    return None


def _checks_in(code: str) -> Iterator[tuple[str, bool]]:
    """The statements that assert a comparison, each with whether a message follows it."""
    for found in _STATEMENT.finditer(code):
        name = found[1]
        if guesses.asserted_relation(name) == "" and not _FOR_THE_DEVICE.search(name):
            arguments = code[found.end() : closing(code, found.end() - 1)]
            if _COMPARES.match(arguments):
                yield name, name != "assert" and _HAS_A_MESSAGE.search(arguments) is not None


def _returns(cx: Context, name: str) -> bool:
    """Whether a macro holds a `return`, which may not suit another function."""
    return any("return" in macro.body for macro in definitions(cx.project, cx.unit.source, name).possible)
