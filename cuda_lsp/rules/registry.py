"""Every rule, and the checks behind them."""

from cuda_lsp import switches
from cuda_lsp.rules import (
    assert_message,
    compile,
    device,
    embedded,
    external,
    host,
    kernel,
    kokkos,
    launch_use,
    limits,
    memory,
    performance,
    portability,
    preconditions,
    unchecked_launch,
)
from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.rule import Rule
from cuda_lsp.settings import Settings

CHECKS: tuple[Check | FileCheck, ...] = (
    *unchecked_launch.CHECKS,
    *assert_message.CHECKS,
    *limits.CHECKS,
    *memory.CHECKS,
    *device.CHECKS,
    *kernel.CHECKS,
    *kokkos.CHECKS,
    *launch_use.CHECKS,
    *preconditions.CHECKS,
    *host.CHECKS,
    *performance.CHECKS,
    *compile.CHECKS,
    *portability.CHECKS,
    *embedded.CHECKS,
)
RULES: dict[str, Rule] = {rule.name: rule for rule in (*(r for check in CHECKS for r in check.rules), *external.RULES)}
FAULT_RULES = frozenset(
    rule.name
    for check in CHECKS
    for rule in check.rules
    if rule.status == "on" and rule.severity != "info" and not rule.habit
)
"""No fix may cause a finding of these, whichever rules the user has selected."""


def active_rules(settings: Settings) -> frozenset[str]:
    return default_rules(switches.enabled("preview")) if settings.rules is None else settings.rules


def default_rules(preview: bool) -> frozenset[str]:
    return frozenset(name for name, rule in RULES.items() if rule.is_default(preview))
