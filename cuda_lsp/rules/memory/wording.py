"""What the rules on memory say alike."""

from cuda_lsp.lints.memory.origins import Origin
from cuda_lsp.lints.memory.pointer_uses import PointerUse
from cuda_lsp.rules.check import Note
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax.nodes import Var, without_casts

_SPACES = {
    "device": "device memory",
    "host": "pageable host memory",
    "pinned": "pinned host memory",
    "managed": "managed memory",
    "pool": "a pool's memory",
    "array": "a CUDA array",
}
_MAKERS = {"local": "on the stack", "global": "in a global variable", "literal": "in a string literal"}


def example(body: str, before: str = "") -> str:
    lines = "".join(f"  {line}\n" for line in body.split("\n"))
    return f"{before}void run(int n) {{\n{lines}}}\n"


def describe(origin: Origin) -> str:
    """Words an origin with its space, as in "device memory from `cudaMalloc`"."""
    if origin.space == "symbol":
        return f"a `{origin.maker}` variable"
    return f"{_SPACES[origin.space]} {source_of(origin)}"


def source_of(origin: Origin) -> str:
    """Words where an origin came from, as in "from `new[]`" or "on the stack"."""
    is_static = origin.maker == "local" and isinstance(origin.node, Var) and "static" in origin.node.qualifiers
    return "in a static variable" if is_static else _MAKERS.get(origin.maker, f"from `{origin.maker}`")


def subject(cx: Context, use: PointerUse) -> str:
    """The pointer, as the user would name it."""
    holder = f"`{cx.unit.show(without_casts(use.pointer))}`"
    member = next((step for step in reversed(use.path) if step != "*"), None)
    return f"the member `{member}` of {holder}" if member else f"an element of {holder}" if use.path else holder


def allocations(origins: tuple[Origin, ...]) -> tuple[Note, ...]:
    notes = []
    for origin in origins[:3]:
        notes += [
            Note(function.place(call), f"allocated through `{call.name}`") for function, call in origin.calls[-1:]
        ]
        verb = "declared" if isinstance(origin.node, Var) else "allocated"
        notes.append(Note(origin.unit.place(origin.node), f"{verb} here"))
    return tuple(dict.fromkeys(notes))


def notes_for(use: PointerUse, inner: str) -> tuple[Note, ...]:
    return allocations(use.origins) + ((Note(use.inner, inner),) if use.inner else ())
