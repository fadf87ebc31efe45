"""The CUDA driver API. Its calls report errors only through their results, and never set the runtime's last error."""

from cuda_lsp.api.routine import Routine
from cuda_lsp.api.runtime import with_async

_DEVICE = ("cuMemFree", "cuMemFreeAsync", "cudaFree", "cudaFreeAsync")
_PINNED = ("cuMemFreeHost", "cudaFreeHost")
_STREAM = ("cuStreamDestroy", "cudaStreamDestroy")
_EVENT = ("cuEventDestroy", "cudaEventDestroy")
_SHAPE = "kernel grid grid grid block block block shared stream list"


def _v2(row: Routine) -> Routine:
    """`cuda.h` turns the name into this spelling, which generated code and dynamic loaders write out."""
    return row._replace(also=(row.name + "_v2",))


def _fill(name: str, unit: int) -> tuple[Routine, Routine]:
    plain, twin = with_async(Routine(name, "target value " + ("bytes" if unit == 1 else "count"), unit=unit))
    return _v2(plain), twin


ROWS: tuple[Routine, ...] = (
    _v2(Routine("cuMemAlloc", "out bytes", allocates="device", released_by=_DEVICE, capturable=False)),
    _v2(
        Routine(
            "cuMemAllocPitch", "out result bytes height _", allocates="device", released_by=_DEVICE, capturable=False
        )
    ),
    Routine("cuMemAllocManaged", "out bytes flags", allocates="managed", released_by=_DEVICE, capturable=False),
    Routine("cuMemAllocAsync", "out bytes stream", allocates="device", released_by=_DEVICE, enqueues=True),
    Routine("cuMemAllocFromPoolAsync", "out bytes _ stream", allocates="pool", released_by=_DEVICE, enqueues=True),
    _v2(Routine("cuMemAllocHost", "out bytes", allocates="pinned", released_by=_PINNED, capturable=False)),
    Routine("cuMemHostAlloc", "out bytes flags", allocates="pinned", released_by=_PINNED, capturable=False),
    _v2(Routine("cuModuleGetGlobal", "out result _ _", allocates="device")),
    _v2(Routine("cuMemFree", "released", waits="device", capturable=False)),
    Routine("cuMemFreeHost", "released", waits="device", capturable=False),
    Routine("cuMemFreeAsync", "released stream", enqueues=True),
    _v2(Routine("cuMemHostRegister", "registered bytes flags")),
    Routine("cuMemHostUnregister", "pointer"),
    Routine("cuMemPrefetchAsync", "pointer bytes _ stream", enqueues=True),
    Routine("cuMemPrefetchAsync", "pointer bytes _ flags stream", enqueues=True, also=("cuMemPrefetchAsync_v2",)),
    # Copies and fills.
    *with_async(Routine("cuMemcpy", "target source bytes")),
    *with_async(Routine("cuMemcpyHtoD", "target source bytes", sides=("Host", "Device")), "_v2"),
    *with_async(Routine("cuMemcpyDtoH", "target source bytes", sides=("Device", "Host")), "_v2"),
    *with_async(Routine("cuMemcpyDtoD", "target source bytes", sides=("Device", "Device")), "_v2"),
    *with_async(Routine("cuMemcpyPeer", "target _ source _ bytes", sides=("Device", "Device"), fences=True)),
    *with_async(Routine("cuMemcpy2D", "_"), "_v2"),
    *with_async(Routine("cuMemcpy3D", "_"), "_v2"),
    *_fill("cuMemsetD8", 1),
    *_fill("cuMemsetD16", 2),
    *_fill("cuMemsetD32", 4),
    # Streams and events.
    Routine("cuStreamCreate", "out flags", creates="stream", released_by=_STREAM),
    Routine("cuStreamCreateWithPriority", "out flags _", creates="stream", released_by=_STREAM),
    Routine("cuEventCreate", "out flags", creates="event", released_by=_EVENT),
    _v2(Routine("cuStreamDestroy", "released")),
    _v2(Routine("cuEventDestroy", "released")),
    Routine("cuEventRecord cuEventRecordWithFlags", "event stream flags", enqueues=True, orders="record"),
    Routine("cuStreamWaitEvent", "stream event flags", enqueues=True, orders="await"),
    _v2(Routine("cuEventElapsedTime", "result start event")),
    _v2(Routine("cuCtxSynchronize", waits="device", capturable=False)),
    Routine("cuStreamSynchronize", "stream", waits="stream", capturable=False),
    Routine("cuStreamQuery", "stream", waits="stream", polls=True, capturable=False),
    Routine("cuEventSynchronize", "event", waits="event", capturable=False),
    Routine("cuEventQuery", "event", waits="event", polls=True, capturable=False),
    _v2(Routine("cuStreamBeginCapture", "stream _", orders="begin-capture")),
    Routine("cuStreamBeginCaptureToGraph", "stream _ _ _ _ _", orders="begin-capture"),
    Routine("cuStreamEndCapture", "stream result", orders="end-capture"),
    Routine("cuGraphLaunch", "_ stream", enqueues=True),
    Routine("cuLaunchHostFunc", "stream _ _", enqueues=True),
    Routine("cuStreamAddCallback", "stream _ _ flags", enqueues=True, capturable=False),
    # Launches.
    Routine("cuLaunchKernel", _SHAPE + " _", enqueues=True),
    Routine("cuLaunchCooperativeKernel", _SHAPE, enqueues=True),
    Routine("cuLaunchKernelEx", "config kernel list _", enqueues=True),
    Routine("cuFuncSetAttribute", "kernel attribute value"),
)
