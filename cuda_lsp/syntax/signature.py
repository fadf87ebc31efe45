"""How a function takes its arguments, read without parsing: most callees are asked nothing more."""

from typing import NamedTuple

from cuda_lsp.syntax.brackets import closing, closing_angle, split_commas
from cuda_lsp.syntax.patterns import regex

_TOKEN = regex(r"\bconst\b|\.\.\.|\[\[|\(\s*[*&]|[*&\[(<=]")


class Passing(NamedTuple):
    """How one parameter takes its argument."""

    reference: bool = False
    pointers: int = 0
    """How many `*` and `[]` it has."""
    const: bool = False
    """Whether the base type is `const`."""
    optional: bool = False
    """It has a default, or is a pack."""

    @property
    def may_change_argument(self) -> bool:
        return self.reference and (not self.const or self.pointers > 0)


class Signature(NamedTuple):
    parameters: tuple[Passing, ...]
    variadic: bool

    def accepts(self, count: int) -> bool:
        """Whether a call may pass so many arguments. Defaults may stand in another declaration, so fewer can do."""
        return self.variadic or count <= len(self.parameters)


def read_signature(code: str) -> Signature:
    """Reads the text between a function's parentheses."""
    parts = (code[start:end].strip() for start, end in split_commas(code, 0, len(code)))
    return Signature(tuple([_passing(part) for part in parts if part not in ("", "void", "...")]), "..." in code)


def _passing(code: str) -> Passing:
    reference, pointers, const, optional = False, 0, False, False
    at = 0
    while found := _TOKEN.search(code, at):
        token, at = found[0], found.end()
        if token == "=":
            return Passing(reference, pointers, const, True)
        if token in ("<", "(", "[", "[["):
            at = max(at, (closing_angle if token == "<" else closing)(code, found.start()))
        const = const or (token == "const" and not pointers)
        reference = reference or token[-1] == "&"
        pointers += token[-1] == "*" or token == "["
        optional = optional or token == "..."
    return Passing(reference, pointers, const, optional)
