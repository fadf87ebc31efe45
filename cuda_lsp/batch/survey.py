"""Checks whole folders for the language server, which runs this module as a process of its own.

Standard input holds `{"overrides": ..., "folders": [...]}`. Each line of the output is for one batch of files:
`{"done": ..., "total": ..., "files": {path: [diagnostic, ...]}}`. The cache is that of `--check`, and is saved after
each batch, so a survey that is cut short is not lost.
"""

import gc
import json
import os
import sys
from contextlib import suppress

from cuda_lsp.batch.baseline import Baseline
from cuda_lsp.batch.checker import Checker, Task
from cuda_lsp.batch.discovery import discover
from cuda_lsp.batch.formats import in_file
from cuda_lsp.batch.run import Means, check_files
from cuda_lsp.workspace.baseline import BaselineError
from cuda_lsp.workspace.process import forbid_blas_threads, with_room_for_calls

_FIRST_BATCH, _LARGEST_BATCH = 16, 256
_LOWEST_PRIORITY = 19


@with_room_for_calls
def main() -> None:
    if hasattr(os, "nice"):
        os.nice(_LOWEST_PRIORITY)
    forbid_blas_threads()
    gc.disable()  # `Checker` collects when it lets go of the analysis.
    request = json.load(sys.stdin)
    checker = Checker(Task(request["overrides"], request["folders"]))
    files, _ = discover(request["folders"], checker.workspace.layout, force_exclude=True)
    baseline = Baseline(checker.workspace.layout.baseline_path)
    done, size = 0, _FIRST_BATCH
    while batch := files[done : done + size]:
        diagnostics = check_files(checker, batch, Means(jobs=1)).diagnostics
        with suppress(BaselineError):  # The server reports it.
            diagnostics = baseline.new(diagnostics, checker.workspace.texts)
        found: dict[str, list[object]] = {path: [] for path in batch}
        for each in map(in_file, diagnostics):
            found.setdefault(each.path, []).append((each.place, each.rule, each.severity, each.message, each.related))
        done, size = done + len(batch), min(2 * size, _LARGEST_BATCH)
        print(json.dumps({"done": done, "total": len(files), "files": found}), flush=True)


if __name__ == "__main__":
    main()
