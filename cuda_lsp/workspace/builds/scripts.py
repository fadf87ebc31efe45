"""Reads the architectures out of Makefiles and setup.py."""

from cuda_lsp.gpu.targets import Target
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.flags import flag_targets, recognised_targets
from cuda_lsp.workspace.config_files import ConfigFiles

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
_MAX_EXPANSIONS = 256

_MAKE_NOISE = regex(r"#(?:\\\n|[^\n])*|\$\((?:info|warning|error)\s[^\n]*|(?m:^\s*@?echo\s[^\n]*)")
_MAKE_INCLUDE = regex(r"(?m)^[ \t]*-?include[ \t]+([\w./-]+)[ \t]*$")
_MAKE_ASSIGNMENT = regex(r"(?m)^[ \t]*(?:export[ \t]+|override[ \t]+)?(\w+)[ \t]*[:?+]*=(.*)$")
_MAKE_LOOP = regex(r"\$\(foreach\s+(\w+)\s*,([^,]*),")
_MAKE_REFERENCE = regex(r"\$[({](\w+)[)}]")
_MAKE_FLAG = regex(r"\barch(?:itecture)?[= ]\s*\S*\$\S*")
_PYTHON_NOISE = regex(r'''(?s)""".*?"""|\'\'\'.*?\'\'\'|("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')|#[^\n]*''')
_TORCH_LIST = regex(r"""TORCH_CUDA_ARCH_LIST["']?\]?\s*(?:[:?]?=|,)\s*["']?([\w.+; ]+)""")


def makefile_text(files: ConfigFiles, folder: str, name: str) -> str:
    """With its includes, without comments, and with a copy of each flag for each value of its variables."""
    text = files.text(folder, name)
    text = "\n".join([text, *(files.text(folder, included) for included in _MAKE_INCLUDE.findall(text))])
    text = _MAKE_NOISE.sub("", text).replace("\\\n", " ")
    variables: dict[str, list[str]] = {}
    for variable, value in (*_MAKE_ASSIGNMENT.findall(text), *_MAKE_LOOP.findall(text)):
        variables.setdefault(variable, []).extend(value.split())
    flags = (f"-{each}" for flag in _MAKE_FLAG.findall(text) for each in _expansions(flag, variables))
    return "\n".join([text, *(flag.replace("-architecture", "-arch") for flag in flags)])


def python_text(files: ConfigFiles, folder: str, name: str) -> str:
    """Without comments and docstrings."""
    text = files.text(folder, name)
    return _PYTHON_NOISE.sub(lambda token: token[1] or "", text) if "arch" in text.lower() else ""


def script_targets(text: str) -> tuple[tuple[Target, ...], tuple[Target, ...]]:
    """Those of its `-gencode` and `-arch` flags, and those that it gives TORCH_CUDA_ARCH_LIST."""
    return flag_targets(text), recognised_targets(_TORCH_LIST.findall(text))


def _expansions(flag: str, variables: dict[str, list[str]]) -> list[str]:
    done, pending = [], [flag]
    for _ in range(_MAX_EXPANSIONS):
        if not pending:
            break
        text = pending.pop()
        if reference := _MAKE_REFERENCE.search(text):
            pending += (text.replace(reference[0], word)[:200] for word in variables.get(reference[1], ()))
        else:
            done.append(text)
    return done
