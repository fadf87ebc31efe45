import pytest

from cuda_lsp.project.units import functions
from cuda_lsp.sema.context import Context
from tests.support.marked import MAIN, ROOT, Memory


@pytest.fixture
def probe():
    """`probe(text)` gives the argument of the text's one `probe(...)`, after the context of the function around it."""

    def probe(text, others=None, guesses=False):
        project = Memory({MAIN: text, **(others or {})}).project
        pieces = project.source(f"{ROOT}/{MAIN}").walk()
        users = (each for piece in pieces if piece.kind == "function" for each in functions(project, piece))
        [(user, call)] = [(each, call) for each in users for call in each.calls if call.name == "probe"]
        return Context(project, user, guesses=guesses), call.arguments[0]

    return probe
