"""What a run of host code did with memory, streams and events."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.api.routine import Role, Routine
from cuda_lsp.detect.host.logic import NEVER, Logic, When
from cuda_lsp.detect.host.resources import Resource, options_of, owners, unknown_buffer
from cuda_lsp.execute.host import HostLaunch
from cuda_lsp.execute.values import Buffer, Input, Site, Value
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.nodes import Call, Construct, Node
from cuda_lsp.syntax.units import Function

StepKind = Literal["call", "launch", "access", "unseen", "store", "gap", "clock", "exit"]
"""A `call` is one of the table's. `unseen` is any other that the run did not enter, and a `store` puts pointers where
others can reach them. A `gap` stands for the rounds of a loop that were left out. At an `exit`, the function returns.
"""
Mode = Literal["read", "write", "update", "name", "make", "release", "launch", "lend", "keep"]
"""To `name` a thing is to need it without touching its bytes. What a `launch` does is up to its kernel. Unseen code
may read and write what it is lent, and may also release what it may `keep`.
"""


class Step:
    __slots__ = ("arguments", "callee", "index", "is_sure", "kind", "launch", "routine", "site", "uses", "when")

    def __init__(self, index: int, kind: StepKind, site: Site, when: When, is_sure: bool) -> None:
        self.index = index
        self.kind = kind
        self.site = site
        self.when = when
        self.is_sure = is_sure
        """False in code that may run at another time or not at all, such as a lambda that is handed on."""
        self.routine: Routine | None = None
        self.arguments: tuple[Value, ...] = ()
        self.launch: HostLaunch | None = None
        self.callee: Function | None = None
        """The definition of an unseen function."""
        self.uses: list[Use] = []

    @property
    def name(self) -> str:
        """Of the function that it calls, as the code spells it."""
        return self.site.node.name if isinstance(self.site.node, Call) else ""

    @property
    def type_name(self) -> str:
        """Of the object that it constructs or destroys."""
        node = self.site.node
        declared = node.parent if isinstance(node, Construct) else None
        written = getattr(node, "type", None) or getattr(declared, "type", None)
        return str(written.name.text) if written else ""

    @property
    def is_hip(self) -> bool:
        return self.name.startswith("hip")

    @property
    def is_work(self) -> bool:
        """Whether it puts work on a stream."""
        return self.launch is not None or (self.routine is not None and self.routine.enqueues)

    @property
    def synchronizes(self) -> bool:
        """Whether it makes the host wait, or orders streams by an event or a capture."""
        return self.routine is not None and bool(self.routine.waits or self.routine.orders)

    def argument(self, role: Role) -> Value | None:
        return self.routine.argument(role, self.arguments) if self.routine else None

    def written(self, role: Role) -> Node | None:
        """The expression that an argument stands as."""
        node = self.site.node
        return self.routine.argument(role, node.arguments) if self.routine and isinstance(node, Call) else None


class Use(NamedTuple):
    step: Step
    buffer: Buffer
    mode: Mode
    when: When
    """The step is reached, and it is this buffer that the pointer refers to."""
    is_sure: bool
    """Whether the step is sure, and the pointer can refer to nothing else."""
    offset: Value
    size: Value | None = None
    """In bytes."""
    node: Node | None = None
    """The pointer as it is written."""
    position: int | None = None
    """Among the arguments of a call or of a kernel."""
    is_direct: bool = True
    """False if the pointer lies inside the argument, or behind it."""


class Interval(NamedTuple):
    """Two readings of a clock that the code takes the difference of."""

    start: Step
    stop: Step
    difference: Node


class History:
    def __init__(self, project: Project, function: Function) -> None:
        self.project = project
        self.function = function
        self.is_complete = True
        """False if the budget ran out."""
        self.logic = Logic()
        self.steps: list[Step] = []
        self.uses: dict[Buffer, list[Use]] = {}
        self.lost: set[Buffer] = set()
        """Those that a value which is not known may refer to."""
        self.given: set[Input] = set()
        """The parameters, `this`, and the variables at file scope."""
        self.failing: When = NEVER
        """The run ends at an assertion, a `throw` or an `exit`."""
        self.intervals: list[Interval] = []

    def made(self) -> Iterator[tuple[Resource, Use]]:
        """Each resource, with the use that made it."""
        for buffer, uses in self.uses.items():
            if type(buffer) is Resource and uses[0].mode == "make":
                yield buffer, uses[0]

    def is_given(self, buffer: Buffer) -> bool:
        """Whether a parameter, a member or a variable at file scope refers to it."""
        return any(one in self.given for one in owners(buffer.owner))

    def is_definite(self, buffer: Buffer) -> bool:
        """Whether it is one thing wherever it appears, as the result of unseen code need not be."""
        return bool(buffer.origin or buffer.var) or (self.is_given(buffer) and "(" not in buffer.name)

    def go_together(self, first: When, second: When) -> bool:
        """Whether the second only happens after the first, or the first is always followed by the second."""
        logic = self.logic
        return logic.both(first, second) != NEVER and (
            logic.implies(second, first) or logic.implies(logic.unless(first, self.failing), second)
        )

    def referent(self, step: Step, value: Value) -> Buffer | None:
        """The one thing that a handle refers to at a step. None for null, and a new buffer if there are several."""
        found = {o.buffer for o in options_of(value) if self.logic.both(step.when, self.logic.of(o.condition))}
        return found.pop() if len(found) == 1 else unknown_buffer()

    def between(self, first: Step, second: Step) -> list[Step]:
        """The steps that may run after one and before the other."""
        when = self.logic.both(first.when, second.when)
        return [step for step in self.steps[first.index + 1 : second.index] if self.logic.both(when, step.when)]
