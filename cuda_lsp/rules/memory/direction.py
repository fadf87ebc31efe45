"""Copies whose kind disagrees with their pointers."""

from collections.abc import Iterator, Sequence

from cuda_lsp.api.routine import Role, Routine, Side
from cuda_lsp.api.runtime import COPY_KINDS, INFERRED_KIND
from cuda_lsp.fixes.proposals import Proposal, Replacement, replace
from cuda_lsp.lints.memory.api import TRANSFERS
from cuda_lsp.lints.memory.copies import kind_of
from cuda_lsp.lints.memory.origins import space_of
from cuda_lsp.lints.memory.pointer_uses import PointerUse
from cuda_lsp.lints.memory.pointers import Pointers
from cuda_lsp.rules.check import Alarm
from cuda_lsp.rules.memory.sides import may_be_registered
from cuda_lsp.rules.memory.wording import describe, example, notes_for, subject
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.library import spelled_routine
from cuda_lsp.sema.types import builtin
from cuda_lsp.syntax.nodes import Call, Cast, Expr, Name

_COPY = "float h[32];\nfloat* d;\ncudaMalloc(&d, sizeof(h));\ncudaMemcpy(h, d, sizeof(h), cudaMemcpy{});"

DIRECTION = Rule(
    "memcpy-direction",
    "error",
    "A copy whose kind disagrees with its pointers.",
    """\
CUDA leaves the result undefined when the kind does not match the pointers: the copy may fail with
`cudaErrorInvalidValue`, or run the other way from the one that was meant. The driver API's `cuMemcpyHtoD` and its kin
are judged by their names. `cudaMemcpyDefault` is always right, and managed and pinned memory may stand on either side.
Pointers are followed as for `host-access-to-device-memory`.

The fix writes the kind that the pointers show, or `cudaMemcpyDefault` where only one of them is known. If the kind is
right and the pointers are in each other's place, take the second fix, which swaps them. Both are unsafe: only the
author knows which way the data should go, and the wrong choice overwrites the results.""",
    example(_COPY.format("HostToDevice")),
    example(_COPY.format("DeviceToHost")),
)

_SIDES: dict[str | None, Side] = {"device": "Device", "host": "Host", "pinned": "Host"}


def _fixes(pointers: Pointers, row: Routine, call: Call) -> tuple[Proposal, ...]:
    cx = pointers.cx
    kind = kind_of(cx, row, call)
    if kind is None or kind.parent is not call or cx.unit.spelled_here(kind) is None:
        return ()
    source, target = _side(pointers, row, call, "source"), _side(pointers, row, call, "target")
    right = next((name for name, sides in COPY_KINDS.items() if sides == (source, target)), INFERRED_KIND)
    fixes = replace(f"Use `{right}`", False, cx.unit.spelled_here(kind), right)
    if row.roles.startswith("target source bytes kind") and (target, source) == COPY_KINDS[kind.text]:
        first, second = (cx.unit.spelled_here(argument) for argument in call.arguments[:2])
        if first and second and not _may_be_constant(call.arguments[1]):
            swap = Replacement(first, second.text), Replacement(second, first.text)
            fixes += (Proposal("Swap the source and the destination", False, swap),)
    return fixes


def _may_be_constant(pointer: Expr) -> bool:
    """Whether a source may point to `const`, and so cannot be a destination."""
    types = [*(name.var.type for name in pointer.find(Name) if name.var), *(cast.type for cast in pointer.find(Cast))]
    bases = [written for written in types if written and (written.derived or not builtin(written.name.text))]
    return any(written.const for written in bases) or any("const" in call.name for call in pointer.find(Call))


def _side(pointers: Pointers, row: Routine, call: Call, role: Role) -> Side | None:
    """An end that is a symbol, or no pointer at all but a CUDA array, is on the device."""
    pointer = row.argument(role, call.arguments)
    return "Device" if pointer is None or role == row.symbol else _SIDES.get(space_of(pointers.of(pointer)))


def _role(row: Routine, call: Call, pointer: Expr) -> str:
    return "the source " if pointer is row.argument("source", call.arguments) else "the destination "


def impossible_kinds(pointers: Pointers) -> Iterator[tuple[Call, Alarm]]:
    """A CUDA array or a symbol is on the device, wherever the copy's other end may be."""
    cx = pointers.cx
    for call in cx.function.calls:
        row = spelled_routine(call) if call.name in TRANSFERS else None
        kind = kind_of(cx, row, call) if row else None
        if not (row and kind):
            continue
        ends: tuple[Role, Role] = "source", "target"
        for role, side in zip(ends, COPY_KINDS[kind.text], strict=True):
            if side == "Host" and (role == row.symbol or not row.has(role)):
                end, what = role.replace("target", "destination"), "a symbol" if row.symbol else "a CUDA array"
                message = (
                    f"the {end} of `{call.name}` is {what}, but `{kind.text}` takes it for host memory; the copy fails"
                )
                yield call, Alarm(DIRECTION, cx.unit.place(call), message, (), _fixes(pointers, row, call))


def wrong_direction(pointers: Pointers, use: PointerUse, uses: Sequence[PointerUse]) -> Alarm | None:
    cx, call, space = pointers.cx, use.node, space_of(use.origins)
    if not isinstance(call, Call) or (space, use.detail) not in (("device", "Host"), ("host", "Device")):
        return None
    if space == "host" and may_be_registered(cx, use.origins, uses):
        return None
    row = None if use.inner else spelled_routine(call)
    if row and row.symbol and space == "host" and use.origins[0].maker == "literal":
        return None  # Before CUDA 5, a string named the symbol.
    kind = kind_of(cx, row, call) if row else None
    role = _role(row, call, use.pointer) if row else ""
    message = (
        f"{role}{subject(cx, use)} is {describe(use.origins[0])}, but `{kind.text if kind else call.name}` "
        f"takes it for {use.detail.lower()} memory; the result of the copy is undefined"
    )
    fixes = _fixes(pointers, row, call) if row else ()
    return Alarm(DIRECTION, cx.unit.place(call), message, notes_for(use, "copied here"), fixes)
