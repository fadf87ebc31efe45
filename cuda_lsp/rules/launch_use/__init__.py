"""Launches that are legal, and still not what was meant."""

from cuda_lsp.rules.check import Check, FileCheck
from cuda_lsp.rules.launch_use import default_stream, device_guard, swapped

CHECKS: tuple[Check | FileCheck, ...] = (default_stream.CHECK, swapped.CHECK, device_guard.CHECK)
