"""Functions of float64 arrays to differentiate, and NumPy's finite differences as their oracle."""

import random
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from pyck import ck
from support.array_programs import KINDS, ArrayProgram

# Of `x` with shape (4, 6, 5) and `y` with shape (6, 1), whose items lie between 0.1 and 0.9.
_SPELLINGS = """
x + y; x - y; x * y; x / y; y / x; -x; x // y; x % y; x**y; x**3; x**8; x**-1; x**0.5; 2.5**x; x**0
abs(x - y); np.copysign(x, y - 0.5); np.maximum(x, y); np.minimum(x, 0.5); x.clip(0.3, y + 0.3)
np.sign(x - y) * x; np.floor(x * 3) + x; np.where(x > y, x * x, y); np.fmax(x, y); np.hypot(x, y)
np.exp(x); np.exp2(x); np.expm1(x); np.log(x); np.log2(x); np.log10(x); np.log1p(x); np.sin(x)
np.cos(x); np.tan(x); np.arcsin(x); np.arccos(x); np.arctan(x); np.arctan2(x, y - 0.5); np.sinh(x)
np.cosh(x); np.tanh(x); np.arcsinh(x); np.arccosh(x + 1); np.arctanh(x); np.logaddexp(x, y)
abs(x + 1j * y); ((x + 1j * y) / (y - 1j * x * x)).imag; ((x * (1 + 2j)).conj() * (x + 1j)).real
abs((x + 1j * y).prod(0)); abs((x + 1j * y)[:, [0, 0, 3]].sum(1)); (x * 1j + y).var(2); x.sum()
x.sum(1, keepdims=True) * x; x.mean((0, 2)); x.prod(2); x.max(1); x.min(); x.var(0); x.std()
(x * (x > 0.3)).prod(2); np.linalg.norm(x, axis=1); x / x.sum(-1)[..., None]; x[:1].sum(0)
x[:0].sum(0); x.T; x.transpose(1, 0, 2).reshape(8, 15); x[1:, ::2, ::-1]; x[None, 2, 4:0:-3]
x[0, 0, 0]; x[:0]; x[..., :2] * x[..., 3:]; x[:, ::2] * x[:, 1::2]; x[0] * x[1] + x[3]
x[1:] * x[:-1]; x[::-2] * x[::2]; np.broadcast_to(y, (3, 6, 2)); np.tile(x, (2, 1, 3))
x.repeat(3, 1); np.roll(x, (1, 4), (0, 2)); np.pad(x, (1, 2)); np.pad(x, 1, constant_values=3)
np.pad(x, (2, 0), "edge"); np.pad(x, 3, "reflect"); np.pad(x, (9, 7), "reflect")
np.pad(x, (2, 7), "symmetric"); np.pad(x, (5, 9), "wrap"); np.tril(x); np.pad(y, 2, "edge")
np.pad(y, 2, "reflect"); x.diagonal(1, 1, 2); np.diff(x, 2); np.gradient(x)[1]; windows(x, 3, 1)
windows(x, (2, 3), (0, 2)).max((-1, -2)); windows(x, 2, 2)[:, :, ::2]; windows(x.ravel(), 40)
windows(x, (2, 3), (1, 1)); windows(x, 6, 1); windows(x, 1, 0); np.concatenate([x, x * y, x[:1]])
np.stack([x, x * x], -1); np.stack(np.split(x, 3, 1)[::-1]); x[[3, 0, 3]]; x[:, [[0], [5]], [1, 1]]
x.take([7, 7, 100]); np.take(x, [[-9, 9]], 2, mode="wrap")
np.take_along_axis(x, x.argmin(1, keepdims=True), 1); x[x[0, :4, 0].argmax()]; y[[]]
np.full_like(x, y[0, 0]) * x; x * (x * 9).astype("i4")
"""
SPELLINGS = [each.strip() for line in _SPELLINGS.strip().splitlines() for each in line.split(";")]

_SWIZZLE = [ck.make_pass_through_transform(2), ck.make_xor_transform((4, 4))]
_PADDED = ck.transform_tensor_descriptor(
    ck.make_naive_tensor_descriptor((4, 7), (20, 3)),
    [ck.make_pass_through_transform(4), ck.make_pad_transform(7, 1, 2)],
    [[0], [1]],
    [[0], [1]],
)

# What NumPy lacks. pyck's own values, which other tests check, are differenced instead.
OF_VIEWS = {
    **{op.__name__: lambda x, y, op=op: op(x - y) for op in (pyck.ops.erf, pyck.ops.gelu)},
    **{op.__name__: lambda x, y, op=op: op(x - y) for op in (pyck.ops.sigmoid, pyck.ops.silu)},
    "relu": lambda x, y: pyck.ops.relu(x - y),
    "rsqrt": lambda x, y: pyck.ops.rsqrt(x),
    "stepped windows": lambda x, y: x.windows((3, 2), (1, 2), step=(2, 3)),
    "dilated windows": lambda x, y: x.ravel().windows(5, step=6, dilation=4),
    "windows with gaps": lambda x, y: x.ravel().windows(3, step=7, dilation=2),
    "a pixel as fill": lambda x, y: x.pad(((1, 1), (0, 0), (0, 2)), fill=y),
    "xor": lambda x, y: x.ravel()[:32].reshape(2, 4, 4).transform(_SWIZZLE, *[[[0], [1, 2]]] * 2),
    "descriptor": lambda x, y: pyck.view(x.ravel(), _PADDED),
}


def case(name):
    """A function for `pyck.jit`, one of ndarrays that computes the same, and their arguments."""
    rng = np.random.default_rng(0)
    arrays = [rng.uniform(0.1, 0.9, shape) for shape in ((4, 6, 5), (6, 1))]
    if name in OF_VIEWS:
        return OF_VIEWS[name], pyck.fuse(OF_VIEWS[name]), arrays
    function = eval(f"lambda x, y: {name}", {"np": np, "windows": sliding_window_view})
    return function, function, arrays


CASES = [*SPELLINGS, *OF_VIEWS]


def random_program(seed, max_items=200):
    """As `case`. The function gives one array, which is not linear in its float arguments."""
    rng = random.Random(seed)
    while True:
        program = ArrayProgram(rng, rng.choice(list(KINDS)), max_items)
        kinds = {program.values[name].dtype for name in [*program.results, "x0"]}
        if kinds == {np.dtype("f8")} and "'f4'" not in str(program):
            break
    numbers = np.random.default_rng(rng.getrandbits(32))
    arrays = [
        numbers.normal(size=x.shape) if x.dtype == "f8" else x for x in program.inputs.values()
    ]

    def function(*arrays):
        results = program.function(*(x.copy() if x.dtype == "f8" else x for x in arrays))
        return np.concatenate([np.sin(each).ravel() for each in results])

    try:
        pyck.jit(function)(*arrays)
    except TypeError:  # It assigns to what pyck cannot follow.
        return random_program(rng.random(), max_items)
    function.__doc__ = str(program)
    return function, function, arrays


def difference(oracle, arrays, tangents, step=1e-6):
    """The oracle's derivative in the direction of the tangents, of which some may be None."""

    def at(distance):
        pairs = zip(arrays, tangents, strict=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.asarray(oracle(*(x if t is None else x + distance * t for x, t in pairs)))

    return (at(step) - at(-step)) / (2 * step)


def directions(arrays, seed=1):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=x.shape) if x.dtype.kind == "f" else None for x in arrays]
