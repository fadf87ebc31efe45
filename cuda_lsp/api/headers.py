"""Which library header declares the names that a fix may write, and what including a header says about a file."""

TORCH_CHECK_HEADER = "c10/cuda/CUDAException.h"
TORCH_STREAM_HEADER = "c10/cuda/CUDAStream.h"
TORCH_GUARD_HEADER = "c10/cuda/CUDAGuard.h"
STABLE_LAUNCH_CHECK = "STD_CUDA_KERNEL_LAUNCH_CHECK"
STABLE_CHECK_HEADER = "torch/csrc/stable/macros.h"

TORCH = ("torch/", "ATen/", "c10/", "THC/")
STABLE_TORCH = ("torch/csrc/stable/", "torch/headeronly/", "torch/csrc/inductor/aoti_torch/c/")
"""PyTorch's stable ABI. In an extension that is built for it, the headers of c10 and ATen are an `#error`."""
STABLE_TORCH_FLAGS = frozenset(["TORCH_TARGET_VERSION", "TORCH_STABLE_ONLY"])

HIP = ("hip/",)
TORCH_FOR_CUDA = ("c10/cuda/", "ATen/cuda/")
"""Code for HIP has other names for these, which differ between releases."""

CATCHING_HOSTS = (*TORCH, "pybind11/", "nanobind/", "boost/python", "Rcpp", "tvm/ffi/", "paddle/extension.h")
"""Code that includes these runs in an interpreter, which turns a C++ exception into one of its own."""
OTHER_HOSTS = ("Python.h", "numpy/", "mex.h", "jni.h", "tensorflow/", "xla/ffi/")
"""Code that includes these runs in another program's process too, but that may not survive an exception."""
BINDINGS = frozenset("PYBIND11_MODULE NB_MODULE TORCH_LIBRARY TORCH_LIBRARY_IMPL mexFunction".split())
"""They define an extension module's entry."""

_STREAMS = ("iostream",)
_STRINGS = ("string", "sstream", "stdexcept", "fstream", *_STREAMS)
_TORCH_STREAM = (TORCH_STREAM_HEADER, TORCH_GUARD_HEADER, "ATen/cuda/CUDAContext.h")

DECLARED_BY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys("printf fprintf snprintf sprintf fputs puts fflush stderr stdout".split(), ("stdio.h", "cstdio")),
    **dict.fromkeys("cerr cout clog endl".split(), _STREAMS),
    **dict.fromkeys("stringstream ostringstream".split(), ("sstream",)),
    **dict.fromkeys("string to_string".split(), _STRINGS),
    **dict.fromkeys("runtime_error logic_error invalid_argument".split(), ("stdexcept",)),
    **dict.fromkeys("uint64_t uintptr_t intptr_t".split(), ("stdint.h", "cstdint", "inttypes.h", "cinttypes")),
    "assert": ("assert.h", "cassert"),
    "getCurrentCUDAStream": _TORCH_STREAM,
    "C10_CUDA_KERNEL_LAUNCH_CHECK": (TORCH_CHECK_HEADER, "ATen/cuda/Exceptions.h", *_TORCH_STREAM),
    "C10_CUDA_CHECK": (TORCH_CHECK_HEADER, "ATen/cuda/Exceptions.h", *_TORCH_STREAM),
    "AT_CUDA_CHECK": ("ATen/cuda/Exceptions.h", "ATen/cuda/CUDAContext.h"),
    STABLE_LAUNCH_CHECK: (STABLE_CHECK_HEADER,),
}
"""Any one of a name's headers will do. A fix includes the first."""

IMPLICIT = frozenset(
    "abort exit free malloc size_t ptrdiff_t int64_t EXIT_FAILURE NULL __half2float __bfloat162float __trap "
    "cudaSuccess cudaError_t cudaGetErrorString cudaFuncAttributeMaxDynamicSharedMemorySize "
    "hipSuccess hipError_t hipGetErrorString hipFuncAttributeMaxDynamicSharedMemorySize "
    "cuMemFree cuMemFreeHost CUdeviceptr view_alloc SequentialHostInit".split()
)
"""nvcc declares these in every file, or they come from the same header as the code that the fix replaces."""

STANDARD = frozenset(
    "assert.h ctype.h errno.h float.h inttypes.h limits.h math.h stdarg.h stddef.h stdint.h stdio.h stdlib.h string.h "
    "time.h algorithm array cassert cfloat chrono climits cmath cstddef cstdint cstdio cstdlib cstring exception "
    "functional iomanip iostream limits map memory numeric sstream stdexcept string tuple type_traits utility vector "
    "cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h driver_types.h".split()
)
"""Every build of CUDA code finds these."""
