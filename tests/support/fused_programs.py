"""Programs over views, written down as Python while NumPy works out what each line should give.

A failure shows the program that ran. To see which one crashed, use `--log-cli-level=DEBUG`.
"""

import logging
import math
from dataclasses import dataclass, replace

import einops
import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pyck
from pyck import ck
from support.backends import Layout, assert_same_bits, fetch
from support.typed_arrays import (
    BOOL,
    NARROW,
    Guarded,
    assert_same_values,
    cast,
    moderate_values,
    random_bits,
    working_dtype,
)


@dataclass(frozen=True, eq=False)
class Term:
    """A variable of a program. Once a narrow float is `computed`, its `values` are float32."""

    program: "Program"
    name: str
    dtype: np.dtype
    values: np.ndarray
    computed: bool = False

    def __repr__(self):
        return self.name

    @property
    def shape(self):
        return self.values.shape

    @property
    def ndim(self):
        return self.values.ndim

    @property
    def size(self):
        return self.values.size

    def stored_as(self, dtype):
        return self.values if self.values.dtype == dtype else cast(self.values, dtype)

    def permute(self, *axes):
        return self._moved(f".permute({axes})", self.values.transpose(axes))

    def reshape(self, *shape):
        return self._moved(f".reshape({shape})", self.values.reshape(shape))

    def __getitem__(self, key):
        return self._moved(f"[{key}]", self.values[key])

    def broadcast_to(self, shape):
        return self._moved(f".broadcast_to({shape})", np.broadcast_to(self.values, shape))

    def rearrange(self, pattern, **lengths):
        values = einops.rearrange(self.values, pattern, **lengths)
        return self._moved(f".rearrange({pattern!r}, **{lengths})", values)

    def pad(self, widths, mode="constant", fill=0):
        fills = {"constant_values": fill} if mode == "constant" else {}
        values = np.pad(self.values, widths, mode, **fills)
        return self._moved(f".pad({widths}, {mode!r}, **{fills})", values)

    def windows(self, lengths, axes, steps, dilations):
        spans = [(length - 1) * d + 1 for length, d in zip(lengths, dilations, strict=True)]
        by_axis = dict(zip(axes, steps, strict=True))
        strides = [*(by_axis.get(axis, 1) for axis in range(self.ndim)), *dilations]
        items = self.values.view(f"V{self.values.itemsize}")  # It cannot take ml_dtypes' types.
        values = sliding_window_view(items, spans, axes).view(self.values.dtype)
        values = values[tuple(slice(None, None, stride) for stride in strides)]
        return self._moved(
            f".windows({lengths}, {axes}, step={steps}, dilation={dilations})", values
        )

    def swizzle(self, row_axis, column_axis):
        """Requires: the columns are a power of two."""
        rows, columns = self.shape[row_axis], self.shape[column_axis]
        index = list(np.indices(self.shape, sparse=True))
        index[column_axis] = index[column_axis] ^ index[row_axis] % columns
        transform = f"ck.make_xor_with_modulo_transform([{rows}, {columns}])"
        return self._transformed(transform, [row_axis, column_axis], self.values[tuple(index)])

    def pad_by_transform(self, axis, before, after):
        widths = [(before, after) if k == axis else (0, 0) for k in range(self.ndim)]
        transform = f"ck.make_pad_transform({self.shape[axis]}, {before}, {after})"
        return self._transformed(transform, [axis], np.pad(self.values, widths))

    def repeat_by_transform(self, axis, length):
        values = self.values.take(np.arange(length) % self.shape[axis], axis)
        transform = f"ck.make_modulo_transform({self.shape[axis]}, {length})"
        return self._transformed(transform, [axis], values)

    def astype(self, dtype, *, saturate=False):
        values = cast(self.values, dtype, saturate=saturate).astype(working_dtype(dtype))
        code = f"{self}.astype({_spelled(dtype)}, saturate={saturate})"
        return self.program.define(code, dtype, values, computed=True)

    def _transformed(self, transform, axes, values):
        others = [axis for axis in range(self.ndim) if axis not in axes]
        passes = [f"ck.make_pass_through_transform({self.shape[axis]})" for axis in others]
        dims = [axes, *([axis] for axis in others)]
        return self._moved(
            f".transform([{', '.join([transform, *passes])}], {dims}, {dims})", values
        )

    def _moved(self, call, values):
        values = np.asarray(values, self.values.dtype)
        return self.program.define(f"{self}{call}", self.dtype, values, self.computed)


def _spelled(dtype):
    return f"ml_dtypes.{dtype}" if hasattr(ml_dtypes, dtype.name) else repr(dtype.name)


@dataclass(frozen=True)
class _Array:
    shape: tuple[int, ...]
    dtype: np.dtype
    layout: Layout
    values: np.ndarray | None = None  # None: poison


@dataclass(frozen=True)
class _Store:
    term: Term
    array: str | None = None  # None: pyck allocates the result
    through: Term | None = None


class Program:
    """Its inputs hold `moderate` values, or else random bits. `aligned` is for whoever fills it."""

    def __init__(self, *, moderate=True, aligned=True, threads=2):
        self.terms = []
        self.aligned = aligned
        self.threads = threads
        self._draw_values = moderate_values if moderate else random_bits
        self._arrays = {}
        self._array_of = {}
        self._lines = []
        self._stores = []

    def input(self, shape, dtype, layout=None):
        dtype, layout = np.dtype(dtype), layout or Layout()
        # Elements may share bytes, so the values are those that remain once all are written.
        buffer = np.zeros(layout.buffer_bytes(shape, dtype.itemsize), np.uint8)
        values = layout.view(buffer, shape, dtype)
        values[...] = self._draw_values(math.prod(shape), dtype, len(self._arrays)).reshape(shape)
        return self._view_of(_Array(shape, dtype, layout, values), values)

    def destination(self, shape, dtype, layout=None):
        """A view to store through. Its values number the array's elements from 1."""
        numbers = np.arange(1, math.prod(shape) + 1).reshape(shape)
        return self._view_of(_Array(shape, np.dtype(dtype), layout or Layout()), numbers)

    def define(self, code, dtype, values, computed):
        term = Term(self, f"v{len(self.terms)}", dtype, values, computed)
        self.terms.append(term)
        self._lines.append(f"{term} = {code}  # {dtype} {term.shape}")
        return term

    @np.errstate(all="ignore")
    def apply(self, formula, *operands):
        """`formula` is one operation, with a {} for each operand: a term or a Python number."""
        code = compile(formula.format("a", "b", "c"), formula, "eval")

        def on(values):
            return np.asarray(eval(code, {"np": np, **dict(zip("abc", values, strict=False))}))

        terms = [operand for operand in operands if isinstance(operand, Term)]
        dtype = on(np.ones(1, o.dtype) if o in terms else o for o in operands).dtype
        narrow = {term.dtype for term in terms} - {BOOL}
        if dtype != BOOL and len(narrow) == 1 and narrow <= set(NARROW):
            dtype = narrow.pop()  # ml_dtypes would let a Python number widen it.
        values = on(o.stored_as(working_dtype(o.dtype)) if o in terms else o for o in operands)
        assert values.dtype == working_dtype(dtype), (formula, [term.dtype for term in terms])
        spelled = (f"({o})" if o not in terms else o for o in operands)
        return self.define(formula.format(*spelled), dtype, values, computed=True)

    def allocate(self, term):
        self._stores.append(_Store(term))

    def store(self, term, layout=None, dtype=None):
        array = _Array(term.shape, dtype or term.dtype, layout or Layout())
        self._stores.append(_Store(term, self._add(array)))

    def store_over(self, term, source):
        """In place: `source` is an input."""
        self._stores.append(_Store(term, self._array_of[source]))

    def store_through(self, term, destination, through):
        """`through` is `destination`, moved and padded with zeros."""
        self._stores.append(_Store(term, self._array_of[destination], through))

    def change_margins(self, change):
        """`change` takes each array's layout, and gives one with the same strides."""
        self._arrays = {n: replace(a, layout=change(a.layout)) for n, a in self._arrays.items()}

    def __str__(self):
        arrays = [f"# {n}: {a.dtype} {a.shape} {a.layout}" for n, a in self._arrays.items()]
        return "\n".join([*arrays, *self._lines, self._call()])

    def check(self, backend):
        """Every result must be NumPy's, and every other byte must stay as it was."""
        logging.getLogger(__name__).debug("%s", self)
        try:
            self._check(backend)
        except Exception as error:
            error.add_note(f"on {backend.name} with {self.threads} threads, in:\n{self}")
            raise

    def views(self, backend):
        """What it would evaluate."""
        variables = self._run(backend, self._lines)[1]
        return [variables[store.term.name] for store in self._stores]

    def _run(self, backend, lines):
        memory = {
            name: Guarded(backend, array.shape, array.dtype, array.layout, array.values)
            for name, array in self._arrays.items()
        }
        variables = {"pyck": pyck, "ck": ck, "np": np, "ml_dtypes": ml_dtypes}
        variables |= {name: guarded.array for name, guarded in memory.items()}
        exec("\n".join(lines), variables)
        return memory, variables

    def _check(self, backend):
        pyck.set_num_threads(self.threads)
        memory, variables = self._run(backend, [*self._lines, self._call()])
        for store, result in zip(self._stores, variables["results"], strict=True):
            term = store.term
            view = variables[term.name]
            assert (view.shape, view.dtype) == (term.shape, term.dtype), term
            out = memory.pop(store.array) if store.array else None
            actual = out.read(store.array) if out else fetch(result)
            expected = term.stored_as(actual.dtype)
            if store.through:
                kept, scattered = store.through.values > 0, out.initial()
                scattered.reshape(-1)[store.through.values[kept] - 1] = expected[kept]
                expected = scattered
            assert_same_values(actual, expected, f"{term}")
            if not term.computed and actual.dtype == term.dtype:
                assert_same_bits(actual, expected, f"{term}, which is only moved")
        for name, guarded in memory.items():
            guarded.assert_unchanged(name)

    def _call(self):
        terms = ", ".join(store.term.name for store in self._stores)
        if not any(store.array for store in self._stores):
            return f"results = pyck.evaluate({terms})"
        outs = ", ".join(f"{store.through or store.array}" for store in self._stores)
        return f"results = pyck.evaluate({terms}, out=({outs},))"

    def _add(self, array):
        name = f"x{len(self._arrays)}"
        self._arrays[name] = array
        return name

    def _view_of(self, array, values):
        name = self._add(array)
        term = self.define(f"pyck.view({name})", array.dtype, values, computed=False)
        self._array_of[term] = name
        return term
