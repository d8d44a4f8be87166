# Call: what every launch shares, whether of a move, a program or one of the port's instances.

from cpython.exc cimport PyErr_CheckSignals


cdef enum:
    # A shorter CPU job ends before another thread could make use of the GIL.
    RELEASE_GIL_FROM_BYTES = 32 * 1024


# Runs or queues the work that `context` describes.
ctypedef pyck_status (*Launcher)(void* context, pyck_queue* queue) noexcept nogil


cdef int run_signal_handlers() except -1 nogil:
    if is_main_thread():
        with gil:
            PyErr_CheckSignals()
    return 0


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Call:
    cdef readonly Device device
    cdef readonly uintptr_t stream
    cdef References memory  # The operands, and then the results and temporaries.
    cdef readonly Py_ssize_t count  # Of the operands.
    cdef object given_stream
    cdef bint has_unmarked_outs

    def __init__(self, stream=None, /):
        self.begin(stream)

    cdef inline int begin(self, stream) except -1:
        if stream is not None:
            self.given_stream = stream
            self.stream = handle_of(stream)
        return 0

    @property
    def operands(self):
        return as_list(self.memory, self.count)

    @property
    def first(self):
        return <object>self.memory.at(0) if self.count else None

    cpdef Operand read(self, array, Adapter library):
        cdef Operand operand = library.unpack(array, self.stream)
        self.admit(operand, array, library, False)
        return operand

    cpdef Operand write(self, array, Adapter library):
        cdef Operand operand = library.unpack_out(array, self.stream)
        self.admit(operand, array, library, True)
        return operand

    cpdef Operand take(self, Source source, bint writing):
        cdef Operand operand = source.unpack(self.stream, writing)
        self.admit(operand, source.array, source.library, writing)
        return operand

    cdef int glance(self, array, Adapter library, Source source) except -1:
        """Adds only the layout of an array, or else of a source. Such a call cannot launch."""
        cdef Operand operand = library.inspect(array) if source is None else source.seen.clone()
        return self.admit(operand, array, library, False)

    cdef inline int admit(self, Operand operand, array, Adapter library, bint writing) except -1:
        if writing and operand.read_only:
            raise ValueError("out is read-only")
        operand.array = array
        operand.library = library
        operand.is_out = writing
        self.has_unmarked_outs |= writing
        return self.join(operand)

    cdef int join(self, Operand operand) except -1:
        if self.device is None and operand.device is not None:
            self.device = operand.device
            self.stream = self.stream or operand.stream or LEGACY_DEFAULT_STREAM
        self.memory.append(<PyObject*>operand)
        self.count = self.memory.size()
        return 0

    cpdef require_stream_used(self):
        if self.device is None and self.given_stream is not None:
            raise ValueError(
                f"stream={self.given_stream!r} was given, but the input is on the host"
            )

    cdef inline Device target(self):
        """None for the host, until Python has loaded the CPU's back end."""
        return cpu_device if self.device is None else self.device

    cpdef Operand allocate(self, Operand home, Operand like, bint fortran):
        cdef Operand result = self.ask_library(home, like, fortran)
        self.memory.append(<PyObject*>result)
        return result

    cdef Operand ask_library(self, Operand home, Operand like, bint fortran):
        cdef Operand model
        if like.stream != home.stream:
            model = like.clone()
            model.stream = home.stream
            return self.ask_library(home, model, fortran)
        try:
            return home.library.allocate(home.array, like, fortran, self.stream)
        except MemoryError:
            drop_caches()
        return home.library.allocate(home.array, like, fortran, self.stream)

    cpdef wrap(self, Operand home, Operand result):
        return home.library.wrap(home.array, result)

    cpdef Operand temporary(self, Operand like, bint fortran=False):
        if self.device is None:
            return self.keep(making_room(allocate_host_bytes, like, fortran))
        return self.keep(self.device.allocate(like, fortran, self.stream))

    cpdef Operand copied(self, Operand operand):
        cdef Operand copy = self.temporary(operand)
        move_apart(self, operand, copy)
        return copy

    cdef inline Operand keep(self, Operand operand):
        self.memory.append(<PyObject*>operand)
        return operand

    cdef int mark_outs(self) except -1:
        """Comes before the launch, since an interrupt leaves an out partly written."""
        cdef Operand operand
        if self.has_unmarked_outs:
            self.has_unmarked_outs = False
            for k in range(self.count):
                if (<Operand>self.memory.at(k)).is_out:
                    operand = <Operand>self.memory.at(k)
                    operand.library.mark_written(operand.array)
        return 0

    cdef int launch(self, Launcher launcher, void* context, Backend library,
                    int64_t work) except -1:
        """`library` is the one that the launcher calls, and `work` about the bytes moved."""
        if self.device is None:
            return self.submit(launcher, context, library, work >= RELEASE_GIL_FROM_BYTES)
        self.device.backend.require_enabled()
        # A launch of any size blocks while the device's queue is full, so it releases the GIL.
        if not self.needs_ordering():
            return self.submit(launcher, context, library, True)
        with StreamOrder(self.device, as_list(self.memory, self.memory.size()), self.stream):
            self.submit(launcher, context, library, True)
        return 0

    cdef bint needs_ordering(self) noexcept:
        """Whether some of its memory is borrowed, or belongs to another stream."""
        cdef PyObject* each
        for k in range(self.memory.size()):
            each = self.memory.at(k)
            if (<Operand>each).device is self.device and (
                (<Operand>each).borrowed or (<Operand>each).stream not in (0, self.stream)
            ):
                return True
        return False

    cdef int submit(self, Launcher launcher, void* context, Backend library,
                    bint releases_gil) except -1:
        cdef pyck_queue queue
        cdef pyck_watch watch
        cdef pyck_status status
        queue.device = 0 if self.device is None else self.device.index
        queue.threads = thread_count
        queue.stream = <void*>self.stream
        queue.pool = NULL
        queue.watch = NULL
        if cpu_device is not None:
            queue.pool = cpu_device.backend.table
        if not releases_gil:
            return library.check(launcher(context, &queue))
        # A signal handler's exception ends the launch.
        watch.interrupted = run_signal_handlers
        watch.due = 0
        queue.watch = &watch
        with nogil:
            status = launcher(context, &queue)
        return library.check(status)


cdef inline Call new_call(stream):
    cdef Call call = Call.__new__(Call)
    call.begin(stream)
    return call
