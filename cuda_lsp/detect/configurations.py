"""The grid, the block and the shared bytes of each launch that a function makes, itself or through its callees."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from cuda_lsp.api import host_values
from cuda_lsp.detect.certainties import Certainties
from cuda_lsp.execute import instances
from cuda_lsp.execute.host import HostLaunch, HostTrace, launches_from, run_host
from cuda_lsp.execute.host.placement import is_at
from cuda_lsp.execute.host.run import run_alone
from cuda_lsp.execute.values import FunctionValue, Value, type_of
from cuda_lsp.lints.launches import Kernel, LaunchSite, launches, overrides_macros
from cuda_lsp.lints.reach import backward_slice, can_run, ingredients
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import overloads, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import conditions_around
from cuda_lsp.sema.launchers import LAUNCH_WORDS, indirect_launcher_names
from cuda_lsp.sema.values import Dim3, agreed
from cuda_lsp.syntax.nodes import Expr, Lambda, Loop, Node, Try, Var
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

T = TypeVar("T")

_HIDING = (Lambda, Loop, Try)
_MOST_SLICES = 32


class Configuration:
    """One launch, as the run of a function comes to it. A number is None unless it is the same for all inputs."""

    def __init__(self, project: Project, launch: HostLaunch, is_sliced: bool = False) -> None:
        assert launch.step
        self._project = project
        self.trace = launch.step.trace
        self.launch = launch
        self.is_sliced = is_sliced
        """Whether the launch was run by itself, so that the conditions on the way to it are not known."""
        self.chain = launch.site.chain()
        """The function's own call first, and the launch last. They are one where the function launches by itself."""
        self.certain = Certainties(launch.step)
        self.grid, self.block = self._extents(launch.grid), self._extents(launch.block)
        shared = self.certain.number(launch.shared)
        self.shared = None if shared and (shared >= 2**63 or self._may_measure_a_sample()) else shared

    def _extents(self, values: tuple[Value, ...]) -> Dim3:
        x, y, z = map(self.certain.number, values)
        return x, y, z

    def _may_measure_a_sample(self) -> bool:
        """Whether a `sizeof` may measure the one sample type that the run takes for all those of a dispatch macro."""
        words = [site.frame.function.words for site in self.chain]
        is_sampled = any(not each.isdisjoint(host_values.DISPATCHED_TYPES) for each in words)
        return is_sampled and any("sizeof" in each for each in words) and self._calls_a_dispatcher()

    def _calls_a_dispatcher(self) -> bool:
        return any(call.name.isupper() for site in self.chain for call in site.frame.function.calls)

    @property
    def place(self) -> Place:
        """Of the launch or the call in the function that was run."""
        return self.chain[0].place

    @property
    def is_conditional(self) -> bool:
        return any(next(conditions_around(site.node), None) for site in self.chain)

    @property
    def is_chosen_in_a_loop(self) -> bool:
        """Whether a branch inside a loop leads to it. The first round, which the run follows, may never take it."""
        loops = {up for site in self.chain for up in site.node.ancestors() if isinstance(up, Loop)}
        tests = (site.node for branch in self.launch.path for site in branch.site.chain())
        return any(test.is_within(loop.body) for test in tests for loop in loops)

    def kernel(self) -> Kernel | None:
        """The one kernel that it runs, with the template arguments that it fixes."""
        project, callee, arguments = self._project, self.launch.kernel, self.launch.arguments
        if type(callee) is not FunctionValue:
            return None
        types = None if arguments is None else tuple(map(type_of, arguments))
        targets = instances.targets_of(project, callee.overloads)
        kernels = tuple([target for target in targets if target.function.space == "kernel"])
        choice = overloads.choose(project, kernels, instances.constants(callee.templates), types, True)
        if choice is None or choice.is_guess:
            return None
        function, home = choice.target.function, self.trace.function.source
        if function.source is not home and overrides_macros(project, home, function.source):
            return None
        if not function.head.template or function.unfinished:
            return Kernel(function)
        given = overloads.deduce(choice.target, instances.constants(callee.templates), types or ())
        return Kernel(function, resolve.bind(Context(project, function, given), function, (), given))


@query
def configurations(project: Project, function: Function) -> tuple[Configuration, ...]:
    """The reachable launches in the order of the run, with those in the callees among `indirect_launcher_names`."""
    source = function.source
    may_launch = function.kernel_calls or any(
        call.name in LAUNCH_WORDS or call.name in indirect_launcher_names(project, source) for call in function.calls
    )
    if not may_launch or not function.body or function.unfinished:
        return ()
    trace, launchers = run_host(project, function), indirect_launcher_names(project, source)
    found = [
        Configuration(project, each) for each in launches_from(trace, lambda call: call.function.name in launchers)
    ]
    found += _passed_by(Context(project, function), trace, {each.place for each in found})
    return tuple(each for each in found if each.certain.is_reached)


def _passed_by(cx: Context, trace: HostTrace, reached: set[Place]) -> Iterator[Configuration]:
    """The launches that a run may miss: in a stored lambda, a loop's later rounds or a handler, or past its budget."""
    missed = (launch.node for launch in launches(cx) if cx.function.place(launch.node) not in reached)
    hidden = (
        node for node in missed if not trace.is_complete or any(isinstance(up, _HIDING) for up in node.ancestors())
    )
    for node in islice((node for node in hidden if can_run(cx, node)), _MOST_SLICES):
        if parts := backward_slice(cx, node):
            alone = launches_from(run_alone(cx.project, cx.function, parts), lambda call: True)
            yield from (Configuration(cx.project, launch, True) for launch in alone)


def own_faults(
    project: Project, function: Function, faults: Callable[[Configuration], Iterable[T]]
) -> Iterator[tuple[Configuration, list[T]]]:
    """The faults that a function is to blame for, once for each of its launches or calls.

    A launch that is already faulty when a callee on the way is run by itself is that callee's to report.
    """
    reported: set[Place] = set()
    for each in configurations(project, function):
        if each.place in reported or any(site.frame.function.partial for site in each.chain):
            continue
        launch, found = each.launch.site.place, list(faults(each))
        inner = (other for site in each.chain[1:] for other in configurations(project, site.frame.function))
        if found and not any(other.launch.site.place == launch and list(faults(other)) for other in inner):
            reported.add(each.place)
            yield each, found


def configurations_at(cx: Context, launch: LaunchSite) -> list[Configuration]:
    """One configuration for each time that the run comes to a launch, or to the launch inside a wrapper."""
    found = _by_place(cx.project, cx.function).get(cx.function.place(launch.node), ())
    return [each for each in found if is_at(each.chain[0], launch.node)]


@query
def _by_place(project: Project, function: Function) -> dict[Place, list[Configuration]]:
    found: dict[Place, list[Configuration]] = {}
    for each in configurations(project, function):
        found.setdefault(each.place, []).append(each)
    return found


def agreed_numbers(cx: Context, launch: LaunchSite) -> tuple[Dim3, Dim3, int | None]:
    """The grid, the block and the shared bytes, as far as they are the same each time that the launch is made."""
    found = configurations_at(cx, launch)

    def extents(written: Expr | None, each: list[Dim3]) -> Dim3:
        x, y, z = (agreed(shape[axis] for shape in each) for axis in range(3))
        return (None, None, None) if _changes_in_a_loop(cx, launch.node, written) else (x, y, z)

    shared = None if _changes_in_a_loop(cx, launch.node, launch.shared) else agreed(each.shared for each in found)
    return extents(launch.grid, [c.grid for c in found]), extents(launch.block, [c.block for c in found]), shared


def _changes_in_a_loop(cx: Context, node: Node, value: Expr | None) -> bool:
    """Whether a loop around a launch changes a value. The run sees only the first round if the bound is unknown."""
    loops = [up for up in node.ancestors() if isinstance(up, Loop)]
    variables = [root for root in ingredients(cx, value) if isinstance(root, Var)] if value and loops else []
    return any(
        write.node is not var and write.node.is_within(loop) and not var.is_within(loop.body)
        for var in variables
        for write in cx.writes.all(var) or ()
        for loop in loops
    )
