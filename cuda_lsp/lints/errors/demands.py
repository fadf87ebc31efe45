"""What a function, and those that call it, forbid a check in it to do."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cuda_lsp.api import failures, guesses, headers, runtime, table
from cuda_lsp.project.facts import fact
from cuda_lsp.project.included import included_anywhere, included_at
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema.callers import chains_to
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.lexer import CHEVRONS, words
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.units import Function

_NOEXCEPT = regex(r"\bnoexcept\b(?!\s*\(\s*false\s*\))|\bthrow\s*\(\s*\)|\bnothrow\b|\b[A-Z_]*NO(?:EXCEPT|THROW)\b")
_C_LINKAGE = regex(r'\bextern\s*"[ ]*"')
_PARALLEL = regex(r"#\s*pragma\s+omp\s+parallel")
_CLEAN_TYPE = regex(r"<.*>|\([^()]*\)")
_SAMPLED_FILES = 16

Errors = Literal["", "cuda", "other"]
"""Whether a function returns its errors, and whether a `cudaError_t` may be returned as it is."""
_Hosted = Literal["", "catching", "other"]
"""Whether the process is not the function's to end, as in an interpreter, and whether exceptions are expected there."""


class Demands(NamedTuple):
    may_throw: bool = True
    hosted: _Hosted = ""
    returning: tuple[Function, ...] = ()
    """The function and those of its callers that return their errors."""
    captured: bool = False
    """Whether it or a caller captures a stream into a graph."""


@query
def demands_of(project: Project, function: Function) -> Demands:
    chain = [*dict.fromkeys([function, *(use.function for use in chains_to(project, function).uses)])]
    included = [included_anywhere(project, source) for source in dict.fromkeys(each.source for each in chain)]
    catching = any(each.any_of(headers.CATCHING_HOSTS) for each in included)
    other = any(each.any_of(headers.OTHER_HOSTS) for each in included)
    # A library may serve both an example and an extension, unless `main` is sure to include the host's headers.
    mains = [included_at(project, each.source, each.anchor.start) for each in chain if each.name == "main"]
    has_main = any(
        not (catching or other) or each.any_of(headers.CATCHING_HOSTS + headers.OTHER_HOSTS) for each in mains
    )
    is_program = has_main and not any(each.name in headers.BINDINGS for each in chain)
    catching = catching or (not is_program and not other and _is_mostly_an_extension(project))
    hosted: _Hosted = "" if is_program else "catching" if catching else "other" if other else ""
    return Demands(
        not any(map(_forbids_exceptions, chain)) and (catching or not other),
        hosted or ("catching" if _throws_its_errors(function) else ""),
        tuple([each for each in chain if returned_errors(project, each)]),
        any(not each.words.isdisjoint(failures.BEGINS_CAPTURE) for each in chain),
    )


@fact
def _is_mostly_an_extension(project: Project) -> bool:
    """Whether most files that launch are built for an interpreter. A path from a binding cannot always be found."""
    if not any(project.search_paths(word) for word in sorted(headers.BINDINGS)):
        return False
    sample = project.search(CHEVRONS, _SAMPLED_FILES)
    return 2 * sum(included_anywhere(project, file).any_of(headers.CATCHING_HOSTS) for file in sample) > len(sample)


def _forbids_exceptions(function: Function) -> bool:
    """Whether an exception would end the process: in a destructor, or under `noexcept`, C linkage or `omp parallel`."""
    specifiers = function.specifiers
    is_destructor = "~" in function.leading and "noexcept" not in specifiers
    return is_destructor or any(
        pattern.search(text)
        for pattern, text in ((_NOEXCEPT, specifiers), (_C_LINKAGE, specifiers), (_PARALLEL, function.anchor.code))
    )


def _throws_its_errors(function: Function) -> bool:
    throws = [node for node in function.find(nodes.Unary) if node.operator == "throw" and not function.from_macro(node)]
    return function.name != "main" and _follows_a_failure(throws)


def _follows_a_failure(exits: Sequence[nodes.Node]) -> bool:
    tests = (up.condition for node in exits for up in node.ancestors() if isinstance(up, nodes.If))
    return any(_is_status(node) for test in tests for node in test.walk())


def is_noexcept(function: Function, found: nodes.Lambda) -> bool:
    return _NOEXCEPT.search(function.rope.text, found.start, found.body.start) is not None


@query
def returned_errors(_: Project, function: Function) -> Errors:
    """Whether a function returns its errors, judged by its return type, or else by what it returns and when."""
    written = _CLEAN_TYPE.sub("", function.specifiers)
    named = words(written) - set(function.head.qualifier)
    if function.name in ("", "main") or "*" in written or "void" in named or function.unfinished:
        return ""
    if not named.isdisjoint(failures.ERROR_TYPES):
        return "cuda"
    if any(guesses.STATUS_TYPE.search(word) for word in named):
        return "other"
    returns = [jump for jump in function.find(nodes.Jump) if jump.value and not nodes.closure_around(jump)]
    if any(jump.value and _is_status(nodes.without_casts(jump.value)) for jump in returns):
        return "cuda" if "int" in named else "other"
    return "other" if _follows_a_failure(returns) else ""


def _is_status(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Call):
        return (row := table.named(node.name)) is not None and row.is_cuda
    if isinstance(node, nodes.Binary) and node.operator in ("==", "!="):
        return any(map(_is_status, node.kids))
    written = node.var.type if isinstance(node, nodes.Name) and node.var else None
    is_success = isinstance(node, nodes.Name) and node.text in runtime.SUCCESS
    return is_success or (written is not None and written.name.text in failures.ERROR_TYPES)
