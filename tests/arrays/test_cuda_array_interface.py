"""`__cuda_array_interface__`, against producers made by hand."""

import weakref

import ml_dtypes
import numpy as np
import pytest

import pyck
from pyck import _ext
from support.backends import assert_same_bits
from support.basics import eventually, random_array
from support.protocols import InterfaceProducer, address_of

X = np.arange(6, dtype="f4").reshape(2, 3)


class TestConsumer:
    @pytest.mark.parametrize(
        "fields",
        [
            {},
            {"without": ("strides", "descr", "stream"), "version": 2},
            {"strides": None, "mask": None, "stream": None},
            {"strides": [12, 4], "shape": [np.int64(2), 3], "stream": 2},
        ],
    )
    def test_optional_fields(self, device_backend, fields):
        result = pyck.permute(InterfaceProducer(pyck.to_device(X), **fields))
        assert type(result) is pyck.DeviceArray
        assert_same_bits(pyck.to_numpy(result), X.T)

    def test_strides_count_bytes(self, device_backend):
        d = pyck.to_device(X)
        mirrored = InterfaceProducer(d, data=(address_of(d) + 8, False), strides=(12, -4))
        assert_same_bits(pyck.to_numpy(pyck.copy(mirrored)), X[:, ::-1])
        assert_same_bits(pyck.to_numpy(mirrored), X[:, ::-1])

    @pytest.mark.parametrize(
        ("fields", "error", "shown"),
        [
            *[
                ({"without": [key]}, ValueError, key)
                for key in ("shape", "typestr", "data", "version")
            ],
            ({"version": 4}, ValueError, "version 4"),
            ({"mask": X}, ValueError, "mask"),
            ({"stream": 0}, ValueError, "stream 0"),
            ({"stream": -1}, ValueError, "-1"),
            ({"strides": (4,)}, ValueError, "strides"),
            ({"strides": (2**70, 4)}, ValueError, "range"),
            ({"shape": (2, -3)}, ValueError, "negative"),
            ({"shape": (2**62, 3)}, ValueError, "63 bits"),
            ({"shape": (2.0, 3)}, TypeError, "float"),
            ({"shape": (1,) * 65}, ValueError, "65"),
            ({"typestr": "|O"}, TypeError, "object"),
            ({"typestr": None}, TypeError, "None"),
            ({"typestr": "|V4", "descr": [("a", "<f8")]}, ValueError, "size"),
            ({"typestr": "(2,f4"}, TypeError, r"typestr .* not '\(2,f4'"),
            ({"typestr": "|V4", "descr": [()]}, TypeError, r"descr .* not \[\(\)\]"),
            ({"typestr": "|V4", "descr": [{}]}, TypeError, r"descr .* not \[\{\}\]"),
            ({"shape": 6}, TypeError, "shape .* not 6"),
            ({"strides": (12, None)}, TypeError, r"strides .* not \(12, None\)"),
            ({"data": 256}, TypeError, "data .* not 256"),
            ({"data": (256,)}, ValueError, r"data .* not \(256,\)"),
            ({"data": (0, False)}, ValueError, "null"),
            ({"data": (-8, False)}, ValueError, "range"),
            ({"data": (X.ctypes.data, False)}, ValueError, "any CUDA device"),
        ],
    )
    def test_bad_fields_raise_on_either_side(self, device_backend, fields, error, shown):
        bad, good = InterfaceProducer(pyck.to_device(X), **fields), pyck.to_device(-X)
        with pytest.raises(error, match=shown):
            pyck.copy(bad, out=good)
        with pytest.raises(error, match=shown):
            pyck.copy(good, out=bad)
        assert_same_bits(pyck.to_numpy(good), -X)
        assert_same_bits(pyck.to_numpy(bad.owner), X)

    def test_an_empty_array_has_no_pointer(self, device_backend):
        empty = InterfaceProducer(pyck.to_device(X), shape=(0, 3), data=(0, False))
        assert pyck.permute(empty).shape == (3, 0)

    def test_read_only_data_is_an_input_but_no_out(self, device_backend):
        d = pyck.to_device(X)
        read_only = InterfaceProducer(d, data=(address_of(d), True))
        with pytest.raises(ValueError, match="read-only"):
            pyck.copy(pyck.to_device(-X), out=read_only)
        assert_same_bits(pyck.to_numpy(pyck.copy(read_only)), X)

    @pytest.mark.parametrize(
        "dtype", ["V2", ">i4", np.dtype([("a", "u1"), ("b", "f4", (2,))], align=True)], ids=str
    )
    def test_raw_swapped_and_record_items(self, device_backend, dtype):
        x = random_array((2, 3), dtype)
        result = pyck.to_numpy(pyck.permute(InterfaceProducer(pyck.to_device(x))))
        assert result.dtype == x.dtype
        assert_same_bits(result.view(f"V{x.itemsize}"), x.view(f"V{x.itemsize}").T)

    def test_the_producer_is_let_go_in_the_end(self, device_backend):
        producer = InterfaceProducer(pyck.to_device(X))
        alive = weakref.ref(producer)
        result = pyck.permute(producer)
        del producer
        assert eventually(lambda: alive() is None)
        assert_same_bits(pyck.to_numpy(result), X.T)


class TestOrdering:
    """The calls that are made; test_streams.py checks their effect on a real GPU."""

    A, B, C = 0xA000, 0xB000, 0xC000

    class Recorder:
        def __init__(self, capturing=()):
            self.calls = []
            self.is_capturing = lambda stream: stream in capturing

        def order_streams(self, earlier, later):
            self.calls.append((earlier, later))

        def record_event(self, stream, patience):
            self.calls.append("event")
            return 1

        def finish_event(self, event):
            self.calls.append("finished")

    def calls(self, source_stream, out_stream, stream, capturing=(), borrowed=False):
        recorder = self.Recorder(capturing)
        source, out = (
            _ext.Operand(0, (0,), None, 1, 1, "uint8", None, each, None)
            for each in (source_stream, out_stream)
        )
        source.borrowed = borrowed
        with _ext.StreamOrder(recorder, [source, out], stream):
            recorder.calls.append("move")
        return recorder.calls

    def test_every_operands_stream_is_waited_for_and_held_back(self):
        calls = self.calls(self.A, self.B, self.C)
        assert set(calls[:2]) == {(self.A, self.C), (self.B, self.C)}
        assert calls[2] == "move"
        assert set(calls[3:]) == {(self.C, self.A), (self.C, self.B)}

    def test_no_stream_and_the_same_stream_need_nothing(self):
        assert self.calls(_ext.NO_STREAM, self.C, self.C) == ["move"]

    def test_a_borrowed_operand_waits_for_an_event(self):
        calls = self.calls(self.C, self.C, self.C, borrowed=True)
        assert eventually(lambda: calls == ["move", "event", "finished"])

    def test_a_capture_touches_only_streams_that_capture(self):
        calls = self.calls(1, self.B, self.C, capturing={self.B, self.C}, borrowed=True)
        assert calls == [(self.B, self.C), "move", (self.C, self.B)]


class TestProducer:
    def test_fields(self, device_backend):
        fields = pyck.to_device(X).__cuda_array_interface__
        pointer, read_only = fields.pop("data")
        assert (pointer > 0, pointer % 256, read_only) == (True, 0, False)
        assert fields == {
            "shape": (2, 3),
            "typestr": "<f4",
            "descr": [("", "<f4")],
            "strides": None,
            "stream": 1,
            "version": 3,
        }

    def test_another_order_has_strides(self, device_backend):
        assert pyck.copy(pyck.to_device(X), order="F").__cuda_array_interface__["strides"] == (4, 8)

    def test_an_empty_array_has_pointer_zero(self, device_backend):
        assert address_of(pyck.to_device(np.zeros((0, 3)))) == 0

    @pytest.mark.parametrize(("name", "typestr"), [("bfloat16", "|V2"), ("float8_e5m2", "|V1")])
    def test_narrow_floats_are_labelled_as_raw_bytes(self, device_backend, name, typestr):
        x = np.zeros(2, getattr(ml_dtypes, name))
        assert pyck.to_device(x).__cuda_array_interface__["typestr"] == typestr
