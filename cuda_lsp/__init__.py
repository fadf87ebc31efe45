"""A language server and batch checker for the CUDA faults that nvcc lets through."""

__version__ = "0.1.0"
