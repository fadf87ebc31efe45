"""Resolves includes without a build, and follows them."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from cuda_lsp import switches
from cuda_lsp.api.known import DIALECT
from cuda_lsp.gpu.platforms import Platform
from cuda_lsp.project.conditions import built_in_macros, is_foreign_arm
from cuda_lsp.project.host import FileProvider
from cuda_lsp.settings import Settings
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Directive, Macro, Source

_SPELLING = regex(r'\s*(?:"([^"]*)"|<([^>]*)>)')
_SYSTEM_HEADERS = frozenset(
    "assert.h complex.h ctype.h errno.h float.h inttypes.h limits.h math.h memory.h signal.h stdarg.h stddef.h "
    "stdint.h stdio.h stdlib.h string.h time.h unistd.h pthread.h windows.h omp.h mpi.h cuda.h cuda_runtime.h "
    "cuda_runtime_api.h cuda_fp16.h cuda_bf16.h cuda_fp8.h cooperative_groups.h mma.h cublas_v2.h".split()
)


def spelling(directive: Directive) -> tuple[str, bool] | None:
    """An include's path, and whether it stands in quotes."""
    found = _SPELLING.match(directive.code, directive.rest) if directive.kind == "include" else None
    if found is None or found.lastindex is None:
        return None
    start, end = (directive.start + offset for offset in found.span(found.lastindex))
    return directive.source.data[start:end].decode(errors="replace").replace("\\", "/"), found.lastindex == 1


def is_source_file(path: str) -> bool:
    """Rather than a header."""
    return path.lower().endswith((".cu", ".hip", ".cpp", ".cc", ".c", ".cxx"))


class GraphChange(NamedTuple):
    unaffected: set[Source]
    """The files that are known not to see the change."""
    headers: bool
    """Whether the others may now see other headers."""
    macro_names: bool


class IncludeGraph:
    """Each header is resolved by its own settings, so that it means the same to every file that includes it."""

    def __init__(
        self,
        host: FileProvider,
        load: Callable[[str], Source | None],
        settings: Callable[[str], Settings],
        platform: Platform,
    ) -> None:
        self._host = host
        self._platform = platform
        self._load = load
        self._settings = settings
        self._spellings: dict[Source, dict[Directive, tuple[str, bool]]] = {}
        self._direct: dict[Source, dict[Directive, Source]] = {}
        self._closures: dict[Source, dict[Source, Directive]] = {}
        self._macros: dict[Source, dict[str, list[Macro]]] = {}
        self._macro_names: dict[Source, frozenset[str]] = {}
        self._definers: dict[str, list[Source]] = {}
        self._resolved: dict[tuple[str, str, bool, tuple[str, ...]], str | None] = {}

    def renew(self, changed: Source) -> GraphChange:
        """A file's directives have changed."""
        self._spellings.pop(changed, None)
        direct, macros = self._direct.pop(changed, None), self._macros.pop(changed, None)
        for name in macros or ():
            self._definers[name].remove(changed)
        has_new_headers = direct is not None and list(direct.items()) != list(self.direct(changed).items())
        has_new_names = has_new_headers or (macros is not None and macros.keys() != self.macros(changed).keys())
        unaffected = {each for each, seen in self._closures.items() if each is not changed and changed not in seen}
        for source in self._closures.keys() - unaffected:
            if has_new_headers:
                del self._closures[source]
            if has_new_names:
                self._macro_names.pop(source, None)
        return GraphChange(unaffected, has_new_headers, has_new_names)

    def spellings(self, source: Source) -> dict[Directive, tuple[str, bool]]:
        """A file's includes, each with its `spelling`."""
        if source not in self._spellings:
            self._spellings[source] = {line: written for line in source.directives if (written := spelling(line))}
        return self._spellings[source]

    def direct(self, source: Source) -> dict[Directive, Source]:
        if source not in self._direct:
            found = self._direct[source] = {}
            for directive, written in () if switches.disabled("includes") else self.spellings(source).items():
                path = not is_foreign_arm(directive.arm, self._platform) and self.resolve(source.path, *written)
                if path and (header := self._load(path)):
                    found[directive] = header
        return self._direct[source]

    def closure(self, source: Source) -> dict[Source, Directive]:
        """Every other file that this one sees, with the first of its own includes that leads there."""
        if source not in self._closures:
            reached: dict[Source, Directive] = {}
            for directive, header in (*self._pre_included(source), *self.direct(source).items()):
                pending = [header]
                while pending:
                    if (current := pending.pop()) not in reached and current is not source:
                        reached[current] = directive
                        pending += self.direct(current).values()
            self._closures[source] = reached
        return self._closures[source]

    def _pre_included(self, source: Source) -> list[tuple[Directive, Source]]:
        """The headers that flags include, each as if by a line before the file's first."""
        paths = (self.resolve(source.path, name, True) for name in self._settings(source.path).pre_includes)
        return [(Directive(source, -1, 0, "include", 0), h) for path in paths if path and (h := self._load(path))]

    def macros(self, source: Source) -> dict[str, list[Macro]]:
        """A file's own `#define`s and `#undef`s by name, in order."""
        if source not in self._macros:
            table = self._macros[source] = {}
            for directive in source.directives:
                if directive.kind in ("define", "undef"):
                    macro = directive.macro = directive.macro or Macro(directive, DIALECT.launchers)
                    table.setdefault(macro.name, []).append(macro)
            for name in table:
                self._definers.setdefault(name, []).append(source)
        return self._macros[source]

    def macro_names(self, source: Source) -> frozenset[str]:
        """The names that a file, its headers, its flags or its compiler define anywhere."""
        if source not in self._macro_names:
            given = (*self._settings(source.path).defines, *built_in_macros(self._platform))
            tables = map(self.macros, (source, *self.closure(source)))
            self._macro_names[source] = frozenset(given).union(*tables)
        return self._macro_names[source]

    def defining_headers(self, source: Source, name: str) -> list[Source]:
        if name not in self.macro_names(source):
            return []
        closure = self.closure(source)
        return sorted((header for header in self._definers.get(name, ()) if header in closure), key=lambda h: h.path)

    def resolve(self, includer: str, written: str, quoted: bool) -> str | None:
        key = os.path.dirname(includer), written, quoted, self._settings(includer).include_paths
        if key not in self._resolved:
            folders = (key[0], *key[3]) if quoted else key[3]
            paths = (os.path.normpath(os.path.join(folder, written)) for folder in folders)
            self._resolved[key] = next(filter(self._host.is_file, paths), None) or self._by_tail(*key[:3])
        return self._resolved[key]

    def _by_tail(self, folder: str, written: str, quoted: bool) -> str | None:
        """The nearest file whose path ends so. With two equally near, we do not know which is meant."""
        if "." not in written or written in _SYSTEM_HEADERS or (written.startswith("sys/") and not quoted):
            return None
        tail = os.sep + os.path.normpath(written).replace(os.pardir + os.sep, "")
        self._host.note_search(os.path.basename(tail))
        matches = [path for path in self._by_name.get(os.path.basename(tail), ()) if path.endswith(tail)]
        ranked = sorted(((nearness(folder, path), "include" in path.split(os.sep)[:-1]), path) for path in matches)
        return ranked[-1][1] if ranked and (len(ranked) == 1 or ranked[-1][0] > ranked[-2][0]) else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        table: dict[str, list[str]] = {}
        for path in self._host.sources():
            table.setdefault(os.path.basename(path), []).append(path)
        return table


def nearness(one: str, other: str) -> int:
    """How many leading folders two paths share."""
    pairs = zip(one.split(os.sep), other.split(os.sep), strict=False)
    return next((index for index, (a, b) in enumerate(pairs) if a != b), one.count(os.sep) + 1)
