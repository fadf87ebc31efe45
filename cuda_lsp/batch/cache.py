"""One project's results on disk, as JSON behind a checksum. Whatever goes wrong here only costs time.

What only a run with work to do needs is in a second file: see `details.py`.
"""

import fnmatch
import json
import os
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING

import cuda_lsp
from cuda_lsp import switches
from cuda_lsp.batch.details import Details
from cuda_lsp.batch.folder import Folder
from cuda_lsp.batch.results import Diagnostic, Outcome
from cuda_lsp.batch.snapshot import Snapshot, State, digest
from cuda_lsp.batch.stored import Entry, Stored, StoredFact, moved, packed, unpacked
from cuda_lsp.workspace import settings_files
from cuda_lsp.workspace.config_files import build_folders
from cuda_lsp.workspace.disk import FileError, read_bytes
from cuda_lsp.workspace.options import Options
from cuda_lsp.workspace.roots import ancestors, shown
from cuda_lsp.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cuda_lsp.batch.privacy import Privacy
    from cuda_lsp.project.dependencies import Fact

_FORMAT = 5
_MOST_TRIED = 4
"""Of the files that projects at other paths have left in the folder."""


class Cache:
    def __init__(self, folder: str, root: str, workspace: Workspace, overrides: Options) -> None:
        self._workspace = workspace
        self._root = root
        self._tree = workspace.layout.project_tree(root)
        choices = [
            self._portable(overrides),
            sorted(switches.chosen(switches.ENABLE)),
            switches.disabled("includes"),
            switches.shortcuts(),
        ]
        self._folder = Folder(folder)
        self._file = f"{_hash(choices)}-{_hash(shown(root, folder))}.json"
        self._key = _hash([_FORMAT, _our_code(), choices, self._surroundings()])
        self._snapshot = Snapshot()
        self._snapshot.take(self._tree.files)
        self._paths: dict[str, int] = {}
        self._consulted: set[str] = set()
        self._missed: set[str] = set()
        self._configured: set[str] = set()
        """The files whose settings this run has worked out."""
        self._sought: set[str] = set()
        """The digests of the headers' names that were searched for. A new file with one may be the better match."""
        self._entries: dict[str, Entry] = {}
        self._facts: dict[str, StoredFact] = {}
        self._stored: dict[str, State] = {}
        self._details = Details(self._folder)
        self._has_new_details = False
        self._may_lend = root not in workspace.projects
        """An index that has lived through an edit may list words that are gone, and is not to be stored."""
        self._has_lent = False
        self._dirty = False
        self._spoilt = False
        # Without a file of its own, a project may be a clone of one at another path.
        files = self._folder.latest(f"{_hash(choices)}-*.json")
        for file in [self._file] if self._file in files else files[:_MOST_TRIED]:
            with suppress(Exception):  # Whatever is wrong with a file, its results are found anew.
                self._load(file)
            if self._entries:
                break

    def get(self, path: str) -> Outcome | None:
        if (entry := self._entries.get(path)) is None:
            return None
        diagnostics = tuple(map(Diagnostic.from_json, entry[1]))
        return Outcome(path, entry[0], diagnostics, verdicts=tuple(entry[5]), preconditions=entry[6])

    def put(self, outcome: Outcome) -> None:
        if outcome.files and not outcome.errors and not self._privacy.would_leak(outcome):
            facts, numbers = outcome.facts or {}, self._numbers(outcome.files)
            words = _word_numbers(outcome.words)
            self._entries[outcome.path] = [
                outcome.checked,
                outcome.diagnostics,
                numbers,
                words,
                list(facts),
                outcome.verdicts,
                outcome.preconditions,
            ]
            self._put_inputs(self._name(outcome.path), outcome.inputs)
            for question in facts.keys() - self._facts.keys():
                self._put_fact(question, facts[question])

    @cached_property
    def _privacy(self) -> "Privacy":
        from cuda_lsp.batch.privacy import Privacy

        return Privacy(self._workspace, self._root)

    def lend_index(self) -> None:
        """Before anything is asked of the project."""
        if self._may_lend and not self._has_lent:
            self._has_lent, project = True, self._workspace.project_at(self._root)
            paths = {self._name(path): path for path in self._tree.files}

            def path_of(name: str, version: str) -> str | None:
                return paths[name] if name in paths and self._snapshot.digest(paths[name]) == version else None

            if index := self._details.index(path_of):
                project.adopt(index)

    def note(self, outcome: Outcome) -> None:
        """For every outcome of the run, since a worker tells only once of each file that it consulted."""
        self._consulted.update(outcome.consulted)
        self._configured.update(outcome.configured)
        self._note_searches(outcome.missed, outcome.sought)
        # A notice must come again next time.
        self._spoilt |= bool(outcome.notices)

    def save(self) -> None:
        if self._spoilt or not (self._dirty or self._snapshot.is_surer_than(self._stored)):
            return
        if self._has_new_details:
            self._put_settings()
        self._consulted |= self._workspace.layout.files.consulted
        states = self._snapshot.states(
            dict.fromkeys([*self._paths, *self._tree.files, *self._consulted, *self._missed])
        )
        if states is None:
            return
        with suppress(OSError, FileError):
            listed = set(self._tree.files)
            unlisted = packed([number for number, path in enumerate(states) if path not in listed])
            lists = sorted(self._consulted), sorted(self._missed), sorted(self._sought)
            details = self._save_details(states)
            stored = Stored(self._key, self._root, states, unlisted, *lists, self._entries, self._facts, details)
            body = json.dumps(stored, separators=(",", ":")).encode()
            self._folder.write(self._file, b"%08x" % zlib.crc32(body) + body)

    def _save_details(self, states: dict[str, State]) -> int:
        """Returns their checksum."""
        if not self._has_new_details and self._details.name == _details_name(self._file):
            return self._details.checksum
        public = self._privacy.public
        if self._has_lent:
            paths = public.intersection(self._tree.files)
            versions = {path: (self._name(path), states[path][1]) for path in paths if states[path][1]}
            self._details.put_index(self._workspace.project_at(self._root).words, versions)
        lists = [*[entry[2] for entry in self._entries.values()], *[fact[1] for fact in self._facts.values()]]
        read = set[int]().union(*(numbers for numbers in map(unpacked, lists) if len(numbers) > 1))
        shared = {states[path][1]: path for path, number in self._paths.items() if number in read and path in public}
        data = self._details.packed([*map(self._name, self._entries), *self._facts], shared, self._workspace.texts)
        self._folder.write(_details_name(self._file), data)
        return zlib.crc32(data)

    def _put_settings(self) -> None:
        fresh = self._configured.union(self._workspace.configured()) & self._paths.keys()
        digests = {self._name(path): self._settings_digest(path) for path in fresh}
        if (earlier := self._details.settings() if self._stored else {}) is not None:
            self._details.put_settings(earlier | digests)

    def _reconfigured(self) -> set[str]:
        """The files whose settings are not what they were. Raises `LookupError` if that cannot be told."""
        if (earlier := self._details.settings()) is None:
            raise LookupError("the settings are lost")
        paths = [path for path in self._paths if self._name(path) in earlier]
        found = {path for path in paths if self._settings_digest(path) != earlier[self._name(path)]}
        self._spoilt |= self._workspace.has_complained
        return found

    def _settings_digest(self, path: str) -> str:
        settings, _, error = self._workspace.configuration.resolve(path)
        return _hash(self._portable([settings, error]))

    def _portable(self, value: object) -> str:
        """As JSON that is the same wherever the project lies."""
        return json.dumps(value, sort_keys=True, default=sorted).replace(json.dumps(self._root)[1:-1], "")

    def _name(self, path: str) -> str:
        """It is the same in a clone."""
        return path.removeprefix(self._root)

    def _numbers(self, paths: Iterable[str]) -> str:
        return packed([self._paths.setdefault(path, len(self._paths)) for path in paths])

    def _put_fact(self, question: str, fact: "Fact") -> None:
        files, words, inputs = fact.dependencies
        self._facts[question] = [_hash(fact.answer), self._numbers(files), _word_numbers(words)]
        self._put_inputs(question, inputs)

    def _put_inputs(self, reader: str, inputs: bytes | None) -> None:
        self._details.put_inputs(reader, inputs)
        self._dirty = self._has_new_details = True

    def _note_searches(self, missed: Collection[str], sought: Iterable[str]) -> None:
        self._missed.update(path for path in missed if not self._tree.would_list(path))
        self._sought.update(map(_hash, {*sought, *map(os.path.basename, missed)}))

    def _surroundings(self) -> list[object]:
        """What results depend on besides the content of files. None of it tells where the project lies."""
        above = (os.path.join(folder, name) for folder in ancestors(self._root) for name in settings_files.NAMES)
        listed = [*build_folders(self._root), *self._tree.visual_studio_projects, *filter(os.path.exists, above)]
        return [
            [os.environ.get(name) for name in ("TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH")],
            [shown(path, self._root) for path in listed],
            any(path.endswith(".cu") for path in self._tree.files),
        ]

    def _load(self, file: str) -> None:
        raw = self._folder.read(file)
        if int(raw[:8], 16) != zlib.crc32(raw[8:]) or (stored := Stored(*json.loads(raw[8:]))).key != self._key:
            return
        is_moved = stored.root != self._root
        if is_moved:
            stored = moved(stored, self._root)
        states, self._details = stored.states, Details(self._folder, _details_name(file), stored.details)
        self._snapshot.take(states)
        changed = {path for path, state in states.items() if self._snapshot.has_changed(path, state)}
        added = {path for path in self._tree.files if path not in states}
        removed = {path for path in changed if not os.path.exists(path)}
        moves = added | removed
        names = {_hash(os.path.basename(path)) for path in moves}
        if not changed.isdisjoint(stored.missed) or not names.isdisjoint(stored.sought):
            return
        listed, unlisted = set(self._tree.files), set(unpacked(stored.unlisted))
        flipped = (path for at, path in enumerate(states) if (path in listed) == (at in unlisted))
        if any(states[path][1] and path not in removed for path in flipped):
            return  # A file has come to be ignored, or is so no longer.
        changed |= added
        self._paths = {path: number for number, path in enumerate([*states, *added])}
        is_built_anew = not changed.isdisjoint(stored.consulted) or _match_a_wildcard(moves, stored.consulted)
        reconfigured = self._reconfigured() if is_built_anew else set()
        self._consulted, self._missed, self._sought = set(stored.consulted), set(stored.missed), set(stored.sought)
        self._stored = states
        if changed:
            self._has_new_details = True
            self._keep_the_valid(stored, changed, reconfigured)
        else:
            self._entries, self._facts = stored.entries, stored.facts
        self._dirty = bool(changed) or file != self._file or is_moved

    def _keep_the_valid(self, stored: Stored, changed: set[str], reconfigured: set[str]) -> None:
        from cuda_lsp.batch.changes import Changes

        searches = (*(entry[3] for entry in stored.entries.values()), *(fact[2] for fact in stored.facts.values()))
        edited, with_new_settings = ({self._paths[path]: path for path in paths} for paths in (changed, reconfigured))
        wanted, project = set[int]().union(*map(unpacked, searches)), self._workspace.project_at(self._root)
        changes = Changes(edited, with_new_settings, stored.states, wanted, project, self._details)
        self._facts = {question: fact for question, fact in stored.facts.items() if changes.spare(question, *fact[1:])}

        @cache
        def holds(question: str) -> bool:
            return question in self._facts or self._answer(question) == stored.facts[question][0]

        def stands(path: str, entry: Entry) -> bool:
            rows, files, words, questions = entry[1:5]
            if path in changed or not changes.spare(self._name(path), files, words):
                return False
            is_in_place = all(changed.isdisjoint(Diagnostic.from_json(row).paths) for row in rows)
            return is_in_place and all(map(holds, questions))

        self._entries = {path: entry for path, entry in stored.entries.items() if stands(path, entry)}

    def _answer(self, question: str) -> str | None:
        from cuda_lsp.project.dependencies import asked_again

        import_module("cuda_lsp.rules.registry")  # Whoever asks for a fact also defines it.
        self.lend_index()
        workspace = self._workspace
        with suppress(Exception):  # The checks that rest on it will meet the same error, and report it.
            self._put_fact(question, fact := asked_again(workspace.project_at(self._root), question))
            self._note_searches(workspace.missed, workspace.sought)
            return _hash(fact.answer)
        return None


def _details_name(file: str) -> str:
    return file.removesuffix(".json") + ".details"


def _word_numbers(words: Iterable[str]) -> str:
    from cuda_lsp.project.inputs import number

    return packed(map(number, words))


def _match_a_wildcard(paths: set[str], consulted: Iterable[str]) -> bool:
    """Whether a build file may mean one of some files."""
    patterns = [path for path in consulted if "*" in os.path.basename(path)] if paths else []
    return any(fnmatch.filter(paths, pattern) for pattern in patterns)


def _hash(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True).encode())


@cache
def _our_code() -> list[object]:
    """The version alone would not do: an install from git changes without it."""
    sums = []
    for folder, subfolders, names in os.walk(os.path.dirname(cuda_lsp.__file__)):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        sums += [zlib.crc32(read_bytes(os.path.join(folder, name))) for name in sorted(names) if name.endswith(".py")]
    return [cuda_lsp.__version__, sums]
