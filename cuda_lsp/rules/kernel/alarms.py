"""Words the faults that a kernel's trace shows, other than races."""

from collections.abc import Iterator

from cuda_lsp.detect.kernel import alignment, bounds, divergence, masks, signals, tails, unwritten, wraps
from cuda_lsp.execute.kernels import Subject
from cuda_lsp.execute.trace import Access
from cuda_lsp.execute.values import ASSUMED_SIZE, Site
from cuda_lsp.rules.check import Alarm, Note
from cuda_lsp.rules.device.index_overflow import RULE as OVERFLOW
from cuda_lsp.rules.kernel import guards, manuals, widening
from cuda_lsp.rules.kernel.elements import array_of
from cuda_lsp.rules.kernel.wording import VERBS, given, in_own_file, notes, places_of, thread
from cuda_lsp.sema.lookup import unit_of
from cuda_lsp.syntax import nodes

_IN_A_LOOP = "is in a loop that some threads of the block leave sooner"
_IN_A_BRANCH = "is reached only by some threads of the block"


def _called(site: Site) -> str:
    return site.node.name if isinstance(site.node, nodes.Call) and site.node.name else site.text


def divergent(subject: Subject) -> Iterator[Alarm]:
    for barrier, cause, waiting, skipping, witness, merged in divergence.divergences(subject):
        # Where the threads part in a caller, the call is what some of them skip.
        at = in_own_file(barrier.chain()[: len(cause.chain())][-1])
        what = f"`{at.text}`" if at.node is barrier.node else f"the barrier in `{_called(at)}`"
        how = _IN_A_LOOP if isinstance(cause.node.parent, nodes.Loop) else _IN_A_BRANCH
        who = "" if skipping is None else f": {thread(witness, waiting)} waits, and {thread(witness, skipping)} goes on"
        message = (
            f"{given(subject, witness)}{what} {how}, since `{cause.text}` differs between them{who}, "
            "so the block can hang or race"
        )
        related = notes(subject, at, (cause, "threads part here"), (barrier, "the barrier"))
        yield Alarm(manuals.DIVERGENT_BARRIER, at.place, message, related, merged=places_of(merged))


def signalled_early(subject: Subject) -> Iterator[Alarm]:
    if found := signals.early_signal(subject):
        write, writer, signal, signaller, witness = found
        at = in_own_file(signal.site)
        message = (
            f"{thread(witness, signaller)} counts its block as done while {thread(witness, writer)} may not have "
            f"written `{write.site.text}` yet, since a fence waits for no other thread and no barrier is between"
        )
        related = notes(subject, at, (write.site, "written here"), (signal.site, "counted here"))
        yield Alarm(manuals.DATA_RACE, at.place, message, related)


def out_of_bounds(subject: Subject) -> Iterator[Alarm]:
    found = bounds.overruns(subject)
    for at, overrun in enumerate(found):
        kernel = overrun.witness.run.launch.instance.function
        if overrun.blames_the_block or (overrun.is_dynamic and not overrun.capacity and "extern" in kernel.words):
            continue  # The launch is what is wrong, and `fit.py` says so.
        if overrun.buffer and overrun.buffer.origin:
            # One missing test lets a thread overrun all of the kernel's buffers.
            later = [site for other in found[at:] for site in (*other.sites, *other.merged)]
            yield _overrun(subject, overrun._replace(merged=tuple(later)))
            return
        yield _overrun(subject, overrun)
    if not found and (surplus := tails.surplus(subject)):
        yield _surplus(surplus)


def _overrun(subject: Subject, overrun: bounds.Overrun) -> Alarm:
    event, number, name, index, capacity, witness, merged, _ = overrun
    verb = VERBS[event.kind if type(event) is Access else "write" if event.writes else "read"]
    what, size = f"`{name}[{index}]`", str(capacity)
    if type(event) is Access and not overrun.is_dynamic:
        array, step = array_of(witness.run, event), event.size or ASSUMED_SIZE
        # Of a wide access that starts inside, the first element that lies outside is named.
        offset = max(index * step, overrun.size) if index >= 0 else index * step
        what, size = array.element(offset), array.size(overrun.size)
    where = f"past its {size} elements" if index >= 0 else "before its start"
    if overrun.is_dynamic and index >= 0:
        where = f"past the {capacity} bytes of dynamic shared memory that the launch gives"
    values = given(subject, witness._replace(inputs=witness.inputs | event.control))
    at, buffer = in_own_file(event.site), overrun.buffer
    origin, var = (buffer.origin, buffer.var) if buffer else (None, None)
    related = notes(subject, at, (event.site, "the access"), (origin, "allocated here"))
    if var:
        related = (Note(unit_of(var).place(var), f"`{name}` is declared here"), *related)
    fixes = guards.strict_test(witness, number, event)
    if origin and not fixes:
        fixes = guards.missing_test(subject, witness.run)
    message = f"{values}{thread(witness, number)} {verb} {what}, {where}"
    return Alarm(manuals.OUT_OF_BOUNDS, at.place, message, related, fixes, places_of(merged))


def _surplus(surplus: tails.Surplus) -> Alarm:
    subject, access, number, axis, index, count, witness = surplus
    at = in_own_file(access.site)
    message = (
        f"{given(subject, witness)}{thread(witness, number)} {VERBS[access.kind]} `{access.site.text}`, "
        f"though it has item {index} along {'xyz'[axis]} and the grid was rounded up from {count}"
    )
    fixes = guards.strict_test(witness, number, access) or guards.missing_test(subject, witness.run)
    return Alarm(manuals.OUT_OF_BOUNDS, at.place, message, notes(subject, at, (access.site, "the access")), fixes)


def wrong_masks(subject: Subject) -> Iterator[Alarm]:
    for site, mask, number, waits_at, witness in masks.wrong_masks(subject):
        who, at = thread(witness, number), in_own_file(site)
        what = f"leaves out {who}, which makes the call"
        if waits_at:
            what = f"names {who}, which goes on to a barrier without making the call"
        message = f"{given(subject, witness)}the mask {mask:#010x} of `{_called(site)}` {what}"
        related = notes(subject, at, (site, "the call"), (waits_at, "it waits here"))
        yield Alarm(manuals.WARP_MASK, at.place, f"{message}, so the result is undefined", related)


def unwritten_reads(subject: Subject) -> Iterator[Alarm]:
    for event, number, name, index, witness in unwritten.unwritten_reads(subject):
        at = in_own_file(event.site)
        what = f"`{name}`, which nothing has set"
        if type(event) is Access and index is not None:
            element = array_of(witness.run, event).element(index * (event.size or ASSUMED_SIZE))
            what = f"{element}, which no thread has written"
        verb = "adds to" if event.writes else "reads and uses"
        message = f"{given(subject, witness)}{thread(witness, number)} {verb} {what}"
        yield Alarm(manuals.UNINITIALIZED_READ, at.place, message, notes(subject, at, (event.site, "the read")))


def misaligned(subject: Subject) -> Iterator[Alarm]:
    for access, number, offset, multiple, witness in alignment.misalignments(subject):
        assert access.buffer and access.type
        at = in_own_file(_cast_of(access.site))
        message = (
            f"{given(subject, witness)}{thread(witness, number)} {VERBS[access.kind]} one `{access.type.name}` "
            f"at byte offset {offset} of `{access.buffer.name}`, but it needs a multiple of {multiple}, "
            "so the access fails with a misaligned address"
        )
        yield Alarm(manuals.MISALIGNED, at.place, message, notes(subject, at, (access.site, "the access")))


def _cast_of(access: Site) -> Site:
    """The cast that gave the pointer its type, in the access itself or in the declaration of its pointer."""
    holders = [access.node, *(name.var.init for name in access.node.find(nodes.Name) if name.var and name.var.init)]
    casts = (cast for holder in holders for cast in holder.find(nodes.Cast) if cast.type.derived)
    return access._replace(node=next(casts, access.node))


def wrapped(subject: Subject) -> Iterator[Alarm]:
    if found := wraps.wrap(subject):
        product, access, buffer, elements, witness = found
        is_in_kernel = product.chain()[0].frame.function is access.site.chain()[0].frame.function
        at = in_own_file(product if is_in_kernel else access.site)
        message = (
            f"{given(subject, witness)}`{product.text}` wraps in 32 bits, so `{access.site.text}` misses its place "
            f"among the {elements} elements that are allocated"
        )
        places = (product, "the product"), (access.site, "the access"), (buffer.origin, "allocated here")
        yield Alarm(
            OVERFLOW,
            at.place,
            message,
            notes(subject, at, *places),
            widening.widen(subject.project, product) if at is product else (),
        )
