"""Launches that are legal, and still not what was meant."""

from cuda_lsp.rules.check import Check, FileCheck

CHECKS: tuple[Check | FileCheck, ...] = ()
