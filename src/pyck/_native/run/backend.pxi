# Backend: the function table of one loaded library.

ABI_VERSION = PYCK_ABI_VERSION

cdef list backends = []


def x86_64_level():
    return detect_x86_64_level()


def cached_plans():
    cdef size_t total = 0
    for backend in backends:
        for device in (<Backend>backend).devices.values():
            total += (<Device>device).planner.cached_plans()
    return total


@cython.final
cdef class Backend:
    cdef const pyck_backend* table
    cdef dict devices
    cdef readonly int32_t device_count
    cdef public str disabled_because

    def __cinit__(self, uintptr_t table):
        cdef pyck_status status
        self.table = <const pyck_backend*>table
        self.devices = {}
        self.device_count = 1
        if self.table.runtime:
            with nogil:
                status = self.table.runtime.count_devices(&self.device_count)
            self.check(status)
        backends.append(self)

    @property
    def name(self):
        return self.table.name.decode()

    @property
    def compiler(self):
        return self.table.compiler.decode()

    @property
    def architectures(self):
        return self.runtime().architectures.decode()

    @property
    def driver_version(self):
        cdef int32_t version = 0
        self.check(self.runtime().find_driver_version(&version))
        return version // 1000, version % 1000 // 10

    cpdef Device device(self, index):
        found = self.devices.get(index)
        if found is not None:
            return found
        self.require_enabled()
        if not 0 <= index < self.device_count:
            raise ValueError(
                f"there is no CUDA device {index}: "
                f"the visible ones are numbered 0 to {self.device_count - 1}"
            )
        return self.devices.setdefault(index, Device(self, index))

    def locate(self, uintptr_t pointer):
        cdef int32_t index = -1
        self.check(self.runtime().locate(<void*>pointer, &index))
        if index < 0:
            raise ValueError(f"pointer {pointer:#x} does not belong to any CUDA device")
        return self.device(index)

    cpdef require_enabled(self):
        if self.disabled_because is not None:
            raise RuntimeError(self.disabled_because)

    cdef const pyck_device_runtime* runtime(self) except NULL:
        self.require_enabled()
        if not self.table.runtime:
            raise RuntimeError(f"the {self.name} back end has no device runtime")
        return self.table.runtime

    cdef int check(self, pyck_status status) except -1:
        if status == PYCK_OK:
            return 0
        if status == PYCK_INTERRUPTED:
            return -1  # With the exception that a signal handler raised.
        why = self.table.last_error().decode("utf-8", "replace")
        if status == PYCK_OUT_OF_MEMORY:
            drop_caches()
            raise MemoryError(why)
        raise RuntimeError(why)
