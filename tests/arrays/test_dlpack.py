"""DLPack, against producers and consumers made by hand."""

import ctypes
import gc
import sys

import ml_dtypes
import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits
from support.basics import eventually, random_array, run_python
from support.protocols import (
    COPIED,
    CPU,
    CUDA,
    FLOAT32,
    MANAGED,
    PINNED_HOST,
    READ_ONLY,
    DLPackOnly,
    DLPackProducer,
    InterfaceProducer,
    address_of,
    capsule_name,
    look_inside,
    rename_capsule,
)

ITEM_TYPES = {
    "int8": (0, 8, 1),
    "uint64": (1, 64, 1),
    "float16": (2, 16, 1),
    "bfloat16": (4, 16, 1),
    "complex64": (5, 64, 1),
    "complex128": (5, 128, 1),
    "bool": (6, 8, 1),
    "float8_e4m3": (8, 8, 1),
    "float8_e4m3fn": (10, 8, 1),
    "float8_e4m3fnuz": (11, 8, 1),
    "float8_e5m2": (12, 8, 1),
    "float8_e5m2fnuz": (13, 8, 1),
}


def floats(count=6):
    return np.arange(count, dtype="f4")


class TestConsumer:
    @pytest.mark.parametrize(
        ("version", "used"),
        [
            (None, b"used_dltensor"),
            ((1, 0), b"used_dltensor_versioned"),
            ((1, 99), b"used_dltensor_versioned"),
        ],
    )
    def test_either_capsule_is_renamed_and_deleted_once(self, version, used):
        producer = DLPackProducer(floats(), (2, 3), version=version)
        result = pyck.permute(producer)
        assert type(result) is np.ndarray
        assert result.tolist() == [[0, 3], [1, 4], [2, 5]]
        assert (capsule_name(producer.capsule), producer.deletions) == (used, 1)

    @pytest.mark.parametrize("kind", [CPU, PINNED_HOST])
    def test_the_device_is_asked_first_and_the_host_gets_no_stream(self, kind):
        producer = DLPackProducer(floats(), (6,), device=(kind, 0))
        assert_same_bits(pyck.copy(producer), floats())
        assert producer.calls == ["device", {"stream": None, "max_version": (1, 1)}]

    def test_an_unsupported_device_is_never_asked_for_its_data(self):
        producer = DLPackProducer(floats(), (6,), device=(10, 0))
        with pytest.raises(BufferError, match=r"type 10.*does not support AMD GPUs"):
            pyck.copy(producer)
        assert producer.calls == ["device"]

    def test_a_producer_without_max_version_is_asked_again(self):
        class Old(DLPackProducer):
            def __dlpack__(self, stream=None):
                return super().__dlpack__(stream=stream)

        assert_same_bits(pyck.copy(Old(floats(), (6,), version=None)), floats())

    @pytest.mark.parametrize("version", [None, (1, 1)])
    def test_the_deleter_may_be_null(self, version):
        producer = DLPackProducer(floats(), (6,), version=version, has_deleter=False)
        assert_same_bits(pyck.copy(producer), floats())

    def test_another_major_version_is_deleted_unread(self):
        producer = DLPackProducer(floats(), (6,), version=(2, 0))
        producer.managed.tensor.shape = ctypes.cast(8, ctypes.POINTER(ctypes.c_int64))
        with pytest.raises(BufferError, match=r"2\.0"):
            pyck.copy(producer)
        assert producer.deletions == 1

    @pytest.mark.parametrize(
        ("shape", "fields", "error"),
        [
            ((6,), {"item_type": (2, 32, 4)}, BufferError),
            ((6,), {"item_type": (2, 24, 1)}, BufferError),
            ((6,), {"item_type": (6, 1, 1)}, BufferError),
            ((6,), {"item_type": (17, 4, 1), "flags": 4}, BufferError),
            ((6,), {"item_type": (99, 32, 1), "version": (1, 99)}, BufferError),
            ((-1,), {}, ValueError),
            ((2**62, 4), {}, ValueError),
            ((6,), {"strides": (2**62,)}, ValueError),
            ((1,) * 65, {}, ValueError),
            ((5,), {}, ValueError),
        ],
    )
    def test_errors_delete_the_tensor_once_and_leave_out_alone(self, shape, fields, error):
        producer, out = DLPackProducer(floats(), shape, **fields), np.zeros(6, "f4")
        with pytest.raises(error):
            pyck.copy(producer, out=out)
        gc.collect()
        assert (producer.deletions, out.any()) == (1, False)

    def test_a_null_pointer_serves_only_an_empty_array(self):
        empty, full = DLPackProducer(floats(), (0, 3)), DLPackProducer(floats(), (2, 3))
        empty.managed.tensor.data = full.managed.tensor.data = None
        assert pyck.permute(empty).shape == (3, 0)
        with pytest.raises(ValueError, match="null"):
            pyck.permute(full)

    def test_what_is_no_fresh_capsule_raises(self):
        producer = DLPackProducer(floats(), (6,))
        pyck.copy(producer)
        for returned in (producer.capsule, None):
            producer.__dlpack__ = lambda returned=returned, **_: returned
            with pytest.raises(BufferError, match="capsule"):
                pyck.copy(producer)
        assert producer.deletions == 1

    def test_a_capsule_from_another_device_than_announced_raises(self, device_backend):
        producer = DLPackProducer(floats(), (6,), device=(CUDA, 0))
        producer.device = (CPU, 0)
        with pytest.raises(BufferError, match="disagrees"):
            pyck.copy(producer)

    def test_byte_offset_and_strides_in_items(self):
        assert pyck.copy(DLPackProducer(floats(4), (2,), byte_offset=8)).tolist() == [2, 3]
        backwards = DLPackProducer(floats(), (2, 2), strides=(-3, 2), byte_offset=12)
        assert pyck.copy(backwards).tolist() == [[3, 5], [0, 2]]
        assert pyck.copy(DLPackProducer(floats(), (), byte_offset=4)).tolist() == 1

    def test_a_producer_can_be_out(self):
        out = DLPackProducer(np.zeros(6, "f4"), (3,), strides=(2,))
        assert pyck.copy(np.ones(3, "f4"), out=out) is out
        assert (out.owner.tolist(), out.deletions) == ([1, 0, 1, 0, 1, 0], 1)

    @pytest.mark.parametrize(("flags", "why"), [(READ_ONLY, "read-only"), (COPIED, "copy")])
    def test_read_only_and_copied_data_is_an_input_but_no_out(self, flags, why):
        producer = DLPackProducer(floats(), (6,), flags=flags)
        assert_same_bits(pyck.copy(producer), floats())
        with pytest.raises(ValueError, match=why):
            pyck.copy(np.ones(6, "f4"), out=producer)
        assert_same_bits(producer.owner, floats())

    @pytest.mark.parametrize("name", ITEM_TYPES)
    def test_type_codes(self, name):
        x = random_array((2, 3), getattr(ml_dtypes, name, name))
        assert_same_bits(pyck.permute(DLPackProducer(x, (2, 3), item_type=ITEM_TYPES[name])), x.T)

    def test_numpy_itself_as_the_producer(self):
        x = random_array((4, 6), "i2")[::-1, ::2]
        assert_same_bits(pyck.permute(DLPackOnly(x)), x.T)

    def test_bfloat16_which_numpy_cannot_export_still_moves(self):
        x = random_array((2, 3), ml_dtypes.bfloat16)
        assert_same_bits(pyck.permute(x), x.T)

    @pytest.mark.parametrize("kind", [CUDA, MANAGED])
    @pytest.mark.parametrize(("stream", "passed"), [(None, 1), (0, 1), (1, 1), (2, 2)])
    def test_a_device_producer_is_told_the_stream(self, device_backend, kind, stream, passed):
        x = DLPackProducer(pyck.to_device(floats()), (2, 3), device=(kind, 0))
        out = DLPackProducer(pyck.to_device(floats()), (3, 2))
        pyck.to_numpy(out.owner)  # These producers order nothing, so wait for the allocations.
        pyck.permute(x, out=out, stream=stream)
        assert x.calls[1]["stream"] == out.calls[1]["stream"] == passed
        assert eventually(lambda: x.deletions == out.deletions == 1)
        assert pyck.to_numpy(out.owner).tolist() == [0, 3, 1, 4, 2, 5]

    @pytest.mark.parametrize("stream", [None, 2])
    def test_a_device_producer_that_takes_no_stream(self, device_backend, stream):
        class Streamless(DLPackProducer):
            def __dlpack__(self, stream=None, **others):
                if stream is not None:
                    raise RuntimeError("a stream is not supported")
                return super().__dlpack__(**others)

        for call in (pyck.permute, lambda x, stream: pyck.view(x).T.evaluate(stream=stream)):
            result = call(Streamless(pyck.to_device(floats()), (2, 3)), stream=stream)
            assert_same_bits(pyck.to_numpy(result), floats().reshape(2, 3).T)

    def test_an_unknown_device_producer_gets_a_device_array(self, device_backend):
        result = pyck.copy(DLPackProducer(pyck.to_device(floats(4)), (2,), byte_offset=8))
        assert type(result) is pyck.DeviceArray
        assert pyck.to_numpy(result).tolist() == [2, 3]

    def test_dlpack_is_preferred_until_it_cannot_describe_the_array(self, device_backend):
        for dtype, typestr in (("f4", "|V4"), ("S4", "|S4")):
            d = pyck.to_device(np.zeros(3, dtype))
            both = DLPackOnly(d)
            both.__dict__.update(vars(InterfaceProducer(d, typestr=typestr)))
            assert pyck.copy(both).dtype == dtype


class TestProducer:
    @pytest.mark.parametrize(
        ("max_version", "name"),
        [
            (None, b"dltensor"),
            ((0, 8), b"dltensor"),
            ((1, 0), b"dltensor_versioned"),
            ((7, 0), b"dltensor_versioned"),
        ],
    )
    def test_the_capsule_kind_and_fields(self, device_backend, max_version, name):
        d = pyck.copy(pyck.to_device(floats().reshape(2, 3)), order="F")
        capsule = d.__dlpack__(max_version=max_version)
        tensor = look_inside(capsule).tensor
        assert capsule_name(capsule) == name
        assert d.__dlpack_device__() == tuple(tensor.device) == (CUDA, 0)
        assert (tensor.data, tensor.byte_offset, tensor.ndim) == (address_of(d), 0, 2)
        assert (tensor.shape[:2], tensor.strides[:2]) == ([2, 3], [1, 2])
        assert (tensor.code, tensor.bits, tensor.lanes) == FLOAT32

    @pytest.mark.parametrize("copy", [None, False, True])
    def test_it_copies_only_when_asked_and_says_so(self, device_backend, copy):
        d = pyck.to_device(floats())
        capsule = d.__dlpack__(max_version=(1, 0), dl_device=(CUDA, 0), copy=copy)
        managed = look_inside(capsule)
        assert (managed.version[0], managed.flags) == (1, COPIED if copy else 0)
        assert (managed.tensor.data != address_of(d)) == bool(copy)
        assert managed.tensor.strides[0] == 1
        exported = InterfaceProducer(d, data=(managed.tensor.data, False))
        assert_same_bits(pyck.to_numpy(exported), floats())

    def test_export_to_the_cpu(self, device_backend):
        d = pyck.permute(pyck.to_device(floats().reshape(2, 3)))
        capsule = d.__dlpack__(max_version=(1, 0), dl_device=(CPU, 0))
        managed = look_inside(capsule)
        assert (managed.flags, tuple(managed.tensor.device)) == (COPIED, (CPU, 0))
        assert (ctypes.c_float * 6).from_address(managed.tensor.data)[:] == [0, 3, 1, 4, 2, 5]

    @pytest.mark.parametrize(
        ("arguments", "error"),
        [
            ({"dl_device": (CPU, 0), "copy": False}, BufferError),
            ({"dl_device": (CPU, 0), "stream": 1}, ValueError),
            ({"dl_device": (CUDA, 99)}, BufferError),
            ({"dl_device": (10, 0)}, BufferError),
            ({"stream": 0}, ValueError),
            ({"stream": -2}, ValueError),
        ],
    )
    def test_unusable_requests_raise(self, device_backend, arguments, error):
        with pytest.raises(error):
            pyck.to_device(floats()).__dlpack__(**arguments)

    @pytest.mark.parametrize("stream", [None, -1, 1, 2])
    def test_the_special_streams(self, device_backend, stream):
        assert capsule_name(pyck.to_device(floats()).__dlpack__(stream=stream)) == b"dltensor"

    @pytest.mark.parametrize("dtype", [">f4", "S4", "M8[s]", "V0", [("a", "f4")]], ids=str)
    def test_dtypes_that_dlpack_lacks_raise(self, device_backend, dtype):
        with pytest.raises(BufferError, match="no type"):
            pyck.to_device(np.zeros(2, dtype)).__dlpack__()

    @pytest.mark.parametrize("name", ITEM_TYPES)
    def test_type_codes(self, device_backend, name):
        capsule = pyck.to_device(np.zeros(2, getattr(ml_dtypes, name, name))).__dlpack__()
        tensor = look_inside(capsule).tensor
        assert (tensor.code, tensor.bits, tensor.lanes) == ITEM_TYPES[name]

    def test_an_empty_array_has_a_null_pointer(self, device_backend):
        capsule = pyck.to_device(np.zeros((0, 3))).__dlpack__()
        assert look_inside(capsule).tensor.data is None

    @pytest.mark.parametrize(
        ("max_version", "used"), [(None, b"used_dltensor"), ((1, 0), b"used_dltensor_versioned")]
    )
    def test_whoever_holds_the_tensor_last_deletes_it(self, device_backend, max_version, used):
        d = pyck.to_device(floats())
        unshared = sys.getrefcount(d._operand)
        d.__dlpack__(max_version=max_version)
        after_unconsumed = sys.getrefcount(d._operand)

        capsule = d.__dlpack__(max_version=max_version)
        managed = look_inside(capsule)
        rename_capsule(capsule, used)
        del capsule
        while_consumed = sys.getrefcount(d._operand)
        managed.deleter(ctypes.addressof(managed))  # ctypes calls it without the GIL.
        deleted = sys.getrefcount(d._operand)

        assert (after_unconsumed, while_consumed, deleted) == (unshared, unshared + 1, unshared)

    def test_the_deleter_is_safe_after_the_interpreter_has_shut_down(self, device_backend):
        code = f"""
            import ctypes
            with pyck._runtime.loader.using({device_backend.name!r}):
                capsule = pyck.to_device([1]).__dlpack__(max_version=(1, 0))
            api, held = ctypes.pythonapi, ctypes.py_object(capsule)
            api.PyCapsule_GetPointer.restype = ctypes.c_void_p
            managed = api.PyCapsule_GetPointer(held, b"dltensor_versioned")
            api.PyCapsule_SetName(held, None)
            deleter = ctypes.c_void_p.from_address(managed + 16)
            at_exit = ctypes.CDLL(None)["__cxa_atexit"]
            print(at_exit(deleter, ctypes.c_void_p(managed), None))
        """
        assert run_python(code) == "0"
