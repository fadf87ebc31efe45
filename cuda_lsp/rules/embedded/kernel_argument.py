"""Arguments from Python that do not fit a kernel's parameters. It reads the launchers that `embedded/` writes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.analysis.launches import direct_launches, kernel_of
from cuda_lsp.api import python
from cuda_lsp.gpu.limits import round_up
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema import inference
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Type, builtin
from cuda_lsp.syntax.nodes import Cast, Expr, Name, Var
from cuda_lsp.syntax.units import Function

_EXAMPLE = '''\
import cupy

damp = cupy.RawKernel(r"""
extern "C" __global__ void damp(float* v, float by) { v[threadIdx.x] *= by; }
""", "damp")

v = cupy.ones(32, dtype=cupy.float32)
damp((1,), (32,), (v, %s))
'''

RULE = Rule(
    "kernel-argument",
    "error",
    "A call from Python with the wrong number of arguments for its kernel, or with one of the wrong type.",
    """\
CuPy, PyCUDA and `cuda.core` do not know a kernel's parameters. They hand over the bytes of each argument, and nothing
is converted. A Python `float` travels as a `double`, so a `float` parameter gets half of its bytes, which for most
round numbers make 0. An array of `float64`, which is what `zeros` and `rand` make unless told otherwise, is read
through a `float*` as twice as many meaningless numbers.

The rule reports:

- more or fewer arguments than the kernel has parameters;
- a float for an integer, an integer for a float, a float of another width, or an integer that is too narrow;
- an array for a number, or a float for a pointer;
- an array whose elements are of another width than the pointer's, or are integers of 8 bytes for floats;
- under PyCUDA, which packs the arguments by their own sizes, a wider integer that moves what follows it; and a plain
  Python number, which it refuses.

An integer that is wider than its parameter, as Python's `int` is for `int`, works under CuPy and is left alone. So are
signs, an integer for a pointer, arrays of bytes, pointers to bytes, vectors or structs, a pointer that the kernel only
casts, and any argument whose type the script does not show.""",
    _EXAMPLE % "0.5",
    _EXAMPLE % "cupy.float32(0.5)",
    language="python",
)

_NUMBERS = ("integer", "float", "half")


class _Given(NamedTuple):
    """What Python passes."""

    name: str
    """The name of the dtype, or of Python's own type."""
    type: Type
    is_numpy: bool
    is_array: bool

    def __str__(self) -> str:
        if self.is_array:
            return f"an array of {self.name}"
        travels = f", which travels as {'a double' if self.name == 'float' else _size(self.type)}"
        return f"a NumPy {self.name}" if self.is_numpy else f"a Python {self.name}{travels}"


def _size(of: Type) -> str:
    return "1 byte" if of.size == 1 else f"{of.size} bytes"


def _given(argument: Expr) -> _Given | None:
    written = argument.var.type if isinstance(argument, Name) and argument.var else None
    for prefix, types in (python.PYTHON_PREFIX, python.PYTHON_TYPES), (python.NUMPY_PREFIX, python.DTYPES):
        name = written.name.text.removeprefix(prefix) if written else ""
        if written and name != written.name.text and (found := builtin(types[name])):
            return _Given(name, found, types is python.DTYPES, bool(written.derived))
    return None


def _dtype_for(of: Type) -> str:
    if of.kind != "integer":
        return f"float{of.bits}"
    return "bool_" if of.name == "bool" else f"{'' if of.signed else 'u'}int{of.bits}"


def _is_number(of: Type | None) -> bool:
    return of is not None and of.kind in _NUMBERS and "bfloat" not in of.name and of.size in (1, 2, 4, 8)


def _mismatch(given: _Given, wanted: Type, caller: python.Caller) -> str | None:
    """What follows from passing one for the other, and what to do."""
    if caller == "pycuda" and not given.is_numpy:
        return "PyCUDA refuses Python's own numbers" + (f"; pass numpy.{_dtype_for(wanted)}(...)" * _is_number(wanted))
    if wanted.kind == "pointer" and not given.is_array:
        return "the kernel takes its bits for an address" if given.type.kind != "integer" else None
    if wanted.kind == "pointer":
        return _misread_array(given.type, wanted.element)
    if not _is_number(wanted):
        return None
    if given.is_array:
        return "the kernel gets its address instead of a value"
    is_wider_integer = wanted.kind == "integer" and given.type.bits >= wanted.bits
    if given.type.kind == wanted.kind and (given.type.size == wanted.size or is_wider_integer):
        return None
    return f"the kernel gets another number; pass numpy.{_dtype_for(wanted)}(...)"


def _misread_array(own: Type, element: Type | None) -> str | None:
    if element is None or not _is_number(element) or 1 in (element.size, own.size):
        return None
    if element.kind == "integer" and own.kind != "integer":
        return None  # Code does read floats as integers, or two halves at once, on purpose.
    if element.size != own.size or (own.kind == "integer" and element.kind != "integer" and own.size == 8):
        return f"the kernel misreads its bytes; make it with dtype {_dtype_for(element)}"
    return None


def _is_only_recast(parameter: Var) -> bool:
    """Whether the kernel casts it wherever it uses it, so that its declared type says nothing."""
    return bool(parameter.uses) and all(isinstance(use.parent, Cast) for use in parameter.uses)


def _first_shift(given: list[_Given | None], wanted: list[Type | None]) -> int | None:
    """The first argument that is so much wider than its parameter that the next lands in the wrong place."""
    offset = 0
    for at, (own, parameter, following) in enumerate(zip(given, wanted, wanted[1:], strict=False)):
        if not (parameter and parameter.size and following and following.size):
            return None
        size = (own.type.size or 0) if own and not own.is_array else parameter.size
        end, offset = round_up(offset, size) + size, round_up(offset, parameter.alignment) + parameter.size
        if size > parameter.size and round_up(end, following.alignment) != round_up(offset, following.alignment):
            return at
    return None


def _has_plain_parameters(kernel: Function) -> bool:
    """Whether the parameters are the same in every build and instance, and the parser has found each of them."""
    head = kernel.piece.code[: max(kernel.piece.body, 0)] if kernel.piece else ""
    if any(not var.name or "pack" in var.qualifiers for var in kernel.parameters) or "#" in head or kernel.partial:
        return False
    return not kernel.signature.variadic and len(kernel.parameters) == len(kernel.signature.parameters)


def _wrong_types(cx: Context, arguments: Sequence[Expr], inner: Context, caller: python.Caller) -> Iterator[Alarm]:
    """`inner` is the context of the kernel."""
    kernel = inner.function
    given = [_given(argument) for argument in arguments]
    wanted = [inference.decayed(inference.variable_type(inner, var)) for var in kernel.parameters]
    shifted = _first_shift(given, wanted) if caller == "pycuda" else None
    for at, (own, of, var) in enumerate(zip(given, wanted, kernel.parameters, strict=True)):
        why = own and of and not (own.is_array and _is_only_recast(var)) and _mismatch(own, of, caller)
        if of and not why and at == shifted:
            why = f"the arguments after it land in the wrong places; pass numpy.{_dtype_for(of)}(...)"
        if of and why:
            shown = f"{of.element.name}*" if of.kind == "pointer" and of.element else of.name or "pointer"
            passed = f"`{cx.unit.show(arguments[at])}` is {own}"
            message = f"{passed}, but `{var.name}` of `{kernel.name}` is `{shown}`, so {why}"
            yield Alarm(RULE, cx.unit.place(arguments[at]), message, (Note(kernel.place(var), "the parameter"),))


def _check(cx: Context) -> Iterator[Alarm]:
    caller = next((caller for word, caller in python.CALLER_WORDS.items() if word in cx.function.words), None)
    if caller is None:
        return
    for launch in direct_launches(cx):
        # The kernel is chosen by its name alone, and its template is not deduced.
        kernel = kernel_of(cx, launch._replace(arguments=None))
        inner = cx.enter(*kernel) if kernel else None
        if launch.arguments is None or inner is None or not _has_plain_parameters(function := inner.function):
            continue
        if (count := len(launch.arguments)) != len(function.parameters):
            passed = f"{count} argument{'s' * (count != 1)}"
            message = f"this call passes {passed}, but `{function.name}` takes {len(function.parameters)}"
            yield Alarm(RULE, cx.unit.place(launch.node), message, (Note(function.name_place, "the kernel"),))
        elif caller != "torch":  # How PyTorch passes numbers depends on its version.
            yield from _wrong_types(cx, launch.arguments, inner, caller)


CHECKS = (Check((RULE,), frozenset(python.CALLER_WORDS), _check),)
