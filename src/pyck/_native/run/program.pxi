# Program: a planned expression that holds no arrays.

from cpython.exc cimport PyErr_WarnEx

from numpy.exceptions import ComplexWarning

MAX_WRITTEN_BYTES = kMaxBytes


@cython.final
cdef class Program:
    cdef readonly object computation
    cdef readonly list workspace, plans
    cdef readonly dict detours
    cdef readonly int64_t held_bytes
    cdef readonly Py_ssize_t main_plan
    cdef References guards
    cdef References models  # Of each result, or None for an out.
    cdef vector[int32_t] homes
    cdef References sequence  # The plans.
    cdef dict fixed_scalars, checks
    cdef list warnings
    cdef bint fortran, has_extras

    def __cinit__(self, *, computation, list guards not None, dict fixed_scalars not None,
                  list results not None, bint fortran, list workspace not None,
                  list plans not None, Py_ssize_t main_plan, dict checks not None,
                  list warnings not None, int64_t held_bytes):
        self.computation = computation
        for guard in guards:
            self.guards.append(<PyObject*><Operand?>guard)
        for result in results:
            model, home = result or (None, -1)
            self.models.append(<PyObject*>model)
            self.homes.push_back(home)
        for plan in plans:
            self.sequence.append(<PyObject*><FusedPlan?>plan)
        self.fixed_scalars = fixed_scalars or None
        self.fortran = fortran
        self.workspace = workspace
        self.plans = plans
        self.main_plan = main_plan
        self.checks = checks or None
        self.warnings = warnings
        self.has_extras = bool(workspace or warnings)
        self.held_bytes = held_bytes
        self.detours = {}

    cpdef bint accepts(self, Call call, list scalars) except -1:
        if call.count != self.guards.size():
            return False
        for k in range(call.count):
            if not (<Operand>call.memory.at(k)).has_layout_of(<Operand>self.guards.at(k)):
                return False
        if self.fixed_scalars is not None:
            for slot, value in self.fixed_scalars.items():
                if scalars[slot] != value:
                    return False
        return True

    cpdef tuple endangered_outs(self, Call call):
        if call.has_unmarked_outs and self.main_plan < self.sequence.size():
            return (<FusedPlan>self.sequence.at(self.main_plan)).endangered_outs(call)
        return ()

    cpdef list run(self, Call call, list scalars):
        return self.results(call) if self.launch(call, scalars) else None

    cdef bint launch(self, Call call, list scalars) except -1:
        """False, with nothing done, where `run` gives None."""
        cdef Program detour
        if not self.accepts(call, scalars):
            return False
        if call.given_stream is not None:
            call.require_stream_used()
        if call.has_unmarked_outs and (endangered := self.endangered_outs(call)):
            detour = self.detours.get(endangered)
            return detour is not None and detour.execute(call, scalars)
        return self.execute(call, scalars)

    cdef bint execute(self, Call call, list scalars) except -1:
        cdef Operand result
        cdef list misaligned = None
        cdef Py_ssize_t k
        for k in range(self.models.size()):
            if self.homes[k] < 0:
                continue
            result = call.ask_library(
                <Operand>call.memory.at(self.homes[k]), <Operand>self.models.at(k), self.fortran
            )
            if result.data % alignment_on(result.device) == 0 or result.count_bytes() == 0:
                call.memory.append(<PyObject*>result)
            else:  # Only an allocator of the user's own gives that.
                misaligned = [*(misaligned or ()), (call.temporary(result, self.fortran), result)]
        if self.has_extras:
            self.prepare_extras(call, scalars)
        for k in range(self.sequence.size()):
            if k == self.main_plan:
                call.mark_outs()
            (<FusedPlan>self.sequence.at(k)).run(call, scalars)
            if self.checks is not None and k in self.checks:
                check_indices(call, self.checks[k])
        if misaligned is not None:
            for temporary, result in misaligned:
                move_apart(call, temporary, call.keep(result))
                (<Operand>temporary).array = result
        return True

    cdef prepare_extras(self, Call call, list scalars):
        cdef const char* value
        for message in self.warnings:
            PyErr_WarnEx(ComplexWarning, <bytes?>message.encode(), 2)
        if self.checks is not None and call.device is not None:
            refuse_checks_in_capture(call)
        for model, origin, reused in self.workspace:
            if reused is not None:
                call.keep(<Operand>call.memory.at(reused))
            elif origin is None:
                call.temporary(model)
            else:
                size = find_value(origin, call, scalars, &value)
                add_temporary_holding(call, model, value[:size])

    cdef list results(self, Call call):
        cdef list results = []
        cdef Py_ssize_t position = call.count
        for home in self.homes:
            results.append(None if home < 0 else array_at(call, position, home))
            position += home >= 0
        return results


cdef array_at(Call call, Py_ssize_t position, Py_ssize_t home):
    """For a new result. A temporary that stood in for a misaligned one names that as its array."""
    cdef Operand result = <Operand>call.memory.at(position)
    if result.array is not None:
        result = result.array
    return call.wrap(<Operand>call.memory.at(home), result)


cdef refuse_checks_in_capture(Call call):
    if call.device.is_capturing(call.stream):
        raise ValueError(
            f"stream {call.stream:#x} is capturing a CUDA graph, which cannot wait for indices to "
            'be checked: use np.take with mode="clip" or mode="wrap"'
        )


cdef check_indices(Call call, tuple check):
    position, length, axis = check
    cdef Operand found = <Operand>call.memory.at(position)
    cdef cnp.ndarray extremes = np.empty(2, found.dtype)
    cdef void* to = cnp.PyArray_DATA(extremes)
    if call.device is None:
        memcpy(to, <void*>found.data, found.count_bytes())
    else:
        call.device.transfer(found.data, <uintptr_t>to, found.count_bytes(), call.stream)
    for index in extremes.tolist():
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


cdef add_temporary_holding(Call call, Operand model, bytes value):
    cdef Device device = call.device
    cdef Operand result
    if device is None:
        memcpy(<void*>call.temporary(model).data, <char*>value, len(value))
        return
    if device.is_capturing(call.stream):
        raise ValueError(
            f"stream {call.stream:#x} is capturing a CUDA graph, which cannot hold the host value "
            f"{value!r} for items of this dtype or alignment"
        )
    # On the legacy stream, since a transfer waits for the work that is before it.
    result = call.keep(device.allocate(model, False, LEGACY_DEFAULT_STREAM))
    device.transfer(<uintptr_t><char*>value, result.data, len(value), LEGACY_DEFAULT_STREAM)
