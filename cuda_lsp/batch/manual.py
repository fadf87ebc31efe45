"""The rules' manual, for `--explain`, `--list-rules` and the pages in docs/."""

import json
import shlex

from cuda_lsp.batch.terminal import table
from cuda_lsp.rules.registry import RULES
from cuda_lsp.rules.rule import Rule
from cuda_lsp.workspace.options import json_schema

_STATUS = {
    "on": "on by default",
    "off": "off unless selected",
    "preview": "in preview: off unless selected, or `preview` is on",
}


def rule_page(rule: Rule) -> str:
    flags = f" with `{shlex.join(rule.flags)}`" if rule.flags else ""
    parts = (
        f"# {rule.name}",
        rule.summary,
        f"Severity: {rule.severity}. It is {_STATUS[rule.status]}.",
        rule.manual.strip(),
        "## Example",
        f"Reported{flags}:",
        f"```cpp\n{rule.bad.strip()}\n```",
        "Not reported:",
        f"```cpp\n{rule.good.strip()}\n```",
    )
    return "\n\n".join(parts) + "\n"


def explain(name: str) -> str:
    return rule_page(RULES[name])


def settings_schema() -> str:
    return json.dumps(json_schema(RULES), indent=2) + "\n"


def rule_list(as_json: bool) -> str:
    fields = ("name", "severity", "status", "summary")
    rows = [[getattr(RULES[name], field) for field in fields] for name in sorted(RULES)]
    if as_json:
        return json.dumps([dict(zip(fields, row, strict=True)) for row in rows], indent=2) + "\n"
    return table(rows)
