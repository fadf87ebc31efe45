"""Whether two uses of one buffer surely touch the same bytes, with at least one of them writing."""

from typing import TYPE_CHECKING, NamedTuple

from cuda_lsp.detect.polynomials import as_number, plus, polynomial
from cuda_lsp.execute import lanes
from cuda_lsp.execute.footprints import Footprints, accesses, is_polled
from cuda_lsp.execute.host.trace import Use
from cuda_lsp.execute.lanes import np
from cuda_lsp.execute.trace import Access
from cuda_lsp.execute.values import INT64, PURE, Site, Taint, inputs_of, number

if TYPE_CHECKING:
    from cuda_lsp.execute.kernels import Run

_MOST_ACCESSES = 24


class Touch(NamedTuple):
    """How one side of a clash touches the bytes."""

    writes: bool
    site: Site | None = None
    """The access in a kernel."""


Clash = tuple[Touch, Touch]


class _Span(NamedTuple):
    """The bytes from the lowest to the highest that a copy, or one access in a kernel, touches."""

    start: int
    end: int
    placed_by: Taint
    """The inputs that its start depends on."""
    sized_by: Taint
    """Those that its length depends on."""

    def meets(self, other: "_Span") -> bool:
        """Inputs that the code does not relate may have samples that make ranges meet by accident."""
        placed_by = self.placed_by | other.placed_by
        is_same_place = (self.start, self.placed_by) == (other.start, other.placed_by)
        is_related = is_same_place or placed_by <= min(self, other, key=lambda span: span.start).sized_by
        common = min(self.end, other.end) - max(self.start, other.start)
        # Parts that are worked out by division may share their edges, for samples that the program never has.
        least = min(self.end - self.start, other.end - other.start) // 2 if placed_by else 0
        return is_related and common > least


def clash(footprints: Footprints, first: Use, second: Use, with_flags: bool) -> Clash | None:
    if not (footprints.may_write(first) or footprints.may_write(second)):
        return None
    if first.mode != "launch" and second.mode != "launch":
        return (Touch(first.mode != "read"), Touch(second.mode != "read")) if _ranges_meet(first, second) else None
    if first.mode != "launch":
        found = _with_range(footprints, second, first, with_flags)
        return found and (found[1], found[0])
    return (_of_kernels if second.mode == "launch" else _with_range)(footprints, first, second, with_flags)


def _accesses(run: "Run", use: Use, with_flags: bool) -> list[Access]:
    """A kernel's accesses to a buffer. A flag is volatile, or is read over and over in a loop."""
    made = list(accesses(run.ends(), use.buffer))
    flags = {access.offset for access in made if is_polled(access)}
    return [a for a in made if with_flags or not (a.volatile or (type(a.offset) is int and a.offset in flags))]


def _is_whole(use: Use) -> bool:
    size = use.buffer.size
    if use.mode in ("make", "release"):
        return True
    return bool(
        number(use.offset) == 0 and use.operand.size and size and polynomial(use.operand.size) == polynomial(size)
    )


def _ranges_meet(one: Use, other: Use) -> bool:
    if _is_whole(one) or _is_whole(other):
        return True
    distance = as_number(plus(polynomial(other.offset), polynomial(one.offset), -1))
    if distance is None or 0 in (number(one.operand.size), number(other.operand.size)):
        return False
    return abs(distance) < (number((one if distance > 0 else other).operand.size) or 1)


def _with_range(footprints: Footprints, launch: Use, other: Use, with_flags: bool) -> Clash | None:
    """The clash of a launch with a range of bytes. The kernel is taken to leave none out between its end blocks."""
    run, writes = footprints.run(launch.step), other.mode != "read"
    if run is None:
        return None
    made = [a for a in _accesses(run, launch, with_flags) if writes or a.writes]
    span = _span_of_range(run, other)
    for access in sorted(made, key=lambda access: not access.writes):
        if access.offset is None:  # It depends on data, as the bin of a histogram does.
            meets = other.step.kind == "access" and number(launch.offset) == 0
        else:
            alike = [each for each in made if each.site.node is access.site.node and each.offset is not None]
            meets = span is not None and span.meets(_span_of_accesses(run, alike))
        if meets or _is_whole(other):
            return Touch(access.writes, access.site), Touch(writes)
    return None


def _span_of_range(run: "Run", use: Use) -> _Span | None:
    start = number(run.scenario.evaluate(use.offset))
    size = number(run.scenario.evaluate(use.operand.size)) if use.operand.size else 1
    return (
        None if start is None else _Span(start, start + (size or 1), inputs_of(use.offset), inputs_of(use.operand.size))
    )


def _offsets(run: "Run", access: Access) -> lanes.Lanes:
    return lanes.spread(access.offset, INT64, run.first.threads)[access.mask]


def _span_of_accesses(run: "Run", made: list[Access]) -> _Span:
    lowest = min(made, key=lambda access: int(_offsets(run, access).min()))
    start, end = int(_offsets(run, lowest).min()), max(int(_offsets(run, a).max()) + (a.size or 1) for a in made)
    shape = PURE.union(*(extent.inputs for extent in run.launch.block))
    inputs = PURE.union(*(a.control for a in made), *(extent.inputs for extent in run.launch.grid))
    return _Span(start, end, lowest.inputs - shape if start else PURE, inputs | shape)


def _of_kernels(footprints: Footprints, first: Use, second: Use, with_flags: bool) -> Clash | None:
    """The clash of two launches on one element. Two atomics do not clash."""
    one = footprints.run(first.step)
    other = one and footprints.run(second.step, one)
    if one is None or other is None:
        return None
    ours, theirs = (
        [a for a in _accesses(run, first, with_flags) if a.offset is not None and not a.doubts] for run in (one, other)
    )
    for a in ours[:_MOST_ACCESSES]:
        for b in theirs[:_MOST_ACCESSES]:
            is_conflict = (a.writes or b.writes) and not a.kind == b.kind == "atomic"
            are_near = is_conflict and _span_of_accesses(one, [a]).meets(_span_of_accesses(other, [b]))
            if are_near and np.isin(_offsets(one, a), _offsets(other, b)).any():
                return Touch(a.writes, a.site), Touch(b.writes, b.site)
    return None
