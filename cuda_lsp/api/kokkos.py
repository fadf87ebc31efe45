"""Kokkos's names: its views, its spaces, and what allocates or starts a parallel region."""

from typing import Literal

from cuda_lsp.api.routine import Routine

ROWS: tuple[Routine, ...] = (
    Routine("abort", scope="Kokkos", ends="abort"),
    Routine("printf", "format ...", scope="Kokkos"),
    Routine("fence", scope="Kokkos", waits="device"),
    Routine("KOKKOS_ASSERT KOKKOS_EXPECTS KOKKOS_ENSURES", "condition", macro=True, debug_only=True),
)

NAMESPACE = "Kokkos"
LAMBDA, CLASS_LAMBDA = "KOKKOS_LAMBDA", "KOKKOS_CLASS_LAMBDA"
DEVICE_LAMBDAS = {LAMBDA: "[=]", CLASS_LAMBDA: "[=,*this]"}
FUNCTION_MARKS = frozenset(["KOKKOS_FUNCTION", "KOKKOS_INLINE_FUNCTION", "KOKKOS_FORCEINLINE_FUNCTION"])
DISPATCHES = frozenset(["parallel_for", "parallel_reduce", "parallel_scan"])
FUNCTOR_METHODS = ("operator()", "init", "join", "final")
"""The methods of a functor that a dispatch calls inside its region."""
FINALIZE, SCOPE_GUARD = "finalize", "ScopeGuard"

VIEW = "View"
VIEWS = frozenset([VIEW, "DualView", "DynRankView", "OffsetView", "DynamicView", "ScatterView"])
MIRROR_TYPES = frozenset(["HostMirror", "host_mirror_type"])
MIRRORS = frozenset(["create_mirror", "create_mirror_view", "create_mirror_view_and_copy"])
RESIZES = frozenset(["resize", "realloc"])
RAW_MEMORY = {"kokkos_malloc": "allocates", "kokkos_realloc": "reallocates", "kokkos_free": "frees"}
PROPERTIES = frozenset(["view_alloc", "ViewAllocateWithoutInitializing"])
"""They make the first argument of a constructor that allocates."""
SEQUENTIAL_INIT, NO_INIT = "SequentialHostInit", "WithoutInitializing"
OBSERVERS = frozenset("extent extent_int size span label rank rank_dynamic is_allocated use_count stride".split())
"""The methods that leave a view as it is."""

TRAITS = "MemoryTraits"
TRAIT_FLAGS = {"Unmanaged": 1, "RandomAccess": 2, "Atomic": 4, "Restrict": 8, "Aligned": 16}
"""The flags that `MemoryTraits` takes. Only the first means that a view owns nothing."""
UNMANAGED_ALIASES = frozenset(["MemoryUnmanaged", "MemoryRandomAccess"])
"""`MemoryRandomAccess` stands for `Unmanaged | RandomAccess`."""

ViewSpace = Literal["host", "device", "shared"]
SPACES: dict[str, ViewSpace] = {
    **dict.fromkeys(("HostSpace", "DefaultHostExecutionSpace", "Serial", "OpenMP", "Threads", "HPX"), "host"),
    **dict.fromkeys(("CudaSpace", "Cuda", "HIPSpace", "HIP", "DefaultExecutionSpace"), "device"),
    **dict.fromkeys(("SharedSpace", "SharedHostPinnedSpace", "CudaUVMSpace", "CudaHostPinnedSpace"), "shared"),
}
"""The memory spaces and the execution spaces, as they are in a build for a GPU."""
