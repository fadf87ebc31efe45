"""Memory used from the wrong side, or by the wrong size."""

from cuda_lsp.rules.check import Check, FileCheck

CHECKS: tuple[Check | FileCheck, ...] = ()
