"""A dropped status, in a file that checks most such calls."""

from collections.abc import Iterator

from cuda_lsp.api import table
from cuda_lsp.fixes.checked_calls import fit_of, wrappers_for
from cuda_lsp.fixes.proposals import Proposal, Replacement
from cuda_lsp.fixes.statements import wrap_statement
from cuda_lsp.lints.errors.statuses import MAY_FAIL, dropped, habit_of
from cuda_lsp.project.project import visible_pieces, words_of
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.syntax.nodes import Call, Choice, If, Loop, Unary

_EXAMPLE = """\
#include <cstdlib>
#define CHECK(call) do {{ if ((call) != cudaSuccess) abort(); }} while (0)

void mirror(float* v, float* host) {{
  CHECK(cudaMemset(v, 0, 1024));
  CHECK(cudaMemcpy(v, host, 512, cudaMemcpyHostToDevice));
  {};
  CHECK(cudaDeviceSynchronize());
}}
"""
_COPY = "cudaMemcpy(host, v, 1024, cudaMemcpyDeviceToHost)"
RULE = Rule(
    "unchecked-call",
    "info",
    "An allocation, a copy or a wait whose status is dropped, in a file that checks most such calls.",
    """\
A failed call leaves its memory as it was, and the program goes on with wrong data. A wait also reports the faults of
the kernels before it. The rule speaks only where the file hands at least three of four such calls to a check, since
there the one that is left out is an oversight.

Left alone: a status that is kept, tested or cast to `void`; destructors; and a call that is followed by a check of the
last error.

The fix wraps the call in the file's usual check, with braces if the macro would take an `else` or leave a bare body.
There is none if any definition of the check makes the call twice or not at all, or declares a name that the call uses.
It is safe where the function uses that check already, outside any lambda, the check's definition is known and does not
jump, and the code does not test an allocation's pointer afterwards. Elsewhere the check may end what used to go on.""",
    _EXAMPLE.format(_COPY),
    _EXAMPLE.format(f"CHECK({_COPY})"),
    habit=True,
)


def _check(cx: Context) -> Iterator[Alarm]:
    habit = habit_of(cx.project, cx.unit.source)
    for call in dropped(cx) if habit else ():
        assert habit
        message = f"the status of `{call.name}` is dropped, though this file checks most such calls with `{habit}`"
        yield Alarm(RULE, cx.unit.place(call), message, (), _fixes(cx, call, habit))


def _fixes(cx: Context, call: Call, habit: str) -> tuple[Proposal, ...]:
    """The file's usual check may be one for the other API, or one that spoils this call. Then the next is taken."""
    project, place = cx.project, cx.unit.spelled_here(call)
    if place is None or call.parent is None:
        return ()
    for name in sorted(wrappers_for(cx, place.text), key=lambda name: name != habit):
        fit, row = fit_of(cx, call, name, place.text), table.named(name)
        is_seen = bool(
            row
            or name in project.macro_names(cx.unit.source)
            or visible_pieces(project, cx.unit.source, name.rpartition(":")[2])
        )
        wrapped = Replacement(place, f"{name}({place.text})")
        if fit and (edits := wrap_statement(project, cx.unit.place(call.parent), wrapped, is_seen)):
            is_used_here = name in words_of(project, cx.unit.anchor) and not any(
                f.captures for f in cx.function.lambdas
            )
            is_safe = is_seen and is_used_here and fit.suits and not fit.check.returns and not _may_fail(cx, call)
            return (Proposal(f"Check it with `{name}`", is_safe, edits),)
    return ()


def _may_fail(cx: Context, call: Call) -> bool:
    """Whether the code tests the pointer that an allocation gives, and so means to go on if there is none."""
    row = spelled_routine(call)
    receiver = row.argument("out", call.arguments) if row else None
    names = {cx.unit.code(node.operand) for node in receiver.find(Unary) if node.operator == "&"} if receiver else ()
    tests = (node.condition for node in cx.function.walk() if isinstance(node, (If, Loop, Choice)) and node.condition)
    return any(cx.unit.code(part) in names for test in tests if test.start > call.start for part in test.walk())


CHECK = Check((RULE,), MAY_FAIL, _check, in_body=True, group="statuses")
