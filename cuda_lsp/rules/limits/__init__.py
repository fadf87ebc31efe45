"""Launches and kernels that go past a limit of the GPU, or past a budget that the project has set."""

from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.limits import budgets, dynamic_shared, launch_bounds, launch_shape, memory_limits

CHECKS: tuple[Check | FileCheck, ...] = (
    *launch_bounds.CHECKS,
    *launch_shape.CHECKS,
    *memory_limits.CHECKS,
    *dynamic_shared.CHECKS,
    *budgets.CHECKS,
)
