"""What hover, completion and signature help say about CUDA's own names.

Each file beside this one holds the entries of one subject, as text: see `entry.py`. A test holds the signatures against
the toolkit. HIP's entries are CUDA's, respelled.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from cuda_lsp.api import hip
from cuda_lsp.api.manual import device, groups, language, runtime
from cuda_lsp.api.manual.entry import Entry, parsed

__all__ = ["Entry", "entries", "in_scope", "is_reserved", "member"]

_USUAL_ALIASES = {"cg": "cooperative_groups"}


def _all() -> Iterator[Entry]:
    yield from parsed(language.TEXT, "both")
    yield from parsed(runtime.TEXT, "host")
    yield from parsed(device.TEXT, "device")
    yield from parsed(device.SHARED_TEXT, "both")
    yield from parsed(groups.TEXT, "device")
    for entry in parsed(runtime.TEXT, "host"):
        if (name := hip.translated(entry.name)) != entry.name or entry.scope:
            scope, signature, text = map(hip.translated, (entry.scope, entry.signature, entry.text))
            yield entry._replace(name=name, scope=scope, signature=signature, text=text, is_hip=True)


@cache
def _by_scope() -> dict[str, dict[str, tuple[Entry, ...]]]:
    found: dict[str, dict[str, tuple[Entry, ...]]] = {}
    for entry in _all():
        named = found.setdefault(entry.scope, {})
        named[entry.name] = (*named.get(entry.name, ()), entry)
    return found


def in_scope(scope: str = "") -> dict[str, tuple[Entry, ...]]:
    """The entries of a namespace or a type, or the global ones, by name."""
    return _by_scope().get(_USUAL_ALIASES.get(scope, scope), {})


def entries(name: str, path: Sequence[str] = ()) -> tuple[Entry, ...]:
    """Several for overloads. `path` holds the name's qualifiers."""
    return in_scope(path[-1] if path else "").get(name, ())


def member(owner: str, name: str) -> Entry | None:
    return next(iter(in_scope(owner).get(name, ())), None) if owner else None


def is_reserved(name: str) -> bool:
    """Whether C++ keeps the name for its implementations."""
    return "__" in name or (name[:1] == "_" and name[1:2].isupper())
