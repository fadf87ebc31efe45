"""The files of one project, loaded as findings come to depend on them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter

from cuda_lsp import switches
from cuda_lsp.gpu.platforms import CUDA, Platform
from cuda_lsp.gpu.targets import Target
from cuda_lsp.project import inputs
from cuda_lsp.project.host import FileProvider
from cuda_lsp.project.includes import IncludeGraph
from cuda_lsp.project.memo import Memo, query, summary
from cuda_lsp.project.traits import word_trait
from cuda_lsp.project.word_index import WordIndex
from cuda_lsp.settings import Settings
from cuda_lsp.syntax.lexer import code_offsets, vocabulary, without_tables, words
from cuda_lsp.syntax.limits import LimitExceeded
from cuda_lsp.syntax.source import Anchor, Piece, Source
from cuda_lsp.syntax.update import update

_PATH = attrgetter("path")


class SearchPutOff(Exception):
    """A result needs the index, within `Project.without_searches`."""


class Project(Memo):
    """Not thread-safe. The functions of the model take it as their first argument.

    It reads the files as one platform does. The one for CUDA owns the views for the others, and passes changes on.
    """

    def __init__(self, host: FileProvider, platform: Platform = CUDA, owner: "Project | None" = None) -> None:
        self.host = host
        self.platform = platform
        self._owner = owner
        self._views: dict[Platform, Project] = {}
        self._fixes_stay_in_file: bool = owner._fixes_stay_in_file if owner else False
        self._is_search_put_off = False
        self.reset()

    def on(self, platform: Platform) -> "Project":
        """The same files, as another platform reads them."""
        owner = self._owner or self
        if platform != CUDA and platform not in owner._views:
            owner._views[platform] = Project(self.host, platform, owner)
        return owner._views.get(platform, owner)

    def _all_views(self) -> "tuple[Project, ...]":
        owner = self.on(CUDA)
        return owner, *owner._views.values()

    @contextmanager
    def until(self, is_unwanted: Callable[[], bool]) -> Iterator[None]:
        """The work of every view is given up."""
        with ExitStack() as stack:
            for view in self._all_views():
                stack.enter_context(Memo.until(view, is_unwanted))
            yield

    @contextmanager
    def without_searches(self) -> Iterator[None]:
        """For first findings in a large project. Whoever catches `SearchPutOff` reads `SEARCHES_PUT_OFF`."""
        owner = self.on(CUDA)
        owner._is_search_put_off = True
        try:
            yield
        finally:
            owner._is_search_put_off = False
            for view in self._all_views():
                view.change_input(inputs.SEARCHES_PUT_OFF, None)
                view.settle()

    def forget_results(self) -> None:
        """Give back most of the memory. Texts and the index stay."""
        super().forget_results()
        for view in self._views.values():
            view.forget_results()

    def forget_texts(self) -> None:
        """Give back all but the index, which is small for the time that it takes."""
        self.forget_results()
        self._sources: dict[str, Source | None] = {}
        self._marked: dict[str, Source] = {}
        """Headers, by their marks in the index."""
        self._marked_headers: dict[Source, Collection[Source]] = {}
        """For a file, its headers as they were when they last went there."""
        self._includes = IncludeGraph(self.host, self.source, self.settings, self.platform)
        for view in self._views.values():
            view.forget_texts()

    def forget_listing(self) -> None:
        """A file has come or gone. What the others hold is still known."""
        self.forget_texts()
        self._settings: dict[str, Settings] = {}
        self._members: frozenset[str] | None = None
        for view in self._views.values():
            view.forget_listing()

    def reset(self) -> None:
        """Forget everything: settings or whole folders have changed."""
        self.forget_listing()
        self.words: WordIndex = self._owner.words if self._owner else WordIndex()
        for view in self._views.values():
            view.reset()

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            data = self.host.read(path)
            self._sources[path] = None if data is None else Source(path, data)
        return self._sources[path]

    def settings(self, path: str) -> Settings:
        """Of the file's targets they hold those of this platform."""
        if path not in self._settings:
            given = self.host.settings(path)
            self._settings[path] = given._replace(targets=tuple(filter(self.platform.builds_for, given.targets)))
        return self._settings[path]

    def all_targets(self, path: str) -> tuple[Target, ...]:
        return self.host.settings(path).targets

    def fixes_stay_in_file(self) -> bool:
        """Whether a fix must put all that it needs into its finding's own file."""
        self.read_input(inputs.FIXES_STAY_IN_FILE, None)
        return self._fixes_stay_in_file

    def keep_fixes_in_file(self, keep: bool) -> None:
        for view in self._all_views():
            view._fixes_stay_in_file = keep
            view.change_input(inputs.FIXES_STAY_IN_FILE, None)
            view.settle()

    def includes(self, source: Source) -> IncludeGraph:
        """The include graph, for questions about `source`. It holds until a directive that it sees changes."""
        self.read_input(inputs.INCLUDES, source)
        return self._includes

    def headers(self, source: Source) -> Collection[Source]:
        """The files that one sees. Unlike `includes`, this and the next outlast most edits of a directive."""
        self.read_input(inputs.HEADERS, source)
        return self._includes.closure(source)

    def macro_names(self, source: Source) -> frozenset[str]:
        self.read_input(inputs.MACRO_NAMES, source)
        return self._includes.macro_names(source)

    def read_directives(self, source: Source) -> None:
        """For a query that reads which directives a file has, and in what order, but not what a macro stands for."""
        self.read_input(inputs.DIRECTIVES, source)

    def read_text(self, source: Source) -> None:
        """For a query that reads a file's text, other than through its pieces."""
        self.read_input(inputs.TEXT, source)

    def adopt(self, words: WordIndex) -> None:
        """Take an index from an earlier run. No result may have been asked for."""
        self.reset()
        for view in (self, *self._views.values()):
            view.words = words

    def index(self, path: str) -> None:
        """Learn which words a file holds. Its text is kept only if something else has needed it."""
        if path not in self.words:
            source = self._sources.get(path)
            self.words.add(path, vocabulary(without_tables(source.data if source else self.host.read(path) or b"")))

    def index_all(self) -> frozenset[str]:
        """Returns the project's files."""
        if self._members is None:
            for path in self.host.sources():
                self.checkpoint()
                self.index(path)
            self._members = frozenset(self.host.sources())
        return self._members

    def loaded(self) -> dict[str, frozenset[str]]:
        """The files in memory, each with the names that have been looked up in it."""
        return {path: source.declarations.asked() for path, source in self._sources.items() if source}

    def preload(self, path: str, names: Collection[str]) -> None:
        """Does ahead of time what each includer of a header needs."""
        if source := self.source(path):
            self._includes.direct(source)
            self._includes.macros(source)
            for name in names:
                source.declarations.of(name)

    def headers_with(self, source: Source, word: str) -> list[Source]:
        """Those of a file's headers that may hold a word, by path."""
        return [header for header, _ in self.words_in_headers(source, (word,))]

    def words_in_headers(self, source: Source, words: Iterable[str]) -> list[tuple[Source, str]]:
        """Each of some words with each of a file's headers that may hold it, by word and then by path."""
        headers, found = self.headers(source), []
        if headers is not self._marked_headers.get(source):
            for header in headers:
                self.index(header.path)
                self._marked[self.words.marks[header.path]] = header
            self._marked_headers[source] = headers
        for word in words:
            self.read_input(inputs.HOLDING, word)
            if not (holders := self.words.holders(word)):
                continue
            if len(holders) > 4 * len(headers):  # Go through the shorter of the two.
                holding = [header for header in headers if self.words.marks[header.path] in holders]
            else:
                holding = [each for each in map(self._marked.get, holders) if each and each in headers]
            found += [(header, word) for header in sorted(holding, key=_PATH)]
        return found

    def search_paths(self, word: str, kind: inputs.IndexInput = inputs.SEARCH) -> list[str]:
        """The project's files that may hold a word. The first search reads them all."""
        self.read_input(kind, word)
        if self._members is None and self.on(CUDA)._is_search_put_off:
            raise SearchPutOff
        return sorted(self.index_all().intersection(self.words.paths(word)))

    def search(self, word: str, most: int | None = None) -> list[Source]:
        """If there are more than `most`, a sample that is spread evenly over the project."""
        paths = self.search_paths(word)
        return [source for path in paths[:: len(paths) // most + 1 if most else 1] if (source := self.source(path))]

    def changed(self, path: str) -> None:
        """Read a file again. Only the owner is told."""
        views = [*self._views.values(), self]
        sources = [view._sources[path] for view in views if path in view._sources]
        if not sources and path not in self.words:
            return
        data = self.host.read(path)
        if not sources:
            self._learn(path, vocabulary(data or b""))
        elif data is None or None in sources or switches.disabled("incremental"):
            self.reset()
            return
        try:
            for view in views:
                view.sweep()
                if data is not None and (source := view._sources.get(path)) and data != source.data:
                    view._update(source, data)
        except LimitExceeded:
            self.reset()
        for view in views:
            view.settle()

    def _update(self, source: Source, data: bytes) -> None:
        change = update(source, data)
        self.change_input(inputs.TEXT, source)
        for name in change.names:
            self.change_input(inputs.DECLARED, source, name)
        for word in change.words:
            self.change_input(inputs.MENTIONS, source, word)
        if not change.new_words <= source.words:
            source.words |= change.new_words
            self.change_input(inputs.WORDS, source)
        if change.is_outside_functions:
            self.change_input(inputs.DECLARATIONS, source)
        if change.directives:
            self._update_directives(source, change.is_macro_body)
        if source.path in self.words:
            self._learn(source.path, change.new_words)
            if change.directives and not change.is_macro_body:
                self._learn(source.path, _included_words(source))

    def _update_directives(self, source: Source, is_macro_body: bool) -> None:
        self.change_input(inputs.ANY_DIRECTIVE, None)
        if not is_macro_body:
            self.change_input(inputs.DIRECTIVES, source)
        change = self._includes.renew(source)
        kinds = [inputs.INCLUDES, *[inputs.HEADERS] * change.headers, *[inputs.MACRO_NAMES] * change.macro_names]
        for other in filter(None, self._sources.values()):
            for kind in () if other in change.unaffected else kinds:
                self.change_input(kind, other)

    def _learn(self, path: str, words: set[str]) -> None:
        for word in self.words.extend(path, words):
            for view in self._all_views():
                for kind in (inputs.SEARCH, inputs.DEFINITION, inputs.HOLDING):
                    view.change_input(kind, word)


def _included_words(source: Source) -> set[str]:
    """The words in a file's includes, by which a header's includers are found. Its code has those in quotes blanked."""
    return words(
        b" ".join([source.data[line.start : line.end] for line in source.directives if line.kind == "include"])
    )


@query
def words_of(project: Project, anchor: Anchor) -> set[str]:
    """As a declaration is written."""
    return words(anchor.code)


@word_trait
def contains(source: Source, word: str) -> bool:
    """Whether a word is in a file's code. The index also lists comments, and words that were edited away."""
    return next(code_offsets(source.code, word), None) is not None


@summary
def mentions(project: Project, source: Source, word: str) -> tuple[Anchor, ...]:
    """The innermost declarations and the macro definitions of a file that hold a word, in order.

    As a namespace, the word does not count: `gemm` is in every line of some projects.
    """
    project.read_input(inputs.MENTIONS, source, word)
    found: dict[Anchor, None] = {}
    offsets = (at for at in code_offsets(source.code, word) if not _is_namespace(source.code, at, word))
    with suppress(LimitExceeded):  # That file's own check says so.
        for offset in offsets:
            directive = source.directive_before(offset)
            if directive and offset < directive.end:
                if directive.kind == "define":
                    found[directive] = None
            elif piece := source.piece_at(offset):
                found[piece] = None
    return tuple(found)


@summary
def held(project: Project, source: Source, words: frozenset[str]) -> tuple[str, ...]:
    """Those of some words that a file's code may hold, sorted."""
    project.read_input(inputs.WORDS, source)
    return tuple(sorted(words & source.words))


def mentions_of_any(project: Project, source: Source, words: frozenset[str]) -> list[Anchor]:
    """The `mentions` of some words, each once."""
    found = [anchor for word in held(project, source, words) for anchor in mentions(project, source, word)]
    return list(dict.fromkeys(found))


def functions_with(project: Project, source: Source, words: frozenset[str]) -> list[Piece]:
    """The definitions in a file that hold any of some words."""
    anchors = mentions_of_any(project, source, words)
    return [piece for piece in anchors if isinstance(piece, Piece) and piece.kind == "function"]


def _is_namespace(code: str, at: int, word: str) -> bool:
    return word.islower() and (code.startswith("::", at + len(word)) or code.endswith("namespace ", 0, at))


def project_mentions(
    project: Project, word: str, near: Source, sees: Callable[[str], bool] | None = None
) -> Iterator[Anchor]:
    """Mentions in `near`, and then in the files that `sees` admits. Those are read only if the caller goes on."""
    yield from mentions(project, near, word)
    for path in project.search_paths(word):
        if path != near.path and (sees is None or sees(path)) and (source := project.source(path)):
            yield from mentions(project, source, word)


def declaring(project: Project, source: Source, name: str) -> Sequence[Piece]:
    """The declarations in one file that may declare a name, in order."""
    project.read_input(inputs.DECLARED, source, name)
    try:
        return source.declarations.of(name)
    except LimitExceeded:
        return ()


@query
def defining(project: Project, name: str) -> list[Piece]:
    """All that may define a function, by path. To the cache, files that only call it do not count."""
    sources = filter(None, map(project.source, project.search_paths(name, inputs.DEFINITION)))
    return [piece for source in sources for piece in declaring(project, source, name) if piece.may_define]


@summary
def visible_pieces(project: Project, source: Source, name: str) -> tuple[Piece, ...]:
    """The declarations that may declare a name, in a file and in its headers."""
    return tuple(piece for file in visible_files(project, source, name) for piece in declaring(project, file, name))


def visible_files(project: Project, source: Source, *words: str) -> list[Source]:
    """A file, and then those of its headers that may hold any of some words."""
    return list(dict.fromkeys([source, *[header for header, _ in project.words_in_headers(source, words)]]))
