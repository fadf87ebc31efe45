"""What lowering one declaration keeps track of."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TypeVar

from cuda_lsp.syntax import limits
from cuda_lsp.syntax.brackets import previous_token_end
from cuda_lsp.syntax.nodes import Call, Construct, Expr, KernelCall, Lambda, Name, Node, Opaque, Part, Var
from cuda_lsp.syntax.parser import Tree, parse
from cuda_lsp.syntax.patterns import WORD
from cuda_lsp.syntax.repair import Mark, Repaired

Handler = Callable[["Lowering", Tree], Node]
HANDLERS: dict[str, Handler] = {}


H = TypeVar("H", bound=Handler)


def lowers(*kinds: str) -> Callable[[H], H]:
    def register(handler: H) -> H:
        HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class _PlainParts(dict[str, tuple[Part, ...]]):
    def __missing__(self, text: str) -> tuple[Part, ...]:
        if len(self) > 1 << 15:
            self.clear()
        parts = self[text] = (Part(text),)
        return parts


PLAIN_PARTS = _PlainParts()
"""Interns the parts of names with no qualifier and no template arguments, since a few make up most of any code."""


class Lowering:
    """The state of lowering one declaration. As a context manager, it opens a scope for local names."""

    def __init__(self, repaired: Repaired) -> None:
        self.repaired = repaired
        self.text = repaired.text
        self.in_function = False
        self.calls: list[Call] = []
        self.kernel_calls: list[KernelCall] = []
        self.lambdas: list[Lambda] = []
        self.variables: list[Var] = []
        self.free_names: list[Name] = []
        self.merging = False
        """Inside an `#if`, whose arms may each declare the same variable."""
        self._mark_starts = [mark.start for mark in repaired.marks]
        self._holes = repaired.holes
        self._visible: dict[str, Var] = {}
        self._shadowed: list[tuple[str, Var | None]] = []
        self._scope_starts = [0]
        self._depth = 0

    def node(self, tree: Tree) -> Node:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise _too_deep()
        result = HANDLERS.get(tree.type, Lowering.opaque)(self, tree)
        self._depth -= 1
        return result

    def expr(self, tree: Tree | None) -> Expr:
        """The hottest path of all, and so it repeats a little of `name` and of `node`."""
        if tree is None:
            return Opaque(0, 0)
        if (kind := tree.type) == "identifier":
            start, end = tree.byte_range
            if start in self._holes:
                return self.hole(start, self._holes[start])
            text = self.text[start:end]
            var = self._visible.get(text)
            name = Name(start, end, PLAIN_PARTS[text], var)
            (var.uses if var else self.free_names).append(name)
            return name
        self._depth += 1
        if self._depth > limits.NESTING:
            raise _too_deep()
        result = HANDLERS.get(kind, Lowering.opaque)(self, tree)
        self._depth -= 1
        return result if isinstance(result, Expr) else Opaque(result.start, result.end, [result])

    def identifier(self, tree: Tree) -> Expr:
        start, end = tree.byte_range
        if start in self._holes:
            return self.hole(start, self._holes[start])
        return self.name(start, end, PLAIN_PARTS[self.text[start:end]])

    def optional(self, tree: Tree | None) -> Expr | None:
        return self.expr(tree) if tree else None

    def opaque(self, tree: Tree) -> Opaque:
        return Opaque(tree.start_byte, tree.end_byte, [self.node(child) for child in tree.named_children])

    def hole(self, start: int, end: int) -> Opaque:
        found = WORD.finditer(self.repaired.rope.text, start, end)
        return Opaque(start, end, [self.name(*word.span(), PLAIN_PARTS[word[0]]) for word in found])

    def spelling(self, tree: Tree | None) -> str:
        return self.text[tree.start_byte : tree.end_byte] if tree else ""

    def name(self, start: int, end: int, parts: tuple[Part, ...]) -> Name:
        var = self._visible.get(parts[0].text)
        name = Name(start, end, parts, var)
        (var.uses if var else self.free_names).append(name)
        return name

    def lookup(self, text: str) -> Var | None:
        return self._visible.get(text)

    def declare(self, var: Var) -> None:
        if self.merging and any(name == var.name for name, _ in self._shadowed[self._scope_starts[-1] :]):
            var.qualifiers |= {"redeclared"}
            self._visible[var.name].qualifiers |= {"redeclared"}
        self._shadowed.append((var.name, self._visible.get(var.name)))
        self._visible[var.name] = var
        self.variables.append(var)

    def __enter__(self) -> None:
        """Open a scope."""
        self._scope_starts.append(len(self._shadowed))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        start = self._scope_starts.pop()
        while len(self._shadowed) > start:
            name, var = self._shadowed.pop()
            if var:
                self._visible[name] = var
            else:
                del self._visible[name]

    def marks(self, start: int, end: int) -> list[Mark]:
        """The blanked qualifiers and attributes in a range, and just before it."""
        after = bisect_left(self._mark_starts, end)
        first = bisect_left(self._mark_starts, previous_token_end(self.text, start)) if after else 0
        return self.repaired.marks[first:after]

    def arguments(self, start: int, end: int, text: str | None = None) -> Construct:
        """Parse `(a, b)` afresh as expressions, where tree-sitter took it for something else or never saw it."""
        inside = (text or self.text)[start + 1 : end - 1]
        if not inside.strip():
            return Construct(start, end, None, [])
        root = parse("_=".ljust(start) + "{" + inside + "};", blank=(2, start))
        items = root.named_descendant_for_byte_range(start, end)
        if root.has_error or items is None or items.type != "initializer_list":
            return Construct(start, end, None, [self.hole(start, end)])
        outer, self.text = self.text, text or self.text
        lowered = [self.expr(item) for item in items.named_children]
        self.text = outer
        return Construct(start, end, None, lowered)

    def mark_arguments(self, mark: Mark) -> Construct:
        text = self.repaired.rope.text
        return self.arguments(text.index("(", mark.start), mark.end, text)


def _too_deep() -> limits.LimitExceeded:
    return limits.LimitExceeded(f"code nests deeper than {limits.NESTING} levels")
