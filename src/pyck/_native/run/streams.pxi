# CUDA streams: reading the caller's, and ordering a launch among those of its operands.
#
# A stream is an integer handle. 0 never names one: it means that there is none.

from cpython.number cimport PyNumber_Index


cdef enum:
    LEGACY_DEFAULT_STREAM = 1
    PER_THREAD_DEFAULT_STREAM = 2
    LOWEST_ADDRESS = 4096

NO_STREAM, LEGACY_DEFAULT, PER_THREAD_DEFAULT = 0, LEGACY_DEFAULT_STREAM, PER_THREAD_DEFAULT_STREAM


cpdef uintptr_t checked_handle(value) except 0:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(
            "a stream must be an integer handle, a torch or CuPy stream, or an object with "
            f"__cuda_stream__, not {value!r}"
        )
    handle = PyNumber_Index(value)
    if not (0 <= handle <= PER_THREAD_DEFAULT_STREAM or LOWEST_ADDRESS <= handle < 2**63):
        raise ValueError(f"{handle} is not a CUDA stream handle")
    return handle or LEGACY_DEFAULT_STREAM


cpdef uintptr_t handle_of(stream) except 0:
    if hasattr(stream, "cuda_stream"):
        return checked_handle(stream.cuda_stream)
    if (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        version, handle = protocol() if callable(protocol) else protocol
        if version != 0:
            raise ValueError(f"__cuda_stream__ has version {version}, but pyck reads version 0")
        return checked_handle(handle)
    if type(stream).__module__ == "cupy.cuda.stream" and hasattr(stream, "ptr"):  # Before CuPy 14.
        return checked_handle(stream.ptr)
    torch = sys.modules.get("torch")
    if hasattr(torch, "Stream") and isinstance(stream, torch.Stream):  # As torch.accelerator gives.
        if stream.device.type != "cuda":
            raise ValueError(f"stream={stream!r} is not a CUDA stream")
        fields = ("stream_id", "device_index", "device_type")
        same = torch.cuda.Stream(**{name: getattr(stream, name) for name in fields})
        return checked_handle(same.cuda_stream)
    return checked_handle(stream)


cpdef refuse_allocation_in_capture(Device device, uintptr_t stream):
    if device.is_capturing(stream):
        raise ValueError(f"stream {stream:#x} is capturing a CUDA graph: pass out= to this call")


cpdef refuse_legacy_in_capture(device, others):
    for other in filter(device.is_capturing, others):
        raise ValueError(
            f"stream {other:#x} is capturing a CUDA graph, but this call would run on the legacy "
            "default stream, which cannot be captured: pass the capturing stream as stream="
        )


@cython.final
cdef class StreamOrder:
    cdef object device, stream
    cdef set others
    cdef list borrowed

    def __cinit__(self, device, list operands not None, stream, /):
        self.device = device
        self.stream = stream
        self.others = {each.stream for each in operands} - {stream, 0}
        self.borrowed = [each for each in operands if each.borrowed]

    def __enter__(self):
        device = self.device
        if self.stream == LEGACY_DEFAULT_STREAM:
            refuse_legacy_in_capture(device, self.others)
        elif self.others and any(map(device.is_capturing, (self.stream, *self.others))):
            # A graph cannot depend on work outside it; whoever replays it orders that.
            self.others = set(filter(device.is_capturing, self.others))
        for other in self.others:
            device.order_streams(other, self.stream)

    def __exit__(self, kind, error, traceback, /):
        for other in self.others:
            self.device.order_streams(self.stream, other)
        if kind is None and self.borrowed and not self.device.is_capturing(self.stream):
            when_done(self.device, self.stream, self.borrowed.clear)
