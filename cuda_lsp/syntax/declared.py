"""Tells from the characters around a name whether it may be declared there. In doubt, it says yes."""

from collections.abc import Iterator

from cuda_lsp.syntax.brackets import previous_token_end, skip_space
from cuda_lsp.syntax.lexer import word_offsets
from cuda_lsp.syntax.patterns import regex

_USED_BEFORE = regex(r"\s*+(?:::|[-+*/%.)\]>|?^!&]|==|(?!final\b|alignas|__attribute|__align)[A-Za-z_])")
_USED_AFTER = (*"(<=+-/%.[|?^!", "->", " return", " new")
_BEFORE_A_TYPE = (*",;{}", "typename", "public", "const")


def declarators(code: str, name: str, start: int, end: int) -> Iterator[int]:
    """Yields the offsets within a range at which a name may be declared."""
    return (at for at in word_offsets(code, name, start, end) if _may_be_declared(code, at, at + len(name)))


def _may_be_declared(code: str, start: int, end: int) -> bool:
    if _USED_BEFORE.match(code, end):
        return False
    before = previous_token_end(code, start)
    is_instance = code.startswith("<", end) and code.endswith(_BEFORE_A_TYPE, 0, before)
    opens_namespace = code.endswith("namespace", 0, before) and code.startswith("{", skip_space(code, end))
    return not (is_instance or opens_namespace or code.endswith(_USED_AFTER, 0, before))
