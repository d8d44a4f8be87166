"""Views as destinations, CK descriptors, and outputs that overlap inputs."""

import tracemalloc

import numpy as np
import pytest

import pyck
from pyck import ck
from support.backends import Memory, assert_same_bits, fetch, place

X = np.arange(1, 13, dtype=np.int32).reshape(3, 4)


def test_writes_to_padding_are_dropped(best_backend):
    buffer = place(best_backend, np.zeros((2, 3), np.int32))
    out = pyck.view(buffer)[::-1].pad([(1, 0), (0, 1)], constant_values=9)
    assert pyck.copy(place(best_backend, X), out=out) is out
    assert_same_bits(fetch(buffer), X[:0:-1, :3])


def test_a_destination_view_casts_and_leaves_the_rest_alone(best_backend):
    buffer = place(best_backend, np.full((4, 6), -1, np.float32))
    out = pyck.view(buffer).T.reshape(-1)[::2].reshape(3, 4)
    (pyck.view(place(best_backend, X)) * 2).evaluate(out=out)
    expected = np.full(24, -1, np.float32)
    expected[::2] = 2 * X.ravel()
    assert_same_bits(fetch(buffer), expected.reshape(6, 4).T)


def test_strings_go_through_a_destination_view(best_backend):
    buffer = place(best_backend, np.array([b"---"] * 4))
    pyck.copy(place(best_backend, np.array([b"abc", b"de"])), out=pyck.view(buffer)[::-2])
    pyck.copy(np.bytes_(b"xyz"), out=pyck.view(buffer)[:1])
    assert fetch(buffer).tolist() == [b"xyz", b"de", b"---", b"abc"]


def padded_rows():
    rows = ck.make_naive_tensor_descriptor([3, 2], [4, 1])
    transforms = [ck.make_pass_through_transform(3), ck.make_pad_transform(2, 1, 1)]
    return ck.transform_tensor_descriptor(rows, transforms, [[0], [1]], [[0], [1]])


@pytest.mark.parametrize("length", [10, 16])
def test_a_buffer_is_read_and_written_through_a_descriptor(best_backend, length):
    values = np.arange(100, 100 + length, dtype=np.int32)
    buffer = place(best_backend, values.copy())
    v = pyck.view(buffer, padded_rows())
    expected = [[0, 100, 101, 0], [0, 104, 105, 0], [0, 108, 109, 0]]
    assert fetch(v.evaluate()).tolist() == expected
    pyck.copy(place(best_backend, X), out=v)
    values[[0, 1, 4, 5, 8, 9]] = X[:, 1:3].ravel()
    assert_same_bits(fetch(buffer), values)


def test_only_the_offsets_that_are_reached_must_lie_in_the_buffer():
    whole = ck.make_naive_tensor_descriptor_packed([3, 4])
    transforms = [ck.make_slice_transform(3, 0, 2), ck.make_pass_through_transform(4)]
    top = ck.transform_tensor_descriptor(whole, transforms, [[0], [1]], [[1], [0]])
    assert_same_bits(pyck.view(X.ravel()[:8], top).evaluate(), X[:2].T)
    assert_same_bits(pyck.view(X, top).evaluate(), X[:2].T)
    with pytest.raises(ValueError, match=r"0 to 7.* 7 elements"):
        pyck.view(X.ravel()[:7], top)


def test_descriptor_mistakes():
    with pytest.raises(ValueError, match="-2 to 0"):
        pyck.view(X.ravel(), ck.make_naive_tensor_descriptor([3], [-1]))
    with pytest.raises(ValueError, match="4294967299"):
        pyck.view(X.ravel(), ck.make_naive_tensor_descriptor([5, 4], [2**30, 1]))
    with pytest.raises(ValueError, match="flat"):
        pyck.view(X.T, padded_rows())
    with pytest.raises(TypeError, match=r"descriptor.*\(3, 4\)"):
        pyck.view(X.ravel(), (3, 4))
    with pytest.raises(ValueError, match="overlaps itself"):
        pyck.copy(
            X, out=pyck.view(X.ravel().copy(), ck.make_naive_tensor_descriptor([3, 4], [2, 1]))
        )


def test_transform_swizzles():
    swizzled = pyck.view(X).transform(
        [ck.make_xor_with_modulo_transform([3, 4])], [[0, 1]], [[0, 1]]
    )
    rows, columns = np.indices(X.shape)
    assert_same_bits(swizzled.evaluate(), X[rows, columns ^ rows])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ck.make_pass_through_transform(5), "length 4"),
        (lambda: ck.make_embed_transform([3], [2]), "reaches index 4"),
        (lambda: ck.make_embed_transform([2], [-1]), "reaches index -1"),
        (lambda: ck.make_slice_transform(4, 2, 6), "reaches index 5"),
        (lambda: ck.make_pad_transform(4, 1, 0, True), "reaches index -1"),
    ],
)
def test_a_transform_cannot_leave_the_view(make, message):
    with pytest.raises(ValueError, match=message):
        pyck.view(X[0]).transform([make()], [[0]], [[0]])


def test_an_overlapping_out_acts_as_if_the_input_were_read_first(best_backend):
    x = np.arange(150 * 150, dtype=np.int32).reshape(150, 150)
    array = place(best_backend, x.copy())
    v = pyck.view(array)
    (v + v.T).evaluate(out=array)
    assert_same_bits(fetch(array), x + x.T)
    pyck.copy(v[:-1], out=v[1:])
    assert_same_bits(fetch(array)[1:], (x + x.T)[:-1])


def test_two_arrays_swap_in_one_call(best_backend):
    a, b = place(best_backend, X.copy()), place(best_backend, -X)
    pyck.evaluate(pyck.view(a), pyck.view(b), out=(b, a))
    assert_same_bits(fetch(a), -X)
    assert_same_bits(fetch(b), X)


def test_a_cast_in_place_to_a_wider_type(best_backend):
    room = np.arange(4000, dtype=np.int16)
    expected = room[:2000].astype(np.float32)
    memory = Memory(best_backend, room)
    pyck.copy(memory.mirror(room[:2000]), out=memory.mirror(room.view(np.float32)))
    assert_same_bits(memory.read().view(np.float32), expected)


def test_element_for_element_needs_no_temporary():
    x = np.ones(2**20, np.float32)
    tracemalloc.start()
    (pyck.view(x) * 2).evaluate(out=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 10
    assert (x == 2).all()
