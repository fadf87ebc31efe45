"""The conditions of a run as binary decision diagrams, so that two paths can be compared.

A comparison is one variable however it is written: `n > 0`, `0 < n` and `!(n <= 0)` agree. Of arithmetic, only this is
known: a value equals at most one constant.
"""

from collections.abc import Hashable, Iterable

from cuda_lsp.execute.state import Branch
from cuda_lsp.execute.terms import uncast
from cuda_lsp.execute.values import TRUTH, Known, Term, Value, number

When = int
"""A condition, as the number of its diagram's root. Equal conditions have equal numbers."""
NEVER, ALWAYS = 0, 1
_MOST_NODES = 60_000
_DEEPEST_KEY = 6


class TooComplex(Exception):
    """The diagrams have outgrown their budget."""


class Logic:
    def __init__(self) -> None:
        self._nodes: list[tuple[int, When, When]] = [(-1, NEVER, NEVER), (-1, ALWAYS, ALWAYS)]
        """Each is a variable, what holds without it, and what holds with it. Later variables are nearer the root, so
        that a path grows by one node for each branch.
        """
        self._numbers: dict[tuple[int, When, When], When] = {}
        self._choices: dict[tuple[When, When, When], When] = {}
        self._atoms: dict[Hashable, When] = {}
        self._equalities: dict[Hashable, When] = {}
        """For a value, whether it is any of the constants that it was compared with so far."""
        self._terms: dict[Value, When] = {}
        self._paths: dict[int, tuple[Branch, When]] = {}

    def choice(self, test: When, then: When, otherwise: When) -> When:
        if test <= ALWAYS or then == otherwise:
            return then if test else otherwise
        if (then, otherwise) == (ALWAYS, NEVER):
            return test
        found = self._choices.get(key := (test, then, otherwise))
        if found is None:
            if len(self._choices) > _MOST_NODES:
                raise TooComplex
            (a, a0, a1), (b, b0, b1), (c, c0, c1) = self._nodes[test], self._nodes[then], self._nodes[otherwise]
            top = max(a, b, c)
            low = self.choice(a0 if a == top else test, b0 if b == top else then, c0 if c == top else otherwise)
            high = self.choice(a1 if a == top else test, b1 if b == top else then, c1 if c == top else otherwise)
            found = self._choices[key] = self._node(top, low, high)
        return found

    def _node(self, variable: int, low: When, high: When) -> When:
        if low == high:
            return low
        if (variable, low, high) not in self._numbers:
            self._numbers[variable, low, high] = len(self._nodes)
            self._nodes.append((variable, low, high))
        return self._numbers[variable, low, high]

    def both(self, one: When, other: When) -> When:
        return self.choice(one, other, NEVER)

    def either(self, one: When, other: When) -> When:
        return self.choice(one, ALWAYS, other)

    def unless(self, one: When, other: When) -> When:
        return self.choice(other, NEVER, one)

    def any_of(self, conditions: Iterable[When]) -> When:
        found = NEVER
        for condition in conditions:
            found = self.either(found, condition)
        return found

    def implies(self, one: When, other: When) -> bool:
        return self.unless(one, other) == NEVER

    def of_path(self, path: tuple[Branch, ...]) -> When:
        known = len(path)
        while known and id(path[known - 1]) not in self._paths:
            known -= 1
        found = self._paths[id(path[known - 1])][1] if known else ALWAYS
        for branch in path[known:]:
            found = self.both(found, self.of(branch.condition))
            self._paths[id(branch)] = branch, found  # Keeping the branch keeps its id from being used again.
        return found

    def of(self, condition: Value) -> When:
        """Whether a value is other than 0."""
        if type(condition) is Known:
            return ALWAYS if condition.value else NEVER
        if not isinstance(condition, Term):
            return self._atom(object())
        if condition not in self._terms:
            self._terms[condition] = self._of_term(condition)
        return self._terms[condition]

    def _of_term(self, term: Term) -> When:
        operator, operands = term.operator, term.operands
        if operator == "!":
            return self.unless(ALWAYS, self.of(operands[0]))
        if operator == "?":
            return self.choice(*map(self.of, operands))
        if operator == "cast":
            return self.of(operands[0])
        if operator in ("==", "!="):
            equal = self._equal(*operands)
            return equal if operator == "==" else self.unless(ALWAYS, equal)
        if operator in ("<", ">", "<=", ">="):
            low, high = operands if operator in ("<", ">=") else operands[::-1]
            less = self._atom(("<", _key(low), _key(high)))
            return less if operator in ("<", ">") else self.unless(ALWAYS, less)
        return self._atom(term) if term.width == TRUTH else self.unless(ALWAYS, self._is(term, 0))

    def _equal(self, one: Value, other: Value) -> When:
        for value, side in ((one, other), (other, one)):
            if (constant := number(side)) is not None:
                return self._is(uncast(value), constant)
        return self._atom(frozenset([_key(one), _key(other)]))

    def _is(self, value: Value, constant: int) -> When:
        if type(value) is Known:
            return ALWAYS if value.value == constant else NEVER
        if isinstance(value, Term) and value.width == TRUTH and constant in (0, 1):
            return self.of(value) if constant else self.unless(ALWAYS, self.of(value))
        if type(value) is Term and value.operator == "?" and value.depth < 2 * _DEEPEST_KEY:
            test, *sides = value.operands
            return self.choice(self.of(test), *(self._is(uncast(side), constant) for side in sides))
        key = _key(value)
        if (key, constant) not in self._atoms:
            others = self._equalities.get(key, NEVER)
            self._atoms[key, constant] = self.unless(self._atom(object()), others)
            self._equalities[key] = self.either(others, self._atoms[key, constant])
        return self._atoms[key, constant]

    def _atom(self, key: Hashable) -> When:
        if key not in self._atoms:
            self._atoms[key] = self._node(len(self._atoms), NEVER, ALWAYS)
        return self._atoms[key]


def _key(value: Value) -> Hashable:
    """The same for two values that are worked out alike."""
    value = uncast(value)
    if type(value) is Term and value.depth <= _DEEPEST_KEY:
        return (value.operator, *map(_key, value.operands))
    return value.value if type(value) is Known else value if isinstance(value, Term) else object()
