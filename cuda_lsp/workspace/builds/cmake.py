"""Follows a CMakeLists.txt in order, far enough to learn how its targets are compiled.

Every arm of a condition is followed from the state before it, and the states are then joined (see `words.py`).
"""

import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, reduce
from itertools import pairwise
from typing import NamedTuple

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.cmake_syntax import CMakeCommand, parse
from cuda_lsp.workspace.builds.cmake_targets import (
    ARCHITECTURES,
    HIP_ARCHITECTURES,
    INHERITED,
    Value,
    evaluated,
    nvcc_arguments,
    words_of,
)
from cuda_lsp.workspace.builds.compilations import Compilation, Sources
from cuda_lsp.workspace.builds.flags import flag_targets, parse_flags, recognised_targets
from cuda_lsp.workspace.builds.words import DOUBT, MAX_TEXT, MAX_WORDS, Words, doubtful, either, plain
from cuda_lsp.workspace.config_files import ConfigFiles

_MAX_REPEATED_COMMANDS = 5_000
"""The budget of one CMakeLists.txt for the bodies of loops and functions."""
_MAX_FILES = 200
_MAX_DEPTH = 50

_REFERENCE = regex(r"\$(ENV|CACHE)?\{([^${}]*)\}")
_ESCAPE = regex(r'\\(["\\ ()#$])|\\\n')
_ADDS_A_TARGET = (
    "add_library",
    "add_executable",
    "cuda_add_library",
    "cuda_add_executable",
    "hip_add_library",
    "hip_add_executable",
    "pybind11_add_module",
)
_TARGET_COMMANDS = {
    "target_sources": "SOURCES",
    "target_compile_definitions": "COMPILE_DEFINITIONS",
    "target_compile_options": "COMPILE_OPTIONS",
    "target_include_directories": "INCLUDE_DIRECTORIES",
}
_FOLDER_COMMANDS = {
    "add_compile_definitions": "COMPILE_DEFINITIONS",
    "add_compile_options": "COMPILE_OPTIONS",
    "include_directories": "INCLUDE_DIRECTORIES",
    "add_definitions": "DEFINITIONS",
}
_PROPERTIES = (*INHERITED, *_TARGET_COMMANDS.values())
_KEYWORDS = frozenset("AFTER BEFORE EXCLUDE_FROM_ALL MODULE OBJECT PRIVATE PUBLIC SHARED STATIC SYSTEM WIN32".split())
_WRITES_UNKNOWN = frozenset(
    "cmake_path execute_process get_filename_component get_property get_target_property list math string".split()
)
_FOLDER = "<folder>"
HIP_SOURCES = "<sources in HIP>"
"""The variable that lists the sources whose language is set to HIP."""


class Inheritance(NamedTuple):
    """What a CMakeLists.txt starts with."""

    variables: Mapping[str, Value]
    functions: Mapping[str, CMakeCommand]
    arch_flags: Value


class CMakeScope:
    """One CMakeLists.txt, with the files that it includes.

    Properties are kept as variables named `<target> <property>`, so that conditions treat the two alike.
    """

    def __init__(self, files: ConfigFiles, folder: str, given: Inheritance, parent: "CMakeScope | None" = None) -> None:
        self._files = files
        self._folder = folder
        self.variables = ChainMap(dict(given.variables))
        self._functions = dict(given.functions)
        self.arch_flags = given.arch_flags
        """The targets of the `-gencode` and `-arch` flags in any command, wherever they go."""
        self._handed_down: dict[str, Inheritance] = dict(parent._handed_down) if parent else {}
        self._targets: dict[str, str] = {}
        self._exported: set[str] = set()
        self._includes = 0
        self._open_files: list[str] = []
        self._depth = 0
        self._repeating = 0
        self._budget = _MAX_REPEATED_COMMANDS

    def subfolder(self, folder: str) -> "CMakeScope":
        """A folder sees the variables as they were at its `add_subdirectory`."""
        path = os.path.join(folder, "CMakeLists.txt")
        if not (text := self._files.text(path)):
            return self
        scope = CMakeScope(self._files, folder, self._handed_down.get(folder) or self._inheritance(), self)
        scope.variables["CMAKE_CURRENT_SOURCE_DIR"] = Value((folder,), path)
        for name in ("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"):
            scope.variables.setdefault(name, Value((folder,), path))
        scope._run_file(path, text)
        return scope

    @cached_property
    def compilations(self) -> list[Compilation]:
        return [self._compilation(target, path) for target, path in self._targets.items()]

    def _compilation(self, target: str, path: str) -> Compilation:
        properties = {name: self.variables.get(f"{target} {name}", Value()) for name in _PROPERTIES}
        definitions = (*self._words(f"{_FOLDER} COMPILE_DEFINITIONS"), *words_of(properties, "COMPILE_DEFINITIONS"))
        properties["COMPILE_DEFINITIONS"] = Value(definitions)
        sources = Sources(map(plain, properties["SOURCES"].words))
        language, older_flags = ("HIP", "HIP_HIPCC_FLAGS") if sources.are_hip else ("CUDA", "CUDA_NVCC_FLAGS")
        variables = (f"{_FOLDER} DEFINITIONS", f"CMAKE_{language}_FLAGS", older_flags)
        pasted = tuple(word for name in variables for word in self._words(name))
        flags = parse_flags(list(nvcc_arguments(properties, pasted, language)), self._folder, self._files)
        for name in (HIP_ARCHITECTURES, ARCHITECTURES):
            if targets := recognised_targets(properties[name].words):
                flags, path = flags._replace(targets=tuple(sorted({*targets, *flags.targets}))), properties[name].origin
        return Compilation(sources, flags, path)

    def _inheritance(self) -> Inheritance:
        return Inheritance(dict(self.variables), dict(self._functions), self.arch_flags)

    def _run_file(self, path: str, text: str) -> None:
        outer = self.variables.get("CMAKE_CURRENT_LIST_DIR", Value())
        self.variables["CMAKE_CURRENT_LIST_DIR"] = Value((os.path.dirname(path),), path)
        self._open_files.append(path)
        self._run(parse(text, path))
        self._open_files.pop()
        self.variables["CMAKE_CURRENT_LIST_DIR"] = outer

    def _run(self, commands: Sequence[CMakeCommand]) -> None:
        self._depth += 1
        for command in commands if self._depth < _MAX_DEPTH else ():
            self._budget -= bool(self._repeating)
            if self._repeating and self._budget < 0:
                break
            if command.name == "if":
                self._branch(command.body)
            elif command.name in ("function", "macro") and command.arguments:
                self._functions[command.arguments[0].strip('"').lower()] = command
            elif command.name != "message":
                self._do(command, [word for argument in command.arguments for word in self._expand(argument)])
        self._depth -= 1

    def _do(self, command: CMakeCommand, words: list[str]) -> None:
        name, path = command.name, command.path
        if any("arch" in word for word in words) and (targets := flag_targets(" ".join(words))):
            self.arch_flags = Value(tuple({*self.arch_flags.words, *(target.name for target in targets)}), path)
        if name == "foreach" and words:
            self._loop(command, words[0], words[1:])
        elif name in ("while", "block"):
            self._branch([command])
        elif name in self._functions:
            self._call(self._functions[name], words)
        elif words and not self._change_variables(name, words, path):
            self._change_build(name, words, path)

    def _change_variables(self, name: str, words: list[str], path: str) -> bool:
        """Carries out a command that writes variables. Returns False for any other command."""
        if name in ("set", "unset"):
            self._set(words[0], words[1:], path, name == "set")
        elif name in ("list", "string") and len(words) > 1 and words[0] in ("APPEND", "PREPEND", "REMOVE_ITEM"):
            self._edit_list(words[0], words[1], words[2:], path)
        elif name == "file" and len(words) > 2 and words[0] in ("GLOB", "GLOB_RECURSE"):
            depth = "**" if words[0] == "GLOB_RECURSE" else ""
            parts = map(os.path.split, self._paths(words[2:]))
            self._store(words[1], [os.path.join(folder, depth, pattern) for folder, pattern in parts], path)
        elif name == "project":
            self._store("PROJECT_NAME", words[:1], path)
            for variable in ("PROJECT_SOURCE_DIR", f"{words[0]}_SOURCE_DIR"):
                self._store(variable, [self._folder], path)
        elif name in _WRITES_UNKNOWN:
            for variable in {word for word in words if word in self.variables}:
                self._store(variable, doubtful(self._words(variable)), self.variables[variable].origin)
        else:
            return False
        return True

    def _change_build(self, name: str, words: list[str], path: str) -> None:
        if name == "include":
            self._include(plain(words[0]))
        elif name == "add_subdirectory":
            self._handed_down[self._paths([plain(words[0])])[0]] = self._inheritance()
        elif name in _ADDS_A_TARGET and not {"ALIAS", "IMPORTED", "INTERFACE"}.intersection(words):
            self._add_target(plain(words[0]), words[1:], path)
        elif name in _TARGET_COMMANDS:
            self._extend(plain(words[0]), _TARGET_COMMANDS[name], _without_interface(words[1:]), path)
        elif name in _FOLDER_COMMANDS:
            # Unlike its other settings, a folder's include paths also go to the targets that it has already.
            for owner in (_FOLDER, *(self._targets if name == "include_directories" else ())):
                self._extend(owner, _FOLDER_COMMANDS[name], words, path)
        elif name in ("set_source_files_properties", "set_property") and ("LANGUAGE", "HIP") in pairwise(words):
            self._store(HIP_SOURCES, (*self._words(HIP_SOURCES), *self._paths(words)), path)
        elif name in ("set_target_properties", "set_property"):
            self._set_properties(words, path)

    def _branch(self, arms: Sequence[CMakeCommand]) -> None:
        outcomes = []
        for arm in arms:
            if (is_taken := self._decide(arm)) is False:
                continue
            with self._overlay() as written:
                self._run(arm.body)
            outcomes.append(written)
            if is_taken:
                break
        else:
            outcomes.append({})
        for name in {name for written in outcomes for name in written}:
            values = [written.get(name) or self.variables.get(name, Value(is_surely_set=False)) for written in outcomes]
            # A target that only some arms add has its properties whenever it exists.
            values = [value for value in values if value.origin] if self._is_new_property(name) else values
            origin = next((value.origin for value in values if value.origin), "")
            words = reduce(either, (value.words for value in values)) if values else ()
            self.variables[name] = Value(words, origin, all(value.is_surely_set for value in values))

    def _is_new_property(self, name: str) -> bool:
        return " " in name and name not in self.variables and not name.startswith((_FOLDER, HIP_SOURCES))

    def _decide(self, arm: CMakeCommand) -> bool | None:
        """Returns whether an arm is taken, or None. Only `else`, and the guard around a needless default, are known."""
        if arm.name == "else":
            return True
        words = [word for word in arm.arguments if word != "DEFINED"]
        if len(words) < 2 or words[0] != "NOT" or words[2:3] not in ([], ["AND"], ["OR"]):
            return None
        value = self.variables.get(words[1])
        is_guard = "DEFINED" in arm.arguments or "ARCH" in words[1]
        return False if is_guard and value and value.is_surely_set else None

    def _loop(self, loop: CMakeCommand, variable: str, items: list[str]) -> None:
        if items[:2] == ["IN", "LISTS"]:
            items = [word for name in items[2:] for word in (self._words(name) or (DOUBT,))]
        elif items[:1] in (["IN"], ["RANGE"]):
            items = items[2:] if items[1:2] == ["ITEMS"] else [DOUBT]
        with self._repeated():
            for item in (item for item in items if DOUBT not in item):
                self._store(variable, [item], loop.path)
                self._run(loop.body)
            if unsure := [item for item in items if DOUBT in item]:  # One round stands for all that may not take place.
                self._store(variable, [DOUBT, *unsure, DOUBT], loop.path)
                self._branch([loop._replace(arguments=[])])

    def _call(self, definition: CMakeCommand, words: list[str]) -> None:
        names = definition.arguments[1:]
        bound: dict[str, Sequence[str]] = {"ARGN": words[len(names) :], "ARGV": words}
        bound |= {f"ARGV{index}": [word] for index, word in enumerate(words[:10])}
        bound |= {name: words[index : index + 1] for index, name in enumerate(names)}
        outer, self._exported = self._exported, set()
        with self._repeated(), self._overlay() as written:
            for name, value in bound.items():
                self._store(name, value, definition.path)
            self._run(definition.body)
        # A macro has no scope of its own. Of what a function writes, only properties and what it exports stay.
        local = bound if definition.name == "macro" else {name for name in written if " " not in name} - self._exported
        self.variables.update({name: value for name, value in written.items() if name not in local})
        self._exported = outer | self._exported if definition.name == "macro" else outer

    @contextmanager
    def _overlay(self) -> Iterator[dict[str, Value]]:
        """Collects what is written meanwhile, and leaves the variables as they were."""
        written: dict[str, Value] = {}
        self.variables.maps.insert(0, written)
        yield written
        del self.variables.maps[0]

    @contextmanager
    def _repeated(self) -> Iterator[None]:
        self._repeating += 1
        yield
        self._repeating -= 1

    def _set(self, name: str, words: list[str], path: str, is_set: bool) -> None:
        if "CACHE" in words:
            earlier = self.variables.get(name)
            if earlier and earlier.is_surely_set and "FORCE" not in words:
                return
            words = words[: words.index("CACHE")]
            words = list(either(earlier.words, tuple(words))) if earlier and not earlier.is_surely_set else words
            self._exported.add(name)
        elif words[-1:] == ["PARENT_SCOPE"]:
            if not self._repeating:
                return
            words = words[:-1]
            self._exported.add(name)
        self._store(name, words, path)
        if not is_set:
            self.variables[name] = Value((), path, False)

    def _edit_list(self, action: str, name: str, words: list[str], path: str) -> None:
        earlier = self._words(name)
        if action == "REMOVE_ITEM":
            self._store(name, [word for word in earlier if plain(word) not in words], path)
        else:
            self._store(name, (*earlier, *words) if action == "APPEND" else (*words, *earlier), path)

    def _store(self, name: str, words: Sequence[str], path: str) -> None:
        # Flags are kept one to a word, so that a condition puts in doubt only those that it adds.
        words = " ".join(words).split() if name.endswith("_FLAGS") else words
        self.variables[name] = Value(tuple(words[:MAX_WORDS]), path)

    def _words(self, name: str) -> Words:
        return words_of(self.variables, name)

    def _add_target(self, target: str, words: list[str], path: str) -> None:
        self._targets[target] = path
        for name in _PROPERTIES:
            inherited = f"CMAKE_{name}" if name in INHERITED else f"{_FOLDER} {name}"
            value = self.variables.get(inherited) if name != "COMPILE_DEFINITIONS" else None
            self.variables[f"{target} {name}"] = Value(value.words, value.origin or path) if value else Value((), path)
        self._extend(target, "SOURCES", words, path)

    def _extend(self, owner: str, name: str, words: Sequence[str], path: str) -> None:
        if owner != _FOLDER and owner not in self._targets:
            # The target is a parent's, or comes from a command that we do not know. Only its sources are of use.
            if name != "SOURCES":
                return
            self._adopt(owner, path)
        words = [word for word in words if word not in _KEYWORDS]
        words = self._paths(evaluated(tuple(words))) if name in ("SOURCES", "INCLUDE_DIRECTORIES") else words
        self._store(f"{owner} {name}", (*self._words(f"{owner} {name}"), *words), path)

    def _adopt(self, target: str, path: str) -> None:
        if f"{target} SOURCES" not in self.variables:
            self._add_target(target, [], path)
            return
        self._targets[target] = path
        # The parent may go on to change its macros after this folder is done.
        self._store(f"{target} COMPILE_DEFINITIONS", doubtful(self._words(f"{target} COMPILE_DEFINITIONS")), path)

    def _set_properties(self, words: list[str], path: str) -> None:
        keyword = next((index for index, word in enumerate(words) if word in ("PROPERTY", "PROPERTIES")), 0)
        owners = [owner for owner in map(plain, words[:keyword]) if f"{owner} SOURCES" in self.variables]
        for name in set(_PROPERTIES).intersection(words[keyword:]):
            values = words[words.index(name) + 1 :]
            if words[keyword] == "PROPERTIES":  # The values end where the next property's name begins.
                end = next((index for index, word in enumerate(values) if index and word[0].isupper()), len(values))
                values = values[:end]
            for owner in owners:
                kept = self._words(f"{owner} {name}") if "APPEND" in words[:keyword] else ()
                self._store(f"{owner} {name}", (*kept, *values), path)

    def _include(self, name: str) -> None:
        folders = [*map(plain, self._words("CMAKE_MODULE_PATH")), "cmake"]
        modules = [os.path.join(folder, f"{name}.cmake") for folder in folders]
        for path in self._paths([name] if name.endswith((".cmake", ".txt")) else modules):
            if self._includes < _MAX_FILES and path not in self._open_files and (text := self._files.text(path)):
                self._includes += 1
                self._run_file(path, text)
                return

    def _paths(self, words: Sequence[str]) -> list[str]:
        paths = (os.path.normpath(os.path.join(self._folder, plain(word))) for word in words)
        return [path + DOUBT * (DOUBT in word) for path, word in zip(paths, words, strict=True)]

    def _expand(self, argument: str) -> list[str]:
        def value(reference: re.Match[str]) -> str:
            known = self.variables.get(reference[2]) if reference[1] != "ENV" else None
            if known is None:  # An unknown variable of flags is most likely empty.
                return "" if reference[2].endswith("_FLAGS") else DOUBT
            is_command_line = is_quoted and reference[2].endswith("_FLAGS")
            return (" " if is_command_line else ";").join(known.words) or DOUBT * (not known.is_surely_set)

        is_quoted = argument.startswith('"')
        word = argument[1:].removesuffix('"') if is_quoted else argument
        word = _ESCAPE.sub(r"\1", word) if "\\" in word else word
        for _ in range(3):
            if "${" in word or "$ENV" in word or "$CACHE" in word:
                word = _REFERENCE.sub(value, word[:MAX_TEXT], count=100)[:MAX_TEXT]
        return [part for part in word.split(";") if part]


def _without_interface(words: Sequence[str]) -> list[str]:
    """What follows INTERFACE is for a target's users alone."""
    kept, is_own = [], True
    for word in words:
        if word in ("INTERFACE", "PUBLIC", "PRIVATE"):
            is_own = word != "INTERFACE"
        elif is_own:
            kept.append(word)
    return kept
