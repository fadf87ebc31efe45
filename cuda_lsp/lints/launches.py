"""The launches of a function in one form, whether they use chevrons, the runtime, the driver, a macro or a wrapper."""

from typing import Literal, NamedTuple

from cuda_lsp import switches
from cuda_lsp.api.launches import launch_parts
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import resolve
from cuda_lsp.sema.callees import Callee, best_overloads, callee_of, declarations_of, with_bodies
from cuda_lsp.sema.context import Context, per_context
from cuda_lsp.sema.definitions import definition
from cuda_lsp.sema.launchers import LAUNCH_WORDS, launcher_names
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.overloads import bind_call
from cuda_lsp.sema.types import Bindings
from cuda_lsp.sema.values import member_source
from cuda_lsp.sema.writes import slot_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.launches import launch_extent
from cuda_lsp.syntax.nodes import Call, Expr, KernelCall, Name, Var, without_casts
from cuda_lsp.syntax.source import Place, Source
from cuda_lsp.syntax.units import Function

_LONGEST_NAME, _LONGEST_ARGUMENTS = 2000, 30_000


class LaunchSite(NamedTuple):
    form: Literal["chevrons", "api", "driver", "macro", "wrapper"]
    """`api` is a call of the runtime. A `driver` call sets no last error, and a `macro` checks its own launch.
    A `wrapper` is a call of a function that passes grid and block on.
    """
    node: KernelCall | Call
    kernel: Expr | None
    grid: Expr | None
    block: Expr | None
    """The driver takes each axis by itself. They are then the items of a `Construct` that stands in no tree."""
    shared: Expr | None
    stream: Expr | None
    arguments: list[Expr] | None
    """The kernel's; None where they are not in sight."""
    complete: bool = True
    """Whether a missing `shared` or `stream` means 0, rather than unknown."""
    inner: "tuple[Function, LaunchSite] | None" = None
    """For a wrapper: the function, and the launch in it."""


class Kernel(NamedTuple):
    function: Function
    """The definition where there is one."""
    bindings: Bindings = ()


@per_context
def launches(cx: Context) -> list[LaunchSite]:
    """Returns the launches of a function in the order of its text, with those that it makes through wrappers."""
    wrappers = launcher_names(cx.project, cx.unit.source)
    found = direct_launches(cx)
    calls = [call for call in cx.function.calls if call.name in wrappers or not switches.shortcuts()]
    found += [launch for call in calls if (launch := _wrapped(cx, call))]
    return sorted(found, key=lambda launch: launch.node.start)


def direct_launches(cx: Context) -> list[LaunchSite]:
    function = cx.function
    found = [_chevrons(node) for node in function.kernel_calls]
    return found + [launch for call in function.calls if call.name in LAUNCH_WORDS and (launch := _called(cx, call))]


def _padded(items: list[Expr], count: int) -> list[Expr | None]:
    return [*items, *[None] * count][:count]


def _chevrons(node: KernelCall) -> LaunchSite:
    grid, block, shared, stream = _padded(node.configuration, 4)
    # A macro that we cannot see may stand for several of the four.
    complete = block is not None and not any(isinstance(item, nodes.Opaque) for item in node.configuration)
    return LaunchSite(
        "chevrons", node, node.kernel, grid if block else None, block, shared, stream, node.arguments, complete
    )


def _called(cx: Context, call: Call) -> LaunchSite | None:
    row, given = spelled_routine(call), call.arguments
    if row is None or len(given) < 2:
        return None
    form: Literal["api", "driver", "macro"] = "macro" if row.macro else "driver" if row.library == "driver" else "api"
    parts = launch_parts(row, given, lambda config, _, member: member_source(cx, config, member), _listed_arguments)
    grid, block, shared, stream = (_joined(call, items) for items in parts.configuration)
    return LaunchSite(form, call, parts.kernel, grid, block, shared, stream, parts.arguments, not row.has("config"))


def _joined(call: Call, items: list[Expr]) -> Expr | None:
    """One expression for a grid or a block that comes as three. Its items keep their places in the function's tree."""
    if len(items) < 2:
        return items[0] if items else None
    span = items if all(item.parent is call for item in items) else [call]
    joined = nodes.Construct(span[0].start, span[-1].end, None, [])
    joined.items, joined.kids, joined.parent = items, tuple(items), call
    return joined


def _listed_arguments(listed: Expr) -> list[Expr] | None:
    """The kernel's arguments, read from an array such as `void* args[] = {&a, &b}`."""
    name = without_casts(listed)
    items = name.var.init if isinstance(name, Name) and name.var and len(name.var.uses) == 1 else None
    addresses = [without_casts(item) for item in items.items] if isinstance(items, nodes.Construct) else []
    found = [item.operand for item in addresses if isinstance(item, nodes.Unary) and item.operator == "&"]
    return found if found and len(found) == len(addresses) else None


class _Passed(NamedTuple):
    """Which parameter, or member of one, a wrapper passes on."""

    position: int
    member: str = ""


@query
def _passing(project: Project, callee: Callee | None) -> tuple[Function, LaunchSite, tuple[_Passed | None, ...]] | None:
    """A wrapper, the launch in it, and where its kernel, grid, block, shared bytes and stream come from."""
    targets = [function for function in declarations_of(project, callee) if function.defined]
    if len(targets) != 1:
        return None
    function = targets[0]
    cx = Context(project, function)
    found = [launch for launch in direct_launches(cx) if _passed(cx, launch.block) or _passed(cx, launch.grid)]
    tested = {name.var for node in function.find(nodes.If) for name in node.condition.find(Name)}
    if len(found) != 1:
        return None
    launch = found[0]
    extents = (part for part in (launch.grid, launch.block) if part)
    if any(name.var in tested for part in extents for name in part.find(Name) if name.var):
        return None
    parts = launch.kernel, launch.grid, launch.block, launch.shared, launch.stream
    return function, launch, tuple(_passed(cx, part) for part in parts)


def _passed(cx: Context, expr: Expr | None) -> _Passed | None:
    slot = slot_of(without_casts(expr)) if expr else None
    parameters = cx.function.parameters
    if slot and isinstance(slot.root, Var) and slot.root in parameters and len(slot.members) < 2:
        return _Passed(parameters.index(slot.root), *slot.members) if cx.writes.is_stable(slot.root) else None
    return None


def _wrapped(cx: Context, call: Call) -> LaunchSite | None:
    passing = _passing(cx.project, callee_of(cx.project, cx.unit, call))
    if passing is None:
        return None
    wrapper, inner, sources = passing

    def given(passed: _Passed | None) -> Expr | None:
        argument = call.arguments[passed.position] if passed and passed.position < len(call.arguments) else None
        return member_source(cx, argument, passed.member) if argument and passed and passed.member else argument

    kernel, grid, block, shared, stream = map(given, sources)
    parameters = wrapper.parameters
    arguments = call.arguments[len(parameters) - 1 :] if "pack" in parameters[-1].qualifiers and kernel else None
    return LaunchSite("wrapper", call, kernel, grid, block, shared, stream, arguments, False, (wrapper, inner))


def spelled_place(function: Function, launch: LaunchSite) -> Place:
    """Where the launch is written, which may be a macro's definition."""
    node, origins = launch.node, function.origins
    if isinstance(node, KernelCall):
        opening = origins.spelled(function.rope.origins[node.chevrons])
        anchor = opening.anchor
        start, end = max(0, opening.first - _LONGEST_NAME), min(anchor.end, opening.start + _LONGEST_ARGUMENTS)
        first, last = launch_extent(anchor.source.code[anchor.start + start : end], opening.first - start)
        return Place(anchor, start + first, start + last)
    first_place, last_place = (origins.spelled(function.rope.origins[at]) for at in (node.start, node.end - 1))
    same = first_place.anchor is last_place.anchor and first_place.first < last_place.last
    return first_place._replace(last=last_place.last if same else first_place.first + len(node.name))


def kernel_name(cx: Context, expr: Expr | None) -> Name | None:
    """The name that an expression gives for a kernel, followed through casts, `&`, `*` and local variables."""
    for _ in range(8):
        expr = without_casts(expr) if expr else None
        if isinstance(expr, nodes.Unary) and expr.operator in "&*":
            expr = expr.operand
        elif isinstance(expr, Name) and expr.var and len(expr.parts) == 1:
            expr = definition(cx, expr)
        else:
            break
    return expr if isinstance(expr, Name) and expr.var is None else None


def kernel_of(cx: Context, launch: LaunchSite) -> Kernel | None:
    """The one kernel that a launch runs, with the template arguments that it fixes."""
    if launch.kernel is None and launch.inner and (inner := cx.enter(launch.inner[0])):
        return kernel_of(inner, launch.inner[1])
    name = kernel_name(cx, launch.kernel)
    if name is None:
        return None
    declared = [found for _, found in resolve.declarations(cx, name) if isinstance(found, Function)]
    kernels = [function for function in declared if function.space == "kernel"]
    if launch.arguments is not None and not any(
        isinstance(a, nodes.Unary) and a.operator == "..." for a in launch.arguments
    ):
        kernels = best_overloads(kernels, len(launch.arguments))
    signatures = {len(function.signature.parameters) for function in kernels}
    definitions = with_bodies(cx.project, kernels) or kernels[:1]
    if len(definitions) != 1 or len(signatures) != 1 or definitions[0].specialized:
        return None
    function = definitions[0]
    if function.source is not cx.unit.source and overrides_macros(cx.project, cx.unit.source, function.source):
        return None
    if not function.templates:
        return Kernel(function)
    return Kernel(function, bind_call(cx, function, name, launch.arguments or []))


@query
def overrides_macros(project: Project, includer: Source, header: Source) -> bool:
    """Whether a file defines a macro for which a header has a default, so that we misread the header's kernels."""
    graph = project.includes(includer)
    include = graph.closure(includer).get(header)
    shared = graph.macros(includer).keys() & project.macro_names(header)
    return include is not None and any(
        graph.macros(includer)[name][0].directive.start < include.start for name in shared
    )


def describe_kernel(function: Function, launch: LaunchSite) -> str:
    """The kernel's name for a message."""
    expr = without_casts(launch.kernel) if launch.kernel else None
    expr = expr.operand if isinstance(expr, nodes.Unary) else expr
    return f"`{expr.text if isinstance(expr, Name) else function.show(expr)}`" if expr else "the kernel"
