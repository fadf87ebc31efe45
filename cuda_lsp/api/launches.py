"""Takes the call of a launching routine apart. It serves the expressions of a tree and the values of a run alike."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from cuda_lsp.api.routine import Role, Routine
from cuda_lsp.api.runtime import CONFIG_MEMBERS, CONFIG_TYPES

T = TypeVar("T")

_CONFIGURATION: tuple[Role, ...] = ("grid", "block", "shared", "stream")


class LaunchParts(NamedTuple, Generic[T]):
    kernel: T | None
    configuration: list[list[T]]
    """The grid, the block, the shared bytes and the stream. The driver takes three items for each of the first two. A
    part has no items if it is left out, or if one of them is not in sight.
    """
    arguments: list[T] | None
    """The kernel's; None where they are not in sight."""


def launch_parts(
    row: Routine,
    given: Sequence[T],
    member: Callable[[T, int, str], T | None],
    listed: Callable[[T], list[T] | None],
) -> LaunchParts[T]:
    """`member` reads a launch's configuration by position and name, and `listed` reads an array of addresses."""
    config, addresses = row.argument("config", given), row.argument("list", given)

    def items(role: Role) -> list[T]:
        if config is None:
            return row.arguments(role, given)
        members = enumerate(CONFIG_MEMBERS[CONFIG_TYPES[row.library]].items())
        found = [member(config, position, name) for position, (name, own) in members if own == role]
        known = [item for item in found if item is not None]
        return known if len(known) == len(found) else []

    arguments = row.arguments("...", given) if row.has("...") else None if addresses is None else listed(addresses)
    return LaunchParts(row.argument("kernel", given), [items(role) for role in _CONFIGURATION], arguments)
