"""Chooses among the specializations of a class template."""

from collections.abc import Sequence
from typing import Literal

from cuda_lsp.api.known import DIALECT
from cuda_lsp.project.memo import Cycle, query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import Bindings, Type, Value, is_same_argument
from cuda_lsp.syntax.brackets import closing_angle
from cuda_lsp.syntax.build import parse_expression
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Expr, Name, TypeRef
from cuda_lsp.syntax.units import Function, Record


def specialization(cx: Context, records: Sequence[tuple[Context, Record]], arguments: Sequence[Expr]) -> Type | None:
    """The class that a template is for some arguments. Where that is not certain, the guess is the primary template."""
    primary = [
        Type("record", record.name, record=record, bindings=inner.bindings)
        for inner, record in records
        if not record.specialized
    ]
    if primary and isinstance(first := primary[0].record, Record):
        given = [dict(primary[0].bindings).get(var.name) for var in first.templates]
    else:
        given = [resolve.template_argument(cx, argument) for argument in arguments]
    guess = primary[0]._replace(is_guess=True) if primary and cx.guesses else None
    matches: list[Type] = []
    for _, record in records:
        bindings = _matched(cx.project, record, given) if record.specialized else False
        if bindings is None:
            return guess
        if bindings is not False:
            matches.append(Type("record", record.name, record=record, bindings=bindings))
    fewest = min((len(match.bindings) for match in matches), default=0)
    best = [match for match in matches if len(match.bindings) == fewest] or primary
    return best[0] if len(best) == 1 else guess


def _matched(project: Project, record: Record, given: list[Value]) -> Bindings | Literal[False] | None:
    """What a specialization's parameters stand for; False if it is for other arguments, and None if we cannot tell."""
    try:
        pattern = _pattern(project, record)
    except Cycle:  # Its own arguments name the template, and cannot mean the specialization that they declare.
        return False
    bound: dict[str, Value] = {}
    is_sure = len(pattern) <= len(given)
    for wanted, value in zip(pattern, given, strict=False):
        if isinstance(wanted, str):
            bound[wanted] = value
        elif wanted is None or value is None:
            is_sure = False
        elif not is_same_argument(wanted, value):
            return False
    return tuple(bound.items()) if is_sure and len(bound) == len(record.templates) else None


@query
def _pattern(project: Project, record: Record) -> tuple[str | Value, ...]:
    """For each argument of a specialization: the parameter that takes it, its value, or else None."""
    cx, own, found = Context(project, record), {var.name for var in record.templates}, list[str | Value]()
    for argument in _written_arguments(record):
        name = argument.name if isinstance(argument, TypeRef) and not argument.derived else argument
        if isinstance(name, Name) and len(name.parts) == 1 and name.text in own and name.text not in found:
            found.append(name.text)
        else:
            is_fixed = own.isdisjoint(words(record.text[argument.start : argument.end]))
            found.append(resolve.template_argument(cx, argument) if is_fixed else None)
    return tuple(found)


@query
def specialized_for(project: Project, function: Function) -> tuple[Value, ...]:
    """The arguments after the name of a function's specialization."""
    cx = Context(project, function)
    return tuple(resolve.template_argument(cx, argument) for argument in _written_arguments(function))


def _written_arguments(unit: Record | Function) -> tuple[Expr, ...]:
    text = unit.text
    # A record's text has its bases as the parameters of an empty function, and then its name.
    start = unit.head.at if isinstance(unit, Function) else text.find(unit.name, text.find("){}"))
    opening = text.find("<", start) if start >= 0 else -1
    end = closing_angle(text, opening) if opening >= 0 else -1
    call = parse_expression(" " * max(0, opening - 5) + f"f{text[opening:end]}()", DIALECT) if end > 0 else None
    return (call.callee.parts[-1].arguments or ()) if isinstance(call, Call) and isinstance(call.callee, Name) else ()
