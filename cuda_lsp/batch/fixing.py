"""`--fix` and `--diff`: works out the new text of files, and writes or shows it."""

import os
from collections.abc import Callable, Iterator, Sequence
from difflib import diff_bytes, unified_diff
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from cuda_lsp.batch.locate import Locator
from cuda_lsp.batch.results import Diagnostic
from cuda_lsp.embedded.notebook import with_script
from cuda_lsp.findings import Finding
from cuda_lsp.workspace.bench import fixed
from cuda_lsp.workspace.disk import FileError, PendingWrite
from cuda_lsp.workspace.encodings import decode
from cuda_lsp.workspace.roots import shown
from cuda_lsp.workspace.texts import Texts, as_script, read_file
from cuda_lsp.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cuda_lsp.batch.baseline import Baseline

_CHANGED = "it changed while it was being fixed"


class Rewrite(NamedTuple):
    """A file's bytes, in its own encoding."""

    path: str
    old: bytes
    new: bytes


class Fixer:
    """Findings in the baseline are left as they are."""

    def __init__(
        self, workspace: Workspace, diagnostics: Sequence[Diagnostic], unsafe: bool, baseline: "Baseline | None"
    ) -> None:
        self.failures: dict[str, str] = {}
        """Why each of some files could not be fixed."""
        self._workspace = workspace
        self._paths = {each.path for each in diagnostics if each.fix and (unsafe or each.fix.safe)}
        self._unsafe = unsafe
        self._baseline = baseline

    def for_input(self, path: str, raw: bytes) -> list[Rewrite]:
        """For standard input, whose fixes must not reach into files."""
        return self._rewrites(lambda edited: edited == path, lambda _: raw)

    def for_files(self) -> list[Rewrite]:
        return self._rewrites(lambda edited: edited not in self.failures, read_file)

    def write(self) -> list[Rewrite]:
        """A fix in one file may lean on a fix in another. So if one cannot be written, we plan again without it."""
        while True:
            known = len(self.failures)
            rewrites = self.for_files()
            replacements = [PendingWrite(each.path, each.new) for each in rewrites]
            try:
                self._each(_prepare, rewrites, replacements)
                self._each(_verify, rewrites, replacements)
                if len(self.failures) == known:
                    self._each(_commit, rewrites, replacements)
                    return [each for each in rewrites if each.path not in self.failures]
            finally:
                for replacement in replacements:
                    replacement.discard()

    def _each(
        self, step: Callable[[Rewrite, PendingWrite], None], rewrites: list[Rewrite], replacements: list[PendingWrite]
    ) -> None:
        for each, replacement in zip(rewrites, replacements, strict=True):
            try:
                step(each, replacement)
            except FileError as error:
                self.failures.setdefault(each.path, str(error))

    def _rewrites(self, editable: Callable[[str], bool], read: Callable[[str], bytes]) -> list[Rewrite]:
        def choose(texts: Texts, found: Sequence[Finding]) -> list[Finding]:
            return [f for f in self._new(texts, found) if f.fixes and all(editable(e.path) for e in f.fixes[0].edits)]

        rewrites = []
        for path, change in sorted(fixed(self._workspace, filter(editable, self._paths), self._unsafe, choose).items()):
            try:
                rewrites.append(_rewrite(path, read(path), *change))
            except FileError as error:
                self.failures[path] = str(error)
        return rewrites

    def _new(self, texts: Texts, findings: Sequence[Finding]) -> Sequence[Finding]:
        if not self._baseline:
            return findings
        located = Locator(texts).diagnostics(findings)
        new = set(self._baseline.new(located, texts))
        return [finding for finding, each in zip(findings, located, strict=True) if each in new]


def _rewrite(path: str, raw: bytes, checked: bytes, text: bytes) -> Rewrite:
    decoded = decode(raw)
    if as_script(path, decoded.data) != checked:
        raise FileError(_CHANGED)
    if decoded.data != checked:
        text = with_script(decoded.data, text)
    try:
        return Rewrite(path, raw, decoded.encode(text))
    except UnicodeError:
        raise FileError(f"the fix cannot be written in its encoding, {decoded.encoding}") from None


def _prepare(each: Rewrite, replacement: PendingWrite) -> None:
    if not os.access(each.path, os.W_OK):
        raise FileError("it is read-only")
    replacement.prepare()


def _verify(each: Rewrite, _: PendingWrite) -> None:
    if read_file(each.path) != each.old:
        raise FileError(_CHANGED)


def _commit(each: Rewrite, replacement: PendingWrite) -> None:
    _verify(each, replacement)
    replacement.commit()


def diff(each: Rewrite) -> Iterator[bytes]:
    """A patch for `git apply` or `patch -p1`. UTF-16, which neither takes, is shown as UTF-8."""
    old, new = (BytesIO(decode(raw).data if b"\0" in raw else raw).readlines() for raw in (each.old, each.new))
    old_name, new_name = (_patch_name(f"{side}/{shown(each.path)}") for side in "ab")
    for line in diff_bytes(unified_diff, old, new, old_name, new_name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _patch_name(name: str) -> bytes:
    """Quoted as git does it."""
    raw = os.fsencode(name)
    if name.isprintable() and not {'"', "\\"} & set(name):
        return raw + b"\t" if " " in name else raw
    return b'"%s"' % b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in raw
    )
