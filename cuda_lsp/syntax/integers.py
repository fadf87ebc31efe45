"""C++ integer arithmetic, with `long` of 64 bits. Whatever is undefined, as signed overflow is, is unknown."""

import operator
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from cuda_lsp.syntax.nodes import Binary, Choice, Expr, Number, Unary
from cuda_lsp.syntax.patterns import regex


class Int(NamedTuple):
    value: int
    bits: int = 32
    signed: bool = True


Width = tuple[int, bool]
"""An integer type: its bits, and whether it is signed."""

_LITERAL = regex(r"(?:(0x[0-9a-f]+|0b[01]+)|(0[0-7]*)|([1-9][0-9]{0,30}))([ulz]*)")
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def wrapped(value: int, bits: int, signed: bool) -> int:
    """The value after conversion to a type. A `bool` has one bit."""
    if bits == 1:
        return int(value != 0)
    value &= (1 << bits) - 1
    return value - (1 << bits) if signed and value >> (bits - 1) else value


def convert(value: int, bits: int, signed: bool) -> Int:
    return Int(wrapped(value, bits, signed), bits, signed and bits > 1)


@lru_cache(maxsize=1024)
def literal(text: str) -> Int | None:
    if text in ("true", "false"):
        return Int(int(text == "true"), 1, False)
    if text in ("nullptr", "NULL"):
        return Int(0, 64, False)
    found = _LITERAL.fullmatch(text.lower().replace("'", ""))
    if found is None:
        return None
    prefixed, octal, decimal, suffix = found.groups()
    value = int(octal, 8) if octal else int(prefixed or decimal, 0)
    for bits in (64,) if suffix.strip("u") else (32, 64):
        for signed in (False,) if "u" in suffix else (True,) if decimal else (True, False):
            if value < 1 << (bits - signed):
                return Int(value, bits, signed)
    return None


def promoted(a: Int) -> Int:
    return a if a.bits >= 32 else Int(a.value)


@cache
def common_width(a: Width, b: Width) -> Width:
    """The type that the usual arithmetic conversions give two operands."""
    widths = [width if width[0] >= 32 else (32, True) for width in (a, b)]
    bits = max(width[0] for width in widths)
    return bits, all(width[1] for width in widths if width[0] == bits)


def balanced(a: Int, b: Int) -> tuple[Int, Int]:
    """Applies the usual arithmetic conversions to two operands."""
    if a.bits == b.bits >= 32 and a.signed == b.signed:
        return a, b
    bits, signed = common_width(a[1:], b[1:])
    return convert(a.value, bits, signed), convert(b.value, bits, signed)


def _result(value: int, like: Int) -> Int | None:
    result = convert(value, like.bits, like.signed)
    return None if like.signed and result.value != value else result


def unary(op: str, a: Int) -> Int | None:
    if op == "!":
        return convert(not a.value, 1, False)
    a = promoted(a)
    return a if op == "+" else _result(-a.value, a) if op == "-" else convert(~a.value, a.bits, a.signed)


def binary(op: str, a: Int, b: Int) -> Int | None:
    if op in ("<<", ">>"):
        a = promoted(a)
        if not 0 <= b.value < a.bits:
            return None
        return convert(a.value << b.value if op == "<<" else a.value >> b.value, a.bits, a.signed)
    a, b = balanced(a, b)
    if op in COMPARISONS:
        return convert(COMPARISONS[op](a.value, b.value), 1, False)
    result = exact(op, a.value, b.value)
    return None if result is None else _result(result, a)


def exact(op: str, a: int, b: int) -> int | None:
    """The result of an arithmetic operator, before it is cut to a width. Division rounds towards zero."""
    if op in ARITHMETIC:
        result: int = ARITHMETIC[op](a, b)
        return result
    if op not in ("/", "%") or b == 0:
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient if op == "/" else a - quotient * b


def fold(expr: Expr, operand: Callable[[Expr], Int | None]) -> Int | None:
    """The value of a literal or an operator, given how to evaluate its operands. None for any other node."""
    if isinstance(expr, Number):
        return literal(expr.text)
    if isinstance(expr, Binary):
        left = operand(expr.left)
        if expr.operator in ("&&", "||"):
            return _logical(expr.operator == "||", left, lambda: operand(expr.right))
        right = operand(expr.right) if left else None
        return binary(expr.operator, left, right) if left and right else None
    if isinstance(expr, Unary) and expr.operator in ("+", "-", "~", "!"):
        value = operand(expr.operand)
        return value and unary(expr.operator, value)
    if isinstance(expr, Choice) and (condition := operand(expr.condition)):
        taken, other = (expr.then, expr.otherwise) if condition.value else (expr.otherwise, expr.then)
        value = operand(taken)
        alternative = operand(other) if value else None
        return balanced(value, alternative)[0] if value and alternative and value[1:] != alternative[1:] else value
    return None


def _logical(deciding: bool, left: Int | None, evaluate_right: Callable[[], Int | None]) -> Int | None:
    if left and bool(left.value) == deciding:
        return convert(deciding, 1, False)
    right = evaluate_right()
    return convert(right.value, 1, False) if right and (left or bool(right.value) == deciding) else None
