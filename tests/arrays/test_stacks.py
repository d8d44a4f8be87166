"""A list of one library's arrays gives an array of that library, on the same device."""

import einops
import ml_dtypes
import numpy as np
import pytest

import pyck
from pyck import ck_tile
from support.backends import assert_same_bits
from support.basics import ON_A_GPU, random_array

X = random_array((2, 3, 4, 5), "u2")


def in_torch(where):
    torch = pytest.importorskip("torch")
    return lambda a: torch.from_numpy(a.view("i2")).to(where).view(torch.bfloat16)


def in_jax(where):
    jax = pytest.importorskip("jax")
    return lambda a: jax.device_put(a.view(ml_dtypes.bfloat16), jax.devices(where)[0])


@pytest.fixture(
    params=[
        pytest.param(lambda: in_torch("cpu"), id="torch"),
        pytest.param(lambda: in_jax("cpu"), id="jax"),
        pytest.param(lambda: in_torch("cuda"), id="torch-cuda", marks=ON_A_GPU),
        pytest.param(lambda: in_jax("gpu"), id="jax-cuda", marks=ON_A_GPU),
        pytest.param(lambda: pytest.importorskip("cupy").asarray, id="cupy", marks=ON_A_GPU),
        pytest.param(lambda: pyck.to_device, id="DeviceArray", marks=ON_A_GPU),
    ]
)
def put(request):
    return request.param()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            lambda x: pyck.rearrange(x, "n a b c -> (a n) c b"),
            einops.rearrange(X, "n a b c -> (a n) c b"),
        ),
        (pyck.permute, X.T),
        (lambda x: pyck.copy(tuple(x)), X),
        (lambda x: pyck.copy([x, x[::-1]]), np.array([X, X[::-1]])),
        (lambda x: pyck.view(x)[::-1].evaluate(), X[::-1]),
        (lambda x: pyck.copy([pyck.view(a).T for a in x]), np.array([a.T for a in X])),
        (lambda x: ck_tile.generic_permute(x, (3, 2, 1, 0)), X.T),
    ],
)
def test_the_result_is_like_the_items(put, call, expected):
    items = list(map(put, X))
    result = call(items)
    assert type(result) is type(items[0])
    assert (result.dtype, result.device) == (items[0].dtype, items[0].device)
    assert_same_bits(pyck.to_numpy(result).view("u2"), expected)


def test_a_list_goes_to_numpy(put):
    assert_same_bits(pyck.to_numpy(list(map(put, X))).view("u2"), X)


def test_items_that_do_not_stack_are_refused(put):
    a, b = map(put, X)
    with pytest.raises(ValueError, match=r"\(3, 4, 5\) and \(4, 5\)"):
        pyck.permute([a, put(X[0, 0])])
    with pytest.raises(ValueError, match="2 and 1 items"):
        pyck.permute([[a, b], [a]])
    with pytest.raises(TypeError, match="one array"):
        pyck.copy([a, b], out=[a, b])


def test_dtypes_promote_as_in_numpy_and_the_first_library_decides():
    torch = pytest.importorskip("torch")
    items = [torch.tensor([1, 2], dtype=torch.int8), np.float16([3, 4]), torch.tensor([5.0, 6])]
    assert_same_bits(pyck.permute(items).numpy(), np.float32([[1, 3, 5], [2, 4, 6]]))
    assert_same_bits(pyck.permute(items[1:]), np.float32([[3, 5], [4, 6]]))


def test_device_arrays_stay_on_their_device(device_backend):
    items = list(map(pyck.to_device, X))
    result = pyck.permute(items)
    assert type(result) is pyck.DeviceArray
    assert_same_bits(pyck.to_numpy(result), X.T)
    with pytest.raises(ValueError, match="on the host"):
        pyck.permute([items[0], X[1]])
