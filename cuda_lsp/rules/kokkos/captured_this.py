"""Device lambdas that carry a pointer to an object on the host."""

from collections.abc import Iterator

from cuda_lsp.api.kokkos import CLASS_LAMBDA, LAMBDA
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.lints.kokkos.captures import Reached
from cuda_lsp.lints.kokkos.host_objects import (
    THIS_CAPTURE,
    has_plain_copy,
    is_changed,
    is_plain_field,
    lambdas_with_this,
)
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.brackets import closing
from cuda_lsp.syntax.nodes import Lambda, Node
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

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


def _introducer(function: Function, found: Lambda) -> Node:
    text = function.rope.text
    end = closing(text, found.start) if text[found.start] == "[" else found.start + len(LAMBDA)
    return Node(found.start, end)


def _fixes(cx: Context, found: Lambda, place: Place, reached: list[Reached]) -> tuple[Proposal, ...]:
    text = place.text
    if any(map(is_changed, reached)) or not (text == LAMBDA or (text[0], text[-1]) == ("[", "]")):
        return ()
    # nvcc allows no initialized captures in a lambda that is also for the host.
    device_only = text[0] == "[" and "__host__" not in cx.unit.rope.text[found.start : found.body.start]
    if device_only and all(map(is_plain_field, reached)):
        copies = ", ".join(f"{name} = {name}" for name in dict.fromkeys(member.name for member in reached))
        return replace("Capture the members by value", False, place, _with_capture(text, copies))
    if not has_plain_copy(cx):
        return ()
    copying = _with_capture(text, "*this") if text[0] == "[" else CLASS_LAMBDA
    return replace(f"Copy the object, with {copying}", False, place, copying)


def _with_capture(captures: str, added: str) -> str:
    replaced, count = THIS_CAPTURE.subn(added, captures)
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
    return (_alarm(cx, found, reached) for found, reached in lambdas_with_this(cx))


CHECK = Check((RULE,), frozenset([LAMBDA, "__device__"]), _check, in_body=True)
