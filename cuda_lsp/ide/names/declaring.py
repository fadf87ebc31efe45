"""Tells whether the word that is being typed is a new name. No existing name completes such a word."""

from cuda_lsp.api.manual.language import KEYWORDS
from cuda_lsp.ide.names import cursor
from cuda_lsp.ide.names.declared import TYPES
from cuda_lsp.ide.names.meaning import name_at
from cuda_lsp.ide.names.named import named
from cuda_lsp.ide.names.scope import Scope
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.brackets import closing_angle, opening_of
from cuda_lsp.syntax.heads import is_macro_name, word_start
from cuda_lsp.syntax.patterns import regex

_INTRODUCER = regex(
    r"(?:\btemplate\s*<(?:[^<>;{}]*,)?\s*(?:class|typename)\b[\s.]*"
    r"|\b(?:(?<!using )namespace|enum\s+class)\s+|#[ \t]*define[ \t]+)\Z"
)
_AFTER_THE_TYPE = regex(r"(?:[\s*&]|\.\.\.|\b(?:const|volatile|__restrict__|__restrict)\b|__launch_bounds__\(.*\))*\Z")
_TAG = regex(r"(?:\A|[;{}>]|\btypedef)\s*(?:struct|class|union|enum)\s+\Z")
_LONGEST = 120


def is_new_name(scope: Scope, start: int, prefix: str) -> bool:
    """Whether the word at `start` follows a type, or a keyword that introduces a name."""
    code, first = scope.cx.unit.source.code, max(0, start - _LONGEST)
    is_tag = scope.side == "outside" and _TAG.search(cursor.without_directives(code[first:start]))
    if is_tag or _INTRODUCER.search(code, first, start):
        return True
    gap = _AFTER_THE_TYPE.search(code, first, start)
    if gap is None or prefix.startswith("__"):  # A qualifier such as `__restrict__` may follow a type.
        return False
    end = gap.start()
    if cursor.directive_at(code, end) and (cursor.line_start(code, start) > end or _ends_macro_name(code, end)):
        return False
    if code.endswith(">", 0, end):
        opening = opening_of(code, end - 1)
        if opening < 0 or closing_angle(code, opening) != end or gap[0] == "":
            return False
        end = cursor.token_end(code, opening)
    may_be_product = not set(gap[0]).isdisjoint("*&") or end != gap.start()
    return _is_type(scope, word_start(code, end), end, may_be_product)


def _ends_macro_name(code: str, end: int) -> bool:
    """Whether the word before `end` is a directive's own name, or the macro that it defines."""
    start = word_start(code, end)
    return code.endswith("#", 0, cursor.token_end(code, start)) or cursor.word_before(code, start) == "define"


def _is_type(scope: Scope, start: int, end: int, may_be_value: bool) -> bool:
    """A name that is not in sight counts as a type where no value could stand: right before another name, or first."""
    code = scope.cx.unit.source.code
    word, access = code[start:end], cursor.access_before(code, start)
    if word == "auto" or builtin(word):
        return True
    if not word.isidentifier() or word in KEYWORDS or word.startswith("__") or access.joint in (".", "->"):
        return False
    name = name_at(scope, access.start, start, end)
    if symbols := named(scope.cx, name) if name else []:
        entity = symbols[0].entity
        return symbols[0].kind in TYPES or getattr(entity, "kind", "") == "type-parameter"
    if not may_be_value:
        return not is_macro_name(word)
    lead = cursor.token_end(code, access.start)
    in_head = scope.side == "outside" and code.endswith(("(", ","), 0, lead)
    return in_head or code.endswith((";", "{", "}", "const"), 0, lead)
