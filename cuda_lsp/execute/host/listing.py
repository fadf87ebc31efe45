"""A trace as text, for `CUDA_LSP_DUMP=history`."""

from collections.abc import Iterator

from cuda_lsp.execute.host.logic import ALWAYS, TooComplex
from cuda_lsp.execute.host.trace import HostTrace, Step
from cuda_lsp.execute.host.unseen import may_wait


def listing(trace: HostTrace) -> list[str]:
    try:
        return list(_lines(trace))
    except TooComplex:
        return ["its conditions are too tangled"]


def _lines(trace: HostTrace) -> Iterator[str]:
    for step in trace.steps:
        uses = ", ".join(f"{use.mode} {use.buffer.name or '?'}{'' if use.is_sure else ' (maybe)'}" for use in step.uses)
        when = "" if step.when == ALWAYS else f" [condition {step.when}]"
        yield f"{'  ' * (len(step.site.chain()) - 1)}{_kind(step)} {step.site.code}{when}: {uses}".rstrip(": ")
    if lost := sorted(buffer.name for buffer in trace.lost if buffer in trace.uses):
        yield f"lost track of {', '.join(lost)}"


def _kind(step: Step) -> str:
    return "unseen, may wait" if step.kind == "unseen" and may_wait(step) else step.kind
