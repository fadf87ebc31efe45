"""Faults in code that runs on the device."""

from cuda_lsp.rules.check import Check, FileCheck

CHECKS: tuple[Check | FileCheck, ...] = ()
