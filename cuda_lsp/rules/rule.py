"""What describes a rule to its users."""

from typing import Literal, NamedTuple

from cuda_lsp import switches
from cuda_lsp.findings import Severity
from cuda_lsp.settings import Settings


class Rule(NamedTuple):
    name: str
    severity: Severity
    summary: str
    """One line: what it finds."""
    manual: str
    """Markdown: why it matters, what is left alone, and why its fix is safe or not."""
    bad: str
    """A whole source file on which the rule fires."""
    good: str
    """Its corrected twin, on which the rule is silent."""
    flags: tuple[str, ...] = ()
    """Command-line flags that the examples need."""
    status: Literal["on", "off", "preview", "advice"] = "on"
    """Whether it runs by default, only when selected, also with the `preview` switch, or also in an editor."""
    language: Literal["cpp", "python"] = "cpp"
    """The language of the examples."""
    habit: bool = False
    """Whether a project that breaks it once tends to break it everywhere. The full report then shows only a few."""
    counted: bool = False
    """Whether `--check` counts its findings in the summary, where it does not list them."""
    is_by_message: bool = False
    """Whether its alarms at one place are different findings if their messages differ, even in a deep check."""

    def is_default(self, preview: bool) -> bool:
        return self.status == "on" or (preview and self.status == "preview")

    def runs_under(self, settings: Settings) -> bool:
        if settings.rules is None:
            return self.is_default(switches.enabled("preview"))
        return self.name in settings.rules or self.name in settings.counted
