"""What a pointer of a host function points into, as the function's run shows it."""

from cuda_lsp.execute.host import run_host
from cuda_lsp.execute.host.origins import Origin, origin_of
from cuda_lsp.execute.host.resources import Resource, buffers_of
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Expr, Name, Var, without_casts
from cuda_lsp.syntax.source import Place


def pointee_origins(cx: Context, var: Var, place: Place) -> list[Origin]:
    """The origins at a use of a variable; failing that, at its last. Empty unless they are known and share a space."""
    last, here = None, None
    for step in run_host(cx.project, cx.function).steps:
        for operand in step.operands:
            name = without_casts(operand.node) if isinstance(operand.node, Expr) and not operand.route else None
            if isinstance(name, Name) and name.text == var.name and step.site.frame.call is None:
                last, here = operand, here or (operand if step.site.unit.place(name).start == place.start else None)
            elif operand.mode == "make" and type(made := buffers_of(operand.value)[0]) is Resource:
                last = operand if made.is_outermost and var.name in made.holders else last
    found = [origin_of(buffer) for buffer in buffers_of(chosen.value)] if (chosen := here or last) else []
    known = [origin for origin in found if origin]
    return known if len(known) == len(found) and len({origin.space for origin in known}) == 1 else []
