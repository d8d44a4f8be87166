# What the port's fixed instances need: a launch with a packed argument.

cdef struct InstanceLaunch:
    const pyck_backend* library
    int32_t instance
    const char* argument
    int32_t threads


cdef pyck_status launch_instance(void* context, pyck_queue* queue) noexcept nogil:
    cdef InstanceLaunch* launch = <InstanceLaunch*>context
    queue.threads = min(queue.threads, launch.threads)
    return launch.library.run(launch.instance, launch.argument, NULL, NULL, queue)


def run_instance(Call call not None, Backend library not None, int32_t instance,
                 bytes argument not None, bint shared, /):
    cdef InstanceLaunch launch = InstanceLaunch(library.table, instance, argument, 1)
    cdef Operand operand
    if shared:
        for operand in as_list(call.memory, call.memory.size()):
            launch.threads = max(launch.threads, useful_threads(operand.count_bytes()))
    call.mark_outs()
    call.launch(launch_instance, &launch, library, RELEASE_GIL_FROM_BYTES)


def layouts_key(prefix, list groups not None, /):
    cdef Key key = Key.__new__(Key)
    key.add_object(prefix)
    for group in groups:
        for operand in <list?>group:
            key.add_operand(<Operand?>operand)
    return key.finish()


def packed_addresses(list groups not None, size_t columns, size_t rows):
    cdef vector[uintptr_t] table
    cdef size_t row = 0, column
    cdef Operand operand
    table.resize(rows * columns)
    for group in groups:
        column = 0
        for operand in <list?>group:
            table[row * columns + column] = operand.data
            column += 1
        row += 1
    return (<char*>table.data())[:table.size() * sizeof(uintptr_t)]
