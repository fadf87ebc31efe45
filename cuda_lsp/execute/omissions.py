"""The launches, instances and callers of a kernel that are in sight, and that were not run."""

from collections.abc import Hashable, Iterator, Sequence

from cuda_lsp.api import guesses
from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.host import HostLaunch
from cuda_lsp.execute.kernels import Subject
from cuda_lsp.execute.launchers import MOST_CALLERS, MOST_LAUNCHERS, Launcher, launcher_in
from cuda_lsp.execute.scenarios import RAGGED, ROUND
from cuda_lsp.execute.values import (
    Aggregate,
    Closure,
    Frame,
    FunctionValue,
    Pack,
    Pointer,
    Site,
    Value,
    number,
    site_of,
)
from cuda_lsp.project.project import Project
from cuda_lsp.sema.callers import Callers, Outside
from cuda_lsp.sema.calls import Use
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Call, Cast, KernelCall, Node, Unary
from cuda_lsp.syntax.units import Function

_Key = tuple[Hashable, ...]


def omissions(cx: Context, subjects: Sequence[Subject]) -> Iterator[Gap]:
    """Yields what `subjects` leave out. Each further gap may take another run of the host, so ask for few."""
    project, kernel = cx.project, cx.function
    by_user: dict[Function, list[Node]] = {}
    for use in Callers(project, kernel).uses():
        if isinstance(use, Outside):
            if use.reason == "registered":
                yield Gap(site_of(kernel), "launch-not-reached", "it is named outside any function, as in a table")
            elif use.reason == "not-followed":
                yield Gap(site_of(kernel), "launch-not-run", "it is named in more places than are followed")
        elif not _only_asks(use.node):
            is_new = use.function not in by_user
            by_user.setdefault(use.function, []).append(use.node)
            if is_new and len(by_user) > MOST_LAUNCHERS:
                site = Site(use.node, Frame(use.function))
                yield Gap(
                    site, "launch-not-run", f"it is named in over {MOST_LAUNCHERS} functions, and this one was not run"
                )
                break
    for function, names in list(by_user.items())[:MOST_LAUNCHERS]:
        sites = [Site(node, Frame(function)) for node in names]
        if function.unfinished:
            yield Gap(sites[0], "syntax", f"the brackets of `{function.name}`, which names it, do not match")
        elif (launcher := launcher_in(cx, function)).launches or any(launcher.callers()):
            yield from _not_reached(launcher, sites)
            yield from _not_run(project, kernel, launcher, subjects)
        else:
            yield Gap(sites[0], "launch-not-reached", f"`{function.name}` names it, but was not followed to a launch")


def _only_asks(name: Node) -> bool:
    """Whether a kernel is named as the argument of a library's call that launches nothing, such as a query."""
    call = next((up for up in name.ancestors() if not isinstance(up, (Cast, Unary))), None)
    if not isinstance(call, Call):
        return False
    routine = spelled_routine(call)
    return not routine.launches if routine else guesses.ASKS_ABOUT_A_KERNEL.match(call.name) is not None


def _not_reached(launcher: Launcher, names: list[Site]) -> Iterator[Gap]:
    """The launches that a function spells out, and that its own run did not come to."""
    reached = [link.place for launch in launcher.launches for link in launch.site.chain()]
    for name in names if reached else ():
        node, at = name.node, name.place
        is_launched = isinstance(node.parent, KernelCall) and node.parent.kernel is node
        if is_launched and not any(p.anchor is at.anchor and p.first < at.last and at.first < p.last for p in reached):
            yield Gap(name, "launch-not-reached", f"the run of `{launcher.root.name}` did not come to this launch")


def _not_run(project: Project, kernel: Function, launcher: Launcher, subjects: Sequence[Subject]) -> Iterator[Gap]:
    for launch in launcher.all_launches():
        if gap := _difference(project, kernel, launch, subjects):
            yield gap
    if not subjects and launcher.launches:
        return
    # A run that starts in the launcher itself samples its parameters, and so stands for any caller.
    roots = (subject.launch.site.chain()[0].frame.function for subject in subjects)
    needs_callers = not any(root.anchor is launcher.root.anchor for root in roots)
    calls = list(launcher.calls(MOST_CALLERS + needs_callers))
    yield from (_not_followed(launcher, call) for call in calls[MOST_CALLERS:])
    for call in calls[:MOST_CALLERS]:
        if caller := launcher.caller(call):
            yield from _not_run(project, kernel, caller, subjects)
        elif needs_callers:
            yield _not_followed(launcher, call)


def _not_followed(launcher: Launcher, call: Use) -> Gap:
    reason = f"this call of `{launcher.root.name}` was not followed to the launch"
    return Gap(Site(call.node, Frame(call.function)), "launch-not-run", reason)


def _difference(project: Project, kernel: Function, launch: HostLaunch, subjects: Sequence[Subject]) -> Gap | None:
    """None if some subject has all that the program fixes of a launch."""
    place = launch.site.place
    here = [subject.launch for subject in subjects if subject.launch.site.place == place]
    if any(other is launch for other in here):
        return None
    if not here:
        return _not_at_all(Subject(project, launch), kernel, bool(subjects))
    own = _facts(launch)
    differences = [{key for key, fact in own.items() if other.get(key) != fact} for other in map(_facts, here)]
    if not all(differences):
        return None
    is_instance = all(any(not isinstance(own[key], int) or key[0] == "kernel" for key in keys) for keys in differences)
    what = "for other template arguments or lambdas" if is_instance else "with other sizes or arguments"
    return Gap(launch.site, "launch-not-run", f"this launch is also made {what}, which were not run")


def _not_at_all(subject: Subject, kernel: Function, has_others: bool) -> Gap | None:
    """Says why no launch from a place was run. None if it goes to another overload or specialization."""
    site = subject.launch.site
    if (scenario := subject.scenario(RAGGED) or subject.scenario(ROUND)) is None:
        return Gap(site, "no-inputs", "no inputs were found that lead to this launch, in a shape that a GPU takes")
    if subject.concrete(scenario) is None:
        return Gap(site, "no-inputs", "the grid, the block or the overload of this launch is not known")
    if not subject.runs(kernel):
        return None
    if has_others:
        return Gap(site, "launch-not-run", "this launch was not run, since only a few of a kernel's are")
    return Gap(site, "no-inputs", "the kernel's assertions turn down each sample of its inputs that was tried")


def _facts(launch: HostLaunch) -> dict[_Key, Hashable]:
    """What the program fixes of a launch, by where it stands there: numbers, types, functions and lambdas."""
    parts = {"kernel": launch.kernel, "shape": Pack((*launch.grid, *launch.block, launch.shared))}
    parts["arguments"] = Pack(launch.arguments or ())
    return dict(fact for name, part in parts.items() for fact in _facts_in((name,), part))


def _facts_in(key: _Key, value: Value | Type | None) -> Iterator[tuple[_Key, Hashable]]:
    inner: Sequence[tuple[Hashable, Value | Type | None]] = ()
    if isinstance(value, Type):
        if value.kind != "foreign":
            yield key, value
    elif type(value) is FunctionValue:
        yield key, value.overloads.path
        inner = list(enumerate(value.templates))
    elif type(value) is Closure:
        yield key, value.op
        inner = [(variable.name, held) for variable, held in value.copies]
    elif type(value) is Aggregate:
        if value.type and value.type.kind == "record":
            yield key, value.type
        inner = list(value.fields.items())
    elif type(value) is Pack:
        inner = list(enumerate(value.items))
    elif type(value) is Pointer:
        inner = [("offset", value.offset), ("size", value.buffer.size)] if value.buffer.size else []
    elif (constant := number(value)) is not None:
        yield key, constant
    for step, part in inner:
        yield from _facts_in((*key, step), part)
