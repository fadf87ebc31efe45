"""SARIF 2.1.0, for code scanning."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

from cuda_lsp import __version__
from cuda_lsp.batch.formats import RunReport, fingerprints, in_file
from cuda_lsp.batch.formats.line_hash import line_hashes
from cuda_lsp.batch.results import AnyLocation, Diagnostic, Suggestion
from cuda_lsp.ide.manual import rule_page
from cuda_lsp.rules.registry import RULES
from cuda_lsp.rules.rule import Rule
from cuda_lsp.workspace.roots import is_inside, repository_of, shown

Json = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
# In a message, braces would make a placeholder, and square brackets a link.
_BRACES = str.maketrans({"{": "{{", "}": "}}"})
_BRACKETS = str.maketrans({"[": "\\[", "]": "\\]"})


def render(report: RunReport) -> str:
    names, root = sorted(RULES), _source_root(report.checked)
    rename = cache(lambda path: shown(path, root) if is_inside(whole := os.path.abspath(path), root) else whole)
    diagnostics = [in_file(each).with_paths(rename) for each in report.diagnostics]
    notifications = [{"level": "error", "message": _message(error)} for error in report.errors]
    run = {
        "tool": {"driver": {"name": "cuda-lsp", "version": __version__, "rules": [_rule(RULES[n]) for n in names]}},
        "invocations": [{"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {"%SRCROOT%": {"uri": Path(root).as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(each, names.index(each.rule), {"cudaLsp/v1": ours, **githubs})
            for each, ours, githubs in zip(diagnostics, fingerprints(diagnostics), _line_hashes(report), strict=True)
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _source_root(files: Sequence[str]) -> str:
    """The top of the repository that holds the files. Of nested ones, that around the current folder comes first."""
    here = os.getcwd()
    candidates = (repository_of(here), files and repository_of(files[0]), os.environ.get("GITHUB_WORKSPACE"))
    tops = (os.path.abspath(top) for top in candidates if isinstance(top, str) and top)
    return next((top for top in tops if all(is_inside(file, top) for file in files)), repository_of(here) or here)


def _line_hashes(report: RunReport) -> Iterator[dict[str, str]]:
    """GitHub's fingerprint for each finding, unless its file has gone in the meantime."""
    lines: dict[str, set[int]] = {}
    for each in report.diagnostics:
        lines.setdefault(each.path, set()).update([each.line] if each.cell is None else [])
    texts = ((path, report.texts.get(os.path.abspath(path))) for path in lines)
    hashes = {path: {} if data is None else line_hashes(data, lines[path]) for path, data in texts}
    for each in report.diagnostics:
        yield {"primaryLocationLineHash": found} if (found := hashes[each.path].get(each.line)) else {}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.manual, "markdown": rule_page(rule)},
        "defaultConfiguration": {"level": _LEVELS[rule.severity], "enabled": rule.status == "on"},
    }


def _result(each: Diagnostic, rule_index: int, partial_fingerprints: dict[str, str]) -> Json:
    result: Json = {
        "ruleId": each.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[each.severity],
        "message": _message(each.message),
        "locations": [_location(each.place)],
        "partialFingerprints": partial_fingerprints,
    }
    if each.related:
        result["relatedLocations"] = [
            {"id": number, **_location(place), "message": _message(message)}
            for number, (place, message) in enumerate(each.related)
        ]
    if each.fix and each.fix.edits:
        result["fixes"] = [_fix(each.fix)]
    return result


def _fix(fix: Suggestion) -> Json:
    by_file: dict[str, list[Json]] = {}
    for place, text in fix.edits:
        by_file.setdefault(place.path, []).append({"deletedRegion": _region(place), "insertedContent": {"text": text}})
    changes = [{"artifactLocation": _artifact(path), "replacements": edits} for path, edits in by_file.items()]
    return {"description": _message(fix.title), "artifactChanges": changes, "properties": {"safe": fix.safe}}


def _message(text: str) -> Json:
    return {"text": (text.translate(_BRACKETS) if "](" in text else text).translate(_BRACES)}


def _location(place: AnyLocation) -> Json:
    return {"physicalLocation": {"artifactLocation": _artifact(place.path), "region": _region(place)}}


def _artifact(path: str) -> Json:
    if os.path.isabs(path):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}


def _region(place: AnyLocation) -> Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), place[1:], strict=True))
