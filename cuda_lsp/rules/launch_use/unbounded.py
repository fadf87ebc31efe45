"""Launches whose extents follow the size of the input, past the GPU's limits or down to 0."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice

from cuda_lsp.detect.configurations import Configuration, configurations, configurations_at
from cuda_lsp.detect.host_runs import uncast
from cuda_lsp.detect.unbounded import Axis, witness
from cuda_lsp.gpu.limits import MAX_AMD_BLOCK, MAX_BLOCK, MAX_GRID
from cuda_lsp.lints.launches import launches
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.launchers import LAUNCH_WORDS, launcher_names
from cuda_lsp.sema.values import AXES
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

_EXAMPLE = """\
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

__global__ void scale(float* v, int width) {{
  for (int i = threadIdx.x; i < width; i += blockDim.x) v[blockIdx.x * width + i] *= 2;
}}

void twice(torch::Tensor v) {{
  if (v.numel() == 0) return;
  const int width = v.size(1);
  scale<<<v.size(0), {}, 0, at::cuda::getCurrentCUDAStream()>>>(v.data_ptr<float>(), width);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}}
"""

RULE = Rule(
    "unbounded-launch-extent",
    "warning",
    "A block, or a grid's y or z, that follows the input's size with no cap; or a grid of 0 for empty input.",
    """\
A block has at most 1024 threads, a grid at most 65535 blocks along y and z, and no extent may be 0. A launch that takes
these from `size(i)` or `numel()` works on the tensors that it was tested with, and is refused for a wider one, a larger
batch or an empty one.

An extent is followed through variables and rounding helpers. For a grid's y and z, a plain integer that the function
is given counts as a size too; for a block it does where a caller takes it from a tensor.

A `min` is a cap, and a `max` keeps a grid from 0. So is a test or an assertion that the failing value does not pass,
in the function or in all of its callers; a test from below is no cap. A comparison with a value that is not known
counts as one, and so does a division by such a value.

By default only what everyday sizes run into is reported: a block that follows a tensor's extent, and a grid's y or z
that multiplies sizes, so that 512 along each axis is too much. With `preview`, or when the rule is selected, a grid
that needs one very large size is reported too, and so is empty input.

There is no fix: a capped launch needs a kernel that loops.""",
    _EXAMPLE.format("width"),
    _EXAMPLE.format("std::min(width, 1024)"),
)

_MOST_INSTANCES = 3
"""A launch that a dispatch macro or a loop repeats is judged by the first so many."""
_AXES = (
    *(Axis(3 + axis, most) for axis, most in enumerate(MAX_BLOCK)),
    *(Axis(axis, most) for axis, most in enumerate(MAX_GRID) if axis),
    *(Axis(axis, 0) for axis in range(3)),
)
_AMD_AXES = (*(Axis(3 + axis, most) for axis, most in enumerate(MAX_AMD_BLOCK)), *(Axis(axis, 0) for axis in range(3)))


def _alarm(cx: Context, made: Configuration) -> tuple[Hashable, Alarm] | None:
    """Reports the first extent that needs a cap, or else empty input. Launches with one cause share a finding."""
    modest = not cx.project.settings(cx.unit.source.path).wants_all_of(RULE.name)
    for axis in _AMD_AXES if cx.project.platform.is_amd else _AXES:
        if modest and not axis.limit:
            break
        if (found := witness(cx.project, made, axis, modest)) is None:
            continue
        size = found.input
        subject = f"the {'block' if axis.is_of_block else 'grid'}'s {AXES[axis.position % 3]}"
        if axis.limit:
            message = (
                f"{subject} grows with `{size.name}` and has no cap; the limit is {axis.limit}, "
                f"so the launch is refused when that is {found.scenario.number(size)}"
            )
        else:
            message = (
                f"{subject} is 0 when `{size.name}` is, so the launch is refused for empty input. "
                "Return early in that case"
            )
        notes = (Note(size.site.place, f"`{size.name}` comes from here"),) if size.site else ()
        return (axis, uncast(axis.of(made.launch))), Alarm(RULE, made.place, message, notes)
    return None


def _check(cx: Context) -> Iterable[Alarm]:
    function = cx.function
    seen: Counter[Place] = Counter()
    by_cause: dict[Hashable, Alarm] = {}
    for launch in launches(cx) if function.clean and not function.partial else ():
        seen[place := function.place(launch.node)] += 1
        if seen[place] > _MOST_INSTANCES:
            continue
        if launch.inner and _is_reported_in(cx, launch.inner[0]):
            continue
        made = configurations_at(cx, launch)
        found = (_alarm(cx, each) for each in made[:_MOST_INSTANCES])
        for cause, alarm in islice(filter(None, found), 1):
            first = by_cause.setdefault(cause, alarm)
            if first.place != alarm.place:
                by_cause[cause] = first._replace(notes=(*first.notes, Note(alarm.place, "this launch has it too")))
    return by_cause.values()


def _is_reported_in(cx: Context, wrapper: Function) -> bool:
    return any(_alarm(cx, made) for made in configurations(cx.project, wrapper)[:_MOST_INSTANCES])


CHECK = Check((RULE,), LAUNCH_WORDS, _check, launcher_names, deep=True)
