"""Arguments from Python that do not fit a kernel's parameters. It reads the launchers that `embedded/` writes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.api import python
from cuda_lsp.gpu.limits import round_up
from cuda_lsp.lints.launches import direct_launches, kernel_of
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema import inference
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Type, builtin
from cuda_lsp.syntax.nodes import Cast, Expr, Name, TypeRef, Var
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
  Python number or a `numpy.bool_`, which it refuses;
- a NumPy array for a pointer, since no library copies it to the device; and under CuPy, which passes an array of one
  element by value, any other NumPy array;
- under PyTorch's `_compile_kernel`, what it refuses, which is all but tensors, `int` and `float`; and one of those
  numbers for the other kind. The width of its floats depends on the version, and is left alone.

An integer that is wider than its parameter, as Python's `int` is for `int`, works under CuPy and is left alone. So are
signs, an integer for a pointer, arrays of bytes, pointers to bytes, vectors or structs, a pointer that the kernel only
casts, and any argument whose type the script does not show. That includes `numpy.float32(1) * 2`, on whose type
NumPy 1 and NumPy 2 disagree.""",
    _EXAMPLE % "0.5",
    _EXAMPLE % "cupy.float32(0.5)",
    language="python",
)

_NUMBERS = ("integer", "float", "half")
_TRAVELS = {"float": ", which travels as a double", "int": ", which travels as 8 bytes"}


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
        return f"a {'NumPy' if self.is_numpy else 'Python'} {self.name}"


def _described(given: _Given, caller: python.Caller) -> str:
    travels = "" if given.is_numpy or caller not in ("cupy", "core") else _TRAVELS.get(given.name, "")
    return f"{given}{travels}"


def _written_type(argument: Expr) -> TypeRef | None:
    return argument.var.type if isinstance(argument, Name) and argument.var else None


def _given(argument: Expr) -> _Given | None:
    written = _written_type(argument)
    for prefix, types in (python.PYTHON_PREFIX, python.PYTHON_TYPES), (python.NUMPY_PREFIX, python.DTYPES):
        name = written.name.text.removeprefix(prefix) if written else ""
        if written and name != written.name.text and (found := builtin(types[name])):
            return _Given(name, found, types is python.DTYPES, bool(written.derived))
    return None


def _dtype_for(of: Type) -> str:
    if of.kind != "integer":
        return f"float{of.bits}"
    return "bool_" if of.name == "bool" else f"{'' if of.signed else 'u'}int{of.bits}"


def _advice(wanted: Type, caller: python.Caller) -> str:
    """How to pass a number that fits a parameter."""
    if not _is_number(wanted):
        return ""
    if caller == "torch":
        return f"; pass {'int' if wanted.kind == 'integer' else 'float'}(...)"
    return f"; pass numpy.{'uint8' if caller == 'pycuda' and wanted.name == 'bool' else _dtype_for(wanted)}(...)"


def _refusal(given: _Given, caller: python.Caller) -> str | None:
    """What a library raises a `TypeError` for. NumPy's `float64` is also one of Python's floats."""
    if caller == "pycuda" and not given.is_array and (not given.is_numpy or given.name == "bool_"):
        return "PyCUDA refuses it" if given.is_numpy else "PyCUDA refuses Python's own numbers"
    if caller == "torch" and given.is_numpy and (given.is_array or given.name != "float64"):
        return "PyTorch refuses it"
    return None


def _host_array(argument: Expr, wanted: Type, caller: python.Caller) -> str | None:
    """What follows from passing an array that is on the host, if the argument is one."""
    name = written.name.text if (written := _written_type(argument)) else ""
    if name not in (python.HOST_ARRAY, python.LONG_HOST_ARRAY):
        return None
    if caller == "torch" or (caller == "cupy" and name == python.LONG_HOST_ARRAY):
        return f"{python.LIBRARY_NAMES[caller]} refuses it" + "; copy it to the device first" * (
            wanted.kind == "pointer"
        )
    return "the kernel gets no device memory; copy it to the device first" if wanted.kind == "pointer" else None


def _is_number(of: Type | None) -> bool:
    return of is not None and of.kind in _NUMBERS and "bfloat" not in of.name and of.size in (1, 2, 4, 8)


def _mismatch(given: _Given, wanted: Type, caller: python.Caller) -> str | None:
    """What follows from passing one for the other, and what to do."""
    if refusal := _refusal(given, caller):
        return refusal + _advice(wanted, caller)
    if wanted.kind == "pointer" and not given.is_array:
        return "the kernel takes its bits for an address" if given.type.kind != "integer" else None
    if wanted.kind == "pointer":
        return _misread_array(given.type, wanted.element)
    if not _is_number(wanted):
        return None
    if given.is_array:
        return "the kernel gets its address instead of a value"
    is_wider_integer = wanted.kind == "integer" and given.type.bits >= wanted.bits
    if given.type.kind == wanted.kind and (given.type.size == wanted.size or is_wider_integer or caller == "torch"):
        return None
    return "the kernel gets another number" + _advice(wanted, caller)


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
    """The first argument that is so much wider than its parameter that it, or the next, lands in the wrong place."""
    offset = 0
    for at, (own, parameter, following) in enumerate(zip(given, wanted, [*wanted[1:], None], strict=False)):
        if not (parameter and parameter.size):
            return None
        size = (own.type.size or 0) if own and not own.is_array and own.is_numpy else parameter.size
        packed, start = round_up(offset, size), round_up(offset, parameter.alignment)
        offset = start + parameter.size
        if size > parameter.size and packed != start:
            return at
        if (
            size > parameter.size
            and following
            and following.size
            and round_up(offset, following.alignment) < start + size
        ):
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
            why = "the arguments land in the wrong places" + _advice(of, caller)
        if of and not own:
            why = _host_array(arguments[at], of, caller)
        if of and why:
            shown = f"{of.element.name}*" if of.kind == "pointer" and of.element else of.name or "pointer"
            passed = (
                f"`{cx.unit.show(arguments[at])}` is {_described(own, caller) if own else 'a NumPy array on the host'}"
            )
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
        else:
            yield from _wrong_types(cx, launch.arguments, inner, caller)


CHECKS = (Check((RULE,), frozenset(python.CALLER_WORDS), _check),)
