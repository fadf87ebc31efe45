"""The variables that CMake starts with: those of the presets, else those in a build folder's cache."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.cmake_targets import Value
from cuda_lsp.workspace.builds.words import DOUBT, MAX_TEXT, either
from cuda_lsp.workspace.config_files import ConfigFiles

NVIDIA_ARCHITECTURES = "CMAKE_CUDA_ARCHITECTURES"
TORCH_LIST = "TORCH_CUDA_ARCH_LIST"
ROCM_LIST = "PYTORCH_ROCM_ARCH"
AMD_ARCHITECTURES = ("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS", ROCM_LIST)
_FROM_ENVIRONMENT = {
    NVIDIA_ARCHITECTURES: "CUDAARCHS",
    TORCH_LIST: TORCH_LIST,
    ROCM_LIST: ROCM_LIST,
    "CMAKE_CUDA_FLAGS": "CUDAFLAGS",
}
_CACHED = regex(rf"(?m)^({NVIDIA_ARCHITECTURES}|{TORCH_LIST}|{'|'.join(AMD_ARCHITECTURES)})(?::\w+)?=(.+)$")
_MACRO = regex(r"\$(p?env)?\{(\w+)\}")
_MAX_FILES = 100
_MAX_PRESETS = 1000


class _Preset(NamedTuple):
    fields: dict[str, Any]
    path: str


def initial_variables(files: ConfigFiles, root: str, build_folders: Sequence[str]) -> dict[str, Value]:
    found: dict[str, Value] = {}
    # CMake itself will say what is wrong with a file.
    with suppress(ValueError, AttributeError, TypeError, LookupError, RecursionError):
        found = _preset_variables(files, root)
    for folder in (root, *build_folders):
        path = os.path.join(folder, "CMakeCache.txt")
        for name, value in _CACHED.findall(files.text(path)):
            found.setdefault(name, Value(tuple(value.split(";")), path))
    return found


def _preset_variables(files: ConfigFiles, root: str) -> dict[str, Value]:
    """Any preset that is not hidden may be the one in use. The user's own architectures come before the project's."""
    shared = _presets(files, root, "CMakePresets.json")
    presets = shared | _presets(files, root, "CMakeUserPresets.json")
    usable = [name for name, preset in presets.items() if not preset.fields.get("hidden")] or list(presets)
    each = {name: _variables(presets, name, root) for name in usable}
    users = [variables for name, variables in each.items() if name not in shared and NVIDIA_ARCHITECTURES in variables]
    chosen = users or list(each.values())
    found = {}
    for name in {name for variables in chosen for name in variables}:
        values = [variables.get(name, Value()) for variables in chosen]
        origin = next(value.origin for value in values if value.origin)
        found[name] = Value(reduce(either, (value.words for value in values)), origin)
    return found


def _presets(files: ConfigFiles, root: str, name: str) -> dict[str, _Preset]:
    """The configure presets of a file, and of those that it includes."""
    presets: dict[str, _Preset] = {}
    paths = [os.path.join(root, name)]
    for path in paths:
        if not (text := files.text(path)):
            continue
        import json

        content, folder = json.loads(text), os.path.dirname(path)
        for index, fields in enumerate(content.get("configurePresets", ())):
            presets[fields.get("name", f"{path}:{index}")] = _Preset(fields, path)
        for included in content.get("include", ()):
            other = os.path.normpath(os.path.join(folder, _expand(included, root, folder, {})))
            paths += [other] if other not in paths and len(paths) < _MAX_FILES else []
    return presets


def _variables(presets: dict[str, _Preset], name: str, root: str) -> dict[str, Value]:
    lineage = list(_lineage(presets, name))[::-1]
    environment = {key: (value, p.path) for p in lineage for key, value in p.fields.get("environment", {}).items()}
    given = {variable: environment[key] for variable, key in _FROM_ENVIRONMENT.items() if key in environment}
    given |= {key: (value, p.path) for p in lineage for key, value in p.fields.get("cacheVariables", {}).items()}
    known = {key: value for key, (value, _) in environment.items() if value is not None}
    found = {}
    for key, (value, path) in given.items():
        if (value := value.get("value") if isinstance(value, dict) else value) is not None:
            text = _expand(str(value), root, os.path.dirname(path), known)
            found[key] = Value(tuple(text.split(None if key.endswith("_FLAGS") else ";")), path)
    return found


def _lineage(presets: dict[str, _Preset], name: str) -> Iterator[_Preset]:
    """A preset and those that it inherits from, the one whose values win first."""
    pending = [name]
    for _ in range(_MAX_PRESETS):
        if pending and (preset := presets.get(pending.pop())):
            yield preset
            parents = preset.fields.get("inherits", [])
            pending += [parents] if isinstance(parents, str) else parents[::-1]


def _expand(text: str, root: str, folder: str, environment: dict[str, str]) -> str:
    known = {"sourceDir": root, "sourceParentDir": os.path.dirname(root), "fileDir": folder}

    def value(macro: re.Match[str]) -> str:
        if macro[1] == "penv":
            return os.environ.get(macro[2], "")
        return (environment if macro[1] else known).get(macro[2], DOUBT)

    return _MACRO.sub(value, _MACRO.sub(value, text)[:MAX_TEXT])
