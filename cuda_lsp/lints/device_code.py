"""Whether a host function would compile for the device too."""

from cuda_lsp.api import device
from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Type, builtin
from cuda_lsp.sema.writes import is_immutable
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Name
from cuda_lsp.syntax.units import Function


def suits_the_device(cx: Context) -> bool:
    """Whether all that a host function's body names is known to exist on the device too."""
    function = cx.function
    if not function.clean or function.signature.variadic or not function.words.isdisjoint(("throw", "try", "static")):
        return False
    types = (resolve.written_type(cx, var.type) for var in function.variables if var.type and not var.type.is_auto)
    if any(of and of.kind in ("foreign", "record") and _has_host_methods(of) for of in types):
        return False
    methods = (call for call in function.calls if not isinstance(call.callee, Name))
    return not any(methods) and all(_is_on_the_device(cx, name) for name in function.free_names)


def _has_host_methods(of: Type) -> bool:
    methods = (member for member in of.member_pieces if member.head.kind == "function")
    return of.kind == "foreign" or any("__device__" not in member.code for member in methods)


def _is_on_the_device(cx: Context, name: Name) -> bool:
    declared = [found for _, found in resolve.declarations(cx, name)]
    if not declared:
        is_called = isinstance(name.parent, Call) and name.parent.callee is name
        is_of_std = name.parts[0].text == "std" and name.text in (
            "min",
            "max",
            "clamp",
            "lowest",
            "infinity",
            "epsilon",
        )
        is_math = device.PURE.fullmatch(name.text) is not None and not is_of_std
        return (
            is_math or builtin(name.text) is not None or name.text == "assert" or not (is_called or name.text.islower())
        )
    return all(
        each is cx.function or each.space in ("device", "both")
        if isinstance(each, Function)
        else not isinstance(each, nodes.Var) or each.kind != "variable" or _is_scalar_constant(each)
        for each in declared
    )


def _is_scalar_constant(var: nodes.Var) -> bool:
    return (
        is_immutable(var) and var.type is not None and not var.type.derived and builtin(var.type.name.text) is not None
    )
