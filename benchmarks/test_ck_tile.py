"""Times ck_tile's two kernels beside pyck.permute, its peers and a plain copy of as many bytes."""

import numpy as np
import pytest

from cases import Case
from pyck import ck_tile
from test_permute import test_copy, test_permute  # noqa: F401

_SWAP = (0, 2, 1)

# Suite, name, dtype, the shape on a GPU, the shape on the CPU, and the axes. The CPU emulates the
# kernels' threads, so it gets small shapes.
_CASES = [
    ("tile_aligned_2", "square_f16", "f2", (1, 8192, 12288), (1, 512, 768), _SWAP),
    ("tile_aligned_2", "nchw_to_nhwc_f16", "f2", (128, 256, 3136), (2, 256, 784), _SWAP),
    ("tile_aligned_2", "nhwc_to_nchw_f16", "f2", (128, 12544, 64), (2, 3136, 64), _SWAP),
    ("tile_aligned_2", "heads_f16", "f2", (384, 2048, 128), (8, 512, 128), _SWAP),
    ("tile_aligned_2", "edges_f16", "f2", (100, 1000, 1000), (2, 440, 440), _SWAP),
    ("tile_aligned_1", "square_u8", "u1", (1, 16384, 12288), (1, 1024, 768), _SWAP),
    ("tile_aligned_1", "nchw_to_nhwc_u8", "u1", (256, 256, 3136), (4, 256, 784), _SWAP),
    ("tile_ragged", "odd_f16", "f2", (3, 5001, 6667), (3, 301, 437), _SWAP),
    ("tile_ragged", "odd_u8", "u1", (6, 5001, 6667), (6, 301, 437), _SWAP),
    ("tile_generic", "rank4_f32", "f4", (64, 256, 56, 56), (4, 64, 28, 28), (0, 2, 3, 1)),
    ("tile_generic", "keep_last_f32", "f4", (32, 1024, 24, 64), (2, 64, 24, 64), (0, 2, 1, 3)),
    ("tile_generic", "rank6_f16", "f2", (20, 24, 22, 18, 20, 26), (8,) * 6, (5, 2, 4, 1, 3, 0)),
]


def own_cases(device):
    return [
        Case(suite, name, np.dtype(dtype), large if device == "cuda" else small, axes)
        for suite, name, dtype, large, small, axes in _CASES
    ]


@pytest.mark.parametrize("name", ["batched_transpose", "generic_permute"])
def test_kernel(device, case, name, finish, measure):
    if name == "batched_transpose" and case.axes != _SWAP:
        pytest.skip("batched_transpose swaps only the last two axes")
    x, out = device.arrays(case)
    kernel, axes = getattr(ck_tile, name), [case.axes] if name == "generic_permute" else []

    def job():
        return kernel(x, *axes, out=out)

    assert device.is_right(case, finish(job())), f"wrong result for {case}"
    measure(name, job)
