"""Chooses among a function's overloads and specializations, and deduces its template's arguments."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.api import device
from cuda_lsp.project.memo import Cycle, query
from cuda_lsp.project.project import Project, visible_pieces
from cuda_lsp.sema import inference, resolve, specializations
from cuda_lsp.sema.callees import best_overloads, is_specialization, with_bodies
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.flow import flow_of
from cuda_lsp.sema.lookup import declared_in, is_friend, unit_of
from cuda_lsp.sema.types import BOOL, DIM3, Bindings, Type, Value, innermost, is_same_argument
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Expr, Name, Part, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor
from cuda_lsp.syntax.units import Function, Record

TemplateArguments = tuple[Value, ...]
"""The explicit ones. None is one that is not known."""
ArgumentTypes = tuple[Type | None, ...]

_SCALARS = frozenset(["integer", "float", "half"])
_SPECIALIZED, _EXACT, _CLOSE, _DEDUCIBLE, _CONVERTED, _UNLIKELY = 5, 3, 2, 1, 0, -1
"""The ranks of an argument. Those of a call's arguments are added up."""
_IMPOSSIBLE = -10
"""C++ has no such conversion. A run may still enter the overload if it has no better one, as its types are samples."""
_MISMATCH = -100
"""The call must go to another function, which may be a library's."""
MOST_COMPARED = 24
"""`possible` does not tell more overloads apart by their types. The toolkit's `mma.h` has hundreds of one name."""
_INSTANTIATION = regex(r"\s*(?:extern\s+)?template\b(?!\s*<)")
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


def candidate(home: Context, function: Function) -> Candidate:
    """Returns a function that lookup has found, with the bindings of its class but not its own."""
    if not home.bindings or not (function.piece and function.piece.record):
        return Candidate(function)
    own = {var.name for var in function.templates}
    return Candidate(function, tuple(binding for binding in home.bindings if binding[0] not in own))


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
    if not functions:
        return None
    # Prototypes are ranked only to tell several apart, since that parses them.
    is_ranked = len(functions) > 1 or functions[0].defined
    scores = {
        f: sum(_ranks(project, Candidate(f, bindings[f]), templates, types or ())) for f in functions if is_ranked
    }
    best = max(scores.values(), default=0)
    if best <= _MISMATCH // 2:
        return None
    fitting = [function for function in functions if scores.get(function, 0) == best]
    definitions = with_bodies(project, fitting) or fitting
    # Of several, one that only gives up is a stub for other builds.
    returning = (each for each in definitions if len(definitions) > 1 and flow_of(project, each).end.previous)
    return Overload(Candidate(next(returning, definitions[0]), bindings[fitting[0]]), len(definitions) > 1)


def possible(
    cx: Context,
    targets: Sequence[Candidate],
    is_template: bool,
    count: int | None,
    argument_types: Callable[[], ArgumentTypes],
) -> list[Candidate]:
    """Returns every overload that a call may go to, the likeliest first. Where `choose` guesses, this keeps them all.

    `is_template` says that the call has template arguments. `count` is that of its arguments, and None with a pack.
    """
    targets = [each for each in targets if each.function.head.template or not is_template] or targets
    if count is not None:
        fitting = best_overloads([each.function for each in targets], count)
        targets = [each for each in targets if each.function in fitting] or targets
    is_compared = 1 < len(targets) <= MOST_COMPARED
    if not is_compared or len({_parameter_types(cx.project, each, cx.guesses) for each in targets}) == 1:
        return sorted(targets, key=lambda each: each.function.specialized)
    types = argument_types()
    ranks = {each: _argument_ranks(cx.project, each, types, cx.guesses) for each in targets}
    exact = [each for each in targets if set(ranks[each]) == {_EXACT} and not each.function.specialized]
    viable = [each for each in targets if min(ranks[each], default=0) > _IMPOSSIBLE]
    return exact or sorted(viable or targets, key=lambda each: (each.function.specialized, -sum(ranks[each])))


def found_by_arguments(
    cx: Context, part: Part, argument_types: Callable[[], ArgumentTypes], known: Container[Anchor] = ()
) -> list["resolve.Found"]:
    """The friends, and the functions of other namespaces, that an unqualified call reaches through its arguments.

    With guesses, an argument of an unknown type may be of any class that such a function takes.
    """
    pieces = visible_pieces(cx.project, cx.unit.source, part.text)
    apart = [
        p for p in pieces if p not in known and (is_friend(p) if p.record else p.scope.names and not p.head.qualifier)
    ]
    types = [innermost(of) for of in argument_types()] if apart else []
    records = [of.record for of in types if of and isinstance(of.record, Record)]
    is_open = cx.guesses and any(of is None or of.kind in ("record", "foreign") or of.name == "enum" for of in types)
    homes = {record.piece.scope.names for record in records if record.piece}
    functions = declared_in(cx.project, [p for p in apart if is_open or p.scope.names in homes], part.text)
    reached = [
        function
        for function in functions
        if isinstance(function, Function) and (piece := function.piece) and not _INSTANTIATION.match(function.leading)
        if (
            (is_open or any(record.piece is piece.record for record in records))
            if piece.record
            else (piece.scope.names in homes or piece.scope.names in parameter_homes(cx, function))
        )
    ]
    return resolve.entered(cx, reached, part, ())


def parameter_homes(cx: Context, function: Function) -> set[tuple[str, ...]]:
    """The namespaces of the project's classes and enums that a function takes."""
    inner = cx.enter(function)
    types = (var.type.name for var in function.parameters if var.type)
    found = (entity for name in types for _, entity in (resolve.declarations(inner, name) if inner else ()))
    own = (each for each in found if isinstance(each, Record) or (isinstance(each, Var) and "enum" in each.qualifiers))
    return {piece.scope.names for each in own if (piece := unit_of(each).piece)}


def may_take_the_same(project: Project, one: Function, other: Function) -> bool:
    """Whether two functions may have the same parameters, once their aliases are resolved."""
    if len(one.signature.parameters) != len(other.signature.parameters):
        return False
    return all(map(_may_be_equal, *(_parameter_types(project, Candidate(each)) for each in (one, other))))


def _may_be_equal(one: Type | None, other: Type | None) -> bool:
    one, other = inference.decayed(one), inference.decayed(other)
    if one is None or other is None or "foreign" in (one.kind, other.kind):
        return True
    if one.kind == other.kind == "pointer":
        return _may_be_equal(one.element, other.element)
    return one.kind == other.kind and (one.name == other.name or _rank(one, other) == _EXACT)


def computes_in_types(targets: Sequence[Candidate], types: Sequence[Type | None]) -> bool:
    """Whether a call goes into template metaprogramming, as with CuTe's layouts, which costs much and gives no number.

    Its marks are a crowd of templates with one name, or templates that deduce their result from objects.
    """
    templates = [target.function for target in targets if target.function.head.template]
    if len(templates) > _MOST_TEMPLATES:
        return True
    has_object = any(of is None or of.kind in ("record", "foreign") for of in types)
    deducing = (function for function in templates if "auto" in function.leading and _DEDUCED.search(function.leading))
    return has_object and 2 * len([*deducing]) > len(targets)


def _may_be_hidden(function: Function) -> bool:
    """Whether a library has overloads of this name too, as it has beside a project's own `min` for vectors."""
    return function.name in device.OPERATORS or device.PURE.fullmatch(function.name) is not None


def beats_the_library(project: Project, target: Candidate, types: ArgumentTypes) -> bool:
    """False if a call may go to a library's overload, as it does not fit the project's own exactly."""
    if not _may_be_hidden(target.function):
        return True
    pairs = zip(_parameter_types(project, target), types, strict=False)
    return all(wanted is None or _rank(wanted, inference.decayed(given)) == _EXACT for wanted, given in pairs)


def _ranks(project: Project, target: Candidate, templates: TemplateArguments, types: ArgumentTypes) -> list[int]:
    return [*_template_ranks(project, target, templates), *_argument_ranks(project, target, types)]


def _template_ranks(project: Project, target: Candidate, templates: TemplateArguments) -> Iterator[int]:
    function = target.function
    if function.specialized:
        yield _UNLIKELY
        for given, own in zip(templates, specializations.specialized_for(project, function), strict=False):
            if own is not None and given is not None:
                yield _SPECIALIZED if is_same_argument(given, own) else _MISMATCH
    elif is_specialization(function):
        # Its arguments are deduced, so each type that the call gives is among its parameters'.
        own_types = [innermost(of) for of in _parameter_types(project, target)]
        for given in templates:
            if not (isinstance(given, Type) and any(_rank(of, innermost(given)) == _EXACT for of in own_types)):
                yield _MISMATCH if _is_known_type(given) else _UNLIKELY
    elif templates:
        kinds = [var.kind for var in function.templates if "pack" not in var.qualifiers]
        if len(templates) > len(kinds) == len(function.templates):
            yield _MISMATCH
        for given, kind in zip(templates, kinds, strict=False):
            if isinstance(given, Int) if kind == "type-parameter" else _is_known_type(given):
                yield _MISMATCH


def _is_known_type(given: Value) -> bool:
    return isinstance(given, Type) and given.kind != "foreign"


def _argument_ranks(project: Project, target: Candidate, types: ArgumentTypes, guesses: bool = False) -> list[int]:
    pairs = zip(_parameter_types(project, target, guesses), types, strict=False) if types else ()
    return [_rank(inference.decayed(wanted), inference.decayed(given)) for wanted, given in pairs]


def _parameter_types(project: Project, target: Candidate, guesses: bool = False) -> ArgumentTypes:
    try:
        return _declared_types(project, target, guesses)
    except Cycle:  # A parameter's type names another overload, in a `decltype`.
        return (Type("void"),) * len(target.function.parameters)


@query
def _declared_types(project: Project, target: Candidate, guesses: bool) -> ArgumentTypes:
    cx = Context(project, *target, guesses=guesses)
    return tuple(inference.variable_type(cx, var) for var in target.function.parameters)


def _rank(wanted: Type | None, given: Type | None) -> int:
    """Ranks an argument's type against a parameter's."""
    if wanted is None or given is None:
        return _DEDUCIBLE if wanted is None else _CONVERTED
    kinds = {wanted.kind, given.kind}
    if "foreign" in kinds:
        return _EXACT if wanted == given else _CONVERTED
    if kinds == {"pointer"}:
        return _rank_pointer(wanted, given)
    if wanted.record and wanted.record is given.record:
        is_open = any(value is None for _, value in (*wanted.bindings, *given.bindings))
        pairs = zip(wanted.bindings, given.bindings, strict=False)
        differs = any(a is not None and b is not None and not is_same_argument(a, b) for (_, a), (_, b) in pairs)
        return _UNLIKELY if differs else _CLOSE if is_open and wanted != given else _EXACT
    if len(kinds) == 1 and not wanted.record and _essence(wanted) == _essence(given):
        return _EXACT
    if kinds <= _SCALARS:
        return _CLOSE if len(kinds) == 1 else _CONVERTED
    if (
        "record" in kinds
        or DIM3 in (wanted, given)
        or wanted == BOOL
        or (wanted.kind, given.kind) == ("pointer", "integer")
    ):
        return _UNLIKELY  # It takes a constructor, a conversion or a literal 0.
    return _MISMATCH if wanted.kind == "vector" and given.kind in _SCALARS else _IMPOSSIBLE


def _rank_pointer(wanted: Type, given: Type) -> int:
    if wanted.name or given.name:
        return _EXACT if wanted.name == given.name else _CONVERTED
    to, of = wanted.element, given.element
    if to is None or of is None:
        return _CLOSE
    rank = _rank(inference.decayed(to), inference.decayed(of))
    if rank == _EXACT or (rank == _CLOSE and to.kind not in _SCALARS):
        return rank
    is_open = not {"void", "record", "foreign"}.isdisjoint((to.kind, of.kind)) or (to.kind == "pointer" and rank >= 0)
    return _CONVERTED if is_open else _IMPOSSIBLE


def _essence(of: Type) -> tuple[object, ...]:
    """Equal for the spellings of one built-in type, such as `half` and `__half`, or `uint` and `unsigned`."""
    is_narrow = of.kind == "half" or (of.kind == "vector" and of.element is None)
    name = of.name.lstrip("_").removeprefix("nv_").removeprefix("hip_") if is_narrow else of == DIM3
    return name, of.bits, of.signed, of.element and _essence(of.element), of.element and of.element.kind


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
    types = inference.types_of(cx, arguments) if function.head.template else ()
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
