"""A parsed script: its calls and strings, and which assignment gives a name its value at a place."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import tree_sitter
import tree_sitter_python

from cuda_lsp.syntax.patterns import regex

Node = tree_sitter.Node

_SCOPES = frozenset(["function_definition", "class_definition", "lambda"])
_COMPREHENSIONS = frozenset(
    ["list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"]
)
_PATTERNS = frozenset(["pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list"])
_LOOPS = ("for_statement", "while_statement")
_MUTATORS = frozenset("append extend insert pop remove clear update setdefault reverse sort resize".split())
_RECEIVERS = ("self", "cls")
_MOST_REPAIRS = 4
_MOST_DEPTH = 1000
_ASSIGNED = regex(r"\s*[-+*/%|&]?=(?!=)")


class Binding(NamedTuple):
    """Something that gives a name a value, or changes the value."""

    node: Node
    """An assignment, an import, a definition, a parameter, or anything else if the value is not known."""
    scope: Node
    """Where it runs, which for `global x` and `self.x` is not where the name lives."""
    path: tuple[int, ...] = ()
    """The positions that lead to the name in `a, (b, c) = ...`."""
    imported: tuple[str, ...] = ()


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))


def has_errors(text: str) -> bool:
    return _parser().parse(text.encode("latin-1")).root_node.has_error


def _parsed(text: str) -> Node:
    """A half-typed line takes the lines after it down too, so the script is tried without it."""
    data = text.encode("latin-1")
    root = error = _parser().parse(data).root_node
    while not error.is_error and (inner := next((child for child in error.children if child.has_error), None)):
        error = inner
    if not root.has_error:
        return root
    first = max((child.end_byte for child in error.children if child.type.endswith("_statement")), default=0)
    start = data.rfind(b"\n", 0, min(first + 1, error.end_byte) if first else error.start_byte) + 1
    for line in [line for line in _lines(data, start) if data[line].strip()][:_MOST_REPAIRS]:
        code = data[line].lstrip()
        repaired = _parser().parse(data[: line.stop - len(code)] + b"_".ljust(len(code)) + data[line.stop :]).root_node
        if not repaired.has_error and b"__global__" not in code:
            return repaired
    return root


def _lines(data: bytes, start: int) -> Iterator[slice]:
    for line in data[start:].split(b"\n", 8 * _MOST_REPAIRS)[: 8 * _MOST_REPAIRS]:
        yield slice(start, start + len(line))
        start += len(line) + 1


def parts(node: Node | None) -> list[Node]:
    """The named children that are not comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    up = node.parent
    while up is not None:
        yield up
        up = up.parent


def contains(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


class Script:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root = _parsed(text)
        self.nodes: defaultdict[str, list[Node]] = defaultdict(list)
        """By their type, in the order of the text."""
        self.calls: defaultdict[str, list[Node]] = defaultdict(list)
        """By the last name of what is called."""
        self.returns: defaultdict[int, list[Node]] = defaultdict(list)
        """The `return`s and `yield`s of each function."""
        self._bindings: defaultdict[tuple[int, str], list[Binding]] = defaultdict(list)
        self._shared: dict[tuple[int, str], Node] = {}
        """Where the names that are declared `global` or `nonlocal` live."""
        self._outer: dict[int, Node] = {}
        self._changes: list[tuple[Node, Binding]] = []
        self._walk()

    def spelled(self, node: Node | None) -> str:
        return self.text[node.start_byte : node.end_byte] if node else ""

    def scope_of(self, node: Node) -> Node:
        return next((up for up in ancestors(node) if up.id in self._outer), self.root)

    def function_name(self, node: Node) -> str:
        names = (up.child_by_field_name("name") for up in ancestors(node) if up.type in _SCOPES)
        return ".".join(reversed([self.spelled(name) for name in names if name]))

    def bindings(self, use: Node) -> list[Binding]:
        """Returns all bindings of the variable that a name, or `self.name`, refers to."""
        return self._bindings.get(self._variable(use, self.scope_of(use)), [])

    def reaching(self, use: Node) -> tuple[Binding, bool] | None:
        """The last binding before a use, and whether it surely runs. None if a later one may count too."""
        found = self.bindings(use)
        if len(found) == 1 and found[0].node.type != "augmented_assignment":
            return found[0], True
        scope = self.scope_of(use)
        while scope.type in _COMPREHENSIONS:
            scope = self._outer[scope.id]
        earlier = [each for each in found if each.node.end_byte <= use.start_byte]
        if not earlier or any(each.scope != earlier[-1].scope for each in found):
            return None
        last, later = earlier[-1], found[len(earlier) :]
        loops = [up for up in ancestors(use) if up.type in _LOOPS and not contains(up, last.node)]
        if (later and last.scope != scope) or any(contains(loop, each.node) for loop in loops for each in later):
            return None
        return last, self._dominates(last, use)

    def _dominates(self, binding: Binding, use: Node) -> bool:
        for up in ancestors(binding.node):
            if up == binding.scope or contains(up, use):
                return True
            owner = up.parent.type if up.type == "block" and up.parent else ""
            if owner and owner != "with_statement" and owner not in _SCOPES:
                return False
        return True

    def _variable(self, use: Node, scope: Node) -> tuple[int, str]:
        if use.type == "attribute":
            owner = next((up for up in ancestors(use) if up.type == "class_definition"), None)
            is_own = owner and self.spelled(use.child_by_field_name("object")) in _RECEIVERS
            return owner.id if owner and is_own else -1, self.spelled(use.child_by_field_name("attribute"))
        name, inner = self.spelled(use), scope
        while scope != self.root:
            if home := self._shared.get((scope.id, name)):
                return home.id, name
            if (scope.id, name) in self._bindings and (scope == inner or scope.type != "class_definition"):
                break
            scope = self._outer[scope.id]
        return scope.id, name

    def _walk(self) -> None:
        stack = [(self.root, self.root, 0)]
        while stack:
            node, scope, depth = stack.pop()
            kind = node.type
            self.nodes[kind].append(node)
            self._note(node, kind, scope)
            if kind in _SCOPES or kind in _COMPREHENSIONS:
                self._outer[node.id], scope = scope, node
            if node.child_count and depth < _MOST_DEPTH:
                stack += [(child, scope, depth + 1) for child in reversed(node.named_children)]
        for target, change in self._changes:
            if (changed := self._bindings.get(self._variable(target, change.scope))) and not changed[0].imported:
                insort(changed, change, key=lambda each: each.node.end_byte)

    def _note(self, node: Node, kind: str, scope: Node) -> None:
        field = node.child_by_field_name
        match kind:
            case "call":
                callee = field("function")
                method = callee.child_by_field_name("attribute") if callee else None
                self.calls[name := self.spelled(method or callee)].append(node)
                if callee and name in _MUTATORS and (changed := callee.child_by_field_name("object")):
                    self._changes.append((changed, Binding(node, scope)))
            case "assignment" | "augmented_assignment":
                # A name that is None until it gets its value, as many are, is not used until then.
                if (value := field("right")) and value.type != "none":
                    self._bind(field("left"), Binding(node, scope))
            case "for_statement" | "for_in_clause":
                if target := field("left"):
                    self._bind(target, Binding(target, scope))
            case "named_expression":
                self._bind(field("name"), Binding(node, scope))
            case "function_definition" | "class_definition":
                self._bind(field("name"), Binding(node, scope))
            case "as_pattern_target" | "delete_statement":
                for target in parts(node):
                    self._bind(target, Binding(node, scope))
            case "case_pattern":
                for target in (name for dotted in parts(node) if len(names := parts(dotted)) == 1 for name in names):
                    self._bind(target, Binding(node, scope))
            case "parameters" | "lambda_parameters":
                for parameter in parts(node):
                    self._bind(parameter_name(parameter), Binding(parameter, scope))
            case "import_statement" | "import_from_statement":
                self._bind_imports(node, scope)
            case "global_statement" | "nonlocal_statement":
                home = self.root if kind == "global_statement" else self._outer.get(scope.id, self.root)
                self._shared.update({(scope.id, self.spelled(name)): home for name in parts(node)})
            case "return_statement" | "yield":
                self.returns[scope.id].append(node)
            case "ERROR":
                for target in parts(node):
                    if target.type == "identifier" and _ASSIGNED.match(self.text, target.end_byte):
                        self._bind(target, Binding(target, scope))

    def _bind(self, target: Node | None, binding: Binding) -> None:
        if target is None:
            return
        if target.type == "identifier":
            name = self.spelled(target)
            self._bindings[self._shared.get((binding.scope.id, name), binding.scope).id, name].append(binding)
        elif target.type == "attribute" and (variable := self._variable(target, binding.scope))[0] >= 0:
            self._bindings[variable].append(binding)
        elif target.type == "subscript" and (changed := target.child_by_field_name("value")):
            self._changes.append((changed, binding._replace(node=target)))
        elif target.type in _PATTERNS:
            items = parts(target)
            is_starred = any("splat" in item.type for item in items)
            for position, item in enumerate(items):
                inner = binding._replace(node=target) if is_starred else binding
                self._bind(parameter_name(item), inner._replace(path=(*binding.path, position)))

    def _bind_imports(self, node: Node, scope: Node) -> None:
        module = self.spelled(node.child_by_field_name("module_name"))
        for item in node.children_by_field_name("name"):
            alias = item.child_by_field_name("alias")
            path = self.spelled(item.child_by_field_name("name") or item).split(".")
            imported = (*module.split("."), *path) if module else tuple(path if alias else path[:1])
            self._bind(alias or next(iter(parts(item)), None), Binding(node, scope, (), imported))


def parameter_name(parameter: Node) -> Node:
    """Returns a parameter's identifier, without its stars, its type and its default."""
    while parameter.type.endswith(("_parameter", "_splat_pattern")) and (inner := parts(parameter)):
        parameter = inner[0]
    return parameter
