"""Runs the operations that give values."""

from functools import lru_cache

from cuda_lsp.execute import calls, control, objects, places
from cuda_lsp.execute.arithmetic import binary, blurred, computed, moved, to_width, unary
from cuda_lsp.execute.machine import UNPARSED, Machine, handles
from cuda_lsp.execute.values import (
    FALSE,
    GUESS,
    NULL,
    PURE,
    REAL,
    SINGLE,
    TRUE,
    UINT64,
    UNSET,
    ZERO,
    Address,
    Aggregate,
    Closure,
    Input,
    Known,
    Pointer,
    Term,
    Unknown,
    Value,
)
from cuda_lsp.ir import ops
from cuda_lsp.sema.members import size_of
from cuda_lsp.sema.types import DIM3
from cuda_lsp.sema.values import AXES
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Node


@handles(ops.Constant)
def _constant(m: Machine, op: ops.Constant) -> Value:
    known: Value | None = op.memo
    if known is None:
        if type(op.value) is Int:
            known = _integer(op.value)
        else:
            known = NULL if op.value is None else to_width(Known(op.value, REAL), SINGLE if op.single else REAL)
        op.memo = known
    return known


@lru_cache(maxsize=4096)
def _integer(value: Int) -> Known:
    return Known(value.value, (min(value.bits, 64), value.signed))


@handles(ops.Opaque)
def _opaque(m: Machine, op: ops.Opaque) -> Value:
    if m.on_device and op.on_device is not None:
        return TRUE if op.on_device else FALSE
    for operand in op.operands:
        m.run(operand)
    return m.unknown(op.reason, None, op.node, op.name)


@handles(ops.BuiltIn)
def _built_in(m: Machine, op: ops.BuiltIn) -> Value:
    if op.axis is not None:
        return m.built_in(op.name, op.axis)
    return Aggregate(DIM3, {name: m.built_in(op.name, axis) for axis, name in enumerate(AXES)}, ZERO)


@handles(ops.Load)
def _load(m: Machine, op: ops.Load) -> Value:
    place = op.place
    if type(place) is ops.Local:  # By far the usual case.
        variable = place.variable
        value = m.state.cells.get(variable)
        if value is not None and (variable.reference or (value is not UNSET and not variable.is_array)):
            return value
    elif type(place) is ops.Call:
        result = calls.call(m, place)
        return result.value or places.value_of(m, result)
    return places.load(m, m.run(place), op.node)


@handles(ops.Element)
def _element(m: Machine, op: ops.Element) -> Value:
    if type(op.base) is ops.Local and type(pointer := m.state.cells.get(op.base.variable)) is Pointer:
        m.steps += 1
        if not op.base.variable.is_array:
            return moved(pointer, operand(m, op.subscript)) if op.subscript else pointer
    base = m.run(op.base)
    index = operand(m, op.subscript) if op.subscript else None
    if isinstance(base, (Address, Pointer)) and base.type and base.type.kind == "array":
        return places.decayed(m, base, op.node, index)
    of = places.place_type(m, base)
    if of and of.kind in ("record", "foreign") and (found := objects.subscript(m, base, of, index, op.node)):
        return found
    return places.element(m, places.load(m, base, op.node), index)


def operand(m: Machine, op: ops.Op) -> Value:
    """Runs an operation for a number. Most are a variable or a constant, and those take a short cut."""
    if type(op) is ops.Load:
        if type(op.place) is ops.Local:
            variable = op.place.variable
            held = m.state.cells.get(variable)
            if type(held) is Known and not variable.is_array:
                m.steps += 1
                return held
    elif type(op) is ops.Constant and type(known := op.memo) is Known:
        m.steps += 1
        return known
    value = m.run(op)
    return m.settled(value) if type(value) is Input else value


@handles(ops.Store)
def _store(m: Machine, op: ops.Store) -> Value:
    value = m.run(op.value)
    address = m.run(op.place)
    if type(address) is not Address:
        value = objects.converted(m, value, address.type, op.node) if type(address) is Pointer else value
        m.access("write", address, op.node, value)
        return value
    is_auto = not address.type and type(address.cell) is ops.Variable and not address.path
    value = objects.converted(m, value, places.place_type(m, address) if is_auto else address.type, op.node)
    _assign(m, address, value, op.node)
    return value


def _assign(m: Machine, address: Address, value: Value, node: Node) -> None:
    """A value that is assigned depends on the inputs that have decided the way since its variable was declared."""
    if m.state.inputs and type(value) is not Unknown:
        value = control.as_decided(m, value, m.declared_under.get(address.cell, PURE))
    places.store(m, address, value, node)


@handles(ops.Update)
def _update(m: Machine, op: ops.Update) -> Value:
    amount = operand(m, op.value)
    address = m.run(op.place)
    if type(address) is not Address:
        return blurred(m.access("update", address, op.node, amount), amount)
    old = places.load(m, address, op.node)
    old = m.settled(old) if type(old) is Input else old
    new = binary(op.operator, old, amount, m.site(op.node.parent or op.node) if op.operator == "*" else None)
    if isinstance(old, (Known, Term)) and old.width:
        new = to_width(new, old.width)
    _assign(m, address, new, op.node)
    return old if op.gives_old else new


@handles(ops.Unary)
def _unary(m: Machine, op: ops.Unary) -> Value:
    return unary(op.operator, operand(m, op.operand))


@handles(ops.Binary)
def _binary(m: Machine, op: ops.Binary) -> Value:
    left, right = operand(m, op.left), operand(m, op.right)
    m.compared = left, right
    if type(left) is Known and type(right) is Known:
        may_wrap = op.operator == "*" and (left.inputs or right.inputs)
        return computed(op.operator, left, right, m.site(op.node) if may_wrap else None)
    return binary(op.operator, left, right, None if m.on_device else m.site(op.node))


@handles(ops.Sequence)
def _sequence(m: Machine, op: ops.Sequence) -> Value:
    m.run(op.first)
    return m.run(op.second)


@handles(ops.Convert)
def _convert(m: Machine, op: ops.Convert) -> Value:
    value = objects.converted(m, m.run(op.operand), op.type, op.node)
    return value._replace(volatile=True) if op.volatile and type(value) is Pointer else value


@handles(ops.SizeOf)
def _size_of(m: Machine, op: ops.SizeOf) -> Value:
    size = None if type(op.place) is ops.Opaque else size_of(m.project, places.place_type(m, m.run(op.place)))
    return to_width(m.settled(GUESS), UINT64) if size is None else Known(size, UINT64)


@handles(ops.Make)
def _make(m: Machine, op: ops.Make) -> Value:
    return objects.made(m, op.type, calls.arguments(m, op.arguments), op.node)


@handles(ops.Lambda)
def _lambda(m: Machine, op: ops.Lambda) -> Value:
    cells = m.state.cells
    return Closure(op, tuple((v, cells[v]) for v in op.copied if v in cells and not v.reference))


@handles(ops.Assembly)
def _assembly(m: Machine, op: ops.Assembly) -> Value:
    reason = "assembly"
    addresses, handed = [m.run(output.op) for output in op.outputs], [m.run(operand) for operand in op.inputs]
    m.unseen(UNPARSED if op.text is None else reason, handed, op.node, op.text)
    for value in handed:
        places.let_escape(m, value, reason, op.node)
    for address, output in zip(addresses, op.outputs, strict=True):
        places.store(m, address, m.unknown(reason, places.place_type(m, address), output.node), output.node)
    return m.unknown(reason)


@handles(ops.Unparsed)
def _unparsed(m: Machine, op: ops.Unparsed) -> Value:
    named = [address for address in map(m.run, op.places) if type(address) is Address]
    handed = [places.peek(m, address) for address in named]
    m.unseen(UNPARSED, handed, op.node)
    for address, value in zip(named, handed, strict=True):
        places.let_escape(m, value, UNPARSED, op.node)
        places.forget(m, address, UNPARSED, op.node)
    return m.unknown(UNPARSED)
