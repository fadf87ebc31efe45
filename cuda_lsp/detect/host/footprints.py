"""What a launch does with a buffer. Its kernel's text gives the first answer, and only then is the kernel run."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cuda_lsp.detect.host.history import History, Step, Use
from cuda_lsp.execute import instances
from cuda_lsp.execute.trace import Access, Trace
from cuda_lsp.execute.values import Buffer, FunctionValue, Pointer
from cuda_lsp.sema import overloads
from cuda_lsp.syntax.nodes import Assign, Binary, Index, Member, Name, Node, Unary, Var
from cuda_lsp.syntax.units import Function

if TYPE_CHECKING:
    from cuda_lsp.execute.kernels import Run, Subject

_MOST_RUNS = 24
"""How many launches of one history are run. Nothing is known of any further ones."""


class Footprints:
    def __init__(self, history: History) -> None:
        self._history = history
        self._subjects: dict[Step, Subject] = {}

    def kernel(self, step: Step) -> Function | None:
        callee = step.launch.kernel if step.launch else None
        if type(callee) is not FunctionValue:
            return None
        project = self._history.project
        choice = overloads.choose(
            project, instances.targets_of(project, callee.overloads), instances.constants(callee.templates), None, True
        )
        return choice.target.function if choice and not choice.is_guess else None

    def parameter(self, use: Use) -> Var | None:
        kernel = self.kernel(use.step) if use.is_direct and use.position is not None else None
        if kernel is None or not kernel.defined or kernel.unfinished or kernel.signature.variadic:
            return None
        return next(iter(kernel.parameters[use.position :]), None)

    def may_write(self, use: Use) -> bool:
        if use.mode != "launch":
            return use.mode != "read"
        var = self.parameter(use)
        if var is None or var.type is None:
            return True
        return not (var.type.const and "*" in var.type.derived) and not all(map(_is_loaded, var.uses))

    def may_read(self, use: Use) -> bool:
        var = self.parameter(use)
        return var is None or not all(map(_is_stored_through, var.uses))

    def run(self, step: Step, like: "Run | None" = None) -> "Run | None":
        """Runs a launch's kernel. With `like`, the inputs have the values that they have in that run."""
        from cuda_lsp.execute.kernels import Subject

        launch = step.launch
        if launch is None or launch.arguments is None:
            return None
        if step not in self._subjects:
            if len(self._subjects) == _MOST_RUNS:
                return None
            arguments = list(launch.arguments)
            for use in step.uses:  # Where the path has settled which buffer a pointer refers to.
                held = arguments[use.position] if use.position is not None and use.is_direct and use.is_sure else None
                if type(held) is Pointer and use.position is not None:
                    arguments[use.position] = held._replace(buffer=use.buffer, offset=use.offset)
            self._subjects[step] = Subject(self._history.project, launch._replace(arguments=tuple(arguments)))
        subject = self._subjects[step]
        if like is None:
            return subject.usual
        return subject.run_in(like.scenario) if all(map(like.scenario.holds, subject.conditions)) else None


def is_same(buffer: Buffer | None, other: Buffer) -> bool:
    """Whether two buffers are the same memory. The host's run and the device's each make their own for a variable."""
    return buffer is other or (buffer is not None and buffer.var is not None and buffer.var is other.var)


def accesses(traces: list[Trace], buffer: Buffer) -> Iterator[Access]:
    return (access for trace in traces for access in trace.accesses() if is_same(access.buffer, buffer))


def _element(pointer: Name) -> Node | None:
    """The `p[i].x` or the `*p` around a `p`."""
    node = pointer.parent
    if not ((isinstance(node, Index) and node.base is pointer) or (isinstance(node, Unary) and node.operator == "*")):
        return None
    while isinstance(node.parent, Member) and not node.parent.arrow:
        node = node.parent
    return node


def _is_stored_through(pointer: Name) -> bool:
    element = _element(pointer)
    store = element.parent if element else None
    return isinstance(store, Assign) and store.operator == "=" and store.target is element


def _is_loaded(pointer: Name) -> bool:
    element = _element(pointer)
    user = element.parent if element else None
    return isinstance(user, Binary) or (isinstance(user, Assign) and user.value is element)
