"""Kernels and files that need more shared, local, parameter or constant memory than there is."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuda_lsp.gpu.limits import MAX_CONSTANT, Limits
from cuda_lsp.lints.footprint import FootprintPart, Memory, MemoryFootprint, footprint, largest_footprint
from cuda_lsp.lints.launches import Kernel, kernel_of, launches
from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.preprocessor import is_live_with
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.project.targets import failure
from cuda_lsp.project.units import units
from cuda_lsp.rules.check import Alarm, Check, FileCheck, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import LAUNCH_WORDS, launcher_names
from cuda_lsp.sema.layout import variable_layout
from cuda_lsp.syntax.nodes import Var
from cuda_lsp.syntax.source import Piece, Source
from cuda_lsp.syntax.units import Function


def _reversal(declaration: str) -> str:
    return f"""\
__global__ void reverse(float* v, int n) {{
  {declaration};
  for (int i = 0; i < n; ++i) buffer[i] = v[i];
  __syncthreads();
  v[threadIdx.x] = buffer[n - 1 - threadIdx.x];
}}
"""


_TEMPLATES = "A template is judged at the launch that fixes its arguments."
_LOOKUP = """\
struct Table {{ float weights[8192]; }};

__global__ void look_up({}, float* v) {{ v[0] = table{}weights[threadIdx.x]; }}
"""

SHARED = Rule(
    "shared-memory-limit",
    "error",
    "A kernel with more static shared memory than a block can have.",
    f"""\
A kernel may declare 49,152 bytes of shared memory, with that of the device functions that it calls. Targets such as
`sm_90a` allow as much as the opt-in does. Beyond that ptxas fails; larger buffers must be dynamic. Padding counts, and
variables that are never read do not. `max-shared-memory-per-block` sets a tighter budget. {_TEMPLATES}

AMD's GPUs allow 65,536 bytes, and `gfx950` 163,840.""",
    _reversal("__shared__ float buffer[16384]"),
    _reversal("__shared__ float buffer[12288]"),
)
LOCAL = Rule(
    "local-memory-limit",
    "error",
    "A kernel whose local arrays are larger than a thread's local memory.",
    f"""\
A thread has 512 KiB of local memory. nvcc compiles a kernel that needs more, and every launch of it is refused. Arrays
count when they are alive together, with those of the file's device functions that the kernel calls.
`max-local-memory-per-thread` sets a tighter budget. {_TEMPLATES}

On AMD the compiler refuses it instead, from 131,056 bytes where a wavefront has 64 lanes.""",
    _reversal("float buffer[140000]"),
    _reversal("float buffer[1400]"),
)
PARAMETERS = Rule(
    "parameter-size-limit",
    "error",
    "A kernel whose parameters are too large to pass.",
    f"""\
Parameters may take 32,764 bytes, or 4,096 on targets before `sm_70`. Pass a large struct through a pointer to device
memory. {_TEMPLATES} AMD's targets are not judged.""",
    _LOOKUP.format("Table table", "."),
    _LOOKUP.format("const Table* table", "->"),
)
CONSTANT = Rule(
    "constant-memory-limit",
    "error",
    "More `__constant__` data than one file may hold.",
    """\
A file, with its headers, may define 65,536 bytes of constant memory. The finding stands at the declaration that
crosses the limit. Move the largest table to `__device__` memory. AMD has no such limit.""",
    "__constant__ float weights[8192];\n__constant__ float biases[8193];\n",
    "__constant__ float weights[8192];\n__device__ float biases[8193];\n",
)


class _Resource(NamedTuple):
    rule: Rule
    what: str
    of: Callable[[MemoryFootprint], Memory]
    limit: Callable[[Limits], int]
    consequence: str
    budget: str = ""


_DOES_NOT_COMPILE = "it does not compile"
_RESOURCES = (
    _Resource(
        SHARED,
        "static shared memory",
        lambda f: f.shared,
        lambda t: t.static_shared,
        _DOES_NOT_COMPILE,
        "max-shared-memory-per-block",
    ),
    _Resource(
        LOCAL,
        "local arrays per thread",
        lambda f: f.local,
        lambda t: t.local_bytes,
        "its launches are refused",
        "max-local-memory-per-thread",
    ),
    _Resource(PARAMETERS, "parameters", lambda f: f.parameters, lambda t: t.parameter_bytes, _DOES_NOT_COMPILE),
)


def amount(memory: Memory) -> str:
    return f"{'' if memory.exact else 'at least '}{memory.size} bytes"


def part_notes(memory: Memory) -> tuple[Note, ...]:
    largest = sorted(memory.parts, key=lambda part: -part.layout.size)[:8]
    return tuple(Note(part.place, f"`{part.name}` takes {part.layout.size} bytes") for part in largest)


def _excess(cx: Context, kernel: Kernel, resource: _Resource) -> tuple[str, tuple[Note, ...]] | None:
    budget = cx.project.settings(cx.unit.source.path).limits.get(resource.budget)

    def over(limits: Limits) -> tuple[Memory, int] | None:
        limit, largest = resource.limit(limits), largest_footprint(cx.project, *kernel)
        if largest is None or resource.of(largest).size <= (limit if budget is None else min(limit, budget)):
            return None
        found = footprint(cx.project, *kernel)
        size = resource.of(found).size if found else 0
        passed = limit if size > limit else budget if budget is not None and size > budget else None
        return (resource.of(found), passed) if found and passed is not None else None

    if not (found := failure(cx.project, cx.unit.source, over)):
        return None
    (memory, limit), failed = found
    if limit == resource.limit(failed.limits):
        consequence = _DOES_NOT_COMPILE if failed.target.is_amd else resource.consequence
        allowed = f"the limit is {limit} {failed.where}, so {consequence}"
    else:
        allowed = f"the budget is {limit} ({resource.budget})"
    return f"`{kernel.function.name}` has {amount(memory)} of {resource.what}; {allowed}", part_notes(memory)


def _at_kernel(cx: Context) -> Iterator[Alarm]:
    function = cx.function
    for resource in _RESOURCES if function.space == "kernel" else ():
        if found := _excess(cx, Kernel(function), resource):
            yield Alarm(resource.rule, function.name_place, *found)


def _at_launches(cx: Context) -> Iterator[Alarm]:
    for launch in launches(cx):
        kernel = kernel_of(cx, launch)
        if kernel is None or not any(value for _, value in kernel.bindings):
            continue
        for resource in _RESOURCES:
            found = _excess(cx, kernel, resource)
            if found and not _excess(cx, Kernel(kernel.function), resource) and can_run(cx, launch.node):
                yield Alarm(
                    resource.rule, cx.unit.place(launch.node), f"with these template arguments {found[0]}", found[1]
                )


def _constants(project: Project, source: Source) -> Iterator[FootprintPart]:
    for piece in mentions(project, source, "__constant__"):
        for unit in units(project, piece) if isinstance(piece, Piece) and piece.kind != "function" else ():
            declared = () if isinstance(unit, Function) else unit.kids
            for var in (kid for kid in declared if isinstance(kid, Var) and "__constant__" in kid.qualifiers):
                layout = None if "extern" in var.qualifiers else variable_layout(Context(project, unit), var)
                yield from [FootprintPart(var.name, unit.place(var), layout)] if layout else []


def _constant_memory(project: Project, source: Source) -> Iterator[Alarm]:
    own = [] if project.platform.is_amd else list(_constants(project, source))
    if not own:
        return
    headers = project.headers_with(source, "__constant__")
    parts = [part for header in headers for part in _constants(project, header)] + own
    for index in range(len(parts) - len(own), len(parts)) if Memory(tuple(parts)).size > MAX_CONSTANT else ():
        last = parts[index]
        earlier = [part for part in parts[:index] if is_live_with(project, part.place.anchor, last.place.anchor)]
        memory = Memory((*earlier, last))
        if memory.size > MAX_CONSTANT:
            used = f"with `{last.name}` the file has {amount(memory)} of constant memory"
            message = f"{used}; the limit is {MAX_CONSTANT} on any GPU, so it does not compile"
            yield Alarm(CONSTANT, last.place, message, part_notes(memory))
            return


CHECKS = (
    Check((SHARED, LOCAL, PARAMETERS), frozenset(["__global__"]), _at_kernel),
    Check((SHARED, LOCAL, PARAMETERS), LAUNCH_WORDS, _at_launches, launcher_names),
    FileCheck((CONSTANT,), _constant_memory),
)
