"""The variables that CMake starts with: those of the presets, else those in a build folder's cache."""

import os
from collections.abc import Iterator, Sequence

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.cmake import ARCHITECTURES, Value
from cuda_lsp.workspace.config_files import ConfigFiles

TORCH_LIST = "TORCH_CUDA_ARCH_LIST"
_CACHED = regex(rf"(?m)^({ARCHITECTURES}|{TORCH_LIST})(?::\w+)?=(.+)$")


def initial_variables(files: ConfigFiles, root: str, build_folders: Sequence[str]) -> dict[str, Value]:
    found: dict[str, Value] = {}
    for name in ("CMakeUserPresets.json", "CMakePresets.json"):
        _add(found, os.path.join(root, name), list(_preset_variables(files.text(root, name))))
    for folder in (root, *build_folders):
        _add(found, os.path.join(folder, "CMakeCache.txt"), _CACHED.findall(files.text(folder, "CMakeCache.txt")))
    return found


def _add(found: dict[str, Value], path: str, variables: list[tuple[str, str]]) -> None:
    """Any preset may be the one in use, so a file's values add up."""
    for wanted in (ARCHITECTURES, TORCH_LIST):
        if words := [word for name, value in variables if name == wanted for word in value.split(";")]:
            found.setdefault(wanted, Value(tuple(words), path))


def _preset_variables(text: str) -> Iterator[tuple[str, str]]:
    if not text:
        return
    import json

    try:
        for preset in json.loads(text).get("configurePresets", ()):
            for name, value in {**preset.get("environment", {}), **preset.get("cacheVariables", {})}.items():
                plain = value.get("value") if isinstance(value, dict) else value
                yield ARCHITECTURES if name == "CUDAARCHS" else name, str(plain)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return  # CMake itself will say what is wrong with the file.
