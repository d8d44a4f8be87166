# Place, Job and Runner: where a fused call runs, the memory that it runs on, and its plan.

@cython.final
cdef class Place:
    cdef readonly Device device
    cdef readonly uintptr_t stream
    # On a device, the array that chose it and that array's memory.
    cdef Source source
    cdef Operand operand

    cdef settle_beside(self, Source source, uintptr_t stream):
        self.source = source
        self.operand = source.unpack(stream, False)
        self.device = self.operand.device
        self.stream = stream or self.operand.stream or LEGACY_DEFAULT_STREAM

    cdef Source home_for(self, Node node, Source first):
        """The array whose library makes a result. One of host scalars goes beside the others."""
        if first is None or first.seen.device is not self.device:
            first = node.first
        return first if first.seen.device is self.device else self.source

    cdef Operand allocate(self, Source home, node_type, bint fortran):
        cdef uintptr_t own_stream = 0 if self.device is None else self.unpack(home).stream
        like = blank_operand(node_type.shape, node_type.dtype, self.device, own_stream)
        return home.library.allocate(home.array, like, fortran, self.stream)

    cdef Operand unpack(self, Source source):
        if self.source is not None and source.array is self.source.array:
            return self.operand
        return source.unpack(0 if source.seen.device is None else self.stream, False)


@cython.final
cdef class Job:
    cdef readonly Place place
    cdef readonly list roots, outputs, chains, inputs
    cdef readonly Graph graph
    cdef readonly FusedPlan plan

    def __cinit__(self, Place place not None, list roots not None, list outputs not None,
                  list chains not None, /):
        self.place = place
        self.roots = roots
        self.outputs = outputs
        self.chains = chains
        self.graph = Graph.__new__(Graph, roots)
        self.inputs = [place.unpack(source) for source in self.graph.sources]

    cpdef launch(self):
        self.plan.run(self.inputs, self.outputs, self.graph.scalars, self.place.stream)


@cython.final
cdef class Runner:
    cdef object plans, cpu, restate, make_entry, load_kernels, run_in_order, run_via_temporaries

    def __cinit__(self, *, plans, cpu, restate, make_entry, load_kernels, run_in_order,
                  run_via_temporaries):
        self.plans = plans
        self.cpu = cpu
        self.restate = restate
        self.make_entry = make_entry
        self.load_kernels = load_kernels
        self.run_in_order = run_in_order
        self.run_via_temporaries = run_via_temporaries

    cpdef Job planned(self, Place place, list roots, list outputs, list chains):
        cdef Job job = Job.__new__(Job, place, roots, outputs, chains), restated
        cdef Device device = call_function(self.cpu, NULL) if place.device is None else place.device
        key = job.graph.key(device, job.inputs + outputs, chains)
        entry = call_method(self.plans, "pop", <PyObject*>key, <PyObject*>None, NULL)
        if entry is None:
            restated = self.restate(job)
            if restated is not None:
                job = restated
                key = job.graph.key(device, job.inputs + job.outputs, job.chains)
                entry = self.plans.pop(key, None)
        if entry is None:
            entry = self.make_entry(job, device)
        self.plans[key] = entry
        job.plan = entry[0]
        return job

    cpdef run(self, Job job, bint may_overlap):
        cdef Device device = job.place.device
        cdef Operand each
        if may_overlap:
            endangered = job.plan.outputs_needing_temporary(job.inputs, job.outputs)
            if endangered:
                return self.run_via_temporaries(job, endangered)
        if device is not None:
            if not job.plan.has_kernels:
                self.load_kernels(job.plan, device)
            operands = [each for each in job.inputs + job.outputs if each.device is device]
            if need_ordering(operands, job.place.stream):
                return self.run_in_order(device, operands, job.place.stream, (<object>job).launch)
        job.launch()
