"""What the verbs accept, and that they refuse the rest before writing anything."""

import pickle
import re

import numpy as np
import pytest
from numpy.exceptions import AxisError

import pyck
from pyck._arrays import transfer
from pyck._runtime import loader
from support.backends import EMULATION, assert_same_bits
from support.basics import needs_emulation, random_array

DTYPES = [
    "?",
    ">f4",
    "c16",
    "longdouble",
    "M8[ms]",
    "m8[D]",
    "S3",
    "U5",
    "V7",
    "V0",
    "S0",
    [("a", "u1"), ("b", ">f4"), ("c", "i2", (3,))],
]


class Subclass(np.ndarray):
    pass


@pytest.fixture(params=["ndarray", "subclass", pytest.param("device", marks=needs_emulation)])
def place(request):
    """Each way into the library: the fast path, the general one, and a device."""
    if request.param == "ndarray":
        yield np.array
    elif request.param == "subclass":
        yield lambda array: np.array(array).view(Subclass)
    else:
        with loader.using(EMULATION):
            yield pyck.to_device


@pytest.mark.parametrize(
    "axes", [(1, 2, 0), [1, -1, 0], np.array([1, 2, 0]), (np.int8(1), 2, -3), range(3), None]
)
def test_axes_are_read_as_numpy_reads_them(place, axes):
    x = random_array((2, 3, 4), "u2")
    assert_same_bits(pyck.to_numpy(pyck.permute(place(x), axes)), np.transpose(x, axes))


def test_one_axis_may_be_a_bare_integer():
    assert pyck.permute(np.arange(3), 0).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("axes", "error", "shown"),
    [
        ((0, 1), ValueError, "(2, 2, 2)"),
        ((0, 1, 2, 3), ValueError, "(0, 1, 2, 3)"),
        ((), ValueError, "(2, 2, 2)"),
        ((0, 1, -2), ValueError, "repeat axis 1"),
        ((0, 1, 3), AxisError, "axis 3"),
        ((0, 1, -4), AxisError, "axis -4"),
        ((0, 1, 2**70), AxisError, str(2**70)),
        ((0, 1, 2.0), TypeError, "2.0"),
        ((False, True, 2), TypeError, "False"),
        ((0, 1, None), TypeError, "None"),
        ("012", TypeError, "012"),
        ({2, 1, 0}, TypeError, "sequence"),
    ],
)
def test_bad_axes_raise_with_out_untouched(place, axes, error, shown):
    poison = random_array((2, 2, 2), "u2", seed=1)
    out = place(poison)
    with pytest.raises(error, match=re.escape(shown)):
        pyck.permute(place(random_array((2, 2, 2), "u2")), axes, out=out)
    assert_same_bits(pyck.to_numpy(out), poison)


@pytest.mark.parametrize(
    ("verb", "shape", "dtype", "error", "shown"),
    [
        (pyck.permute, (2, 3), "f4", ValueError, r"\(3, 2\).*\(2, 3\)"),
        (pyck.permute, (1, 3, 2), "f4", ValueError, r"\(1, 3, 2\)"),
        (pyck.permute, (3, 2), "V4", TypeError, "float32.*V4"),
        (pyck.permute, (2, 3), "i4", ValueError, r"\(3, 2\).*\(2, 3\)"),
        (pyck.copy, (3, 2), "f4", ValueError, r"\(2, 3\).*\(3, 2\)"),
        (pyck.copy, (3,), "f4", ValueError, "broadcast"),
        (pyck.copy, (0, 3), "f4", ValueError, "broadcast"),
        (pyck.copy, (2, 3), "M8[s]", TypeError, "datetime64"),
    ],
)
def test_a_mismatched_out_raises_untouched(place, verb, shape, dtype, error, shown):
    poison = random_array(shape, dtype, seed=1)
    out = place(poison)
    with pytest.raises(error, match=shown):
        verb(place(random_array((2, 3), "f4")), out=out)
    assert_same_bits(pyck.to_numpy(out), poison)


@pytest.mark.parametrize(
    ("source", "target"),
    [((), (2, 3)), ((3,), (2, 3)), ((2, 1), (4, 2, 3)), ((1, 1, 3), (3,)), ((1,), (0,))],
)
def test_copy_broadcasts_as_copyto_does(place, source, target):
    x, expected = random_array(source, "u4"), random_array(target, "u4", seed=1)
    out = place(expected)
    np.copyto(expected, x)
    assert pyck.copy(place(x), out=out) is out
    assert_same_bits(pyck.to_numpy(out), expected)


@pytest.mark.parametrize("order", ["C", "F"])
def test_copy_lays_its_result_out_in_the_order_asked(place, order):
    x = random_array((2, 3, 4), "u2")
    result = pyck.copy(place(x), order=order)
    assert result.strides == np.array(x, order=order).strides
    assert_same_bits(pyck.to_numpy(result), x)


@pytest.mark.parametrize("order", ["K", "c", None, 0])
def test_other_orders_raise(order):
    with pytest.raises(ValueError, match=repr(order)):
        pyck.copy(np.zeros(3), order=order)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_any_fixed_size_dtype_moves(dtype):
    x = random_array((3, 5), dtype)
    assert_same_bits(pyck.permute(x), x.T)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_any_fixed_size_dtype_moves_on_a_device(device_backend, dtype):
    x = random_array((3, 5), dtype)
    assert_same_bits(pyck.to_numpy(pyck.permute(pyck.to_device(x))), x.T)


@pytest.mark.parametrize("dtype", [object, [("a", "i4"), ("b", "O")], np.dtypes.StringDType()])
@pytest.mark.parametrize("verb", [pyck.permute, pyck.copy, pyck.to_numpy, pyck.to_device])
def test_items_that_hold_references_raise(verb, dtype):
    with pytest.raises(TypeError, match="references"):
        verb(np.zeros((2, 2), dtype))


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    "over",
    [
        lambda raw, dtype: raw.view(dtype),
        lambda raw, dtype: raw.view(dtype).copy(),
        lambda raw, dtype: np.frombuffer(raw.data, dtype),
        lambda raw, dtype: raw.view([("inner", dtype)]).copy()["inner"],
    ],
)
@pytest.mark.parametrize(
    "dress", [np.asarray, lambda a: a.view(np.recarray)[:], np.lib.stride_tricks.as_strided]
)
def test_an_out_that_hides_other_fields_raises(aligned, over, dress):
    dtype = np.dtype([("a", "u1"), ("b", "u1"), ("c", "u2")], align=aligned)
    records = over(random_array((16,), "u1"), dtype)
    before, out = records.copy(), dress(records[["a", "c"]])
    for source in (np.zeros(4, out.dtype), pyck.view(np.zeros(4, out.dtype))):
        with pytest.raises(ValueError, match="other fields"):
            pyck.copy(source, out=out)
    assert_same_bits(records, before)


FULL = np.dtype([("a", "u1"), ("b", "u1"), ("c", "u2")])
FEW = FULL[["a", "c"]]


@pytest.mark.parametrize(
    "dtype",
    [
        [("inner", FULL), ("sibling", FEW)],
        [("inner", FULL, (3,)), ("sibling", FEW)],
        {"names": ["inner", "union"], "formats": [FEW, "u1"], "offsets": [0, 1]},
        {"names": ["union", "inner"], "formats": ["u8", FEW], "offsets": [0, 4]},
    ],
)
def test_gaps_that_hold_data_raise_though_a_field_has_that_dtype(dtype):
    records = np.ones(4, dtype)
    before, out = records.tobytes(), records["inner"][["a", "c"]]
    with pytest.raises(ValueError, match="other fields"):
        pyck.copy(np.zeros(out.shape, out.dtype), out=out)
    assert records.tobytes() == before


def test_gaps_that_are_known_to_be_padding_move_with_their_items():
    padded = np.dtype([("a", "u1"), ("c", "u4")], align=True)
    x, outer = random_array((4,), padded), np.zeros(4, [("inner", padded), ("other", "u1")])
    for out in (np.zeros(8, padded)[::2], np.frombuffer(bytearray(32), padded), outer["inner"]):
        pyck.copy(x, out=out)
        assert_same_bits(out.view("V8"), x.view("V8"))
    assert not outer["other"].any()


@pytest.mark.parametrize(("number", "dtype"), [(300, "u1"), (-1, "u1"), (2**63, "i8")])
def test_a_python_integer_is_not_wrapped(number, dtype):
    out = np.zeros(3, dtype)
    for options in ({"out": out}, {"out": pyck.view(out)}, {"dtype": dtype}):
        with pytest.raises(OverflowError):
            pyck.copy(number, **options)
    assert not out.any()
    assert pyck.copy(127, out=out).tolist() == [127] * 3


@pytest.mark.parametrize("x", [[[1, 2], [3, 4]], 2.5, np.float16(3), range(3), bytearray(b"ab")])
def test_what_asarray_accepts_gives_an_ndarray(x):
    result = pyck.permute(x)
    assert type(result) is np.ndarray
    assert_same_bits(result, np.asarray(x).T)


def test_a_result_never_aliases_its_input():
    x = np.arange(4)
    for result in (pyck.permute(x), pyck.copy(x), pyck.to_numpy(x)):
        assert result.flags.owndata
        assert not np.shares_memory(result, x)


def test_memmaps_serve_on_both_sides(tmp_path):
    x = random_array((5, 7), "f4")
    np.save(tmp_path / "x.npy", x)
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", x.dtype, (7, 5))
    assert pyck.permute(np.load(tmp_path / "x.npy", mmap_mode="r"), out=out) is out
    out.flush()
    assert_same_bits(np.load(tmp_path / "out.npy"), x.T)


def test_subclasses_that_carry_meaning_raise():
    class WithUnits(np.ndarray):
        __array_ufunc__ = None

    for array in (np.ma.masked_array([1, 2], [True, False]), np.arange(2).view(WithUnits)):
        with pytest.raises(TypeError, match="would be lost"):
            pyck.copy(array)
        with pytest.raises(TypeError, match="would be lost"):
            pyck.copy(np.array([7, 7]), out=array)
        assert 7 not in np.asarray(array)


def test_an_out_that_cannot_be_written_raises():
    out = np.zeros(3)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        pyck.copy(np.ones(3), out=out)
    assert not out.any()
    with pytest.raises(TypeError, match="list"):
        pyck.copy(np.ones(3), out=[0.0, 0.0, 0.0])


def test_a_result_too_large_is_a_memory_error():
    with pytest.raises(MemoryError):
        pyck.permute(np.broadcast_to(np.uint8(1), (2**30, 2**30)))


def test_a_result_too_large_for_a_device_is_a_memory_error(device_backend):
    with pytest.raises(MemoryError, match=str(2**50)):
        pyck.to_device(np.broadcast_to(np.uint8(1), (2**25, 2**25)))
    assert pyck.to_numpy(pyck.copy(pyck.to_device([1, 2]))).tolist() == [1, 2]


def test_host_arrays_take_no_stream():
    with pytest.raises(ValueError, match="host"):
        pyck.permute(np.zeros(3), stream=0)


@pytest.mark.parametrize(
    ("stream", "error"),
    [(-1, ValueError), (3, ValueError), (2**64, ValueError), (True, TypeError), ("1", TypeError)],
)
def test_what_cannot_be_a_stream_raises(device_backend, stream, error):
    with pytest.raises(error, match=str(stream)):
        pyck.copy(pyck.to_device([1]), stream=stream)


def test_the_default_streams_are_accepted_in_every_form(device_backend):
    class Protocol:
        def __cuda_stream__(self):
            return (0, 2)

    x = random_array((3, 5), "u4")
    for stream in (0, 1, 2, np.uint64(2), Protocol()):
        assert_same_bits(pyck.to_numpy(pyck.permute(pyck.to_device(x), stream=stream)), x.T)


def test_data_never_changes_device_implicitly(device_backend):
    host, on_device = np.zeros(3), pyck.to_device(np.ones(3))
    with pytest.raises(ValueError, match="out is on the host"):
        pyck.copy(on_device, out=host)
    with pytest.raises(ValueError, match="input is on the host"):
        pyck.copy(host, out=on_device)
    with pytest.raises(TypeError, match="to_numpy"):
        np.asarray(on_device)
    assert (host.tolist(), pyck.to_numpy(on_device).tolist()) == ([0, 0, 0], [1, 1, 1])


@pytest.mark.parametrize(
    ("number", "error"), [(-1, ValueError), (99, ValueError), ("0", TypeError)]
)
def test_a_device_that_does_not_exist_raises(device_backend, number, error):
    with pytest.raises(error):
        pyck.to_device([1], number)


def test_a_device_array_describes_itself(device_backend):
    d = pyck.to_device(np.zeros((2, 3), "f2"))
    assert (d.shape, d.strides, d.dtype, d.device) == ((2, 3), (6, 2), np.float16, 0)
    assert (d.ndim, d.size, d.nbytes) == (2, 6, 12)
    assert repr(d) == "DeviceArray(shape=(2, 3), dtype=float16, device=0)"
    with pytest.raises(TypeError, match="to_device"):
        pyck.DeviceArray()
    with pytest.raises(TypeError, match="to_numpy"):
        pickle.dumps(d)


def test_to_device_copies_a_device_array(device_backend):
    first = pyck.to_device([1, 2])
    second = pyck.to_device(first)
    pyck.copy(pyck.to_device(0), out=first)
    assert pyck.to_numpy(second).tolist() == [1, 2]


@pytest.mark.parametrize("slab_bytes", [1, 50, 200, 10_000])
def test_strided_arrays_cross_the_bus_in_slabs(device_backend, monkeypatch, slab_bytes):
    monkeypatch.setattr(transfer, "SLAB_BYTES", slab_bytes)
    x = random_array((1, 7, 3, 10), "u4")[:, ::-1, :, ::2]
    assert_same_bits(pyck.to_numpy(pyck.copy(pyck.to_device(x), order="F")), x)
