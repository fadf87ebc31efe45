"""Faults in code that uses Kokkos, and in device lambdas."""

from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.kokkos import captured_this, finalize, parallel_region, view_of_views

CHECKS: tuple[Check | FileCheck, ...] = (
    parallel_region.CHECK,
    *view_of_views.CHECKS,
    captured_this.CHECK,
    *finalize.CHECKS,
)
