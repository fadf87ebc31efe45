"""The real server with one more deep check, whose progress a test controls from the text and the disk.

The check reports each call of `fault`. In a kernel that calls `hold`, it goes on only once the file that the variable
RELEASE names exists, and it creates the one that STARTED names first.
"""

import os
import sys
import time
from pathlib import Path

from cuda_lsp.cli import main
from cuda_lsp.fixes.proposals import replace
from cuda_lsp.rules import registry
from cuda_lsp.rules.check import Alarm, Check, Note
from cuda_lsp.sema.callers import Callers
from cuda_lsp.sema.calls import Use

RULE = registry.RULES["missing-barrier"]


def check(cx):
    calls = cx.function.calls
    while any(call.name == "hold" for call in calls) and not os.path.exists(os.environ["RELEASE"]):
        Path(os.environ["STARTED"]).touch()
        cx.project.checkpoint()
        time.sleep(0.005)
    uses = [use for use in Callers(cx.project, cx.function).uses() if isinstance(use, Use)]
    notes = tuple(Note(use.function.place(use.node), "launched here") for use in uses)
    for call in calls:
        if call.name == "fault":
            place = cx.function.place(call)
            fixes = replace("Cure it", False, place, "cure()")
            yield Alarm(RULE, place, f"{len(notes)} launches", notes, fixes)
            yield Alarm(RULE, place, "another witness of the same fault")


if __name__ == "__main__":
    registry.CHECKS += (Check((RULE,), frozenset(["__global__"]), check, deep=True),)
    sys.exit(main())
