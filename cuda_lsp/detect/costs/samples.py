"""Gives a template's element type a sample, where no launch in sight fixes it and the run loses addresses for it."""

from cuda_lsp.execute.kernels import Subject
from cuda_lsp.execute.values import FunctionValue
from cuda_lsp.sema.types import FLOAT


class WithFloats(Subject):
    """A launch in which some type parameters stand for `float`."""

    names: tuple[str, ...] = ()


def with_element_types(subject: Subject) -> Subject:
    """The subject itself, unless it has open type parameters that the kernel's pointers point to."""
    run, callee = subject.usual, subject.launch.kernel
    if run is None or type(callee) is not FunctionValue:
        return subject
    function, bound = run.launch.instance.function, dict(run.launch.instance.bindings)
    pointees = {each.type.name.var for each in function.parameters if each.type and each.type.derived == ("*",)}
    open_types = [var for var in function.templates if var in pointees and bound.get(var.name) is None]
    if not open_types or all(access.buffer for access in run.first.accesses()):
        return subject
    given = dict(zip(function.templates, callee.templates, strict=False))
    templates = tuple(FLOAT if var in open_types else given.get(var) for var in function.templates)
    launch = subject.launch._replace(kernel=callee._replace(templates=templates))
    twin = WithFloats(subject.project, launch, subject.is_guessed)
    twin.names = tuple(var.name for var in open_types)
    return twin if twin.usual else subject
