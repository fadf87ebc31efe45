"""Faults in how Python calls the kernels that it holds."""
