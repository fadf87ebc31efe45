"""Rewrites a module so that mypyc gives it the meaning that Python does. Only a temporary copy is ever rewritten.

| mypyc | what is done about it |
|---|---|
| works a generator expression out at once, as a list | it becomes `map` and `chain`, which are lazy |
| takes a `cached_property` for a plain property | it gets an attribute to keep its value in |
| never calls `__getattr__` for a declared attribute | those that parsing sets become properties |
| crashes on `x in (*a, b)` | the tuple becomes a list |
| builds a named tuple through Python's slow `__new__` | it is built as a tuple |

One difference is left to the source: mypyc turns an `int` into a `float` wherever its type says `float`.
"""

import ast
from collections.abc import Mapping

Defaults = list[ast.expr | None]
"""For each field of a named tuple, its default if that is a literal."""

_PRELUDE = """\
from builtins import object
from itertools import chain as _chain
from typing import Any, Final as _Final, cast as _as_type
_new_tuple: _Final[Any] = tuple.__new__
"""
_CONSUMERS = frozenset("all any dict frozenset join list max min next set sorted sum tuple".split())
"""Each takes all of a generator before anything else runs, or mypyc knows where it stops."""
_SET_BY_PARSING = {
    "Unit": {"rope": "Rope", "clean": "bool", "shadowed": "frozenset[str]", "templates": "list[Var]"},
    "Function": {},
}
"""By class. The attributes that its body declares without a value count too."""

_CACHED = """
_kept_{slot}: Any = None
@property
def {name}(self) -> {type}:
    if self._kept_{slot} is None:
        self._kept_{slot} = self._find_{slot}()
    return _as_type({type!r}, self._kept_{slot})
@{name}.setter
def {name}(self, value: {type}) -> None:
    self._kept_{slot} = value
"""
_PARSED = """
_parsed_{name}: {type}
@property
def {name}(self) -> {type}:
    try:
        return self._parsed_{name}
    except AttributeError:
        self.parse()
    return self._parsed_{name}
@{name}.setter
def {name}(self, value: {type}) -> None:
    self._parsed_{name} = value
"""


def named_tuples(module: ast.Module) -> dict[str, Defaults]:
    def default(value: ast.expr | None) -> ast.expr | None:
        return value if isinstance(value, ast.Constant) or (value and ast.unparse(value) == "()") else None

    return {
        each.name: [default(field.value) for field in each.body if isinstance(field, ast.AnnAssign)]
        for each in module.body
        if isinstance(each, ast.ClassDef) and [ast.unparse(base) for base in each.bases] == ["NamedTuple"]
    }


def adapted(module: ast.Module, tuples: Mapping[str, dict[str, Defaults]]) -> str:
    """`tuples` holds the named tuples of each module, by its dotted name."""
    visible = named_tuples(module)
    for line in module.body:
        if isinstance(line, ast.ImportFrom):
            theirs = tuples.get(line.module or "", {})
            visible |= {name.asname or name.name: theirs[name.name] for name in line.names if name.name in theirs}
    body = map(_as_final, _Adapter(visible).visit(module).body)
    # What a lambda's parameter is inferred to be can be wider than the loop variable was.
    return '# mypy: disable-error-code="arg-type"\n' + _PRELUDE + "\n".join(map(ast.unparse, body))


def _as_final(line: ast.stmt) -> ast.stmt:
    """A constant is then read from a C variable, and not from the module's dictionary."""
    if not (isinstance(line, ast.Assign) and isinstance(target := line.targets[0], ast.Name)):
        return line
    is_constant = target.id.isupper() and len(target.id) > 1
    return ast.AnnAssign(target, ast.Name("_Final"), line.value, 1) if is_constant else line


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _Adapter(ast.NodeTransformer):
    def __init__(self, tuples: Mapping[str, Defaults]) -> None:
        self._tuples = tuples
        self._consumed: set[ast.expr] = set()
        self._parsed: Mapping[str, str] = {}
        self._count = 0

    def visit_Call(self, call: ast.Call) -> ast.expr:
        name = ast.unparse(call.func)
        if name.rpartition(".")[2] in _CONSUMERS:
            self._consumed.update(call.args[:1])
        self.generic_visit(call)
        rest = self._tuples[name][len(call.args) :] if name in self._tuples else [None]
        if None in rest or call.keywords or any(isinstance(argument, ast.Starred) for argument in call.args):
            return call
        items = ast.unparse(ast.Tuple([*call.args, *filter(None, rest)]))
        return _expression(f"_as_type({name}, _new_tuple({name}, {items}))")

    def visit_Starred(self, starred: ast.Starred) -> ast.AST:
        self._consumed.add(starred.value)
        return self.generic_visit(starred)

    def visit_Assign(self, assign: ast.Assign) -> ast.AST:
        if isinstance(assign.targets[0], ast.Tuple):
            self._consumed.add(assign.value)
        return self.generic_visit(assign)

    def visit_AnnAssign(self, assign: ast.AnnAssign) -> ast.AST:
        self.generic_visit(assign)
        if isinstance(assign.target, ast.Attribute) and assign.target.attr in self._parsed and assign.value:
            return ast.copy_location(ast.Assign([assign.target], assign.value), assign)
        return assign

    def visit_Compare(self, compare: ast.Compare) -> ast.expr:
        self.generic_visit(compare)
        left, right = compare.left, compare.comparators[-1]
        if isinstance(left, ast.Constant) and ast.unparse(right) == "self.__dict__":
            return _expression(f"self._kept_{left.value!s} is not None")
        if isinstance(right, (ast.Tuple, ast.List)) and any(isinstance(item, ast.Starred) for item in right.elts):
            compare.comparators[-1] = ast.Call(ast.Name(type(right).__name__.lower()), [ast.List(right.elts)], [])
        return compare

    def visit_GeneratorExp(self, generator: ast.GeneratorExp) -> ast.expr:
        self.generic_visit(generator)
        if generator in self._consumed:
            return generator
        text = ast.unparse(generator.elt)
        for depth, loop in enumerate(reversed(generator.generators)):
            self._count += 1
            item, target, source = f"_item{self._count}", ast.unparse(loop.target), ast.unparse(loop.iter)
            if isinstance(loop.target, ast.Name) and not loop.ifs:
                text = f"map(lambda {target}: ({text}), ({source}))"
            else:
                tests = "".join(f" if ({ast.unparse(test)})" for test in loop.ifs)
                text = (
                    f"_chain.from_iterable(map(lambda {item}: [({text}) for {target} in [{item}]{tests}], ({source})))"
                )
            text = f"_chain.from_iterable({text})" if depth else text
        return _expression(text)

    def visit_ClassDef(self, definition: ast.ClassDef) -> ast.AST:
        own = _SET_BY_PARSING.get(definition.name)
        self._parsed = own or {}
        self.generic_visit(definition)
        members = [each for member in definition.body for each in _as_members(member, own is not None)]
        definition.body = members + [each for name in own or () for each in _as_parsed(name, self._parsed[name])]
        return definition


def _as_parsed(name: str, of: str) -> list[ast.stmt]:
    return ast.parse(_PARSED.format(name=name, type=of)).body


def _as_members(member: ast.stmt, is_parsed: bool) -> list[ast.stmt]:
    if is_parsed and isinstance(member, ast.If):  # It holds `__getattr__`.
        return []
    if is_parsed and isinstance(member, ast.AnnAssign) and not member.value:
        return _as_parsed(ast.unparse(member.target), ast.unparse(member.annotation))
    if isinstance(member, ast.FunctionDef) and "cached_property" in map(ast.unparse, member.decorator_list):
        assert member.returns
        name, slot = member.name, member.name.strip("_")
        member.name, member.decorator_list = f"_find_{slot}", []
        return [member, *ast.parse(_CACHED.format(name=name, slot=slot, type=ast.unparse(member.returns))).body]
    return [member]
