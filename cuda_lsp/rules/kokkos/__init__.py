"""Faults in code that uses Kokkos, and in device lambdas."""

from cuda_lsp.rules.check import Check, FileCheck

CHECKS: tuple[Check | FileCheck, ...] = ()
