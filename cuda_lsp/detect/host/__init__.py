"""Follows each buffer, stream and event through host code.

`run.py` runs a function with the helpers that it calls, and leaves a `History`: the steps in the order in which they
were run, each with the condition under which it is reached (`logic.py`) and the memory that it uses. Every other file
asks that history one question. What a launch reads and writes comes from a run of its kernel (`footprints.py`), which
is made only when a verdict depends on it.

Facts count in two ways. Both ends of a fault must be sure, and one must imply the other. Whatever would excuse it, as
a wait, a release or a write does, counts if it merely may happen.
"""
