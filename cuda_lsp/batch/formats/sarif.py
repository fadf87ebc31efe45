"""SARIF 2.1.0, for code scanning."""

import json
import os
from pathlib import Path
from urllib.parse import quote

from cuda_lsp import __version__
from cuda_lsp.batch.formats import Report, fingerprints
from cuda_lsp.batch.results import Diagnostic, Place, Suggestion
from cuda_lsp.ide.manual import rule_page
from cuda_lsp.rules.registry import RULES
from cuda_lsp.rules.rule import Rule

Json = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
# In a message, square brackets would make a link.
_IN_MESSAGE = str.maketrans({"[": "\\[", "]": "\\]"})


def render(report: Report) -> str:
    names = sorted(RULES)
    notifications = [{"level": "error", "message": _message(error)} for error in report.errors]
    run = {
        "tool": {"driver": {"name": "cuda-lsp", "version": __version__, "rules": [_rule(RULES[n]) for n in names]}},
        "invocations": [{"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {"%SRCROOT%": {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(each, names.index(each.rule), fingerprint)
            for each, fingerprint in zip(report.diagnostics, fingerprints(report.diagnostics), strict=True)
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.manual, "markdown": rule_page(rule)},
        "defaultConfiguration": {"level": _LEVELS[rule.severity], "enabled": rule.status == "on"},
    }


def _result(each: Diagnostic, rule_index: int, fingerprint: str) -> Json:
    result: Json = {
        "ruleId": each.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[each.severity],
        "message": _message(each.message),
        "locations": [_location(each.place)],
        "partialFingerprints": {"cudaLsp/v1": fingerprint},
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
    return {"text": text.translate(_IN_MESSAGE) if "](" in text else text}


def _location(place: Place) -> Json:
    return {"physicalLocation": {"artifactLocation": _artifact(place.path), "region": _region(place)}}


def _artifact(path: str) -> Json:
    return {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}


def _region(place: Place) -> Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), place[1:], strict=True))
