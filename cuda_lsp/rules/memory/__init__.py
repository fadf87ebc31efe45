"""Memory that is given the wrong size."""

from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.memory import byte_count

CHECKS: tuple[Check | FileCheck, ...] = (byte_count.CHECK,)
