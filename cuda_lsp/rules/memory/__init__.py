"""Memory used from the wrong side, or by the wrong size."""

from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.memory import byte_count, spaces

CHECKS: tuple[Check | FileCheck, ...] = (spaces.CHECK, byte_count.CHECK)
