"""Shows what the model made of a file, for `CUDA_LSP_DUMP`."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from cuda_lsp import switches
from cuda_lsp.engine.kernels import shape_of
from cuda_lsp.execute.account import account
from cuda_lsp.execute.host import run_host
from cuda_lsp.execute.host.listing import listing as steps_of
from cuda_lsp.ir.listing import listing
from cuda_lsp.ir.lower import lower
from cuda_lsp.lints.errors.verdicts import Verdict, verdict
from cuda_lsp.lints.launches import describe_kernel, launches
from cuda_lsp.project.includes import spelling
from cuda_lsp.project.preprocessor import definitions
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import units
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Node
from cuda_lsp.syntax.source import Source
from cuda_lsp.syntax.units import Function, Unit


def dump(project: Project, source: Source) -> None:
    listings: dict[str, Callable[[Project, Source], Iterator[str]]] = {
        "tree": _trees,
        "macros": _macros,
        "includes": _includes,
        "launch_param": _launches,
        "ir": partial(_by_function, "", lambda function: listing(lower(project, function, ()))),
        "trace": partial(_by_function, "kernel", partial(account, project)),
        "history": partial(_by_function, "host", lambda function: steps_of(run_host(project, function))),
    }
    for option, lines in listings.items():
        if switches.dumping(option):
            switches.dump(option, "\n".join(lines(project, source)))


def _at(source: Source, offset: int) -> str:
    line = source.data.count(b"\n", 0, offset) + 1
    return f"{source.path}:{line}" if source.path else "a -D flag"


def _units(project: Project, source: Source) -> Iterator[Unit]:
    return (unit for piece in source.walk() for unit in units(project, piece))


def _head(source: Source, unit: Unit) -> str:
    return f"{_at(source, unit.anchor.start)}: {getattr(unit, 'name', '')}{'' if unit.clean else ' (with errors)'}"


def _trees(project: Project, source: Source) -> Iterator[str]:
    for unit in _units(project, source):
        yield _head(source, unit)
        pending: list[tuple[Node, int]] = [(unit, 1)]
        while pending:
            node, depth = pending.pop()
            detail = getattr(node, "operator", "") or getattr(node, "name", "") or getattr(node, "text", "")
            yield f"{'  ' * depth}{type(node).__name__} {detail}".rstrip()
            pending += [(kid, depth + 1) for kid in reversed(node.kids)]


def _definitions(project: Project, source: Source) -> Iterator[Function]:
    return (unit for unit in _units(project, source) if isinstance(unit, Function) and unit.body)


def _by_function(
    space: str, lines: Callable[[Function], Iterable[str]], project: Project, source: Source
) -> Iterator[str]:
    """Lists the functions of one space, or all, each under its place and name."""
    for function in _definitions(project, source):
        if space in ("", function.space):
            yield _head(source, function)
            yield from (f"  {line}" for line in lines(function))


def _macros(project: Project, source: Source) -> Iterator[str]:
    for name in sorted(project.includes(source).macro_names(source)):
        for macro in definitions(project, source, name).possible:
            head = name if macro.parameters is None else f"{name}({', '.join(macro.parameters)})"
            home = _at(macro.directive.source, macro.directive.start)
            yield f"{source.path}: {head} = {' '.join(macro.body.split())} (from {home})"


def _includes(project: Project, source: Source) -> Iterator[str]:
    graph = project.includes(source)
    for file in (source, *graph.closure(source)):
        for directive in file.directives:
            if written := spelling(directive):
                header = graph.direct(file).get(directive)
                yield f"{_at(file, directive.start)}: {written[0]} -> {header.path if header else 'not followed'}"


def _launches(project: Project, source: Source) -> Iterator[str]:
    policy = project.settings(source.path).launch_check
    for function in _definitions(project, source):
        cx = Context(project, function)
        for launch in launches(cx):
            shape = shape_of(cx, launch)
            values = f"grid={shape.grid} block={shape.block} shared={shape.dynamic_shared}".replace("None", "?")
            said = "through a wrapper" if launch.form == "wrapper" else _said(function, verdict(cx, launch, policy))
            yield f"{_at(source, shape.place.start)}: {describe_kernel(function, launch)} {values}: {said}"


def _said(function: Function, judged: Verdict) -> str:
    if not judged.checked:
        return "unchecked"
    if judged.outcome.kind != "checked":
        return "checked by all its callers"
    at = judged.outcome.at
    return f"checked at {_at(function.source, function.place(at).start)}" if at else "no path from it returns"
