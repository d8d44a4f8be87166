"""An assignment to a view warns just where NumPy would have done something else."""

import operator
import warnings

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits

X, Y = np.random.default_rng(0).random((2, 4, 6), np.float32)


def function_of(body):
    namespace = {"np": np, "pyck": pyck}
    exec(compile(f"def f(x, y):\n {body}", "<user>", "exec"), namespace)
    return namespace["f"]


def warnings_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(), caught


@pytest.mark.parametrize(
    "body",
    [
        "x *= 0.9; return x + y",
        "z = x[1:]; z += 1; return x",
        "z = x.T; z += 1; return z",
        "z = x.reshape(-1)[::2]; z -= 1; return z",
        "z = x[:, ::2].reshape(-1); z -= 1; return z",
        "z = x[::-1, ::-1].reshape(3, 8); z -= 1; return z",
        "z = np.swapaxes(x, 0, 1).T.reshape(-1); z /= 2; return z",
        "z = x[0, 0, ...]; z += 1; return z + y",
        "z = x[0]; z += x[1]; return z",
        "z = x.real; z **= 2; return z",
        "t = x * 2; z = t[1:]; z += 1; return t",
        "t = x * 2; z = t[1:]; t += 1; return z * 2",
        "t = u = x * 2; t += 1; return t + u",
        "t = x.astype('f2'); t += y; return t",
        "t = x * 2; np.add(x, 1, out=x); return t",
        "t = x[0] * 2; np.add(x, 1, out=x); np.add(t, 0, out=y[0]); return y",
        # NumPy and pyck agree on these.
        "t = x * 2; t += y; t *= t; return t",
        "t = 0\n for k in range(4): t += x[k]\n return t",
        "t = x * 2; s = t + 1; t += 1; return s + t",
        "t = (x * 2).T[1:]; t += 1; return t",
        "t = x.astype('f4'); t += y; return t + x",
        "t = +x; t += y; return t + x",
        "t = np.pad(x, 1, 'edge'); t += 1; return t",
        "t = np.pad(x, 0); t += 1; return t + x",
        "t = x.T.reshape(-1); t += 1; return t",
        "t = x[:, :4].reshape(-1); t += 1; return t",
        "t = u = x[0, 0]; t += x[0, 1]; return t * u * y",
        "np.add(x, 1, out=x); return x * 2",
        "t, u = y * 2, x[1:]; np.add(x, 1, out=x); return t[1:] + u",
    ],
)
def test_a_warning_comes_where_numpy_differs(body):
    function, ours, theirs = function_of(body), [X.copy(), Y.copy()], [X.copy(), Y.copy()]
    expected = function(*theirs)

    result, caught = warnings_of(lambda: pyck.fuse(function)(*ours))

    pairs = zip([result, *ours], [expected, *theirs], strict=True)
    agrees = all(a.dtype == b.dtype and np.array_equal(a, b) for a, b in pairs)
    assert bool(caught) != agrees
    assert all((each.filename, each.lineno) == ("<user>", 2) for each in caught)


OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_each_operator_keeps_its_released_result(name):
    x = np.arange(1, 7)
    with pytest.warns(UserWarning, match=r"int64 array of shape \(6,\) as it was.*out="):
        result = pyck.fuse(getattr(operator, f"__i{name}__"))(x, 2)
    assert_same_bits(result, getattr(operator, f"__{name}__")(np.arange(1, 7), 2))
    assert_same_bits(x, np.arange(1, 7))


def test_aliases_are_followed_through_a_nested_fused_function():
    tail = pyck.fuse(lambda a: a[1:])

    @pyck.fuse
    def outer(x):
        z = tail(x)
        z += 1
        return z

    with pytest.warns(UserWarning, match="NumPy would change it"):
        assert_same_bits(outer(X), X[1:] + 1)


def test_a_view_outside_a_fused_function():
    v = pyck.view(X)
    with pytest.warns(UserWarning, match="NumPy would change it"):
        v += 1
    assert_same_bits(v.evaluate(), X + 1)
