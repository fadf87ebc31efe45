"""The terms of a run as polynomials, so that `n * sizeof(float)` can be compared with `2 * n * sizeof(float)`."""

from collections.abc import Hashable, Iterable

from cuda_lsp.execute.terms import uncast
from cuda_lsp.execute.values import Input, Known, Term, Value

Monomial = frozenset[tuple[Hashable, int]]
"""A product of unknowns, each with its power."""
Polynomial = dict[Monomial, int]
"""Monomials and their coefficients. Unknowns are sizes, and so taken for no less than 0."""

_ONE: Monomial = frozenset()
_DEEPEST, _MOST_MONOMIALS = 12, 16


def constant(value: int) -> Polynomial:
    return {_ONE: value} if value else {}


def _unknown(key: Hashable) -> Polynomial:
    return {frozenset([(key, 1)]): 1}


def _collected(parts: Iterable[tuple[Monomial, int]]) -> Polynomial:
    found: Polynomial = {}
    for monomial, coefficient in parts:
        found[monomial] = found.get(monomial, 0) + coefficient
    return {monomial: c for monomial, c in found.items() if c} if len(found) <= _MOST_MONOMIALS else _unknown(object())


def plus(left: Polynomial, right: Polynomial, sign: int = 1) -> Polynomial:
    return _collected([*left.items(), *((monomial, sign * c) for monomial, c in right.items())])


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    def product(one: Monomial, other: Monomial) -> Monomial:
        powers = dict(one)
        return frozenset({**powers, **{key: powers.get(key, 0) + power for key, power in other}}.items())

    return _collected((product(a, b), c * d) for a, c in left.items() for b, d in right.items())


def as_number(value: Polynomial) -> int | None:
    return value.get(_ONE, 0) if value.keys() <= {_ONE} else None


def constant_part(value: Polynomial) -> int:
    return value.get(_ONE, 0)


def exceeds(one: Polynomial, other: Polynomial) -> bool:
    """Whether `one` is larger than `other`, by a constant or by larger coefficients of the same monomials."""
    excess = plus(one, other, -1)
    return bool(excess) and all(c > 0 and (monomial in other or monomial == _ONE) for monomial, c in excess.items())


def polynomial(value: Value, depth: int = _DEEPEST) -> Polynomial:
    """Expands a term, ignoring conversions. Any operation but `+`, `-` and `*` becomes an uninterpreted symbol."""
    value = uncast(value)
    if type(value) is Known and not value.inputs and type(value.value) in (int, float):
        return constant(int(value.value)) if value.value % 1 == 0 else _unknown(value.value)
    if type(value) is not Term or not depth:
        return _unknown(value if isinstance(value, (Input, Term)) else object())
    operands = [
        polynomial(operand, min(depth - 1, 4) if value.operator == "?" else depth - 1) for operand in value.operands
    ]
    if value.operator == "*":
        return times(*operands)
    if value.operator in ("+", "-"):
        return plus(operands[0], operands[1], 1 if value.operator == "+" else -1)
    return _unknown((value.operator, tuple(frozenset(operand.items()) for operand in operands)))
