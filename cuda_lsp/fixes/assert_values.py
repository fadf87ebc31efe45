"""Picks the values that explain a failed condition, and how to print each."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api.type_names import TO_FLOAT
from cuda_lsp.lints.stability import is_write
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.resolve import variable
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.nodes import Expr, Name, Node
from cuda_lsp.syntax.source import Place

AS_NUMBER = "cuda_assert_number"
AS_NUMBER_DEFINITION = (
    "#define CUDA_ASSERT_NUMBER",
    "#include <type_traits>",
    "// A number of any type, for printf. It compiles for other types too, and gives nan.",
    'extern "C++" {',
    "template <class T> struct cuda_assert_prints {",
    "  static const bool as_is = std::is_arithmetic<T>::value || std::is_enum<T>::value;",
    "  static const bool as_float = !as_is && sizeof(T) <= 2 && std::is_constructible<float, T>::value;",
    "};",
    "template <class T, typename std::enable_if<cuda_assert_prints<T>::as_is, int>::type = 0>",
    f"__host__ __device__ double {AS_NUMBER}(T value, int) {{ return static_cast<double>(value); }}",
    "template <class T, typename std::enable_if<cuda_assert_prints<T>::as_float, int>::type = 0>",
    f"__host__ __device__ double {AS_NUMBER}(T value, int) {{ return static_cast<float>(value); }}",
    f'template <class T> __host__ __device__ double {AS_NUMBER}(const T&, long) {{ return __builtin_nan(""); }}',
    "}",
)
_MOST_VALUES = 8


class Shown(NamedTuple):
    label: str
    conversion: str
    argument: str


def one_line(place: Place) -> str:
    """The text without its comments and line breaks."""
    data = place.anchor.source.data[place.start : place.end]
    kept, in_string = bytearray(), False
    for masked, byte in zip(place.code, data, strict=True):
        in_string ^= masked == '"'
        if in_string or masked not in " \t\n\\":
            kept.append(byte)
        elif not kept.endswith(b" "):
            kept += b" "
    return kept.decode(errors="replace").strip()


def shown_values(cx: Context, condition: Expr) -> list[Shown]:
    changed = {name.var or name.text for node in condition.walk() if is_write(node) for name in node.kids[0].find(Name)}
    within = cx.unit.place(condition)
    found: dict[str, Shown] = {}
    for value in _operands(cx, condition, guarded=False):
        place = cx.unit.spelled(value)
        is_own = place and place.anchor is within.anchor and within.first <= place.first and place.last <= within.last
        if (
            place
            and is_own
            and not _is_constant(cx, value)
            and changed.isdisjoint(name.var or name.text for name in value.find(Name))
        ):
            shown = _printed(cx, value, one_line(place))
            found |= {shown.label: shown} if shown else {}
    return list(found.values())[:_MOST_VALUES]


def _is_constant(cx: Context, value: Expr) -> bool:
    """Whether a name is a constant, and so not worth printing. A template parameter is worth it, since it varies."""
    if not isinstance(value, Name):
        return False
    found = variable(cx, value)
    if found is None:
        return is_macro_name(value.text) or cx.unit.from_macro(value)
    is_fixed = (
        found[1].kind == "enumerator"
        or "constexpr" in found[1].qualifiers
        or (found[1].type is not None and found[1].type.const)
    )
    return is_fixed and (number(cx, value) is not None or isinstance(found[1].init, nodes.Constant))


def _is_surely_a_number(cx: Context, value: Expr) -> bool:
    """Whether the use of a value of unknown type shows it to be a number, as an index or an ordering does."""
    parent, of = value.parent, type_of(cx, value)
    if (of and of.arguments) or not isinstance(parent, (nodes.Binary, nodes.Index)):
        return False
    if isinstance(parent, nodes.Index) or parent.operator in ("%", "<<", ">>", "&", "|", "^"):
        return True
    other = parent.left if value is parent.right else parent.right
    beside = type_of(cx, other)
    if beside and beside.kind in ("integer", "float", "half"):
        return parent.operator not in ("&&", "||", "*", "/") or _is_surely_a_number(cx, parent)
    is_ordered = parent.operator in ("<", "<=", ">", ">=")
    return is_ordered or (parent.operator in ("+", "-", "*", "/") and _is_surely_a_number(cx, parent))


def _operands(cx: Context, expr: Node, guarded: bool) -> Iterator[Expr]:
    """Yields the subexpressions that can be printed.

    A `guarded` one may have been skipped by `&&`, `||` or `?:`, so it must not dereference a pointer.
    """
    if isinstance(expr, Expr) and not isinstance(expr, nodes.Constant) and _is_plain_read(cx, expr, guarded, top=True):
        yield expr
    elif isinstance(expr, nodes.Call):
        for argument in expr.arguments:  # One whose type we know: another may be a type, or a tensor.
            yield from (value for value in _operands(cx, argument, guarded) if type_of(cx, value))
    elif isinstance(expr, (nodes.Binary, nodes.Choice, nodes.Unary, nodes.Cast, nodes.Index)):
        branches = isinstance(expr, nodes.Choice) or getattr(expr, "operator", "") in ("&&", "||")
        if getattr(expr, "operator", "") != "..." and not (isinstance(expr, nodes.Unary) and expr.operator in "&*"):
            for index, kid in enumerate([expr.index] if isinstance(expr, nodes.Index) else expr.kids):
                yield from _operands(cx, kid, guarded or (branches and index > 0))


def _is_plain_read(cx: Context, expr: Expr, guarded: bool, top: bool = False) -> bool:
    """Whether evaluating it again calls nothing, changes nothing and cannot fault."""
    if isinstance(expr, Name):
        found = variable(cx, expr)
        return not found or (found[1].kind not in ("alias", "type-parameter") and "pack" not in found[1].qualifiers)
    if isinstance(expr, nodes.Member) and not expr.arrow:
        return _is_plain_read(cx, expr.base, guarded)
    if isinstance(expr, (nodes.Member, nodes.Index)) or (isinstance(expr, nodes.Unary) and expr.operator == "*"):
        base = expr.kids[0]
        assert isinstance(base, Expr)
        through = type_of(cx, base)
        is_this = isinstance(base, Name) and base.text == "this"
        is_pointer = through is not None and through.kind in ("pointer", "array")
        return is_this or (
            is_pointer and not guarded and all(_is_plain_read(cx, k, guarded) for k in expr.kids if isinstance(k, Expr))
        )
    if isinstance(expr, nodes.Binary) and expr.operator in "+-*" and not top:
        return all(_is_plain_read(cx, side, guarded) for side in (expr.left, expr.right))
    return isinstance(expr, nodes.Number)


def _printed(cx: Context, value: Expr, text: str) -> Shown | None:
    of = type_of(cx, value)
    if of is None or of.kind == "foreign":
        is_number = text != "this" and _is_surely_a_number(cx, value)
        return Shown(text, "%.15g", f"{AS_NUMBER}({text}, 0)") if is_number else None
    if of.kind == "pointer":
        return Shown(text, "%p", f"(const void*){text}")
    if of.kind == "float":
        return Shown(text, "%g", text)
    if of.kind == "half":
        return Shown(text, "%g", f"{TO_FLOAT.get(of.name, 'static_cast<float>')}({text})")
    if of.kind != "integer":
        return None
    written = variable(cx, value) if isinstance(value, Name) else None
    is_builtin = written is None or (written[1].type is not None and written[1].type.name.text == of.name)
    if of.bits > 32 or of.name == "enum" or (not is_builtin and of.name != "int"):
        return (
            Shown(text, "%lld", f"(long long){text}")
            if of.signed
            else Shown(text, "%llu", f"(unsigned long long){text}")
        )
    return Shown(text, "%d" if of.signed or of.bits < 32 else "%u", text)
