"""Dask arrays go in and lazy ones come out, on Dask's own schedulers and on worker processes."""

import os
import pickle

import einops
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes

import pyck
from pyck import _ext, ck
from support.backends import assert_same_bits
from support.basics import random_array, run_python

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


@pyck.fuse
def normalise(x, mean, *, scale=2):
    return ((x.astype("float32") - mean) * scale).astype("float16")


def expected_normalise(x, mean):
    return ((x.astype("f4") - mean) * 2).astype("f2")


def numbers(shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).integers(100, size=shape).astype(dtype)


def chunked(data, x):
    """In chunks of any lengths, with empty ones such as a filter leaves."""
    cuts = [sorted(data.draw(st.lists(st.integers(0, n), max_size=3))) for n in x.shape]
    chunks = [np.diff([0, *inner, n]).tolist() for inner, n in zip(cuts, x.shape, strict=True)]
    return da.from_array(x, chunks=tuple(map(tuple, chunks)))


def check(lazy, expected):
    """Also compares what the lazy array promises, which `compute` alone would not."""
    assert type(lazy) is da.Array
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_same_bits(np.asarray(lazy.compute(scheduler="sync")), expected)


def chunks_of(lazy):
    return dask.compute(*lazy.to_delayed().ravel(), scheduler="sync")


@pytest.fixture
def untouchable():
    """A Dask array that fails the test if any chunk of it is computed."""

    def fail(_):
        pytest.fail("a chunk was computed")

    return da.zeros((4, 6), chunks=2).map_blocks(fail, meta=np.empty((0, 0), "f4"))


class TestResults:
    @settings(max_examples=60)
    @given(
        data=st.data(),
        shape=array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4),
        dtype=st.sampled_from(["u1", "f2", "f4", "c16", "M8[s]", "S3"]),
    )
    def test_permute(self, data, shape, dtype):
        x, axes = random_array(shape, dtype), data.draw(st.permutations(range(len(shape))))
        if not shape and dtype == "S3":
            return  # Dask makes a scalar of it, which drops trailing zero bytes.
        check(pyck.permute(chunked(data, x), axes), x.transpose(axes))

    @settings(max_examples=60)
    @given(
        data=st.data(),
        shapes=mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=4),
        lazy=st.sampled_from([(0,), (1,), (0, 1)]),
    )
    def test_elementwise_broadcasts_and_aligns_chunks(self, data, shapes, lazy):
        a, b = numbers(shapes.input_shapes[0], "i2"), numbers(shapes.input_shapes[1], "f4", 1)
        inputs = [chunked(data, x) if k in lazy else x for k, x in enumerate((a, b))]
        check(pyck.elementwise(np.subtract, *inputs), np.asarray(a - b))

    @settings(max_examples=50)
    @given(
        data=st.data(),
        case=st.sampled_from(
            [
                ((2, 3, 4), "t y x -> y x t", {}),
                ((2, 6, 4), "t (y p) (x q) -> (y x) t (q p)", {"p": 3, "q": 2}),
                ((3, 1, 4), "a 1 b -> 1 (b a) 1", {}),
                ((6, 2), "(a b) c -> a (b c)", {"a": 2}),
                ((1, 1), "a b -> (b a)", {}),
                ((), "... -> ... 1", {}),
                ((0, 3), "a b -> b a 1", {}),
            ]
        ),
    )
    def test_rearrange(self, data, case):
        shape, pattern, lengths = case
        x = numbers(shape)
        result = pyck.rearrange(chunked(data, x), pattern, dtype="f2", **lengths)
        check(result, einops.rearrange(x, pattern, **lengths).astype("f2"))

    def test_chunks_come_out_contiguous_and_new(self):
        x = numbers((4, 6, 8))
        lazy = da.from_array(x, chunks=(2, 3, 8))
        permuted = pyck.permute(lazy, (-1, 0, 1))
        assert permuted.chunks == ((8,), (2, 2), (3, 3))
        assert all(chunk.flags.c_contiguous for chunk in chunks_of(permuted))
        assert all(chunk.flags.c_contiguous for chunk in chunks_of(pyck.copy(lazy.T)))
        assert all(chunk.flags.f_contiguous for chunk in chunks_of(pyck.copy(lazy, order="F")))

    def test_casts(self):
        x = numbers((4, 6))
        lazy = da.from_array(x, chunks=3)
        check(pyck.permute(lazy, dtype="f2"), x.T.astype("f2"))
        check(pyck.copy(lazy, dtype=np.int8), x.astype("i1"))
        check(pyck.elementwise(np.negative, lazy, dtype="f8"), -x.astype("f8"))

    def test_python_numbers_stay_weak_and_keep_their_place(self):
        x = numbers(5, "f2")
        lazy = da.from_array(x, chunks=2)
        check(pyck.elementwise(np.subtract, 3.0, lazy), 3.0 - x)
        check(pyck.elementwise(np.subtract, lazy, np.float32(3)), x - np.float32(3))

    def test_every_kind_of_op(self):
        x = numbers(6) - 50
        lazy = da.from_array(x, chunks=4)
        check(pyck.elementwise(pyck.ops.relu, lazy), np.maximum(x, 0))
        check(pyck.elementwise(ck.Scale(2), lazy), 2 * x)

    def test_different_calls_in_one_graph_stay_apart(self):
        x = numbers((2, 2, 2))
        lazy = da.from_array(x, chunks=1)
        results = [
            *(pyck.permute(lazy, axes) for axes in [(1, 0, 2), (2, 1, 0)]),
            *(pyck.elementwise(ck.Scale(k), lazy) for k in (2, 3)),
            *(pyck.elementwise(np.subtract, *pair) for pair in [(lazy, 1), (1, lazy), (2, lazy)]),
        ]
        expected = [x.transpose(1, 0, 2), x.T, 2 * x, 3 * x, x - 1, 1 - x, 2 - x]
        assert_same_bits(np.stack(dask.compute(*results)), np.stack(expected))
        assert pyck.permute(lazy, (1, 0, 2)).name == results[0].name

    def test_unknown_chunk_sizes(self):
        x = numbers((6, 3))
        lazy = da.from_array(x, chunks=2)
        rows, expected = lazy[lazy[:, 0] > 30], x[x[:, 0] > 30]
        assert_same_bits(pyck.permute(rows).compute(), expected.T)
        assert_same_bits(pyck.elementwise(np.add, rows, rows).compute(), 2 * expected)
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            pyck.rearrange(rows, "a b -> (b a)")


class TestNothingIsComputedEarly:
    def test_results_are_lazy(self, untouchable):
        assert pyck.permute(untouchable, dtype="f2").shape == (6, 4)
        assert pyck.copy(untouchable).shape == (4, 6)
        assert pyck.rearrange(untouchable, "a (b c) -> c (a b)", c=2).shape == (2, 12)
        assert pyck.elementwise(np.add, np.ones((3, 1, 1)), untouchable).shape == (3, 4, 6)

    @pytest.mark.parametrize(
        "call",
        [
            pyck.view,
            pyck.evaluate,
            pyck.to_numpy,
            pyck.to_device,
            pyck.ops.relu,
            lambda d: pyck.view(np.ones(6)) + d,
            lambda d: normalise(d, 1),
            lambda d: pyck.copy([[d], [d]]),
            lambda d: pyck.copy(np.ones((4, 6)), out=d),
            lambda d: pyck.elementwise(ck.Scale(2), np.ones((4, 6)), out=d),
            lambda d: pyck.ck_tile.batched_transpose(d),
        ],
    )
    def test_other_functions_refuse(self, untouchable, call):
        with pytest.raises(TypeError, match=r"Dask array, of shape \(4, 6\).*map_blocks"):
            call(untouchable)

    def test_a_chunked_xarray_is_refused(self, untouchable):
        labelled = pytest.importorskip("xarray").DataArray(untouchable)
        with pytest.raises(TypeError, match="apply_ufunc"):
            pyck.permute(labelled)

    @pytest.mark.parametrize(
        ("call", "error", "shown"),
        [
            (lambda d: pyck.permute(d, (0, 0)), ValueError, r"\(0, 0\).*\(4, 6\)"),
            (lambda d: pyck.permute(d, out=np.empty((6, 4))), TypeError, "dask.array.store"),
            (lambda d: pyck.copy(d, stream=1), TypeError, "stream=1"),
            (lambda d: pyck.copy(d, dtype="U3"), TypeError, "cannot cast"),
            (lambda d: pyck.copy(d.astype(object)), TypeError, "references"),
            (lambda d: pyck.copy(da.ma.masked_less(d, 0)), TypeError, "mask"),
            (lambda d: pyck.rearrange(d, "a -> a"), ValueError, r"\(4, 6\)"),
            (lambda d: pyck.elementwise(np.add, d, d.T), ValueError, r"\(4, 6\) and \(6, 4\)"),
            (lambda d: pyck.elementwise(np.add, d), TypeError, "takes 2"),
            (lambda d: pyck.elementwise(np.add, d, pyck.view([1])), TypeError, "View"),
            (lambda d: pyck.elementwise(np.add, d, np.ma.ones(6)), TypeError, "mask"),
        ],
    )
    def test_mistakes_raise_at_the_call(self, untouchable, call, error, shown):
        with pytest.raises(error, match=shown):
            call(untouchable)


def test_chunks_take_one_thread_each_and_give_the_others_back():
    printed = run_python(
        """
        import os, dask.array as da
        count = lambda: len(os.listdir("/proc/self/task"))
        pyck.set_num_threads(4)
        x, before = np.ones((2048, 2048), "f4"), count()
        pyck.permute(da.from_array(x, chunks=-1)).compute(scheduler="sync")
        print(count() - before, pyck.get_num_threads())
        pyck.permute(x)
        print(count() > before)
        """
    )
    assert printed.split() == ["0", "4", "True"]


def test_a_failed_chunk_gives_the_threads_back(cpu_backend):
    pyck.set_num_threads(3)
    masked = da.ones(4, chunks=1).map_blocks(np.ma.array, meta=np.empty(0))
    with pytest.raises(TypeError, match="mask"):
        pyck.copy(masked).compute(scheduler="sync")
    assert _ext.get_thread_count() == 3


def test_a_fused_function_pickles_by_name():
    assert pickle.loads(pickle.dumps(normalise)) is normalise


def test_a_fused_function_of_a_script_pickles_by_value():
    pickled = run_python(
        """
        import cloudpickle
        @pyck.fuse
        def double(x):
            return x.T * 2
        double(np.ones((2, 2)))
        print(cloudpickle.dumps(double).hex())
        """
    )
    assert pickle.loads(bytes.fromhex(pickled))(np.array([[1, 2]])).tolist() == [[2], [4]]


class TestOnWorkerProcesses:
    @pytest.fixture(scope="class")
    @staticmethod
    def client():
        distributed = pytest.importorskip("distributed")
        environment = dict(os.environ)  # The cluster puts its workers' settings in ours.
        with (
            distributed.LocalCluster(
                n_workers=2,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client
        os.environ.clear()
        os.environ.update(environment)

    def test_the_verbs(self, client):
        bits, x = random_array((12, 10, 14), "f4"), numbers((12, 10))
        lazy_bits, lazy = da.from_array(bits, chunks=5), da.from_array(x, chunks=4)
        assert os.getpid() not in client.run(os.getpid).values()
        for result, expected in [
            (pyck.permute(lazy_bits, (1, 2, 0)), bits.transpose(1, 2, 0)),
            (
                pyck.rearrange(lazy_bits, "a b c -> (c a) b"),
                bits.transpose(2, 0, 1).reshape(-1, 10),
            ),
            (pyck.copy(lazy.T, dtype="bfloat16").astype("f4"), x.T),
            (pyck.elementwise(np.add, lazy, x[0]), x + x[0]),
            (pyck.elementwise(pyck.ops.relu, lazy - 50), np.maximum(x - 50, 0)),
            (pyck.elementwise(ck.Scale(2), lazy), 2 * x),
        ]:
            assert_same_bits(client.compute(result).result(), expected)

    def test_fused_functions_in_map_blocks(self, client):
        x, offset = numbers((12, 10), "u1"), np.float32(7)
        lazy = da.from_array(x, chunks=5)

        @pyck.fuse
        def closure(block):
            return block - offset

        for result, expected in [
            (lazy.map_blocks(normalise, 3), expected_normalise(x, 3)),
            (lazy.map_blocks(closure), x - offset),
            (da.map_blocks(pyck.fuse(lambda a, b: a + b), lazy, lazy), x + x),
        ]:
            assert result.dtype == expected.dtype
            assert_same_bits(client.compute(result).result(), expected)

    def test_a_fused_function_in_apply_ufunc(self, client):
        xarray = pytest.importorskip("xarray")
        x, mean = numbers((12, 10), "u1"), numbers(12, seed=1)
        result = xarray.apply_ufunc(
            normalise,
            xarray.DataArray(x, dims=("t", "y")).chunk(t=5),
            xarray.DataArray(mean, dims="t"),
            dask="parallelized",
            output_dtypes=["f2"],
        )
        assert result.dims == ("t", "y")
        assert_same_bits(client.compute(result.data).result(), expected_normalise(x, mean[:, None]))

    def test_workers_start_on_one_thread_and_obey_threadpoolctl(self, client):
        pytest.importorskip("threadpoolctl")

        def counts():
            import threadpoolctl

            with threadpoolctl.threadpool_limits(3):
                limited = pyck.get_num_threads()
            return limited, pyck.get_num_threads()

        default = int(os.environ.get("PYCK_NUM_THREADS") or 1)
        assert list(client.run(counts).values()) == [(3, default)] * 2
