"""What Python's built-ins, the array libraries and the compilers of CUDA give back."""

import math
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from cuda_lsp.api import python
from cuda_lsp.embedded import formatting
from cuda_lsp.embedded.text import Fragment, Text, joined
from cuda_lsp.embedded.values import (
    Arguments,
    Array,
    Imported,
    Integer,
    Item,
    Items,
    Kernel,
    Module,
    Quotient,
    Scalar,
    Template,
    Term,
    Unknown,
    Value,
    binary,
    integer,
    is_numpy,
    kind_of,
    plain,
    rounded_up,
)

_SAME_TEXT = frozenset("dedent cleandoc indent str bytes strip lstrip rstrip encode decode expandtabs".split())
"""These change white space at most, which means nothing to C++."""
_FLOAT_MATH = frozenset("sqrt exp log log2 log10 sin cos tan pow pi e inf tau".split())


class Call(NamedTuple):
    name: str
    given: Arguments
    span: tuple[int, int]
    unknown: Unknown
    """Stands for its result."""


def call(callee: Value, receiver: Value | None, made: Call) -> Value | None:
    if isinstance(callee, Imported):
        made = made._replace(name=callee.path[-1])
    if made.name in python.COMPILERS:
        return _compiled(python.COMPILERS[made.name], made)
    if made.name == python.CORE_CONFIG:
        return made.given
    if isinstance(callee, Imported):
        is_array_library = callee.path[0] in (python.HOST_ARRAYS, *python.DEVICE_ARRAYS)
        return _of_array_library(callee, made) if is_array_library else _built_in(callee, made)
    return None if receiver is None else _method(receiver, made)


def attribute(owner: Value, name: str) -> Value | None:
    if isinstance(owner, Imported):
        is_float = owner.path in (("math",), (python.HOST_ARRAYS,)) and name in ("pi", "e")
        return getattr(math, name) if is_float else Imported((*owner.path, name))
    if isinstance(owner, Array):
        if name == "dtype" and owner.dtype:
            return Imported((python.HOST_ARRAYS, owner.dtype))
        if owner.shape is not None and name == "shape":
            return Items(tuple(Item(extent, *owner.span) for extent in owner.shape))
        if owner.shape is not None and name == "size":
            return element_count(owner)
        if owner.shape is not None and name == "nbytes" and owner.dtype:
            return binary("*", element_count(owner), item_size(owner.dtype), owner.identity.part(".nbytes", "int"))
        return owner if name == "gpudata" else attribute(owner.identity, name)
    return owner.part(f".{name}", "int" if name in ("size", "ndim") else "") if isinstance(owner, Unknown) else None


def subscript(owner: Value, index: Value) -> Value | None:
    if isinstance(owner, Items) and isinstance(index, int) and -len(owner.items) <= index < len(owner.items):
        return owner.items[index].value
    if isinstance(owner, Arguments) and isinstance(index, Text):
        return owner.value(-1, index.plain)
    if isinstance(owner, Unknown) and isinstance(index, int):
        is_shape = isinstance(owner.key, tuple) and owner.key[-1] == ".shape"
        return owner.part(f"[{index}]", "int" if is_shape else "")
    return None


def element_count(array: Array) -> Value:
    unknown = array.identity.part(".size", "int")
    extents: tuple[Value, ...] = (unknown,) if array.shape is None else array.shape or (1,)
    return reduce(lambda total, extent: binary("*", total, extent, unknown), extents)


def item_size(dtype: str) -> int:
    return int("".join(filter(str.isdigit, dtype)) or 8) // 8


def _compiled(compiler: python.Compiler, made: Call) -> Value | None:
    source = made.given.value(*compiler.source)
    line_break = Text([Fragment("\n", made.span[0], made.span[0], "value")])
    if isinstance(source, Items):
        source = _joined(line_break, source)
    if not isinstance(source, Text):
        return None
    preamble = made.given.value(*compiler.preamble) if compiler.preamble else None
    if isinstance(preamble, Text) and preamble.plain:
        source = joined([preamble, line_break, source])
    backend = made.given.value(*compiler.backend) if compiler.backend else None
    if isinstance(backend, Text) and backend.plain == "nvcc":
        compiler = compiler._replace(is_nvrtc=False)
    flags = made.given.value(*compiler.options) if compiler.options else None
    listed = [item.value for item in flags.items] if isinstance(flags, Items) else [] if flags is None else [flags]
    options = tuple(flag for flag in listed if isinstance(flag, Text))
    # A preamble that is not known may define macros, just as options may.
    is_preamble_known = preamble is None or (isinstance(preamble, Text) and preamble.is_known)
    are_known = compiler.options and len(options) == len(listed) and made.given.is_complete and is_preamble_known
    module = Module(source, compiler, options if are_known else None)
    name = made.given.value(*compiler.name) if compiler.name else None
    return Kernel(module, name) if isinstance(name, Text) else module


def _joined(separator: Text, items: Items) -> Text:
    texts = [v if isinstance(v, Text) else formatting.shown(None, start, end, "?") for v, start, end in items.items]
    return joined([part for text in texts for part in (separator, text)][1:])


def _method(receiver: Value, made: Call) -> Value | None:
    name, given, first = made.name, made.given, made.given.value(0, "name")
    if isinstance(receiver, Text):
        if name == "format":
            return formatting.with_format(receiver, given)
        if name == "format_map":
            return formatting.with_format(receiver, first if isinstance(first, Arguments) else Arguments((), {}))
        if name == "replace" and isinstance(first, Text) and first.plain and first.is_known:
            return formatting.with_replaced(receiver, first.plain, given.value(1))
        if name == "join" and isinstance(first, Items):
            return _joined(receiver, first)
        return receiver if name in _SAME_TEXT else None
    if isinstance(receiver, Template) and name.endswith("substitute"):
        return formatting.with_dollars(receiver.text, given)
    if isinstance(receiver, Module):
        is_kernel = name in python.GET_KERNEL
        return Kernel(receiver, first) if is_kernel and isinstance(first, Text) else receiver if not is_kernel else None
    if isinstance(receiver, Array):
        return _array_method(receiver, made)
    if isinstance(receiver, Unknown) and name == "numel":
        return receiver.part(".numel()", "int")
    return None


def _array_method(array: Array, made: Call) -> Value | None:
    if made.name == "astype":
        return Array(_dtype(made.given.value(0, "dtype")), array.shape, array.on_device, made.unknown, made.span)
    if made.name in ("ravel", "flatten", "reshape"):
        count, shape = integer(element_count(array)), _shape(made.given.value(0))
        shape = _shape(Items(made.given.positional)) if len(made.given.positional) > 1 else shape
        is_flat = made.name != "reshape" and count is not None and array.shape is not None
        return replace(array, shape=(count,) if is_flat and count is not None else shape, identity=made.unknown)
    return replace(array, identity=made.unknown, span=made.span) if made.name == "copy" else None


def _built_in(callee: Imported, made: Call) -> Value | None:
    name, given, first = made.name, made.given, made.given.value(0)
    if isinstance(first, Text) and name != "len":
        is_template = callee.path == ("string", "Template")
        return Template(first) if is_template else first if name in _SAME_TEXT else None
    if name == "dict" and first is None:
        return given
    if first is None or callee.path[:-1] not in ((), ("math",)):
        return None
    if name in ("str", "repr"):
        return formatting.shown(first, *made.span, made.unknown.label)
    if name in ("tuple", "list") and isinstance(first, Items):
        return first
    if name == "len":
        shape = attribute(first, "shape")
        return len(first.items) if isinstance(first, Items) else subscript(shape, 0) if shape else None
    if name in ("min", "max") and len(given.positional) > 1 and given.is_complete:
        return reduce(lambda a, b: binary(name, a, b, made.unknown), [item.value for item in given.positional])
    if name in ("int", "floor", "ceil"):
        return _rounded(first, name == "ceil", replace(made.unknown, kind="int"))
    if name == "float":
        return float(first) if isinstance(first, int | float) else Scalar("float", first)
    return Scalar("float", made.unknown) if callee.path[0] == "math" and name in _FLOAT_MATH else None


def _rounded(number: Value, up: bool, unknown: Unknown) -> Value:
    value = plain(number)
    if isinstance(value, float) and 0 <= value < 2**62:
        return math.ceil(value) if up else int(value)
    if isinstance(value, Quotient):
        value = rounded_up(value, unknown) if up else binary("//", value.dividend, value.divisor, unknown)
    whole = integer(value)
    return replace(whole, kind="int") if isinstance(whole, Unknown | Term) else unknown if whole is None else int(whole)


def _dtype(value: Value | None) -> str | None:
    path = value.path if isinstance(value, Imported) else (value.plain,) if isinstance(value, Text) else ("",)
    if len(path) > 1 and path[0] not in (python.HOST_ARRAYS, *python.DEVICE_ARRAYS):
        return None
    name = path[-2] if len(path) > 1 and path[-1] == "type" else path[-1]
    return name if name in python.DTYPES else python.DTYPE_ALIASES.get(name)


def _shape(value: Value | None) -> tuple[Integer, ...] | None:
    """Returns the extents of a shape. None for a lone unknown value, which may be a number or a tuple."""
    if not isinstance(value, Items) and kind_of(value) != "int" and not isinstance(value, Term | Scalar):
        return None
    extents = [integer(item.value) for item in value.items] if isinstance(value, Items) else [integer(value)]
    known = tuple(extent for extent in extents if extent is not None and extent != -1)
    return known if len(known) == len(extents) else None


def _of_array_library(callee: Imported, made: Call) -> Value | None:
    name, given, first = made.name, made.given, made.given.value(0)
    if "like" in given.named:
        return None
    # NumPy's functions hand an array of CuPy's on to CuPy.
    on_device = callee.path[0] != python.HOST_ARRAYS or (isinstance(first, Array) and first.on_device)

    def array(position: int, default: str | None, shape: tuple[Integer, ...] | None) -> Array:
        written = given.value(position, "dtype")
        dtype = default if written is None and given.is_complete else _dtype(written)
        return Array(dtype, shape, on_device, made.unknown, made.span)

    if first is not None and (dtype := _dtype(callee)):
        if isinstance(first, Array | Items):
            return Array(dtype, first.shape if isinstance(first, Array) else None, False, made.unknown, made.span)
        return Scalar(dtype, first.value if isinstance(first, Scalar) else first)
    if name == "dtype":
        return Imported((python.HOST_ARRAYS, dtype)) if (dtype := _dtype(first)) else None
    if name in ("ceil", "floor") and first and isinstance(plain(first), Quotient | float) and not on_device:
        return Scalar(first.type if is_numpy(first) else "float64", _rounded(first, name == "ceil", made.unknown))
    if name in python.FROM_SHAPE:
        return array(python.FROM_SHAPE[name], None if name == "full" else "float64", _shape(given.value(0, "shape")))
    if name in python.FROM_ARRAY:
        if isinstance(first, Array) and not {"shape", "ndmin"} & given.named.keys():
            return array(python.FROM_ARRAY[name], first.dtype, first.shape)
        if not on_device and name.endswith("_like") and not isinstance(first, Array | Items):
            return None
        made_from = first if isinstance(first, Unknown) and "shape" not in given.named else made.unknown
        # It has the size of what it is made from, whatever that is.
        return replace(array(python.FROM_ARRAY[name], None, None), identity=made_from)
    if name == python.RANGE and "pycuda" not in callee.path:
        is_whole = all(kind_of(item.value) == "int" for item in given.positional) and "step" not in given.named
        count = integer(first) if len(given.positional) == 1 and not given.named.keys() - {"dtype"} else None
        return array(3, "int64" if is_whole and first is not None else None, None if count is None else (count,))
    if name == python.BYTES:
        return Array("uint8", _shape(first), True, made.unknown, made.span)
    if "random" in callee.path[:-1] and name in python.FROM_EXTENTS and first is not None:
        return array(-1, "float64", _shape(Items(given.positional)) if given.is_complete else None)
    if "random" in callee.path[:-1] and (size := given.value(python.FROM_SIZE.get(name, -1), "size")) is not None:
        return array(python.FROM_SIZE[name] + 1, "float64", _shape(size)) if name in python.FROM_SIZE else None
    return None
