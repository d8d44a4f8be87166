"""Mistakes and limits. Each is refused at once, with the caller's values and nothing written."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from numpy.exceptions import AxisError

import pyck

X = np.arange(6, dtype=np.uint8).reshape(2, 3)
V = pyck.view(X)
HUGE = 2**63 - 2
NAMES = {"np": np, "pyck": pyck, "pickle": pickle, "ml_dtypes": ml_dtypes}
NAMES |= {"x": X, "v": V, "HUGE": HUGE, "text": pyck.view(np.array(["ab"]))}

MISTAKES = {
    TypeError: [
        ("bool(v > 0)", "truth value"),
        ("v[0] = 1", "immutable"),
        ("v[0.5]", "0.5"),
        ("v[x > 0]", "by a mask"),
        ("v[v > 0]", "by a mask"),
        ("v[True]", "True"),
        ("v[1.0]", "1.0"),
        ("v[0.5:]", "slice indices"),
        ("len(v[0, 0])", "no length"),
        ("iter(v[0, 0])", "no length"),
        ("hash(v)", "unhashable"),
        ("pickle.dumps(v)", "evaluate it"),
        ("v.permute(1.0, 0.0)", r"\(1.0, 0.0\)"),
        ("v.reshape(2.0, 3)", r"\(2.0, 3\)"),
        ("v.reshape(True, 6)", "True"),
        ("v.pad(1.5)", "1.5"),
        ("v.pad(1, constant_values='a')", "'a'"),
        ("v.pad(1, constant_values=v[0, 0])", "host number"),
        ("v.windows(2, 1, step=1.0)", "step"),
        ("v.rearrange(3)", "string"),
        ("v.rearrange('a (b c) -> a b c', b=1.0)", "axis b"),
        ("v.astype('float7')", "float7"),
        ("v.astype('U3')", "U3"),
        ("v.astype(object)", "object"),
        ("v.astype(ml_dtypes.int2)", "int2"),
        ("text + 1", "U2"),
        ("np.where(text, 1, 2)", "U2"),
        ("v + 'a'", "U1"),
        ("v + None", "object"),
        ("v @ v.T", "no matmul"),
        ("(v > 0) - (v > 1)", "subtract"),
        ("(v / 2) << 1", "left_shift"),
        ("np.exp(v * 1j)", "exp for complex"),
        ("np.sort(v)", "no sort"),
        ("np.fix(v)", r"no fix: write np.trunc\(v\)"),
        ("np.i0(v)", "no i0: compose.*keeps one pass"),
        ("np.matmul(v, v.T)", "no matmul"),
        ("np.add.accumulate(v)", "add.accumulate"),
        ("np.add(v, 1, where=x > 0)", "where"),
        ("np.where(v)", "no nonzero"),
        ("np.clip(v, 1)", "a_max"),
        ("np.flip(v, order='F')", "order"),
        ("pyck.view(np.array([None]))", "object"),
        ("pyck.view(np.ma.array(x))", "mask"),
        ("pyck.elementwise(np.add, x)", "2 input"),
        ("pyck.elementwise(len, x)", "len"),
        ("pyck.fuse(3)", "3"),
        ("pyck.fuse(lambda a: None)(x)", "returned None"),
        ("pyck.copy(x, out=out, dtype='i2')", "int16.*uint8"),
        ("pyck.copy(text, out=out)", "U2"),
        ("v.evaluate(out=[0])", "list"),
    ],
    IndexError: [
        ("v[2]", r"index 2 .* axis 0 of shape \(2, 3\)"),
        ("v[0, -4]", "index -4"),
        ("v[0, 0, 0]", "too many"),
        ("v[..., ...]", "ellipsis"),
    ],
    AxisError: [("v.permute(0, 2)", "axis 2"), ("v.windows(2, -3)", "axis -3")],
    ValueError: [
        ("v[::0]", "zero"),
        ("v[(None,) * 63]", "65 axes"),
        ("v.permute(0, 0)", "repeat"),
        ("v.permute(0)", r"\(2, 3\)"),
        ("v[0].mT", r"\(3,\)"),
        ("v.reshape(4, -1)", r"\(2, 3\).*\(4, -1\)"),
        ("v.reshape(-1, -1)", "one length of -1"),
        ("v.reshape(-2, -3)", "negative"),
        ("v[:0].reshape(0, -1)", "reshape"),
        ("v[:0].reshape(0, 2**70)", "too large"),
        ("v.broadcast_to((3, 3))", r"\(2, 3\) to \(3, 3\)"),
        ("v.broadcast_to((-1, 2, 3))", "-1"),
        ("v.broadcast_to((HUGE, 2, 3))", "too large"),
        ("v + v.T", r"\(2, 3\) and \(3, 2\)"),
        ("v.pad(-1)", "negative"),
        ("v.pad([(1, 1)] * 3)", r"\(2, 3\)"),
        ("v.pad(HUGE)", "too large"),
        ("v[0, :1].pad((0, HUGE), 'wrap')", "too large"),
        ("v.pad(1, 'mean')", "'mean'"),
        ("v.pad(1, 'edge', constant_values=1)", "no use"),
        ("v[:0].pad(1, 'wrap')", "empty axis 0"),
        ("v.pad(1, constant_values=300)", "uint8.*300"),
        ("v.pad(1, constant_values=(0, np.int64(-1)))", "-1"),
        ("v.pad(1, constant_values=1.5)", "1.5"),
        ("v.pad(1, constant_values=np.nan)", "nan"),
        ("(v > 0).pad(1, constant_values=2)", "bool"),
        ("v.astype('f2').pad(1, constant_values=1e5)", "float16"),
        ("v.astype('float8_e4m3fn').pad(1, constant_values=-np.inf)", "inf"),
        ("v.astype('f4').pad(1, constant_values=1j)", "1j"),
        ("text.pad(1, constant_values='abc')", "too long"),
        ("v.windows(4, 1)", "length 4.*has 3"),
        ("v.windows(2, 1, dilation=3)", "spans 4"),
        ("v.windows(HUGE, 1)", str(HUGE)),
        ("v.windows(-1, 1)", "negative"),
        ("v.windows(2)", "one length for each"),
        ("v.windows(1, 1, step=0)", "step"),
        ("v.windows(1, 1, step=HUGE)", "step"),
        ("v.windows(1, 1, dilation=HUGE)", "dilation"),
        ("v.windows((1, 1), step=(1, 1, 1))", r"step \(1, 1, 1\)"),
        ("v.rearrange('a b')", "->"),
        ("v.rearrange('a b -> a')", r"\(2, 3\) by 'a b -> a'"),
        ("pyck.rearrange(x, 'a (b c) -> a b c', b=2)", "'b': 2"),
        ("pyck.rearrange(x, 'a (b c) -> a b c', b=0)", "length of 0"),
        ("pyck.rearrange(x, 'a (b c) -> a b c', b=-1)", "negative"),
        ("pyck.rearrange(x, 'a b -> (a b)', out=out)", r"\(6,\).*\(2, 3\)"),
        ("v[0].evaluate(out=out)", r"\(3,\).*\(2, 3\)"),
        ("pyck.copy(v.T, out=out)", r"broadcast shape \(3, 2\)"),
        ("v.evaluate(out=np.broadcast_to(out, (2, 3)))", "read-only"),
        ("v.evaluate(out=out, stream=1)", "on the host"),
        ("pyck.evaluate(v, v, out=out)", "tuple of 2"),
        ("pyck.evaluate(v, v.T, out=(out, out))", r"\(3, 2\)"),
        ("pyck.evaluate(v, v + 1, out=(out, out[::-1]))", "overlap"),
        ("v.evaluate(out=pyck.view(out) + 1)", "arithmetic"),
        ("v.evaluate(out=pyck.view(out).astype('i2'))", "cast"),
        ("v.evaluate(out=pyck.view(out)[0].broadcast_to((2, 3)))", "overlaps itself"),
        ("v.evaluate(out=pyck.view(out).reshape(-1)[:4].windows(3))", "overlaps itself"),
        ("v.evaluate(out=pyck.view(out)[:1].pad([(0, 1), (0, 0)], 'edge'))", "overlaps itself"),
        ("v[:, :2].evaluate(out=pyck.view(out)[:, :1].pad([(0, 0), (1, 0)], 'wrap'))", "overlaps"),
        ("pyck.evaluate(v, v, out=(out, pyck.view(x.copy())[0].broadcast_to((2, 3))))", "overlaps"),
    ],
}


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [pytest.param(error, *case, id=case[0]) for error, cases in MISTAKES.items() for case in cases],
)
def test_mistakes(error, code, message):
    out = np.full((2, 3), 99, np.uint8)
    with pytest.raises(error, match=message):
        exec(code, {**NAMES, "out": out})
    assert (out == 99).all()


@pytest.mark.parametrize(("name", "value"), [("shape", (3, 2)), ("dtype", np.int8)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_array_that_has_changed_is_refused(name, value):
    x = X.copy()
    v = pyck.view(x) + 1
    v.evaluate()
    setattr(x, name, value)
    with pytest.raises(ValueError, match=r"was uint8 \(2, 3\)"):
        v.evaluate()


def test_data_never_changes_device(device_backend):
    on_device = pyck.to_device(X)
    d = pyck.view(on_device)
    for mistake in (
        lambda: d + np.zeros((33, 1, 1)),
        lambda: d * pyck.view(np.array(2)).reshape(1),
        lambda: pyck.evaluate(d, V),
        lambda: d.evaluate(out=X.copy()),
        lambda: V.evaluate(out=d),
    ):
        with pytest.raises(ValueError, match=r"pyck\.to_device"):
            mistake()
    with pytest.raises(TypeError, match=r"pyck\.to_numpy"):
        np.asarray(d)


def test_doubling_fifty_times_is_planned_once():
    v = pyck.view(np.float64([1, -3]))
    for _ in range(50):
        v = v + v
    assert v.evaluate().tolist() == [2**50, -3 * 2**50]


def test_the_deepest_chain_runs_and_one_more_step_is_refused():
    v = pyck.view(np.int32([5]))
    for _ in range(1023):
        v = -v
    assert v.evaluate().tolist() == [-5]
    with pytest.raises(ValueError, match="1024 steps in a row"):
        abs(v)


def test_the_limit_on_arrays_counts_each_once():
    arrays = [np.full(3, k) for k in range(64)]
    total = pyck.view(arrays[0])
    for array in arrays[1:63] * 2:
        total = total + array
    assert total.evaluate().tolist() == [62 * 63] * 3
    with pytest.raises(ValueError, match="64 arrays"):
        total + arrays[63]
    with pytest.raises(ValueError, match="64 arrays"):
        pyck.evaluate(total, total)


def test_the_limit_on_scalars():
    v = pyck.view(np.int64([0]))
    for k in range(256):
        v = v + k
    assert v.evaluate().tolist() == [255 * 128]
    with pytest.raises(ValueError, match="256 scalars"):
        v + 1


def test_the_limit_on_steps():
    level = [-V for _ in range(4096)]
    with pytest.raises(ValueError, match="4096 steps"):  # noqa: PT012
        while len(level) > 1:
            level = [a + b for a, b in zip(level[::2], level[1::2], strict=True)]
    assert len(level) == 2
