"""What an access costs, in the words that the rules, the hover and `--kernels` share."""

from itertools import pairwise

from cuda_lsp.detect.costs.accesses import Measure
from cuda_lsp.detect.costs.requests import WORD, Request
from cuda_lsp.detect.costs.samples import WithFloats
from cuda_lsp.execute.values import ASSUMED_SIZE, PURE
from cuda_lsp.rules.wording import counted

_MOST_INPUTS = 3
_NOUNS = {"read": "read", "write": "write", "update": "update", "atomic": "atomic update"}


def premises(measure: Measure) -> str:
    """What the figures rest on besides the code: `256 threads and n = 2048`. It is empty if they rest on nothing."""
    subject, run, access = measure.subject, measure.run, measure.access
    x, y, z = run.first.block
    of_block = PURE.union(*(extent.inputs for extent in run.launch.block))
    inputs = access.inputs - of_block
    named = run.scenario.describe(inputs) if len(inputs) <= _MOST_INPUTS else ""
    shape = " x ".join(map(str, (x, y, z)[: 3 if z > 1 else 2 if y > 1 else 1]))
    parts = (
        f"{shape} threads" if subject.is_guessed or of_block else "",
        *(f"{name} = float" for name in (subject.names if isinstance(subject, WithFloats) else ())),
        f"elements of {ASSUMED_SIZE} bytes" if access.size is None else "",
        named or ("sample sizes" if inputs else ""),
    )
    return " and ".join(filter(None, parts))


def cost(request: Request) -> str:
    """Words a request's cost, as in `32 sectors where 4 would do` or `32-way bank conflict`."""
    if not request.is_shared:
        taken = counted(request.cost, "sector")
        return f"{taken} where {request.least} would do" if request.cost > request.least else taken
    return f"{request.ways}-way bank conflict" if request.ways > 1 else "no bank conflict"


def cause(measure: Measure) -> str:
    request = measure.request
    stride = request.stride
    # In shared memory, an odd number of words from lane to lane causes no conflict by itself.
    if stride is not None and stride > request.size and not (request.is_shared and stride % (2 * WORD)):
        elements = f"{stride // request.size:,} elements" if stride % request.size == 0 else ""
        apart = f"{elements} ({stride:,} bytes)" if elements else f"{stride:,} bytes"
        return f"neighbouring lanes are {apart} apart"
    if request.is_shared:
        one, other = request.rivals
        return f"lanes {one} and {other} want different words of one bank"
    starts = sorted({offset for _, offset in request.active})
    gaps = [b - a for a, b in pairwise(starts) if b - a > request.size]
    if not gaps:
        return "it does not start where a sector does"
    apart = f", each {gaps[0] - request.size:,} bytes after the last" if len(set(gaps)) == 1 else ""
    return f"its lanes fall into {len(gaps) + 1} separate runs{apart}"


def noun(measure: Measure) -> str:
    return _NOUNS[measure.access.kind]
