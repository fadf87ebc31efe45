"""Follows just enough of CMake to learn the architectures. A condition is never decided: all its arms count."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.gpu.targets import Target
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.flags import flag_targets, recognised_targets
from cuda_lsp.workspace.config_files import ConfigFiles

ARCHITECTURES = "CMAKE_CUDA_ARCHITECTURES"
_PROPERTY = "CUDA_ARCHITECTURES"
_UNKNOWN = "?"
_MAX_VALUE = 100_000
_MAX_FILES = 200

_TOKEN = regex(r"""#\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\n]*|"(?:\\.|[^"\\])*+"?|[()]|(?:\\.|[^\s()#"\\])+""", re.DOTALL)
_REFERENCE = regex(r"\$(ENV|CACHE)?\{([^${}]*)\}")
_OPENERS = frozenset({"if", "foreach", "while", "function", "macro"})


class Value(NamedTuple):
    words: tuple[str, ...]
    origin: str
    """The file that set it."""


class Scope:
    """The variables and build targets that one CMakeLists.txt sees when it ends."""

    def __init__(self, files: ConfigFiles, variables: dict[str, Value], flags: Value | None = None) -> None:
        self._files = files
        self.variables = variables
        self.flags = flags
        """The targets of `-gencode` and `-arch` flags."""
        self._sources: dict[str, set[str]] = {}
        self._properties: dict[str, Value] = {}
        self._conditions: list[list[str]] = []
        self._given = frozenset(variables)
        self._read: set[str] = set()
        self._folder = ""

    def subfolder(self, folder: str) -> "Scope":
        path = os.path.join(folder, "CMakeLists.txt")
        if not (text := self._files.text(path)):
            return self
        scope = Scope(self._files, dict(self.variables), self.flags)
        scope._folder = folder
        for name in ("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"):
            scope.variables[name] = Value((folder,), path)
        for name in ("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"):
            scope.variables.setdefault(name, Value((folder,), path))
        scope._run(path, text)
        return scope

    def lists(self, path: str) -> bool:
        return any(path in sources for sources in self._sources.values())

    @property
    def builds_anything(self) -> bool:
        return bool(self._sources)

    def architectures(self, path: str) -> tuple[tuple[Target, ...], str]:
        """Those of the build targets that list `path`; for a header, those of them all."""
        owners = [name for name, sources in self._sources.items() if path in sources] or list(self._sources)
        default = self.variables.get(ARCHITECTURES)
        values = [value for name in owners or [""] if (value := self._properties.get(name, default))]
        return recognised_targets(word for value in values for word in value.words), values[0].origin if values else ""

    def _run(self, path: str, text: str) -> None:
        self._read.add(path)
        for command, raw in _commands(text):
            if command in _OPENERS:
                self._conditions.append(raw)
            elif command.removeprefix("end") in _OPENERS:
                del self._conditions[-1:]
            elif command == "else" and self._conditions:
                self._conditions[-1] = []
            elif command != "message" and (words := [part for word in raw for part in self._expand(word)]):
                self._do(command, words, path)

    def _do(self, command: str, words: list[str], path: str) -> None:
        if command in ("set", "unset"):
            self._set(words[0], words[1:], path)
        elif command == "list" and len(words) > 2:
            self._list(words[0], words[1], words[2:], path)
        elif command == "project":
            self.variables["PROJECT_NAME"] = Value((words[0],), path)
        elif command == "include":
            self._include(words[0])
        elif command in ("add_library", "add_executable", "cuda_add_library", "cuda_add_executable", "target_sources"):
            sources = (os.path.normpath(os.path.join(self._folder, word)) for word in words[1:])
            if not {"ALIAS", "IMPORTED"}.intersection(words):
                self._sources.setdefault(words[0], set()).update(sources)
        elif command in ("set_target_properties", "set_property") and _PROPERTY in words:
            self._set_property(words, path)
        if any("arch" in word for word in words) and (targets := flag_targets(" ".join(words))):
            earlier = self.flags.words if self.flags else ()
            self.flags = Value((*earlier, *(target.name for target in targets)), path)

    def _set(self, name: str, words: list[str], path: str) -> None:
        if "CACHE" in words:
            if name in self.variables and "FORCE" not in words:
                return
            words = words[: words.index("CACHE")]
        if self._is_needless_default(name):
            return
        # Under a condition, the value from before may stay.
        earlier = self.variables[name].words if self._conditions and name in self.variables else ()
        self.variables[name] = Value(tuple(dict.fromkeys((*earlier, *words))), path)

    def _list(self, action: str, name: str, words: list[str], path: str) -> None:
        earlier = self.variables[name].words if name in self.variables else ()
        if action in ("APPEND", "PREPEND") and not self._is_needless_default(name):
            self.variables[name] = Value(tuple(dict.fromkeys((*earlier, *words))), path)
        elif action == "REMOVE_ITEM":
            self.variables[name] = Value(tuple(word for word in earlier if word not in words), path)

    def _is_needless_default(self, name: str) -> bool:
        """Whether we are under `if(NOT DEFINED name)`, though a preset, the cache or a parent has defined it."""
        guards = (["NOT", "DEFINED", name], ["NOT", name])
        return name in self._given and any(condition[: len(g)] == g for condition in self._conditions for g in guards)

    def _set_property(self, words: list[str], path: str) -> None:
        keyword = next((index for index, word in enumerate(words) if word in ("PROPERTY", "PROPERTIES")), 0)
        values = words[words.index(_PROPERTY) + 1 :]
        # The values end where the next property's name begins.
        end = next((index for index, word in enumerate(values) if word[0].isupper()), len(values))
        for name in words[:keyword]:
            keeps = ("APPEND" in words or self._conditions) and name in self._properties
            self._properties[name] = Value((*(self._properties[name].words if keeps else ()), *values[:end]), path)

    def _include(self, name: str) -> None:
        relative = name if name.endswith((".cmake", ".txt")) else os.path.join("cmake", f"{name}.cmake")
        path = os.path.normpath(os.path.join(self._folder, relative))
        if path not in self._read and len(self._read) < _MAX_FILES:
            self._run(path, self._files.text(path))

    def _expand(self, word: str) -> list[str]:
        def value(reference: re.Match[str]) -> str:
            known = reference[1] != "ENV" and reference[2] in self.variables
            return ";".join(self.variables[reference[2]].words) if known else _UNKNOWN

        for _ in range(3):
            if "$" in word:
                word = _REFERENCE.sub(value, word)[:_MAX_VALUE]
        return [part for part in word.split(";") if part]


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    name, depth = "", 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word == "(":
            depth += 1
        elif word == ")":
            depth = max(depth - 1, 0)
            if depth == 0:
                yield name.lower(), arguments
                name, arguments = "", []
        elif word[0] != "#":
            if depth:
                arguments.append(word.strip('"'))
            else:
                name = word
