"""Runs the rules on memory spaces over one walk through a function's pointers."""

from collections.abc import Iterator, Sequence

from cuda_lsp.lints.memory.names import MEMORY_WORDS, memory_names, symbol_names
from cuda_lsp.lints.memory.nonlocals import is_certain
from cuda_lsp.lints.memory.origins import on_host
from cuda_lsp.lints.memory.pointer_uses import PointerUse, named_accesses, uses
from cuda_lsp.lints.memory.pointers import Pointers
from cuda_lsp.lints.reach import can_run
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.memory.direction import DIRECTION, impossible_kinds, wrong_direction
from cuda_lsp.rules.memory.release import FREE_MISMATCH, wrong_release
from cuda_lsp.rules.memory.sides import HOST_ACCESS, HOST_POINTER, host_access, host_pointer
from cuda_lsp.sema.context import Context


def _judge(pointers: Pointers, use: PointerUse, others: Sequence[PointerUse]) -> Alarm | None:
    match use.kind:
        case "access":
            return host_access(pointers.cx, use)
        case "kernel":
            return host_pointer(pointers.cx, use, others)
        case "copy":
            return wrong_direction(pointers, use, others)
        case "release":
            return wrong_release(pointers.cx, use)
    return None


def _check(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    if function.space != "host" or function.partial:
        return
    pointers = Pointers(cx)
    found = [*uses(pointers), *named_accesses(pointers, symbol_names(cx.project, function.source))]
    registrations = [use for use in found if use.kind == "register"]
    reported = set()
    for use in found:
        # Both ends of a copy show the same fault.
        key = use.node, use.kind, None if use.kind == "copy" else (use.pointer, use.path)
        alarm = None if key in reported else _judge(pointers, use, registrations)
        if alarm and on_host(function, use.node) and can_run(cx, use.node) and is_certain(cx.project, use.origins):
            reported.add(key)
            yield alarm
    for call, alarm in impossible_kinds(pointers):
        if (call, "copy", None) not in reported and on_host(function, call) and can_run(cx, call):
            yield alarm


CHECK = Check(
    (HOST_ACCESS, HOST_POINTER, DIRECTION, FREE_MISMATCH), MEMORY_WORDS, _check, memory_names, group="host", slow=True
)
