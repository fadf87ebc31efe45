"""Grids and tests that do not fit a count, where the sizes that would show or clear a fault are not in sight."""

from collections.abc import Iterator

from cuda_lsp.detect.kernel.roundings import divisions
from cuda_lsp.detect.kernel.shortfalls import shortfalls
from cuda_lsp.execute.arithmetic import binary
from cuda_lsp.execute.gaps import Gap
from cuda_lsp.execute.kernels import Run, Subject
from cuda_lsp.execute.trace import Access, Comparison
from cuda_lsp.execute.values import REALS, Term, Value, number
from cuda_lsp.judge.kernels import findings
from cuda_lsp.syntax.nodes import Binary


def beyond_the_count(subject: Subject, run: Run) -> Iterator[Gap]:
    """The first access to such a buffer under no test of a count in a rounded grid, or under only an inclusive one."""
    tests: list[Comparison] = []
    for event in run.first.events:
        if type(event) is Comparison and event.bound.inputs and event.operator not in ("==", "!="):
            tests.append(event)
        elif type(event) is Access and type(event.offset) is not int:
            if event.buffer is None or event.buffer.space == "shared" or event.buffer.size:
                continue
            unknown = f"`{event.site.text}`, and the size of `{event.buffer.name}` is not in sight"
            guards = [test for test in tests if test.bound.inputs <= event.control]
            if not guards and run.first.reads_block_index and _is_rounded(subject):
                yield Gap(event.site, "unproved-fault", f"no test keeps the threads at the grid's end from {unknown}")
                return
            if len(guards) == 1 and _admits_its_bound(guards[0]):
                yield Gap(
                    event.site, "unproved-fault", f"`{guards[0].site.text}` lets the bound itself through to {unknown}"
                )
                return


def short_of_the_count(subject: Subject, run: Run) -> Iterator[Gap]:
    """A grid that is rounded down, where `incomplete-grid` cannot show that no thread handles the rest."""
    launch = subject.launch
    if (
        any(_is_rounded_down(extent, run) for extent in launch.grid)
        and _is_rounded(subject)
        and (launch.site.frame.call or not findings(subject, shortfalls))
    ):
        yield Gap(launch.site, "unproved-fault", "the grid is rounded down, and no thread was seen to handle the rest")


def _is_rounded(subject: Subject) -> bool:
    """Whether the grid is a quotient of sizes, and nothing on the way tests a remainder."""
    terms = (term for condition in subject.path if isinstance(condition, Term) for term in condition.walk())
    return bool(divisions(subject.launch.grid)) and not any(term.operator in ("%", "&") for term in terms)


def _admits_its_bound(test: Comparison) -> bool:
    """Whether it is as `i <= n`, and not as `i <= n - 1`."""
    return test.operator in ("<=", ">") and not any(part.operator == "-" for part in test.site.node.find(Binary))


def _is_rounded_down(extent: Value, run: Run) -> bool:
    """Whether it is a quotient of integers that leaves a remainder, with nothing added before or after."""
    terms = list(extent.walk()) if isinstance(extent, Term) else []
    if any(term.operator in ("+", "-") or term.width in REALS for term in terms):
        return False
    return any(
        number(run.scenario.evaluate(binary("%", term.operands[0], term.operands[1])))
        for term in terms
        if term.operator == "/"
    )
