"""Rewrites the terms of a run on the host, and spells them as C++."""

from collections.abc import Mapping

from cuda_lsp.execute.arithmetic import binary, chosen, to_width, truth, unary
from cuda_lsp.execute.values import INT64, REALS, TRUTH, Input, Known, Term, Value, inputs_of, number

_BINDING = {"*": 2, "/": 2, "%": 2, "+": 1, "-": 1}
_MOST_TERMS = 9


def uncast(value: Value) -> Value:
    """A term without the conversions between numbers around it."""
    while type(value) is Term and value.operator == "cast" and value.width != TRUTH:
        value = value.operands[0]
    return value


def substituted(value: Value, values: Mapping[Term, Value], exactly: bool = False) -> Value:
    """Puts values in the place of some terms. With `exactly`, integers have 64 bits, and no conversion cuts them."""
    done = dict(values)

    def rebuilt(term: Value) -> Value:
        if not isinstance(term, Term):
            return term
        if term not in done:
            done[term] = _operation(term, [rebuilt(operand) for operand in term.operands], exactly)
        return done[term]

    return rebuilt(value)


def _operation(term: Term, operands: list[Value], exactly: bool) -> Value:
    is_integer = term.width not in (*REALS, TRUTH)
    if not operands:
        return to_width(term, INT64) if exactly and is_integer else term
    if term.operator == "cast":
        return to_width(operands[0], INT64 if exactly and is_integer else term.width or INT64)
    if term.operator == "?":
        return chosen(truth(operands[0]), *operands[1:])
    return unary(term.operator, operands[0]) if len(operands) == 1 else binary(term.operator, operands[0], operands[1])


def core_of(value: Term) -> Term:
    """The least part of a term through which all of its inputs go, such as `n` or `a * b` in `(a * b + 31) / 32`."""
    while len(value.inputs) > 1 and len(parts := {part for part in value.operands if inputs_of(part)}) == 1:
        (part,) = parts
        assert isinstance(part, Term)
        value = part
    return next(iter(value.inputs)) if len(value.inputs) == 1 else value


def only_multiplies(value: Value) -> bool:
    """Whether it is an input, or a product of inputs and constants."""
    return isinstance(value, Term) and all(term.operator in ("*", "cast", "input") for term in value.walk())


def spelled(value: Value) -> str | None:
    """None unless it is a short sum, product or quotient of integers and named inputs."""
    is_short = isinstance(value, Term) and sum(term.operator != "cast" for term in value.walk()) <= _MOST_TERMS
    return _spelled(value, 0) if is_short else None


def _spelled(value: Value, binding: int) -> str | None:
    value = uncast(value)
    if isinstance(value, Input):
        is_named = value.kind in ("free", "extent") and value.width not in (*REALS, TRUTH)
        return value.name.replace("this.", "this->").replace("[0].", "->") if is_named else None
    if type(value) is not Term or value.width in REALS or (own := _BINDING.get(value.operator)) is None:
        return None if type(value) is not Known or value.inputs or number(value) is None else str(value.value)
    left, right = _spelled(value.operands[0], own), _spelled(value.operands[1], own + 1)
    text = left and right and f"{left} {value.operator} {right}"
    return text and (f"({text})" if own < binding else text)
