"""The calls that a lambda is passed to, and the members that it reaches through `this`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.sema import resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.lookup import Entity
from cuda_lsp.sema.types import Type
from cuda_lsp.syntax.nodes import Call, Expr, KernelCall, Lambda, Member, Name, Node, Opaque, Part, Unary, Var
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.units import Function

_CONST = regex(r"\bconst\s*(?:&|noexcept\b.*|override|final|->.*|requires\b.*|\s)*;?$", re.DOTALL)
_CAPTURED_NAME = regex(r"[\[,]&?(\w+)[={(]")


def mentions_of(found: Lambda) -> list[Expr]:
    """The lambda itself, or the uses of the variable that keeps it."""
    return [*found.parent.uses] if isinstance(found.parent, Var) else [found]


def receivers(found: Lambda) -> list[Call]:
    """The calls that get a lambda as an argument."""
    return [use.parent for use in mentions_of(found) if isinstance(use.parent, Call) and use.parent.callee is not use]


def is_launched(found: Lambda) -> bool:
    return any(isinstance(use.parent, KernelCall) for use in mentions_of(found))


def is_const(method: Function) -> bool:
    return _CONST.search(method.specifiers) is not None


class Reached(NamedTuple):
    node: Expr
    name: str
    """The member's name, or `this` where the object is used as a whole."""
    meanings: tuple[Entity, ...]


def through_this(cx: Context, body: Node) -> Iterator[Reached]:
    """The members of the object that the body of a lambda or of a method uses."""
    owner = resolve.own_class(cx)
    own = _CAPTURED_NAME.findall(body.parent.captures) if isinstance(body.parent, Lambda) else ()
    for name in body.find(Name):
        if name.qualified in own or _is_unevaluated(cx, name):
            continue
        if name.text == "this":
            member = name.parent if isinstance(name.parent, Member) else None
            meanings = _meanings(cx, owner, member.name) if member else ()
            if all(map(_needs_object, meanings)):
                yield Reached(member or name, member.name if member else "this", meanings)
        elif _may_name_member(cx, name) and (meanings := _meanings(cx, owner, name.text)):
            yield from [Reached(name, name.text, meanings)] if all(map(_needs_object, meanings)) else []


def _may_name_member(cx: Context, name: Name) -> bool:
    """Whether a name may be an implicit member access. `x` and `Base::x` may be, and `&Base::x` is not."""
    if len(name.parts) == 1:
        return name.var is None
    if isinstance(name.parent, Unary) and name.parent.operator == "&":
        return False
    scope = resolve.named_type(cx, Name(name.start, name.end, name.parts[:-1], name.var))
    meanings = _meanings(cx, scope, name.text)
    return bool(meanings) and all(map(_needs_object, meanings))


def _is_unevaluated(cx: Context, node: Node) -> bool:
    """Whether a node stands in `static_assert`, in `typeid`, or in code that did not parse."""
    return isinstance(node.parent, Opaque) and not cx.unit.code(node.parent).startswith(("for", "asm"))


def _meanings(cx: Context, owner: Type | None, name: str) -> tuple[Entity, ...]:
    if owner is None or name == owner.name:
        return ()
    return tuple(entity for _, entity in resolve.members(cx, owner, Part(name)))


def _needs_object(entity: Entity) -> bool:
    if isinstance(entity, Function):
        return entity.owners[-1:] != (entity.name,) and "static" not in entity.specifiers.split()
    return (
        isinstance(entity, Var) and entity.kind == "variable" and entity.qualifiers.isdisjoint(("static", "constexpr"))
    )
