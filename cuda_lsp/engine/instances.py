"""What ptxas has said about each instance of a kernel."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from cuda_lsp.gpu.targets import Target
from cuda_lsp.lints.launches import Kernel
from cuda_lsp.project.project import Project
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import variable_type
from cuda_lsp.sema.types import Type, Value, builtin
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.units import Function

_QUALIFIERS = ("const", "volatile", "restrict", "__restrict")


class Compiled(NamedTuple):
    """A kernel, or one instance of it, on one target."""

    kernel: str
    target: Target
    registers: int
    spilled_bytes: int
    arguments: tuple[str, ...] = ()
    """Its template arguments, as a demangler spells them."""
    local_bytes: int | None = None
    shared_bytes: int | None = None
    """Its static shared memory."""
    spill_load_bytes: int = 0
    parameters: tuple[str, ...] | None = None
    """The parameters' types, which tell overloads apart. None if the symbol does not show them."""
    symbol: str = ""

    @property
    def instance(self) -> str:
        """`<float, 128>`, or nothing for a kernel that is no template."""
        return f"<{', '.join(self.arguments)}>" if self.arguments else ""


def instances_of(project: Project, kernel: Function, compiled: Sequence[Compiled]) -> list[Compiled]:
    """Picks the compiled instances that belong to this kernel, and not to an overload of it."""
    named = [each for each in compiled if each.kernel == kernel.qualified]
    if len({each.parameters for each in named}) < 2:
        return named
    cx = Context(project, kernel)
    types = [variable_type(cx, var) for var in kernel.parameters]
    is_template = bool(kernel.head.template) or kernel.specialized
    return [
        each
        for each in named
        if each.parameters is None
        or (bool(each.arguments) == is_template and (kernel.signature.variadic or _agree(types, each.parameters)))
    ]


def may_be(instance: Compiled, kernel: Kernel) -> bool:
    """Whether an instance has the template arguments that a launch fixes."""
    bound = dict(kernel.bindings)
    given = (bound.get(var.name) for var in takewhile(lambda v: "pack" not in v.qualifiers, kernel.function.templates))
    return all(_may_be_spelled(*pair) for pair in zip(given, instance.arguments, strict=False))


def instance_name(kernel: Kernel) -> str:
    """Spells the template arguments as far as a launch fixes them, as in `<T, 128>`."""
    bound = dict(kernel.bindings)
    names = [_name(bound.get(var.name)) or var.name for var in kernel.function.templates]
    return f"<{', '.join(names)}>" if any(value is not None for value in bound.values()) else ""


def _name(value: Value) -> str:
    if isinstance(value, Int):
        return str(bool(value.value)).lower() if value.bits == 1 else str(value.value)
    return value.name if value else ""


def _agree(types: Sequence[Type | None], spellings: Sequence[str]) -> bool:
    return len(types) == len(spellings) and all(map(_may_be_spelled, types, spellings))


def _may_be_spelled(value: Value, spelling: str) -> bool:
    """Whether a demangled spelling may stand for a type or a constant. It is false only if they surely differ."""
    if isinstance(value, Int):
        written = {"true": "1", "false": "0"}.get(spelling, spelling)
        return not written.lstrip("-").isdigit() or int(written) == value.value
    if value is None or value.kind == "foreign":
        return True
    plain = " ".join(word for word in spelling.replace("*", " * ").split() if word not in _QUALIFIERS)
    if value.kind == "pointer":
        return _may_be_spelled(value.element, plain[:-1]) if plain.endswith("*") else builtin(plain) is None
    if plain.endswith("*"):
        return False
    if other := builtin(plain):
        return (other.kind, other.size, other.signed) == (value.kind, value.size, value.signed)
    return value.kind != "float" and (value.kind != "record" or value.simple_name in plain or not value.name)
