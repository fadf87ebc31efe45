"""Device lambdas that carry a pointer to an object on the host."""

from collections.abc import Iterator

from cuda_lsp.api.cccl import HOST_POLICIES
from cuda_lsp.api.kokkos import CLASS_LAMBDA, LAMBDA
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.captures import Reached, is_const, is_launched, own_record, receivers, through_this
from cuda_lsp.lints.reach import can_run
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import origin
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.brackets import closing
from cuda_lsp.syntax.nodes import Assign, Call, Expr, Lambda, Member, Name, Node, Unary, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function, Record

_EXAMPLE = """\
#include <Kokkos_Core.hpp>

struct Field {{
  Kokkos::View<double*> values;
  void zero(int n) {{
    Kokkos::parallel_for(n, {}(int i) {{ values(i) = 0; }});
  }}
}};
"""

RULE = Rule(
    "lambda-captures-this",
    "error",
    "A device lambda that reaches a member through the host's `this`.",
    """\
A lambda in a method does not copy the members that it names. It copies the pointer `this`, even with `[=]` or
`KOKKOS_LAMBDA`, and the device then reads the object from the host's memory, which is an illegal access. Copy the
members to local variables first, or the whole object with `KOKKOS_CLASS_LAMBDA` or `[*this]`.

Left alone are static members, a lambda in a method that itself runs on the device, one that is only called on the host
or is dispatched to a host execution space, and a class with its own `operator new`, which may be in managed memory.

The fix captures the members of a `__device__` lambda by value, or else copies the object. A copy is not offered if the
class has a destructor or the lambda changes the object. It is unsafe: later changes no longer reach the lambda.""",
    _EXAMPLE.format(LAMBDA),
    _EXAMPLE.format(CLASS_LAMBDA),
)

_NO_PLAIN_COPY = regex(r"~\s*\w+\s*\(\s*\)(?!\s*=\s*default)|=\s*delete|\b(?:unique_ptr|mutex|virtual|\w*fstream)\b")
_OWN_NEW = regex(r"\boperator\s+new\b")
_THIS = regex(r"(?<![*\w=])this(?=\s*[,\]])")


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


def _introducer(function: Function, found: Lambda) -> Node:
    text = function.rope.text
    end = closing(text, found.start) if text[found.start] == "[" else found.start + len(LAMBDA)
    return Node(found.start, end)


def _is_changed(member: Reached) -> bool:
    node: Node = member.node
    while isinstance(node.parent, Member) and not node.parent.arrow:
        node = node.parent
    parent = node.parent
    written = (isinstance(parent, Assign) and parent.target is node) or (
        isinstance(parent, Unary) and parent.operator in ("++", "--")
    )
    return written or any(isinstance(found, Function) and not is_const(found) for found in member.meanings[:1])


def _is_plain_field(member: Reached) -> bool:
    is_bare = isinstance(member.node, Name) and len(member.node.parts) == 1
    field = member.meanings[0] if member.meanings and is_bare else None
    return isinstance(field, Var) and field.type is not None and set(field.type.derived) <= {"*"}


def _fixes(cx: Context, found: Lambda, place: Place, reached: list[Reached]) -> tuple[Proposal, ...]:
    text = place.text
    if any(map(_is_changed, reached)) or not (text == LAMBDA or (text[0], text[-1]) == ("[", "]")):
        return ()
    # nvcc allows no initialized captures in a lambda that is also for the host.
    device_only = text[0] == "[" and "__host__" not in cx.unit.rope.text[found.start : found.body.start]
    if device_only and all(map(_is_plain_field, reached)):
        copies = ", ".join(f"{name} = {name}" for name in dict.fromkeys(member.name for member in reached))
        return replace("Capture the members by value", False, place, _with_capture(text, copies))
    if _NO_PLAIN_COPY.search(_class_text(cx, own_record(cx))):
        return ()
    copying = _with_capture(text, "*this") if text[0] == "[" else CLASS_LAMBDA
    return replace(f"Copy the object, with {copying}", False, place, copying)


def _with_capture(captures: str, added: str) -> str:
    replaced, count = _THIS.subn(added, captures)
    return replaced if count else f"{captures[:-1].rstrip()}, {added}]"


def _alarm(cx: Context, found: Lambda, reached: list[Reached]) -> Alarm:
    function = cx.function
    first = {member.name: member for member in reversed(reached)}
    names = list(dict.fromkeys(member.name for member in reached if member.name != "this"))[:3]
    subject = ", ".join(f"`{name}`" for name in names) or "the object"
    copying = CLASS_LAMBDA if function.rope.text.startswith(LAMBDA, found.start) else "`*this`"
    message = (
        f"this lambda reaches {subject} through `this`, which points to the host's memory, so the device makes an "
        f"illegal access. Copy what it needs to local variables, or use {copying}"
    )
    notes = tuple(Note(function.place(first[name].node), f"this is `this->{name}`") for name in names)
    place = function.place(_introducer(function, found))
    return Alarm(RULE, place, message, notes, _fixes(cx, found, place, reached))


def _check(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    if function.space != "host" or not function.owners or not function.may_run_on_device or not function.clean:
        return
    for found in function.lambdas:
        if not found.device or function.on_device(found) or "*this" in found.captures:
            continue
        if not (found.captures.startswith(("[=", "[&]", "[&,")) or _THIS.search(found.captures)):
            continue
        reached = list(through_this(cx, found.body))
        if not reached or _OWN_NEW.search(_class_text(cx, own_record(cx))):
            continue
        if _runs_on_device(cx, found) and can_run(cx, found):
            yield _alarm(cx, found, reached)


CHECK = Check((RULE,), frozenset([LAMBDA, "__device__"]), _check, in_body=True)
