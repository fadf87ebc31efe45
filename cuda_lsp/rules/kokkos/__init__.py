"""Faults in code that uses Kokkos, and in device lambdas."""
