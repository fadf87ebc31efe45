"""Writes the pages and tables that come from the code. Run it after changing a rule, a flag, a setting or a switch."""

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cuda_lsp.batch.manual import settings_schema
from cuda_lsp.cli import build_parser
from cuda_lsp.ide.manual import rule_page
from cuda_lsp.rules.registry import RULES
from cuda_lsp.switches import SWITCHES
from cuda_lsp.workspace.options import LIMITS, OPTIONS

ROOT = Path(__file__).resolve().parents[1]
RULE_PAGES = ROOT / "docs" / "rules"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def flag_tables() -> str:
    def spelling(action: argparse.Action) -> str:
        return ", ".join(
            f"`{flag} {action.metavar}`" if action.metavar else f"`{flag}`" for flag in action.option_strings
        )

    sections = []
    for group in build_parser()._action_groups[2:]:
        rows = [(spelling(each), each.help or "") for each in group._group_actions if each.help != argparse.SUPPRESS]
        sections.append(f"### {str(group.title).capitalize()}\n\n{table(('flag', 'meaning'), rows)}")
    return "\n".join(sections)


def with_tables(name: str, **tables: str) -> tuple[Path, str]:
    """A written page, with the text between each `<!-- NAME -->` and `<!-- end -->` replaced."""
    path = ROOT / "docs" / name
    text = path.read_text(encoding="utf-8")
    for marker, content in tables.items():
        before, after = re.split(f"(?s)<!-- {marker} -->\n.*?<!-- end -->\n", text)
        text = f"{before}<!-- {marker} -->\n{content}<!-- end -->\n{after}"
    return path, text


def generated() -> dict[Path, str]:
    rules = [RULES[name] for name in sorted(RULES)]
    index = [(f"[{rule.name}]({rule.name}.md)", rule.severity, rule.status, rule.summary) for rule in rules]
    keys = [(f"`{key}`", option.description, f"`{option.example}`") for key, option in OPTIONS.items()]
    limits = [(f"`{name}`", meaning) for name, meaning in LIMITS.items()]
    switches = "\n".join(
        f"## {variable}\n\n" + table(("option", "effect"), [(f"`{name}`", text) for name, text in options.items()])
        for variable, options in SWITCHES.items()
    )
    return dict(
        [
            *((RULE_PAGES / f"{rule.name}.md", rule_page(rule)) for rule in rules),
            (RULE_PAGES / "README.md", "# Rules\n\n" + table(("rule", "severity", "default", "finds"), index)),
            (ROOT / "cuda-lsp.schema.json", settings_schema()),
            with_tables("command-line.md", flags=flag_tables()),
            with_tables(
                "settings.md", keys=table(("key", "meaning", "example"), keys), limits=table(("name", "caps"), limits)
            ),
            with_tables("switches.md", switches=switches),
        ]
    )


def main() -> None:
    pages = generated()
    RULE_PAGES.mkdir(exist_ok=True)
    for stale in set(RULE_PAGES.glob("*.md")) - pages.keys():
        stale.unlink()
    for path, text in pages.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
