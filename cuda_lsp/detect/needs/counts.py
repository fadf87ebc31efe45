"""The counts that a launcher hands to its kernel in an `int`, though they are products of sizes."""

from collections.abc import Iterator

from cuda_lsp.detect.needs import Need, is_whole_size
from cuda_lsp.execute.host import HostLaunch
from cuda_lsp.execute.terms import only_multiplies, spelled, uncast
from cuda_lsp.execute.values import INT32, Input, Term, Value, inputs_of, parts_of


def narrowed(launch: HostLaunch) -> Iterator[Need]:
    arguments = [part for argument in launch.arguments or () for part in (argument, *parts_of(argument))]
    for value in (*arguments, *launch.grid):
        for count in _counts_in(value, 4):
            yield Need(launch, count, "<", 2**31, "narrowing")


def _counts_in(value: Value, levels: int) -> Iterator[Value]:
    """Yields the outermost parts that are an `int`, and a product of sizes or the size of a whole tensor."""
    if type(value) is not Term or value.operator == "?":
        return
    inner = uncast(value)
    is_count = is_whole_size(inner) if isinstance(inner, Input) else _is_a_product(inner)
    if value.width == INT32 and is_count and spelled(inner):
        yield inner
    elif levels:
        yield from (count for operand in value.operands for count in _counts_in(operand, levels - 1))


def _is_a_product(value: Value) -> bool:
    if type(value) is not Term or not only_multiplies(value):
        return False
    return any(term.operator == "*" and all(map(inputs_of, term.operands)) for term in value.walk())
