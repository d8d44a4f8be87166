# Device: where calls run, with the memory and streams that they need.

cdef int32_t thread_count = 0
cdef Device cpu_device = None


def get_cpu():
    return cpu_device


def set_cpu(Device device):
    global cpu_device
    cpu_device = device


def get_thread_count():
    return thread_count


def set_thread_count(int32_t count):
    global thread_count
    thread_count = count


cdef void state_problem(CopyProblem* problem, Operand source, Operand destination) noexcept:
    cdef int axis
    problem.src = <void*>source.data
    problem.dst = <void*>destination.data
    problem.item_bytes = source.item_bytes
    problem.rank = source.rank
    for axis in range(source.rank):
        problem.lengths[axis] = source.lengths[axis]
        problem.src_strides[axis] = source.byte_strides[axis]
        problem.dst_strides[axis] = destination.byte_strides[axis]


@cython.final
cdef class Device:
    cdef readonly Backend backend
    cdef readonly int32_t index
    cdef Planner* planner

    def __cinit__(self, Backend backend not None, int32_t index):
        self.backend = backend
        self.index = index
        self.planner = new Planner(backend.table, index)

    def __dealloc__(self):
        del self.planner

    def __str__(self):
        return f"{self.backend.name}:{self.index}"

    def plan(self, Operand source not None, Operand destination not None):
        cdef CopyProblem problem
        state_problem(&problem, source, destination)
        self.planner.plan(problem)

    def describe_plan(self, Operand source not None, Operand destination not None):
        cdef CopyProblem problem
        state_problem(&problem, source, destination)
        return self.planner.plan(problem).get().describe().decode()

    @property
    def weights(self):
        cdef Weights table = self.planner.weights()
        return {table[k].name.decode(): table[k].value[0] for k in range(table.size())}

    @weights.setter
    def weights(self, values):
        cdef Weights table = self.planner.weights()
        for k in range(table.size()):
            table[k].value[0] = values[table[k].name.decode()]
        drop_caches()

    cdef int find_plan(self, const CopyProblem& problem, shared_ptr[const Plan]& plan) except -1:
        try:
            (&plan)[0] = self.planner.plan(problem)
        except MemoryError:
            drop_caches()
            (&plan)[0] = self.planner.plan(problem)
        return 0

    cpdef Operand allocate(self, Operand like, bint fortran, uintptr_t stream):
        cdef DeviceMemory memory = DeviceMemory(self, like.count_bytes(), stream)
        return like.packed(<uintptr_t>memory.pointer, fortran, self, stream, memory)

    def describe(self):
        cdef char name[320]
        self.backend.check(self.backend.runtime().name_device(self.index, name, sizeof(name)))
        return (<char*>name).decode("utf-8", "replace")

    def architecture(self):
        cdef int32_t architecture = 0
        self.backend.check(self.backend.runtime().find_architecture(self.index, &architecture))
        return architecture

    def load_kernel(self, image):
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef const void* start
        cdef void* kernel = NULL
        cdef pyck_status status
        if type(image) is bytes:
            start = <const char*>image
        else:
            start = <void*><uintptr_t>image
        with nogil:
            status = runtime.load_kernel(start, &kernel)
        self.backend.check(status)
        return <uintptr_t>kernel

    def transfer(self, uintptr_t source, uintptr_t destination, int64_t size, uintptr_t stream):
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef pyck_status status
        with nogil:
            status = runtime.transfer(
                self.index, <void*>source, <void*>destination, size, <void*>stream
            )
        self.backend.check(status)

    def order_streams(self, uintptr_t earlier, uintptr_t later):
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef pyck_status status
        with nogil:
            status = runtime.order_streams(self.index, <void*>earlier, <void*>later)
        self.backend.check(status)

    cpdef bint is_capturing(self, uintptr_t stream) except -1:
        return stream > LEGACY_DEFAULT_STREAM and self.would_disturb_capture(stream)

    cpdef bint would_disturb_capture(self, uintptr_t stream) except -1:
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef int32_t capturing = 0
        self.backend.check(runtime.is_capturing(self.index, <void*>stream, &capturing))
        return capturing != 0

    def trim(self):
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef pyck_status status
        with nogil:
            status = runtime.trim(self.index)
        self.backend.check(status)

    def record_event(self, uintptr_t stream, int32_t patience):
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef void* event = NULL
        cdef pyck_status status
        with nogil:
            status = runtime.record_event(self.index, <void*>stream, patience, &event)
        self.backend.check(status)
        return <uintptr_t>event

    def finish_event(self, uintptr_t event):
        cdef const pyck_device_runtime* runtime = self.backend.runtime()
        cdef pyck_status status
        with nogil:
            status = runtime.finish_event(self.index, <void*>event)
        self.backend.check(status)
