"""Where a pointer lives: the one analysis behind the rules on memory spaces."""

from bisect import bisect_right
from functools import cached_property

from cuda_lsp.api import guesses, runtime, standard, type_names
from cuda_lsp.api.standard import NULLS
from cuda_lsp.lints.memory import nonlocals, origins, pointer_sources
from cuda_lsp.lints.memory.names import LEVELS
from cuda_lsp.lints.memory.origins import Origin, Origins, joined
from cuda_lsp.lints.memory.stores import (
    History,
    Path,
    PointerStore,
    is_only_read,
    referent,
    steps_of,
    stores_to,
)
from cuda_lsp.sema import inference, resolve
from cuda_lsp.sema.context import Context
from cuda_lsp.sema.layout import initialized_members
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.lookup import callees
from cuda_lsp.sema.mentions import Root, root_of
from cuda_lsp.sema.types import Type, builtin
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.nodes import Call, Construct, Expr, Member, Name, Node, Var
from cuda_lsp.syntax.units import initial_items

_LONGEST_PATH = 4
_MOST_VISITS = 100
"""How many stores one answer may rest on. Past this, the answer is unknown."""
_ADDRESS_TYPES = runtime.ADDRESS_TYPES | standard.ADDRESS_TYPES


class Pointers:
    """Works out what the pointers of one function point into. It caches, so it must not outlive its query."""

    def __init__(self, cx: Context, levels: int = LEVELS) -> None:
        self.cx = cx
        self.levels = levels
        self._histories: dict[tuple[Root, Path], History | None] = {}
        self._stored: dict[PointerStore, Origins] = {}
        self._visited: set[PointerStore] = set()
        self._cuts = 0
        self._given: dict[Var, bool] = {}

    def of(self, expr: Expr, path: Path = ()) -> Origins:
        """What an expression points into; with a path, a pointer that is reached from it."""
        if len(path) > _LONGEST_PATH:
            return None
        match expr:
            case Name() | Member() | nodes.Index() | nodes.Unary(operator="*"):
                return self._loaded(expr, path)
            case nodes.Number():
                return () if expr.text in NULLS else None
            case nodes.Text():
                return None if path else (Origin("host", "literal", self.cx.unit, expr),)
            case nodes.Cast():
                return self.of(expr.operand, path) if path or self._holds_address(expr.type) else None
            case nodes.Unary(operator="&"):
                return (
                    self.of(expr.operand, path[1:]) if path[:1] == ("*",) else None if path else self.at(expr.operand)
                )
            case nodes.Unary(operator="++" | "--"):
                return self.of(expr.operand, path)
            case nodes.Binary(operator="+" | "-"):
                return self._moved(expr, path)
            case nodes.Assign():
                return self.of(expr.value if expr.operator == "=" else expr.target, path)
            case nodes.Choice():
                return joined(self.of(arm, path) for arm in (expr.then, expr.otherwise))
            case nodes.New():
                return None if path else origins.constructed(self.cx, expr)
            case Construct():
                return self._item(expr.items, inference.type_of(self.cx, expr), path)
            case Call():
                return pointer_sources.result_of(self, expr, path)
        return None

    def at(self, object_: Expr) -> Origins:
        """Where an object is, which is what its address points into."""
        step = steps_of(object_)
        if step is None:
            bound = referent(object_.var) if isinstance(object_, Name) and object_.var else None
            if bound and bound.end < object_.start and not isinstance(bound, Name):
                return self.at(bound)
            return origins.declared(self.cx, object_) if isinstance(object_, Name) else None
        base, path = step
        if path[0] != "*":
            return self.at(base)
        held = origins.contained(self.cx, base) if isinstance(object_, nodes.Index) else None
        if held:
            # An element of a `device_vector` is a proxy, which the host may use.
            return held if held[0].space == "host" else None
        of = inference.type_of(self.cx, base)
        return (
            self.at(base)
            if of and of.name in (type_names.FIXED_ARRAY, type_names.FIXED_ARRAY.removeprefix("std::"))
            else self.of(base)
        )

    def held(self, root: Root, path: Path, at: Node | None) -> Origins:
        """The pointer in a variable when control comes to a node, or to the function's end."""
        history = self._history(root, path)
        if history is None:
            return None
        reaching = self._only_store(history, at) or history.reaching(at)
        if isinstance(root, str) and (None in reaching or self._calls_between(reaching, at)):
            return nonlocals.origins_of(self, root, path)
        return joined(self.stored(store) if store else self._on_entry(root, path) for store in reaching)

    def ever_stored(self, root: Root, path: Path) -> Origins:
        history = self._history(root, path)
        return joined(map(self.stored, history.stores)) if history else None

    def stored(self, store: PointerStore) -> Origins:
        """What a store puts in its pointer. One that is met again, as when a loop swaps pointers, adds nothing new."""
        if store in self._stored:
            return self._stored[store]
        if store in self._visited or len(self._visited) > _MOST_VISITS:
            self._cuts += 1
            return () if store in self._visited else None
        outermost, cuts = not self._visited, self._cuts
        self._visited.add(store)
        found = self._value(store)
        if outermost or cuts == self._cuts:
            self._stored[store] = found
        if outermost:
            self._visited.clear()
        return found

    def _value(self, store: PointerStore) -> Origins:
        if isinstance(store.node, Var):
            return self._initial(store.node, store.path)
        if store.kind == "argument":
            return pointer_sources.left_by(self, store)
        return self.of(store.operand, store.path) if store.operand else None

    def _history(self, root: Root, path: Path) -> History | None:
        if (root, path) not in self._histories:
            self._histories[root, path] = None
            stores = stores_to(self.cx.function, root, path)
            if all(store.kind != "escape" for store in stores) and not self._stays_unknown(root, path, stores):
                kept = [s for store in stores if (s := pointer_sources.as_effective(self, store))]
                if isinstance(root, Var) and root.kind == "variable":
                    # A static variable keeps what an earlier call left anywhere in the function.
                    again = [PointerStore("unknown", root)] if "static" in root.qualifiers and len(kept) > 1 else []
                    kept = [PointerStore("assign", root, None, path), *again, *kept]
                self._histories[root, path] = History(self.cx, kept)
        return self._histories[root, path]

    def _stays_unknown(self, root: Root, path: Path, stores: list[PointerStore]) -> bool:
        """Whether a pointer starts unknown and is only handed on, as most are. Its callees are then not looked into."""
        if isinstance(root, str) or any(s.kind == "assign" or s.path == ("*",) for s in stores):
            return False
        if root.kind == "parameter":
            return self.levels == LEVELS
        return root.init is not None and not path and self.stored(PointerStore("assign", root)) is None

    def _only_store(self, history: History, at: Node | None) -> list[PointerStore | None]:
        """The one store that counts where all others store null, as is usual. It spares solving the flow graph."""
        stores = history.stores
        if not stores or not isinstance(stores[0].node, Var) or len(stores) > 4:
            return []
        before = [store for store in stores if at and store.node.end <= at.start]
        last = before[-1] if before else stores[0]
        is_only = len(stores) == 1 or (len(before) > 1 and all(_is_empty(s) for s in stores if s is not last))
        return [last] if is_only else []

    @cached_property
    def _foreign_calls(self) -> list[int]:
        return sorted(call.start for call in self.cx.function.calls if not self._is_of_a_library(call))

    def _is_of_a_library(self, call: Call) -> bool:
        if row := spelled_routine(call):
            return row.is_cuda or row.library == "libc"
        return bool(guesses.LIBRARY_CALL.search(call.name)) and not callees(self.cx.project, self.cx.unit, call)

    def _calls_between(self, stores: list[PointerStore | None], at: Node | None) -> bool:
        """Whether another function may run, and change a variable that it shares."""
        first = min((store.node.end for store in stores if store), default=0)
        last = at.start if at else self.cx.function.end
        return bisect_right(self._foreign_calls, first) != bisect_right(self._foreign_calls, last)

    def _on_entry(self, root: Root, path: Path) -> Origins:
        if isinstance(root, Var) and root.kind == "variable":
            return ()
        function = self.cx.function
        is_own = isinstance(root, Var) and root in function.parameters and "pack" not in root.qualifiers
        return (Origin("parameter", "", function, root, path),) if is_own and isinstance(root, Var) else None

    def _loaded(self, expr: Expr, path: Path) -> Origins:
        if isinstance(expr, Name) and expr.text == "NULL":
            return ()
        if self.levels == LEVELS and self._is_given(expr):
            return None
        if not path:
            if isinstance(expr, Name) and expr.var and expr.var.type and _is_number(expr.var.type):
                return None
            of = inference.type_of(self.cx, expr)
            if of and of.kind == "array":
                return self.at(expr)
            is_parameter = isinstance(expr, Name) and expr.var is not None and expr.var.kind == "parameter"
            if not (_is_address(of) if of else is_parameter or not self._is_of_unknown_class(expr)):
                return None
        if isinstance(expr, Member) and _is_union(inference.type_of(self.cx, expr.base)):
            return None
        root = root_of(expr)
        if root is None:
            step = steps_of(expr)
            return self.of(step[0], (*step[1], *path)) if step else None
        return None if isinstance(root, Var) and "redeclared" in root.qualifiers else self.held(root, path, expr)

    def _is_given(self, expr: Expr) -> bool:
        """Whether it is reached through a parameter that the function only reads. Only a caller knows more."""
        while step := steps_of(expr):
            expr = step[0]
        var = expr.var if isinstance(expr, Name) else None
        if var is None or var.kind != "parameter":
            return False
        if var not in self._given:
            self._given[var] = all(map(is_only_read, var.uses))
        return self._given[var]

    def _is_of_unknown_class(self, expr: Expr) -> bool:
        """Whether a variable may be of a class that wraps the pointer it is made from, and lets the host use it."""
        return isinstance(expr, Name) and expr.var is not None and not self._holds_address(expr.var.type)

    def _holds_address(self, written: nodes.TypeRef | None) -> bool:
        if written is None:
            return False
        return "*" in written.derived or written.is_auto or _is_address(resolve.written_type(self.cx, written))

    def _moved(self, sum_: nodes.Binary, path: Path) -> Origins:
        right = inference.decayed(inference.type_of(self.cx, sum_.right))
        if right and right.kind == "pointer":
            return self.of(sum_.right, path) if sum_.operator == "+" else None
        return None if sum_.operator == "-" and _is_address(right) else self.of(sum_.left, path)

    def _initial(self, var: Var, path: Path) -> Origins:
        of = inference.variable_type(self.cx, var)
        if var.init is None:
            has_constructor = path and path != ("*",) * len(path) and not (var.type and "*" in var.type.derived)
            return None if _is_range_variable(var) or has_constructor or "extern" in var.qualifiers else ()
        if type(var.init) is Construct and var.init.type is None:
            return self._item(initial_items(var), of, path)
        return self.of(var.init, path)

    def _item(self, items: list[Expr], of: Type | None, path: Path) -> Origins:
        """The pointer at a path in an object that is made from a braced list or from a constructor's arguments."""
        if not path:
            return self.of(items[0]) if len(items) == 1 and (of is None or _is_address(of)) else None if items else ()
        if path[0] == "*":
            return joined(self.of(item, path[1:]) for item in items) if of and of.kind == "array" else None
        for item in items:
            if isinstance(item, nodes.Assign):
                if isinstance(item.target, Name) and item.target.text == path[0]:
                    return self.of(item.value, path[1:])
            elif len(items) == 1 and of and inference.type_of(self.cx, item) == of:
                return self.of(item, path)
        is_ordered = of and of.kind == "record" and not any(isinstance(item, nodes.Assign) for item in items)
        order = initialized_members(self.cx, of, len(items))[: len(items)] if of and is_ordered else []
        return self.of(items[order.index(path[0])], path[1:]) if path[0] in order else None


def _is_range_variable(var: Var) -> bool:
    return var.init is None and var.parent is not None and isinstance(var.parent.parent, nodes.Loop)


def _is_empty(store: PointerStore) -> bool:
    """Whether it stores null, or declares a pointer without a value."""
    node = store.node
    if isinstance(node, Var) and node.init is None:
        return store.kind == "assign" and not store.path and not _is_range_variable(node)
    value = node.init if isinstance(node, Var) else store.operand
    return store.kind == "assign" and isinstance(value, (nodes.Number, Name)) and value.text in NULLS


def _is_number(written: nodes.TypeRef) -> bool:
    name = written.name.text
    return not written.derived and name not in _ADDRESS_TYPES and builtin(name) is not None


def _is_union(of: Type | None) -> bool:
    record = (inference.element_of(of) or of).record if of else None
    return "union" in record.qualifiers if isinstance(record, Var) else record is not None and record.keyword == "union"


def _is_address(of: Type | None) -> bool:
    return of is not None and (of.kind == "pointer" or of.name in _ADDRESS_TYPES)
