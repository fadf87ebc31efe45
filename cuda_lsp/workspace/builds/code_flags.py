"""The flags of nvcc that change the code which it makes, and so the registers that a kernel takes.

`--nvcc` passes these on from a project's build files. It is a fixed list with fixed values, since other flags can make
nvcc run a program of the project's choosing.
"""

from collections.abc import Iterator, Sequence

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.words import DOUBT, plain

_BOOLEAN = "true|false"
# Each flag by its name without dashes: the spelling to pass on, and the values that it takes, if any.
_FLAGS = {
    "maxrregcount": ("-maxrregcount", r"\d{1,3}"),
    **dict.fromkeys(("rdc", "relocatable-device-code"), ("-rdc", _BOOLEAN)),
    **dict.fromkeys(("dc", "device-c"), ("-rdc=true", "")),
    **dict.fromkeys(("ewp", "extensible-whole-program"), ("-ewp", "")),
    **dict.fromkeys(("extended-lambda", "expt-extended-lambda"), ("--extended-lambda", "")),
    **dict.fromkeys(("G", "device-debug"), ("-G", "")),
    **dict.fromkeys(("Ofc", "Ofast-compile"), ("-Ofc", "0|min|mid|max")),
    **{name: (f"--{name}", _BOOLEAN) for name in ("ftz", "prec-div", "prec-sqrt", "fmad", "device-stack-protector")},
    **{name: (f"--{name}", "") for name in ("use_fast_math", "expt-relaxed-constexpr", "extra-device-vectorization")},
    "static-global-template-stub": ("--static-global-template-stub", _BOOLEAN),
    "default-stream": ("--default-stream", "legacy|null|per-thread"),
    "ftemplate-depth": ("--ftemplate-depth", r"\d{1,5}"),
    "restrict": ("--restrict", ""),
    "dopt": ("--dopt", "on"),
}
_PTXAS = regex(
    r"(?<!\S)(?:--?(maxrregcount|register-usage-level|maxntid|minnctapersm)[= ](\d{1,4})"
    r"|(?:-O|--opt-level)[= ]?([0-3]))(?!\S)"
)
_FOR_DEBUGGING = ("-G", "-Xptxas=-O0", "-Ofc=min", "-Ofc=mid", "-Ofc=max")
"""These would make most kernels spill, so they count only where every build has them."""


def code_flags(arguments: Sequence[str]) -> tuple[str, ...]:
    """Returns the code flags among some arguments, each in one spelling. Of two values, the last counts."""
    return tuple({flag.rpartition("=")[0] or flag: flag for flag in _found(arguments)}.values())


def merged_code_flags(each: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Joins the code flags of a file that may be built in any of several ways."""
    flags = (flag for flags in each for flag in flags)
    return code_flags([flag for flag in flags if flag not in _FOR_DEBUGGING or all(flag in other for other in each)])


def _found(arguments: Sequence[str]) -> Iterator[str]:
    for index, argument in enumerate(arguments):
        if not argument.startswith("-"):
            continue
        name, _, value = plain(argument).lstrip("-").partition("=")
        value = value or plain("".join(arguments[index + 1 : index + 2]))
        yield from (flag for flag in _spelled(name, value) if DOUBT not in argument or flag not in _FOR_DEBUGGING)


def _spelled(name: str, value: str) -> Iterator[str]:
    if name in ("Xptxas", "ptxas-options"):
        for option, number, level in _PTXAS.findall(value.replace(",", " ")):
            yield f"-Xptxas=--{option}={number}" if option else f"-Xptxas=-O{level}"
    elif name in _FLAGS:
        spelling, values = _FLAGS[name]
        if not values:
            yield spelling
        elif regex(values).fullmatch(value) and (name, value) != ("maxrregcount", "0"):
            yield f"{spelling}={value}"
