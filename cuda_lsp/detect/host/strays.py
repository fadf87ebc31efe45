"""Memory that a run shows to be used from the side that cannot reach it.

`lints/memory/` finds most of these quickly, without a run. A run adds those behind a pointer to a kernel, a table
of structs, or buffers that change places.
"""

from collections.abc import Iterator

from cuda_lsp.api.runtime import PAGEABLE_ACCESS
from cuda_lsp.detect.host.footprints import Footprints, accesses
from cuda_lsp.detect.host.history import Use
from cuda_lsp.detect.host.order import Order
from cuda_lsp.execute.trace import Access
from cuda_lsp.execute.values import Space
from cuda_lsp.lints.memory.api import REGISTRATIONS
from cuda_lsp.lints.memory.modes import follows_offload_pragma
from cuda_lsp.project.project import mentions


def _sure_uses(order: Order, space: Space) -> Iterator[Use]:
    """The certain uses of allocations in a space. A pointer with several options counts if all of them are in it."""
    history = order.history
    for resource, made in history.made():
        for use in history.uses[resource] if resource.space == space and made.is_sure else ():
            rivals = [other for other in use.step.uses if other.position == use.position and other.is_direct]
            is_agreed = all(other.buffer.origin and order.spaces.at(other) == space for other in rivals)
            is_unconditional = use.step.site.frame.call is None or history.logic.implies(made.when, use.when)
            if use.step.is_sure and use.is_direct and is_agreed and is_unconditional and use is rivals[0]:
                yield use


def host_accesses(order: Order) -> Iterator[Use]:
    found = (use for use in _sure_uses(order, "device") if use.step.kind == "access")
    return (use for use in found if not any(follows_offload_pragma(site.place) for site in use.step.site.chain()))


def wrong_ends(order: Order) -> Iterator[Use]:
    """The ends of copies that are in device memory, though the kind says otherwise."""
    for use in _sure_uses(order, "device"):
        sides = order.spaces.sides(use.step) if use.mode in ("read", "write") else None
        if sides and sides[use.mode == "write"] == "Host":
            yield use


def host_pointers(order: Order, footprints: Footprints) -> Iterator[tuple[Use, Access]]:
    project, source = order.history.project, order.history.function.source
    for use in _sure_uses(order, "host"):
        if use.mode == "launch" and not any(mentions(project, source, w) for w in (*PAGEABLE_ACCESS, *REGISTRATIONS)):
            run = footprints.run(use.step)
            if access := next(accesses([run.first] if run else [], use.buffer), None):
                yield use, access
