"""Converts weights a piece at a time. Each of a few threads reads, computes and writes in turn, so
that the three overlap."""

import collections
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import pyck
from pyck._arrays.dtypes import as_numpy_dtype
from pyck._cli import slabs
from pyck._cli.checkpoints import weights
from pyck._cli.checkpoints.safetensors import DTYPES, Tensor
from pyck._cli.checkpoints.weights import WHOLE, Weight
from pyck._cli.slabs import Box, Extents
from pyck._cli.stored import StoredArray
from pyck._cli.text import show_size
from pyck._quantisation.formats import FORMATS

# A piece's values as they are read, in float32 before and after, and as they are written; and their
# scales, which are as many if a block is one value.
_BYTES_PER_ITEM = 8 + 4 + 4 + 4 + 2 * 4
_AMPLE_ITEMS = 1 << 21
_LEAST_ITEMS = 1 << 17  # Fewer threads are better than smaller pieces.
_WAITING_THREADS = 2  # beyond one for each core, since some wait for the disk
_MOST_THREADS = 16
_ALIGNMENT = 64
_AXES = range(3)

Array = NDArray[Any]


class File(NamedTuple):
    descriptor: int
    name: str


class Conversion(NamedTuple):
    source: Weight
    target: Weight

    @property
    def is_copy(self) -> bool:
        return (
            not self.source.format
            and not self.target.format
            and self.source.data.code == self.target.data.code
        )

    @property
    def needs_largest(self) -> bool:
        """Whether a scale depends on the whole tensor, which is then read twice."""
        return self.target.tensor_scale is not None or (
            bool(self.target.format) and self.target.block == WHOLE
        )

    @property
    def shape(self) -> Extents:
        """As a stack of matrices. Where rows mean nothing, it is one row of values or of bytes."""
        shape = self.source.shape
        if self.source.format or self.target.format:
            return math.prod(shape[:-2]), *shape[-2:]
        return 1, 1, self.source.data.nbytes if self.is_copy else math.prod(shape)

    @property
    def traffic(self) -> int:
        read, written = (sum(part.nbytes for part in each.tensors) for each in self)
        return read * (1 + self.needs_largest) + written


class Pipeline:
    """Raises at once if some block does not fit in `room` bytes."""

    def __init__(self, conversions: Sequence[Conversion], room: int) -> None:
        self._conversions = [each for each in conversions if math.prod(each.shape)]
        items = room // _BYTES_PER_ITEM
        least = max(
            [_LEAST_ITEMS, *(math.prod(_least_extents(each)) for each in self._conversions)]
        )
        wanted = min(pyck.get_num_threads() + _WAITING_THREADS, _MOST_THREADS)
        self._threads = max(min(wanted, items // least), 1)
        self._items = min(items // self._threads, max(_AMPLE_ITEMS, least))
        for each in self._conversions:
            if (needed := math.prod(_least_extents(each))) > self._items:
                raise ValueError(
                    f"one block of {each.source.data} does not fit in --memory: give "
                    f"{show_size(needed * _BYTES_PER_ITEM - room + 10**6)} more"
                )

    def run(
        self,
        inputs: Mapping[str, File],
        outputs: Mapping[str, File],
        advance: Callable[[int], object],
    ) -> dict[str, float]:
        """Each converted weight's relative error. The files go by their tensors' `file`."""
        local, lock = threading.local(), threading.Lock()

        def advance_alone(count: int) -> None:
            with lock:
                advance(count)

        def start() -> None:
            local.buffer = np.empty(self._items * _BYTES_PER_ITEM + 16 * _ALIGNMENT, np.uint8)

        def piece(conversion: Conversion, box: Box) -> _Piece:
            return _Piece(conversion, box, inputs, outputs, local.buffer, advance_alone)

        sums: dict[str, Array] = collections.defaultdict(lambda: np.zeros(2))
        running: collections.deque[tuple[str | None, Future[Any]]] = collections.deque()

        def settle(down_to: int) -> None:
            while len(running) > down_to:
                name, future = running.popleft()
                if (result := future.result()) is not None and name is not None:
                    sums[name] += result

        def submit(name: str | None, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
            settle(4 * self._threads)
            running.append((name, pool.submit(task, *arguments)))
            return running[-1][1]

        pyck.set_num_threads(1)
        pool = ThreadPoolExecutor(self._threads, initializer=start)
        try:
            for each in self._conversions:
                boxes = list(_boxes(each, self._items))
                # These start before the tasks that wait for them, since tasks start in order.
                surveys = [
                    submit(None, lambda *at: piece(*at).largest(), each, box)
                    for box in boxes
                    if each.needs_largest
                ]
                for box in boxes:
                    submit(
                        each.source.name,
                        lambda found, *at: piece(*at).convert(found),
                        surveys,
                        each,
                        box,
                    )
            settle(0)
        finally:
            pool.shutdown(cancel_futures=True)
        return {
            name: math.sqrt(lost / whole) if lost else 0 for name, (lost, whole) in sums.items()
        }


def _least_extents(conversion: Conversion) -> Extents:
    """Of the least box whose grid cuts no block of either side, but for those of a whole axis."""
    _, *shape = conversion.shape
    pairs = zip(conversion.source.block, conversion.target.block, shape, strict=True)
    rows, columns = (min(math.lcm(old or 1, new or 1), n) for old, new, n in pairs)
    return 1, rows, shape[1] if conversion.target.block == (1, None) else columns


def _boxes(conversion: Conversion, items: int) -> Iterator[Box]:
    shape, (_, rows, columns) = conversion.shape, _least_extents(conversion)
    items *= 4 if conversion.is_copy else 1
    columns = shape[2] if rows * shape[2] <= items else items // rows // columns * columns
    whole = tuple(map(range, shape))
    for cell in slabs.grid(whole, (1, items // columns // rows * rows, columns), _AXES):
        yield slabs.overlap(cell, whole)


class _Piece:
    """One box of a conversion. Its arrays are cut from the thread's buffer."""

    def __init__(
        self,
        conversion: Conversion,
        box: Box,
        inputs: Mapping[str, File],
        outputs: Mapping[str, File],
        buffer: Array,
        advance: Callable[[int], object],
    ) -> None:
        self._conversion, self._box = conversion, box
        self._inputs, self._outputs, self._advance = inputs, outputs, advance
        self._free = buffer[-buffer.ctypes.data % _ALIGNMENT :]

    def largest(self) -> float:
        return float(_largest_magnitude(self._values()))

    def convert(self, surveys: Sequence[Future[float]]) -> Array | None:
        """The sums of the squares of its errors and of its values, unless it is only copied."""
        target, values = self._conversion.target, self._values()
        if self._conversion.is_copy:
            self._write([values])
            return None
        parts = [self._empty(*each) for each in self._places(target, self._outputs)]
        if target.format is None:
            result = pyck.copy(values, out=parts[0])
        else:
            largest = np.max([each.result() for each in surveys], initial=0)
            q = _quantised(values, target, parts, largest)
            result = pyck.dequantize(q, out=self._float32s())
        self._write(parts)
        sums = _squared_errors(values, result, "float32")
        return np.array(
            sums
            if np.isfinite(sums).all() and sums[1] > 1e-20
            else _squared_errors(values, result, "float64"),
            float,
        )

    def _values(self) -> Array:
        source, parts = self._conversion.source, []
        for stored, box in self._places(source, self._inputs):
            parts.append(self._empty(stored, box))
            stored.read(box, parts[-1].reshape(-1).view(np.uint8))
        if source.format is None:
            return parts[0]
        data, scales, *rest = parts
        if source.tensor_scale and source.tensor_scale.name.endswith(
            weights.RECIPROCAL_TENSOR_SCALE
        ):
            rest = [(1 / pyck.view(rest[0])).evaluate()]
        q = pyck.Quantized(source.format, data, scales, source.block, *rest)
        values: Array = pyck.dequantize(q, out=self._float32s())
        return values

    def _write(self, parts: Sequence[Array]) -> None:
        places = self._places(self._conversion.target, self._outputs)
        for (stored, box), part in zip(places, parts, strict=True):
            stored.write(box, part.reshape(-1).view(np.uint8))
            stored.flush_soon(box)

    def _places(
        self, weight: Weight, files: Mapping[str, File]
    ) -> Iterator[tuple[StoredArray, Box]]:
        """Each of the weight's tensors, and its part in this piece."""
        shape = self._conversion.shape
        is_packed = weight.format is not None and FORMATS[weight.format].is_packed
        # How many of the weight's values, along each axis, an item of each tensor stands for.
        spans = (1, 1, 1 + is_packed), (1, *weight.block), (None, None, None)
        for tensor, span in zip(weight.tensors, spans, strict=False):
            pairs = [(own or n, n, at) for own, n, at in zip(span, shape, self._box, strict=True)]
            lengths = tuple(-(-n // own) for own, n, _ in pairs)
            box = tuple(range(at.start // own, -(-at.stop // own)) for own, _, at in pairs)
            stored = StoredArray(
                *files[tensor.file],
                tensor.offset,
                lengths,
                _AXES,
                self._dtype(tensor),
                self._advance,
            )
            yield stored, box

    def _dtype(self, tensor: Tensor) -> np.dtype[Any]:
        is_bytes = self._conversion.is_copy or tensor.code == "F4"
        return as_numpy_dtype("uint8" if is_bytes else DTYPES[tensor.code])

    def _empty(self, stored: StoredArray, box: Box) -> Array:
        return self._take(box, stored.dtype)

    def _float32s(self) -> Array:
        return self._take(self._box, np.dtype(np.float32))

    def _take(self, box: Box, dtype: np.dtype[Any]) -> Array:
        count = slabs.volume(box) * dtype.itemsize
        taken, self._free = self._free[:count], self._free[count + -count % _ALIGNMENT :]
        return taken.view(dtype).reshape(len(box[1]), len(box[2]))


def _quantised(
    values: Array, target: Weight, parts: Sequence[Array], largest: float
) -> pyck.Quantized:
    """Fills the parts. `largest` is the whole tensor's magnitude, if its scales need that."""
    format = FORMATS[target.format or ""]
    data, scales = parts[0], parts[1].view(as_numpy_dtype(format.scales))
    stand_in = np.array([[largest, 0]], np.float32)  # It has the whole tensor's scale.
    if target.block == WHOLE:
        scales[...] = pyck.quantize(stand_in, format.name).scales
        _divided(values, scales, data.dtype, out=data)
        return pyck.Quantized(format.name, data, scales)
    given = pyck.quantize(stand_in, format.name).tensor_scale if format.has_tensor_scale else None
    out = pyck.Quantized(
        format.name, data, scales, target.block, None if given is None else np.empty_like(given)
    )
    if given is not None:
        (1 / pyck.view(given)).reshape(1, 1).evaluate(out=parts[2])
    return pyck.quantize(values, format.name, block=target.block, tensor_scale=given, out=out)


@pyck.jit
def _divided(values: Any, scale: Any, dtype: Any) -> Any:
    return (values.astype("float32") / scale).astype(dtype, saturate=True)


@pyck.jit
def _largest_magnitude(values: Any) -> Any:
    return abs(values.astype("float32")).max()


@pyck.jit
def _squared_errors(values: Any, results: Any, dtype: str) -> Any:
    exact = values.astype(dtype)
    return np.square(exact - results.astype(dtype)).sum(), np.square(exact).sum()
