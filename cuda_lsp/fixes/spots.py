"""Where the text of an edit gets compiled: in its own function, or at every use of the macro that it changes."""

from typing import NamedTuple

from cuda_lsp.project.memo import query
from cuda_lsp.project.preprocessor import macro_vocabulary
from cuda_lsp.project.project import Project
from cuda_lsp.project.units import functions
from cuda_lsp.sema.calls import macro_users
from cuda_lsp.syntax.brackets import closing, skip_space
from cuda_lsp.syntax.lexer import DIRECTIVE, occurrences, spaces, words
from cuda_lsp.syntax.nodes import Lambda, Node
from cuda_lsp.syntax.source import Anchor, Directive, Place
from cuda_lsp.syntax.units import Function

MOST_USERS = 100
"""A macro that more declarations use is not edited."""


class Spot(NamedTuple):
    function: Function
    place: Place
    """In the function's own text: the edit, or the use of the macro."""

    def is_inside(self, node: Node) -> bool:
        """What a macro's use expands to counts as around all of that use."""
        around = self.function.place(node)
        return around.first <= self.place.last and self.place.first < around.last

    @property
    def lambdas(self) -> list[Lambda]:
        return [found for found in self.function.lambdas if found.captures and self.is_inside(found.body)]


def spots(project: Project, place: Place) -> list[Spot] | None:
    """Returns the spots at which a place is compiled, or None if they are not all known."""
    if not isinstance(place.anchor, Directive):
        return _in_functions(project, [place])
    uses = macro_uses(project, place.anchor)
    if uses is None:
        return None
    found = _in_functions(project, list(uses) or [place])
    # A macro may define several functions. Where no tree shows the place, as in another `#if` arm, each may hold it.
    holders = {function for function in dict.fromkeys(spot.function for spot in found) if _holds(function, place)}
    shown = {spot.place for spot in found if spot.function in holders}
    return [spot for spot in found if spot.place not in shown or spot.function in holders]


def _holds(function: Function, place: Place) -> bool:
    uses = (use for use in function.origins.macros if use.definition is place.anchor)
    wanted = {use.base + at for use in uses for at in (place.first - 1, place.first)}
    return bool(wanted) and not wanted.isdisjoint(function.expanded.origins)


def _in_functions(project: Project, places: list[Place]) -> list[Spot]:
    return [Spot(found, place) for place in places for found in functions(project, place.anchor) if found.defined]


@query
def macro_uses(project: Project, definition: Directive) -> tuple[Place, ...] | None:
    """The macro calls in declarations that may lead to a definition. None if there are too many."""
    project.includes(definition.source).macros(definition.source)
    users = macro_users(project, definition)
    name = definition.macro.name if definition.macro else ""
    return None if len(users) > MOST_USERS else tuple(use for user in users for use in _uses(project, user, name))


@query
def _uses(project: Project, user: Anchor, name: str) -> tuple[Place, ...]:
    source, code = user.source, DIRECTIVE.sub(spaces, user.code)
    macros = project.includes(source).macro_names(source) & words(code)
    leading = [macro for macro in sorted(macros) if name in macro_vocabulary(project, source, macro)]
    found = []
    for start, word in occurrences(code, leading):
        opening = skip_space(code, start + len(word))
        end = closing(code, opening) if code.startswith("(", opening) else -1
        found.append(Place(user, start, max(end, start + len(word))))
    return tuple(found)
