"""Chooses among a function's overloads and specializations, and deduces its template's arguments."""

from collections.abc import Sequence
from typing import NamedTuple

from cuda_lsp.api import device
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import best_overloads, with_bodies
from cuda_lsp.sema.types import Bindings, Type, Value
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Expr, Name, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.units import Function

TemplateArguments = tuple[Value, ...]
"""The explicit ones. None is one that is not known."""
ArgumentTypes = tuple[Type | None, ...]

_SCALARS = ("integer", "float", "half")
_MISMATCH = -100
_MOST_TEMPLATES = 40
_DEDUCED = regex(r"\bauto\b")


class Candidate(NamedTuple):
    function: Function
    bindings: Bindings = ()
    """The template arguments of the class around it."""


class Overload(NamedTuple):
    target: Candidate
    """A definition, where the project has one."""
    is_guess: bool = False
    """Whether another one fits as well."""


@query
def choose(
    project: Project,
    targets: tuple[Candidate, ...],
    templates: TemplateArguments,
    types: ArgumentTypes | None,
    on_device: bool,
) -> Overload | None:
    """`types` are those of the arguments, and None if even their number is not known."""
    if (
        len(targets) == 1
        and (only := targets[0].function).defined
        and not only.specialized
        and not _may_be_hidden(only)
    ):
        return Overload(targets[0]) if types is None or only.signature.accepts(len(types)) else None
    functions = [target.function for target in targets]
    if types is not None:
        functions = best_overloads(functions, len(types))
    other_side = "host" if on_device else "device"
    functions = [function for function in functions if function.space != other_side] or functions
    if len(functions) > 1:
        functions = [function for function in functions if function.defined] or functions
    bindings = {target.function: target.bindings for target in targets}
    scores = {f: _score(project, Candidate(f, bindings[f]), templates, types or ()) for f in functions if f.defined}
    best = max(scores.values(), default=0)
    if not functions or best <= _MISMATCH // 2:
        return None
    fitting = [function for function in functions if scores.get(function, 0) == best]
    definitions = with_bodies(project, fitting) or fitting
    return Overload(Candidate(definitions[0], bindings[fitting[0]]), len(definitions) > 1)


def computes_in_types(targets: Sequence[Candidate], types: Sequence[Type | None]) -> bool:
    """Whether a call goes into template metaprogramming, as with CuTe's layouts, which costs much and gives no number.

    Its marks are a crowd of templates with one name, or templates that deduce their result from objects.
    """
    templates = [target.function for target in targets if target.function.head.template]
    if len(templates) > _MOST_TEMPLATES:
        return True
    has_object = any(of is None or of.kind in ("record", "foreign") for of in types)
    return has_object and 2 * sum(_DEDUCED.search(f.leading) is not None for f in templates) > len(targets)


def _may_be_hidden(function: Function) -> bool:
    """Whether a library has overloads of this name too, as it has beside a project's own `min` for vectors."""
    return function.name in device.OPERATORS or device.PURE.fullmatch(function.name) is not None


def _score(project: Project, target: Candidate, templates: TemplateArguments, types: ArgumentTypes) -> int:
    function, score = target.function, 0
    if function.specialized:
        for given, own in zip(templates, resolve.specialized_for(project, function), strict=False):
            if own is not None and given is not None:
                score += 5 if resolve.is_same_argument(given, own) else _MISMATCH
        score -= 1
    elif function.head.template and not function.templates:
        # It is a specialization whose arguments are deduced, so each type that the call gives is among its parameters'.
        own_types = [_innermost(of) for of in _parameter_types(project, target)]
        for given in templates:
            is_known = isinstance(given, Type) and given.kind != "foreign"
            is_own = isinstance(given, Type) and any(_fit(of, _innermost(given)) == 3 for of in own_types)
            score += 0 if is_own else _MISMATCH if is_known else -1
    elif templates:
        kinds = [var.kind for var in function.templates if "pack" not in var.qualifiers]
        is_variadic = len(kinds) < len(function.templates)
        score += _MISMATCH * (len(templates) > len(kinds) and not is_variadic)
        for given, kind in zip(templates, kinds, strict=False):
            is_type = isinstance(given, Type) and given.kind != "foreign"
            score += _MISMATCH * (
                (is_type and kind != "type-parameter") or (isinstance(given, Int) and kind == "type-parameter")
            )
    for wanted, given in zip(_parameter_types(project, target), types, strict=False):
        score += _fit(wanted, inference.decayed(given))
    return score


def _innermost(of: Type | None) -> Type | None:
    return _innermost(of.element) if of and of.kind == "pointer" else of


@query
def _parameter_types(project: Project, target: Candidate) -> tuple[Type | None, ...]:
    cx = Context(project, *target)
    return tuple(inference.variable_type(cx, var) for var in target.function.parameters)


def _fit(wanted: Type | None, given: Type | None) -> int:
    """Ranks an argument's type against a parameter's, from 3 for the same type down to `_MISMATCH`."""
    if wanted is None or given is None or "foreign" in (wanted.kind, given.kind):
        return 1 if wanted is None or wanted == given else 0
    if wanted.kind == given.kind == "pointer":
        return 2 if None in (wanted.element, given.element) else 3 if _fit(wanted.element, given.element) == 3 else 0
    if wanted.kind == given.kind:
        is_same = (wanted.size, wanted.signed, wanted.record) == (given.size, given.signed, given.record)
        return 3 if is_same and (wanted.element == given.element) else 2 if wanted.kind in _SCALARS else -1
    if wanted.kind == "vector" and wanted.name != "dim3" and given.kind in _SCALARS:
        return _MISMATCH
    return 0 if wanted.kind in _SCALARS and given.kind in _SCALARS else -2


def deduce(target: Candidate, templates: TemplateArguments, types: ArgumentTypes) -> Bindings:
    """Returns a template's explicit arguments, and those that the types of a call's arguments give away."""
    function, bound = target.function, dict(target.bindings)
    if function.head.template:
        for var, given in zip(function.templates, templates, strict=False):
            if "pack" in var.qualifiers:
                break
            is_of_its_kind = isinstance(given, Type) == (var.kind == "type-parameter")
            bound[var.name] = resolve.as_argument_for(var, given) if is_of_its_kind else None
        for parameter, of in zip(function.parameters, types, strict=False):
            _deduce(parameter, of, bound)
    return tuple(bound.items())


def bind_call(cx: Context, function: Function, name: Name, arguments: Sequence[Expr]) -> Bindings:
    """Returns what a template's parameters stand for in a call: explicit, deduced and default arguments."""
    types = tuple([inference.type_of(cx, argument) for argument in arguments]) if function.head.template else ()
    return resolve.bind(cx, function, name.parts[-1].arguments or (), deduce(Candidate(function), (), types))


def _deduce(parameter: Var, of: Type | None, bound: dict[str, Value]) -> None:
    """Bind what a `T`, a `T*`, a `T&` or a `Box<T, N>` gives away."""
    written = parameter.type
    if written is None or "pack" in parameter.qualifiers:
        return
    found = of if written.derived[-1:] == ("&",) else inference.decayed(of)
    for step in reversed(written.derived):
        if step != "&":
            found = found.element if found and found.kind in ("pointer", "array") else None
    var, arguments = written.name.var, written.name.parts[-1].arguments
    if found and var and var.kind == "type-parameter" and len(written.name.parts) == 1 and arguments is None:
        bound.setdefault(var.name, found)
    elif found and arguments:
        held = [value for _, value in found.bindings[-len(getattr(found.record, "templates", ())) :]] or found.arguments
        for argument, value in zip(arguments, held, strict=False):
            name = getattr(argument, "name", argument)
            if (inner := getattr(name, "var", None)) and inner.kind.endswith("-parameter") and value is not None:
                bound.setdefault(inner.name, value)


def is_same_function(one: Function, other: Function) -> bool:
    """Whether two units come from one declaration, even if one of them has its dispatch macros expanded."""
    return one.anchor is other.anchor and one.name == other.name
