"""Lets a kernel have more dynamic shared memory than the default, just before its launch."""

from cuda_lsp.api.runtime import DYNAMIC_SHARED_ATTRIBUTES
from cuda_lsp.fixes.checked_calls import checked_call_fix
from cuda_lsp.fixes.proposals import Proposal
from cuda_lsp.lints.launches import LaunchSite, kernel_name, kernel_of
from cuda_lsp.lints.stability import is_repeatable, is_write
from cuda_lsp.project.targets import is_written_in_hip
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import lookup, path_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.units import Function


def opt_in(cx: Context, launch: LaunchSite, dynamic: int) -> tuple[Proposal, ...]:
    """The fix that calls `cudaFuncSetAttribute` before a launch with `dynamic` bytes of dynamic shared memory."""
    function, node = cx.function, launch.node
    kernel, size = (function.spelled_here(part) if part else None for part in (launch.kernel, launch.shared))
    if not (kernel and size and launch.kernel and launch.shared and _names_one_function(cx, launch)):
        return ()
    if function.on_device(node) or any(is_write(each) for each in launch.shared.walk()):
        return ()
    # What a configuration was given earlier may be out of scope by now.
    is_copied = launch.shared.is_within(node)
    names = [*launch.kernel.find(nodes.Name), *(launch.shared.find(nodes.Name) if is_copied else ())]
    reads = frozenset(function.place(name.var) for name in names if name.var)
    # HIP's function has no overload that takes a kernel.
    handle = f"(const void*){kernel.text}" if is_written_in_hip(cx.project, function.source) else kernel.text
    call = f"cudaFuncSetAttribute({handle}, {DYNAMIC_SHARED_ATTRIBUTES[0]}, {size.text if is_copied else dynamic})"
    safe = not is_copied or is_repeatable(cx, launch.shared)
    fixes = checked_call_fix(cx, "Opt in to the larger shared memory", safe, node, call, before=True)
    return tuple(fix._replace(reads=reads) for fix in fixes)


def _names_one_function(cx: Context, launch: LaunchSite) -> bool:
    """Whether the kernel's name stands alone, without arguments to resolve overloads or deduce a template from."""
    name, kernel = kernel_name(cx, launch.kernel), kernel_of(cx, launch)
    if name is None or kernel is None:
        return False
    declared = [found for found in lookup(cx.project, cx.unit, path_of(name)) if isinstance(found, Function)]
    given = len(name.parts[-1].arguments or ())
    is_deduced = given < sum(not var.init for var in kernel.function.templates)
    return not is_deduced and len({found.signature for found in declared}) == 1
