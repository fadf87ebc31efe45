"""Which types the conversions of a format print."""

from cuda_lsp.api import device
from cuda_lsp.lints.formats import Conversion
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import decayed, type_of
from cuda_lsp.sema.resolve import members
from cuda_lsp.sema.types import FLOAT, Type, builtin
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Expr

KINDS = {
    **dict.fromkeys("cdiouxX", "integer"),
    **dict.fromkeys("eEfFgGaA", "float"),
    **dict.fromkeys("ps", "pointer"),
}


def passed_type(cx: Context, value: Expr) -> Type | None:
    if isinstance(value, nodes.Member) and (owner := type_of(cx, value.base)):
        fields = members(cx, (owner.element if value.arrow else None) or owner, nodes.Part(value.name))
        if any(isinstance(field, nodes.Var) and "bit-field" in field.qualifiers for _, field in fields):
            return None
    if isinstance(value, Call) and isinstance(value.callee, nodes.Name) and device.RETURNS_FLOAT.match(value.name):
        return FLOAT
    if isinstance(value, Call) and value.name == device.LONG_CLOCK:
        return builtin("long long")
    found = decayed(type_of(cx, value))
    return None if found is None or found.kind in ("foreign", "void") else found


def fits(conversion: Conversion, found: Type) -> bool:
    kind = KINDS[conversion.letter]
    if conversion.letter == "s":
        return found.kind == "pointer" and (found.element is None or (found.element.size or 1) == 1)
    if kind == "float" or found.kind not in ("integer", "pointer"):
        return kind == found.kind
    return (found.size == 8) == (kind == "pointer" or conversion.size in ("l", "ll"))


def ending_for(found: Type, letter: str) -> str | None:
    """The size and the letter that print a type, with the given letter where that is of the right kind."""
    if found.kind == "pointer":
        return "s" if found.element and found.element.name == "char" else "p"
    if found.kind == "float":
        return letter if KINDS.get(letter) == "float" and letter != "F" else "f"
    if found.kind != "integer":
        return None
    size = "" if found.size != 8 else "l" if found.name.split().count("long") == 1 else "ll"
    return size + (letter if letter in tuple("ouxX") else "d" if found.signed or found.bits < 32 else "u")
