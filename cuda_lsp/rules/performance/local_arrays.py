"""Reports the local arrays that a run-time index keeps out of registers."""

from collections.abc import Iterator
from itertools import islice

from cuda_lsp import switches
from cuda_lsp.detect.costs.local_arrays import arrays_in_memory
from cuda_lsp.detect.kernel.subjects import guessed, launched
from cuda_lsp.rules.check import Alarm, Note
from cuda_lsp.rules.kernel.wording import in_own_file
from cuda_lsp.rules.performance.manuals import LOCAL_ARRAY
from cuda_lsp.sema.callees import callees
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax.nodes import Extent, Var
from cuda_lsp.syntax.units import Function

_MOST_FUNCTIONS = 64


def local_arrays(cx: Context) -> Iterator[Alarm]:
    if cx.project.platform.is_amd or (switches.shortcuts() and not _may_have_one(cx)):
        return
    runs = filter(None, (subject.usual for subject in launched(cx) or islice(guessed(cx), 1)))
    for launch in {run.launch.instance: run.launch for run in runs}.values():
        for variable, size, site in arrays_in_memory(cx.project, launch):
            var = variable.node
            assert var
            unit = unit_of(var)
            at = unit.place(var) if unit.source is cx.unit.source else in_own_file(site).place
            message = (
                f"`{var.name}`{f' ({size:,} bytes)' if size else ''} lives in local memory and not in registers, "
                f"since the index in `{site.text}` is known only at run time"
            )
            yield Alarm(LOCAL_ARRAY, at, message, (Note(site.place, "the index"),))


def _may_have_one(cx: Context) -> bool:
    functions: list[Function] = [cx.function]
    for function in functions:
        if len(functions) > _MOST_FUNCTIONS or any(map(_is_local_array, function.variables)):
            return True
        called = (callee for call in function.calls for callee in callees(cx.project, function, call))
        functions += [callee for callee in dict.fromkeys(called) if callee not in functions]
    return False


def _is_local_array(var: Var) -> bool:
    derived = var.type.derived if var.type and var.kind == "variable" else ()
    return "__shared__" not in var.qualifiers and any(isinstance(step, Extent) for step in derived)
