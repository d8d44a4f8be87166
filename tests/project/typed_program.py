"""mypy checks this file in scripts/lint: it holds the types that flow through pyck's functions."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import pyck


@pyck.jit
def scaled(x: NDArray[np.float32], by: float) -> NDArray[np.float32]:
    return x * np.float32(by)


@pyck.fuse
def on_views(x: pyck.View) -> pyck.View:
    return pyck.ops.relu(x).T


def check(x: NDArray[np.float32], d: pyck.DeviceArray, out: NDArray[np.int8]) -> None:
    assert_type(pyck.permute(x), NDArray[np.float32])
    assert_type(pyck.copy(x, dtype="f2"), NDArray[Any])
    assert_type(pyck.rearrange(d, "a b -> b a"), pyck.DeviceArray)
    assert_type(pyck.copy(x, out=out), NDArray[np.int8])
    assert_type(pyck.view(x).T, pyck.View)
    assert_type(scaled(x, 2), NDArray[np.float32])
    assert_type(scaled(x, 2, out=x), NDArray[np.float32])
    on_views(x, stream=None)
    scaled(x, "2")  # type: ignore[call-overload]
