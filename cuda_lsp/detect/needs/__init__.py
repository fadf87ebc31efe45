"""What a launch needs of its launcher's inputs. `judge/preconditions` decides whether anything checks it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from cuda_lsp.api import host_values
from cuda_lsp.execute.arithmetic import binary
from cuda_lsp.execute.host import HostLaunch, HostTrace
from cuda_lsp.execute.scenarios import Scenario
from cuda_lsp.execute.terms import substituted
from cuda_lsp.execute.values import INT64, ZERO, Input, Known, Site, Taint, Value

Relation = Literal["<=", "<", ">=", "%"]
"""The last stands for `value % bound == 0`."""
Failure = Literal["block", "grid", "empty", "narrowing", "offset", "alignment", "capacity", "remainder"]


class Need(NamedTuple):
    launch: HostLaunch
    value: Value
    relation: Relation
    bound: int
    failure: Failure
    """What goes wrong otherwise."""
    part: str = ""
    """The extent that it is about, as in "the grid's y"."""
    limit: int = 0
    """The GPU's own, for that extent."""
    access: Site | None = None

    @property
    def site(self) -> Site:
        return self.launch.site

    def condition(self) -> Value:
        """The term that is true where the need is met."""
        value, bound = substituted(self.value, {}, exactly=True), Known(self.bound, INT64)
        if self.relation == "%":
            return binary("==", binary("%", value, bound), ZERO)
        return binary(self.relation, value, bound)


class Breach(NamedTuple):
    """Inputs that pass the tests of one function on the way to a launch, and break a need."""

    need: Need
    """In the terms of that function's run."""
    trace: HostTrace
    scenario: Scenario
    grown: Taint
    """The inputs that were changed for it."""

    @property
    def site(self) -> Site:
        return self.need.site


def last_that_holds(holds: Callable[[int], bool], least: int, most: int) -> int:
    """Bisects between a number for which a test holds, and a larger one for which it does not."""
    while most - least > 1:
        middle = (least + most) // 2
        least, most = (middle, most) if holds(middle) else (least, middle)
    return least


def suffix_of(one: Input) -> str:
    """How an input is got from its owner, as `size(0)`."""
    return one.name[len(one.owner.name) + 1 :] if one.owner else ""


def is_tensor_extent(one: Input) -> bool:
    """Whether it is a tensor's `size(i)` or `numel()`. A container's `size()` is not."""
    method, _, arguments = suffix_of(one).partition("(")
    return method in host_values.EXTENTS and (arguments != ")" or method == host_values.WHOLE_SIZE)


def is_whole_size(one: Input) -> bool:
    return suffix_of(one).startswith(host_values.WHOLE_SIZE)
