"""Finds a file's flags and targets in one project's build files, trying the most reliable kind first."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from cuda_lsp.api.gate import CUDA_SUFFIXES
from cuda_lsp.gpu.targets import Target
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.cmake import HIP_SOURCES, CMakeScope, Inheritance
from cuda_lsp.workspace.builds.cmake_presets import (
    AMD_ARCHITECTURES,
    NVIDIA_ARCHITECTURES,
    ROCM_LIST,
    TORCH_LIST,
    initial_variables,
)
from cuda_lsp.workspace.builds.cmake_targets import Value, words_of
from cuda_lsp.workspace.builds.compilations import Answer, Compilation, Sources, answer_for
from cuda_lsp.workspace.builds.flags import Flags, recognised_targets
from cuda_lsp.workspace.builds.makefile import MAKEFILES, Makefile
from cuda_lsp.workspace.builds.mentioned_flags import makefile_text, python_code_flags, python_text, script_targets
from cuda_lsp.workspace.builds.words import DOUBT, plain
from cuda_lsp.workspace.config_files import build_folders
from cuda_lsp.workspace.layout import DiskView
from cuda_lsp.workspace.roots import ancestors, shown

if TYPE_CHECKING:
    from cuda_lsp.workspace.builds.compile_commands import Database
    from cuda_lsp.workspace.builds.meson import Meson

FoundTargets = tuple[tuple[Target, ...], str]
"""Targets, and where they came from."""

_NAMED_TARGET = regex(r"(?i)(?<![a-z0-9])sm_?(\d{2,3}[af]?)(?![a-z0-9])")
_REACHES_OUT = regex(r"""(?i)<CudaCompile\s[^>]*Include\s*=\s*["'][^"']*(?:\.\.|\$)""")
_HEADER_SUFFIXES = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl")


_relative = lru_cache(maxsize=1024)(shown)


def _first(candidates: Iterable[FoundTargets], amd: bool) -> FoundTargets:
    """The first that has targets of one vendor, without those of the other."""
    each = ((tuple(target for target in targets if target.is_amd == amd), origin) for targets, origin in candidates)
    return next((found for found in each if found[0]), ((), ""))


class Build:
    def __init__(self, root: str, layout: DiskView, report: Callable[[str], None]) -> None:
        self._root = root
        self._layout = layout
        self._files = layout.files
        self._report = report
        self._scopes: dict[str, CMakeScope] = {}
        self._answers_for = cache(self._read_answers)
        self._makefile = cache(self._read_makefile)
        self._meson = cache(self._read_meson)
        self._project = cache(self._read_project)
        self._scripts_in = cache(self._read_scripts)
        self._setup = cache(lambda folder: python_text(self._files.text(folder, "setup.py")))

    def flags(self, path: str) -> tuple[Flags, str]:
        """How a file is compiled, and the name of the build file that says so."""
        answers = [answer for answer in self._answers_for(path).values() if answer.origin]
        if best := next((answer for answer in answers if answer.is_listed), answers[0] if answers else None):
            return best.flags, self._name(best.origin)
        folder = next(filter(self._setup, self._folders(path)), "")
        return (Flags(code_flags=python_code_flags(self._setup(folder))), "setup.py") if folder else (Flags(), "")

    def command(self, path: str) -> tuple[list[str], str]:
        """See `Database.command`. There are no arguments without a compilation database."""
        return self._database[0].command(path) if self._database else ([], "")

    def targets(self, path: str) -> FoundTargets:
        """Returns a file's targets, looking for each vendor's separately. It gets only those that compile it."""
        is_hip = path.lower().endswith(".hip")
        compiled = [self._compiled(path)]
        nvidia = _first(compiled if is_hip else self._candidates(path), amd=False)
        amd = _first(compiled, amd=True)
        if not amd[0]:
            amd = _first([(recognised_targets([os.environ.get(ROCM_LIST, "")]), ROCM_LIST)], amd=True)
        if is_hip or self._is_built_as_hip(path, bool(nvidia[0])):
            variables = map(self._scope(os.path.dirname(path)).variables.get, AMD_ARCHITECTURES)
            amd = _first([*compiled, *self._candidates(path), amd, *map(self._found, variables)], amd=True)
        return (*nvidia[0], *amd[0]), " and ".join(dict.fromkeys(origin for _, origin in (nvidia, amd) if origin))

    def _compiled(self, path: str) -> FoundTargets:
        """The targets of the command that compiles a file, where the database or a makefile spells it out."""
        answers = self._answers_for(path)
        known = next((answers[name] for name in ("database", "make") if answers[name].is_listed), Answer())
        return known.flags.targets, self._name(known.origin)

    def _is_built_as_hip(self, path: str, has_nvidia_targets: bool) -> bool:
        """Whether the build compiles a file that is no `.hip` as HIP. A mere "maybe" never displaces CUDA's check."""
        if not path.lower().endswith(CUDA_SUFFIXES) and not self._has_cuda_files:
            return True
        named = words_of(self._scope(os.path.dirname(path)).variables, HIP_SOURCES)
        named = tuple(word for word in named if has_nvidia_targets or DOUBT not in word)
        if path.lower().endswith(_HEADER_SUFFIXES):
            is_named = any(plain(word).endswith(".cu") for word in named)
        else:
            is_named = path in Sources(map(plain, named))
        # PyTorch translates all of an extension's sources for AMD.
        setups = (script_targets(text) for text in map(self._setup, self._folders(path)) if "gfx" in text)
        return is_named or any(target.is_amd for found in setups for targets in found for target in targets)

    @cached_property
    def _has_cuda_files(self) -> bool:
        return any(path.endswith(".cu") for path in self._layout.project_tree(self._root).files)

    def named_targets(self, path: str) -> FoundTargets:
        """The architecture that a file is named for, as `gemm_sm100.cuh` and `sm90/gemm.cuh` are."""
        *folders, name = self._name(path).split("/")
        if targets := recognised_targets(_NAMED_TARGET.findall(name)):
            return targets, "the file's name"
        named = [found[1] for folder in folders if (found := _NAMED_TARGET.fullmatch(folder))]
        return recognised_targets(named[-1:]), "the folder's name"

    def _candidates(self, path: str) -> Iterator[FoundTargets]:
        answers = {
            name: (each.flags.targets, self._name(each.origin)) for name, each in self._answers_for(path).items()
        }
        listed = [name for name, each in self._answers_for(path).items() if each.is_listed]
        yield from (answers[name] for name in (*listed[:1], "cmake"))
        scope = self._scope(os.path.dirname(path))
        if "cmake" not in listed:
            yield self._found(scope.variables.get(NVIDIA_ARCHITECTURES))
        yield self._found(scope.arch_flags)
        yield answers["meson"]
        scripts = [script for folder in self._folders(path) for script in self._scripts_in(folder)]
        yield from (from_flags for from_flags, _ in scripts)
        yield answers["visual studio"]
        yield recognised_targets([os.environ.get(TORCH_LIST, "")]), TORCH_LIST
        yield self._found(scope.variables.get(TORCH_LIST))
        yield from (from_list for _, from_list in scripts)

    def _read_answers(self, path: str) -> dict[str, Answer]:
        """What each kind of build says. The database is what a build really did, so it counts as listing any file."""
        folders = self._folders(path)
        known = self._database[0].flags(path) if self._database else Flags()
        meson = next(filter(None, map(self._meson, reversed(folders))), None)
        return {
            "database": Answer(known, self._database[1], True) if self._database and any(known) else Answer(),
            "cmake": answer_for(path, (scope.compilations for scope in dict.fromkeys(map(self._scope, folders)))),
            "meson": answer_for(path, meson.groups(folders) if meson else ()),
            "make": answer_for(path, (each.compilations for each in map(self._makefile, folders) if each)),
            "visual studio": answer_for(path, self._visual_studio_groups(path, folders)),
        }

    def _folders(self, path: str) -> list[str]:
        return list(ancestors(os.path.dirname(path), self._root))

    def _scope(self, folder: str) -> CMakeScope:
        for above in reversed(list(ancestors(folder, self._root))) if folder not in self._scopes else ():
            if above not in self._scopes:
                self._scopes[above] = self._scopes.get(os.path.dirname(above), self._top_scope).subfolder(above)
        return self._scopes[folder]

    @cached_property
    def _top_scope(self) -> CMakeScope:
        variables = initial_variables(self._files, self._root, self._build_folders)
        return CMakeScope(self._files, self._root, Inheritance(variables, {}, Value()))

    def _read_meson(self, folder: str) -> "Meson | None":
        if not self._files.text(folder, "meson.build"):
            return None
        from cuda_lsp.workspace.builds.meson import Meson

        return Meson(self._files, folder)

    def _read_makefile(self, folder: str) -> Makefile | None:
        name = next((name for name in MAKEFILES if self._files.text(folder, name)), None)
        return Makefile(self._files, folder, name) if name else None

    def _visual_studio_groups(self, path: str, folders: Sequence[str]) -> Iterator[list[Compilation]]:
        """The projects in the folders around a file, and then those elsewhere that build it or a file beside it."""
        for folder in folders:
            yield [each for project in self._visual_studio_folders.get(folder, ()) for each in self._project(project)]
        elsewhere = [each for project in self._reaching_projects for each in self._project(project)]
        yield [each for each in elsewhere if path in each.sources or each.sources.has_any_in(folders[0])]

    @cached_property
    def _visual_studio_folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for project in self._layout.project_tree(self._root).visual_studio_projects:
            folders.setdefault(os.path.dirname(project), []).append(project)
        return folders

    @cached_property
    def _reaching_projects(self) -> list[str]:
        """The Visual Studio projects that may build sources outside their own folders."""
        projects = self._layout.project_tree(self._root).visual_studio_projects
        return [project for project in projects if _REACHES_OUT.search(self._files.text(project))]

    def _read_project(self, path: str) -> list[Compilation]:
        from cuda_lsp.workspace.builds.visual_studio import compilations

        is_for_cuda = "cudacompile" in self._files.text(path).lower()
        try:
            return compilations(self._files, path, self._root) if is_for_cuda else []
        except (ValueError, RecursionError) as error:
            self._report(f"{path}: left unused, as {error}")
            return []

    def _read_scripts(self, folder: str) -> list[tuple[FoundTargets, FoundTargets]]:
        """For a folder's makefile and its setup.py, the targets of their flags and of TORCH_CUDA_ARCH_LIST."""
        texts = {os.path.join(folder, "setup.py"): self._setup(folder)}
        if makefile := self._makefile(folder):
            texts = {next(iter(makefile.texts)): makefile_text(makefile.texts.values())} | texts
        each = ((script_targets(text), self._name(path)) for path, text in texts.items())
        return [((flags, name), (listed, name)) for (flags, listed), name in each]

    def _found(self, value: Value | None) -> FoundTargets:
        return (recognised_targets(value.words), self._name(value.origin)) if value else ((), "")

    def _name(self, path: str) -> str:
        return path and _relative(path, self._root)

    @cached_property
    def _build_folders(self) -> list[str]:
        return build_folders(self._root)

    @cached_property
    def _database(self) -> "tuple[Database, str] | None":
        for folder in (self._root, *self._build_folders):
            path = os.path.join(folder, "compile_commands.json")
            if text := self._files.text(path):
                from cuda_lsp.workspace.builds.compile_commands import Database

                try:
                    return Database(path, text, self._files), path
                except (ValueError, RecursionError) as error:
                    self._report(f"{path}: left unused, as it is no compilation database: {error}")
        return None
