"""Writes a launch from Python as a C++ function, so that the analyses need know nothing of Python."""

from collections.abc import Hashable

from cuda_lsp.api import python
from cuda_lsp.embedded.holes import Names
from cuda_lsp.embedded.launches import Launch
from cuda_lsp.embedded.library import element_count, item_size
from cuda_lsp.embedded.text import HOLE, Fragment
from cuda_lsp.embedded.values import Array, Item, Items, Scalar, Term, Unknown, Value, integer, kind_of, plain
from cuda_lsp.syntax.patterns import regex

TYPES = "\n\n" + "".join(
    f"typedef {c_type} {prefix}{name};\n"
    for prefix, types in ((python.PYTHON_PREFIX, python.PYTHON_TYPES), (python.NUMPY_PREFIX, python.DTYPES))
    for name, c_type in types.items()
)
"""This stands once before a program's launchers."""

_KERNEL_NAME = regex(r"[A-Za-z_][\w:]*(?:<[\w:<>,*\s\0-]*>)?")
_UNSEEN = "python_result"


def launcher(launch: Launch, name: str, names: Names, script: str, may_opt_in: bool) -> list[Fragment]:
    """Returns the C++ function `name` that makes a launch, or nothing if the kernel's name is not known."""
    kernel = launch.kernel.name.plain
    if not _KERNEL_NAME.fullmatch(kernel):
        return []
    return _Writer(launch, names, script).function(name, kernel.replace(HOLE, _UNSEEN), may_opt_in)


class _Writer:
    def __init__(self, launch: Launch, names: Names, script: str) -> None:
        self._launch = launch
        self._names = names
        self._script = script
        self._unknowns: dict[Hashable, str] = {}
        self._arrays: dict[Array, str] = {}
        self._parameters: list[Fragment] = []
        """A value that comes from outside is a parameter, and any other unknown one is the result of unseen code."""
        self._results: list[Fragment] = []
        self._statements: list[Fragment] = []

    def function(self, name: str, kernel: str, may_opt_in: bool) -> list[Fragment]:
        launch, code = self._launch, self._code
        for condition, holds in launch.guards:
            self._statements.append(code(f"  if ({'!' * holds}({self._integer(condition, 'a condition')})) return;\n"))
        call = [code(f"  {kernel}<<<"), self._extents(launch.grid), code(", "), self._extents(launch.block)]
        if launch.shared.value != 0:
            call += [code(", "), code(self._integer(launch.shared.value, self._spelled(launch.shared)), launch.shared)]
        if may_opt_in:
            attribute = "cudaFuncAttributeMaxDynamicSharedMemorySize"
            self._statements.append(code(f"  cudaFuncSetAttribute({kernel}, {attribute}, {_UNSEEN}());\n"))
        if launch.arguments is None:
            call[0] = code(f"  cudaLaunchKernel((void*){kernel}, ")
            call[4:] = [code(f", {_UNSEEN}(), "), *(call[5:] or [code("0")]), code(", 0")]
        else:
            # What is used as a number is declared as one, before it is passed as it is.
            arguments = [self._typed(item) for item in launch.arguments]
            given = [
                code(known or self._untyped(item), item)
                for known, item in zip(arguments, launch.arguments, strict=True)
            ]
            call += [code(">>>("), *_separated(given, code(", "))]
        caller = next(word for word, caller in python.CALLER_WORDS.items() if caller == launch.caller)
        head = [code(f"\nvoid {name}("), *_separated(self._parameters, code(", ")), code(f") {{\n  {caller} caller;\n")]
        return [*head, *self._results, *self._statements, *call, code(");\n}\n")]

    def _code(self, text: str, item: Item | None = None) -> Fragment:
        return Fragment(text, *(item[1:] if item else self._launch.span), "launcher")

    def _spelled(self, item: Item) -> str:
        return " ".join(self._script[item.start : item.end].split())

    def _extents(self, item: Item) -> Fragment:
        label = self._spelled(item)
        if isinstance(item.value, Items) and 0 < len(item.value.items) <= 3:
            extents = [self._integer(each.value, self._spelled(each)) for each in item.value.items]
        elif kind_of(item.value) == "int":
            extents = [self._integer(item.value, label)]
        else:
            name = self._names.new(label)
            self._results.append(self._code(f"  dim3 {name} = {_UNSEEN}();\n", item))
            return self._code(name, item)
        return self._code(f"dim3({', '.join(extents)})", item)

    def _integer(self, value: Value, label: str) -> str:
        whole = integer(value)
        if isinstance(whole, int):
            return f"{int(whole)}" if abs(whole) < 2**15 else f"{whole}LL"
        if isinstance(whole, Term):
            operands = [self._integer(each, label) for each in whole.operands]
            if whole.operator in ("min", "max"):
                return f"std::{whole.operator}<long long>({', '.join(operands)})"
            return (
                "({} ? {} : {})".format(*operands)
                if whole.operator == "?"
                else f"({f' {whole.operator} '.join(operands)})"
            )
        return self._declared("long long", whole or Unknown(object(), label))

    def _declared(self, c_type: str, unknown: Unknown) -> str:
        """The variable for an unknown value, which its first use declares."""
        if unknown.key in self._unknowns:
            return self._unknowns[unknown.key]
        name = self._unknowns[unknown.key] = self._names.new(unknown.label)
        if unknown.is_free:
            self._parameters.append(self._code(f"{c_type} {name}"))
        else:
            self._results.append(self._code(f"  {c_type} {name} = {_UNSEEN}();\n"))
        return name

    def _typed(self, item: Item) -> str | None:
        """A variable whose type tells how an argument travels, or for an integer of unknown type, its value."""
        value, label = item.value, self._spelled(item)
        if isinstance(value, Array):
            return self._array(value, label) if value.on_device else self._host_array(value, label)
        if kind := kind_of(value):
            c_type = python.PYTHON_PREFIX + kind
        elif isinstance(value, Scalar) and value.type:
            c_type = python.NUMPY_PREFIX + value.type
        else:
            return f"+{self._integer(value, label)}" if isinstance(plain(value), Term) else None
        number = value.value if isinstance(value, Scalar) else value
        if "float" in c_type:
            initial = repr(number) if isinstance(number, int | float) and abs(number) < 1e300 else f"{_UNSEEN}()"
        else:
            initial = self._integer(number, label)
        name = self._names.new(label)
        self._statements.append(self._code(f"  {c_type} {name} = {initial};\n", item))
        return name

    def _untyped(self, item: Item) -> str:
        unknown = item.value if isinstance(item.value, Unknown) else Unknown(object(), self._spelled(item))
        return self._declared("python_object", unknown)

    def _host_array(self, array: Array, label: str) -> str | None:
        """An array of one integer may hold an address, and is passed by value."""
        count = element_count(array)
        is_long = isinstance(count, int) and count != 1
        if not is_long and array.dtype in ("int64", "uint64"):
            return None
        return self._declared(python.LONG_HOST_ARRAY if is_long else python.HOST_ARRAY, Unknown(object(), label))

    def _array(self, array: Array, label: str) -> str:
        if array not in self._arrays:
            pointer = f"{python.NUMPY_PREFIX}{array.dtype}*" if array.dtype else "void*"
            name = self._arrays[array] = self._names.new(label)
            if array.dtype:
                size = f"{self._integer(element_count(array), label)} * {item_size(array.dtype)}LL"
                self._statements.append(
                    self._code(f"  {pointer} {name};\n  cudaMalloc(&{name}, {size});\n", Item(0, *array.span))
                )
            else:
                self._parameters.append(self._code(f"{pointer} {name}"))
        return self._arrays[array]


def _separated(fragments: list[Fragment], separator: Fragment) -> list[Fragment]:
    return [part for fragment in fragments for part in (separator, fragment)][1:]
