"""Launches and kernels that go past a limit of the GPU, or past a budget that the project has set."""
