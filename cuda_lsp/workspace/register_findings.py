"""The findings that only ptxas can give: spills, and blocks that need more registers than there are."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cuda_lsp.engine.instances import Compiled
from cuda_lsp.engine.kernels import kernels_in, shapes_in
from cuda_lsp.findings import Finding, in_order
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK, limits_for
from cuda_lsp.gpu.occupancy import block_registers
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import functions
from cuda_lsp.rules.external import REGISTER_LIMIT, REGISTER_SPILL
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.values import volume
from cuda_lsp.syntax.source import Place, Source
from cuda_lsp.workspace.compile_findings import as_configured
from cuda_lsp.workspace.workspace import Workspace


def with_register_findings(
    workspace: Workspace, path: str, findings: Sequence[Finding], usages: Sequence[Compiled]
) -> tuple[Finding, ...]:
    """`findings`, and among them those that follow from compiling the file as it is now."""
    project = workspace.project(path)
    if (source := project.source(path)) is None:
        return tuple(findings)
    found = dict.fromkeys((*_spills(project, source, usages), *_refused_launches(project, source, usages)))
    own = (each for each in found if each.path == path)
    return in_order((*findings, *as_configured(own, source, workspace.settings(path))))


def _spills(project: Project, source: Source, usages: Sequence[Compiled]) -> Iterator[Finding]:
    kernels = kernels_in(project, source)
    namesakes = Counter(kernel.qualified for kernel in kernels)
    for kernel in kernels:
        own = [usage for usage in usages if usage.kernel == kernel.qualified]
        spilling = [usage for usage in own if usage.spilled_bytes or usage.spill_load_bytes]
        # Overloads are not told apart, so one is blamed only if they all spill.
        if spilling and (namesakes[kernel.qualified] == 1 or {u.symbol for u in spilling} == {u.symbol for u in own}):
            worst = max(spilling, key=lambda usage: usage.spilled_bytes)
            who = f"`{kernel.name}`" if len({usage.symbol for usage in own}) == 1 else f"an instance of `{kernel.name}`"
            message = (
                f"{who} spills on {worst.target.name}: with {worst.registers} registers per thread, it stores"
                f" {worst.spilled_bytes} bytes to local memory and loads {worst.spill_load_bytes}, which slows it"
            )
            yield _finding(REGISTER_SPILL, kernel.name_place, message, kernel.qualified)


def _refused_launches(project: Project, source: Source, usages: Sequence[Compiled]) -> Iterator[Finding]:
    pieces = (piece for piece in source.walk() if piece.kind != "record")
    for shape in (s for piece in pieces for each in functions(project, piece) for s in shapes_in(project, each)):
        threads = volume(shape.block)
        if not shape.kernel or not threads or threads > MAX_THREADS_PER_BLOCK:
            continue
        own = [usage for usage in usages if usage.kernel == shape.kernel.function.qualified]
        for target in sorted({usage.target for usage in own}):
            # Which instance or overload is launched is not known, so the leanest must be too large.
            registers = min(usage.registers for usage in own if usage.target == target)
            limits, needed = limits_for(target), block_registers(threads, registers)
            if limits and needed > limits.registers_per_block:
                message = (
                    f"{threads} threads with {registers} registers each take {needed} registers on {target.name};"
                    f" the limit for a block is {limits.registers_per_block}, so this launch is refused"
                )
                yield _finding(REGISTER_LIMIT, shape.place, message, shape.function)
                break


def _finding(rule: Rule, place: Place, message: str, function: str) -> Finding:
    return Finding(place.path, place.start, place.end, rule.name, rule.severity, message, function=function)
