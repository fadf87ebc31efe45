"""Finds the flags that Makefiles and setup.py mention anywhere, whether or not a plain build would use them."""

from collections.abc import Iterable
from functools import lru_cache

from cuda_lsp.gpu.targets import Target
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.builds.code_flags import code_flags
from cuda_lsp.workspace.builds.flags import flag_targets, recognised_targets
from cuda_lsp.workspace.builds.words import doubtful

_MAX_EXPANSIONS = 256

_MAKE_NOISE = regex(r"#(?:\\\n|[^\n])*|\$\((?:info|warning|error)\s[^\n]*|(?m:^\s*@?echo\s[^\n]*)")
_MAKE_ASSIGNMENT = regex(r"(?m)^[ \t]*(?:export[ \t]+|override[ \t]+)?(\w+)[ \t]*[:?+]*=(.*)$")
_MAKE_LOOP = regex(r"\$\(foreach\s+(\w+)\s*,([^,]*),")
_MAKE_REFERENCE = regex(r"\$[({](\w+)[)}]")
_MAKE_FLAG = regex(r"\barch(?:itecture)?[= ]\s*\S*\$\S*")
_PYTHON_NOISE = regex(r'''(?s)""".*?"""|\'\'\'.*?\'\'\'|("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')|#[^\n]*''')
_TORCH_LIST = regex(r"""(?:TORCH_CUDA_ARCH_LIST|PYTORCH_ROCM_ARCH)["']?\]?\s*(?:[:?]?=|,)\s*["']?([\w.+;: ]+)""")


def makefile_text(texts: Iterable[str]) -> str:
    """Some makefiles without comments, and with a copy of each flag for each value of its variables."""
    text = _MAKE_NOISE.sub("", "\n".join(texts)).replace("\\\n", " ")
    variables: dict[str, list[str]] = {}
    for variable, value in (*_MAKE_ASSIGNMENT.findall(text), *_MAKE_LOOP.findall(text)):
        variables.setdefault(variable, []).extend(value.split())
    flags = (f"-{each}" for flag in _MAKE_FLAG.findall(text) for each in _expansions(flag, variables))
    return "\n".join([text, *(flag.replace("-architecture", "-arch") for flag in flags)])


def python_text(text: str) -> str:
    """Returns Python code without its comments and docstrings."""
    return _PYTHON_NOISE.sub(lambda token: token[1] or "", text)


@lru_cache(maxsize=8)
def python_code_flags(text: str) -> tuple[str, ...]:
    """The flags that change the code, among the strings of a `python_text`. Each of its sources asks."""
    return code_flags(doubtful([string[1:-1] for string in _PYTHON_NOISE.findall(text)]))


def script_targets(text: str) -> tuple[tuple[Target, ...], tuple[Target, ...]]:
    """Returns the targets of a script's `-gencode` and `-arch` flags, and those that it puts in PyTorch's lists."""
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
