"""Reads the commands with which a plain `make` would compile CUDA and HIP sources."""

import glob
import os
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.compilations import Compilation, Sources
from cuda_lsp.workspace.builds.flags import parse_flags, split_command
from cuda_lsp.workspace.builds.make_variables import MakeVariable, Variables, arguments_of, closing, stem_of
from cuda_lsp.workspace.builds.words import DOUBT, doubtful, plain
from cuda_lsp.workspace.config_files import ConfigFiles

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""

_CONTINUATION = regex(r"[ \t]*\\\n[ \t]*")
_COMMENT = regex(r"(?<!\\)#.*")
_DIRECTIVE = regex(r"(?:(?:export|override)\s+)*(ifn?eq|ifn?def|else|endif|[-s]?include|define)\b(?!\s*[:?+]*=)\s*(.*)")
_ASSIGNMENT = regex(r"(?:(?:export|override|private)\s+)*([^\s:=?+!#]+)\s*(:{0,3}=|[?+!]=)\s*(.*)")
_QUOTED_PAIR = regex(r"""(["'])(.*?)\1\s+(["'])(.*)\3""")
_SEPARATOR = regex(r"[$:]")
_SHELL_TEXT = regex(r"`[^`]*`|\$\([^)]*\)|\$\{?\w+\}?")
_NVCC = regex(r"(?:^|[/\s\0@+-])(?:nvcc|hipcc)(?:\.exe|_wrapper)?(?:[\s\0\"]|$)")
_NAMES_A_COMPILER = regex(r"(?i)nvcc|hipc(?:c|xx)")
_PRINTS = regex(r"[@+\s-]*(?:echo|printf)\s")
_ABOUT_TARGETS = regex(r"(?i)arch|gfx|sm_|compute_|gencode|(?<!\S)\d{2,3}[af]?(?!\S)")
_MAX_FILES = 200
_MAX_DEPTH = 15
_MAX_EVALUATIONS = 2_000


class _Rule(NamedTuple):
    targets: list[str]
    prerequisites: list[str]
    recipe: list[str]


class _Condition(NamedTuple):
    is_taken: bool | None
    """Whether the present arm is taken. None if we cannot tell."""
    was_taken: bool | None
    """Whether this arm or an earlier one is."""


class Makefile:
    def __init__(self, files: ConfigFiles, folder: str, name: str) -> None:
        self._files = files
        self._folder = folder
        self._path = os.path.join(folder, name)
        self.texts: dict[str, str] = {}
        """The makefile and those that it includes, under whatever condition."""
        self._variables = Variables(folder, self._evaluate, self._glob)
        self._optional: set[str] = set()
        """The variables that may get targets under a condition."""
        self._conditions: list[_Condition] = []
        self._rules: list[_Rule] = []
        self._for_targets: list[tuple[list[str], str, str, str]] = []
        self._rule: _Rule | None = None
        self._evaluations = 0
        self._depth = 0
        self._include(name)
        self.compilations = [each for rule in list(self._rules) for each in self._compilations(rule)]

    def _include(self, name: str) -> None:
        path = os.path.normpath(os.path.join(self._folder, name))
        if path not in self.texts and len(self.texts) < _MAX_FILES and (text := self._files.text(path)):
            self.texts[path] = text
            self._variables.assign("MAKEFILE_LIST", "+=", name, True)
            self._evaluate(text)

    def _evaluate(self, text: str) -> None:
        self._evaluations += 1
        if self._evaluations > _MAX_EVALUATIONS or self._depth > _MAX_DEPTH:
            return
        self._depth += 1
        lines = iter(_CONTINUATION.sub(" ", text).split("\n"))
        for line in lines:
            if line.startswith("\t") and self._rule:
                self._rule.recipe.extend([] if self._is_live is False else [self._as_sure_as_here(line)])
            elif line := _COMMENT.sub("", line).replace("\\#", "#").strip():
                self._line(line, lines)
        self._depth -= 1

    def _line(self, line: str, rest: Iterator[str]) -> None:
        if directive := _DIRECTIVE.fullmatch(line):
            self._directive(directive[1], directive[2], rest)
        elif assignment := _ASSIGNMENT.fullmatch(line):
            self._assign(self._variables.expand(assignment[1]), assignment[2], assignment[3])
        elif self._is_live is False:
            return
        elif (colon := _colon(line)) >= 0:
            self._add_rule(self._variables.expand(line[:colon]).split(), line[colon:].lstrip(":").strip())
        else:
            self._rule = None
            self._variables.expand(line)

    def _directive(self, name: str, text: str, rest: Iterator[str]) -> None:
        if name.startswith("if"):
            verdict = self._test(name, text)
            self._conditions.append(_Condition(verdict, verdict))
        elif name == "else" and self._conditions:
            following, earlier = _DIRECTIVE.fullmatch(text), self._conditions[-1].was_taken
            own = self._test(following[1], following[2]) if following else True
            verdict = False if earlier or own is False else own if earlier is False else None
            self._conditions[-1] = _Condition(verdict, earlier if own is False else earlier or own)
        elif name == "endif":
            del self._conditions[-1:]
        elif name == "define":
            body = "\n".join(takewhile(lambda line: line.strip() != "endef", rest))
            self._assign(text.rstrip(" :?+="), "=", body)
        elif name.endswith("include"):
            for word in self._variables.expand(text).split():
                for path in self._glob(word) if "*" in word else [word]:
                    self._include(path)

    def _assign(self, name: str, operator: str, text: str) -> None:
        self._optional.update([name] if self._conditions and _ABOUT_TARGETS.search(text) else [])
        if self._is_live is not False:
            self._rule = None
            self._variables.assign(name, operator, text, self._is_live is True)

    def _add_rule(self, targets: list[str], text: str) -> None:
        if assignment := _ASSIGNMENT.fullmatch(text):
            self._for_targets.append((targets, assignment[1], assignment[2], self._as_sure_as_here(assignment[3])))
            return
        needs, _, recipe = text.partition(";")
        # In a static pattern rule, the prerequisites follow a second colon.
        pattern, _, needs = self._variables.expand(needs).rpartition(":")
        prerequisites = needs.partition("|")[0].split()
        if pattern:
            stems = [stem for target in targets if (stem := stem_of(pattern.strip(), target)) is not None]
            prerequisites = [each.replace("%", stem) for stem in stems for each in prerequisites[:10]]
        elif targets == [".cu.o"]:
            targets, prerequisites = ["%.o"], ["%.cu"]
        self._rule = _Rule(targets, prerequisites, [recipe])
        self._rules.append(self._rule)

    def _test(self, name: str, text: str) -> bool | None:
        if name.endswith("def"):
            variable = self._variables.table.get(self._variables.expand(text).strip(), MakeVariable(""))
            return None if DOUBT in variable.text else bool(variable.text) == (name == "ifdef")
        quoted = _QUOTED_PAIR.fullmatch(text)
        sides = [
            self._variables.expand(side).strip()
            for side in (quoted.group(2, 4) if quoted else arguments_of(text[1:-1]))
        ]
        return None if len(sides) != 2 or DOUBT in "".join(sides) else (sides[0] == sides[1]) == (name == "ifeq")

    @property
    def _is_live(self) -> bool | None:
        verdicts = {condition.is_taken for condition in self._conditions}
        return False if False in verdicts else None if None in verdicts else True

    def _as_sure_as_here(self, text: str) -> str:
        return text if self._is_live else " ".join(doubtful(self._variables.expand(text).split())).replace("$", "$$")

    def _glob(self, pattern: str) -> list[str]:
        """A file far from the project, such as a system library, may or may not be there on another machine."""
        if os.path.isabs(pattern) and not pattern.startswith(os.path.dirname(self._folder) + os.sep):
            return [DOUBT]
        if "*" not in pattern:
            return [pattern] if self._files.exists(os.path.normpath(os.path.join(self._folder, pattern))) else []
        self._files.exists(os.path.normpath(os.path.join(self._folder, pattern)))  # The cache watches the pattern.
        return sorted(glob.glob(pattern, root_dir=self._folder))

    def _compilations(self, rule: _Rule) -> Iterator[Compilation]:
        """A pattern rule also compiles a source for each target that has variables of its own."""
        own = {target for targets, *_ in self._for_targets for target in targets if "%" not in target}
        for target in sorted(own):
            if stem := next(filter(None, (stem_of(pattern, target) for pattern in rule.targets)), None):
                sources = [each.replace("%", stem) for each in rule.prerequisites]
                yield from self._commands(_Rule([target], sources, rule.recipe))
        yield from self._commands(rule)

    def _commands(self, rule: _Rule) -> Iterator[Compilation]:
        variables, outer = self._variables, self._variables.table
        variables.table = dict(outer)
        for targets, name, operator, text in self._for_targets:
            if any(stem_of(pattern, target) is not None for pattern in targets for target in rule.targets):
                variables.assign(name, operator, text, True)
        sources = " ".join(rule.prerequisites)
        may_compile = ".cu" in sources or ".hip" in sources or _NAMES_A_COMPILER.search("".join(rule.recipe))
        for line in rule.recipe if may_compile else ():
            command = variables.expand(line, {"@": "out", "*": "%", "<": sources, "^": sources, "+": sources})
            if (_NAMES_A_COMPILER.search(line) or _NVCC.search(command)) and not _PRINTS.match(command):
                yield from self._compilation(split_command(_SHELL_TEXT.sub(DOUBT, command)))
        variables.table = outer

    def _compilation(self, arguments: list[str]) -> Iterator[Compilation]:
        is_hipcc = any("hipcc" in word for word in arguments)
        suffixes = (".cu", ".hip", ".cpp", ".cc") if is_hipcc else (".cu", ".hip")
        sources = [plain(word).replace("%", "**/*") for word in arguments if plain(word).endswith(suffixes)]
        if not sources:
            return
        flags = parse_flags(arguments, self._folder, self._files, nvcc=not is_hipcc)
        # Other arms of a condition may give other targets, which the scan of the whole text will find.
        if self._variables.read & self._optional:
            flags = flags._replace(targets=())
        paths = (os.path.normpath(os.path.join(self._folder, source)) for source in sources)
        yield Compilation(Sources(paths), flags, self._path)


def _colon(line: str) -> int:
    """Where the first colon outside a variable is, or -1."""
    start = 0
    while found := _SEPARATOR.search(line, start):
        if found[0] == ":":
            return found.start()
        start = closing(line, found.end()) if line[found.end() : found.end() + 1] in ("(", "{") else found.end()
    return -1
