"""Device asserts that explain nothing."""

from collections.abc import Iterator

from cuda_lsp.api import known
from cuda_lsp.fixes.verbose_assert import plain_message, with_values
from cuda_lsp.lints.asserts import Assertion, assertions
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.source import Place

_EXAMPLE = """\
#include <cassert>

__device__ int look_up(const int* table, int slot, int slots) {{
  assert(slot < slots{});
  return table[slot];
}}
"""

RULE = Rule(
    "assert-without-message",
    "info",
    "An `assert` or `CUDA_KERNEL_ASSERT` in device code that has no message.",
    """\
A device assert fails in thousands of threads at once, far from any debugger, and says only which condition was false.
A message in any usual form counts: `condition && "text"`, `!"text"`, `("text", condition)`, or a macro that takes one.
`assert(false)` is left alone.

The first fix prints the condition's values: `Expected 0 <= idx && idx < size, but got idx = 9999, size = 128`. It
evaluates no call or side effect twice, and no value that the condition guards. The editor also offers it on asserts
that have a message, and keeps that.

- For `assert` it uses the project's own printf-style assert, or else defines `CUDA_ASSERT_VERBOSE` once, which still
  honours `NDEBUG`. In HIP it is `HIP_ASSERT_VERBOSE`.
- For PyTorch's asserts it uses `CUDA_KERNEL_ASSERT_VERBOSE`, with a fallback for releases that lack it. Build with
  `-DC10_ENABLE_VERBOSE_ASSERT` to see the values. On ROCm, PyTorch's asserts abort with no message at all unless
  `C10_USE_ROCM_KERNEL_ASSERT` is defined too. For a file that is built for AMD, the fixes' titles say so.
- Structs and constants are left out. A value whose type is not known is printed, through a small function, only if the
  condition uses it as a number.

It is unsafe, since `printf` costs the kernel registers and stack. The second fix adds a plain message, which costs
nothing.""",
    _EXAMPLE.format(""),
    _EXAMPLE.format(' && "the slot is past the table\'s end"'),
    habit=True,
)


def _is_constant(condition: nodes.Expr) -> bool:
    return all(isinstance(node, (nodes.Number, nodes.Unary, nodes.Cast)) for node in condition.walk())


def _place(cx: Context, assertion: Assertion) -> Place:
    """At the use of a macro that is handed the condition, and otherwise where it is spelled."""
    unit, call = cx.unit, assertion.call
    written = unit.spelled_here(assertion.condition)
    if not unit.from_macro(call) or (written and written != unit.place(call)):
        return unit.place(call)
    first = unit.origins.spelled(unit.rope.origins[call.start])
    last = unit.origins.spelled(unit.rope.origins[call.end - 1])
    if first.anchor.source is not unit.source:
        return unit.place(call)
    return first._replace(last=last.last) if last.anchor is first.anchor and last.first > first.first else first


def _check(cx: Context) -> Iterator[Alarm]:
    for assertion in assertions(cx):
        if assertion.message is None and not _is_constant(assertion.condition):
            condition = cx.unit.show(assertion.condition)
            message = f"this device assert has no message; a failure will not say which values broke `{condition}`"
            fixes = (with_values(cx, assertion), plain_message(cx, assertion))
            yield Alarm(RULE, _place(cx, assertion), message, fixes=tuple(fix for fix in fixes if fix))


CHECKS = (Check((RULE,), known.PLAIN_ASSERTS, _check),)
