"""Recognizes a grid's extent as a count that is divided by the items of a block and rounded up."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.scenarios import Scenario
from cuda_lsp.execute.values import REALS, Known, Taint, Term, Value, inputs_of, number


class Rounding(NamedTuple):
    axis: int
    items: int
    per_block: int
    inputs: Taint
    has_one_more: bool
    """Whether it is `(n + d) / d`, which is just what `n + 1` items take."""


def divisions(extents: Iterable[Value]) -> list[Term]:
    """The divisions and right shifts that some extents of a grid are computed with."""
    terms = (term for extent in extents if isinstance(extent, Term) for term in extent.walk())
    return [term for term in terms if term.operator in ("/", ">>")]


def roundings(run: Run) -> list[Rounding]:
    found = (_rounding(axis, extent, run.scenario) for axis, extent in enumerate(run.host.grid))
    return list(filter(None, found))


def _rounding(axis: int, extent: Value, scenario: Scenario) -> Rounding | None:
    blocks = number(scenario.evaluate(extent))
    term = next(iter(divisions([extent])), None) if blocks else None
    divisor = scenario.evaluate(term.operands[1]) if term else None
    if term is None or type(divisor) is not Known or not 1 < divisor.value + (term.operator == ">>") < 2**20:
        return None
    per_block = 2 ** min(divisor.value, 20) if term.operator == ">>" else int(divisor.value)
    count = scenario.evaluate(_dividend(term.operands[0], term.operands[1], scenario, per_block))
    if type(count) is not Known or not count.inputs or not count.value % per_block:
        return None
    items = int(count.value)
    has_one_more = number(scenario.evaluate(term.operands[0])) == items + per_block
    return Rounding(axis, items, per_block, count.inputs, has_one_more) if -(-items // per_block) == blocks else None


def _dividend(term: Value, divisor: Value, scenario: Scenario, per_block: int) -> Value:
    """The `n` of `n + d - 1`, `n + (d - 1)` and `n - 1`."""
    while type(term) is Term:
        if term.operator == "cast" and (term.width in REALS or _is_sum(term.operands[0])):
            term = term.operands[0]
        elif _is_sum(term):
            is_rounding = [
                inputs_of(side) <= inputs_of(divisor)
                and number(scenario.evaluate(side)) in (1, per_block - 1, per_block)
                for side in term.operands
            ]
            if not any(is_rounding):
                break
            is_last = number(scenario.evaluate(term.operands[is_rounding[1]])) != 1
            term = term.operands[0 if is_rounding[1] else 1]
            if is_last:
                break
        else:
            break
    return term


def _is_sum(value: Value) -> bool:
    return type(value) is Term and value.operator in ("+", "-")
