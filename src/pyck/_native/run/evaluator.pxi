# Evaluator: the steps that every evaluation takes. What is rare or slow goes back to Python.

@cython.final
cdef class Evaluator:
    cdef object astype, fit_into, handle_of, source_of_out
    cdef Runner runner

    def __cinit__(self, *, Runner runner not None, astype, fit_into, handle_of, source_of_out):
        self.runner = runner
        self.astype = astype
        self.fit_into = fit_into
        self.handle_of = handle_of
        self.source_of_out = source_of_out

    def evaluate(self, nodes, outs, stream, dtype, broadcast, bint fortran, Source first, /):
        cdef list made = [], results = []
        cdef bint may_overlap = False
        cdef Source home
        cdef Operand output
        try:
            job = self.prepare(nodes, outs, stream, dtype, broadcast, fortran, first, made)
        except MemoryError:
            made = []
            drop_caches()
            job = self.prepare(nodes, outs, stream, dtype, broadcast, fortran, first, made)
        for home, output, is_new in made:
            if not is_new:  # First, since an interrupt leaves it partly written.
                home.library.mark_written(home.array)
                may_overlap = True
        if job is not None:
            self.runner.run(job, may_overlap)
        for home, output, is_new in made:
            results.append(home.library.wrap(home.array, output) if is_new else None)
        return results

    cdef Job prepare(self, nodes, outs, stream, dtype, broadcast, bint fortran, Source first,
                     list made):
        """Writes to no array. `made` gets each result's home, its memory and whether it is new."""
        cdef Place place = self.place_of(nodes, outs, stream)
        cdef list roots = [], outputs = [], chains = []
        cdef Node node
        cdef Source home
        cdef Operand output
        for node in nodes:
            out = outs[len(made)]
            if out is None:
                if dtype is not None or node.type.held is not node.type.dtype:
                    node = self.astype(node, node.type.dtype if dtype is None else dtype)
                home = place.home_for(node, first)
                output, chain = place.allocate(home, node.type, fortran), ()
            else:
                node, home, output, chain = self.fit_into(node, out, place, dtype, broadcast)
            made.append((home, output, out is None))
            if node.type.nbytes:
                roots.append(node)
                outputs.append(output)
                chains.append(chain)
        return self.runner.planned(place, roots, outputs, chains) if roots else None

    cpdef Place place_of(self, nodes, outs, stream):
        cdef uintptr_t handle = 0 if stream is None else self.handle_of(stream)
        cdef Source source = None
        cdef Node node
        cdef Place place = Place.__new__(Place)
        for node in nodes:
            if node.anchored:
                source = node.first if source is None else source
                require_same_device(source.seen, node.first.seen)
        if source is None:
            for out in outs:
                if out is not None:
                    source = self.source_of_out(out)
                    break
        if source is not None and source.seen.device is not None:
            place.settle_beside(source, handle)
        elif stream is not None:
            raise ValueError(f"stream={stream!r} was given, but the input is on the host")
        return place
