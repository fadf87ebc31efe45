"""Whether a launch's arguments fit its kernel, and whether its stream stands in the right place."""

from cuda_lsp.api import pytorch, runtime
from cuda_lsp.lints.compile.elsewhere import mentions_within_reach
from cuda_lsp.project.units import functions
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.nodes import Call, Expr, KernelCall, Name, Opaque, Unary
from cuda_lsp.syntax.source import Piece
from cuda_lsp.syntax.units import Function


def _may_be_several(cx: Context, argument: Expr) -> bool:
    """A pack, or a macro that was not expanded, may stand for any number of arguments."""
    if isinstance(argument, Opaque) or (isinstance(argument, Unary) and argument.operator == "..."):
        return True
    name = argument.callee if isinstance(argument, Call) else argument
    if not isinstance(name, Name) or name.var or len(name.parts) > 1 or resolve.declarations(cx, name):
        return False
    return is_macro_name(name.text) or name.text in cx.project.macro_names(cx.unit.source)


def argument_counts(kernel: Function) -> range | None:
    """The numbers of arguments that a declaration takes; None if there is any doubt."""
    parameters, variadic = kernel.signature
    if variadic or kernel.partial or not kernel.clean or len(kernel.parameters) != len(parameters):
        return None
    if any(not var.name and var.type and is_macro_name(var.type.name.text) for var in kernel.parameters):
        return None
    if any(var.type and "()" in var.type.derived and "*" not in var.type.derived for var in kernel.parameters):
        return None  # This is how the call of a macro parses.
    return range(sum(not each.optional for each in parameters), len(parameters) + 1)


def _may_take(kernel: Function, count: int) -> bool:
    counts = argument_counts(kernel)
    return counts is None or count in counts


def _has_other_overload(cx: Context, name: str, count: int) -> bool:
    for anchor in mentions_within_reach(cx.project, cx.unit.source, name):
        if "__global__" in anchor.code and not isinstance(anchor, Piece):
            return True  # A macro declares it.
        declared = functions(cx.project, anchor) if isinstance(anchor, Piece) else ()
        if any(each.name == name and each.space != "host" and _may_take(each, count) for each in declared):
            return True
    return False


def _takes_at_a_glance(kernel: Function, count: int) -> bool:
    """This settles nearly every launch, without parsing the kernel."""
    return len(kernel.signature.parameters) == count


def is_stream(cx: Context, expr: Expr) -> bool:
    if isinstance(expr, Call) and f"::{expr.name}()" in pytorch.CURRENT_STREAM:
        return True
    if isinstance(expr, Name) and not expr.var and expr.text in runtime.LEGACY_STREAMS | runtime.PER_THREAD_STREAMS:
        return True
    found = inference.type_of(cx, expr)
    return found is not None and found.simple_name in runtime.STREAM_TYPES


def refusing_kernels(cx: Context, launch: KernelCall) -> list[Function]:
    """The kernels that a launch names, if it is certain that none takes its number of arguments."""
    name, count = launch.kernel, len(launch.arguments)
    if not isinstance(name, Name) or name.var or cx.unit.partial or not cx.unit.clean:
        return []
    declared = [found for _, found in resolve.declarations(cx, name)]
    kernels = [each for each in declared if isinstance(each, Function) and each.space == "kernel"]
    if not kernels or len(kernels) < len(declared) or any(_takes_at_a_glance(each, count) for each in kernels):
        return []
    if any(_may_take(each, count) for each in kernels) or any(_may_be_several(cx, each) for each in launch.arguments):
        return []
    return [] if _has_other_overload(cx, name.text, count) else kernels


def has_stream_as_bytes(cx: Context, launch: KernelCall) -> bool:
    given = launch.configuration
    return len(given) in (3, 4) and is_stream(cx, given[2]) and not any(_may_be_several(cx, x) for x in given[:2])
