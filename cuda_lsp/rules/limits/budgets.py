"""Limits that exist only when the user sets them."""

from collections.abc import Iterator

from cuda_lsp.lints.reach import can_run
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.rules.check import Alarm, Check
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.source import Source

_COPY = "__global__ void copy(const {0}* from, {0}* to) {{ to[threadIdx.x] = from[threadIdx.x]; }}\n"
_LOOP = "__global__ void clear(float* v, int n) {{\n#pragma unroll {}\n  for (int i = 0; i < n; ++i) v[i] = 0;\n}}\n"

VECTOR_WIDTH = Rule(
    "vector-width-limit",
    "warning",
    "A vector load or store that is wider than `max-vector-bytes`.",
    """\
Runs only when `max-vector-bytes` is set. A wide access needs its address aligned to its width, which a project may not
want to promise. It reports device code that goes through a pointer to a vector type, such as `float4`.""",
    _COPY.format("float4"),
    _COPY.format("float2"),
    ("--limit", "max-vector-bytes=8"),
)
UNROLL = Rule(
    "unroll-limit",
    "warning",
    "A loop that is unrolled further than `max-unroll`.",
    """\
Runs only when `max-unroll` is set. Unrolling costs registers, code size and compile time. It reports a `#pragma unroll`
with a larger count, and one with no count on a loop that is known to run more often.""",
    _LOOP.format(16),
    _LOOP.format(8),
    ("--limit", "max-unroll=8"),
)


def _vector_accesses(cx: Context) -> Iterator[Alarm]:
    budget = cx.project.settings(cx.unit.source.path).limits.get("max-vector-bytes")
    if budget is None:
        return
    for node in cx.function.walk():
        pointer = node.base if isinstance(node, nodes.Index) else None
        pointer = node.operand if isinstance(node, nodes.Unary) and node.operator == "*" else pointer
        through = type_of(cx, pointer) if pointer and cx.function.on_device(node) else None
        element = through.element if through and through.kind == "pointer" else None
        address = isinstance(node.parent, nodes.Unary) and node.parent.operator == "&"
        # A vector that is aligned to less than its size, as `float3` is, is moved in parts.
        if element and element.kind == "vector" and element.alignment > budget and not address and can_run(cx, node):
            message = (
                f"an access of {element.alignment} bytes (`{element.name}`); the budget is {budget} (max-vector-bytes)"
            )
            yield Alarm(VECTOR_WIDTH, cx.unit.place(node), message)


def _trip_count(cx: Context, loop: nodes.Loop) -> int | None:
    """Returns the rounds of a loop of the form `for (int i = a; i < b; i += c)`, if they are constant."""
    counter, test, step = next(loop.init.find(nodes.Var), None) if loop.init else None, loop.condition, loop.step
    if not (counter and counter.init and isinstance(test, nodes.Binary) and test.left in counter.uses):
        return None
    writes = cx.writes.all(counter) or []
    if len(writes) != 2 or writes[1].node is not step or not isinstance(step, (nodes.Unary, nodes.Assign)):
        return None
    size = 1 if isinstance(step, nodes.Unary) else number(cx, step.value)
    sign = {"++": 1, "+=": 1, "--": -1, "-=": -1}.get(step.operator)
    first, last = number(cx, counter.init), number(cx, test.right)
    if not size or not sign or first is None or last is None or test.operator not in ("<", "<=", ">", ">=", "!="):
        return None
    return max(0, -(-((last - first) * sign + (test.operator in ("<=", ">="))) // size))


def _unrolled_loops(cx: Context) -> Iterator[Alarm]:
    budget = cx.project.settings(cx.unit.source.path).limits.get("max-unroll")
    if budget is None:
        return
    for loop in cx.function.find(nodes.Loop):
        if pragma := loop.unroll:
            count = number(cx, pragma.items[0]) if pragma.items else _trip_count(cx, loop)
            if count and count > budget and can_run(cx, loop.body):
                message = f"the loop is unrolled {count} times; the budget is {budget} (max-unroll)"
                yield Alarm(UNROLL, cx.unit.place(pragma), message)


@query
def _device_words(project: Project, source: Source) -> frozenset[str]:
    wanted = "max-vector-bytes" in project.settings(source.path).limits
    return frozenset(["__global__", "__device__"] if wanted else [])


@query
def _unroll_words(project: Project, source: Source) -> frozenset[str]:
    return frozenset(["unroll"] if "max-unroll" in project.settings(source.path).limits else [])


CHECKS = (
    Check((VECTOR_WIDTH,), frozenset(), _vector_accesses, _device_words),
    Check((UNROLL,), frozenset(), _unrolled_loops, _unroll_words),
)
