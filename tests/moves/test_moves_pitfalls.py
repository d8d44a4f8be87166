"""Inputs that are known to break permutes and strided copies, each with its right result."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from support.backends import (
    EMULATION,
    GUARD_BYTES,
    Layout,
    Memory,
    Move,
    assert_same_bits,
    check_move,
    fetch,
    place,
)
from support.basics import random_array


def copy_of_view(backend, array, view):
    return fetch(pyck.copy(Memory(backend, array).mirror(view)))


# Shapes and arguments


@pytest.mark.parametrize("axes", [(1, 2, 0), (-2, -1, -3), [1, -1, 0]], ids=str)
def test_axes_name_the_source_of_each_result_axis(backend, axes):
    result = fetch(pyck.permute(place(backend, np.arange(24).reshape(2, 3, 4)), axes))
    assert result.shape == (3, 4, 2)
    assert result.reshape(-1).tolist() == [i + half for i in range(12) for half in (0, 12)]


def test_axes_are_reversed_by_default(backend):
    x = random_array((2, 3, 4), "f4")
    assert_same_bits(fetch(pyck.permute(place(backend, x))), x.T)


@pytest.mark.parametrize("shape", [(1, 3, 2, 4), (1, 30, 20, 40), (1, 1, 1), (5,), ()], ids=str)
@pytest.mark.parametrize("out", [Layout(), None], ids=["out", "allocated"])
def test_every_permutation(backend, shape, out):
    for axes in itertools.permutations(range(len(shape))):
        check_move(backend, Move(shape, axes, 4, out=out))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0,), (2, 0, 2**40)], ids=str)
def test_empty_arrays_keep_their_shape(backend, shape):
    x = np.empty(shape, np.float32)
    # On a device the mirror's pointer is null.
    result = fetch(pyck.permute(Memory(backend, x).mirror(x)))
    assert (result.shape, result.dtype) == (shape[::-1], np.float32)


def test_reversing_three_axes_of_two_reverses_the_bits_of_each_index(backend):
    result = fetch(pyck.permute(place(backend, np.arange(8).reshape(2, 2, 2))))
    assert result.reshape(-1).tolist() == [0, 4, 2, 6, 1, 5, 3, 7]


def test_reversing_many_axes_of_two_reverses_the_bits_of_each_index(backend):
    half = 9 if backend.name == EMULATION else 13
    x = random_array((2,) * (2 * half), "u1")
    flipped = [int(f"{index:0{half}b}"[::-1], 2) for index in range(2**half)]
    # Reversing an index's bits reverses each half of them, and swaps the halves.
    expected = x.reshape(2**half, 2**half).take(flipped, axis=0).take(flipped, axis=1).T

    result = fetch(pyck.permute(place(backend, x)))

    assert result.shape == x.shape
    assert_same_bits(result.reshape(expected.shape), expected)


def test_sixty_four_axes(backend):
    shape = (1, 1, 2, 1, 1, 1, 3, 1) * 4 + (1,) * 31 + (5,)
    check_move(backend, Move(shape, tuple(reversed(range(64))), 2))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("shape", [(3, 5), (64, 96), (67, 99)], ids=str)
def test_nan_payloads_survive(backend, dtype, shape):
    x = random_array(shape, dtype)
    floats = x.view(x.real.dtype)
    bits = floats.view(f"u{floats.itemsize}")
    bits |= np.array(np.inf, floats.dtype).view(bits.dtype) | 1  # Quiet and signalling alike.
    assert_same_bits(fetch(pyck.permute(place(backend, x))), x.T)


@pytest.mark.parametrize(
    "dtype",
    [
        *["?", "i1", "i8", ">f4", ">i2", "g", "G", "M8[ns]", "m8[s]", "S5", "U3", "V7"],
        [("tag", "u1"), ("value", "<f4"), ("pair", ">i2", (2,))],
        ml_dtypes.bfloat16,
        ml_dtypes.float8_e4m3fn,
    ],
    ids=lambda dtype: str(np.dtype(dtype)),
)
@pytest.mark.parametrize("shape", [(2, 3), (70, 90)], ids=str)
def test_any_dtype_keeps_its_identity_and_its_bits(dtype, shape):
    x = random_array(shape, dtype)
    result = pyck.permute(x)
    assert result.dtype == x.dtype
    assert_same_bits(result.view(f"V{x.itemsize}"), x.view(f"V{x.itemsize}").T)


@pytest.mark.parametrize("move", [pyck.copy, pyck.permute])
@pytest.mark.parametrize("shape", [(), (1, 1), (7,)], ids=str)
def test_a_result_never_aliases_its_input(backend, move, shape):
    x = np.ones(shape, np.int32)
    memory = Memory(backend, x)
    result = move(memory.mirror(x))
    pyck.copy(place(backend, np.zeros(shape, np.int32)), out=memory.mirror(x))
    assert not memory.read().any()
    assert_same_bits(fetch(result), np.ones(shape, np.int32))


@pytest.mark.parametrize("order", ["C", "F"])
def test_copy_lays_its_result_out_in_the_order_asked(backend, order):
    x = random_array((30, 41, 52), "u2")
    view = x[::-1, :, 1::2]
    expected = np.array(view, order=order)

    result = pyck.copy(Memory(backend, x).mirror(view), order=order)

    interface = result.__cuda_array_interface__ if backend.is_device else result.__array_interface__
    assert (interface.get("strides") or view.copy().strides) == expected.strides
    assert_same_bits(fetch(result), expected)


# Size


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((65536, 2), (1, 0)),
        ((2**22 + 1, 2), (1, 0)),
        ((2, 2**22 + 1), (1, 0)),
        ((70000, 3, 3), (0, 2, 1)),
        ((70000, 3, 3), (2, 1, 0)),
        ((70000, 16, 16), (0, 2, 1)),
    ],
    ids=str,
)
def test_more_rows_than_a_cuda_grid_has_in_y_or_z(native_backend, shape, axes):
    check_move(native_backend, Move(shape, axes, 1))


# Strides, alignment, byte order, overlap


def test_reversed_and_cropped_inputs(backend):
    a = np.arange(6).reshape(2, 3)
    assert copy_of_view(backend, a, a[:, ::-1]).tolist() == [[2, 1, 0], [5, 4, 3]]
    assert copy_of_view(backend, a, a[:, :2]).tolist() == [[0, 1], [3, 4]]


def test_broadcast_and_windowed_inputs_which_are_read_only(backend):
    a = np.arange(3)
    assert copy_of_view(backend, a, np.broadcast_to(a, (2, 3))).tolist() == [[0, 1, 2], [0, 1, 2]]
    assert copy_of_view(backend, a, sliding_window_view(a, 2)).tolist() == [[0, 1], [1, 2]]


def test_writing_to_a_corner_changes_only_the_corner(backend):
    cube = np.zeros((5, 5, 5))
    memory = Memory(backend, cube)
    pyck.copy(place(backend, np.ones((3, 3, 3))), out=memory.mirror(cube[:3, :3, :3]))
    assert_same_bits(memory.read(), np.pad(np.ones((3, 3, 3)), (0, 2)))


def test_contiguous_input_need_not_be_aligned(backend):
    a = np.array([[1, 2, 3]], np.float16)
    assert copy_of_view(backend, a, a[:, 1:]).tolist() == [[2, 3]]


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))), ids=str)
def test_out_shifted_by_one_element(native_backend, axes):
    check_move(native_backend, Move((50, 50, 50), axes, 8, out=Layout(before=GUARD_BYTES + 8)))


def test_a_field_of_a_packed_record_is_read_and_written(backend):
    records = random_array((70, 70), [("tag", "u1"), ("value", "f4")])
    expected = records.copy()
    assert_same_bits(copy_of_view(backend, records, records["value"]), expected["value"])

    x = random_array((70, 70), "f4")
    memory = Memory(backend, records)
    pyck.permute(place(backend, x), out=memory.mirror(records["value"]))
    expected["value"] = x.T
    assert_same_bits(memory.read(), expected)


def test_big_endian_values_survive():
    assert pyck.permute(np.array([[1, 2]], ">f4")).tolist() == [[1], [2]]


@pytest.mark.parametrize("side", [2, 250, 1000])
def test_transposing_in_place_reads_the_input_first(backend, side):
    check_move(backend, Move((side, side), (1, 0), 2, shared_buffer=True, threads=2))


@pytest.mark.parametrize(
    ("source", "out", "expected"),
    [
        (np.s_[:-1], np.s_[1:], [0, 0, 1, 2, 3]),
        (np.s_[1:], np.s_[:-1], [1, 2, 3, 4, 4]),
        (np.s_[::-1], np.s_[:], [4, 3, 2, 1, 0]),
        (np.s_[:], np.s_[:], [0, 1, 2, 3, 4]),
        (np.s_[:3], np.s_[::2], [0, 1, 1, 3, 2]),
        (np.s_[1::2], np.s_[:-1:2], [1, 1, 3, 3, 4]),
    ],
    ids=["right", "left", "reversed", "onto_itself", "spread", "interleaved"],
)
def test_copying_within_one_array_reads_the_input_first(backend, source, out, expected):
    a = np.arange(5)
    memory = Memory(backend, a)
    pyck.copy(memory.mirror(a[source]), out=memory.mirror(a[out]))
    assert memory.read().tolist() == expected
