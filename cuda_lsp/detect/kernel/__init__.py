"""Questions to the trace of a kernel, one to a file. Each gives faults with a witness.

A fault in one run is only a suspicion. `evidence.py` decides which of them the code itself shows.
These modules import NumPy through `execute.lanes`, and only once a kernel is run.
"""
