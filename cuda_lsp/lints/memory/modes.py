"""Tells code that always runs on the host from code that a pragma offloads, or a mode such as `on_gpu` rules out."""

from cuda_lsp.api import guesses, runtime
from cuda_lsp.api.standard import NULLS
from cuda_lsp.lints.memory.origins import on_host
from cuda_lsp.sema import inference
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import conditions_around
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Expr, Name, Node
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

_OFFLOADS = regex(r"#\s*pragma\s+(?:acc\s+(?:parallel|kernels|serial)|omp\s+target(?!\s+(?:data|enter|exit|update)))\b")


def first_exit_by_mode(cx: Context) -> int | None:
    """The end of the first jump by which a mode may leave the function, as in `if (on_gpu) return launch(p);`."""
    jumps = (jump for jump in cx.function.find(nodes.Jump) if jump.keyword in ("return", "goto"))
    return next((jump.end for jump in jumps if _depends_on_mode(cx, jump)), None)


def always_runs_on_host(cx: Context, node: Node, first_exit: int | None) -> bool:
    """Whether a use happens whatever memory the caller says that it has."""
    function = cx.function
    if function.space == "host" and not on_host(function, node):
        return False
    return (
        (first_exit is None or node.start < first_exit)
        and not _depends_on_mode(cx, node)
        and not has_offload_pragma(function)
    )


def _depends_on_mode(cx: Context, node: Node) -> bool:
    return node.enclosing(nodes.Switch) is not None or any(_is_mode(cx, test) for test, _ in conditions_around(node))


def _is_mode(cx: Context, test: Expr) -> bool:
    """Whether a test may pick a mode. A bound, a test for null or for no work, and the check of a status do not."""
    if isinstance(test.parent, nodes.Loop):
        return False
    while isinstance(test, nodes.Unary) and test.operator == "!":
        test = test.operand
    if isinstance(test, nodes.Binary) and test.operator in ("&&", "||"):
        return _is_mode(cx, test.left) or _is_mode(cx, test.right)
    code = cx.unit.code(test)
    if any(word in code for word in runtime.SUCCESS):
        return "Attribute" in cx.function.rope.text
    if isinstance(test, nodes.Binary) and test.operator in ("==", "!=") and cx.unit.code(test.right) in NULLS:
        test = test.left
    of = inference.type_of(cx, test)
    if isinstance(test, Name) and of and of.kind == "pointer":
        return False
    is_bound = isinstance(test, nodes.Binary) and test.operator in ("<", "<=", ">", ">=")
    is_count = isinstance(test, Name) and of is not None and of.kind == "integer" and of.name not in ("bool", "enum")
    return not (is_bound or is_count) or guesses.MODE.search(code) is not None


def has_offload_pragma(function: Function) -> bool:
    """Whether the function holds any pragma of OpenACC or of `omp target`, even one that only moves data."""
    code = function.anchor.code
    return "pragma" in code and ("omp target" in code or "pragma acc" in code)


def follows_offload_pragma(place: Place) -> bool:
    """Whether an earlier pragma of OpenACC or OpenMP in the same function moves code to the device."""
    return _OFFLOADS.search(place.anchor.code, 0, place.first) is not None
