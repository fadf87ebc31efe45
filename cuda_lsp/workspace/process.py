"""Sets up a process to run the analysis fast."""

import os
from collections.abc import Callable
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])

_STACK_SLOTS = 2**16


def forbid_blas_threads() -> None:
    """Call this before NumPy is imported, and only in a process of our own.

    OpenBLAS starts a thread for each core as it loads. Each reserves memory, and makes a fork unsafe.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def are_blas_threads_forbidden() -> bool:
    return os.environ.get("OPENBLAS_NUM_THREADS") == "1"


def with_room_for_calls(function: F) -> F:
    """Gives a function so large a frame that the chunk of stack which it gets has room for all the calls below it.

    CPython maps its stack in chunks of 16 KB, and unmaps each as soon as it is left (its issue 142183). The executor
    crosses those edges all the time.
    """
    function.__code__ = function.__code__.replace(co_stacksize=_STACK_SLOTS)
    return function
