"""What the rules on memory say alike."""

from cuda_lsp.execute.host.origins import Origin
from cuda_lsp.rules.check import Note

_SPACES = {
    "device": "device memory",
    "host": "pageable host memory",
    "pinned": "pinned host memory",
    "managed": "managed memory",
    "pool": "a pool's memory",
    "array": "a CUDA array",
}
_MAKERS = {
    "local": "on the stack",
    "static": "in a static variable",
    "global": "in a global variable",
    "literal": "in a string literal",
}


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
    return _MAKERS.get(origin.maker, f"from `{origin.maker}`")


def allocations(origins: tuple[Origin, ...]) -> tuple[Note, ...]:
    notes = []
    for origin in origins[:3]:
        made = origin.buffer.origin
        notes += [Note(call.place, "allocated through this call") for call in (made.chain()[:-1] if made else [])[:1]]
        notes.append(Note(origin.place, "allocated here" if made else "declared here"))
    return tuple(dict.fromkeys(notes))
