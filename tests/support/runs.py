"""Runs the kernels of a project whose files are strings."""

from cuda_lsp.execute import lanes
from cuda_lsp.execute.subjects import subjects_of
from cuda_lsp.project.units import functions
from cuda_lsp.sema.context import Context
from tests.support.marked import Memory


def kernels(memory):
    """By name."""
    project = memory.project
    pieces = (piece for path in memory.sources() for piece in project.source(path).walk() if piece.kind != "record")
    found = (function for piece in pieces for function in functions(project, piece))
    return {function.name: function for function in found if function.space == "kernel" and function.defined}


def subjects(sources, name="k"):
    memory = Memory(sources)
    return subjects_of(Context(memory.project, kernels(memory)[name]))


def usual_run(sources, name="k"):
    return subjects(sources, name)[0].usual


def offsets(access):
    """The bytes at which each active thread touches its buffer; None if they are not known."""
    if access.offset is None:
        return None
    return lanes.spread(access.offset, (64, True), len(access.mask))[access.mask].tolist()


def written(trace):
    """For each write, the elements that its threads touch."""
    writes = [(offsets(access), access.size) for access in trace.accesses() if access.writes]
    return [found and [offset // size for offset in found] for found, size in writes]
