"""Code for a target with wavefronts of 64 lanes that takes a warp to have 32."""

from collections.abc import Iterator

from cuda_lsp.api import device
from cuda_lsp.gpu.limits import WAVEFRONT
from cuda_lsp.lints.wavefront.assumptions import Assumption, assumptions
from cuda_lsp.lints.wavefront.lanes import HALF
from cuda_lsp.lints.wavefront.targets import compiled_for, has_wide_targets
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.rules.portability.widening import fixes_for
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.callers import Callers
from cuda_lsp.sema.calls import Use
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Node, Var
from cuda_lsp.syntax.source import Source

_EXAMPLE = """\
__global__ void count_positive(const float* v, int* total) {{
  const {} votes = __ballot(v[threadIdx.x] > 0);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, {}(votes));
}}
"""

RULE = Rule(
    "wavefront-size",
    "warning",
    "Code for a GPU with wavefronts of 64 lanes that takes a warp to have 32.",
    """\
AMD's GPUs before `gfx1010`, such as `gfx90a`, `gfx942` and `gfx950`, run 64 lanes together. `warpSize` is 64 there, and
a mask of lanes has 64 bits. The rule runs only on files that have such a target, and reports:

- **A mask that is cut to 32 bits**: the result of `__ballot`, `__activemask`, `__match_any` or `__lanemask_lt` in an
  `unsigned`, or given to `__popc` or `__ffs`. Lanes 32 to 63 are lost, and the compiler says nothing.
- **A shift in 32 bits by the lane**, as in `1 << (threadIdx.x % warpSize)` or `0xff << (lane / 8 * 8)`.
- **A constant of 32 bits as the mask of a `_sync` operation.** It leaves half of the lanes out, and HIP refuses it.
- **A reduction whose shuffles start at 16**, in a function that counts lanes up to 64.
- **A shuffle from a fixed lane with no width**, in a function that counts lanes up to 32. The upper half of the
  wavefront then reads a lane of the lower half.

It leaves alone a function that tests the size of a warp, code that only the first 32 lanes reach, a mask that is taken
apart with `>>`, kernels whose launches all have at most 32 threads, and built-ins that the project defines itself.

The fixes widen the variable, the shift or the mask, turn `__popc` into `__popcll`, start the reduction at
`warpSize / 2`, or give the shuffle a width. They are unsafe, since the code around may count on 32 lanes too.""",
    _EXAMPLE.format("unsigned", "__popc"),
    _EXAMPLE.format("unsigned long long", "__popcll"),
    flags=("--arch", "gfx90a"),
)

_TRIGGERS = frozenset(
    [
        *device.LANE_MASKS,
        *device.LANE_QUERIES,
        *device.WARP_SIZES,
        *(name + suffix for name in device.WARP_OPERATIONS for suffix in ("", "_sync")),
        device.WARP_BARRIER,
        "threadIdx",
    ]
)


@query
def _triggers(project: Project, source: Source) -> frozenset[str]:
    return _TRIGGERS if has_wide_targets(project, source) else frozenset()


def _has_only_small_blocks(cx: Context) -> bool:
    """Whether the launches in sight never fill more than half of a wavefront."""
    from cuda_lsp.detect.kernel.subjects import launched
    from cuda_lsp.lints.bounds import bounds_of

    if cx.function.space == "kernel":
        bounds = bounds_of(cx.project, cx.function, ())
        blocks = [subject.usual.first.threads for subject in launched(cx) if subject.usual]
        return max(blocks or [(bounds and bounds.threads) or WAVEFRONT]) <= HALF
    return all(
        isinstance(use, Use)
        and (use.function.space != "kernel" or _has_only_small_blocks(Context(cx.project, use.function)))
        for _, use in Callers(cx.project, cx.function).walk(lambda use: use.function.space != "kernel")
    )


def _what_cuts(cx: Context, cut: Node | None) -> str:
    if isinstance(cut, Var):
        return f"`{cut.name}` keeps"
    if isinstance(cut, nodes.Assign):
        return f"`{cx.unit.show(cut.target)}` keeps"
    if isinstance(cut, Call):
        return f"`{cut.name}` takes"
    return f"`{cx.function.name}` returns" if isinstance(cut, nodes.Jump) else "the cast keeps"


def _message(cx: Context, found: Assumption, where: str) -> str:
    node, other = found.node, found.other
    name = f"`{node.name if isinstance(node, Call) else cx.unit.show(node)}`"
    lanes = f"a wavefront has 64 lanes {where}"
    match found.kind:
        case "cut":
            return f"{_what_cuts(cx, other)} only 32 bits of {name}; {lanes}, so lanes 32 to 63 are lost"
        case "shift":
            return f"{name} is shifted in 32 bits; {lanes}, so the count goes past 31 and the result is undefined"
        case "mask":
            return f"the mask of {name} has 32 bits; {lanes}, and HIP refuses a mask with fewer than 64"
        case "reduction":
            return f"these shuffles start at a distance of 16 and so cover 32 lanes; {lanes}, so half are left out"
        case "broadcast":
            return f"{name} has no width, though lanes are counted to 32; {lanes}, so its upper half reads the lower"


def _check(cx: Context) -> Iterator[Alarm]:
    source = cx.unit.source
    if not (has_wide_targets(cx.project, source) and cx.function.may_run_on_device):
        return
    found = assumptions(cx)
    if any(each.kind != "mask" for each in found) and _has_only_small_blocks(cx):
        found = [each for each in found if each.kind == "mask"]
    for each in found:
        at = each.other if each.kind == "mask" and each.other else each.node
        if targets := compiled_for(cx, place := cx.unit.place(at)):
            where = f"on {', '.join(targets)} (from {cx.project.settings(source.path).targets_origin})"
            said = "it is cut here" if each.kind == "cut" else "lanes are counted here"
            notes = (Note(cx.unit.place(each.other), said),) if each.other and each.other is not at else ()
            yield Alarm(RULE, place, _message(cx, each, where), notes, fixes_for(cx, each))


CHECK = Check((RULE,), frozenset(), _check, _triggers, in_body=True, group="kernel", deep=True)
