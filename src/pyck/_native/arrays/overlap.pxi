# Whether arrays share memory: at the same addresses, or at different ones, as two mappings of one
# file do.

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


cdef extern from "planner/file_mappings.hpp" nogil:
    """
    static bool pyck_unify_mappings(void** addresses, size_t count, size_t inputs) {
      return pyck::unify_mappings({addresses, count}, inputs);
    }
    """
    bint unify_mappings "pyck_unify_mappings"(void**, size_t, size_t) except +


ctypedef void* Address


cdef bint may_be_mapped(Operand operand) except -1:
    """False for a device's memory, and for what Python, NumPy or torch allocated privately."""
    if operand.device is not None:
        return False
    owner = operand.owner
    while True:
        if type(owner) is Operand:
            owner = (<Operand>owner).owner
        elif not cnp.PyArray_Check(owner):
            break
        elif cnp.PyArray_CHKFLAGS(<cnp.ndarray>owner, cnp.NPY_ARRAY_OWNDATA):
            return False
        else:
            owner = cnp.get_array_base(<cnp.ndarray>owner)
    if not hasattr(owner, "untyped_storage"):
        return type(owner.obj if type(owner) is memoryview else owner) not in (bytes, bytearray)
    storage = call_method(owner, "untyped_storage", NULL)
    if not hasattr(storage, "resizable"):  # Before torch 2.3.
        return True
    return not call_method(storage, "resizable", NULL) or call_method(storage, "is_shared", NULL)


cdef bint unify_mapped(PyObject** operands, size_t count, size_t inputs,
                       void** addresses) except -1:
    """As `unify_mappings`, but asks the system only if an output and another may be mapped.

    `addresses` are those of the operands, and stay as they are unless the answer is true. A null
    operand is private memory.
    """
    cdef Room[Address] room
    cdef void** mapped = room.reserve(count)
    cdef size_t candidates = 0, k
    for k in reversed(range(count)):
        if k < inputs and not candidates:
            return False
        mapped[k] = addresses[k] if operands[k] and may_be_mapped(<Operand>operands[k]) else NULL
        candidates += mapped[k] != NULL
    if candidates < 2 or not unify_mappings(mapped, count, inputs):
        return False
    for k in range(count):
        addresses[k] = mapped[k] if mapped[k] else addresses[k]
    return True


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
    cdef PyObject* operands[2]
    operands[0], operands[1] = <PyObject*>read, <PyObject*>written
    addresses[0], addresses[1] = <void*>read.data, <void*>written.data
    return unify_mapped(operands, 2, 1, addresses) and overlap_at(
        read, <uintptr_t>addresses[0], written, <uintptr_t>addresses[1], same_items_count
    )
