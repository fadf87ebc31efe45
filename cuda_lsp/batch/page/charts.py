"""The two drawings of the page, in SVG: occupancy against block size, and a warp against memory."""

from collections.abc import Collection, Iterator, Sequence

from cuda_lsp.batch.kernel_rows import Row
from cuda_lsp.batch.page.markup import Markup, tag
from cuda_lsp.detect.costs.requests import BANKS
from cuda_lsp.engine import costs
from cuda_lsp.engine.residency import target_names
from cuda_lsp.gpu.limits import MAX_THREADS_PER_BLOCK

_LEFT, _TOP, _WIDTH, _HEIGHT = 44, 18, 376, 140
_SERIES = 6
"""The style sheet has so many colours."""
_CELL, _LABEL, _MOST_ROWS = 11, 72, 8

Point = tuple[int, float, str]
"""Threads, occupancy, and what limits it."""


def occupancy_chart(curves: Sequence[Row], launched: Collection[int], caption: str) -> Markup:
    series: dict[tuple[tuple[int, float], ...], list[Row]] = {}
    for curve in curves:
        if curve["points"]:
            series.setdefault(tuple(point[:2] for point in curve["points"]), []).append(curve)
    if not series:
        return Markup()
    drawn, legend = [*_axes(), *_launch_marks(launched)], []
    for at, same in enumerate(series.values()):
        name, colour = target_names([curve["target"] for curve in same]), f"s{at % _SERIES}"
        drawn.append(tag("g", *_line(name, same[0]["points"], launched), class_=f"series {colour}"))
        legend.append(tag("span", name, class_=f"key {colour}"))
    box = f"0 0 {_LEFT + _WIDTH + 20} {_TOP + _HEIGHT + 38}"
    chart = tag("svg", *drawn, viewBox=box, role="img", aria_label="Occupancy against block size")
    return tag("figure", chart, tag("figcaption", tag("p", *legend), caption), class_="chart")


def _x(threads: int) -> float:
    return round(_LEFT + _WIDTH * threads / MAX_THREADS_PER_BLOCK, 1)


def _y(fraction: float) -> float:
    return round(_TOP + _HEIGHT * (1 - fraction), 1)


def _axes() -> Iterator[Markup]:
    for fraction in (0, 0.25, 0.5, 0.75, 1):
        yield tag("path", d=f"M{_LEFT} {_y(fraction)}h{_WIDTH}", class_="grid")
        yield tag("text", f"{fraction:.0%}", x=_LEFT - 6, y=_y(fraction) + 4, text_anchor="end")
    for threads in range(0, MAX_THREADS_PER_BLOCK + 1, 128):
        yield tag("text", str(threads), x=_x(threads), y=_y(0) + 16, text_anchor="middle")
    yield tag("text", "threads per block", x=_x(MAX_THREADS_PER_BLOCK // 2), y=_y(0) + 33, text_anchor="middle")


def _launch_marks(launched: Collection[int]) -> Iterator[Markup]:
    sizes = sorted(threads for threads in launched if threads <= MAX_THREADS_PER_BLOCK)
    yield from (tag("path", d=f"M{_x(threads)} {_TOP - 4}V{_y(0)}", class_="launched") for threads in sizes)
    for threads in sizes[-1:]:
        anchor = "end" if threads > MAX_THREADS_PER_BLOCK * 7 // 8 else "middle"
        yield tag("text", "launched", x=_x(threads), y=_TOP - 8, text_anchor=anchor)


def _line(name: str, points: Sequence[Point], launched: Collection[int]) -> Iterator[Markup]:
    yield tag("polyline", points=" ".join(f"{_x(threads)},{_y(fraction)}" for threads, fraction, _ in points))
    warp = points[0][0]
    for threads, fraction, limit in points:
        if any(0 <= threads - size < warp for size in launched):
            title = tag("title", f"{name}, {threads} threads: {fraction:.0%}, limited by {limit}")
            yield tag("circle", title, cx=_x(threads), cy=_y(fraction), r=4)


def warp_picture(rows: Sequence[costs.Row], is_shared: bool) -> Markup:
    shown = rows if len(rows) <= _MOST_ROWS else rows[: _MOST_ROWS - 1]
    right, pitch = _LABEL + BANKS * _CELL + 8, _CELL + 3
    drawn = [
        tag("text", "bank" if is_shared else "byte", x=_LABEL - 8, y=11, text_anchor="end"),
        *(tag("text", str(cell), x=_LABEL + cell * _CELL, y=11) for cell in range(0, BANKS, 8)),
        tag("text", "lanes", x=right, y=11),
    ]
    for at, (label, cells, lanes) in enumerate(shown):
        top = 17 + at * pitch
        drawn.append(tag("text", label, x=_LABEL - 8, y=top + 9, text_anchor="end"))
        for kind, own in (("used", cells), ("unused", set(range(BANKS)) - cells)):
            squares = (f"M{_LABEL + cell * _CELL} {top}h10v10h-10z" for cell in sorted(own))
            drawn.append(tag("path", d="".join(squares), class_=kind))
        drawn.append(tag("text", lanes, x=right, y=top + 9))
    height = 17 + len(shown) * pitch
    if more := len(rows) - len(shown):
        drawn.append(tag("text", f"and {more} more {'passes' if is_shared else 'sectors'}", x=_LABEL, y=height + 10))
        height += pitch
    label = f"The lanes of a warp against {'banks' if is_shared else 'sectors'}"
    return tag("svg", *drawn, viewBox=f"0 0 {right + 130} {height}", width=right + 130, role="img", aria_label=label)
