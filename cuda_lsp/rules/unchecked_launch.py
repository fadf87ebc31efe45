"""Launches whose refusal nobody would notice."""

from collections.abc import Iterator

from cuda_lsp.api import known
from cuda_lsp.fixes.launch_check import launch_check_fix
from cuda_lsp.lints.errors.verdicts import Verdict, verdicts
from cuda_lsp.lints.launches import describe_kernel, spelled_place
from cuda_lsp.project.project import Project, mentions
from cuda_lsp.project.units import functions
from cuda_lsp.rules.check import Alarm, Check, FileCheck, Note
from cuda_lsp.rules.rule import Rule
from cuda_lsp.sema.calls import macro_users
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.lexer import CHEVRONS
from cuda_lsp.syntax.source import Directive, Source

RULE = Rule(
    "unchecked-launch",
    "warning",
    "A kernel launch after which nothing reads the last error.",
    """\
A launch returns nothing. When the GPU refuses it (too many threads, too much shared memory, no code for this GPU), the
kernel does not run, and the program goes on with whatever was in memory. Only `cudaGetLastError` and
`cudaPeekAtLastError` tell. Synchronizing does not: it reports faults in kernels that ran.

A launch is checked when every path from it reads the last error and uses the result, before the function returns or
else in all of its callers. The check may be in a macro or a function, also in one that checks in debug builds only. A
path that throws or aborts needs none. `cudaLaunchKernel` and its kin are also checked by using their result. A launch
in a macro is judged with what follows each use. A macro or function that cannot be seen counts if it is PyTorch's or
the CUDA samples', if its name says that it checks a launch or the last error, or if `check-macros` names it.

In HIP the same holds for `hipGetLastError`, and `hipLaunchKernelGGL` is a launch as `<<<...>>>` is.

CUB's device algorithms return the last error and clear it, so one whose result is used is a check. Thrust's throw it,
but for its copies. The driver API sets no last error: only the result of `cuLaunchKernel` tells. A caller need not
check if its constant arguments rule the launch out, as a null buffer does in a query for a size. A function whose
address is stored, or given to a template, has callers that cannot be seen.

With `--launch-check immediate`, PyTorch's policy, the check must be the next statement.

The fix inserts the first of these that compiles in the place and suits it: the file's own check, the project's, a
`return` of the error, PyTorch's check, or a small macro that it defines once. The check runs exactly when the launch
does, so a program whose launches succeed behaves as before. A check does not suit a place, and the fix is unsafe if
there is no other, where it would:

- wait while a stream is captured, or always wait after a launch on a stream;
- throw out of a destructor, a `noexcept` or `extern "C"` function, or a parallel region of OpenMP;
- end the process in a Python extension, in a function that throws its errors, or under one that returns them;
- name CUDA's functions in a source that is also built as HIP, and does not map them;
- return before the function has released what it holds;
- stop at an earlier error that the code goes on after, such as a failed `cudaMalloc` with a fallback.""",
    bad="""\
__global__ void scale(float* v) { v[threadIdx.x] *= 2; }

void run(float* v, int threads) {
  scale<<<1, threads>>>(v);
}
""",
    good="""\
__global__ void scale(float* v) { v[threadIdx.x] *= 2; }

cudaError_t run(float* v, int threads) {
  scale<<<1, threads>>>(v);
  return cudaGetLastError();
}
""",
    habit=True,
)

_TRIGGERS = frozenset([CHEVRONS, *known.LAUNCH_CALLS])


def _in_function(cx: Context, home: Source | None = None) -> Iterator[Alarm]:
    """The launches that are spelled in `home`: a header's macro is reported in the header."""
    home = home or cx.unit.source
    policy = cx.project.settings(home.path).launch_check
    unchecked = [verdict for verdict in verdicts(cx, policy, home) if not verdict.checked]
    peers: set[nodes.Node] = {
        other.launch.node for other in unchecked if policy != "immediate" and other.outcome.kind == "returns"
    }
    for verdict in unchecked:
        place = spelled_place(cx.function, verdict.launch)
        fixable = verdict.launch.form != "driver"
        fix = launch_check_fix(cx, verdict.launch, place, peers if len(peers) < 200 else set()) if fixable else None
        notes = list(_notes(cx, verdict))
        if place.anchor is not cx.unit.anchor:
            notes.append(Note(cx.unit.place(verdict.launch.node), "the macro is used here"))
        yield Alarm(RULE, place, _message(cx, verdict, policy), tuple(notes), (fix,) if fix else ())


def _message(cx: Context, verdict: Verdict, policy: str) -> str:
    subject = f"the launch of {describe_kernel(cx.function, verdict.launch)} is not checked"
    consequence = "if the GPU refuses it, the program goes on as if it had run"
    if verdict.launch.form == "driver":
        return f"{subject}; {consequence}. Check the result of this call, since the driver sets no last error"
    if policy == "immediate" or (not cx.function.name and cx.unit.piece):
        return f"{subject} by the next statement; {consequence}"
    if verdict.callers.checking:
        return f"{subject} here, {_unchecked_uses(cx, verdict)}; {consequence}"
    if isinstance(verdict.outcome.at, nodes.Call):
        return f"{subject}: a {verdict.outcome.at.name}() whose result is dropped clears its error; {consequence}"
    return f"{subject}; {consequence}. Check cudaGetLastError() after it"


def _unchecked_uses(cx: Context, verdict: Verdict) -> str:
    names = dict.fromkeys(name for name, _ in verdict.callers.failing)
    callers = ", ".join(filter(None, names))
    parts = [f"nor after the call in {callers}"] if callers else []
    if "" in names:
        parts.append(f"and `{cx.function.name}` can also be reached through a pointer, where no check can be seen")
    return ", ".join(parts)


def _notes(cx: Context, verdict: Verdict) -> Iterator[Note]:
    if at := verdict.outcome.at:
        yield Note(
            cx.unit.place(at), "the error is dropped here" if isinstance(at, nodes.Call) else "this path ends unchecked"
        )
    if verdict.callers.checking:
        for name, place in verdict.callers.failing:
            yield Note(place, f"{name} does not check after this" if name else "the pointer is taken here")


def _in_macros(project: Project, source: Source) -> Iterator[Alarm]:
    """Launches in macros that other files use. A macro that nobody uses answers for itself."""
    anchors = dict.fromkeys(anchor for word in sorted(_TRIGGERS) for anchor in mentions(project, source, word))
    for definition in (anchor for anchor in anchors if isinstance(anchor, Directive)):
        project.includes(source).macros(source)
        candidates = (function for user in macro_users(project, definition) for function in functions(project, user))
        users = [f for f in candidates if any(use.definition is definition for use in f.origins.macros)]
        for function in users or functions(project, definition):
            if function.defined and not function.unfinished and (function.source is not source or not users):
                yield from _in_function(Context(project, function), source)


CHECKS = (Check((RULE,), _TRIGGERS, _in_function, group="host"), FileCheck((RULE,), _in_macros))
