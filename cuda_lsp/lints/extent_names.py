"""What the name of a launch's grid or block says that it counts."""

from typing import Literal

from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Expr
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.spacing import compact

_NAMED = regex(r"(?:dim3\s*[({]\s*|\( ?\w[\w ]*\)\s*)?(?:\w+(?:\.|->|::))*?(\w+)(?:\.[xyz])?\s*(?:\(.*|[,)}].*)?")
_WORDS = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_GRID = regex(r"grid|(?:block|blk|cta|\bsm)s\b|bpg|\b(?:n|nb|num|of) ?(?:block|blk|cta)\b|block ?(?:count|num|cnt)")
_BLOCK = regex(r"thread|thrd|tpb|block|blk")
Role = Literal["grid", "block"] | None


def role_of(cx: Context, expr: Expr) -> Role:
    """What the name of a variable, a macro or a function says that it counts."""
    place = cx.unit.spelled_here(expr)
    code = place.code if place else cx.unit.rope.text[expr.start : expr.end]
    named = _NAMED.fullmatch(compact(code))
    words = [word.lower() for word in _WORDS.findall(named[1])] if named else []
    counted = " ".join(words[: words.index("per")] if "per" in words else words)
    return "grid" if _GRID.search(counted) else "block" if _BLOCK.search(counted) else None
