"""The one definition of the settings: the keys of a settings file, the flags' and the editor's alike."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from cuda_lsp.gpu.targets import UnknownTarget, parse_targets

Options = Mapping[str, Any]
Schema = dict[str, Any]

_LONGEST_BRIEF = 160

EDITOR_SETTINGS = "the editor's settings"
ALL_RULES = "ALL"
ADVICE = "performance"
"""Stands for the rules whose status is `advice`."""
SEVERITIES = ("error", "warning", "info")
LAUNCH_CHECKS = ("before-return", "immediate")
LIMITS = {
    "max-threads-per-block": "Threads in a block.",
    "max-thread-x": "A block's extent in x.",
    "max-thread-y": "A block's extent in y.",
    "max-thread-z": "A block's extent in z.",
    "max-shared-memory-per-block": "Bytes of shared memory in a block, static and dynamic.",
    "max-local-memory-per-thread": "Bytes of local arrays in a thread.",
    "max-vector-bytes": "Bytes in one vector load or store.",
    "max-unroll": "Iterations that a loop is unrolled to.",
}


class SettingsError(ValueError):
    """A wrong key or value. The message names the source, the key and what would be valid."""


class Mistake(NamedTuple):
    text: str
    key: str = ""
    item: str = ""
    """The wrong element of a list, or the key within a table."""

    @property
    def brief(self) -> str:
        """Without a long list of the valid choices, where the nearest one is named."""
        cause = self.text.partition("; the valid ones")[0]
        return cause if "did you mean" in cause and len(self.text) > _LONGEST_BRIEF else self.text


class Option(NamedTuple):
    description: str
    schema: Schema
    example: str


# These two stand for choices that are only known once the rules are loaded, which a cached run never does.
RULE: Schema = {"$ref": "#/$defs/rule"}
RULE_OR_ALL: Schema = {"$ref": "#/$defs/rule-or-all"}
_TEXT: Schema = {"type": "string"}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_RULES: Schema = {"type": "array", "items": RULE_OR_ALL}

OPTIONS = {
    "version": Option("The version of this format. Optional.", {"enum": [1]}, "1"),
    "targets": Option(
        "The GPUs to judge for, NVIDIA's or AMD's, in any usual spelling. By default they come from the build files.",
        {"type": "array", "items": {"type": ["string", "number"]}},
        '["sm_80", "sm_90a"]',
    ),
    "select": Option(
        "The rules to run, in place of the default ones. `ALL` is every rule, and `performance` the advice on speed.",
        _RULES,
        '["unchecked-launch"]',
    ),
    "extend-select": Option("Rules to run as well.", _RULES, '["ALL"]'),
    "ignore": Option("Rules not to run.", _RULES, '["assert-without-message"]'),
    "preview": Option("Also run the rules that are in preview.", {"type": "boolean"}, "true"),
    "severity": Option(
        "Another severity for a rule.",
        {"type": "object", "propertyNames": RULE, "additionalProperties": {"enum": list(SEVERITIES)}},
        '{ unchecked-launch = "error" }',
    ),
    "per-path-ignores": Option(
        "Rules not to run on the files that a pattern matches.",
        {"type": "object", "additionalProperties": _RULES},
        '{ "tests/**" = ["unchecked-launch"] }',
    ),
    "exclude": Option(
        "Patterns of files and folders not to check. They are still read for their macros and types.",
        _TEXTS,
        '["third_party", "*.gen.cu"]',
    ),
    "baseline": Option(
        "A file from `--write-baseline`. The findings that it holds are left out, in the editor too.",
        _TEXT,
        '"cuda-lsp-baseline.json"',
    ),
    "include-paths": Option("Folders in which to look for includes first.", _TEXTS, '["include"]'),
    "defines": Option("Macros, as `NAME` or `NAME=VALUE`.", _TEXTS, '["USE_CUDA", "TILE=32"]'),
    "limits": Option(
        "Budgets that are tighter than the hardware's.",
        {
            "type": "object",
            "properties": {
                name: {"description": text, "type": "integer", "minimum": 0} for name, text in LIMITS.items()
            },
            "additionalProperties": False,
        },
        "{ max-threads-per-block = 256 }",
    ),
    "launch-check": Option(
        "Where a launch must be checked: on every path before a return (the default), or in the next statement.",
        {"enum": list(LAUNCH_CHECKS)},
        '"immediate"',
    ),
    "check-macros": Option(
        "Macros and functions that check the last error. The launch fix inserts the first.",
        _TEXTS,
        '["CHECK_LAUNCH()"]',
    ),
    "assert-macros": Option(
        "Printf-style asserts, which take a condition, a format and values. The assert fix uses the first.",
        _TEXTS,
        '["MY_ASSERT"]',
    ),
}

_ROOT: Schema = {
    "type": "object",
    "properties": {key: {"description": option.description, **option.schema} for key, option in OPTIONS.items()},
    "additionalProperties": False,
}
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "a string"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list, tuple), "a list"),
    "object": ((dict,), "a table"),
}
_OTHER_NAMES = {"arch": "targets", "archs": "targets", "architectures": "targets", "rules": "select"}


def json_schema(rules: Collection[str]) -> Schema:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "cuda-lsp settings",
        **_ROOT,
        "$defs": {
            "rule": {"enum": sorted(rules)},
            "rule-or-all": {"anyOf": [RULE, {"const": ALL_RULES}, {"const": ADVICE}]},
        },
    }


def validate(options: object, source: str) -> Options:
    """Return `options` if all is well, else raise SettingsError. `source` is what the user knows them as."""
    valid, mistakes = sift(options)
    if mistakes:
        raise SettingsError(f"{source}: {mistakes[0].text}")
    return valid


def sift(
    options: object, more_keys: Mapping[str, Schema] | None = None, *, rule_names: bool = True
) -> tuple[dict[str, Any], list[Mistake]]:
    """Parts the valid settings from the mistakes. Of a list or a table, the valid items are kept if there are any."""
    if not isinstance(options, dict):
        return {}, [Mistake(f"expected a table, not {options!r}")]
    root = _ROOT | {"properties": {**_ROOT["properties"], **(more_keys or {})}}

    def fault(key: str, value: object) -> str | None:
        first = next(_mistakes({key: value}, root, "", rule_names), None)
        return first or (_unknown_target(value) if key == "targets" else None)

    valid, mistakes = dict[str, Any](), list[Mistake]()
    for key, value in options.items():
        if not (text := fault(key, value)):
            valid[key] = value
        elif isinstance(value, list | tuple) and not fault(key, []):
            faults = [(item, fault(key, [item])) for item in value]
            mistakes += (Mistake(text, key, str(item)) for item, text in faults if text)
            valid |= {key: items} if (items := [item for item, text in faults if not text]) else {}
        elif isinstance(value, dict) and not fault(key, {}):
            faults = [(name, fault(key, {name: item})) for name, item in value.items()]
            mistakes += (Mistake(text, key, str(name)) for name, text in faults if text)
            valid[key] = {name: value[name] for name, text in faults if not text}
        else:
            mistakes.append(Mistake(text, key))
    return valid, mistakes


def _unknown_target(targets: Any) -> str | None:
    try:
        parse_targets(map(str, targets))
    except UnknownTarget as error:
        return f"targets: {error}"
    return None


def unknown_choice(kind: str, word: object, choices: Collection[Any]) -> str:
    """The message for a name that does not exist, with the nearest one and all the valid ones."""
    from difflib import get_close_matches

    names = [str(choice) for choice in choices]
    nearest = get_close_matches(_OTHER_NAMES.get(str(word), str(word)), names, 1, 0.5)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {kind} {word!r}{hint}; the valid ones are {', '.join(names)}"


def unknown_rule(name: object, all_allowed: bool = True) -> str | None:
    """The message for a rule that does not exist; None if it does."""
    from cuda_lsp.rules.registry import RULES

    known = isinstance(name, str) and (name in RULES or (all_allowed and name in (ALL_RULES, ADVICE)))
    return None if known else unknown_choice("rule", name, [*sorted(RULES), *[ADVICE] * all_allowed])


def _mistakes(value: Any, schema: Schema, key: str, rule_names: bool) -> Iterator[str]:
    """Checks the few keywords used above. The jsonschema package takes longer to import than a check takes to run."""
    at = f"{key}: " if key else ""
    if "$ref" in schema:
        if (rule_names or not isinstance(value, str)) and (message := unknown_rule(value, schema is RULE_OR_ALL)):
            yield at + message
    elif "enum" in schema:
        if value not in schema["enum"] or isinstance(value, bool):
            yield at + unknown_choice("value", value, schema["enum"])
    elif wanted := _wanted_type(value, schema["type"]):
        yield f"{at}expected {wanted}, not {value!r}"
    elif "minimum" in schema and value < schema["minimum"]:
        yield f"{at}expected at least {schema['minimum']}, not {value}"
    elif "items" in schema:
        for item in value:
            yield from _mistakes(item, schema["items"], key, rule_names)
    elif isinstance(value, dict):
        for name, item in value.items():
            if "propertyNames" in schema:
                yield from _mistakes(name, schema["propertyNames"], key, rule_names)
            if inner := schema.get("properties", {}).get(name, schema["additionalProperties"]):
                yield from _mistakes(item, inner, f"{key}.{name}" if key else name, rule_names)
            else:
                yield at + unknown_choice("key", name, schema["properties"])


def _wanted_type(value: object, names: str | list[str]) -> str:
    """What `value` should have been; empty if it is."""
    allowed = [_TYPES[name] for name in ([names] if isinstance(names, str) else names)]
    return "" if any(type(value) in types for types, _ in allowed) else " or ".join(text for _, text in allowed)
