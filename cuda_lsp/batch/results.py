"""Findings as users see them: by line and column, as plain data that a worker can send and the cache can store."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from cuda_lsp.findings import Identity, Severity, Verdict

if TYPE_CHECKING:
    from cuda_lsp.project.dependencies import Facts


class Location(NamedTuple):
    """Lines and columns count from 1, in characters. The end is the first place after the text."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


class CellLocation(NamedTuple):
    """In a notebook, where lines count from the start of each cell."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    cell: int
    """Counts from 1, over all cells."""


AnyLocation = Location | CellLocation


def location(*fields: Any) -> AnyLocation:
    return Location(*fields) if len(fields) == len(Location._fields) else CellLocation(*fields)


def position(place: AnyLocation) -> str:
    """As it follows a path and a colon."""
    cell = f"cell {place.cell}:" if isinstance(place, CellLocation) else ""
    return f"{cell}{place.line}:{place.column}"


class RelatedLocation(NamedTuple):
    place: AnyLocation
    message: str


class TextChange(NamedTuple):
    place: AnyLocation
    text: str


class Suggestion(NamedTuple):
    title: str
    safe: bool
    edits: tuple[TextChange, ...]


class Diagnostic(NamedTuple):
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    rule: str
    severity: Severity
    message: str
    fix: Suggestion | None
    related: tuple[RelatedLocation, ...]
    source: str
    """The line on which it starts; a very long one is cut down to the part around it."""
    source_column: int
    """The column at which `source` starts."""
    identity: Identity
    cell: int | None = None
    """In a notebook: see `CellLocation`."""
    habit: bool = False
    """Whether its rule is about habits, and no setting or flag selects that rule."""

    @property
    def place(self) -> AnyLocation:
        return Location(*self[:5]) if self.cell is None else CellLocation(*self[:5], self.cell)

    def __str__(self) -> str:
        return f"{self.path}:{position(self.place)}: {self.severity}[{self.rule}] {self.message}"

    @property
    def paths(self) -> set[str]:
        """Of all the files that it has a place in."""
        edits = self.fix.edits if self.fix else ()
        return {self.path, *(at.path for at, _ in self.related), *(at.path for at, _ in edits)}

    def with_paths(self, rename: Callable[[str], str]) -> "Diagnostic":
        def moved(place: AnyLocation) -> AnyLocation:
            return place._replace(path=rename(place.path))

        fix = self.fix and self.fix._replace(edits=tuple(TextChange(moved(at), text) for at, text in self.fix.edits))
        related = tuple(RelatedLocation(moved(at), message) for at, message in self.related)
        return self._replace(path=rename(self.path), fix=fix, related=related)

    @classmethod
    def from_json(cls, row: list[Any]) -> "Diagnostic":
        """From the nested lists that `json` makes of one."""
        plain = cls(*row)
        fix = plain.fix and Suggestion(
            *plain.fix[:2], tuple(TextChange(location(*at), text) for at, text in plain.fix[2])
        )
        related = tuple(RelatedLocation(location(*at), message) for at, message in plain.related)
        return plain._replace(fix=fix, related=related, identity=Identity(*plain.identity))


class Outcome(NamedTuple):
    """What came of one file."""

    path: str
    checked: bool = False
    """False too for C and C++ that holds no CUDA."""
    diagnostics: tuple[Diagnostic, ...] = ()
    errors: tuple[str, ...] = ()
    """Why it could not be checked in full."""
    notices: tuple[str, ...] = ()
    """What the user should know, though the check stands."""
    files: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """With `files` and `inputs`, what the result depends on: see `project.dependencies`."""
    consulted: tuple[str, ...] = ()
    """The settings and build files that have been read or looked for since the worker's last outcome."""
    missed: tuple[str, ...] = ()
    """Likewise, the headers looked for in vain."""
    kernels: tuple[dict[str, Any], ...] = ()
    sought: tuple[str, ...] = ()
    """As `missed`, the names of the headers looked for all over the project."""
    facts: "Facts | None" = None
    """Those that the result rests on, besides `files` and `words`."""
    inputs: bytes | None = None
    configured: tuple[str, ...] = ()
    """As `consulted`, the files whose settings have been worked out."""
    verdicts: tuple[Verdict, ...] = ()
    """One for each kernel."""
    preconditions: int = 0

    def for_the_user(self) -> "Outcome":
        """Without what only the cache needs, which is most of its size."""
        own = self.path, self.checked, self.diagnostics, self.errors, self.notices
        return Outcome(*own, kernels=self.kernels, verdicts=self.verdicts, preconditions=self.preconditions)
