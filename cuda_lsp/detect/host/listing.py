"""A history as text, for `CUDA_LSP_DUMP=history`."""

from collections.abc import Iterator

from cuda_lsp.detect.host.history import History, Step
from cuda_lsp.detect.host.logic import ALWAYS
from cuda_lsp.detect.host.unseen import may_wait


def listing(history: History) -> Iterator[str]:
    for step in history.steps:
        uses = ", ".join(f"{use.mode} {use.buffer.name or '?'}{'' if use.is_sure else ' (maybe)'}" for use in step.uses)
        when = "" if step.when == ALWAYS else f" [condition {step.when}]"
        yield f"{'  ' * (len(step.site.chain()) - 1)}{_kind(history, step)} {step.site.code}{when}: {uses}".rstrip(": ")
    if lost := sorted(buffer.name for buffer in history.lost if buffer in history.uses):
        yield f"lost track of {', '.join(lost)}"


def _kind(history: History, step: Step) -> str:
    return "unseen, may wait" if step.kind == "unseen" and may_wait(history.project, step) else step.kind
