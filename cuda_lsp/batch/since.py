"""`--since REF`: the findings that a branch has added.

The files are checked again as they were where the branch began, and those findings serve as a baseline. So a finding
counts as added also where only a header or a caller has changed, and not where code has only moved.
"""

import os
from collections.abc import Sequence

from cuda_lsp.batch.baseline import entries, not_in
from cuda_lsp.batch.checker import Checker
from cuda_lsp.batch.results import Diagnostic
from cuda_lsp.batch.run import Means, check_files
from cuda_lsp.workspace.baseline import BaselineFile
from cuda_lsp.workspace.history import BranchPoint
from cuda_lsp.workspace.texts import Texts


class Since:
    def __init__(self, folder: str, ref: str, present: Checker, means: Means, files: Sequence[str]) -> None:
        """Raises GitError."""
        point = BranchPoint.find(folder, ref)
        self._means = means
        self._texts = point.earlier_texts(set(files), set(present.workspace.texts.buffers))
        self._baseline = BaselineFile(os.path.join(point.top, "baseline"))
        self._checked = {path for path, text in self._texts.items() if not text}
        self._checker = Checker(present.task._replace(nvcc=False))
        for path, text in self._texts.items():
            self._checker.workspace.set_buffer(path, text)

    def new(self, diagnostics: Sequence[Diagnostic], texts: Texts) -> list[Diagnostic]:
        if not self._texts:
            return []
        from cuda_lsp.rules.external import NEEDING_NVCC

        own = [each for each in diagnostics if each.rule not in NEEDING_NVCC]
        self._check(own)
        new = set(not_in(self._baseline, own, texts))
        return [each for each in diagnostics if each in new or (each.rule in NEEDING_NVCC and self._is_new_code(each))]

    def _check(self, diagnostics: Sequence[Diagnostic]) -> None:
        pending = {each.path for each in diagnostics} - self._checked
        self._checked |= pending
        earlier = check_files(self._checker, sorted(pending), self._means).diagnostics if pending else []
        self._baseline.add(entries(self._baseline, earlier))

    def _is_new_code(self, diagnostic: Diagnostic) -> bool:
        """The earlier text is not on disk for nvcc. Its errors always count, and its other findings on new lines."""
        earlier = self._texts.get(diagnostic.path)
        is_new_line = earlier is not None and diagnostic.source.strip().encode() not in earlier
        return is_new_line or diagnostic.severity == "error"
