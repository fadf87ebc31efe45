"""Where a variable, or an element of a view, takes hold of a view's memory and where it lets go."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from cuda_lsp.api import guesses
from cuda_lsp.api.kokkos import MIRRORS, OBSERVERS, RESIZES
from cuda_lsp.lints.kokkos import library as kokkos
from cuda_lsp.lints.kokkos.captures import is_const, through_this
from cuda_lsp.project.units import functions
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.callees import callees, with_bodies
from cuda_lsp.sema.calls import anchors_using
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Assign, Call, Construct, Expr, Index, Member, Name, Node, Part, Unary, Var
from cuda_lsp.syntax.units import Function, initial_items

_DEPTH = 3
_MOST_USERS = 100
_APPENDS = frozenset(["push_back", "emplace_back"])


class Event(NamedTuple):
    kind: Literal["set", "clear", "unknown"]
    node: Node
    """Where it happens in the function that was asked about. An effect of a callee is placed at the call."""
    members: tuple[str, ...] = ()
    """The member names that lead from the variable, or from the element, to the view."""
    indices: tuple[Expr, ...] | None = None
    """The indices of the element, if this function spells them."""
    label: str | None = None


def given(cx: Context, node: Node, depth: int = _DEPTH) -> Event:
    """What a declaration, or the value of an assignment, puts into a view or into a struct of views."""
    arguments = kokkos.arguments_of(node)
    if kokkos.allocates_view(cx, node) or (type(node) is Construct and node.type is None and _is_labelled(arguments)):
        return Event("set", node, label=kokkos.label_of(cx, node))
    if isinstance(node, Var):
        items = initial_items(node)
        if not items:
            return Event("clear", node)
        arguments = items
    elif isinstance(node, Name):
        return _copied(cx, node, depth)
    elif isinstance(node, Call) and node.name in MIRRORS:
        return Event("set", node)
    elif isinstance(node, Call) and node.name in ("subview", "move") and arguments:
        arguments = arguments[:1]
    elif not isinstance(node, Construct) and not (isinstance(node, Call) and _constructs(cx, node)):
        return Event("set", node)
    return _from_arguments(cx, node, arguments, depth)


def _is_labelled(arguments: list[Expr]) -> bool:
    return bool(arguments) and isinstance(arguments[0], nodes.Text)


def _constructs(cx: Context, call: Call) -> bool:
    is_function = isinstance(call.callee, Member) or bool(callees(cx.project, cx.unit, call))
    is_object = kokkos.type_of(cx, call.callee) is not None
    return (
        not is_object and not is_function and (not call.arguments or kokkos.holds_views(cx, kokkos.type_of(cx, call)))
    )


def _from_arguments(cx: Context, node: Node, arguments: list[Expr], depth: int) -> Event:
    """A view that is made from a pointer, or from nothing, holds nothing."""
    views = [item for item in arguments if kokkos.holds_views(cx, kokkos.type_of(cx, item))]
    if isinstance(node, Var) and len(arguments) == 1 and arguments[0] is node.init:
        views = arguments
    for event in (given(cx, item, depth) for item in views):
        if event.kind != "clear":
            return event._replace(node=node)
    made = kokkos.constructed_type(cx, node)
    wraps = len(arguments) > 1 and kokkos.is_view(cx, made)
    return Event("clear" if views or not arguments or wraps else "unknown", node)


def _copied(cx: Context, name: Name, depth: int) -> Event:
    var, of = name.var, kokkos.type_of(cx, name)
    if of and kokkos.is_view(cx, of) and kokkos.is_unmanaged(of):
        return Event("clear", name)
    if var is None or var.kind != "variable":
        return Event("set", name)
    if not depth:
        return Event("unknown", name)
    first = given(cx, var, depth - 1)
    if first.kind == "clear" and len(var.uses) > 1:
        later = (event for use in var.uses if use.start < name.start for event in events(cx, use, of, depth - 1))
        first = next((event for event in later if event.kind != "clear"), first)
    return Event(first.kind, name, label=first.label)


def events(cx: Context, node: Node, of: Type | None, depth: int = _DEPTH) -> Iterator[Event]:
    """What a mention of a view, or of a struct or container of views, does to it."""
    match parent := node.parent:
        case Member(parent=Call() as call) if call.callee is parent:
            yield from _method_events(cx, call, of, depth)
        case Member():
            found = resolve.members(cx, of, Part(parent.name)) if of else []
            types = [kokkos.variable_type(home, var) for home, var in found if isinstance(var, Var)]
            if types and kokkos.holds_views(cx, types[0]):
                for event in events(cx, parent, types[0], depth):
                    yield event._replace(members=(parent.name, *event.members))
        case Index() if parent.base is node and not kokkos.is_view(cx, of):
            yield from events(cx, parent, inference.element_of(of), depth)
        case Assign() if parent.target is node:
            yield given(cx, parent.value, depth)._replace(node=parent)
        case Unary(operator="&"):
            yield _address_event(cx, parent, depth)
        case Var(type=nodes.TypeRef(const=False) as written) if "&" in written.derived:
            for use in parent.uses:
                yield from events(cx, use, of, depth - 1) if depth else [Event("unknown", use)]
        case Call() if parent.callee is not node:
            yield from _argument_events(cx, parent, node, of, depth)
        case nodes.Opaque():
            yield Event("unknown", parent)


def _method_events(cx: Context, call: Call, of: Type | None, depth: int) -> Iterator[Event]:
    if call.name.startswith("~") or call.name == "assign_data":
        yield Event("clear", call)
    elif kokkos.is_view(cx, of):
        yield from [Event("set", call)] if call.name in RESIZES else []
    elif of and of.kind == "foreign" and call.name in _APPENDS and call.arguments:
        first = call.arguments[0]
        yield Event("set", call) if _is_labelled(call.arguments) else given(cx, first, depth)._replace(node=call)
    elif call.name not in OBSERVERS:
        methods = resolve.members(cx, of, Part(call.name)) if of else []
        declared = [found for _, found in methods if isinstance(found, Function)]
        if not declared or not all(map(is_const, declared)):
            yield from _at_call(call, _events_inside(cx, with_bodies(cx.project, declared), of, depth))


def _events_inside(cx: Context, bodies: list[Function], owner: Type | None, depth: int) -> list[Event]:
    """What a method does to the views of its object."""
    inner = cx.enter(bodies[0], owner.bindings) if owner and depth and len(bodies) == 1 and bodies[0].clean else None
    if inner is None or inner.function.body is None:
        return [Event("unknown", cx.unit)]
    found: list[Event] = []
    for node, name, meanings in through_this(inner, inner.function.body):
        if meanings and isinstance(meanings[0], Var):
            of = kokkos.type_of(inner, node)
            inside = events(inner, node, of, depth - 1) if of is None or kokkos.holds_views(inner, of) else ()
            found += [event._replace(members=(name, *event.members)) for event in inside]
        else:
            methods = [method for method in meanings if isinstance(method, Function)]
            if not methods or not all(map(is_const, methods)):
                found += _events_inside(inner, with_bodies(cx.project, methods), owner, depth - 1)
    return found


def _address_event(cx: Context, address: Unary, depth: int) -> Event:
    node: Node = address
    while isinstance(node.parent, nodes.Cast):
        node = node.parent
    user = node.parent
    if isinstance(user, nodes.New) and node in user.placement:
        return given(cx, user, depth)
    return Event("clear" if isinstance(user, Call) and user.name == "destroy_at" else "unknown", user or node)


def _argument_events(cx: Context, call: Call, argument: Node, of: Type | None, depth: int) -> Iterator[Event]:
    if call.name in RESIZES and kokkos.is_kokkos_call(cx, call):
        yield Event("set", call)
        return
    passed = _parameters(cx, call, argument)
    if not passed and guesses.MAY_EMPTY.search(call.name):
        yield Event("unknown", call)
    for inner, var in passed:
        if var.type is None or ("&" in var.type.derived and not var.type.const):
            if inner is None or not depth:
                yield Event("unknown", call)
            else:
                yield from _at_call(call, [event for use in var.uses for event in events(inner, use, of, depth - 1)])


def _parameters(cx: Context, call: Call, argument: Node) -> list[tuple[Context | None, Var]]:
    """The parameters that an argument may go to; with a context where the function's body can be read."""
    index, declared = call.kids.index(argument) - 1, callees(cx.project, cx.unit, call)
    local = call.callee.var.init if isinstance(call.callee, Name) and call.callee.var else None
    if isinstance(local, nodes.Lambda):
        return [(cx, var) for var in local.parameters[index : index + 1]]
    return [
        (cx.enter(function) if function.body and function.clean else None, var)
        for function in with_bodies(cx.project, declared) or declared
        for var in function.parameters[index : index + 1]
    ]


def _at_call(call: Call, inside: list[Event]) -> Iterator[Event]:
    """Moves a callee's events to its call. Their order is not followed, so the effect is known only if all set."""
    if any(event.kind != "set" for event in inside):
        yield Event("unknown", call)
    else:
        yield from (event._replace(node=call, indices=None) for event in inside)


def element_events(cx: Context, use: Node, element: Type | None, depth: int = _DEPTH) -> Iterator[Event]:
    """What a mention of a view does to the views in its elements, which all its copies share."""
    parent = use.parent
    if isinstance(parent, Member) and parent.name == "access":
        use, parent = parent, parent.parent
    match parent:
        case Call() | Index() if parent.kids[0] is use:
            indices = tuple(kid for kid in parent.kids[1:] if isinstance(kid, Expr))
            yield from (event._replace(indices=indices) for event in events(cx, parent, element, depth))
        case Member() if parent.name in OBSERVERS:
            pass
        case Assign() if parent.target is use:
            pass
        case Var() if depth and "static" not in parent.qualifiers:
            for alias in parent.uses:
                yield from element_events(cx, alias, element, depth - 1)
        case Call() if depth and (passed := _parameters(cx, parent, use)):
            for inner, var in passed:
                found = [e for name in var.uses if inner for e in element_events(inner, name, element, depth - 1)]
                yield from _at_call(parent, found) if inner else [Event("unknown", parent)]
        case _ if not isinstance(parent, nodes.SizeOf):
            yield Event("unknown", use)


class Mention(NamedTuple):
    cx: Context
    node: Expr
    sure: bool
    """Whether lookup shows that it names the variable. Otherwise it may mean another of that name."""


def mentions_anywhere(cx: Context, var: Var) -> list[Mention] | None:
    """Returns the mentions of a member or a global in all functions, or None if some of those cannot be read."""
    pieces = list(islice(anchors_using(cx.project, var.name, cx.unit.source), _MOST_USERS))
    users = [function for piece in pieces if piece.kind == "function" for function in functions(cx.project, piece)]
    if len(pieces) == _MOST_USERS or not all(function.clean for function in users):
        return None
    is_member = cx.unit.piece and cx.unit.piece.record
    found: list[Mention] = []
    for function in users:
        inner = Context(cx.project, function)
        named: list[Name | Member] = [name for name in function.free_names if name.text == var.name and name.parent]
        named += [member for member in function.find(Member) if member.name == var.name]
        for node in named:
            meanings = [unit_of(entity).anchor for entity in _meanings(inner, node)]
            if not meanings or cx.unit.anchor in meanings or not is_member:
                found.append(Mention(inner, node, cx.unit.anchor in meanings))
    return found


def _meanings(cx: Context, node: Name | Member) -> list[Node]:
    if isinstance(node, Name):
        return [entity for _, entity in resolve.declarations(cx, node)]
    owner = inference.receiver(cx, node.base, arrow=True) if node.arrow else kokkos.type_of(cx, node.base)
    return [entity for _, entity in resolve.members(cx, owner, Part(node.name))] if owner else []
