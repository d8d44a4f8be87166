"""The GPU's kernel for odd and mixed layouts: every route, at every offset, with guard bytes."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from support.backends import GUARD_BYTES, Layout, assert_same_bits, cuda_sources, dense_strides
from support.basics import random_array
from support.typed_arrays import Guarded


def stencil(x):
    return x[1:-1, 1:-1] * 5 - x[:-2, 1:-1] - x[2:, 1:-1] * 3 - x[1:-1, :-2] + x[1:-1, 2:]


def rotary(x):
    half = x.shape[-1] // 2
    front, back = (np.pad(part, [(0, 0), (0, 0), widths]) for part, widths in
                   [(-x[..., half:], (0, half)), (x[..., :half], (half, 0))])  # fmt: skip
    return x * x[0] + (front + back) * x[1]


def im2col(x):
    patches = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    return np.transpose(patches, (1, 2, 0, 3, 4)) + 1


JOBS = {
    "long rows": ((37, 1301), lambda x: x[:, 1:] + x[0, 1:]),
    "short rows": ((1301, 37), lambda x: x * x[:, :1] + x[3]),
    "rows of three": ((9001, 5), lambda x: x[:, 1:4] * 3),
    "one axis": ((70_001,), lambda x: x[1:] + x[:-1]),
    "stencil": ((75, 603), stencil),
    "stencil, upside down": ((75, 603), lambda x: stencil(x[::-1])),
    "stencil of a pad": ((75, 403), lambda x: stencil(np.pad(x, 1))),
    "stepped": ((70, 1202), lambda x: x[::2, ::2] ^ x[1::2, ::2] + x[::2, 1::2]),
    "transposed": ((419, 77), lambda x: x.T * 3 + 1),
    "transposed pad": ((410, 70), lambda x: np.pad(x, [(2, 3), (1, 4)]).T + 1),
    "with its transpose": ((233, 233), lambda x: x - x.T),
    "three layouts": ((35, 35, 35), lambda x: x + np.transpose(x, (1, 2, 0)) - x.T),
    "to planes": ((3, 41, 75, 3), lambda x: np.transpose(x[:, :, ::-1] + x[0, 0, 0], (0, 3, 1, 2))),
    "rotary": ((19, 21, 86), rotary),
    "im2col": ((9, 17, 19), im2col),
}


def layout(shape, dtype, items_past, row_gap=0):
    strides = dense_strides((*shape[:-1], shape[-1] + row_gap), dtype.itemsize)
    return Layout(strides, before=GUARD_BYTES + items_past * dtype.itemsize, after=0)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_at_several_offsets(device_backend, name):
    shape, job = JOBS[name]
    # The emulation compiles slowly, so there a job takes one size of item.
    sizes = [1, 2, 4, 8] if device_backend.name == "cuda" else [2 ** (list(JOBS).index(name) % 4)]
    for dtype in (np.dtype(f"u{size}") for size in sizes):
        values = random_array(shape, dtype)
        expected = job(values)
        for past, gap in [(0, 0), (3, 0), (13, 5)]:
            x = Guarded.holding(
                device_backend, values, Layout(before=past * dtype.itemsize, after=0)
            )
            out = Guarded(
                device_backend, expected.shape, dtype, layout(expected.shape, dtype, past, gap)
            )
            view = job(pyck.view(x.array))
            assert "GridwiseTileProgram" in pyck.explain(view)
            view.evaluate(out=out.array)
            assert_same_bits(out.read(), expected, f"{dtype} at {past}")


@pytest.mark.parametrize("dtype", ["u1", "u4"])
def test_overlapping_tiles_update_each_item_once(device_backend, dtype):
    values, row = random_array((67, 1403), dtype), random_array((1403,), dtype, 1)
    x, bias = (Guarded.holding(device_backend, each) for each in (values, row))
    (pyck.view(x.array) * 3 + bias.array).evaluate(out=x.array)
    assert_same_bits(x.read(), values * 3 + row)


def test_two_results_replace_each_others_inputs(device_backend):
    first, second = (random_array((45, 1403), "u2", seed) for seed in range(2))
    a, b = (Guarded.holding(device_backend, each) for each in (first, second))
    step = pyck.fuse(lambda a, b, row: (a + b + row, a - b))
    step(a.array, b.array, pyck.to_device(first[0]), out=(b.array, a.array))
    assert_same_bits(b.read(), first + second + first[0])
    assert_same_bits(a.read(), first - second)


def test_a_new_batch_size_reuses_the_source(device_backend):
    def source(batch):
        x = pyck.view(pyck.to_device(np.zeros((batch, 37, 129), "f4")))
        return cuda_sources(abs(x + x[0, :, :1]).mT, x * x[0, 0])

    assert all(source(batch) == source(2) for batch in (3, 7, 16, 33, 1000))
