"""Device lambdas that reach members through the host's `this`, and whether a copy would do instead."""

from collections.abc import Iterator

from cuda_lsp.api.cccl import HOST_POLICIES
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.captures import Reached, is_const, is_launched, receivers, through_this
from cuda_lsp.lints.reach import can_run
from cuda_lsp.lints.stability import is_write
from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import origin
from cuda_lsp.sema.resolve import own_class
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Call, Expr, Lambda, Member, Name, Node, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.units import Function, Record

_NO_PLAIN_COPY = regex(r"~\s*\w+\s*\(\s*\)(?!\s*=\s*default)|=\s*delete|\b(?:unique_ptr|mutex|virtual|\w*fstream)\b")
_OWN_NEW = regex(r"\boperator\s+new\b")
THIS_CAPTURE = regex(r"(?<![*\w=])this(?=\s*[,\]])")


def _class_text(cx: Context, owner: Type | None, depth: int = 3) -> str:
    """Returns the text of a class, followed by that of its bases."""
    if owner is None or not isinstance(owner.record, Record) or not depth:
        return ""
    return owner.record.anchor.code + "".join(_class_text(cx, base, depth - 1) for base in resolve.bases(cx, owner))


def _is_host_policy(cx: Context, argument: Expr) -> bool:
    policy = origin(cx, argument)
    while isinstance(policy, Call) and isinstance(policy.callee, Member):
        policy = origin(cx, policy.callee.base)
    if isinstance(policy, Name) and policy.qualified in HOST_POLICIES:
        return True
    spaces = [kokkos.constructed_type(cx, item) or kokkos.type_of(cx, item) for item in kokkos.arguments_of(policy)[:1]]
    types = [of for of in (kokkos.constructed_type(cx, policy), kokkos.type_of(cx, argument)) if of]
    named = [*spaces, *(found for of in types if "Policy" in of.name for found in of.arguments)]
    return any(kokkos.space_named(found) == "host" for found in named)


def _runs_on_device(cx: Context, found: Lambda) -> bool:
    calls = receivers(found)
    return is_launched(found) or any(
        not any(_is_host_policy(cx, item) for item in call.arguments[:2]) for call in calls
    )


def is_changed(member: Reached) -> bool:
    node: Node = member.node
    while isinstance(node.parent, Member) and not node.parent.arrow:
        node = node.parent
    written = node.parent is not None and is_write(node.parent) and node.parent.kids[0] is node
    return written or any(isinstance(found, Function) and not is_const(found) for found in member.meanings[:1])


def is_plain_field(member: Reached) -> bool:
    is_bare = isinstance(member.node, Name) and len(member.node.parts) == 1
    field = member.meanings[0] if member.meanings and is_bare else None
    return isinstance(field, Var) and field.type is not None and set(field.type.derived) <= {"*"}


def has_plain_copy(cx: Context) -> bool:
    """Whether the method's own class may be copied to the device."""
    return not _NO_PLAIN_COPY.search(_class_text(cx, own_class(cx)))


def lambdas_with_this(cx: Context) -> Iterator[tuple[Lambda, list[Reached]]]:
    function = cx.function
    if function.space != "host" or not function.owners or not function.may_run_on_device or not function.clean:
        return
    for found in function.lambdas:
        if not found.device or function.on_device(found) or "*this" in found.captures:
            continue
        if not (found.captures.startswith(("[=", "[&]", "[&,")) or THIS_CAPTURE.search(found.captures)):
            continue
        reached = list(through_this(cx, found.body))
        if not reached or _OWN_NEW.search(_class_text(cx, own_class(cx))):
            continue
        if _runs_on_device(cx, found) and can_run(cx, found):
            yield found, reached
