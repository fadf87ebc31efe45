"""The findings that a team has accepted for now, so that only new ones are shown."""

import json
import os
from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from cuda_lsp.findings import Finding, Identity
from cuda_lsp.workspace.disk import FileError, read_bytes, write_bytes
from cuda_lsp.workspace.roots import shown

VERSION = 1
_MAX_BYTES = 2**30


class BaselineError(Exception):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class BaselineEntry(NamedTuple):
    path: str
    """Relative to the baseline's folder."""
    function: str
    rule: str
    code: str
    context: str
    """Not needed where the code matches: there it only decides which of several identical findings are the old ones."""


# From the surest match to the loosest: the same code on both sides, before, after, or on neither.
_CONTEXTS: tuple[Callable[[str], str], ...] = (str, lambda text: text[:4], lambda text: text[4:], lambda text: "")


class BaselineFile:
    def __init__(self, path: str, entries: Iterable[BaselineEntry] = ()) -> None:
        self._path = path
        self._by_file: dict[str, list[BaselineEntry]] = {}
        self.add(entries)

    @classmethod
    def read(cls, path: str) -> "BaselineFile":
        try:
            content = json.loads(read_bytes(path, _MAX_BYTES))
            if content["version"] != VERSION:
                raise BaselineError(path, f"a baseline of version {content['version']!r}; this one reads {VERSION}")
            return cls(
                path, [BaselineEntry(*(str(row[key]) for key in BaselineEntry._fields)) for row in content["findings"]]
            )
        except FileError as error:
            raise BaselineError(path, f"{error}; --write-baseline makes one") from None
        except (ValueError, RecursionError) as error:
            raise BaselineError(path, f"not a baseline, as it is not valid JSON: {error}") from None
        except (KeyError, TypeError):
            fields = ", ".join(BaselineEntry._fields)
            raise BaselineError(path, f"not a baseline: expected a version, and findings with {fields}") from None

    def add(self, entries: Iterable[BaselineEntry]) -> None:
        for entry in entries:
            self._by_file.setdefault(entry.path, []).append(entry)

    def entry(self, path: str, rule: str, identity: Identity) -> BaselineEntry:
        function, code, before, after = identity
        return BaselineEntry(self._relative(path), function, rule, code, before + after)

    def unmatched(self, found: Sequence[BaselineEntry], overlaps: Callable[[int, BaselineEntry], bool]) -> list[int]:
        """The positions of those findings that no entry stands for. Each entry stands for one finding.

        Another version may have marked more or less of the same fault, so an entry also counts if `overlaps` says that
        the finding at a position lies on the code that the entry was written for.
        """
        left = dict(enumerate(found))
        spare = [entry for path in {entry.path for entry in found} for entry in self._by_file.get(path, ())]
        for part in _CONTEXTS:
            waiting: dict[BaselineEntry, list[BaselineEntry]] = {}
            for entry in spare:
                waiting.setdefault(entry._replace(context=part(entry.context)), []).append(entry)
            for index, entry in list(left.items()):
                if matches := waiting.get(entry._replace(context=part(entry.context))):
                    matches.pop()
                    del left[index]
            spare = [entry for matches in waiting.values() for entry in matches]
        alike: dict[tuple[str, ...], list[BaselineEntry]] = {}
        for entry in spare:
            alike.setdefault(entry[:3], []).append(entry)
        for index, own in list(left.items()):
            if match := next((entry for entry in alike.get(own[:3], ()) if overlaps(index, entry)), None):
                alike[own[:3]].remove(match)
                del left[index]
        return list(left)

    def new_findings(self, path: str, data: bytes, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """Returns the findings of one file, whose text is `data`, that no entry stands for."""
        if not findings or self._relative(path) not in self._by_file:
            return tuple(findings)
        from cuda_lsp.workspace.identity import Code

        def overlaps(index: int, entry: BaselineEntry) -> bool:
            return code.overlaps(findings[index].start, findings[index].end, entry.code, entry.context)

        code = Code(data)
        found = [self.entry(path, each.rule, code.identity(each.function, each.start, each.end)) for each in findings]
        return tuple(findings[index] for index in self.unmatched(found, overlaps))

    def write(self, found: Iterable[BaselineEntry], looked_at: Iterable[str], rules: Container[str] | None) -> None:
        """Renews the entries of some files, and of some rules or all. The others stay if their files exist."""
        renewed = set(map(self._relative, looked_at))
        folder = os.path.dirname(self._path)
        old = (e for path, own in self._by_file.items() if os.path.exists(os.path.join(folder, path)) for e in own)
        entries = [*found, *(e for e in old if e.path not in renewed or (rules is not None and e.rule not in rules))]
        rows = ",".join(f"\n    {json.dumps(entry._asdict())}" for entry in sorted(entries))
        try:
            write_bytes(self._path, f'{{\n  "version": {VERSION},\n  "findings": [{rows}\n  ]\n}}\n'.encode())
        except FileError as error:
            raise BaselineError(self._path, f"not written: {error}") from None

    def _relative(self, path: str) -> str:
        return shown(path, os.path.dirname(os.path.abspath(self._path)))
