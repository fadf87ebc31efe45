"""The questions that are asked of a host function's trace, one to a file.

What a launch reads and writes comes from a run of its kernel, which is made only when a candidate depends on it.

Facts count in two ways. Both ends of a fault must be sure, and one must imply the other. Whatever would excuse it, as
a wait, a release or a write does, counts if it merely may happen.
"""
