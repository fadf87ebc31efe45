"""Questions to the run of a kernel, one to a file. Each yields every candidate that it sees, and `judge/` decides.

These modules import NumPy through `execute.lanes`, and only once a kernel is run.
"""
