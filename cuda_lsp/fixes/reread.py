"""Reads edited text again as the compiler would, and compares it with the old.

Only the statements around an edit are read, so the cost does not grow with the function. They are read once for each
choice of `#if` arms and of macro definitions, with every macro expanded. An edit of a macro is read at each use.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_lsp.api import known
from cuda_lsp.fixes.outline import ADDED, SUBJECT, Outline, outline, placements, without_added
from cuda_lsp.fixes.proposals import Addition, Replacement
from cuda_lsp.fixes.spots import macro_uses
from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import arm_is_taken, arms_around, definitions
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.brackets import is_balanced
from cuda_lsp.syntax.lexer import directives, mask
from cuda_lsp.syntax.limits import LimitExceeded
from cuda_lsp.syntax.macros import Expander
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.syntax.rope import Rope
from cuda_lsp.syntax.source import Anchor, Directive, Macro, Place, Source

_MOST_READINGS = 6
_BRACKET = regex(r"[;(){}]")
_GOVERNING_PRAGMA = regex(r"\s*(?:omp|acc)\b(?!\s+(?:barrier|flush|taskwait|wait)\b)")
_PRAGMA = b"PRAGMA"
"""Takes the place of a pragma that applies to the next statement. The outline reads it as a macro that may do so."""
_OPEN, _CLOSE = "\x01", "\x02"
_REWRITTEN = regex(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")


class _Version(NamedTuple):
    """The text before or after a fix, as edits of the file that put in the outline's marks."""

    edits: tuple[Replacement, ...]

    def of(self, anchor: Anchor, data: bytes, first: int) -> bytes:
        """Applies the edits to `data`, which is the part of an anchor's text that starts at `first`."""
        parts, done = [], 0
        for place, text in sorted(self.edits, key=lambda edit: edit.place.first):
            if place.anchor is anchor and first <= place.first <= first + len(data):
                parts += [data[done : place.first - first], text.encode()]
                done = max(done, place.last - first)
        return b"".join([*parts, data[done:]])


@query
def keeps_structure(project: Project, edits: tuple[Replacement, ...], addition: Addition | None) -> bool:
    """Whether the new text is the old one but for the addition, or with no addition, but for the edited expressions."""
    if not is_balanced(mask("".join(text for _, text in sorted(edits, key=lambda e: e.place.start)).encode())):
        return False
    old, new = _with_addition(edits, addition) if addition else _with_rewrites(edits)
    places = _edited_places(project, edits, addition)
    if places is None:
        return False
    added = False
    try:
        for before, after in _readings(project, places, old, new):
            verdicts = list(placements(after, addition.before)) if addition else []
            if not all(verdicts) or (without_added(after) if verdicts else after) != before:
                return False
            added = added or bool(verdicts)
    except (LimitExceeded, RecursionError):
        return False
    return added or addition is None


@query
def is_one_statement(project: Project, edits: tuple[Replacement, ...], call: Replacement) -> bool:
    """Whether the macro that `call` writes in place of a statement's expression acts as one statement, with `edits`.

    It does not if it takes an `else` for its own, parts one from its `if`, or reaches out of a loop's bare body.
    """
    meant = _Version((Replacement(call.place, f"do {{ {call.text}; }} while (0)"),))
    try:
        places = _edited_places(project, edits, None)
        return places is not None and all(
            one == other for one, other in _readings(project, places, meant, _Version(edits))
        )
    except (LimitExceeded, RecursionError):
        return False


def expansions(project: Project, place: Place, text: str) -> list[str] | None:
    """What a text would expand to at a place, under each definition of its macros. None if that is not known."""
    found: list[str] = []
    for choice in range(_MOST_READINGS):
        expansion = _EditedExpansion(project, place, _Version(()), choice)
        try:
            found.append(expansion.of_text(text.encode(), 0))
        except (LimitExceeded, RecursionError):
            break
        if choice + 1 >= expansion.alternatives:
            return found
    return None


def _with_addition(edits: Sequence[Replacement], addition: Addition) -> tuple[_Version, _Version]:
    mark = Replacement(addition.subject._replace(last=addition.subject.first), f" {SUBJECT} ")
    statement = addition.statement.removesuffix(";")
    marked = [Replacement(place, text.replace(statement, f" {ADDED} ")) for place, text in edits]
    return _Version((mark,)), _Version((*marked, mark))


def _with_rewrites(edits: Sequence[Replacement]) -> tuple[_Version, _Version]:
    """What lies between two marks is left out of the comparison. A macro that parts the marks makes it fail."""
    old = [Replacement(place, _OPEN + place.text + _CLOSE) for place, _ in edits]
    return _Version(tuple(old)), _Version(tuple([Replacement(place, _OPEN + text + _CLOSE) for place, text in edits]))


def _edited_places(project: Project, edits: Sequence[Replacement], addition: Addition | None) -> list[Place] | None:
    """For each edited declaration, the range of its edits; for a macro, its uses, or its body if it has none."""
    found: list[Place] = []
    for anchor in dict.fromkeys(place.anchor for place, _ in edits):
        own = [place for place, _ in edits if place.anchor is anchor]
        own += [addition.subject] if addition and addition.subject.anchor is anchor else []
        uses = macro_uses(project, anchor) if isinstance(anchor, Directive) else ()
        if uses is None:
            return None
        found += uses or [Place(anchor, min(place.first for place in own), max(place.last for place in own))]
    return found


def _readings(project: Project, places: list[Place], old: _Version, new: _Version) -> Iterator[tuple[Outline, Outline]]:
    """The nth reading takes the nth of each set of alternatives, so every alternative is read at least once."""
    seen, alternatives = set(), dict[object, int]()
    for place in places:
        anchor, source = place.anchor, place.anchor.source
        for choice in range(_MOST_READINGS):
            data, code, arms = _selected(project, anchor, source.arm_at(place.start), choice)
            first, last = _window(code, place.first, place.last)
            # The uses of a macro often stand side by side, and then have the same statements around them.
            window = anchor, first, last, choice, source.directive_before(place.start)
            if window not in alternatives:
                before, after = (_EditedExpansion(project, place, version, choice) for version in (old, new))
                if isinstance(anchor, Directive):
                    texts = before.of_definition(anchor), after.of_definition(anchor)
                else:
                    texts = before.of_text(data[first:last], first), after.of_text(data[first:last], first)
                alternatives[window] = max(arms, before.alternatives, after.alternatives)
                if texts not in seen:
                    seen.add(texts)
                    yield outline(project, texts[0]), outline(project, texts[1])
            if choice + 1 >= alternatives[window]:
                break


class _EditedExpansion:
    def __init__(self, project: Project, place: Place, version: _Version, choice: int) -> None:
        self._project, self._place, self._version, self._choice = project, place, version, choice
        anchors = {edit.place.anchor for edit in version.edits}
        self._edited = {anchor: self._redefined(anchor) for anchor in anchors if isinstance(anchor, Directive)}
        self.alternatives = 1
        """The most definitions that any macro had."""

    def _redefined(self, definition: Directive) -> Macro:
        """An edit that breaks the definition's lines apart leaves it with a part of its body."""
        data = self._version.of(definition, definition.source.data[definition.start : definition.end], 0)
        return _macro(self._project, data)

    def _lookup(self, name: str, _: int) -> Macro | None:
        source, at = self._place.anchor.source, self._place.start
        possible = () if name in known.NEVER_EXPANDED else definitions(self._project, source, name, at).possible
        if not possible:
            return None
        self.alternatives = max(self.alternatives, len(possible))
        macro = possible[min(self._choice, len(possible) - 1)]
        return self._edited.get(macro.directive, macro)

    def of_definition(self, definition: Directive) -> str:
        """A macro that nobody uses is read as if it stood for a statement."""
        return self._expanded(self._edited[definition].body.replace("#", " ") + ";")

    def of_text(self, data: bytes, first: int) -> str:
        return self._expanded(mask(self._version.of(self._place.anchor, data, first)))

    def _expanded(self, code: str) -> str:
        source = self._place.anchor.source
        names = self._project.includes(source).macro_names(source)
        expander = Expander(Anchor(source, 0, len(code)), names, self._lookup, fully=True)
        return _REWRITTEN.sub(" _ ", expander.expand(Rope.counted(code)).text)


@query
def _macro(_: Project, definition: bytes) -> Macro:
    return Macro(Source("", definition).directives[0])


@query
def _selected(project: Project, anchor: Anchor, around: Directive | None, choice: int) -> tuple[bytes, str, int]:
    """A declaration with one arm of each `#if` and no directives, as written and as masked; and the most arms of one.

    The arms up to `around`, in which the edit stands, are always kept. Offsets stay as they are.
    """
    source, code = anchor.source, anchor.code
    data = bytearray(source.data[anchor.start : anchor.end])
    if "#" not in code or isinstance(anchor, Directive):
        return bytes(data), code, 1
    project.includes(source)
    lines = source.directives_in(anchor.start, anchor.end)
    options = _options(project, lines, around)
    dropped = {line for line in lines if line.arm is line} - {arms[min(choice, len(arms) - 1)] for arms in options}
    for found in directives(code):
        is_head = found[1] == "pragma" and _GOVERNING_PRAGMA.match(found[2])
        data[found.start() : found.end()] = (_PRAGMA if is_head else b"").ljust(len(found[0]))
    for line, end in zip(lines, [*(line.start for line in lines[1:]), anchor.end], strict=False):
        if not dropped.isdisjoint(arms_around(line.arm)):
            data[line.end - anchor.start : end - anchor.start] = b" " * (end - line.end)
    return bytes(data), mask(bytes(data)), max(map(len, options), default=1)


def _options(project: Project, lines: list[Directive], around: Directive | None) -> list[list[Directive | None]]:
    """For each `#if`, the arms that may be compiled, and None if it may be that none is."""
    groups: dict[Directive, list[Directive]] = {}
    for line in lines:
        if line.arm is line:
            groups.setdefault(line.first_arm, []).append(line)
    forced = {arm.first_arm: arm for arm in arms_around(around)}
    found: list[list[Directive | None]] = []
    for first, arms in groups.items():
        taken = {arm: arm_is_taken(project, arm) for arm in arms}
        possible = [arm for arm in arms if taken[arm] is not False]
        is_exhaustive = any(taken.values()) or (arms[-1].kind == "else" and bool(possible))
        found.append([forced[first]] if first in forced else [*possible, *([] if is_exhaustive else [None])])
    return found


def _window(code: str, first: int, last: int) -> tuple[int, int]:
    """The statements around a range, within the innermost braces around it.

    It takes in the statement before, which an addition may go with, and the one after, where an `else` may lose its
    `if`.
    """
    start = _boundary_before(code, first, _unopened(code, first, last))
    braces = parentheses = ends = 0
    for found in _BRACKET.finditer(code, start):
        char = found[0]
        braces += (char == "{") - (char == "}")
        parentheses += (char == "(") - (char == ")")
        if braces < 0 or parentheses < 0:
            return start, max(last, found.start())
        ends += char == ";" and braces == parentheses == 0 and found.end() >= last
        if ends == 3:
            return start, found.end()
    return start, len(code)


def _unopened(code: str, first: int, last: int) -> int:
    """How many of the blocks around the start of a range close within it."""
    depth = lowest = 0
    for char in _BRACKET.findall(code, first, last):
        depth += (char == "{") - (char == "}")
        lowest = min(lowest, depth)
    return -lowest


def _boundary_before(code: str, at: int, skipped: int) -> int:
    """Returns where the statement before the one at an offset starts, or else where their block does.

    The search runs backwards, and first leaves `skipped` blocks. A semicolon inside parentheses that are still open at
    the offset, as in a macro's arguments or in the head of a `for`, ends no statement of the block.
    """
    found: list[int] = []
    braces, parentheses = skipped, 0
    unclosed = code.count("(", 0, at) - code.count(")", 0, at)
    for bracket in _BRACKET.finditer(code[:at][::-1]):
        char, after = bracket[0], at - bracket.start()
        braces += (char == "}") - (char == "{")
        parentheses += (char == ")") - (char == "(")
        if braces < 0:
            return found[1] if len(found) > 1 else after
        if parentheses < 0:
            found, parentheses, unclosed = [], 0, unclosed - 1
        elif char == ";" and braces == parentheses == 0:
            found.append(after)
            if len(found) == 2 and unclosed <= 0:
                break
    return found[1] if len(found) > 1 else 0
