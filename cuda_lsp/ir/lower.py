"""Lowers a function's statements, and keeps the result for each set of template arguments."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cuda_lsp.api import device
from cuda_lsp.api.known import DIALECT
from cuda_lsp.ir import names, ops, rounds
from cuda_lsp.ir.arms import taken_on_device
from cuda_lsp.ir.expressions import Expressions
from cuda_lsp.ir.ops import Instance, Op, Variable
from cuda_lsp.project.memo import query
from cuda_lsp.project.project import Project
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.types import INT, Bindings
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.build import parse_expression
from cuda_lsp.syntax.integers import Int
from cuda_lsp.syntax.nodes import Call, Name, Node, Var
from cuda_lsp.syntax.units import Function, Record

_NOTHING = ops.Block(())


@query
def lower(project: Project, function: Function, bindings: Bindings) -> Instance:
    """Template parameters that `bindings` leaves out take their defaults."""
    return lower_parts(project, function, bindings, [function.body] if function.body else [])


def lower_parts(project: Project, function: Function, bindings: Bindings, parts: Sequence[Node]) -> Instance:
    """The function as if its body were only some of its declarations, statements and expressions."""
    cx = Context(project, function, bindings)
    if function.templates:
        given = {name: value for name, value in bindings if value is not None}
        bindings = tuple({**dict(resolve.bind(cx, function, (), bindings)), **given}.items())
        cx = Context(project, function, bindings)
    instance = Instance(function, bindings)
    around = [var for record in resolve.records_around(cx) for var in record.templates]
    owner = resolve.own_class(cx)
    # A template's method that is defined outside it may have other names for its parameters.
    is_renamed = function.head.qualifier and owner and isinstance(owner.record, Record) and owner.record.templates
    instance.owner = None if is_renamed else owner
    for var in (*around, *function.templates):
        if var.kind == "value-parameter" and not isinstance(cx.bound.get(var.name), Int):
            instance.open_templates[var.name] = Variable(var.name, names.declared_type(cx, var))
    lowering = _Statements(cx, instance)
    instance.parameters = lowering.parameters(function.parameters)
    result = inference.result_type(cx, function)
    instance.returns = result if result and result.kind not in ("foreign", "pointer") else None
    lowered = tuple(map(lowering.statement, parts))
    body = lowered[0] if len(lowered) == 1 else ops.Block(lowered)
    instance.body = ops.Block((*lowering.member_initializers(), body)) if function.initializers else body
    return instance


class _Statements(Expressions):
    def member_initializers(self) -> list[Op]:
        """Lowers a constructor's member initializers, which the tree holds only as text."""
        function = self.instance.function
        listed = parse_expression(f"{{{function.initializers}}}", DIALECT)
        items = listed.items if isinstance(listed, nodes.Construct) and function.body else []
        self.invented = {parameter.variable.name: parameter.variable for parameter in self.instance.parameters}
        found: list[Op] = []
        for item in items:
            for node in item.walk():  # Their offsets are into another text, so they all stand at the body's brace.
                node.start, node.end = function.kids[-1].start, function.kids[-1].start + 1
            item.parent = function
            if isinstance(item, Call) or (isinstance(item, nodes.Construct) and item.type):
                name, given = (item.name, item.arguments) if isinstance(item, Call) else (_type_name(item), item.items)
                this = self.load_this(item)
                if name == function.name:  # It delegates to another constructor.
                    found.append(ops.Store(this, ops.Make(self.instance.owner, self.arguments(given), item), item))
                    continue
                value = self.value(given[0]) if len(given) == 1 else ops.Make(None, self.arguments(given), item)
                found.append(ops.Store(ops.Field(this, name), value, item))
        self.invented = {}
        return found

    def statement(self, node: Node) -> Op:
        match node:
            case nodes.Evaluate(value=Name(var=None) as name) if isinstance(self.value(name), ops.Opaque):
                return ops.Call(ops.Overloads((name.text,)), (), name)  # A macro that we cannot see.
            case nodes.Evaluate():
                op = self.value(node.value)
                if isinstance(op, ops.Load) and isinstance(op.place, ops.Call):
                    op.place.is_statement = True
                    return op.place
                return op
            case Var():
                return self._declare(node)
            case nodes.If():
                return self._if(node)
            case nodes.Loop():
                return self._loop(node)
            case nodes.Switch():
                return self._with(node.init, lambda: self._switch(node))
            case nodes.Jump(keyword="return"):
                lower = (
                    self.place if self.instance.returns_reference and not node.enclosing(nodes.Lambda) else self.value
                )
                return ops.Return(lower(node.value) if node.value else None, node)
            case nodes.Jump():
                return ops.Jump(node.label or node.keyword, node)
            case nodes.Try():
                return self.statement(node.kids[0])
            case nodes.Expr():
                return self.value(node)
        return self._block([ops.Label(node.name)] if isinstance(node, nodes.Label) else [], node)

    def _block(self, items: list[Op], node: Node) -> Op:
        items += [op for kid in node.kids if (op := self.statement(kid)) is not _NOTHING]
        if len(items) == 1 and not isinstance(items[0], ops.Label):
            return items[0]
        has_labels = any(isinstance(op, ops.Label) or (isinstance(op, ops.Block) and op.has_labels) for op in items)
        return ops.Block(tuple(items), has_labels) if items else _NOTHING

    def _with(self, init: Node | None, lower: Callable[[], Op]) -> Op:
        return ops.Block((self.statement(init), lower())) if init else lower()

    def _declare(self, var: Var) -> Op:
        if var.kind != "variable" or names.space_of(var):
            return _NOTHING
        variable = self.variable(var)
        if var.init is None:
            return ops.Declare(variable, None, self.extents(var, variable.type))
        first = len(self.changes)
        init = self.place(var.init) if variable.reference else self.initializer(var.init, variable.type)
        if isinstance(var.init, nodes.Lambda):
            self.closures[var] = self.changes[first:]
        elif variable.reference and var.type and not var.type.const:
            self.changes.append(rounds.Change(init, var))
        return ops.Declare(variable, init, self.extents(var, variable.type))

    def _if(self, node: nodes.If) -> Op:
        def lower() -> Op:
            condition = self._arm(node) if isinstance(node, nodes.Arms) else self.value(node.condition)
            if isinstance(condition, ops.Constant) and isinstance(condition.value, Int):
                taken = node.then if condition.value.value else node.otherwise
                return self.statement(taken) if taken else _NOTHING
            otherwise = self.statement(node.otherwise) if node.otherwise else None
            return ops.If(condition, self.statement(node.then), otherwise, node.condition)

        return self._with(node.init, lower)

    def _arm(self, node: nodes.Arms) -> Op:
        unit = self.cx.function
        taken = taken_on_device(self.cx.project, unit, node) if unit.may_run_on_device else None
        return ops.Opaque("an `#if`", node.condition, "#if", on_device=taken)

    def _switch(self, node: nodes.Switch) -> Op:
        cases: list[tuple[Op | None, Op]] = []
        for kid in node.body.kids:
            if isinstance(kid, nodes.Case):
                cases.append((self.value(kid.value) if kid.value else None, self.statement(kid)))
            elif cases:
                cases[-1] = cases[-1][0], ops.Block((cases[-1][1], self.statement(kid)))
            else:  # A macro that we cannot see holds the label.
                cases.append((ops.Opaque("a label", kid), self.statement(kid)))
        return ops.Switch(self.value(node.value), tuple(cases), node.value)

    def _loop(self, node: nodes.Loop) -> Op:
        head = node.condition
        if isinstance(head, Call) and head.name in device.GRID_STRIDE_LOOPS and len(head.arguments) > 1:
            return self._grid_stride_loop(node, head)
        if isinstance(head, nodes.Opaque) and head.start == node.start and node.init:
            variable = self.variable(next(node.init.find(Var), None) or Var(0, 0, "variable", "", None, None))
            items = self.place(next(head.kids[0].find(nodes.Expr)))
            if variable.reference and variable.node and variable.node.type and not variable.node.type.const:
                self.changes.append(rounds.Change(ops.Element(items, None, head), head))
            loop, holder = self._rounds(node, lambda: (ops.Opaque("a range", head), None)), self.temporary()
            return ops.Each(variable, items, loop, holder, self._iterated(variable, loop, holder, head))

        def parts() -> tuple[Op | None, Op | None]:
            return self.value(head) if head else None, self.value(node.step) if node.step else None

        return self._with(node.init, lambda: self._rounds(node, parts))

    def _iterated(self, variable: Variable, loop: ops.Loop, holder: Variable, node: Node) -> Op:
        def method(receiver: Op, name: str, *arguments: ops.Argument) -> Op:
            return ops.Call(ops.Overloads((name,)), arguments, node, receiver)

        at, end, whole = self.temporary(), self.temporary(), ops.Load(ops.Local(holder), node)
        item = method(ops.Local(at), "operator*")
        value = item if variable.reference else ops.Convert(ops.Load(item, node), variable.type, node)
        stepping = replace(
            loop,
            condition=ops.Load(method(ops.Local(at), "operator!=", ops.Argument(ops.Local(end), True, node)), node),
            body=ops.Block((ops.Declare(variable, value), loop.body)),
            step=method(ops.Local(at), "operator++"),
            changed=(*loop.changed, ops.Local(at)),
            counters=(),
        )
        ends = (ops.Declare(v, ops.Load(method(whole, name), node)) for v, name in ((at, "begin"), (end, "end")))
        return ops.Block((*ends, stepping))

    def _grid_stride_loop(self, node: nodes.Loop, head: Call) -> Op:
        index, bound = head.arguments[:2]
        variable = self.invented[self.cx.unit.code(index)] = self.temporary(self.cx.unit.code(index), INT)
        place, width = ops.Local(variable), ops.BuiltIn("blockDim", 0)
        first = ops.Binary("*", ops.BuiltIn("blockIdx", 0), width, head)
        stride = ops.Binary("*", ops.BuiltIn("gridDim", 0), width, head)

        def parts() -> tuple[Op | None, Op | None]:
            step = self._assigned(ops.Update(place, "+", stride, False, head))
            return ops.Binary("<", ops.Load(place, index), self.value(bound), head), step

        start = ops.Convert(ops.Binary("+", first, ops.BuiltIn("threadIdx", 0), head), INT, head)
        return ops.Block((ops.Declare(variable, start), self._rounds(node, parts)))

    def _rounds(self, node: nodes.Loop, parts: Callable[[], tuple[Op | None, Op | None]]) -> ops.Loop:
        """`parts` lowers the condition and the step."""
        first = len(self.changes)
        condition, step = parts()
        known = len(self.instance.variables)
        loop = rounds.loop_of(node, condition, self.statement(node.body), step, self.changes[first:])
        loop.locals = tuple([new for new in self.instance.variables[known:] if _ends_with(new.node, node.body)])
        return loop


def _ends_with(var: Var | None, block: Node) -> bool:
    """Whether the life of a variable that a block is the first to name ends with the block. None is a temporary."""
    return var is None or (block.start <= var.start < block.end and var.qualifiers.isdisjoint(("static", "redeclared")))


def _type_name(item: nodes.Construct) -> str:
    return item.type.name.text if item.type else ""
