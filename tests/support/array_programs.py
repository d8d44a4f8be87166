"""Random NumPy code that reduces, joins, gathers and assigns. It runs as it is, and under jit.

Floats hold small whole numbers or NaN, so every sum is exact in any order, and NumPy is an oracle.
"""

import math
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from support.backends import GUARD_BYTES, Layout, dense_strides
from support.typed_arrays import Guarded, assert_none_wrong, random_bits

DTYPES = ["f4", "f4", "f4", "f8", "f8", "i4", "i8", "u1", "i1", "i2", "u2", "u8", "?", "c8"]
_EXACT = 2**22
_NAMES = {"np": np, "windows": sliding_window_view}


def draw_shape(rng, items):
    rank, shape = rng.choice([1, 2, 2, 2, 3, 3, 4]), []
    for k in range(rank):
        fair = items ** (1 / (rank - k))
        length = rng.choice([fair, fair, 2 ** round(math.log2(fair)), rng.randint(1, 12), 16, 32])
        shape.append(max(round(items if k == rank - 1 else min(length, items)), 1))
        items = max(items / shape[-1], 1)
    rng.shuffle(shape)
    return tuple(shape)


def _axis(rng, x):
    return rng.randrange(-x.ndim, x.ndim)


def _axes(rng, x):
    some = tuple(rng.sample(range(x.ndim), rng.randint(1, x.ndim)))
    return rng.choice([None, some, some, -1, -1, 0])


def _slices(rng, x):
    def one(n):
        begin, end = sorted(
            rng.choice([0, 0, 1, n // 2, n - 1, n, n, rng.randint(0, n)]) for _ in "ab"
        )
        return rng.choice(
            [
                ":",
                ":",
                ":",
                "1:",
                ":-1",
                "::-1",
                "::2",
                "1::3",
                "::-2",
                f"{begin}:{end}",
                str(rng.randrange(n or 1)),
            ]
        )

    return ", ".join(map(one, x.shape)) + ", ..."


def reduced(rng, p, v, x):
    name = rng.choice(
        ["sum", "sum", "sum", "max", "min", "any", "all", "nansum", "nanmax", "count_nonzero"]
    )
    return f"np.{name}({v}, axis={_axes(rng, x)}, keepdims={rng.random() < 0.5})"


def positioned(rng, p, v, x):
    return f"{v}.{rng.choice(['argmax', 'argmin'])}({rng.choice([None, _axis(rng, x), -1])})"


def multiplied(rng, p, v, x):
    terms = f"({v} | 1)" if x.dtype.kind in "iu" else f"np.where({v} > 0, 1, -1).astype('f4')"
    return f"{terms}.prod({_axes(rng, x)})"


def centred(rng, p, v, x):
    axes = _axes(rng, x)
    first = f"({v} - {v}.{rng.choice(['max', 'min', 'sum'])}({axes}, keepdims=True))"
    axes = rng.choice([axes, axes, _axes(rng, x)])
    second = f"abs({first}).{rng.choice(['max', 'sum'])}({axes}, keepdims=True)"
    spread = f"np.broadcast_to({v}.max({axes}, keepdims=True), {x.shape})"
    return rng.choice([first, first, f"{first} + {second}", f"{first} + {second}", spread])


def in_blocks(rng, p, v, x):
    block = rng.choice([2, 3, 4, 8, 16, 32, 128])
    count = x.shape[-1] // block
    blocks = f"{v}[..., :{count * block}].reshape({(*x.shape[:-1], count, block)})"
    centred = f"({blocks} - {blocks}.max(-1)[..., None]).reshape({(*x.shape[:-1], count * block)})"
    return rng.choice([f"{blocks}.sum(-1)", centred, centred])


def pooled(rng, p, v, x):
    axes = tuple(rng.sample(range(x.ndim), min(x.ndim, rng.randint(1, 2))))
    sides = tuple(rng.choice([2, 3, 3, 5, 7]) for _ in axes)
    padded = rng.choice([v, f"np.pad({v}, 1)", f"np.pad({v}, 2, 'reflect')"])
    name, last = rng.choice(["sum", "max"]), tuple(range(-len(axes), 0))
    return f"windows({padded}, {sides}, {axes}).{name}({last})"


def joined(rng, p, v, x):
    axis = _axis(rng, x)
    count = rng.choice([2, 2, 3, 3, 5, 9, 20]) if x.size < p.max_items // 4 else 2
    parts = [rng.choice([p.like(rng, x), f"{v} + {k}", f"np.flip({v})"]) for k in range(count)]
    if rng.random() < 0.5:
        return f"np.stack([{', '.join(parts)}], {rng.randint(0, x.ndim)})"
    before = ":, " * (axis % x.ndim)
    parts = [f"({part})[{before}:{rng.choice([1, 3, 'None', 'None', -1, 0])}]" for part in parts]
    return f"np.concatenate([{', '.join(parts)}], {axis})"


def gathered(rng, p, v, x):
    axis = rng.randrange(x.ndim)
    n, kind = x.shape[axis], rng.random()
    if kind < 0.2 or n == 0:
        return f"np.take_along_axis({v}, {v}.argmax({axis}, keepdims=True), {axis})"
    dtype = rng.choice(["i8", "i8", "i4", "i2", "u1", "u8"])
    if kind < 0.4:
        shape = tuple(
            rng.choice([3, n]) if k == axis else rng.choice([m, m, 1])
            for k, m in enumerate(x.shape)
        )
        return f"np.take_along_axis({v}, {p.indices(rng, shape, -n, n, dtype)}, {axis})"
    shape = rng.choice([(n,), (5,), (n // 2 + 1, 2), (0,)])
    if kind < 0.6:
        indices = p.indices(rng, shape, -2 * n, 2 * n, rng.choice(["i8", "i2", "u1"]))
        return f"np.take({v}, {indices}, {axis}, mode={rng.choice(['clip', 'wrap'])!r})"
    items = [rng.choice([":", ":", "::-1", "0", "None, :"]) for _ in x.shape]
    for k in {axis, rng.choice([axis, axis, rng.randrange(x.ndim)])}:
        items[k] = p.indices(rng, shape, -x.shape[k], x.shape[k], dtype)
    return f"{v}[{', '.join(items)}]"


def moved(rng, p, v, x):
    order = rng.sample(range(x.ndim), x.ndim)
    widths = [rng.choice([(0, 0), (0, 0), (1, 0), (0, n)]) for n in x.shape]
    return rng.choice(
        [
            f"{v}.transpose({order})", f"{v}.transpose({order})", f"{v}[{_slices(rng, x)}]",
            f"{v}[{_slices(rng, x)}]", f"{v}.ravel()", f"{v}.reshape({x.shape[::-1]})",
            f"np.pad({v}, (1, 2))", f"np.pad({v}, (3, 1), 'symmetric')",
            f"np.pad({v}, {widths})", f"np.roll({v}, 3, {_axis(rng, x)})",
            f"np.tile({v}, 2)", f"{v}.repeat(2, {_axis(rng, x)})",
            f"np.diff({v}, axis={_axis(rng, x)})",
            f"{v}.copy()", f"np.zeros_like({v})", f"np.tril({v})" if x.ndim > 1 else v,
        ]
    )  # fmt: skip


def combined(rng, p, v, x):
    other = rng.choice([p.like(rng, x), rng.choice(list(p.values)), "2"])
    return rng.choice([f"{v} + {other}", f"np.where({v} > 0, {v}, {other})", f"{v} == {other}"])


def assigned(rng, p, v, x):
    key, other = _slices(rng, x), p.like(rng, x)
    return rng.choice(
        [
            f"{v}[{key}] = 1", f"{v}[{key}] = {other}[{key}] + 1", f"{v}[{key}] += {other}[{key}]",
            f"{v}[{v} > 1] = 0", f"{v} -= {v}.max({_axes(rng, x)}, keepdims=True)", f"{v} *= 2",
            f"{v}[...] = np.flip({v})", f"{v}.T[{rng.choice(['0', '1:', '::2'])}] = 3",
        ]
    )  # fmt: skip


KINDS = {
    "reductions": [reduced, reduced, positioned, multiplied, centred, centred, in_blocks, pooled],
    "joins": [joined, joined, joined, reduced, centred],
    "gathers": [gathered, gathered, gathered, reduced, joined],
    "assignments": [assigned, assigned, assigned, moved],
}


class ArrayProgram:
    def __init__(self, rng, kind, max_items):
        self.max_items = max_items
        self.inputs, self.values, self.lines = {}, {}, []
        items = max_items ** rng.choice([rng.random(), rng.uniform(0.7, 1)])
        self._dtype = np.dtype(rng.choice(DTYPES))
        last = self._add_numbers(rng, draw_shape(rng, items))
        steps = [
            rng.choice(KINDS[kind] + [moved, moved, combined]) for _ in range(rng.randint(0, 3))
        ]
        steps.insert(rng.randint(0, len(steps)), rng.choice(KINDS[kind]))
        for step in steps:
            name = rng.choice([last, last, last, rng.choice(list(self.values))])
            if self.values[name].ndim:
                last = self._try(step(rng, self, name, self.values[name]), step is assigned) or last
        self.results = list(dict.fromkeys([last, rng.choice([last, *self.values])]))

    def __str__(self):
        inputs = (f"# {name}: {x.dtype} {x.shape}" for name, x in self.inputs.items())
        return "\n".join([*inputs, *self.lines, f"# results: {self.results}"])

    def like(self, rng, x):
        """The name of a value of that shape."""
        names = [name for name, each in self.values.items() if each.shape == x.shape]
        return rng.choice(names) if rng.random() < 0.7 else self._add_numbers(rng, x.shape)

    def indices(self, rng, shape, low, high, dtype):
        limits = np.iinfo(dtype)
        low, high = max(low, limits.min), min(high, limits.max)
        numbers = np.random.default_rng(rng.getrandbits(32)).integers(
            low, max(high, low + 1), shape
        )
        return self._add_input(numbers.astype(dtype), is_value=False)

    def _add_numbers(self, rng, shape):
        seed, dtype = rng.getrandbits(32), self._dtype
        if dtype.kind in "biu":
            return self._add_input(random_bits(math.prod(shape), dtype, seed).reshape(shape))
        numbers = np.random.default_rng(seed).integers(-9, 10, (2, *shape))
        values = (numbers[0] + 1j * numbers[1] if dtype.kind == "c" else numbers[0]).astype(dtype)
        for _ in range(rng.choice([0, 0, 0, 1, 3]) if values.size else 0):
            values.flat[rng.randrange(values.size)] = np.nan
        return self._add_input(values)

    def _add_input(self, values, is_value=True):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = values
        if is_value:
            self.values[name] = values.copy()
        return name

    def _try(self, text, is_statement):
        """Keeps the line if NumPy takes it, and its numbers are exact."""
        name = f"v{len(self.lines)}"
        line = text if is_statement else f"{name} = {text}"
        try:
            scope = self._run([*self.lines, line], {k: x.copy() for k, x in self.inputs.items()})
        except (ValueError, TypeError, IndexError, OverflowError):
            return None
        names = [*self.values, *[name] * (not is_statement)]
        values = {each: scope[each] for each in names}
        if not all(x.size <= 8 * self.max_items and _is_exact(x) for x in values.values()):
            return None
        self.lines.append(line)
        self.values = values
        return None if is_statement else name

    @staticmethod
    def _run(lines, inputs):
        scope = {**_NAMES, **inputs}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec("\n".join(lines), scope)
        return scope

    def function(self, *arrays):
        scope = self._run(self.lines, dict(zip(self.inputs, arrays, strict=True)))
        return [scope[name] for name in self.results]

    def place(self, rng, backend):
        return [Guarded.holding(backend, x, _draw_layout(rng, x)) for x in self.inputs.values()]

    def check(self, rng, backend):
        """Returns whether it ran. pyck may refuse only what its manual says that it lacks."""
        inputs = self.place(rng, backend)
        hosts = [each.host_twin() for each in inputs]
        expected = [np.asarray(each) for each in self.function(*hosts)]
        outs = [Guarded(backend, x.shape, x.dtype, _draw_layout(rng, x)) for x in expected]
        try:
            pyck.jit(self.function)(*(x.array for x in inputs), out=[out.array for out in outs])
        except TypeError as error:
            if "complex" not in str(error) and "may share their elements" not in str(error):
                raise AssertionError(str(self)) from error
            return False
        except Exception as error:
            error.add_note(str(self))
            raise
        for actual, wanted in zip([*outs, *inputs], [*expected, *hosts], strict=True):
            values = actual.read(str(self))
            wrong = (values != wanted) & ((values == values) | (wanted == wanted))
            assert_none_wrong(wrong, values, wanted, f"\n{self}")
        return True


def _is_exact(x):
    if x.dtype.kind in "biu":
        return True
    numbers = np.nan_to_num(x)
    most = _EXACT if x.real.itemsize == 4 else _EXACT**2
    return (
        x.itemsize > 2
        and (numbers == np.rint(numbers)).all()
        and abs(numbers).sum(dtype="f8") < most
    )


def _draw_layout(rng, x):
    order = rng.sample(range(x.ndim), x.ndim) if rng.random() < 0.2 else range(x.ndim)
    strides = dense_strides(
        [x.shape[axis] for axis in order], x.itemsize * rng.choice([1] * 9 + [2])
    )
    by_axis = tuple(stride for _, stride in sorted(zip(order, strides, strict=True)))
    before = rng.choice([0, GUARD_BYTES, GUARD_BYTES, GUARD_BYTES + x.itemsize])
    return Layout(by_axis, before, after=rng.choice([0, GUARD_BYTES]) if before else GUARD_BYTES)
