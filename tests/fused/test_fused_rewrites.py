"""Where the planner cuts, flattens or materialises, the fast way gives NumPy's bytes."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from support.backends import EMULATION, Layout, as_emulated, assert_same_bits, fetch
from support.basics import random_array
from support.typed_arrays import Guarded


def put(backend, x):
    return pyck.to_device(x) if backend.is_device else x


def frames(mode):
    return lambda x: sliding_window_view(np.pad(x, [(0, 0), (20, 20)], mode), 40, 1)[:, ::13]


def untiled(part):
    return lambda x: np.transpose(x, (0, 2, 1, 3)).reshape(9 * 7, 11 * 12)[part]


def shifted_tiles(x):
    rolled = np.pad(x, [(3, 0), (3, 0), (0, 0)], "wrap")[:-3, :-3]
    return np.transpose(rolled.reshape(9, 7, 9, 7, 5), (0, 2, 1, 3, 4))


MOVES = {
    **{f"frames, {mode}": ((3, 2001), frames(mode)) for mode in ("reflect", "edge", "wrap")},
    "frames, backwards": ((3, 2001), lambda x: frames("reflect")(x)[:, ::-1, ::-1]),
    "shifted tiles": ((63, 63, 5), shifted_tiles),
    "untiled, cut at the end": ((9, 11, 7, 12), untiled(np.s_[:-3, :-5])),
    "untiled, cut at the start": ((9, 11, 7, 12), untiled(np.s_[2:, 7:])),
    "untiled, stepped": ((9, 11, 7, 12), untiled(np.s_[::-1, 1:-8:2])),
    "misfitting reshape": ((67, 45), lambda x: x.T.reshape(67, 45)),
    "misfitting reshape of three axes": ((21, 10, 13), lambda x: x.T.reshape(7, 15, 26)),
}


@pytest.mark.parametrize("name", MOVES)
def test_a_move_runs_without_computed_offsets(best_backend, name):
    shape, move = MOVES[name]
    x = random_array(shape, "u4")
    view = move(pyck.view(put(best_backend, x)))
    assert_same_bits(fetch(view.evaluate()), move(x))
    assert "is read at computed offsets" not in pyck.explain(view)
    assert_same_bits(fetch((view * 3 + 1).evaluate()), move(x) * 3 + 1)


@pytest.mark.parametrize("name", [name for name in MOVES if name[0] in "um"])
def test_the_same_move_as_a_destination(best_backend, name):
    shape, move = MOVES[name]
    places = move(np.arange(np.prod(shape)).reshape(shape))
    values, expected = random_array(places.shape, "u4"), random_array(shape, "u4", 1)
    out = put(best_backend, expected.copy())
    expected.reshape(-1)[places] = values
    pyck.copy(put(best_backend, values), out=move(pyck.view(out)))
    assert_same_bits(fetch(out), expected)


def test_a_destination_whose_repeats_are_undone_takes_a_source_that_is_cut(best_backend):
    x, out = random_array((3, 2001), "u4"), put(best_backend, np.zeros((3, 154, 40), "u4"))
    repeated = pyck.view(out).broadcast_to((2, 3, 154, 40))
    pyck.copy(frames("reflect")(pyck.view(put(best_backend, x))), out=repeated[1])
    assert_same_bits(fetch(out), frames("reflect")(x))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * np.tan(x[:, :1] * 3),
        lambda x: (
            x - np.exp(x[:1] / 7) + np.exp(x[:1] / 7) * np.tanh(x[:, 1:2] + np.sin(x[:1, :1]))
        ),
        lambda x: (x / np.sqrt(abs(x[:, :1]) + 1), x * np.log1p(abs(x[0]))),
    ],
)
def test_a_materialised_value_has_the_bits_that_it_has_in_one_pass(cpu_backend, function, dtype):
    x = np.random.default_rng(0).standard_normal((600, 301)).astype(dtype)
    fused = pyck.jit(function)
    assert "computed first" in pyck.explain(fused, x)
    # On so few items, nothing is worth materialising.
    rows = [x[[0, k], :100] for k in range(0, 600, 7)]
    assert "computed first" not in pyck.explain(fused, rows[0])
    expected = np.stack([np.asarray(fused(pair))[..., 1, :] for pair in rows], -2)
    assert_same_bits(np.asarray(fused(x))[..., ::7, :100], expected)


@pytest.mark.parametrize("key", [np.s_[::-1], np.s_[:, ::-2], np.s_[-2::-3, ::-1]], ids=str)
def test_a_costly_value_that_is_read_backwards_is_not_taken_for_a_broadcast(key):
    x = np.random.default_rng(0).random((300, 500))
    assert_same_bits(np.sqrt(pyck.view(x))[key].evaluate(), np.ascontiguousarray(np.sqrt(x)[key]))


def test_an_out_may_overlap_the_input_of_a_materialised_value(cpu_backend):
    x = np.random.default_rng(0).standard_normal((400, 400), np.float32)
    for function in (lambda v: v * np.exp(v[:, :1]), lambda v: v.T * np.exp(v[-1])):
        expected, y = pyck.fuse(function)(x), x.copy()
        assert_same_bits(pyck.fuse(function)(y, out=y), expected)


def test_values_are_materialised_only_while_there_is_room_for_their_arrays():
    rng = np.random.default_rng(0)
    x, columns = rng.random((300, 300)), list(rng.random((55, 300, 1)))
    result = pyck.jit(lambda x, columns: sum(map(np.sqrt, columns), x))(x, columns)
    assert_same_bits(result, sum(map(np.sqrt, columns), x))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4"])
def test_integers_divide_exactly_around_every_multiple(native_backend, dtype):
    limits, b = np.iinfo(dtype), random_array((200_000,), dtype) >> np.arange(200_000) % 31
    b = b.astype(dtype)
    with np.errstate(all="ignore"):
        multiples = random_array(b.shape, dtype, 1) // b * b
        ends = np.array([limits.min, limits.max, 0, 1, limits.max - 1], dtype)
        pairs = [(multiples + k, b) for k in (0, 1, limits.max)] + [(multiples - 1, b)]
        pairs += [(ends[:, None], np.concatenate([ends, -ends]))]
        for a, b in pairs:
            for op in (np.floor_divide, np.remainder):
                operands = (put(native_backend, each) for each in (a, b))
                assert_same_bits(fetch(pyck.elementwise(op, *operands)), op(a, b))


@pytest.mark.parametrize("exponent", range(3, 10))
def test_small_powers(best_backend, exponent):
    integers = random_array((999,), "i4")
    assert_same_bits(
        fetch((pyck.view(put(best_backend, integers)) ** exponent).evaluate()), integers**exponent
    )
    for dtype, bits in [("f4", "i4"), ("f8", "i8")]:
        limits, rng = np.finfo(dtype), np.random.default_rng(exponent)
        # Any bits; results of every size; and each number around the first that overflows.
        powers = rng.uniform(limits.minexp - limits.nmant - 2, limits.maxexp, 9999)
        brink = np.array([limits.max ** (1 / np.longdouble(exponent))], dtype).view(bits)
        parts = [
            random_array((999,), dtype),
            -(2 ** (powers / exponent)),
            [0, -0.0, np.inf, -np.inf],
        ]
        parts.append((brink + np.arange(-20, 20, dtype=bits)).view(dtype))
        with np.errstate(all="ignore"):
            x = np.concatenate(parts).astype(dtype)
            x = x[~np.isnan(x)]
            exact = (x.astype(np.longdouble) ** exponent).astype(dtype)
        result = fetch((pyck.view(put(best_backend, x)) ** float(exponent)).evaluate())
        slack = 2 if best_backend.is_device and exponent == 9 else 1  # CUDA's own pow
        assert np.abs(result.view(bits) - exact.view(bits)).max() <= slack
        assert_same_bits(np.isinf(result), np.isinf(exact))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "c16", "S3"])
def test_an_item_is_repeated_along_rows_of_any_length(cpu_backend, dtype):
    x = random_array((5, 37, 1), dtype)
    for length in (7, 8, 15, 16, 17, 33, 64, 65, 200, 5000):
        expected = np.repeat(x[:, ::-1], length, 2)
        out = Guarded(cpu_backend, expected.shape, x.dtype, Layout())
        pyck.copy(x[:, ::-1], out=out.array)
        assert_same_bits(out.read(), expected)


@pytest.mark.parametrize("dtype", ["u1", "u4", "u8"])
@pytest.mark.parametrize("length", [129, 513, 1031, 40_003])
def test_steps_work_on_long_rows_where_they_lie(cpu_backend, dtype, length):
    def function(x, bias):
        padded = np.pad(x[::-1], [(2, 1), (0, 0)])
        return x[1:-1, 2:] + x[2:, 1:-1] * x[:-2, :-2] - bias + padded[:-5, 1:-1]

    x = random_array((3_000_000 // length, length + 2), dtype)
    bias = random_array((length,), dtype, 1)
    expected = function(x, bias)
    assert_same_bits(pyck.fuse(function)(x, bias), expected)
    room = random_array((len(expected), length + 5), dtype, 2)
    wanted = room.copy()
    wanted[::-1, 3:-2] = expected
    pyck.fuse(function)(x, bias, out=room[::-1, 3:-2])
    assert_same_bits(room, wanted)
    wanted[:, 3:-2] *= bias
    pyck.elementwise(np.multiply, room[:, 3:-2], bias, out=room[:, 3:-2])
    assert_same_bits(room, wanted)


def test_a_gpu_materialises_only_what_is_costly_and_large(device_backend):
    def plan(shape, dtype):
        x = pyck.view(as_unread(np.empty(shape, dtype)))
        return pyck.explain(x * np.tan(x[:, :1]))

    as_unread = as_emulated if device_backend.name == EMULATION else pyck.to_device
    assert "computed first" in plan((4000, 2000), "f8")
    assert "computed first" not in plan((4000, 2000), "f4") + plan((400, 200), "f8")
