"""What people read about a view: its repr, and `explain`."""

import re

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits

A = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
B = np.arange(6, dtype=np.float32)


@pytest.mark.parametrize(
    "text",
    [
        "a",
        "(a * 2) + b",
        "a.permute(2, 0, 1).astype(float16)",
        "a.reshape((10, 12))",
        "a[1:3, 0, None, ::2]",
        "a[::-1, 3:0:-1, 1:4:2]",
        "a.pad([(0, 0), (1, 2), (0, 0)], constant_values=7)",
        'a.pad([(1, 1), (0, 0), (0, 3)], "reflect")',
        "a[:, :1, :].broadcast_to((2, 4, 3, 6))",
        "a.windows((2, 3), (2, 0))",
        "a.windows((2,), (1,), step=(2,), dilation=(2,))",
        "((-2) ** a) * -0.0",
        "where(a > 3, sqrt(a), -1.5)",
    ],
)
def test_a_repr_shows_the_expression_as_python(text):
    names = {**vars(np), "a": pyck.view(A), "b": pyck.view(B)}
    view = eval(text, names)
    assert isinstance(view, pyck.View)
    assert repr(view) == f"<pyck.View of shape {view.shape} and dtype {view.dtype} on cpu: {text}>"


def test_the_index_in_a_repr_selects_the_same_items():
    rng, x = np.random.default_rng(0), np.arange(7)
    for start, stop, step in rng.integers(-8, 8, (300, 3)).tolist():
        view = pyck.view(x)[start : stop : step or None]
        shown = repr(view).rpartition(" on cpu: ")[2][:-1]
        assert_same_bits(eval(shown, {"a": x}), x[start : stop : step or None])


def test_the_repr_of_a_huge_expression_is_short():
    view = pyck.view(B)
    for _ in range(500):
        view = view * view
    assert len(repr(view)) < 300


def section(text, title):
    return re.search(rf"^{title}:\n((?:  .*\n?)*)", text, re.MULTILINE)[1]


@pytest.mark.parametrize("decorator", [pyck.fuse, pyck.jit])
def test_a_function_is_explained_in_its_own_names_and_axes(decorator):
    @decorator
    def f(images, bias, scale):
        return (images * scale + bias).T

    out = np.zeros((4, 5, 6), np.float32)
    text = pyck.explain(f, A.T, B[:4], scale=2, out=out)
    assert text.startswith("result: float32 (4, 5, 6) on ")
    assert section(text, "inputs").splitlines() == [
        "  images: float32 (6, 5, 4), contiguous along axis 0",
        "  bias: float32 (4,), C-contiguous",
    ]
    assert section(text, "steps").splitlines() == [
        "  t1 = images * 2  # float32 (6, 5, 4)",
        "  t2 = t1 + bias  # float32 (6, 5, 4)",
        "  t3 = t2.permute(2, 1, 0)  # float32 (4, 5, 6)",
        "  result = t3",
    ]
    assert section(text, "slow paths") == "  none\n"
    assert "reads images" in text.partition("launch 1")[2]
    assert not out.any()


X = np.ones((64, 48), np.float32)


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda x: x[:61, :47].T.reshape(61, 47) * x[:61, :1], {}, "x is read at computed offsets"),
        (np.tan, {}, "tan of float32 runs item by item"),
        (lambda x: x * np.exp(x[:, :1]), {}, "exp is computed 48 times"),
        (lambda x: x[::-1], {"out": X}, "result goes through a temporary"),
    ],
)
def test_a_slow_path_is_named_with_its_cause(function, options, cause):
    assert cause in section(pyck.explain(pyck.jit(function), X, **options), "slow paths")


def test_odd_rows_are_slow_on_a_device_only_where_nothing_is_compiled(device_backend):
    x = pyck.view(pyck.to_device(np.ones((64, 127), np.float32)))
    assert section(pyck.explain(x + x[0]), "slow paths") == "  none\n"
    assert "item by item" in section(pyck.explain(x[:, 1:] * 2), "slow paths")


def test_methods_and_verbs_are_explained_and_nothing_is_written():
    class Model:
        @pyck.jit
        def forward(self, state):
            return {"y": state["x"] * 2}

    assert "t1 = state_0 * 2" in pyck.explain(Model().forward, {"x": X})
    assert "t1 = x.permute(1, 0)" in pyck.explain(pyck.permute, X, (1, 0))
    other = np.zeros_like(X)
    with pytest.raises(TypeError, match="no values"):
        pyck.explain(pyck.fuse(lambda x, y: pyck.copy(x, out=y)), X, other)
    assert not other.any()


def test_arguments_need_a_function():
    with pytest.raises(TypeError, match="only after a function"):
        pyck.explain(pyck.view(X), X)
