# DeviceMemory, and what must wait for a stream's work without holding up the caller.
#
# Memory is freed wherever its last reference goes: on any thread, and within any other code. So
# nothing here takes one of Python's locks, imports a module, or disturbs a graph's capture.

import _thread
import atexit
from collections import deque
from queue import SimpleQueue

# The arguments of `release`, for the memory that a capture has kept from being freed.
cdef object postponed = deque()

# Microseconds in which an idle stream gets past a free, so that the caller's next allocation, by
# any library, finds the memory given back.
cdef int32_t TRIM_PATIENCE = 500


@cython.final
@cython.no_gc
cdef class DeviceMemory:
    cdef Device device
    cdef void* pointer
    cdef uintptr_t stream
    cdef public object readers

    def __cinit__(self, Device device not None, int64_t size, uintptr_t stream):
        cdef const pyck_device_runtime* runtime = device.backend.runtime()
        cdef void* pointer = NULL
        cdef pyck_status status
        self.device = device
        self.stream = stream
        if size == 0:
            return
        if stream == LEGACY_DEFAULT_STREAM and device.would_disturb_capture(stream):
            raise ValueError(
                f"cannot allocate {size} bytes on the legacy default stream of {device} while a "
                "blocking stream captures a CUDA graph"
            )
        release_postponed()
        with nogil:
            status = runtime.allocate(device.index, size, <void*>stream, &pointer)
        if status == PYCK_OUT_OF_MEMORY:
            raise MemoryError(f"cannot allocate {size} bytes on {device}")
        device.backend.check(status)
        self.pointer = pointer

    def __dealloc__(self):
        cdef uintptr_t pointer = <uintptr_t>self.pointer
        if pointer and release(self.device, pointer, self.stream, self.readers):
            release_postponed()


cdef release_postponed():
    for _ in range(len(postponed)):
        if postponed:  # Another thread may have taken the rest.
            device, pointer, stream, readers = postponed.popleft()
            release(device, pointer, stream, readers)


cdef bint release(Device device, uintptr_t pointer, uintptr_t stream, readers) except -1:
    """Frees memory after the work now on `stream` and its readers' streams, or postpones that."""
    # An interpreter that is shutting down may have emptied the modules that this needs.
    if is_exiting or device.backend.disabled_because is not None:
        return False
    cdef const pyck_device_runtime* runtime = device.backend.table.runtime
    cdef int64_t surplus = 0
    cdef bint is_captured
    try:
        others = () if readers is None else readers.streams() - {stream}
        # On a stream that is itself capturing, this is a temporary, which the graph must free.
        is_captured = device.would_disturb_capture(stream)
        if (is_captured and stream == LEGACY_DEFAULT_STREAM) or any(
            [device.would_disturb_capture(other) for other in others]
        ):
            postponed.append((device, pointer, stream, readers))
            return False
        for other in others:
            device.order_streams(other, stream)
        with nogil:
            runtime.release(device.index, <void*>pointer, <void*>stream)
            runtime.count_surplus(device.index, &surplus)
        if surplus and not is_captured:
            when_done(device, stream, device.trim, TRIM_PATIENCE)
    except RuntimeError:
        pass  # A device that fails here fails the next call too, which can report it.
    return True


# An event, its device and what to do after it; or None, which ends the thread that serves them.
cdef object waiting = SimpleQueue()
cdef object serving = _thread.allocate_lock()  # Held for as long as that thread lives.
cdef bint is_exiting = False


def when_done(device, stream, action, patience=0, /):
    event = device.record_event(stream, patience)
    if not event:
        action()
    elif start_serving():
        waiting.put((device, event, action))
    else:
        finish(device, event, action)


cdef bint start_serving() except -1:
    """False if there is no room for a thread, or the interpreter is shutting down."""
    if is_exiting:
        return False
    if serving.acquire(False):
        try:
            _thread.start_new_thread(_serve, ())
        except RuntimeError:
            serving.release()
            return False
    return True


cdef finish(device, event, action):
    try:
        device.finish_event(event)
        action()
    except (RuntimeError, MemoryError):
        pass  # As in `release`.


def _serve():
    try:
        while (job := waiting.get()) is not None:
            finish(job[0], job[1], job[2])
            job = None  # It keeps arrays alive.
    finally:
        serving.release()


def _stop_serving():
    """CUDA must not shut down under a thread that waits in it."""
    global is_exiting
    is_exiting = True
    waiting.put(None)
    with serving:
        pass


def _forget_serving():
    global serving, waiting
    serving, waiting = _thread.allocate_lock(), SimpleQueue()


atexit.register(_stop_serving)
os.register_at_fork(after_in_child=_forget_serving)
