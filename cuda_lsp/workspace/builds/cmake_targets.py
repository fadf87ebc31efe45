"""A CMake target's sources and properties, and the arguments that nvcc gets from them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.flags import as_one_item, split_command
from cuda_lsp.workspace.builds.words import DOUBT, Words, doubtful, plain

ARCHITECTURES = "CUDA_ARCHITECTURES"
HIP_ARCHITECTURES = "HIP_ARCHITECTURES"
INHERITED = (ARCHITECTURES, HIP_ARCHITECTURES, "CUDA_STANDARD", "CUDA_SEPARABLE_COMPILATION")
"""A target takes these from the variables with `CMAKE_` before their names, as they are when it is added."""

_GENERATOR_TOKEN = regex(r"\$<|>|(?:(?!\$<)[^>])+")
_LANGUAGE_TESTS = ("COMPILE_LANGUAGE", "COMPILE_LANG_AND_ID")
_TRUE = ("1", "ON", "YES", "TRUE", "Y")


class Value(NamedTuple):
    words: Words = ()
    origin: str = ""
    """The file that set it."""
    is_surely_set: bool = True


Properties = Mapping[str, Value]


def words_of(properties: Properties, name: str) -> Words:
    return properties[name].words if name in properties else ()


def nvcc_arguments(properties: Properties, cuda_flags: Words, language: str) -> Iterator[str]:
    """Yields nvcc's arguments in CMake's order. `cuda_flags` come from variables, and are split as a shell does."""
    for define in evaluated(words_of(properties, "COMPILE_DEFINITIONS"), language):
        yield f"-D{define.removeprefix('-D')}"
    yield from (f"-I{as_one_item(folder)}" for folder in words_of(properties, "INCLUDE_DIRECTORIES"))
    yield from split_command(" ".join(cuda_flags))
    yield from (f"-std=c++{number}" for number in words_of(properties, "CUDA_STANDARD"))
    if any(plain(word).upper() in _TRUE for word in words_of(properties, "CUDA_SEPARABLE_COMPILATION")):
        yield "-rdc=true"
    for option in evaluated(words_of(properties, "COMPILE_OPTIONS"), language):
        options = split_command(option.removeprefix("SHELL:")) if option.startswith("SHELL:") else [option]
        yield from doubtful(options) if DOUBT in option else options


def evaluated(words: Words, language: str = "CUDA") -> list[str]:
    """A list with its generator expressions worked out for one language's sources. One may span several items."""
    stack = [""]
    for token in _GENERATOR_TOKEN.findall(";".join(words)):
        if token == "$<":
            stack.append("")
        else:
            text = _generated(stack.pop(), language) if token == ">" and len(stack) > 1 else token
            stack[-1] += text
    return [word for word in stack[0].split(";") if word]


def _generated(expression: str, language: str) -> str:
    head, _, rest = expression.partition(":")
    if head in _LANGUAGE_TESTS:
        return "1" if language in rest.split(",") else "0"
    if head in ("1", "BUILD_INTERFACE"):
        return rest
    if head in ("0", "INSTALL_INTERFACE"):
        return ""
    return ";".join(doubtful(rest.split(";"))) if DOUBT in head else DOUBT
