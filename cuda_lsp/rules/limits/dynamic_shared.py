"""Launches that ask for too much dynamic shared memory, or for none."""

from collections.abc import Iterator
from functools import partial

from cuda_lsp.api.routine import Routine
from cuda_lsp.api.runtime import DYNAMIC_SHARED_ATTRIBUTES
from cuda_lsp.detect.certainties import Certainties
from cuda_lsp.detect.configurations import Configuration, own_faults
from cuda_lsp.execute.host import run_host
from cuda_lsp.execute.host.placement import is_at
from cuda_lsp.fixes.opt_in import opt_in
from cuda_lsp.gpu.limits import DEFAULT_SHARED, Limits
from cuda_lsp.lints.footprint import Memory, footprint
from cuda_lsp.lints.launches import Kernel, direct_launches, kernel_name
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.project import Project, declaring
from cuda_lsp.project.targets import failure
from cuda_lsp.project.units import functions
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.limits.launch_wording import REFUSED, launch_notes
from cuda_lsp.rules.limits.memory_limits import part_notes
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema import resolve
from cuda_lsp.sema.calls import anchors_using
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import LAUNCH_WORDS, indirect_launcher_names
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.types import Type, is_same_argument
from cuda_lsp.sema.values import agreed
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.source import Source

_EXAMPLE = """\
__global__ void stage(float* v) {{
  extern __shared__ float buffer[];
  buffer[threadIdx.x] = v[threadIdx.x];
}}

cudaError_t run(float* v) {{
{}  stage<<<1, 256, 64 * 1024>>>(v);
  return cudaGetLastError();
}}
"""
_ATTRIBUTE = DYNAMIC_SHARED_ATTRIBUTES[0]
_PLAIN = ("integer", "float")
"""Other types may have names in sight that do not show them to be the same."""
_BUDGET = "max-shared-memory-per-block"

RULE = Rule(
    "dynamic-shared-memory",
    "error",
    "A launch with more shared memory than the kernel may have, or with none for its `extern __shared__` array.",
    """\
Static and dynamic shared memory together may take 48 KiB. More needs an opt-in through `cudaFuncSetAttribute`, and
never goes beyond the target's maximum; otherwise the launch is refused. A kernel that uses `extern __shared__` and is
launched with no size reads and writes memory that it does not own. `max-shared-memory-per-block` sets a tighter budget.

A missing opt-in is reported only if the project does nothing with the kernel but launch it. Each instance of a
template needs its own. AMD needs none.

The fix adds the opt-in before the launch, in the file's usual check. It is safe, since the launch could not succeed
without it, unless it repeats a call that works the size out.""",
    _EXAMPLE.format(""),
    _EXAMPLE.format(f"  cudaFuncSetAttribute(stage, {_ATTRIBUTE}, 64 * 1024);\n"),
)


def _static(cx: Context, kernel: Kernel | None) -> Memory:
    found = footprint(cx.project, *kernel) if kernel else None
    return found.shared if found else Memory()


def _used(static: Memory, dynamic: int) -> str:
    parts = f" ({static.size} static, {dynamic} dynamic)" if static.size else ""
    return f"{static.size + dynamic} bytes of shared memory{parts}"


def _too_much(cx: Context, made: Configuration) -> Iterator[Alarm]:
    dynamic = made.shared or 0
    if not dynamic or made.certain.is_tested(dynamic, dynamic):
        return
    kernel, routine = made.kernel(), made.launch.routine

    def over(limits: Limits) -> tuple[Memory, int] | None:
        static, limit = _static(cx, kernel), limits.shared_per_block_optin
        return (static, limit) if static.size + dynamic > limit else None

    place, static = made.place, _static(cx, kernel)
    if static.size and made.certain.is_tested(dynamic, dynamic + static.size):
        return
    budget = cx.project.settings(cx.unit.source.path).limits.get(_BUDGET)
    # A launch under a condition may be meant for some of the targets only.
    if found := failure(cx.project, cx.unit.source, over, everywhere=made.is_conditional):
        (static, limit), failed = found
        message = f"{_used(static, dynamic)}; the limit is {limit} {failed.where}"
        message += "" if failed.target.is_amd else ", even with the opt-in"
        yield Alarm(RULE, place, f"{message}, {REFUSED}", part_notes(static))
    elif budget is not None and static.size + dynamic > budget:
        yield Alarm(RULE, place, f"{_used(static, dynamic)}; the budget is {budget} ({_BUDGET})", part_notes(static))
    elif kernel and static.size <= DEFAULT_SHARED < static.size + dynamic and _needs_opt_in(cx, routine):
        granted = _granted(cx, kernel)
        if granted == 0:
            message = f"{_used(static, dynamic)}; the limit is {DEFAULT_SHARED} without cudaFuncSetAttribute"
            own = (launch for launch in direct_launches(cx) if is_at(made.launch.site, launch.node))
            fixes = tuple(fix for launch in own for fix in opt_in(cx, launch, dynamic))
            yield Alarm(RULE, place, f"{message}, {REFUSED}", part_notes(static), fixes)
        elif granted is not None and granted < dynamic:
            message = f"{dynamic} bytes of dynamic shared memory; cudaFuncSetAttribute allows {granted}"
            yield Alarm(RULE, place, f"{message}, {REFUSED}")


def _needs_opt_in(cx: Context, routine: Routine | None) -> bool:
    """A library's macro may opt in by itself, and the driver's handles for kernels are not followed."""
    return not cx.project.platform.is_amd and (routine is None or routine.library == "runtime")


def _opt_ins(cx: Context) -> Iterator[tuple[nodes.Name | None, int | None]]:
    """The kernel that each opt-in of a function names, and the bytes that it allows."""
    for call in cx.function.calls:
        row = spelled_routine(call)
        if not (row and row.has("kernel") and (attribute := row.argument("attribute", call.arguments))):
            continue
        if any(name.text in DYNAMIC_SHARED_ATTRIBUTES for name in attribute.find(nodes.Name)):
            steps = run_host(cx.project, cx.function).steps
            made = [step for step in steps if step.kind == "call" and is_at(step.site, call)]
            sizes = (Certainties(e).number(size) for e in made for size in row.arguments("value", e.arguments))
            allowed = agreed(sizes) if made or can_run(cx, call) else 0
            yield kernel_name(cx, row.argument("kernel", call.arguments)), allowed


def _granted(cx: Context, kernel: Kernel) -> int | None:
    """The most that any opt-in gives this kernel: 0 if there is none, and None if we cannot tell."""
    name, most, homes = kernel.function.name, 0, (cx.unit.source, kernel.function.source)
    for piece in anchors_using(cx.project, name, cx.unit.source):
        if piece.source not in homes and _has_its_own(cx.project, piece.source, name):
            continue
        users = functions(cx.project, piece)
        if any(user.unfinished for user in users) or (not users and "template" not in piece.code):
            return None
        for function in users:
            user = cx if function is cx.function else Context(cx.project, function)
            launched = {kernel_name(user, launch.kernel) for launch in direct_launches(user)}
            sizes = dict(_opt_ins(user))
            for use in (use for use in function.free_names if use.text == name):
                if _names_another_instance(user, use, kernel):
                    continue
                size = sizes.get(use, 0 if use in launched and not _is_shared_alias(use) else None)
                if size is None:
                    return None
                most = max(most, size)
    return most


def _names_another_instance(cx: Context, name: nodes.Name, kernel: Kernel) -> bool:
    """Each instance of a template is a kernel of its own, and needs its own opt-in."""
    written, launched = name.parts[-1].arguments or (), dict(kernel.bindings)
    for parameter, value in resolve.bind(cx, kernel.function, written)[: len(written)]:
        own = launched.get(parameter)
        is_vague = any(isinstance(each, Type) and each.kind not in _PLAIN for each in (own, value))
        if not is_vague and own is not None and value is not None and not is_same_argument(own, value):
            return True
    return False


def _has_its_own(project: Project, source: Source, name: str) -> bool:
    """Whether a source file defines another kernel of the same name."""
    pieces = declaring(project, source, name) if source.path.endswith((".cu", ".hip")) else ()
    return any(piece.kind == "function" for piece in pieces)


def _is_shared_alias(use: nodes.Name) -> bool:
    """`auto kernel = f<T>;` may be handed to a helper that opts in, as well as launched."""
    holder = use.enclosing(nodes.Var)
    call = use.enclosing(nodes.Call)
    if holder is None or (call and call.is_within(holder)):
        return False
    return any(not isinstance(other.parent, nodes.KernelCall) for other in holder.uses)


def _check(cx: Context) -> Iterator[Alarm]:
    for made, alarms in own_faults(cx.project, cx.function, partial(_too_much, cx)):
        yield from (alarm._replace(notes=(*alarm.notes, *launch_notes(made))) for alarm in alarms)


CHECKS = (Check((RULE,), LAUNCH_WORDS, _check, indirect_launcher_names, deep=True),)
