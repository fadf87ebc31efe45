"""Faults in code that runs on the device."""

from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.device import assert_effect, printf_format

CHECKS: tuple[Check | FileCheck, ...] = (*printf_format.CHECKS, *assert_effect.CHECKS)
