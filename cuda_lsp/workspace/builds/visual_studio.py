"""Reads how a Visual Studio project compiles its CUDA sources, in each of its configurations."""

import os
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.compilations import Compilation, Sources
from cuda_lsp.workspace.builds.flags import as_one_item, parse_flags, split_command
from cuda_lsp.workspace.builds.words import DOUBT, MAX_TEXT, doubtful
from cuda_lsp.workspace.config_files import ConfigFiles
from cuda_lsp.workspace.roots import ancestors

_PROPERTY = regex(r"\$\(([^()]*)\)")
_METADATA = regex(r"%\((?:\w+\.)?(\w+)\)")
_COMPARISON = regex(r"\s*\(?\s*'([^']*)'\s*([=!])=\s*'([^']*)'\s*\)?\s*")
_EXISTS = regex(r"(?i)\s*(!?)\s*exists\s*\(\s*'([^']*)'\s*\)\s*")
_OR, _AND = regex(r"(?i)\sor\s"), regex(r"(?i)\sand\s")
_SWITCHES = {
    "generaterelocatabledevicecode": "-rdc=true",
    "extensiblewholeprogramcompilation": "-ewp",
    "fastmath": "--use_fast_math",
    "gpudebuginfo": "-G",
}
_MAX_FILES = 100
_MAX_CONFIGURATIONS = 16

Metadata = dict[str, str]
"""By name in lower case, since MSBuild ignores case."""


def compilations(files: ConfigFiles, path: str, root: str) -> list[Compilation]:
    """Raises ValueError if the project is not XML."""
    project = _document(files, path)
    names = [each.get("Include", "") for each in project.iter() if _tag(each) == "projectconfiguration"]
    evaluations = (_Evaluation(files, path, root, name) for name in names[:_MAX_CONFIGURATIONS] or [f"{DOUBT}|{DOUBT}"])
    return [compilation for each in evaluations for compilation in each.compilations(project)]


class _Evaluation:
    """MSBuild takes all the properties first, then the items' definitions, and then the items."""

    def __init__(self, files: ConfigFiles, path: str, root: str, configuration: str) -> None:
        self._files = files
        self._path = path
        self._root = root
        self._folder = os.path.dirname(path)
        name, _, platform = configuration.partition("|")
        self._properties = {"configuration": name, "platform": platform}
        self._properties |= {"projectdir": self._folder + os.sep, "msbuildprojectdirectory": self._folder}
        self._groups: list[Element] = []
        self._imported = {path}

    def compilations(self, project: Element) -> Iterator[Compilation]:
        shared = (os.path.join(folder, "Directory.Build.props") for folder in ancestors(self._folder, self._root))
        self._import(next(filter(self._files.exists, shared), ""))
        self._read(project, self._folder)
        host, cuda = self._definition("clcompile"), self._definition("cudacompile")
        by_arguments: dict[tuple[str, ...], list[str]] = {}
        for item, _ in self._members("itemgroup", "cudacompile"):
            metadata = self._with_metadata(cuda, item, True)
            if metadata.get("excludedfrombuild", "").lower() != "true":
                sources = map(self._file, _list(self._expand(item.get("Include", ""))))
                by_arguments.setdefault(tuple(_arguments(metadata, host)), []).extend(sources)
        for arguments, paths in by_arguments.items():
            yield Compilation(Sources(paths), parse_flags(arguments, self._folder, self._files), self._path)

    def _read(self, parent: Element, folder: str) -> None:
        for element in parent:
            self._properties["msbuildthisfiledirectory"] = folder + os.sep
            tag, holds = _tag(element), self._holds(element)
            if tag in ("itemdefinitiongroup", "itemgroup"):
                self._groups.append(element)
                for each in element.iter():  # It is evaluated later, when another file is being read.
                    each.text = each.text and each.text.replace("$(MSBuildThisFileDirectory)", folder + os.sep)
            elif holds is False:
                continue
            elif tag == "propertygroup":
                for each in element:
                    self._assign(self._properties, each, holds is True)
            elif tag == "importgroup":
                self._read(element, folder)
            elif tag == "import":
                self._import(self._file(self._expand(element.get("Project", "")), folder))

    def _import(self, path: str) -> None:
        if path not in self._imported and len(self._imported) < _MAX_FILES and self._files.text(path):
            self._imported.add(path)
            self._read(_document(self._files, path), os.path.dirname(path))

    def _members(self, group_tag: str, tag: str) -> Iterator[tuple[Element, bool]]:
        """Yields the elements with a tag in the groups of one kind, each with whether its conditions surely hold."""
        for group in self._groups:
            for member in group if _tag(group) == group_tag else ():
                if _tag(member) == tag and False not in (verdicts := (self._holds(group), self._holds(member))):
                    yield member, all(verdicts)

    def _definition(self, tag: str) -> Metadata:
        metadata: Metadata = {}
        for member, is_sure in self._members("itemdefinitiongroup", tag):
            metadata = self._with_metadata(metadata, member, is_sure)
        return metadata

    def _with_metadata(self, inherited: Metadata, item: Element, is_sure: bool) -> Metadata:
        metadata = dict(inherited)
        for element in item:
            self._assign(metadata, element, is_sure)
        return metadata

    def _assign(self, table: dict[str, str], element: Element, is_sure: bool) -> None:
        if (holds := self._holds(element)) is False:
            return
        text = self._expand((element.text or "").strip())
        text = _METADATA.sub(lambda found: table.get(found[1].lower(), ""), text, count=20)[:MAX_TEXT]
        if not (is_sure and holds):
            text = ";".join(doubtful(_list(f"{table.get(_tag(element), '')};{text}")))
        table[_tag(element)] = text

    def _holds(self, element: Element) -> bool | None:
        """None for a condition that we cannot decide."""
        if not (condition := element.get("Condition", "").strip()):
            return True
        terms = [[self._test(test) for test in _AND.split(term)] for term in _OR.split(condition)]
        if any(map(all, terms)):
            return True
        return False if all(False in tests for tests in terms) else None

    def _test(self, test: str) -> bool | None:
        if found := _EXISTS.fullmatch(test):
            path = self._expand(found[2])
            return None if DOUBT in path else self._files.exists(self._file(path)) != bool(found[1])
        if not (found := _COMPARISON.fullmatch(test)):
            return None
        left, right = self._expand(found[1]).lower(), self._expand(found[3]).lower()
        if (left, right) == (DOUBT, ""):  # The guard around a default.
            left = ""
        return None if DOUBT in left + right else (left == right) == (found[2] == "=")

    def _expand(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            return self._properties.get(found[1].strip().lower(), DOUBT)

        return _PROPERTY.sub(value, text, count=100)[:MAX_TEXT]

    def _file(self, written: str, folder: str = "") -> str:
        return os.path.normpath(os.path.join(folder or self._folder, written.replace("\\", "/")))


def _arguments(cuda: Metadata, host: Metadata) -> Iterator[str]:
    """CUDA sources also get the host compiler's macros and include folders, unless the project says otherwise."""

    def with_host(own: str, switch: str, hosts: str) -> list[str]:
        inherited = "" if cuda.get(switch, "").lower() == "false" else host.get(hosts, "")
        return _list(f"{cuda.get(own, '')};{inherited}")

    for pair in _list(cuda.get("codegeneration", "")):
        virtual, _, real = pair.replace(" ", "").partition(",")
        yield f"-gencode=arch={virtual},code={real or virtual}"
    for folder in with_host("include", "usehostinclude", "additionalincludedirectories"):
        yield "-I" + as_one_item(folder.replace("\\", "/"))
    yield from (f"-D{define}" for define in with_host("defines", "usehostdefines", "preprocessordefinitions"))
    yield from (flag for name, flag in _SWITCHES.items() if cuda.get(name, "").lower() == "true")
    yield f"-maxrregcount={cuda.get('maxregcount', '0')}"
    options = cuda.get("additionaloptions", "")
    arguments = split_command(options.replace("\\", "/").replace(f"{DOUBT};", " "))
    yield from doubtful(arguments) if options.endswith(DOUBT) else arguments


def _document(files: ConfigFiles, path: str) -> Element:
    try:
        return fromstring(files.text(path))
    except ParseError as error:
        raise ValueError(f"{os.path.basename(path)} is not XML: {error}") from None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _list(text: str) -> list[str]:
    return [item for part in text.split(";") if (item := part.strip())]
