"""A language server and batch checker for the CUDA faults that nvcc lets through."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cuda_lsp.batch.api import CheckError, check_paths, check_source
    from cuda_lsp.batch.results import Diagnostic

__version__ = "0.1.0"
__all__ = ["CheckError", "Diagnostic", "__version__", "check_paths", "check_source"]


def __getattr__(name: str) -> object:
    """The Python API loads on first use, so that the command does not pay for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("cuda_lsp.batch.api"), name)
