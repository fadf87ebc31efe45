"""Keeps Python's garbage collector, whose shortest run takes as long as a keystroke, for the pauses between them."""

import gc

_IN_A_PAUSE = (20_000, 5, 3)
_WHILE_TYPING = (60_000, 0, 0)
"""Such runs are rare, so each may as well go on to the older objects."""


def start_collecting() -> None:
    """What exists by now lives for ever, and is never scanned."""
    gc.freeze()
    hold_back()
    gc.enable()


def hold_back() -> None:
    gc.set_threshold(*_WHILE_TYPING)


def is_held_back() -> bool:
    return gc.get_threshold()[0] == _WHILE_TYPING[0]


def catch_up() -> None:
    """A run that is due starts with the next allocation."""
    gc.set_threshold(*_IN_A_PAUSE)
