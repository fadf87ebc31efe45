"""What `--explain`, `--list-rules` and `--settings-schema` print."""

import json

from cuda_lsp.batch.output import CommandError
from cuda_lsp.batch.terminal import table
from cuda_lsp.ide.manual import rule_page
from cuda_lsp.rules.registry import RULES
from cuda_lsp.workspace.options import json_schema, unknown_rule


def explain(name: str) -> str:
    if message := unknown_rule(name, all_allowed=False):
        raise CommandError(f"--explain: {message}")
    return rule_page(RULES[name])


def settings_schema() -> str:
    return json.dumps(json_schema(RULES), indent=2) + "\n"


def rule_list(as_json: bool) -> str:
    fields = ("name", "severity", "status", "summary")
    rows = [[getattr(RULES[name], field) for field in fields] for name in sorted(RULES)]
    if as_json:
        return json.dumps([dict(zip(fields, row, strict=True)) for row in rows], indent=2) + "\n"
    return table(rows)
