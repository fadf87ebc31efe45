"""Copies whose kind disagrees with their ends."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_lsp.api.routine import Role, Side
from cuda_lsp.detect.host.pointees import Misuse, misuses, sure_origins
from cuda_lsp.execute.host import HostTrace, Step
from cuda_lsp.execute.host.placement import runs_on_host
from cuda_lsp.order.streams.spaces import sides_of

_ENDS: tuple[Role, Role] = "source", "target"
_SIDES: dict[str, Side] = {"device": "Device", "host": "Host", "pinned": "Host"}


class WrongEnd(Misuse):
    pass


class ImpossibleKind(NamedTuple):
    """A copy takes a symbol or a CUDA array for host memory."""

    step: Step
    role: Role


def wrong_directions(trace: HostTrace) -> Iterator[WrongEnd | ImpossibleKind]:
    for step in trace.steps:
        sides = sides_of(step) if step.routine and step.routine.transfers else None
        for role, side in zip(_ENDS, sides or (), strict=False):
            wrong = "device" if side == "Host" else "host"
            for operand in step.operands_of(role):
                yield from (WrongEnd(*found) for found in misuses(step, operand, lambda o: o.space == wrong))  # noqa: B023
            if side == "Host" and _is_no_pointer(step, role) and runs_on_host(step.site):
                yield ImpossibleKind(step, role)


def true_sides(step: Step) -> tuple[Side | None, Side | None]:
    """Where the source and the target of a copy are, as far as that is known."""

    def side(role: Role) -> Side | None:
        origins = sure_origins([use for operand in step.operands_of(role) for use in step.uses_of(operand)])
        return "Device" if _is_no_pointer(step, role) else _SIDES.get(origins[0].space) if origins else None

    return side("source"), side("target")


def _is_no_pointer(step: Step, role: Role) -> bool:
    return step.routine is not None and (role == step.routine.symbol or not step.routine.has(role))
