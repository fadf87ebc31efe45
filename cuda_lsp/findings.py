"""What a check returns. Paths are absolute, and offsets count bytes of a file's text as UTF-8."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
Verdict = Literal["checked", "partial", "not-run"]


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


class Fix(NamedTuple):
    title: str
    safe: bool
    edits: tuple[Edit, ...]


class Related(NamedTuple):
    path: str
    start: int
    end: int
    message: str


class Finding(NamedTuple):
    path: str
    start: int
    end: int
    rule: str
    severity: Severity
    message: str
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    """The best comes first: it is the only one that `--fix` and "fix all" apply."""
    function: str = ""
    """The qualified name of the declaration around the finding, if any."""
    merged: tuple[int, ...] = ()
    """The offsets in its own file of the other places that it stands for. They are not shown."""


class Identity(NamedTuple):
    """What stays the same about a finding when lines move and code is reformatted."""

    function: str
    code: str
    before: str
    """A short hash of the code just before it. With `after`, it tells identical findings apart."""
    after: str


class KernelVerdict(NamedTuple):
    name: str
    """The kernel's qualified name."""
    start: int
    verdict: Verdict


class Report(NamedTuple):
    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()
    """Why the file could not be checked in full: a limit that it passed, or a rule that crashed."""
    kernels: tuple[KernelVerdict, ...] = ()
    """How far each kernel was followed. It is empty if no rule that runs kernels is active."""
    preconditions: int = 0
    """How many there are, where they are counted and not listed."""


def joint_verdict(one: Verdict, other: Verdict) -> Verdict:
    """The verdict on a kernel that is read in two ways, as for two platforms."""
    return one if one == other else "partial"


def distinct_kernels(kernels: Iterable[KernelVerdict]) -> tuple[KernelVerdict, ...]:
    found: dict[tuple[str, int], Verdict] = {}
    for name, start, verdict in kernels:
        found[name, start] = joint_verdict(found.get((name, start), verdict), verdict)
    return tuple([KernelVerdict(*key, verdict) for key, verdict in found.items()])


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.start, finding.rule, finding.message)))
