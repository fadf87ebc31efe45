"""Runs a launcher and its kernels on sample inputs, and records what they do.

One interpreter (`machine.py`, which runs the closures that `compiler.py` makes of the IR) serves both sides:

1. `host/` runs a launcher once, down all of its paths. What nothing fixes is an `Input`, and values are terms.
2. `scenarios.py` gives the inputs values under which a launch is reached and accepted.
3. `device.py` runs one block of the kernel, all threads at once, and leaves a `Trace`.

`launchers.py` and `kernels.py` are the ways in. Work has a budget in steps, so results are the same on every machine.
`CUDA_LSP_DUMP=trace` prints each launch's scenarios and accesses, with where a run gave up and why.
"""
