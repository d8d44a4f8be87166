"""What a view does: its moves, its life, and the functions that evaluate it."""

import gc
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import einops
import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from pyck._compile import lowering, programs
from support.backends import Memory, assert_same_bits, fetch, place, random_bytes

X = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@pyck.fuse
def ingest(images, mean, std):
    """Normalises."""
    return ((images.astype("float32") / 255 - mean) / std).permute(0, 3, 1, 2).astype("float16")


def check(view, expected):
    expected = np.asarray(expected)
    assert (view.shape, view.dtype, view.ndim) == (expected.shape, expected.dtype, expected.ndim)
    assert_same_bits(fetch(view.evaluate()), expected)


@pytest.fixture
def plans_made(monkeypatch):
    made = []
    plan_for = lowering.plan_for
    monkeypatch.setattr(lowering, "plan_for", lambda *job: made.append(1) or plan_for(*job))
    programs.cache.clear()
    return made


@pytest.mark.parametrize(
    "key",
    [
        (),
        ...,
        1,
        (-1, 2, np.int8(-5)),
        (None, ..., None, 0),
        np.s_[1:, ::-1, None],
        np.s_[::-2, 3:0:-1, -100:100:3],
        np.s_[2:1],
        np.s_[:, 1:3:-1],
        np.s_[:: 2**63 - 2, :: -(2**70)],
        np.array(1),
    ],
    ids=str,
)
def test_basic_indexing(key):
    check(pyck.view(X)[key], X[key])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((3, 4, 5), (-1,)),
        ((3, 4, 5), (1, 5, 1, 12, 1)),
        ((1, 6, 1, 10), (2, 3, 5, 2)),
        ((), (1, 1)),
        ((1, 1), ()),
        ((0, 3), (3, 0, 7)),
        ((2,) * 5 + (1,) * 59, (1,) * 62 + (4, 8)),
    ],
)
def test_reshape_of_a_transposed_view(old, new):
    x = np.arange(np.prod(old, dtype=int)).reshape(old)
    check(pyck.view(x).T.reshape(new), x.T.reshape(new))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.T,
        lambda a: a.mT,
        lambda a: a.reshape(5, -1),
        lambda a: np.transpose(a, (1, 2, 0)),
        lambda a: np.matrix_transpose(a),
        lambda a: np.swapaxes(a, 0, -2),
        lambda a: np.moveaxis(a, (0, 1), (-1, 0)),
        lambda a: np.reshape(a, (6, 10)),
        lambda a: np.ravel(a.T),
        lambda a: np.flip(a),
        lambda a: np.flip(a, (0, -1)),
        lambda a: np.expand_dims(a, (0, -1)),
        lambda a: np.squeeze(a[:1, :, :1]),
        lambda a: np.squeeze(a[:1, :, :1], -1),
        lambda a: np.broadcast_to(a[:, :1], (2, 3, 7, 5)),
        lambda a: np.pad(a, 1, "wrap"),
        lambda a: np.astype(a, np.int8),
        lambda a: sliding_window_view(a, (2, 3), (2, 2)),
        lambda a: sliding_window_view(a, (2, 0, 5)),
    ],
)
def test_numpy_spellings_stay_lazy(function):
    check(function(pyck.view(X)), function(X))


def test_a_view_is_a_sequence_of_views():
    v = pyck.view(X)
    assert (len(v), np.shape(v), np.ndim(v)) == (3, X.shape, 3)
    for row, expected in zip(v, X, strict=True):
        check(row, expected)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize(
    "widths", [0, 2, (1, 13), [(0, 0), (9, 1), (2, 0)], [[1], [2], [0]]], ids=str
)
def test_pad_widths(mode, widths):
    x = X[:1]
    check(pyck.view(x).pad(widths, mode), np.pad(x, widths, mode))


@pytest.mark.parametrize(
    "values",
    [7, -0.0, np.nan, np.float64(0.1), (1, 2), [(1, 2), (3, 4), (5, 6)], np.array(3)],
    ids=str,
)
def test_pad_values(values):
    widths = [(1, 2), (0, 1), (2, 0)]
    expected = np.pad(X, widths, constant_values=values)
    check(pyck.view(X).pad(widths, constant_values=values), expected)


def test_pad_keeps_every_digit_of_an_integer():
    padded = pyck.view(np.uint64([1])).pad(1, constant_values=(2**64 - 1, 2**53 + 1))
    check(padded, np.uint64([2**64 - 1, 1, 2**53 + 1]))


def test_an_empty_view_takes_constant_padding(best_backend):
    x = np.zeros((0, 6), np.int16)
    v = (pyck.view(place(best_backend, x)) + 1).reshape(2, 0, 3)
    expected = np.pad(x.reshape(2, 0, 3), 1, constant_values=(4, 5))
    check(v.pad(1, constant_values=(4, 5)), expected)


def test_windows_with_steps_and_dilations():
    x = np.arange(11 * 13).reshape(11, 13)
    expected = sliding_window_view(x, (4, 5), (1, 0))[::2, ::3, ::3, ::2]
    check(pyck.view(x).windows((2, 3), (-1, 0), step=(3, 2), dilation=(3, 2)), expected)


OPAQUE = ["S3", "U2", "V5", "M8[s]", ">m8[D]", "g", "G", [("a", "u1"), ("b", "<f4")], "V24"]


@pytest.mark.parametrize("dtype", [np.dtype(each) for each in OPAQUE], ids=str)
def test_any_item_moves_bit_for_bit(best_backend, dtype):
    raw = random_bytes(20 * dtype.itemsize).reshape(4, 5, -1)
    v = pyck.view(place(best_backend, raw.view(dtype)[..., 0]))
    moved = v[::-1].pad(1, "reflect").T.windows(2, 0)
    expected = np.pad(raw[::-1], [(1, 1), (1, 1), (0, 0)], "reflect").swapaxes(0, 1)
    expected = sliding_window_view(expected, 2, 0).swapaxes(2, 3)
    assert moved.dtype == dtype
    assert fetch(moved.evaluate()).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("values", "fill"),
    [
        (np.array(["abc", "d"]), 0),
        (np.array([b"abc", b"d"]), b"xy"),
        (np.array(["2020-01-01"], "M8[D]"), np.datetime64("NaT", "D")),
        (np.array([(1, 2.5)], "u1,<f4"), 3),
        (np.array([1, 2], ">i4"), 258),
    ],
    ids=str,
)
def test_any_item_takes_a_fill(best_backend, values, fill):
    v = pyck.view(place(best_backend, values))
    check(v.pad((1, 2), constant_values=fill), np.pad(values, (1, 2), constant_values=fill))


def test_misaligned_items_move_on_any_back_end(best_backend):
    records = np.zeros(7, "u1,<f4")
    records["f1"] = np.arange(7)
    v = pyck.view(Memory(best_backend, records).mirror(records["f1"]))
    check(v[::-2].pad(1, constant_values=1.5), np.float32([1.5, 6, 4, 2, 0, 1.5]))
    if best_backend.is_device:
        with pytest.raises(ValueError, match=r"aligned to their size.*strides \(5,\)"):
            (v + 1).evaluate()
    else:
        check(v + 1, records["f1"] + 1)


def test_a_view_reads_its_arrays_when_evaluated():
    x, scale = X.copy(), np.array(2, np.float32)
    v = pyck.view(x) * scale
    x += 1
    scale[...] = 3
    check(v, (X + 1) * 3)


def test_a_view_keeps_its_arrays_alive_and_plans_do_not():
    x = X.copy()
    reference, v = weakref.ref(x), pyck.view(x) + 1
    del x
    gc.collect()
    check(v, X + 1)
    del v
    assert reference() is None


def test_a_result_never_aliases_its_input():
    assert not np.shares_memory(pyck.view(X).evaluate(), X)


def test_asarray_evaluates_a_host_view():
    v = pyck.view(X).T + 1
    assert_same_bits(np.asarray(v), X.T + 1)
    assert_same_bits(np.array(v, np.int8), (X.T + 1).astype(np.int8))
    assert np.asarray(v, object).tolist() == (X.T + 1).tolist()
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(v, copy=False)


def test_the_verbs_take_views(best_backend):
    v = pyck.view(place(best_backend, X))[::-1]
    assert_same_bits(fetch(pyck.permute(v, (1, 2, 0))), X[::-1].transpose(1, 2, 0))
    assert_same_bits(fetch(pyck.rearrange(v, "a b c -> c (a b)")), X[::-1].reshape(12, 5).T)
    assert_same_bits(pyck.to_numpy(v), X[::-1])


def test_dtype_casts_the_result_of_each_verb():
    half = X.astype(np.float16)
    assert_same_bits(pyck.permute(X, dtype="float16"), half.T)
    assert_same_bits(pyck.rearrange(X, "a b c -> c b a", dtype=np.float16), half.T)
    assert_same_bits(pyck.permute(X, out=np.empty((5, 4, 3), np.float16)), half.T)
    assert_same_bits(pyck.rearrange(X, "a b c -> c b a", out=np.empty((5, 4, 3), "f2")), half.T)
    assert_same_bits(pyck.copy(X[0], out=np.empty_like(half)), half[[0, 0, 0]])
    assert_same_bits(pyck.copy(X, dtype="bfloat16"), X.astype(ml_dtypes.bfloat16))
    fortran = pyck.copy(X, dtype=">i2", order="F")
    assert fortran.flags.f_contiguous
    assert_same_bits(fortran, X.astype(">i2"))


@pytest.mark.parametrize(
    ("pattern", "lengths"),
    [
        ("a (x y) c -> (y a) 1 (c x)", {"x": 2}),
        ("a (x y) c -> (a x) (y c)", {"y": np.int8(2)}),
        ("... c -> c (...)", {}),
        ("a b c -> a b c", {}),
    ],
)
def test_rearrange_between_strided_arrays(best_backend, pattern, lengths):
    source = np.arange(480, dtype=np.int16).reshape(10, 8, 6)
    x = source.T[::2, ::-2, ::2]
    expected = einops.rearrange(x, pattern, **lengths)
    room = np.zeros(tuple(2 * n for n in expected.shape[::-1]), np.int16)
    every_other = (slice(None, None, 2),) * room.ndim
    memory = Memory(best_backend, room)
    out = memory.mirror(room[every_other].T)
    assert (
        pyck.rearrange(Memory(best_backend, source).mirror(x), pattern, out=out, **lengths) is out
    )
    assert_same_bits(memory.read()[every_other].T, expected)
    assert np.count_nonzero(memory.read()) == np.count_nonzero(expected)


def test_rearrange_is_a_plain_move(plans_made):
    assert pyck.rearrange(X.T, "c (x y) a -> (a x) (c y)", x=2).shape == (6, 10)
    assert not plans_made


def test_evaluate_gives_a_tuple():
    v, out = pyck.view(X), np.empty((5, 4, 3), np.int32)
    doubled, transposed, empty, row = pyck.evaluate(
        v * 2, v.T, v[:0], v[0, 0], out=(None, out, None, None)
    )
    assert transposed is out
    for result, expected in [
        (doubled, X * 2),
        (out, X.T.astype("i4")),
        (empty, X[:0]),
        (row, X[0, 0]),
    ]:
        assert_same_bits(result, expected)
    assert pyck.evaluate(v.T, out=out)[0] is out
    assert pyck.evaluate() == ()


def test_fuse(best_backend):
    images = random_bytes(2 * 5 * 7 * 3).reshape(2, 5, 7, 3)
    expected = ((images.astype("f4") / 255 - MEAN) / STD).transpose(0, 3, 1, 2).astype("f2")
    x, mean, std, out = (place(best_backend, a) for a in (images, MEAN, STD, expected * 0))
    assert_same_bits(fetch(ingest(x, mean, std=std)), expected)
    assert ingest(x, mean, std, out=out) is out
    assert_same_bits(fetch(out), expected)


def test_fuse_passes_other_arguments_as_they_are_and_returns_tuples():
    @pyck.fuse
    def both(x, axes, *, scale):
        assert (axes, type(scale)) == ([2, 0, 1], np.float32)
        return x * scale, x.permute(axes)

    scaled, permuted = both(X, [2, 0, 1], scale=np.float32(3))
    assert_same_bits(scaled, X * 3)
    assert_same_bits(permuted, X.transpose(2, 0, 1))


def test_a_fused_function_joins_the_pass_of_one_that_calls_it():
    twice = pyck.fuse(lambda x: x * 2)
    x = np.float16([[60000, 1]])
    assert_same_bits(pyck.fuse(lambda a: twice(a).permute(1, 0) / 4)(x), x.T / 2)
    both = pyck.fuse(lambda a: [a, X])
    assert_same_bits(pyck.fuse(lambda a: both(a)[1].permute())(x), X.T)

    @pyck.fuse
    def evaluating(a):
        assert type(twice(X)) is np.ndarray
        assert twice(a, out=out) is out
        raise KeyError

    out = np.zeros_like(X)
    with pytest.raises(KeyError):
        evaluating(X)
    assert_same_bits(out, X * 2)
    assert type(twice(pyck.view(X))) is np.ndarray


def test_fuse_passes_numpy_scalars_as_they_are_and_takes_one_as_a_result():
    assert_same_bits(pyck.fuse(lambda x, n: x * n)(np.float32(3), 2), np.array(6, "f4"))
    assert_same_bits(pyck.fuse(lambda n: pyck.view(X)[:n])(np.int64(1)), X[:1])


def test_a_fused_function_is_named_and_pickled_like_a_function():
    assert (ingest.__name__, ingest.__doc__) == ("ingest", "Normalises.")
    assert pickle.loads(pickle.dumps(ingest)) is ingest


def test_elementwise():
    assert_same_bits(pyck.elementwise(np.subtract, X.T, X[:, 0, 0]), X.T - X[:, 0, 0])
    assert_same_bits(pyck.elementwise(np.add, 1, X, dtype="u1"), (X + 1).astype("u1"))
    assert_same_bits(pyck.elementwise(pyck.ops.relu, X - 9), np.maximum(X - 9, 0))
    assert_same_bits(pyck.elementwise(np.negative, X[0], out=X * 0), -X[[0, 0, 0]])
    assert_same_bits(pyck.elementwise(np.add, 1, np.uint8(2)), np.array(3, np.uint8))


def test_explain_describes_without_allocating():
    huge = pyck.view(np.zeros(1, np.uint8)).broadcast_to((2**20, 2**20)).astype("float16")
    text = pyck.explain(huge)
    assert "float16 (1048576, 1048576)" in text
    assert len(text.splitlines()) > 1
    assert "nothing to do" in pyck.explain(huge[:0])


def test_new_arrays_and_scalars_reuse_a_plan(plans_made):
    x, out = X.copy(), np.empty((5, 6, 7), np.float32)
    for scale in (2, 0.5, -3, 1e-3):
        x += 1
        (pyck.view(x[:]) * scale).pad(1, constant_values=scale).evaluate(out=out)
        assert_same_bits(out, np.pad(x * scale, 1, constant_values=scale))
    assert len(plans_made) == 1


def test_plans_tell_apart_what_is_shared_and_what_is_not():
    x, y = X.copy(), X + 1
    a, b = pyck.view(x), pyck.view(y)
    for view, expected in [(a - a, x - x), (a - b, x - y), (b - a, y - x), (a - x, x - x)]:
        check(view, expected)


def test_the_plan_cache_is_bounded_and_keeps_what_is_in_use(plans_made, monkeypatch):
    monkeypatch.setattr(programs.cache, "capacity", 4)
    out = np.empty(60, np.float32)
    v = pyck.view(X).reshape(-1)
    for length in range(1, 11):
        (v + 1).evaluate(out=out)
        (v[:length] + 1).evaluate(out=out[:length])
    assert (len(programs.cache), len(plans_made)) == (4, 11)


def test_no_intermediate_array_is_allocated():
    x = np.ones((1024, 1024), np.float32)
    v = pyck.view(x)
    tracemalloc.start()
    result = (2 * v - v.T).pad(1, "edge").astype("float16").evaluate()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.nbytes <= peak < result.nbytes + 2**18
    assert (result == 1).all()


def test_threads_share_views_and_plans():
    x = np.arange(200_000, dtype=np.float32).reshape(400, 500)
    v = pyck.view(x).T

    def work(scale):
        for k in range(10):
            assert_same_bits((v * scale + k).evaluate(), x.T * scale + k)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_fuse_views_whatever_converts_to_an_array():
    class Table:
        def __array__(self, dtype=None, copy=None):
            return X

    assert_same_bits(pyck.fuse(lambda x: x.mT)(Table()), X.mT)


def test_the_metadata_of_one_dtype_never_reaches_another_result():
    labelled = np.zeros(41, np.dtype("i1", metadata={"enum": {"a": 0}}))
    for x in (labelled, np.zeros(41, "i1")):
        assert pyck.view(x).evaluate().dtype.metadata is None
