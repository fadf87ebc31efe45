"""Facts about a whole project, such as the check that most of its launches have.

Nearly any edit touches what such a query reads, and hardly any changes its answer. The cache on disk therefore keeps a
fact's answer, and asks again before it gives up the results that rest on it.
"""

import json
import os
from collections.abc import Callable, Hashable, Iterator
from typing import Concatenate

from cuda_lsp.project.memo import Key, P, R, query
from cuda_lsp.project.project import Project
from cuda_lsp.syntax.source import Source

_BY_NAME: dict[str, Callable[..., object]] = {}
FUNCTIONS: set[Hashable] = set()


def fact(function: Callable[Concatenate[Project, P], R]) -> Callable[Concatenate[Project, P], R]:
    """A query whose arguments and result are made of strings, integers, None, `Source`s and tuples."""
    _BY_NAME[function.__name__] = function
    FUNCTIONS.add(function)
    return query(function)


def question_of(project: Project, key: Key) -> str:
    return spelled(project, (key[0].__name__, *key[2:]))


def key_of(project: Project, question: str) -> Key:
    """Raises `LookupError` if a file that the question is about has gone."""
    name, *arguments = json.loads(question)
    return _BY_NAME[name], None, *[_read(project, argument) for argument in arguments]


def spelled(project: Project, value: object) -> str:
    """As JSON that is the same wherever the project lies."""
    return json.dumps(value, default=lambda source: {"file": os.path.relpath(source.path, project.host.root)})


def sources_in(value: object) -> Iterator[Source]:
    if isinstance(value, Source):
        yield value
    for part in value if isinstance(value, tuple) else ():
        yield from sources_in(part)


def _read(project: Project, value: object) -> Hashable:
    if isinstance(value, list):
        return tuple([_read(project, part) for part in value])
    if not isinstance(value, dict):
        return value
    if source := project.source(os.path.normpath(os.path.join(project.host.root, value["file"]))):
        return source
    raise LookupError(value["file"])
