"""Memory that is released by the wrong function."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api import guesses, table
from cuda_lsp.api.routine import Library
from cuda_lsp.detect.host.releases import wrong_releases
from cuda_lsp.execute.footprints import Footprints
from cuda_lsp.execute.host import HostTrace
from cuda_lsp.execute.host.origins import Origin
from cuda_lsp.fixes.checked_calls import checked
from cuda_lsp.fixes.proposals import Proposal, Replacement, replace
from cuda_lsp.fixes.reread import is_one_statement
from cuda_lsp.ir.flow import flow_of, reachable
from cuda_lsp.rules.host.memory_manuals import FREE_MISMATCH
from cuda_lsp.rules.host.wording import Fault, helper_of, misuse, reported, subject
from cuda_lsp.rules.memory.wording import describe, source_of
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.values import agreed
from cuda_lsp.syntax.nodes import (
    Assign,
    Binary,
    Call,
    Cast,
    Choice,
    Construct,
    Evaluate,
    Expr,
    Jump,
    Member,
    Name,
    Node,
    Unary,
    Var,
    without_casts,
)
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place

_CHECK_OPENS = regex(r"(?<![\w:.>])(\w+)\s*\(\s*$")
_CHECK_CLOSES = regex(r"\s*\)(?=\s*;)")


class _Release(NamedTuple):
    node: Node
    pointer: Expr
    name: str
    """Of the function or the operator."""


def _library(release: str) -> Library | None:
    """Which of CUDA's two APIs a release belongs to, if any."""
    row = table.named(release)
    return row.library if row and row.is_cuda else None


def _right_release(origin: Origin, wrong: str) -> str | None:
    """The function that releases an origin, from the wrong one's API if possible, so that its check still compiles."""
    same_api = (name for name in origin.releases if _library(wrong) and _library(name) == _library(wrong))
    return next(same_api, origin.releases[0] if origin.releases else None)


def _operand(cx: Context, pointer: Expr, right: str) -> str | None:
    """The pointer, written so that the right function takes it."""
    bare = without_casts(pointer)
    of, place = type_of(cx, bare), cx.unit.spelled_here(bare)
    if place is None or of is None:
        return None
    if right == "cuMemFree":
        return place.text if of.name == "CUdeviceptr" else f"(CUdeviceptr){place.text}"
    if right.startswith("delete"):
        is_typed = of.kind == "pointer" and not (of.element and of.element.kind == "void")
        return place.text if is_typed else None
    if right == "cudaFreeArray":
        return place.text
    is_const = isinstance(bare, Name) and bare.var is not None and bare.var.type is not None and bare.var.type.const
    if isinstance(pointer, Cast) and "*" in pointer.type.derived and (whole := cx.unit.spelled_here(pointer)):
        return whole.text
    return f"(void*){place.text}" if is_const or of.kind != "pointer" else place.text


def _with_its_check(place: Place) -> Place | None:
    """`CHECK(call)`, where that is a whole statement."""
    code = place.anchor.code
    opens = _CHECK_OPENS.search(code, max(0, place.first - 120), place.first)
    closes = _CHECK_CLOSES.match(code, place.last)
    if (
        opens
        and guesses.CHECKS_A_STATUS.search(opens[1])
        and closes
        and code[: opens.start()].rstrip().endswith((";", "{", "}", ")", "else"))
    ):
        return Place(place.anchor, opens.start(), closes.end())
    return None


def _is_spelled_out(use: _Release, place: Place) -> bool:
    """Whether the release is written by its own name, rather than behind a macro."""
    row, text = table.named(use.name), place.text.replace(" ", "")
    return any(name in text for name in (row.spellings if row else (use.name,)))


def _fix(cx: Context, use: _Release, right: str) -> tuple[Proposal, ...]:
    place, operand = cx.unit.spelled_here(use.node), _operand(cx, use.pointer, right)
    if place is None or operand is None or not _is_spelled_out(use, place):
        return ()
    keeps_status = _library(right) and _library(right) == _library(use.name)
    if not keeps_status and (whole := _with_its_check(place)):
        place = whole
    elif not keeps_status and not isinstance(use.node.parent, Evaluate):
        return ()
    text = f"{right} {operand}" if right.startswith("delete") else f"{right}({operand})"
    if not keeps_status and _library(right) and place.text == cx.unit.place(use.node).text:
        text = _in_its_check(cx, use.node, place, text)
    # Without its stream, the release would no longer wait for the work before it.
    safe = not use.name.endswith("Async") and _keeps_destructors(cx, use, right) and _is_last_owner(cx, use)
    return replace(f"Release it with `{right}`", safe, place, text)


def _in_its_check(cx: Context, node: Node, place: Place, call: str) -> str:
    """A call of CUDA's that takes the place of `free` gets the usual check, if that needs no braces."""
    edit = Replacement(place, checked(cx, node, call))
    return edit.text if is_one_statement(cx.project, (edit,), edit) else call


def _keeps_destructors(cx: Context, use: _Release, right: str) -> bool:
    of = type_of(cx, without_casts(use.pointer))
    is_scalar = of is not None and of.element is not None and of.element.kind in ("integer", "float", "half", "pointer")
    return is_scalar or right.startswith("delete") == use.name.startswith("delete")


def _is_last_owner(cx: Context, use: _Release) -> bool:
    """Whether nothing else can release the memory, or use it after this release."""
    pointer, flow = without_casts(use.pointer), flow_of(cx.project, cx.function)
    var, step = pointer.var if isinstance(pointer, Name) else None, flow.step_of(use.node)
    if var is None or step is None or var.kind != "variable" or "static" in var.qualifiers:
        return False
    later = reachable(step.next, lambda each: () if each.node is var else each.next)
    others = [other for other in var.uses if other is not pointer]
    return not any(_hands_over(other) or (flow.step_of(other) in later and not _is_reset(other)) for other in others)


def _is_reset(name: Name) -> bool:
    return isinstance(name.parent, Assign) and name.parent.target is name


def _hands_over(name: Name) -> bool:
    """Whether a use copies the pointer, or may release it."""
    node: Node = name
    while isinstance(node.parent, (Cast, Binary, Choice)):
        node = node.parent
    parent = node.parent
    if isinstance(parent, Call):
        return guesses.CLEANS_UP.search(parent.name) is not None or isinstance(parent.callee, Member)
    if isinstance(parent, Unary):
        return parent.operator.startswith("delete")
    return isinstance(parent, (Var, Construct, Jump)) or (isinstance(parent, Assign) and parent.value is node)


def released_wrongly(trace: HostTrace, footprints: Footprints) -> Iterator[Fault]:
    for found in reported(wrong_releases(trace)):
        step, origin, helper = found.use.step, found.origin, helper_of(found)
        assert step.routine
        wrong, pointer = step.routine.name, found.use.operand.node
        right = agreed(_right_release(each, wrong) for each in found.origins)
        if right is None and any(each.releases for each in found.origins):
            continue
        by = f"`{helper}`, with `{wrong}`" if helper else f"`{wrong}`"
        outcome = "the call fails" if _library(wrong) else "the result is undefined"
        advice = f"use `{right}`" if right else "remove the call"
        # Between `new`, `malloc` and their releases, it does not matter that the memory is pageable.
        made = source_of(origin) if origin.space == "host" and not _library(wrong) else describe(origin)
        message = f"{subject(found)} is {made}, but is released by {by}; {outcome}, so {advice}"
        fixes: tuple[Proposal, ...] = ()
        if right and not helper and isinstance(pointer, Expr):
            fixes = _fix(Context(trace.project, trace.function), _Release(step.site.node, pointer, wrong), right)
        yield misuse(FREE_MISMATCH, found, "released here", message, fixes)
