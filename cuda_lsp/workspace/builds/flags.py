"""Reads compiler flags."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from cuda_lsp.gpu.targets import Target, UnknownTarget, parse_targets
from cuda_lsp.syntax.patterns import regex

_ARCH_FLAG = regex(
    r"""(?:(?<![\w-])(?:-arch|--gpu-architecture|--cuda-gpu-arch|--offload-arch)["']?(?:\s*[=,]\s*|\s+)["']?"""
    r"""|\barch=)((?:sm|compute)_\w+|all-major|all\b)"""
    r"""(?:(?:,|\s+-|\s+--gpu-)code[= ]([\w,\[\]"'\\]+))?"""
)
_ARCH_NAME = regex(r"(?:sm|compute|lto)_\w+")
_VALUE_FLAGS = {
    "--include-path": "I",
    "--system-include": "I",
    "--define-macro": "D",
    "--undefine-macro": "U",
    "--std": "S",
    "-std": "S",
    "-isystem": "I",
    "-iquote": "I",
    "-I": "I",
    "-D": "D",
    "-U": "U",
}


class Flags(NamedTuple):
    targets: tuple[Target, ...] = ()
    include_paths: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    standard: str = ""


def recognised_targets(words: Iterable[str]) -> tuple[Target, ...]:
    """The targets among a build file's words. What names none, such as a variable or another vendor's GPU, is left."""
    found: set[Target] = set()
    for word in " ".join(words).replace(";", " ").replace(",", " ").split():
        with suppress(UnknownTarget):
            found.update(parse_targets(word))
    return tuple(sorted(found))


def flag_targets(text: str) -> tuple[Target, ...]:
    """The targets of every `-gencode` and `-arch` in a command line or a build script."""
    found = ((flag[1], _ARCH_NAME.findall(flag[2] or "")) for flag in _ARCH_FLAG.finditer(text))
    return recognised_targets(name for arch, code in found for name in code or [arch])


def parse_define(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name.strip(), value if equals else "1"


def parse_flags(arguments: Sequence[str], folder: str) -> Flags:
    includes: list[str] = []
    defines: dict[str, str] = {}
    standard = ""
    for kind, value in _values(arguments):
        if kind == "I":
            includes += (os.path.normpath(os.path.join(folder, part)) for part in value.split(","))
        elif kind == "D":
            defines.update([parse_define(value)])
        elif kind == "U":
            defines.pop(value, None)
        else:
            standard = value
    return Flags(flag_targets(" ".join(arguments)), tuple(dict.fromkeys(includes)), tuple(defines.items()), standard)


def _values(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(arguments)
    for argument in remaining:
        for flag, kind in _VALUE_FLAGS.items():
            if argument.startswith(flag):
                yield kind, argument[len(flag) :].removeprefix("=") or next(remaining, "")
                break
