# The handlers that XLA calls, and the flattening of a Program for them.

from cpython.pycapsule cimport PyCapsule_New
from libcpp.utility cimport pair


cdef extern from "pyck/_native/xla/handler.hpp" namespace "pyck::xla" nogil:
    cdef struct XlaText "pyck::xla::Text":
        const char* data
        size_t size

    cdef cppclass XlaStep "pyck::xla::Job::Step":
        shared_ptr[CppFusedPlan] plan
        vector[int32_t] arrays
        vector[ScalarValue] scalars
        int32_t extremes
        int64_t index_bytes, length, axis
        bint is_signed

    cdef cppclass XlaJob "pyck::xla::Job":
        const pyck_backend* backend
        int32_t device
        vector[XlaStep] steps
        vector[int64_t] starts
        int64_t scratch_bytes, held_bytes
        vector[pair[size_t, size_t]] large_results

    ctypedef void (*XlaPlanner "pyck::xla::Handler::Planner")(
        XlaText, int, const vector[void*]&, XlaJob&, string&
    ) noexcept nogil
    XlaPlanner xla_planner "pyck::xla::Handler::planner"
    const int32_t* xla_thread_count "pyck::xla::Handler::thread_count"
    void handle_on_cpu "pyck::xla::Handler::handle<false>"()
    void handle_on_gpu "pyck::xla::Handler::handle<true>"()
    void prepare_job "pyck::xla::Handler::prepare"(string, size_t) except +
    void forget_jobs "pyck::xla::Handler::forget_jobs"()


cdef object program_for_xla = None


def xla_handlers(program_for, /):
    global program_for_xla, xla_planner, xla_thread_count
    program_for_xla, xla_planner, xla_thread_count = program_for, plan_for_xla, &thread_count
    CACHE_CLEARERS.append(_forget_xla_jobs)
    return (
        PyCapsule_New(<void*>handle_on_cpu, NULL, NULL),
        PyCapsule_New(<void*>handle_on_gpu, NULL, NULL),
    )


def prepare_for_xla(str formula not None, size_t buffers, /):
    prepare_job(<bytes>formula.encode(), buffers)


def _forget_xla_jobs():
    forget_jobs()


cdef void plan_for_xla(XlaText formula, int on_gpu, const vector[void*]& addresses, XlaJob& job,
                       string& failure) noexcept with gil:
    try:
        places = [<uintptr_t>addresses[k] for k in range(addresses.size())]
        program, scalars = program_for_xla(
            formula.data[:formula.size].decode(), bool(on_gpu), places
        )
        fill_job(job, program, scalars, len(places))
    except BaseException as error:
        message = f"{type(error).__name__}: {error}".encode()
        failure.assign(<char*>message)


cdef int fill_job(XlaJob& job, Program program, list scalars, Py_ssize_t buffers) except -1:
    cdef Device device = program.computation.device or cpu_device
    cdef FusedPlan plan
    cdef Operand layout
    cdef XlaStep* step
    cdef const char* value
    cdef int64_t end = 0, room_of_plans = 0
    job.backend, job.device = device.backend.table, device.index
    job.held_bytes = program.held_bytes
    for k in range(program.models.size()):
        size = 0 if program.homes[k] < 0 else (<Operand>program.models.at(k)).count_bytes()
        if device is cpu_device and ADVISES_HUGE_PAGES and size >= 2 * <int64_t>HUGE_PAGE_BYTES:
            job.large_results.push_back(pair[size_t, size_t](program.guards.size() + k, size))
    for layout, origin, reused in program.workspace:
        if origin is not None:
            raise TypeError("under XLA, pyck cannot pad items of this dtype with this value")
        job.starts.push_back(end if reused is None else job.starts[reused - buffers])
        end += 0 if reused is not None else (layout.count_bytes() // 256 + 1) * 256
    job.starts.push_back(end)
    job.steps.resize(len(program.plans))
    for k, plan in enumerate(program.plans):
        step = &job.steps[k]
        step.plan, step.arrays = plan.plan, plan.arrays
        step.scalars.resize(plan.scalars.size())
        for n in range(plan.scalars.size()):
            size = find_value(<object>plan.scalars.at(n), None, scalars, &value)
            memcpy(&step.scalars[n], value, min(<size_t>size, sizeof(ScalarValue)))
        if program.checks is not None and k in program.checks:
            step.extremes, step.length, step.axis = program.checks[k]
            layout = program.workspace[step.extremes - buffers][0]
            step.index_bytes, step.is_signed = layout.item_bytes, layout.dtype.kind == "i"
        room_of_plans = max(room_of_plans, plan.plan.get().workspace_bytes())
    job.scratch_bytes = end + room_of_plans
    return 0
