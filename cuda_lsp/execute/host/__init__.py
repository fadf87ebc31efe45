"""The one run of a host function, and its trace.

`run.py` runs a function once, down all of its paths. What nothing fixes is an `Input`, and whatever is computed from
inputs is a `Term`. The `HostTrace` lists the launches, the calls of libraries and the accesses, each with the
conditions under which it is reached and the memory that it uses. Every question about host code reads that trace.

A call that the run does not enter (`following.py`) is kept with the state in which it was made. `launches_from` resumes
those that lead to the launches which are asked for, so a caller is run once for all of its kernels.
"""

from cuda_lsp.execute.host.run import launches_from, run_host
from cuda_lsp.execute.host.trace import HostLaunch, HostTrace, Step
from cuda_lsp.syntax.source import Place
from cuda_lsp.syntax.units import Function

# A detector may name a function or a place, though it never looks into a tree.
__all__ = ["Function", "HostLaunch", "HostTrace", "Place", "Step", "launches_from", "run_host"]
