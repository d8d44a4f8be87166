# Mover: permutes, copies and rearrangements from one array to another.

@cython.final
cdef class Mover:
    cdef dict adapters
    cdef object adapter_of, cpu, handle_of, move_in_order, rearrangement_for

    def __cinit__(self, *, dict adapters not None, adapter_of, cpu, handle_of, move_in_order,
                  rearrangement_for):
        self.adapters = adapters
        self.adapter_of = adapter_of
        self.cpu = cpu
        self.handle_of = handle_of
        self.move_in_order = move_in_order
        self.rearrangement_for = rearrangement_for

    def permute(self, x, axes, out, stream, /):
        return self.move(x, out, stream, True, axes, None, None, False)

    def copy(self, x, bint fortran, out, stream, /):
        return self.move(x, out, stream, False, None, None, None, fortran)

    def rearrange(self, x, pattern, dict lengths not None, out, stream, /):
        return self.move(x, out, stream, False, None, pattern, lengths, False)

    cdef Adapter adapter(self, array):
        found = self.adapters.get(type(array))
        return self.adapter_of(array) if found is None else found

    cdef move(self, x, out, stream, bint permuting, axes, pattern, dict lengths, bint fortran):
        cdef Adapter reader = self.adapter(x)
        cdef Adapter writer = reader if out is None else self.adapter(out)
        cdef bint rearranging = lengths is not None
        cdef Operand source, like, result, destination
        if reader is None or writer is None:
            return None
        cdef uintptr_t handle = 0 if stream is None else self.handle_of(stream)
        like = source = reader.unpack(x, handle)
        if source.device is not None:
            handle = handle or source.stream or LEGACY_DEFAULT_STREAM
        elif source.rank == 0 and out is not None and type(out) is not ndarray_type:
            return None  # A host scalar may fill a device's array.
        elif stream is not None:
            raise ValueError(f"stream={stream!r} was given, but the input is on the host")
        if permuting:
            source.permute(axes)
        elif rearranging:
            shape = as_tuple(source.lengths, source.rank)
            parts, axes, moved_parts, shape = call_function(
                self.rearrangement_for, <PyObject*>pattern, <PyObject*>shape, <PyObject*>lengths,
                NULL
            )
            like = source.with_shape(shape)

        if out is None:
            try:
                result = reader.allocate(x, like, fortran, handle)
            except MemoryError:
                drop_caches()
                result = reader.allocate(x, like, fortran, handle)
        else:
            result = writer.unpack_out(out, handle)
            if not same_dtype(source.dtype, result.dtype):
                return None
            like.fit(result, not (permuting or rearranging))

        destination = result
        if rearranging and like.count_bytes():
            source.split(parts)
            source.permute(axes)
            destination = result.clone()
            destination.split(moved_parts)
        if out is not None:
            writer.mark_written(out)  # First, since an interrupt leaves it partly written.
        if source.device is None:
            (<Device?>call_function(self.cpu, NULL)).move(source, destination, 0)
        elif need_ordering((source, destination), handle):
            self.move_in_order(source.device, source, destination, handle)
        else:
            source.device.move(source, destination, handle)

        return reader.wrap(x, result) if out is None else out
