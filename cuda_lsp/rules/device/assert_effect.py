"""Device asserts that do work, which a release build drops."""

from collections.abc import Iterator

from cuda_lsp.lints.assert_effects import DEBUG_ASSERTS, dropped_effects
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context

_EXAMPLE = """\
#include <cassert>

__global__ void claim(int* next, int slots) {{
  {}
}}
"""
RULE = Rule(
    "assert-side-effect",
    "warning",
    "An assignment, an increment or an atomic inside a device `assert`.",
    """\
`NDEBUG` removes an `assert` with all that is in it, so the release build does something else than the one that was
tested. An assignment may also be a mistyped `==`. Do the work in a statement of its own, and assert on its result.

The project's own asserts count if they hand their condition to `assert` and to nothing else. Left alone: PyTorch's
`CUDA_KERNEL_ASSERT`, which stays on under `NDEBUG`; code under an `#ifndef NDEBUG`; and an atomic that adds 0.""",
    _EXAMPLE.format('assert(atomicAdd(next, 1) < slots && "no slot is left");'),
    _EXAMPLE.format('int slot = atomicAdd(next, 1);\n  assert(slot < slots && "no slot is left");'),
)


def _check(cx: Context) -> Iterator[Alarm]:
    for call, node, effect in dropped_effects(cx):
        message = (
            f"the {effect} `{cx.unit.show(node)}` is inside `{call.name}`, which `NDEBUG` removes, "
            "so a release build does not do it"
        )
        yield Alarm(RULE, cx.unit.place(call), message)


CHECKS = (Check((RULE,), DEBUG_ASSERTS, _check),)
