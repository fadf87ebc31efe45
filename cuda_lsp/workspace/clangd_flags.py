"""What must be taken from nvcc's command lines, and what added, for clang to read a file as nvcc does."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cuda_lsp.workspace.builds.flags import parse_flags
from cuda_lsp.workspace.nvcc import CompileRequest
from cuda_lsp.workspace.workspace import Workspace

Option = tuple[str, ...]
"""Arguments that belong together."""

_IN_HELP = re.compile(r"(?m)^(--\S+) .*?(?:\((-\S+)\))?\s*$")
_SHARED = frozenset(
    """--define-macro --undefine-macro -include -isystem --std -std --x -Xlinker -Wreorder -Wno-deprecated-declarations
    -MD -MMD -MF -MP -MT -MM""".split()
)
"""These mean the same to clang, and stay. So do most options of one letter."""
_UNLISTED = (
    *"-G* -O=* -e=* -m -m=* -t=* -x=* --x* -std -Xlinker=* -Xcudafe* -Xfatbin* -Xcicc*".split(),
    *(f"-t{digit}*" for digit in range(10)),
)
"""The other spellings that clang refuses or misreads, and the options that nvcc's help leaves out."""
_HANDS_ON = re.compile(r"-X(?!linker|clang)[a-z]+|--(?:compiler|ptxas|nvlink|archive)-options")
_FOR_THE_HOST = ("-Xcompiler", "--compiler-options")
_JOINED = re.compile(r"-[DU]\w|--?std=")


def removed(workspace: Workspace, nvcc_help: str, sources: Sequence[str]) -> list[str]:
    """Returns the patterns for clangd's `Remove`.

    They end in `*`, since for a bare name that clang has too, as it has `-G`, clangd removes the next argument as well.
    That leaves the value of an option such as `-Xptxas` behind, so those are listed as the project has them.
    """
    names = (name for pair in _IN_HELP.findall(nvcc_help) for name in pair if len(name) > 2 and name not in _SHARED)
    commands = (workspace.configuration.build(file).command(file)[0] for file in sources)
    values = {
        value
        for command in commands
        for option, value in pairwise(command)
        if value.startswith("-") and _HANDS_ON.fullmatch(option)
        if option not in _FOR_THE_HOST or re.search("[, ]", value)
    }
    return [*(f"{name}*" for name in names), *_UNLISTED, *sorted(values)]


def for_all_files(toolkit: str, requests: Sequence[CompileRequest]) -> Iterator[str]:
    yield from ("-xcuda", f"--cuda-path={toolkit}", "-nocudalib")
    yield from ("--no-cuda-version-check", "-Wno-unknown-cuda-version")
    # With a toolkit that is newer than itself, clang would turn `<<<...>>>` into a call that CUDA no longer has.
    yield from ("-Xclang", "-target-sdk-version=12.0")
    if targets := [target for request in requests for target in request.targets]:
        yield f"--cuda-gpu-arch={max(targets).name.removesuffix('f')}"  # Clang has no families, such as sm_100f.
    if os.path.isdir(libraries := os.path.join(toolkit, "include", "cccl")):
        yield f"-isystem{libraries}"
    if not os.path.isfile(os.path.join(toolkit, "include", "curand_mtgp32_kernel.h")):
        yield f"-idirafter{os.path.join(os.path.dirname(__file__), 'for_clang')}"
    # nvcc's include paths are often in a file of options, which clangd does not read.
    yield from dict.fromkeys(f"-I{folder}" for request in requests for folder in request.include_paths)


def missed_by_clang(workspace: Workspace, path: str) -> list[Option]:
    """Returns the macros, first headers and standard that clangd would not get from a file's command.

    What it does get is left out, so that it goes on following the build.
    """
    settings, flags, _ = workspace.configuration.resolve(path)
    command, folder = workspace.configuration.build(path).command(path)
    plain = [word for pair in pairwise(command) for word in _plain_option(*pair)]
    seen = parse_flags(plain, folder, workspace.layout.files, nvcc=False)
    defines = (each for each in settings.defines.items() if each not in seen.defines)
    # To clang, `-DA=1,B=2` defines `A` alone, and wrongly.
    options: list[Option] = [(f"-U{name.partition('(')[0]}", f"-D{name}={value}") for name, value in defines]
    if flags.pre_includes != seen.pre_includes:
        options.append(tuple(flag for header in flags.pre_includes for flag in ("-include", header)))
    return options + [(f"-std={flags.standard}",)] * (flags.standard not in ("", seen.standard))


def _plain_option(previous: str, argument: str) -> Option:
    """Returns the option on macros or on the standard that ends with an argument, if clang would read it so."""
    if previous in ("-D", "-U", "-include"):
        return previous, argument
    return (argument,) if _JOINED.match(argument) else ()
