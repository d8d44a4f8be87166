# Moves: permutes, copies and rearrangements from one array to another of the same dtype.

cdef struct MoveLaunch:
    const Plan* plan
    const void* source
    void* destination


cdef pyck_status launch_move(void* context, pyck_queue* queue) noexcept nogil:
    cdef MoveLaunch* launch = <MoveLaunch*>context
    return launch.plan.run(launch.source, launch.destination, queue[0])


cdef int move_apart(Call call, Operand source, Operand destination,
                    bint may_overlap=False) except -1:
    """Returns 1, with nothing written, if they may overlap and do."""
    cdef Device device = call.target()
    cdef CopyProblem problem
    cdef shared_ptr[const Plan] plan
    cdef Overlap overlap
    if device is None:
        raise RuntimeError("the CPU's back end has not been loaded")
    if call.device is not None:
        device.backend.require_enabled()
    if destination.count_bytes() == 0:
        return 0
    state_problem(&problem, source, destination)
    device.find_plan(problem, plan)
    if may_overlap:
        overlap = classify_overlap(problem)
        if overlap == Overlap.Possible or (
            may_be_mapped(destination) and overlap_when_mapped(source, destination, False)
        ):
            return 1
        if overlap == Overlap.SameItems:
            return 0
    cdef MoveLaunch launch = MoveLaunch(plan.get(), problem.src, problem.dst)
    return call.launch(launch_move, &launch, device.backend, plan.get().bytes)


cpdef move(Call call, Operand source, Operand destination):
    if move_apart(call, source, destination, True):
        move_apart(call, call.copied(source), destination)


def move_operand(Operand source not None, Operand destination not None, uintptr_t stream, /):
    cdef Call call = new_call(None)
    call.stream = stream
    call.join(source)
    call.join(destination)
    move(call, source, destination)


cpdef Call begin_move(x, out, stream):
    cdef PyObject* reader = adapter_for(<PyObject*>x)
    cdef PyObject* writer = reader if out is None else adapter_for(<PyObject*>out)
    if not (reader and writer):
        return None
    cdef Call call = begin_move_by(x, out, stream, <Adapter>reader, <Adapter>writer)
    return None if call is None or (call.device is None and cpu_device is None) else call


cpdef Call begin_move_by(x, out, stream, Adapter reader, Adapter writer):
    if reader.runs_calls and out is None and stream is None:
        return None
    cdef Call call = new_call(stream)
    cdef Operand source, destination = None
    try:
        source = call.read(x, reader)
        if out is not None:
            destination = call.write(out, writer)
    except NeedsFramework:
        return None
    if out is not None:
        is_fill = source.device is not destination.device and not source.anchors()
        if is_fill or not same_dtype(source.dtype, destination.dtype):
            return None
    if stream is not None:
        call.require_stream_used()
    return call


def permute(x, axes, out, stream, /):
    cdef Call call = begin_move(x, out, stream)
    return None if call is None else finish_permute(call, axes)


def copy(x, bint fortran, out, stream, /):
    cdef Call call = begin_move(x, out, stream)
    return None if call is None else finish_copy(call, fortran)


cpdef finish_permute(Call call, axes):
    cdef Operand source = <Operand>call.memory.at(0)
    source.permute(axes)
    cdef Operand result = result_of(call, source, False, False)
    return finish_move(call, result, result)


cpdef finish_copy(Call call, bint fortran):
    cdef Operand result = result_of(call, <Operand>call.memory.at(0), True, fortran)
    return finish_move(call, result, result)


def finish_rearrange(Call call not None, tuple rearrangement not None, /):
    cdef Operand source = <Operand>call.memory.at(0)
    parts, axes, moved_parts, shape = rearrangement
    cdef Operand result = result_of(call, source.with_shape(shape), False, False)
    cdef Operand destination = result
    if result.count_bytes():
        source.split(parts)
        source.permute(axes)
        destination = result.clone()
        destination.split(moved_parts)
    return finish_move(call, result, destination)


cdef Operand result_of(Call call, Operand like, bint broadcast, bint fortran):
    """The call's out, or else a new array."""
    if call.count == 1:
        return call.allocate(<Operand>call.memory.at(0), like, fortran)
    like.fit(<Operand>call.memory.at(1), broadcast)
    return <Operand>call.memory.at(1)


cdef finish_move(Call call, Operand result, Operand destination):
    cdef Operand source = <Operand>call.memory.at(0)
    if not result.is_out:
        move_apart(call, source, destination)
        return call.wrap(source, result)
    call.mark_outs()
    move(call, source, destination)
    return result.array
