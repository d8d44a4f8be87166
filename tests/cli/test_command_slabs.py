"""The slabs of the command: right for any grids, within memory, and in long runs."""

import math
import os
import tempfile

import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes

from pyck._cli import passes, slabs
from pyck._cli.stored import StoredArray
from support.basics import random_array

GUARD = b"guard bytes"


def move_file(x, axes, plan, dtype, requests=None):
    """The bytes that the plan leaves between the guards of a poisoned file."""
    advance = (requests if requests is not None else []).append
    with tempfile.TemporaryFile(buffering=0) as source, tempfile.TemporaryFile(buffering=0) as out:
        source.write(GUARD + x.tobytes())
        out.write(GUARD + b"\xa5" * (x.size * dtype.itemsize) + GUARD)
        passes.run(
            StoredArray(
                source.fileno(), "in", len(GUARD), x.shape, range(x.ndim), x.dtype, advance
            ),
            StoredArray(out.fileno(), "out", len(GUARD), x.shape, axes, dtype, advance),
            plan,
        )
        out.seek(0)
        written = out.read()
    assert written[: len(GUARD)] == written[-len(GUARD) :] == GUARD
    return written[len(GUARD) : -len(GUARD)]


@settings(max_examples=200)
@given(
    data=st.data(),
    shape=array_shapes(min_dims=0, max_dims=4, max_side=6),
    dtypes=st.sampled_from([("u1", "u1"), ("u8", "u8"), (">i4", "i1"), ("u2", ">f8")]),
    one_pass=st.booleans(),
)
def test_any_two_grids_give_the_permute(data, shape, dtypes, one_pass):
    axes = tuple(data.draw(st.permutations(range(len(shape)))))
    read, written = (tuple(data.draw(st.integers(1, n)) for n in shape) for _ in range(2))
    plan = slabs.Plan(read, read if one_pass else written)
    x, dtype = random_array(shape, dtypes[0]), np.dtype(dtypes[1])
    assert move_file(x, axes, plan, dtype) == x.transpose(axes).astype(dtype).tobytes()


def test_short_reads_and_writes_are_continued(monkeypatch):
    for name in ("preadv", "pwritev"):
        call = getattr(os, name)
        monkeypatch.setattr(os, name, lambda fd, data, at, call=call: call(fd, [data[0][:3]], at))
    x = random_array((9, 7), "u4")
    assert move_file(x, (1, 0), slabs.Plan((2, 7), (9, 3)), x.dtype) == x.T.tobytes()


@given(data=st.data(), shape=array_shapes(min_dims=0, max_dims=6, max_side=3))
def test_simplifying_keeps_the_permute_and_leaves_nothing_to_merge(data, shape):
    axes = data.draw(st.permutations(range(len(shape))))
    merged, order = slabs.simplify(shape, axes)
    x = np.arange(math.prod(shape))
    assert (
        x.reshape(merged).transpose(order).tobytes() == x.reshape(shape).transpose(axes).tobytes()
    )
    assert 1 not in merged
    assert 1 not in np.diff(order)


@settings(max_examples=60)
@given(data=st.data(), rank=st.integers(2, 6), bits=st.integers(31, 44))
def test_any_permute_of_a_huge_file_has_long_runs_within_memory(data, rank, bits):
    cuts = sorted(data.draw(st.lists(st.floats(0, bits), min_size=rank - 1, max_size=rank - 1)))
    shape = tuple(round(2**each) for each in np.diff([0, *cuts, bits]))
    shape, axes = slabs.simplify(shape, data.draw(st.permutations(range(rank))))
    plan = slabs.plan(shape, axes, 120_000_000, 4)

    def run_bytes(extents, order):
        items = 1
        for k in reversed(order):
            items *= extents[k]
            if extents[k] < shape[k]:
                break
        return 4 * items

    assert max(map(math.prod, plan)) <= 120_000_000
    runs = [run_bytes(plan.read, range(len(shape))), run_bytes(plan.written, axes)]
    assert min(*runs, 4 * math.prod(map(min, *plan))) >= 100_000


@pytest.mark.parametrize(
    ("shape", "axes", "count"),
    [((100, 10**8), (1, 0), 1), ((10**10,), (0,), 1), ((10**5, 10**5), (1, 0), 2)],
)
def test_a_second_pass_is_made_only_where_one_would_have_short_runs(shape, axes, count):
    assert slabs.plan(shape, axes, 120_000_000, 4).passes == count


def test_a_transpose_of_32_slabs_makes_few_requests():
    x, requests = random_array((1024, 1024), "u4"), []
    plan = slabs.plan(x.shape, (1, 0), x.size // 32, 4)
    assert move_file(x, (1, 0), plan, x.dtype, requests) == x.T.tobytes()
    # One pass of squares would make 12,288.
    assert len(requests) < 1400
