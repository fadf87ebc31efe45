"""Kokkos's views and parallel regions."""
