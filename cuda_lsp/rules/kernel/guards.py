"""The fixes that fit a grid to its data: a test of the thread's index, and a count of blocks that is rounded up.

All are unsafe, since the data may be what is too small.
"""

from operator import add, floordiv, lshift, mul, sub

from cuda_lsp.api import device, known
from cuda_lsp.detect.kernel.candidates import Witness, index_of
from cuda_lsp.detect.kernel.roundings import divisions, roundings
from cuda_lsp.execute.host import HostLaunch
from cuda_lsp.execute.kernels import Run
from cuda_lsp.execute.trace import Access, Barrier, Comparison, LocalAccess, Unseen, WarpOperation
from cuda_lsp.execute.values import Known
from cuda_lsp.fixes.proposals import Proposal, replace
from cuda_lsp.fixes.statements import statement_fix
from cuda_lsp.lints.reach import ingredients
from cuda_lsp.lints.stability import is_write
from cuda_lsp.rules.kernel.repairs import own_text
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.definitions import definition
from cuda_lsp.sema.inference import variable_type
from cuda_lsp.sema.resolve import built_in_index, named_type
from cuda_lsp.sema.values import number
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Binary, Expr, Node, Var
from cuda_lsp.syntax.source import Place

_ARITHMETIC = {"+": add, "-": sub, "*": mul, "/": floordiv, "<<": lshift}
_MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_SAMPLES = ((0, 0), (1, 1), (7, 3), (1000, -1))
"""Pairs of a block and a thread. Thread -1 is a block's last."""
_LEVELS = 8
_WAITS = known.BLOCK_BARRIERS | {device.WARP_BARRIER, *(f"{name}_sync" for name in device.WARP_OPERATIONS)}


def strict_test(witness: Witness, thread: int, access: Access | LocalAccess) -> tuple[Proposal, ...]:
    """Makes the last test before the access strict, if it lets through the thread whose index equals the bound."""
    events = witness.trace.events
    before = events[: index_of(access, events)]
    test = next((event for event in reversed(before) if type(event) is Comparison and event.mask[thread]), None)
    if test is None or test.operator not in ("<=", ">") or test.own.value[thread] != test.bound.value:
        return ()
    node = test.site.node
    if not (isinstance(node, Binary) and (left := own_text(node.left)) and (right := own_text(node.right))):
        return ()
    between = Place(left.anchor, left.last, right.first)
    other = node.operator[0] if "=" in node.operator else node.operator + "="
    return replace(f"Test with `{other}`", False, between, between.text.replace(node.operator, other, 1))


def missing_test(run: Run) -> tuple[Proposal, ...]:
    """Adds a `return` for the threads whose index in the grid reaches the count, before any of them touches memory."""
    instance = run.launch.instance
    kernel, cx = instance.function, Context(run.project, instance.function, instance.bindings)
    if kernel.body is None or _waits(cx, run):
        return ()
    declared = [var for kid in kernel.body.kids if isinstance(kid, nodes.Declare) for var in kid.kids]
    values = [run.scenario.evaluate(argument) for argument in run.launch.arguments]
    tests: list[tuple[Var, Var]] = []
    for axis, count, per_block, inputs, _ in roundings(run):
        index = next((v for v in declared if isinstance(v, Var) and _is_index_in_grid(cx, v, axis, per_block)), None)
        pairs = zip(kernel.parameters, values, strict=False)
        bound = next(
            (var for var, held in pairs if type(held) is Known and (held.value, held.inputs) == (count, inputs)), None
        )
        if index is None or bound is None or not bound.name or per_block != run.first.block[axis]:
            return ()
        tests.append((index, bound))
    last = max((index for index, _ in tests), key=lambda var: var.start, default=None)
    if last is None or not _may_return_after(cx, last, tests):
        return ()
    condition = " || ".join(f"{index.name} >= {bound.name}" for index, bound in tests)
    if "".join(f"if({condition})return;".split()) in kernel.code(kernel.body).replace("{", ""):
        return ()
    return statement_fix(cx, f"Return if {condition}", False, last, f"if ({condition}) return;")


def _waits(cx: Context, run: Run) -> bool:
    """Whether the threads may wait for one another, be it in a branch that this run has not taken."""
    return not _WAITS.isdisjoint(cx.function.words) or any(
        isinstance(event, (Barrier, WarpOperation)) or (type(event) is Unseen and event.waits)
        for event in run.first.events
    )


def _is_index_in_grid(cx: Context, var: Var, axis: int, threads: int) -> bool:
    """Whether a variable starts as `blockIdx * blockDim + threadIdx` of an axis, however that is written."""
    held = variable_type(cx, var)
    if var.init is None or (held and held.kind != "foreign" and (held.kind != "integer" or held.bits < 32)):
        return False
    for block, thread in _SAMPLES:
        place = {"blockIdx": block, "blockDim": threads, "threadIdx": thread % threads}
        if _worked_out(cx, var.init, "xyz"[axis], place, _LEVELS) != block * threads + thread % threads:
            return False
    return True


def _worked_out(cx: Context, expr: Expr, axis: str, place: dict[str, int], levels: int) -> int | None:
    """The value of an expression that is made of constants and the built-in indices of one axis."""
    if isinstance(expr, nodes.Member) and (name := built_in_index(cx, expr.base)):
        return place.get(name) if expr.name == axis else None
    if (constant := number(cx, expr)) is not None or not levels:
        return constant
    operator, operands = _operation(cx, expr)
    values = [value for each in operands if (value := _worked_out(cx, each, axis, place, levels - 1)) is not None]
    if not values or len(values) < len(operands):
        return None
    if len(values) == 1:
        return values[0]
    is_defined = operator in ("+", "-", "*") or (operator == "/" and values[1] > 0) or 0 < values[1] < 32
    return int(_ARITHMETIC[operator](*values)) if operator in _ARITHMETIC and is_defined else None


def _operation(cx: Context, expr: Expr) -> tuple[str, list[Expr]]:
    """With one operand, the expression only converts or names that operand."""
    match expr:
        case Binary():
            return expr.operator, [expr.left, expr.right]
        case nodes.Cast():
            return "", [expr.operand]
        case nodes.Construct(items=[item]):
            return "", [item]
        case nodes.Call(arguments=[_, _]) if expr.name in device.OPERATORS:
            return device.OPERATORS[expr.name].name, expr.arguments
        case nodes.Call(callee=nodes.Name() as callee, arguments=[_]):
            is_conversion = (to := named_type(cx, callee)) is not None and to.kind == "integer"
            return "", expr.arguments if is_conversion else []
    return "", list(filter(None, [definition(cx, expr)]))


def _may_return_after(cx: Context, last: Var, tests: list[tuple[Var, Var]]) -> bool:
    """Whether tests right after a declaration see the values that they mean to, and come before any thread's access."""
    assert last.parent
    end, bounds = last.parent.end, {bound for _, bound in tests}
    writes = [write for test in tests for var in test for write in cx.writes.all(var) or ()]
    if any(write.kind not in ("declare", "entry") and write.node.start < end for write in writes):
        return False
    return not any(
        _is_access_by_thread(cx, node) if node.start < end else _may_pick_a_surplus_thread(cx, node, bounds)
        for node in cx.function.walk()
    )


def _is_access_by_thread(cx: Context, node: Node) -> bool:
    is_call = isinstance(node, nodes.Call) and not _operation(cx, node)[1]
    is_access = is_call or isinstance(node, nodes.Index) or (isinstance(node, nodes.Unary) and node.operator == "*")
    return is_access and "threadIdx" in ingredients(cx, node)


def _may_pick_a_surplus_thread(cx: Context, node: Node, bounds: set[Var]) -> bool:
    """Whether a test such as `i <= n`, `i < bins` or `threadIdx.x == 255` may give work to a thread past the count."""
    if not isinstance(node, Binary) or node.operator not in _MIRRORED:
        return False
    for operator, index, limit in (
        (node.operator, node.left, node.right),
        (_MIRRORED[node.operator], node.right, node.left),
    ):
        if operator in ("==", "<", "<=") and _is_a_thread_s_index(cx, index) and number(cx, limit) != 0:
            is_less = isinstance(limit, Binary) and limit.operator == "-"
            base = limit.left if isinstance(limit, Binary) and is_less else limit
            if not (isinstance(base, nodes.Name) and base.var in bounds and (is_less or operator == "<")):
                return True
    return False


def _is_a_thread_s_index(cx: Context, expr: Expr) -> bool:
    def at(thread: int, axis: str) -> int | None:
        return _worked_out(cx, expr, axis, {"blockIdx": 0, "blockDim": 2, "threadIdx": thread}, _LEVELS)

    return any((at(0, axis), at(1, axis)) == (0, 1) for axis in "xyz")


def round_up(launch: HostLaunch) -> tuple[Proposal, ...]:
    sites = (term.site for term in divisions(launch.grid) if term.operator == "/")
    written = [site.node for site in sites if site and not site.frame.call]
    if len(written) != 1 or not isinstance(division := written[0], Binary):
        return ()
    count, size = _operand(division.left, "*"), _operand(division.right, "")
    if not (count and size) or any(is_write(node) for node in division.right.walk()):
        return ()
    extra = str(int(size) - 1) if size.isdigit() and size[0] != "0" else f"{size} - 1"
    return replace("Round the grid up", False, own_text(division), f"({count} + {extra}) / {size}")


def _operand(node: Node, tight: str) -> str | None:
    """The text of an operand, in parentheses unless it has no operator or the one that is `tight` enough."""
    place = own_text(node)
    is_loose = isinstance(node, (nodes.Choice, nodes.Assign)) or (isinstance(node, Binary) and node.operator != tight)
    return place and (f"({place.text})" if is_loose else place.text)
