"""The expressions in which a `double` literal or function drags `float` arithmetic into FP64.

It follows what the compiler does. A constant is folded. One operation on two floats is narrowed back if its result
becomes a float at once, so `x *= 0.5` is free, and `x *= 0.1` is not, since no float is 0.1. An expression that names
a `double` variable or casts to one, or whose result is kept as one, is taken to be meant.
"""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from cuda_lsp.api import mathematics
from cuda_lsp.lints.reach import can_run
from cuda_lsp.sema import resolve
from cuda_lsp.sema.callees import callees
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import result_type, type_of, variable_type
from cuda_lsp.sema.types import DOUBLE, FLOAT, Type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.integers import ARITHMETIC, COMPARISONS
from cuda_lsp.syntax.nodes import Call, Expr, Name, Node

_Kind = Literal["integer", "float", "widened", "narrowable", "wide", "other"]
"""The last four are doubles: one that holds a float's value, the result of one operation on such, any other that
`causes` have brought about, and one that is meant or not known.
"""
_DOUBLES = ("widened", "narrowable", "wide")
_OPERATORS = ("+", "-", "*", "/")


class Promotion(NamedTuple):
    expr: Expr
    causes: tuple[Expr, ...]
    """What brings in the doubles: literals, constants of `math.h`, and calls that have a `float` twin."""


class _Operand(NamedTuple):
    kind: _Kind
    causes: tuple[Expr, ...] = ()
    is_constant: bool = False
    value: float | None = None
    has_float: bool = False
    """Whether it is computed from a `float` that is not a constant."""


_OTHER = _Operand("other")


def promotions(cx: Context) -> Iterator[Promotion]:
    reader, done = _Reader(cx), set[Node]()
    for seed in cx.function.walk():
        if not _may_be_a_cause(seed) or seed in done:
            continue
        assert isinstance(seed, Expr)
        root, found = seed, reader.operand(seed)
        while found.kind in _DOUBLES and (parent := reader.arithmetic_around(root)):
            root, found = parent, reader.operand(parent)
        done.update(found.causes)
        if found.kind in _DOUBLES and reader.is_in_fp64(root, found) and can_run(cx, root):
            yield Promotion(root, found.causes)


def _may_be_a_cause(node: Node) -> bool:
    if type(node) is nodes.Number:
        return _literal(node.text) is not None
    if type(node) is Call:
        return node.name in mathematics.OVERLOADED
    return type(node) is Name and node.text in mathematics.DOUBLE_CONSTANTS


def _literal(text: str) -> float | None:
    """The value of a decimal literal of type `double`."""
    with suppress(ValueError):
        return float(text) if text[-1] in ".0123456789" and not text.isdigit() else None
    return None


def _constant(value: float | None, causes: tuple[Expr, ...]) -> _Operand:
    """A constant whose value we cannot work out is taken to be one that a float holds, which costs least."""
    with suppress(OverflowError):
        if value is None or struct.unpack("f", struct.pack("f", value))[0] == value:
            return _Operand("widened", causes, True, value)
    return _Operand("wide", causes, True, value)


class _Reader:
    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._operands: dict[Expr, _Operand] = {}

    def operand(self, expr: Expr) -> _Operand:
        if expr not in self._operands:
            self._operands[expr] = _OTHER
            self._operands[expr] = self._read(expr)
        return self._operands[expr]

    def arithmetic_around(self, expr: Expr) -> Expr | None:
        """The expression that goes on working with a value in its own type."""
        parent = expr.parent
        match parent:
            case nodes.Binary() if parent.operator in _OPERATORS or parent.operator in COMPARISONS:
                return parent
            case nodes.Assign() if parent.operator[:-1] in _OPERATORS and expr is parent.value:
                return parent
            case nodes.Unary(operator="-" | "+"):
                return parent
            case nodes.Choice() if expr is not parent.condition:
                return parent
            case Call() if self._is_overloaded(parent):
                return parent
        return None

    def is_in_fp64(self, root: Expr, found: _Operand) -> bool:
        if found.is_constant or found.kind == "widened":
            return False
        if isinstance(root, nodes.Binary) and root.operator in COMPARISONS:
            return found.has_float
        wanted = self._destination(root)
        if wanted == FLOAT:
            return found.kind == "wide"
        return found.has_float and wanted != DOUBLE and (wanted is not None or found.kind == "wide")

    def _destination(self, expr: Expr) -> Type | None:
        cx, parent = self._cx, expr.parent
        if isinstance(expr, nodes.Assign):
            return type_of(cx, expr.target)
        match parent:
            case nodes.Var():
                return DOUBLE if parent.type and parent.type.is_auto else variable_type(cx, parent)
            case nodes.Assign():
                return type_of(cx, parent.target)
            case nodes.Cast():
                return type_of(cx, parent)
            case nodes.Jump() if not expr.enclosing(nodes.Lambda):
                return result_type(cx, cx.function)
            case Call() if mathematics.works_in_float(parent.name) or parent.name in mathematics.TAKE_A_FLOAT:
                return FLOAT
            case Call() if expr in parent.arguments:
                return self._parameter(parent, parent.arguments.index(expr))
        return None

    def _parameter(self, call: Call, position: int) -> Type | None:
        cx = self._cx
        if call.name in mathematics.TAKE_A_DOUBLE:
            return DOUBLE
        functions = [f for f in callees(cx.project, cx.unit, call) if position < len(f.parameters)]
        types = {variable_type(inner, f.parameters[position]) for f in functions if (inner := cx.enter(f))}
        if DOUBLE in types:
            return DOUBLE
        return types.pop() if len(types) == 1 else None if functions else type_of(cx, call)

    def _is_overloaded(self, call: Call) -> bool:
        """The project's own `min` for vectors leaves the one for numbers as it is."""
        if not isinstance(call.callee, Name) or call.callee.var or call.callee.parts[-1].arguments:
            return False
        is_known = call.name in mathematics.OVERLOADED or call.name in mathematics.FOR_INTEGERS_TOO
        return is_known and not any(f.head.template for f in callees(self._cx.project, self._cx.unit, call))

    def _read(self, expr: Expr) -> _Operand:
        match expr:
            case nodes.Number() if (value := _literal(expr.text)) is not None:
                return _constant(value, (expr,))
            case Name() if expr.text in mathematics.DOUBLE_CONSTANTS and not expr.var:
                return _constant(mathematics.DOUBLE_CONSTANTS[expr.text], (expr,))
            case nodes.Unary(operator="-" | "+"):
                inner = self.operand(expr.operand)
                return inner._replace(value=-inner.value) if inner.value and expr.operator == "-" else inner
            case nodes.Binary() if expr.operator in _OPERATORS or expr.operator in COMPARISONS:
                if expr.operator in COMPARISONS and not self._has_doubles(expr.left, expr.right):
                    return _Operand("integer")
                return self._operation(expr.operator, expr.left, expr.right)
            case nodes.Assign() if expr.operator[:-1] in _OPERATORS:
                return self._operation(expr.operator[:-1], expr.target, expr.value)
            case nodes.Choice():
                return _chosen(self._inner(expr.then), self._inner(expr.otherwise))
            case Call() if expr.arguments and self._is_overloaded(expr):
                return self._call(expr)
        return self._leaf(expr)

    def _has_doubles(self, *sides: Expr) -> bool:
        return any(self.operand(side).kind in _DOUBLES for side in sides)

    def _inner(self, expr: Expr) -> _Operand:
        """Classifies a subexpression. The doubles inside a comparison or an assignment do not reach its result."""
        if isinstance(expr, nodes.Binary) and expr.operator in COMPARISONS:
            return _Operand("integer")
        return self._leaf(expr.target) if isinstance(expr, nodes.Assign) else self.operand(expr)

    def _leaf(self, expr: Expr) -> _Operand:
        cx = self._cx
        of = type_of(cx, expr)
        if of is None and isinstance(expr, Call):
            of = FLOAT if mathematics.works_in_float(expr.name) or expr.name in mathematics.GIVE_A_FLOAT else None
        if of == FLOAT:
            is_constant = self._is_constant(expr)
            return _Operand("float", (), is_constant, None, not is_constant)
        if of is None or of.kind != "integer":
            return _OTHER
        value = number(cx, expr)
        return _Operand("integer", (), value is not None or self._is_constant(expr), value)

    def _is_constant(self, expr: Expr) -> bool:
        if not isinstance(expr, Name):
            if isinstance(expr, Call):
                return mathematics.works_in_float(expr.name) and all(map(self._is_constant, expr.arguments))
            is_foldable = isinstance(expr, (nodes.Number, nodes.SizeOf, nodes.Cast, nodes.Binary, nodes.Choice))
            is_foldable |= isinstance(expr, nodes.Unary) and expr.operator in "+-"
            return is_foldable and all(self._is_constant(kid) for kid in expr.kids if isinstance(kid, Expr))
        if (var := expr.var) is None:
            outer = found[1] if (found := resolve.variable(self._cx, expr)) else None
            is_fixed = outer and outer.init and ("constexpr" in outer.qualifiers or (outer.type and outer.type.const))
            return bool(is_fixed) or expr.text in mathematics.DOUBLE_CONSTANTS
        if var.kind != "variable":
            return var.kind != "parameter"
        is_stable = var.init is not None and not expr.is_within(var) and self._cx.writes.is_stable(var)
        return is_stable and var.init is not None and self._is_constant(var.init)

    def _operation(self, operator: str, left: Expr, right: Expr) -> _Operand:
        a, b = self._inner(left), self._inner(right)
        joined = _joined(a, b)
        if joined.kind not in _DOUBLES:
            return joined
        if joined.is_constant:
            return _constant(_folded(operator, a.value, b.value), joined.causes)
        # The compiler drops a factor or a divisor of 1 or -1.
        for one, other in [(a, b), (b, a)] if operator == "*" else [(a, b)] if operator == "/" else []:
            if other.is_constant and other.value in (1, -1) and one.kind != "integer":
                return joined._replace(kind="widened" if one.kind == "float" else one.kind)
        if not (_fits_a_float(a) and _fits_a_float(b)):
            return joined._replace(kind="wide")
        return joined._replace(kind="widened" if operator in COMPARISONS else "narrowable")

    def _call(self, call: Call) -> _Operand:
        arguments = [self._inner(argument) for argument in call.arguments]
        joined = _joined(*arguments)
        if joined.kind == "other" or (call.name in mathematics.FOR_INTEGERS_TOO and joined.kind not in _DOUBLES):
            return joined
        if all(argument.kind == "float" for argument in arguments):
            return joined
        if call.name in mathematics.SIGN_ONLY and joined.kind in _DOUBLES:
            return arguments[0]._replace(value=None)
        has_integer = any(argument.kind == "integer" for argument in arguments)
        causes = (call, *joined.causes) if has_integer and call.name in mathematics.OVERLOADED else joined.causes
        if joined.is_constant:
            return _constant(_evaluated(call.name, [argument.value for argument in arguments]), causes)
        return joined._replace(kind="wide", causes=causes)


def _joined(*parts: _Operand) -> _Operand:
    """The result of an operation, as far as C++'s conversions decide it."""
    kinds = {part.kind for part in parts}
    order: tuple[_Kind, ...] = ("other", "wide", "narrowable", "widened", "float", "integer")
    kind = next(kind for kind in order if kind in kinds)
    causes = tuple(cause for part in parts for cause in part.causes)
    is_constant = all(part.is_constant for part in parts)
    has_float = any(part.has_float for part in parts) or (kind == "float" and not is_constant)
    return _Operand(kind, causes, is_constant, None, has_float)


def _fits_a_float(operand: _Operand) -> bool:
    return operand.kind in ("float", "widened") or (operand.kind == "integer" and operand.is_constant)


def _chosen(a: _Operand, b: _Operand) -> _Operand:
    """The compiler converts each arm by itself, and so a choice between constants costs nothing."""
    joined = _joined(a, b)
    if joined.kind not in _DOUBLES:
        return joined._replace(is_constant=False)
    working = [side.kind for side in (a, b) if not side.is_constant and side.kind in ("narrowable", "wide")]
    return joined._replace(
        kind="wide" if "wide" in working else "narrowable" if working else "widened", is_constant=False
    )


def _folded(operator: str, a: float | None, b: float | None) -> float | None:
    if a is None or b is None or operator in COMPARISONS or (operator == "/" and not b):
        return None
    return a / b if operator == "/" else float(ARITHMETIC[operator](a, b))


def _evaluated(name: str, arguments: list[float | None]) -> float | None:
    with suppress(AttributeError, ArithmeticError, TypeError, ValueError):
        return float(getattr(math, name)(*arguments))
    return None
