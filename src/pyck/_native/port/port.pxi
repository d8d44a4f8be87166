# What the port's fixed instances need: a launch with a packed argument, and overlap tests.

cdef extern from "planner/overlap.hpp" namespace "pyck" nogil:
    """
    static pyck::Footprint pyck_items_at(std::uintptr_t data, std::int64_t item_bytes, int rank,
                                         const std::int64_t* lengths, const std::int64_t* strides) {
      return {data, item_bytes, {lengths, lengths + rank}, strides};
    }
    """
    cdef cppclass Items "pyck::Footprint":
        pass

    Items items_at "pyck_items_at"(uintptr_t, int64_t, int, const int64_t*, const int64_t*)
    Overlap classify_items "pyck::classify_overlap"(const Items&, const Items&)
    bint items_collide "pyck::overlaps_itself"(const Items&) except +


cdef extern from "planner/target_plans.hpp" namespace "pyck::cpu" nogil:
    int32_t useful_threads(int64_t)


def run_instance(Backend library not None, int32_t instance, bytes argument not None,
                 Device device not None, uintptr_t stream, Device cpu, int64_t shared_bytes):
    cdef const char* packed = argument
    cdef pyck_queue queue
    cdef pyck_watch watch
    cdef pyck_status status
    queue.device = device.index
    queue.threads = min(thread_count, useful_threads(shared_bytes))
    queue.pool = NULL
    if cpu is not None:
        queue.pool = cpu.backend.table
    queue.stream = <void*>stream
    watch_for_signals(&queue, &watch)
    with nogil:
        status = library.table.run(instance, packed, NULL, NULL, &queue)
    library.check(status)


cdef Items items_of(Operand operand, uintptr_t address) noexcept:
    return items_at(
        address, operand.item_bytes, operand.rank, operand.lengths, operand.byte_strides
    )


def overlaps_itself(Operand operand not None):
    return operand.count_bytes() != 0 and items_collide(items_of(operand, operand.data))


def may_overlap(Operand first not None, Operand second not None, bint same_items_count=True):
    if first.count_bytes() == 0 or second.count_bytes() == 0:
        return False
    return overlap_at(first, first.data, second, second.data, same_items_count) or (
        overlap_when_mapped(first, second, same_items_count)
    )


cdef bint overlap_at(Operand first, uintptr_t first_address, Operand second,
                     uintptr_t second_address, bint same_items_count) noexcept:
    cdef Overlap overlap = classify_items(
        items_of(first, first_address), items_of(second, second_address)
    )
    return overlap == Overlap.Possible or (same_items_count and overlap == Overlap.SameItems)


cdef bint overlap_when_mapped(Operand read, Operand written, bint same_items_count) except -1:
    cdef void* addresses[2]
    addresses[0], addresses[1] = <void*>read.data, <void*>written.data
    return unify_mapped([read, written], 1, addresses) and overlap_at(
        read, <uintptr_t>addresses[0], written, <uintptr_t>addresses[1], same_items_count
    )


def layouts_key(bytes prefix not None, list groups not None):
    cdef vector[int64_t] numbers
    cdef Operand operand
    cdef int axis
    key = [prefix]
    for group in groups:
        for operand in <list?>group:
            key.append(operand.dtype)
            numbers.push_back(operand.rank)
            numbers.push_back(operand.data % max(operand.item_bytes, 1))
            for axis in range(operand.rank):
                numbers.push_back(operand.lengths[axis])
                numbers.push_back(operand.byte_strides[axis])
    key.append((<char*>numbers.data())[:numbers.size() * sizeof(int64_t)])
    return tuple(key)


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
