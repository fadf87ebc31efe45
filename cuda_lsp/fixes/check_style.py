"""Chooses the statement that checks a launch: the first that compiles in its place and suits it.

The project's own checks come first, then a `return` of the error, then PyTorch's check, and last a macro of ours.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from cuda_lsp.api import guesses, headers, hip, known
from cuda_lsp.fixes.borrowing import borrowed
from cuda_lsp.fixes.names import statement_resolves, support_of
from cuda_lsp.fixes.proposals import Replacement
from cuda_lsp.fixes.spots import Spot
from cuda_lsp.fixes.support import add_helper, can_take, missing_include
from cuda_lsp.fixes.usual_checks import judge, name_of, own_checks, unused_macros, usual_checks
from cuda_lsp.lints.errors.conduct import Conduct, conduct_of
from cuda_lsp.lints.errors.demands import demands_of, is_noexcept, returned_errors
from cuda_lsp.project.included import included_anywhere
from cuda_lsp.project.preprocessor import macro_vocabulary
from cuda_lsp.project.project import Project, visible_pieces, words_of
from cuda_lsp.project.targets import is_written_in_hip
from cuda_lsp.sema.callers import chains_to
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.source import Place, Source
from cuda_lsp.syntax.units import Function

_RETURN = "if (cudaError_t launch_error = cudaGetLastError()) return launch_error;"
_ABORTING = ("CUDA_CHECK_LAUNCH", "CUDA_CHECK_KERNEL_LAUNCH", "CUDA_LSP_CHECK_LAUNCH")
_THROWING = ("CUDA_THROW_ON_LAUNCH_ERROR", "CUDA_LSP_THROW_ON_LAUNCH_ERROR")
_HIP_NAMES = {name: name.replace("CUDA_", "HIP_") for name in (*_ABORTING, *_THROWING)}
"""Each of our macros, with its name in HIP."""
_ABORT = (
    '::fprintf(stderr, "%s:%d: kernel launch failed: %s\\n",',
    "          __FILE__, __LINE__, cudaGetErrorString(launch_error_));",
    "::abort();",
)
_THROW = (
    'throw ::std::runtime_error(::std::string("kernel launch failed: ") +',
    "                           cudaGetErrorString(launch_error_));",
)


class ErrorCheck(NamedTuple):
    statement: str
    conduct: Conduct
    returns: Literal["", "error", "other"] = ""
    support: tuple[Replacement, ...] = ()


class ChosenCheck(NamedTuple):
    check: ErrorCheck
    suits: bool
    """Whether what the check does on a failure is acceptable in its place. If not, it merely compiles there."""


def choose_check(project: Project, place: Place, spots: Sequence[Spot], on_stream: bool) -> ChosenCheck | None:
    """Chooses a check that is written at a place and compiled at some spots.

    `on_stream` says that the launch may be on another stream than the default one.
    """
    fallback = None
    for check in _candidates(project, place, spots):
        if all(_compiles(project, spot, check) for spot in spots):
            if all(_suits(project, spot, check, on_stream) for spot in spots):
                return ChosenCheck(check, True)
            fallback = fallback or ChosenCheck(check, False)
    return fallback


def wrapper_at(project: Project, spot: Spot, wrapper: str, is_used_before: bool) -> ChosenCheck | None:
    """Judges a check that takes a call as its argument. None if it does not compile at the spot.

    One that `is_used_before`, in a block around the spot, compiles there whatever it names or jumps to.
    """
    source, text = spot.function.source, f"{wrapper}(cudaGetLastError())"
    if is_written_in_hip(project, source, spot.place.start):
        text = hip.translated(text)
    check = next(_visible(project, source, text), None)
    if is_used_before:
        return ChosenCheck(check or ErrorCheck(f"{text};", Conduct(), "other"), True)
    if check is None or not _compiles(project, spot, check):
        return None
    return ChosenCheck(check, _suits(project, spot, check, on_stream=True))


def likely_check(project: Project, spot: Spot, may_search: bool) -> str:
    """The statement for a launch that is yet to be written. It is empty if the project has none that the spot sees."""
    source = spot.function.source
    usual = usual_checks(project, source) if may_search else own_checks(project, source)
    if included_anywhere(project, source).any_of(headers.TORCH):
        last: Iterable[ErrorCheck] = [ErrorCheck(f"{known.TORCH_LAUNCH_CHECK}();", Conduct(throws=True))]
    else:
        last = (check for text in unused_macros(project, source) for check in _visible(project, source, text))
    checks = chain((check for text, _ in usual for check in _visible(project, source, text)), last)
    return next((check.statement for check in checks if not check.returns and _compiles(project, spot, check)), "")


def _candidates(project: Project, place: Place, spots: Sequence[Spot]) -> Iterator[ErrorCheck]:
    source = place.anchor.source
    for text, _ in usual_checks(project, source):
        yield from _visible(project, source, text)
    in_hip = is_written_in_hip(project, source, place.start)
    in_torch = included_anywhere(project, source).any_of(headers.TORCH)
    for text in () if in_torch else unused_macros(project, source):
        yield from _visible(project, source, text)
    yield ErrorCheck(hip.translated(_RETURN) if in_hip else _RETURN, Conduct(), "error")
    yield from _torch_checks(project, place) if in_torch and not in_hip else ()
    for text, voter in usual_checks(project, source):
        verdict = judge(project, voter, text) if voter is not source else None
        include = borrowed(project, source, name_of(text), voter) if verdict and not any(verdict) else ()
        if include:
            yield ErrorCheck(f"{text};", conduct_of(project, voter, name_of(text)), "", include)
    if not any(spot.function.source.path.endswith(".c") for spot in spots):
        yield from _helper(project, source, _ABORTING, ("stdio.h", "stdlib.h"), _ABORT, Conduct(ends=True), in_hip)
        if all(_may_start_throwing(project, spot) for spot in spots):
            yield from _helper(
                project, source, _THROWING, ("stdexcept", "string"), _THROW, Conduct(throws=True), in_hip
            )


def _may_start_throwing(project: Project, spot: Spot) -> bool:
    """Whether our macro may throw here, which needs an interpreter that catches the exception.

    A library that is bound elsewhere, and whose own check ends the process, has already decided how it fails.
    """
    source = spot.function.source
    if demands_of(project, spot.function).hosted != "catching":
        return False
    own = (name_of(text) for text, _ in usual_checks(project, source))
    is_bound_here = included_anywhere(project, source).any_of(headers.CATCHING_HOSTS)
    visible = project.includes(source).macro_names(source) - {*_HIP_NAMES, *_HIP_NAMES.values()}
    return is_bound_here or not any(name in visible and conduct_of(project, source, name).ends for name in own)


def _visible(project: Project, source: Source, text: str) -> Iterator[ErrorCheck]:
    """Yields a check that the file can see: first as it is written, and then qualified with its namespace."""
    verdict, name = judge(project, source, text), name_of(text)
    if verdict is None or verdict.needs_context:
        return
    if verdict.evaluates_twice:  # The second time it would find no error, and report that.
        text = text.replace("GetLastError(", "PeekAtLastError(")
    check = ErrorCheck(f"{text};", conduct_of(project, source, name), verdict.returns)
    yield check
    pieces = [piece for piece in visible_pieces(project, source, name) if piece.head.name == name]
    homes = {piece.owners for piece in pieces}
    if len(homes) == 1 and pieces[0].owners and not pieces[0].record:
        yield check._replace(statement=f"{'::'.join(pieces[0].owners)}::{text[text.index(name) :]};")


def _torch_checks(project: Project, place: Place) -> Iterator[ErrorCheck]:
    for name in (known.TORCH_LAUNCH_CHECK, headers.STABLE_LAUNCH_CHECK):
        include = missing_include(project, place.anchor.source, place.start, headers.DECLARED_BY[name][:1])
        yield ErrorCheck(f"{name}();", Conduct(throws=True), "", include)
        yield ErrorCheck(f"{name}();", Conduct(throws=True))


def _helper(
    project: Project,
    source: Source,
    names: tuple[str, ...],
    includes: tuple[str, ...],
    failure: tuple[str, ...],
    conduct: Conduct,
    in_hip: bool,
) -> Iterator[ErrorCheck]:
    names = tuple(_HIP_NAMES[name] for name in names) if in_hip else names
    for name in [name for name in names if _is_free(project, source, name)][:1]:
        body = [
            f"#define {name}()",
            "  do {",
            "    cudaError_t launch_error_ = cudaGetLastError();",
            "    if (launch_error_ != cudaSuccess) {",
            *(f"      {line}" for line in failure),
            "    }",
        ]
        body = list(map(hip.translated, body)) if in_hip else body
        lines = (*(f"#include <{name}>" for name in includes), *(f"{line:<76}\\" for line in body), "  } while (0)")
        yield ErrorCheck(f"{name}();", conduct, "", (add_helper(project, source, name, lines),))


def _is_free(project: Project, source: Source, name: str) -> bool:
    """Whether our macro can take a name. An earlier definition of ours does no harm, since each is guarded."""
    if name in project.includes(source).macro_names(source):
        return "launch_error_" in macro_vocabulary(project, source, name)
    return not visible_pieces(project, source, name)


def _compiles(project: Project, spot: Spot, check: ErrorCheck) -> bool:
    if check.returns and not _may_return(project, spot, check):
        return False
    if not all(can_take(project, edit) for edit in check.support):
        return False
    return statement_resolves(project, spot, check.statement, support_of(check.support))


def _may_return(project: Project, spot: Spot, check: ErrorCheck) -> bool:
    if spot.lambdas:
        return False
    returns_cuda = check.returns == "error" and returned_errors(project, spot.function) == "cuda"
    return returns_cuda or _is_habit(project, spot, check)


def _is_habit(project: Project, spot: Spot, check: ErrorCheck) -> bool:
    """Whether the function uses the check already, and has no lambda in which it might do so."""
    function, name = spot.function, name_of(check.statement)
    in_lambdas = (function.place(found).text for found in function.lambdas if found.captures)
    is_used = not check.statement.startswith("if ") and name in words_of(project, function.anchor)
    return is_used and not (check.returns and any(name in words(text.encode()) for text in in_lambdas))


def _is_habit_of_callers(project: Project, function: Function, check: ErrorCheck) -> bool:
    """Whether a caller uses the check already. The errors that such a caller returns are not CUDA's."""
    name = name_of(check.statement)
    callers = (use.function for use in chains_to(project, function).uses if use.function.name != "main")
    return name not in (*_ABORTING, *map(_HIP_NAMES.get, _ABORTING)) and any(
        name in words_of(project, caller.anchor) for caller in callers
    )


def _may_break_a_hip_build(project: Project, source: Source, check: ErrorCheck) -> bool:
    """A source that is also built for AMD has CUDA's names only if it maps them, or is translated first."""
    included = included_anywhere(project, source)
    if not included.any_of(headers.HIP) or included.any_of(headers.TORCH):
        return False
    written = words(check.statement) & known.LAST_ERROR
    needed = {"cudaGetLastError"} if name_of(check.statement) in (*_ABORTING, *_THROWING) else written
    return not needed <= project.includes(source).macro_names(source)


def _suits(project: Project, spot: Spot, check: ErrorCheck, on_stream: bool) -> bool:
    function, conduct = spot.function, check.conduct
    demands = demands_of(project, function)
    # Whoever gave the stream may be capturing it, or count on not being held up.
    if (conduct.waits and demands.captured) or (conduct.always_waits and on_stream):
        return False
    if conduct.throws and (not demands.may_throw or any(is_noexcept(function, found) for found in spot.lambdas)):
        return False
    if conduct.ends and demands.hosted:
        return False
    if _is_habit(project, spot, check):
        return True
    is_in_hip = is_written_in_hip(project, function.source, spot.place.start)
    if not is_in_hip and _may_break_a_hip_build(project, function.source, check):
        return False
    if demands.returning and (conduct.ends or (conduct.throws and not demands.hosted)):
        return function not in demands.returning and _is_habit_of_callers(project, function, check)
    return not (check.returns and _has_cleanup_after(spot))


def _has_cleanup_after(spot: Spot) -> bool:
    """Whether a `return` here would skip the release of something."""
    function = spot.function
    releases = [
        *(call for call in function.calls if guesses.CLEANS_UP.search(call.name)),
        *(node for node in function.find(nodes.Unary) if node.operator.startswith("delete")),
        *function.find(nodes.Label),
    ]
    return any(function.place(node).first >= spot.place.first for node in releases)
