"""Where and when the code at a site runs, as far as its surroundings in the text tell."""

from cuda_lsp.execute.values import Site
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.heads import is_macro_name
from cuda_lsp.syntax.lexer import words
from cuda_lsp.syntax.nodes import Call, Node
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function, Unit

_OFFLOADS = regex(r"#\s*pragma\s+(?:acc\s|omp\s+target\b)")


def runs_in_place(site: Site) -> bool:
    """False inside a lambda that is handed on, or the block of a macro such as `SCOPE_EXIT { ... }`."""
    text = site.unit.rope.text
    for node in (site.node, *site.node.ancestors()):
        if isinstance(node, nodes.Lambda) and _is_handed_on(node):
            return False
        if isinstance(node, nodes.Loop) and not text.startswith(("for", "while", "do"), node.start):
            return False
    return site.frame.call is None or runs_in_place(site.frame.call)


def _is_handed_on(closure: nodes.Lambda) -> bool:
    holder = closure.parent
    if isinstance(holder, nodes.Var):
        return not holder.uses or not all(isinstance(u.parent, Call) and u.parent.callee is u for u in holder.uses)
    is_called = isinstance(holder, Call) and (holder.callee is closure or "dispatch" in holder.name.lower())
    return bool(closure.captures) and not is_called


def runs_on_host(site: Site) -> bool:
    """False in a lambda for the device, and in a function whose qualifiers are macros that we cannot see."""
    return all(
        link.frame.function.space in ("host", "both") and not in_device_lambda(link.frame.function, link.node)
        for link in site.chain()
    )


def in_device_lambda(function: Function, node: Node) -> bool:
    around = (up for up in node.ancestors() if isinstance(up, nodes.Lambda)) if function.lambdas else ()
    return any(up.device or has_macro(function.rope.text[up.start : up.body.start]) for up in around)


def has_macro(text: str) -> bool:
    """Whether some text holds a name that looks like a macro, which may stand for `__device__`."""
    return any(is_macro_name(word) and len(word) > 3 for word in words(text))


def may_be_offloaded(site: Site) -> bool:
    """Whether a function on the way has a pragma with which OpenACC or OpenMP moves code or data to the device."""
    return any(_OFFLOADS.search(link.frame.function.anchor.code) for link in site.chain())


def is_at(site: Site, node: Node) -> bool:
    """Whether a site is a node, or its twin in the tree in which dispatch macros are expanded."""
    if site.unit is unit_of(node):
        return site.node is node
    return site.place == unit_of(node).place(node) and _spelling(site.unit, site.node) == _spelling(unit_of(node), node)


def _spelling(unit: Unit, node: Node) -> Place:
    return unit.origins.spelled(unit.rope.origins[node.chevrons if isinstance(node, nodes.KernelCall) else node.start])
