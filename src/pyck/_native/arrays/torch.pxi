# torch tensors. DLPack's table of C functions describes one fastest, where torch has that table.
# It tells nothing of gradients or lazy signs, so attributes are read for those.

from cpython.exc cimport PyErr_Clear
from cpython.object cimport PyObject_CallObject

# torch has no one class for it: only its CUDA allocator raises torch.OutOfMemoryError.
cdef tuple OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "bad_alloc")
cdef str NO_MEMORY_OF_ITS_OWN = (
    "the tensor has no memory of its own, which this call needs: make it outside torch.func, vmap "
    "and tracing"
)
cdef tuple TRACED_CLASSES = ("FakeTensor", "FunctionalTensor")
cdef tuple GRAPH_MAKING_MODES = ("ProxyTorchDispatchMode", "FakeTensorMode")


cdef extern from "sys/mman.h":
    int madvise(void* address, size_t length, int advice)
    enum:
        MADV_HUGEPAGE

cdef uintptr_t HUGE_PAGE_BYTES = 2 << 20
cdef bint ADVISES_HUGE_PAGES = os.environ.get("NUMPY_MADVISE_HUGEPAGE") != "0"


cdef void advise_huge_pages(uintptr_t data, uintptr_t nbytes) noexcept:
    """As NumPy does for its own arrays: faults on small pages would cost more than the job."""
    cdef uintptr_t skipped = (0 - data) & (HUGE_PAGE_BYTES - 1)
    if ADVISES_HUGE_PAGES and nbytes >= 2 * HUGE_PAGE_BYTES:
        nbytes -= skipped
        madvise(<void*>(data + skipped), nbytes - nbytes % HUGE_PAGE_BYTES, MADV_HUGEPAGE)


cdef int require_storage(tensor, Operand operand) except -1:
    """A storage can be freed or shrunk under its tensors. Their strides are never negative."""
    cdef int64_t offset = call_method(tensor, "storage_offset", NULL)
    cdef int64_t needed = (offset + 1) * operand.item_bytes
    cdef int axis
    for axis in range(operand.rank):
        if operand.lengths[axis] == 0:
            return 0
        needed += (operand.lengths[axis] - 1) * operand.byte_strides[axis]
    cdef int64_t held = call_method(call_method(tensor, "untyped_storage", NULL), "nbytes", NULL)
    if held < needed:
        raise ValueError(
            f"the tensor of shape {operand.shape} has no memory for some of its items: "
            f"it needs {needed} bytes of a storage that holds {held}"
        )
    # A wrapper's storage has a size, but its address is null.
    if operand.data == <uintptr_t>(offset * operand.item_bytes):
        raise NeedsFramework(NO_MEMORY_OF_ITS_OWN)
    return 0


@cython.final
cdef class _TensorType:
    """What one of torch's dtypes is to us."""

    cdef object dtype, torch_dtype
    cdef int64_t item_bytes
    cdef bint is_complex


@cython.final
cdef class Torch(Adapter):
    cdef object torch, tensor_class, parameter_class, strided, forward_ad, increment_version
    cdef object current_device, current_stream, empty_on_cpu, empty_on_cuda
    cdef object is_tracing, dispatch_modes, function_modes, cuda
    cdef const DLPackExchange* exchange
    cdef Backend backend
    cdef dict types, torch_dtypes
    # The last type that was met, and the arguments of the last allocation: most calls repeat them.
    cdef _TensorType last_type
    cdef Operand last_like
    cdef tuple last_arguments

    def __cinit__(self, torch, cuda):
        self.torch = torch
        self.tensor_class, self.parameter_class = torch.Tensor, torch.nn.Parameter
        self.strided = torch.strided
        self.forward_ad = torch.autograd.forward_ad
        self.increment_version = torch.autograd.graph.increment_version
        self.is_tracing = torch._C._is_tracing
        self.dispatch_modes = torch._C._len_torch_dispatch_stack
        self.function_modes = torch._C._len_torch_function_stack
        self.exchange = exchange_table_of(torch.Tensor)
        # These are what torch.compile's own code calls. Each has a slower, public equivalent.
        self.current_device = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)
        self.current_stream = getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda index: torch.cuda.current_stream(index).cuda_stream,
        )
        guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
        self.empty_on_cpu = getattr(guards, "_empty_strided_cpu", None)
        self.empty_on_cuda = getattr(guards, "_empty_strided_cuda", None)
        self.cuda = cuda
        self.types = {}
        self.torch_dtypes = {}

    cpdef Operand unpack(self, array, uintptr_t stream):
        if self.is_recording():
            raise NeedsFramework(
                "torch is tracing, and its graph would leave out what this call writes: make it "
                "outside the traced code, or wrap it with torch.library.custom_op"
            )
        if not self.is_plain(array):
            raise NeedsFramework(NO_MEMORY_OF_ITS_OWN)
        cdef _TensorType item = self.type_of(array)
        self.refuse_gradients(array)
        self.refuse_lazy_signs(array, item)
        cdef Operand operand = self.memory_of(array, item)
        require_storage(array, operand)
        if operand.device is not None:
            index = <object>operand.device.index
            operand.stream = call_function(self.current_stream, <PyObject*>index, NULL)
            operand.stream = operand.stream or LEGACY_DEFAULT_STREAM
        return operand

    cpdef Operand inspect(self, array):
        cdef bint has_memory = self.is_plain(array)
        cdef _TensorType item = self.type_of(array)
        self.refuse_lazy_signs(array, item)
        if has_memory:
            try:
                return self.memory_of(array, item)
            except NeedsFramework:
                pass
        lengths, steps = tuple(array.shape), array.stride()
        if any([type(n) is not int and not n.node.expr.is_number for n in lengths]):
            raise SymbolicShape(f"the tensor's shape is {lengths}, where this call needs numbers")
        size, device = item.item_bytes, self.device_of(array)
        steps = steps if all([type(n) is int for n in steps]) else None
        lengths = [int(n) for n in lengths]
        return Operand(MADE_UP_ADDRESS, lengths, steps, size, size, item.dtype, device, 0, None)

    cpdef Operand unpack_out(self, array, uintptr_t stream):
        return self.unpack(array, stream)

    cpdef mark_written(self, array):
        call_function(self.increment_version, <PyObject*>array, NULL)

    cpdef Operand allocate(self, first, Operand like, bint fortran, uintptr_t stream):
        empty = self.empty_on_cpu
        if like.device is not None:
            if stream != like.stream:
                refuse_allocation_in_capture(like.device, stream)
            is_current = <int>call_function(self.current_device, NULL) == like.device.index
            empty = self.empty_on_cuda if is_current else None
        arguments = self.arguments_for(like, fortran)
        try:
            if empty is None:
                result = first.new_empty_strided(arguments[0], arguments[1], dtype=arguments[2])
            else:
                result = PyObject_CallObject(empty, arguments)
        except RuntimeError as error:
            if any([words in str(error) for words in OUT_OF_MEMORY]):
                raise MemoryError(f"cannot allocate {like.nbytes} bytes: {error}") from None
            raise
        data = call_method(result, "data_ptr", NULL)
        if like.device is None:
            advise_huge_pages(data, like.count_bytes())
        return like.packed(data, fortran, like.device, like.stream, result)

    cdef tuple arguments_for(self, Operand like, bint fortran):
        """The shape, strides and dtype of a new tensor."""
        cdef int64_t steps[kMaxRank]
        cdef Operand last = self.last_like
        if last is not None and not fortran and describes_same_array(last, like):
            return self.last_arguments
        pack_strides(like.lengths, like.rank, 1, fortran, steps)
        shape, strides = as_tuple(like.lengths, like.rank), as_tuple(steps, like.rank)
        arguments = shape, strides, self.torch_dtype(like.dtype)
        if not fortran:
            last = like.layout()
            self.last_like, self.last_arguments = last, arguments
        return arguments

    cpdef wrap(self, first, Operand result):
        return result.owner

    cdef Operand memory_of(self, array, _TensorType item):
        cdef Operand operand = Operand.__new__(Operand)
        cdef DLTensor tensor
        operand.dtype = item.dtype
        operand.item_bytes = item.item_bytes
        operand.owner = array
        if self.describe(array, &tensor):
            if tensor.device_type == DLPACK_CUDA:
                operand.device = self.device(tensor.device_id)
            operand.data = <uintptr_t>tensor.data + tensor.byte_offset
            if not operand.data and self.torch._is_functional_tensor(array):
                raise NeedsFramework(NO_MEMORY_OF_ITS_OWN)
            operand.lay_out(tensor.ndim, tensor.shape, tensor.strides, item.item_bytes)
            return operand
        device = self.device_of(array)
        try:
            data = array.data_ptr()
        except RuntimeError as error:
            raise NeedsFramework(NO_MEMORY_OF_ITS_OWN) from error
        if not data and self.torch._is_functional_tensor(array):
            raise NeedsFramework(NO_MEMORY_OF_ITS_OWN)
        size = item.item_bytes
        return Operand(data, array.shape, array.stride(), size, size, item.dtype, device, 0, array)

    cpdef Device device_of(self, array):
        if array.layout is not self.strided or array.is_nested:
            kind = "nested" if array.is_nested else array.layout
            raise TypeError(f"a {kind} tensor has no strided memory: make it dense first")
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"the tensor is on {array.device}, but pyck serves the CPU and CUDA")
        return self.device(array.get_device()) if array.is_cuda else None

    cdef bint describe(self, array, DLTensor* tensor) noexcept:
        """False unless the table is there, and finds strided memory on a device of ours."""
        if not self.exchange:
            return False
        if self.exchange.describe(<PyObject*>array, tensor):
            PyErr_Clear()
            return False
        return tensor.device_type in (DLPACK_CPU, DLPACK_CUDA)

    cdef Device device(self, index):
        if self.backend is None:
            self.backend = self.cuda()
        self.backend.require_enabled()
        return self.backend.device(index)

    cdef refuse_gradients(self, tensor):
        if (
            <long>getattr(self.forward_ad, "_current_level", 0) >= 0
            and self.forward_ad.unpack_dual(tensor).tangent is not None
        ):
            raise NeedsFramework(
                "the tensor has a forward-mode gradient, which this call would lose: "
                "pass tensor.detach()"
            )
        if tensor.requires_grad and self.torch.is_grad_enabled():
            raise NeedsFramework(
                "the tensor requires grad, which this call cannot record: "
                "pass tensor.detach(), or call under torch.no_grad()"
            )

    cdef refuse_lazy_signs(self, tensor, _TensorType item):
        if call_method(tensor, "is_neg", NULL) or (item.is_complex and tensor.is_conj()):
            raise ValueError(
                "the tensor is a lazy conjugate or negation of its memory: "
                "pass tensor.resolve_conj().resolve_neg()"
            )

    cpdef bint is_recording(self) except -1:
        if call_function(self.is_tracing, NULL):
            raise TypeError(
                "torch.jit is tracing, and its graph would leave out what pyck writes: "
                "use torch.export or torch.compile"
            )
        return (
            (call_function(self.dispatch_modes, NULL) and self.is_making_graph())
            or (call_function(self.function_modes, NULL) and self.is_tracing_before_dispatch())
        )

    cdef bint is_making_graph(self) except -1:
        """Whether make_fx or fake tensors are in force, unlike the modes that only observe."""
        modes = map(self.torch._C._get_dispatch_stack_at, range(self.dispatch_modes()))
        kinds = [kind for mode in modes for kind in type(mode).__mro__]
        return any([kind.__name__ in GRAPH_MAKING_MODES for kind in kinds])

    cdef bint is_tracing_before_dispatch(self) except -1:
        """As torch.export does. Its modes are on no dispatch stack."""
        key = self.torch._C.DispatchKey.PreDispatch
        return self.torch._C._dispatch_tls_is_dispatch_key_included(key)

    cdef bint is_plain(self, tensor) except -1:
        """False of the subclasses that torch traces with. It refuses the others."""
        kind = type(tensor)
        if kind is self.tensor_class or kind is self.parameter_class:
            return True
        if kind.__name__ in TRACED_CLASSES and kind.__module__.startswith("torch."):
            return False
        raise TypeError(
            f"a {kind.__name__} may mean more than its memory holds: pass a plain torch.Tensor"
        )

    cdef _TensorType type_of(self, tensor):
        dtype = tensor.dtype
        if self.last_type is not None and self.last_type.torch_dtype is dtype:
            return self.last_type
        cdef _TensorType item = self.types.get(dtype)
        if item is not None:
            self.last_type = item
            return item
        if tensor.is_quantized:
            raise TypeError(
                f"the scale of a quantized tensor ({tensor.dtype}) would be lost: "
                "pass tensor.dequantize() or tensor.int_repr()"
            )
        item = _TensorType()
        name = str(tensor.dtype).removeprefix("torch.")
        item.dtype = np.dtype(name) if hasattr(np, name) else name
        item.torch_dtype = dtype
        item.item_bytes = tensor.itemsize
        item.is_complex = tensor.dtype.is_complex
        return self.types.setdefault(tensor.dtype, item)

    cdef torch_dtype(self, dtype):
        found = self.torch_dtypes.get(dtype)
        if found is None:
            found = getattr(self.torch, str(dtype), None)
            if not isinstance(found, self.torch.dtype):
                raise TypeError(f"torch has no dtype {dtype}, so the result cannot be a tensor")
            self.torch_dtypes[dtype] = found
        return found
