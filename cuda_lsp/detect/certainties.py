"""What is certain at a step of the host's run, whatever its open inputs are."""

from collections.abc import Iterator
from functools import cached_property

from cuda_lsp.execute.host.trace import Step, comparisons_before
from cuda_lsp.execute.scenarios import ROUND, Scenario
from cuda_lsp.execute.structure import is_loop_test
from cuda_lsp.execute.terms import uncast
from cuda_lsp.execute.values import Input, Known, Term, Value, inputs_of, number

ORDERINGS = ("<", "<=", ">", ">=")


class Certainties:
    """What holds whenever a step is reached: its constants, and the inputs that a `case` or an `==` has fixed."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._fixed = dict(pair for branch in step.path for pair in _equalities(branch.condition))
        self._scenario = Scenario(ROUND, 1, self._fixed)

    def number(self, value: Value) -> int | None:
        """The value, if no open input has a part in it."""
        if isinstance(value, Term) and not value.inputs.isdisjoint(self._fixed):
            value = self._scenario.evaluate(value)
        return number(value) if all(one in self._fixed for one in inputs_of(value)) else None

    @cached_property
    def is_reached(self) -> bool:
        """False if the fixed inputs contradict another condition on the way."""
        return all(self.number(branch.condition) != 0 for branch in self._step.path)

    def is_tested(self, least: int, most: int) -> bool:
        """Whether a number in a range is compared with an open value on the way, as in `if (bytes <= available)`."""
        earlier = (made for made in comparisons_before(self._step) if made.operator in ORDERINGS)
        made = [(each.left, each.right) for each in earlier if not is_loop_test(each.site)]
        conditions = (branch.condition for branch in self._step.path)
        terms = (term for condition in conditions if isinstance(condition, Term) for term in condition.walk())
        for sides in (*made, *(term.operands for term in terms if term.operator in ORDERINGS)):
            known = [found for side in sides if (found := self.number(side)) is not None]
            if len(known) == 1 and least <= known[0] <= most:
                return True
        return False


def _equalities(condition: Value, holds: bool = True) -> Iterator[tuple[Input, int]]:
    if type(condition) is not Term:
        return
    if condition.operator == "!":
        yield from _equalities(condition.operands[0], not holds)
    elif condition.operator == ("==" if holds else "!="):
        for one, other in (condition.operands, condition.operands[::-1]):
            if isinstance(one := uncast(one), Input) and type(other) is Known and not other.inputs:
                yield from [(one, other.value)] if type(other.value) is int else ()
