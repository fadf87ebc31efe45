"""The statements with which a file and its project check for errors. Whether one fits a place is decided later."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_lsp.api import hip, known
from cuda_lsp.lints.errors.checks import paths
from cuda_lsp.project.facts import fact
from cuda_lsp.project.memo import query, summary
from cuda_lsp.project.preprocessor import definitions, macro_vocabulary
from cuda_lsp.project.project import Project, mentions, visible_pieces
from cuda_lsp.project.targets import is_written_in_hip, uses_hip_itself
from cuda_lsp.project.units import snippet
from cuda_lsp.sema.context import Context
from cuda_lsp.syntax import nodes
from cuda_lsp.syntax.brackets import closing, skip_space
from cuda_lsp.syntax.launches import chevrons
from cuda_lsp.syntax.lexer import CHEVRONS, word_offsets
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.source import Anchor, Directive, Source

_PLAIN_ARGUMENT = r'\s*(?:(?:cuda|hip)(?:Get|PeekAt)LastError\s*\(\s*\)|__FILE__|__LINE__|__func__|"[ ]*")\s*'
_STATEMENT = rf"([A-Za-z_][\w:]*+)\s*(\((?:{_PLAIN_ARGUMENT}(?:,{_PLAIN_ARGUMENT})*)?\s*\))?\s*(?=[;\n}}])"
_FOLLOWING = regex(r"[\s;]*" + _STATEMENT)
_ANYWHERE = regex(r"[;{})]\s*" + _STATEMENT)
_API_WRAPPER = regex(
    r"[;{]\s*([A-Za-z_]\w*+)\s*\(\s*(?:cuda|hip)"
    r"(?:Malloc|Mem|Free|Device|Stream|Event|SetDevice|Func|Launch)\w*\s*\([^;]*\)\s*\)\s*;"
)
_API_WORDS = hip.with_hip("cudaMalloc cudaMemcpy cudaMemcpyAsync cudaDeviceSynchronize cudaStreamSynchronize".split())
_LAUNCH_WORDS = (CHEVRONS, hip.LAUNCH_MACRO)
NOT_A_WRAPPER = regex(r"if|while|return|switch|assert|\w*(?:EXPECT|IGNORE|WARN|HANDLED)\w*")
_ALWAYS_VISIBLE = regex(r"stderr|stdout|cerr|cout|endl|(?:cuda|hip)[A-Z]\w*|__\w+__|[A-Z_0-9]+$")
_STRING = regex(r'"[ ]*"')
_AFTER_LAUNCH = 1000
_MOST_VOTERS = 200
_MESSAGE = '"kernel launch failed"'


def name_of(text: str) -> str:
    return text.partition("(")[0].rpartition(":")[2]


def usual_checks(project: Project, source: Source) -> Iterator[tuple[str, Source]]:
    """Yields the project's checks, best first and without their semicolons, each with a file that uses it."""
    yield from own_checks(project, source)
    in_hip = is_written_in_hip(project, source)
    yield from _project_checks(project, in_hip)
    yield from ((_around_last_error(name, in_hip), source) for name in _api_wrappers(project, source))
    yield from _project_wrappers(project, in_hip)


def own_checks(project: Project, source: Source) -> Iterator[tuple[str, Source]]:
    """Yields the checks that need no search of the project: those that the settings name, and the file's own."""
    for name in project.settings(source.path).check_macros:
        yield (name if "(" in name else _called(project, source, name)), source
    yield from ((text, source) for text in _file_checks(project, source))


def _around_last_error(name: str, in_hip: bool) -> str:
    return f"{name}({'hip' if in_hip else 'cuda'}GetLastError())"


def _voters(project: Project, in_hip: bool) -> list[Source]:
    """Files with launches. Where a project has both CUDA and HIP, each has checks of its own."""
    found = (source for word in _LAUNCH_WORDS[: 1 + in_hip] for source in project.search(word, _MOST_VOTERS))
    return [source for source in dict.fromkeys(found) if uses_hip_itself(project, source) == in_hip]


def _called(project: Project, source: Source, name: str) -> str:
    possible = definitions(project, source, name).possible
    parameters = possible[0].parameters if possible else ()
    if parameters and known.LAST_ERROR.isdisjoint(macro_vocabulary(project, source, name)):
        return _around_last_error(name, is_written_in_hip(project, source))
    return name if parameters is None else f"{name}({_MESSAGE if parameters else ''})"


@summary
def _votes(_: Project, anchor: Anchor) -> Counter[str]:
    """Counts the calls in a declaration that take no local value. One right after a launch weighs most."""
    code = anchor.code.replace("\\", " ")
    starts = [launch.after for launch in chevrons(code)]
    starts += [at + len(hip.LAUNCH_MACRO) for at in word_offsets(code, hip.LAUNCH_MACRO)]
    ends = (closing(code, at) for start in starts if code.startswith("(", at := skip_space(code, start)))
    weighted = [(_FOLLOWING.match(code, end), _AFTER_LAUNCH) for end in ends if end > 0]
    weighted += [(found, 1) for found in _ANYWHERE.finditer(code)]
    votes: Counter[str] = Counter()
    for found, weight in weighted:
        if found and found[1] not in known.LAST_ERROR and (found[2] or found[1].isupper()):
            arguments = "".join(_STRING.sub("@", found[2] or "").split()).replace(",", ", ")
            votes[found[1] + arguments.replace("@", _MESSAGE)] += weight
    return votes


@summary
def _file_votes(project: Project, source: Source) -> Counter[str]:
    anchors = dict.fromkeys(
        a for word in (*_LAUNCH_WORDS, *sorted(known.LAST_ERROR)) for a in mentions(project, source, word)
    )
    votes: Counter[str] = Counter()
    for anchor in anchors:
        if not isinstance(anchor, Directive) or any(word in anchor.code for word in _LAUNCH_WORDS):
            votes.update(_votes(project, anchor))
    return votes


def _ranked(votes: Counter[str]) -> list[str]:
    return sorted(votes, key=lambda text: (-votes[text], text))


@query
def _file_checks(project: Project, source: Source) -> tuple[str, ...]:
    return tuple(text for text in _ranked(_file_votes(project, source)) if judge(project, source, text))


@fact
def _project_checks(project: Project, in_hip: bool) -> tuple[tuple[str, Source], ...]:
    votes: Counter[str] = Counter()
    voters: dict[str, Source] = {}
    for source in _voters(project, in_hip):
        for text, weight in _file_votes(project, source).items():
            if weight >= _AFTER_LAUNCH:
                votes[text] += weight // _AFTER_LAUNCH
                voters.setdefault(text, source)
    return tuple((text, voters[text]) for text in _ranked(votes)[:12] if judge(project, voters[text], text))


@summary
def _api_wrappers(project: Project, source: Source) -> tuple[str, ...]:
    """What the file puts around other calls of the runtime."""
    anchors = dict.fromkeys(anchor for word in _API_WORDS for anchor in mentions(project, source, word))
    votes = Counter(name for anchor in anchors for name in _API_WRAPPER.findall(anchor.code))
    return tuple(name for name in _ranked(votes) if not NOT_A_WRAPPER.fullmatch(name))


@fact
def _project_wrappers(project: Project, in_hip: bool) -> tuple[tuple[str, Source], ...]:
    users: dict[str, list[Source]] = {}
    for source in _voters(project, in_hip):
        for name in _api_wrappers(project, source)[:1]:
            users.setdefault(_around_last_error(name, in_hip), []).append(source)
    ranked = _ranked(Counter({text: len(sources) for text, sources in users.items()}))
    return tuple((text, users[text][0]) for text in ranked[:4] if judge(project, users[text][0], text))


@query
def unused_macros(project: Project, source: Source) -> tuple[str, ...]:
    """Visible macros that are made for the job, although no launch of the project has used them yet."""
    graph = project.includes(source)
    files = (source, *sorted(graph.closure(source), key=lambda header: header.path))
    macros = [macro for file in files for named in graph.macros(file).values() for macro in named]
    success = "hipSuccess" if is_written_in_hip(project, source) else "cudaSuccess"
    fitting = (
        macro.name
        for macro in macros
        if success in macro.words and not macro.launches and not NOT_A_WRAPPER.fullmatch(macro.name)
        if len(macro.parameters or ()) == (1 if known.LAST_ERROR.isdisjoint(macro.words) else 0)
    )
    return tuple(_called(project, source, name) for name in dict.fromkeys(fitting))


class Suitability(NamedTuple):
    returns: Literal["", "error", "other"]
    """Whether it leaves the function on a failure: with the `cudaError_t`, or in a way that suits only some."""
    needs_context: bool
    """It jumps elsewhere, or uses a local variable, and so may not compile where we put it."""
    evaluates_twice: bool


@query
def judge(project: Project, source: Source, text: str) -> Suitability | None:
    """Tells how a check behaves. None if the statement checks nothing, or cannot stand twice in one block."""
    function = snippet(project, text.replace(_MESSAGE, '" "') + ";", source, len(source.data))
    body = function.body
    if body is None or not paths(Context(project, function)).checks(body) or function.kernel_calls:
        return None
    if any(isinstance(kid, nodes.Declare) for kid in body.kids) or "assert" in function.words:
        return None
    jumps = [jump for jump in body.find(nodes.Jump) if not jump.enclosing(nodes.Lambda)]
    returns = [jump for jump in jumps if jump.keyword == "return"]
    returns_error = bool(returns) and all(isinstance(jump.value, nodes.Name) and jump.value.var for jump in returns)
    unseen_return = (
        any(word in text.upper() for word in ("RETURN", "TRY", "GOTO", "ASSERT_EQ")) and not function.origins.macros
    )
    outside = (
        name.text
        for name in function.free_names
        if (len(name.parts) == 1 and name.parent and not isinstance(name.parent, nodes.Call)) or _is_argument(name)
    )
    local = any(not _ALWAYS_VISIBLE.match(name) and not visible_pieces(project, source, name) for name in outside)
    leaves: Literal["", "error", "other"] = "error" if returns_error else "other" if returns or unseen_return else ""
    jumps_away = len(jumps) > len(returns) or _leaves_in_some_build(project, source, text, leaves)
    return Suitability(leaves, local or jumps_away, sum(call.name in known.LAST_ERROR for call in function.calls) > 1)


def _leaves_in_some_build(project: Project, source: Source, text: str, leaves: str) -> bool:
    """Whether any definition of a check's macros jumps away. The parsed tree does not show all definitions."""
    is_macro = name_of(text) in project.includes(source).macro_names(source)
    every = macro_vocabulary(project, source, name_of(text)) if is_macro else frozenset()
    return "goto" in every or ("return" in every and not leaves)


def _is_argument(name: nodes.Name) -> bool:
    return len(name.parts) == 1 and isinstance(name.parent, nodes.Call) and name.parent.callee is not name
