"""Finds the name that a slip of the fingers was meant to be."""

from collections.abc import Iterable


def nearly(written: str, names: Iterable[str]) -> str | None:
    """The first name that differs only in case, or by one letter: added, dropped, changed, or swapped with the next.

    A digit is no slip, since `fp8` and `fp4` are different things.
    """
    return next((name for name in names if name != written and _is_slip(written.lower(), name.lower())), None)


def _is_slip(one: str, other: str) -> bool:
    if abs(len(one) - len(other)) > 1:
        return False
    start = _shared_start(one, other)
    end = _shared_start(one[start:][::-1], other[start:][::-1])
    own, theirs = one[start : len(one) - end], other[start : len(other) - end]
    is_small = max(len(own), len(theirs)) <= 1 or (len(own) == 2 and own == theirs[::-1])
    return is_small and not any(map(str.isdigit, own + theirs))


def _shared_start(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
