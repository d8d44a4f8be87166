# Arrays that share memory at different addresses, as two mappings of one file do.

cdef extern from "planner/file_mappings.hpp" nogil:
    """
    static bool pyck_unify_mappings(void** addresses, size_t count, size_t inputs) {
      return pyck::unify_mappings({addresses, count}, inputs);
    }
    """
    bint unify_mappings "pyck_unify_mappings"(void**, size_t, size_t) except +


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


cdef bint unify_mapped(list operands, size_t inputs, void** addresses) except -1:
    """As `unify_mappings`, but asks the system only if an output and another may be mapped.

    `addresses` are those of the operands, and stay as they are unless the answer is true.
    """
    cdef void* mapped[kMaxArrays]
    cdef size_t count = len(operands), candidates = 0, k
    for k in reversed(range(count)):
        if k < inputs and not candidates:
            return False
        mapped[k] = addresses[k] if may_be_mapped(operands[k]) else NULL
        candidates += mapped[k] != NULL
    if candidates < 2 or not unify_mappings(mapped, count, inputs):
        return False
    for k in range(count):
        addresses[k] = mapped[k] if mapped[k] else addresses[k]
    return True
