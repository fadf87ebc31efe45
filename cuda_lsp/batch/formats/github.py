"""Workflow commands, which GitHub Actions shows as annotations."""

import os

from cuda_lsp.batch.formats import RunReport
from cuda_lsp.batch.results import Diagnostic
from cuda_lsp.batch.terminal import printable
from cuda_lsp.workspace.roots import is_inside, shown

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_DATA, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(report: RunReport) -> str:
    return "".join(map(_command, report.diagnostics))


def in_checkout(path: str, variable: str) -> str:
    """CI wants paths from the top of the checkout, which it names in `variable`, wherever the step runs."""
    top, whole = os.environ.get(variable), os.path.abspath(path)
    return shown(whole, top) if top and is_inside(whole, top) else path


def _command(each: Diagnostic) -> str:
    path = in_checkout(each.path, "GITHUB_WORKSPACE")
    properties: dict[str, object] = {"file": path}
    if each.cell is None:  # The lines of a cell are not those of the notebook's file.
        properties |= {"line": each.line, "endLine": each.end_line}
    if each.cell is None and each.line == each.end_line:  # GitHub refuses columns on an annotation of several lines.
        properties |= {"col": each.column, "endColumn": each.end_column}
    properties["title"] = f"cuda-lsp ({each.rule})"
    listed = ",".join(f"{name}={_escaped(str(value), _IN_PROPERTY)}" for name, value in properties.items())
    # The log shows the message alone, so it repeats the place.
    return f"::{_LEVELS[each.severity]} {listed}::{_escaped(str(each), _IN_DATA)}\n"


def _escaped(text: str, escapes: dict[int, str]) -> str:
    """Workflow commands have no escape for other control characters, which the log would obey as a terminal does."""
    return printable(text.translate(escapes))
