"""Finds the launches that a function makes, and those that a kernel gets from anywhere in the project."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from cuda_lsp.execute.host import Host, HostLaunch, HostTrace
from cuda_lsp.execute.instances import targets_of
from cuda_lsp.execute.values import PURE, FunctionValue, all_inputs
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.calls import Use, uses_of
from cuda_lsp.sema.launchers import launcher_names
from cuda_lsp.sema.lookup import with_bodies
from cuda_lsp.sema.overloads import is_same_function
from cuda_lsp.syntax.nodes import Expr, Name
from cuda_lsp.syntax.units import Function

MOST_LAUNCHERS, MOST_CALLERS, LEVELS = 4, 2, 3
"""For one kernel: the most functions that name it, the most callers of each, and the most levels of callers."""
_MOST_USES = 24
_MOST_CASES = 48


@query
def run_host(project: Project, function: Function, through: frozenset[str]) -> HostTrace:
    """`through` names the functions that are entered whatever their size."""
    return Host(project, function, through).run_function()


@query
def run_towards(project: Project, function: Function, through: frozenset[str]) -> HostTrace:
    """As `run_host`, but it follows only the calls that may come before one of those in `through`."""
    return Host(project, function, through, directed=True).run_function()


class Launcher(NamedTuple):
    """The launches of one kernel that a run makes."""

    root: Function
    """The function that the run starts in."""
    launches: tuple[HostLaunch, ...]
    is_open: bool = False
    """Whether its callers may fix more of a launch."""
    callers: "Iterable[Launcher]" = ()
    """The runs that start in some of its callers. Each is made on demand."""


def launchers_of(project: Project, kernel: Function) -> Iterator[Launcher]:
    for function, _ in users(project, kernel, MOST_LAUNCHERS):
        if found := launcher_in(project, kernel, function):
            yield found


def launcher_in(project: Project, kernel: Function, function: Function) -> Launcher | None:
    """The launches that a function which names a kernel leads to, by itself or for its callers."""
    return _launcher(project, kernel, function, frozenset(), LEVELS)


def users(project: Project, function: Function, most: int) -> Iterator[Use]:
    """The first use in each of the first so many other functions that name a function."""
    found: list[Function] = []
    for use in islice(uses_of(project, function), _MOST_USES):
        if not isinstance(use, Use):
            continue
        user = use.function
        if not user.unfinished and user.anchor is not function.anchor and user not in found:
            found.append(user)
            yield use
            if len(found) == most:
                return


def _launcher(
    project: Project, kernel: Function, root: Function, through: frozenset[str], levels: int
) -> Launcher | None:
    trace = (run_towards if through else run_host)(project, root, through | _wrappers(project, root, kernel))
    found = tuple(launch for launch in trace.launches() if launches_kernel(project, launch, kernel))
    if not found and through:
        return None
    if not levels or (found and not root.head.template and not any(_is_open(launch, trace) for launch in found)):
        return Launcher(root, found) if found else None
    above = (
        _launcher(project, kernel, caller, through | {root.name}, levels - 1)
        for caller, _ in users(project, root, MOST_CALLERS)
        if not (found and is_dispatcher(caller))
    )
    callers = filter(None, above)
    if found:
        return Launcher(root, found, True, callers)
    first = next(callers, None)
    return first and Launcher(root, (), True, chain([first], callers))


def is_dispatcher(function: Function) -> bool:
    """Whether it picks one of many operations. Such a function is long to run, and passes on what it is given."""
    return "switch" in function.words and function.text.count("case ") > _MOST_CASES and not function.head.template


def _wrappers(project: Project, root: Function, kernel: Function) -> frozenset[str]:
    """The launchers that `root` hands a function to."""
    names = launcher_names(project, root.source) & root.words
    return frozenset(
        call.name
        for call in root.calls
        if call.name in names and any(_may_be_kernel(a, kernel) for a in call.arguments)
    )


def _may_be_kernel(argument: Expr, kernel: Function) -> bool:
    names = list(argument.find(Name))
    held = (name for first in names if first.var and first.var.init for name in first.var.init.find(Name))
    return any(name.text == kernel.name for name in (*names, *held))


def launches_kernel(project: Project, launch: HostLaunch, kernel: Function) -> bool:
    callee = launch.kernel
    if type(callee) is not FunctionValue or callee.overloads.path[-1] != kernel.name:
        return False
    declared = [target.function for target in targets_of(project, callee.overloads)]
    return any(is_same_function(function, kernel) for function in with_bodies(project, declared))


def _is_open(launch: HostLaunch, trace: HostTrace) -> bool:
    """Whether a caller may fix more of a launch."""
    values = (*launch.grid, *launch.block, launch.shared, *(launch.arguments or ()))
    inputs = PURE.union(*map(all_inputs, values))
    return any(one in trace.parameters or one.owner in trace.parameters for one in inputs)
