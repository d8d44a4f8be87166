"""Every instance of pyck.ck's eight transfers, against models in NumPy."""

import numpy as np
import pytest

from pyck import ck
from pyck.ck._transfers import _instances
from support.backends import Memory, assert_same_bits, fetch, place

v1r3, v2, v2_gather, v3, v4, static, intra_row, inter_row = (
    getattr(ck, f"ThreadwiseTensorSliceTransfer_{name}")
    for name in ["v1r3", "v2", "v2_gather", "v3", "v4"]
    + [f"StaticToStatic{suffix}" for suffix in ("", "_IntraRow", "_InterRow")]
)
UPDATES = {"Set": lambda _, x: x, "Add": np.add, "AtomicAdd": np.add, "AtomicMax": np.maximum}
SRC, DST = ([f"{side}_vector_dim", f"{side}_scalar_per_vector"] for side in ("src", "dst"))


def numbers(shape, seed=0):
    """Whole numbers, so that sums are the same in any order."""
    return np.random.default_rng(seed).integers(-(2**16), 2**16, shape).astype(np.float32)


def instances(transfer, *names):
    return [{name: row[name] for name in names} for row in _instances(transfer).values()]


class Matrix:
    """A matrix amid guard values, with stride 1 along `dim`. Without vectors it is ragged."""

    def __init__(self, backend, dim, width, seed):
        ragged = width == 1
        self.pool = numbers((40, 41), seed)
        self._cut = lambda pool: (pool if dim else pool.T)[3:, 5:][: 24 - ragged, : 20 - ragged]
        self.memory = Memory(backend, self.pool.copy())
        self.array = self.memory.mirror(self._cut(self.memory._host))
        self.expected = self._cut(self.pool)

    def read(self, index, fill=0):
        return self.expected[index] if self._holds(index) else fill

    def update(self, index, operation, x):
        if self._holds(index):
            self.expected[index] = UPDATES[operation](self.expected[index], x)

    def _holds(self, index):
        return all(0 <= i < n for i, n in zip(index, self.expected.shape, strict=True))


def visits(shape, origin, thread_step, step):
    """Each index of registers of that shape, with the matrix's index that it stands for."""
    for t, r, *inner in np.ndindex(shape):
        place_ = np.add(origin, inner) + t * np.array(thread_step) + r * np.array(step)
        yield (t, r, *inner), tuple(place_)


WALKS = [((-4, -4), (4, 0), (0, 8)), ((20, 16), (-8, 0), (0, -8)), ((0, -8), (0, 8), (4, 0))]
OVERLAPPING = ((0, 0), (0, 0), (0, 4))


def walks(in_memory_op):
    return [*WALKS, OVERLAPPING] if in_memory_op.startswith("Atomic") else WALKS


def test_v1r3_applies_registers_to_memory(best_backend):
    for options in instances("v1r3", "slice_lengths", *DST, "in_memory_op"):
        registers = numbers((70, 3, *options.pop("slice_lengths")), 1)
        for origin, thread_step, step in walks(options["in_memory_op"]):
            dst = Matrix(best_backend, *(options[key] for key in DST), seed=2)
            walk = {"origin": origin, "thread_step": thread_step, "step": step}
            placed = place(best_backend, registers)
            assert v1r3(placed, out=dst.array, op=ck.Scale(2), **walk, **options) is dst.array
            for register, index in visits(registers.shape, *walk.values()):
                dst.update(index, options["in_memory_op"], 2 * registers[register])
            assert_same_bits(dst.memory.read(), dst.pool, f"{options} {walk}")


def test_v2_reads_windows_into_registers(best_backend):
    for options in instances("v2", "slice_lengths", *SRC, "invalid_as_nan"):
        src = Matrix(best_backend, *(options[key] for key in SRC), seed=1)
        for origin, thread_step, step in [*WALKS, OVERLAPPING]:
            walk = {"origin": origin, "thread_step": thread_step, "step": step}
            actual = fetch(v2(src.array, windows=(9, 4), **walk, **options))
            expected = np.empty((9, 4, *options["slice_lengths"]), np.float32)
            for register, index in visits(expected.shape, *walk.values()):
                expected[register] = src.read(index, np.nan if options["invalid_as_nan"] else 0)
            np.testing.assert_array_equal(actual, expected, f"{options} {walk}", strict=True)


def test_by_default_windows_tile_the_matrix(best_backend):
    x = numbers((301, 10))
    registers = v2(place(best_backend, x))
    padded = np.pad(x, [(0, 3), (0, 2)])
    assert_same_bits(fetch(registers), padded.reshape(76, 4, 3, 4).transpose(0, 2, 1, 3))
    assert_same_bits(fetch(v1r3(registers, out=place(best_backend, np.zeros_like(x)))), x)
    assert fetch(v2(place(best_backend, x[:0]))).shape == (0, 3, 4, 4)


def test_v2_gather_shifts_each_row_by_elements(best_backend):
    x, offsets = numbers((6, 12)), [36, 0, -13, 61]
    for options in instances("v2_gather", "src_scalar_per_vector", "invalid_as_nan"):
        walk = {"origin": (0, -4), "thread_step": (1, 0), "step": (0, 4)}
        actual = v2_gather(place(best_backend, x), offsets, windows=(7, 5), **walk, **options)
        expected = np.full((7, 5, 4, 4), np.nan if options["invalid_as_nan"] else 0, np.float32)
        for (t, r, _, lane), (i, j) in visits((7, 5, 1, 4), *walk.values()):
            if i < 6 and 0 <= j < 12:
                at = 12 * i + j + np.array(offsets)
                expected[t, r, :, lane] = np.pad(x.ravel(), 100)[at + 100]
        np.testing.assert_array_equal(fetch(actual), expected, str(options), strict=True)
    rows = fetch(v2_gather(place(best_backend, x), [60, 0, 24, 24]))
    assert_same_bits(np.hstack(rows[0]), x[[5, 0, 2, 2]])


def test_v3_moves_windows_between_matrices(best_backend):
    for options in instances("v3", *SRC, *DST, "in_memory_op"):
        src = Matrix(best_backend, *(options[key] for key in SRC), seed=1)
        for origin, thread_step, step in walks(options["in_memory_op"]):
            dst = Matrix(best_backend, *(options[key] for key in DST), seed=2)
            walk = {"dst_origin": origin, "thread_step": thread_step, "step": step}
            shifted = np.add(origin, (4, -4))
            v3(src.array, out=dst.array, src_origin=shifted, windows=(9, 3), **walk, **options)
            for _, (i, j) in visits((9, 3, 4, 4), *walk.values()):
                dst.update((i, j), options["in_memory_op"], src.read((i + 4, j - 4)))
            assert_same_bits(dst.memory.read(), dst.pool, f"{options} {walk}")


def test_v3_reads_its_source_as_it_was(best_backend):
    x = numbers((40, 8))
    both = place(best_backend, x.copy())
    assert_same_bits(
        fetch(v3(both, out=both, src_origin=(-1, 0))), np.pad(x, [(1, 0), (0, 0)])[:-1]
    )


def test_v4_reads_at_a_displacement(best_backend):
    x = numbers((16, 16))
    for options in instances("v4", "displacement", "src_scalar_per_vector"):
        walk = {"thread_step": (3, 1), "step": (-1, 2)}
        actual = v4(place(best_backend, x), origin=(2, 1), windows=(4, 3), **walk, **options)
        start = np.add((2, 1), options["displacement"])
        expected = [x[index] for _, index in visits((4, 3, 4, 4), start, *walk.values())]
        assert_same_bits(fetch(actual), np.reshape(expected, (4, 3, 4, 4)), str(options))


def test_static_to_static_applies_a_functor_in_either_layout(best_backend):
    x = numbers((70, 4, 4))
    assert_same_bits(fetch(static(place(best_backend, x), op=ck.Neg())), -x)
    assert_same_bits(fetch(static(place(best_backend, x), transpose=True)), x.transpose(0, 2, 1))


def test_lane_exchanges_move_bits_between_threads(best_backend):
    x = np.random.default_rng(0).integers(2**32, size=(96, 2, 4), dtype=np.uint32).view(np.float32)
    row, column = np.divmod(np.arange(96), 16)
    own = {False: x, True: x[16 * row + column // 2 + 8 * (column % 2)]}
    for options in instances("StaticToStatic_IntraRow", "swizzle"):
        assert_same_bits(
            fetch(intra_row(place(best_backend, x), **options)), own[options["swizzle"]]
        )
    for options in instances("StaticToStatic_InterRow", "swizzle", "lanes"):
        mine = own[options["swizzle"]]
        other = mine[16 * (row ^ 1) + np.array(options["lanes"])[column]]
        even = (row % 2 == 0)[:, None, None]
        expected = np.where(even, np.dstack([mine, other]), np.dstack([other, mine]))
        assert_same_bits(
            fetch(inter_row(place(best_backend, x), **options)), expected, str(options)
        )


X = np.ones((8, 10), np.float32)
REGISTERS = np.zeros((2, 2, 4, 4), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: v2(X, slice_lengths=(3, 3)), ValueError, r"Supported:\n  slice_lengths=\(4, 4\)"),
        (lambda: v1r3(REGISTERS, out=X, in_memory_op="Or"), ValueError, "(?s)Supported.*AtomicMax"),
        (lambda: v2(X.astype(float)), TypeError, "only float32"),
        (lambda: v2(X[0]), ValueError, "2 dimensions"),
        (lambda: v2(X[::-1]), ValueError, "offsets of 0 to"),
        (lambda: v2(X, src_scalar_per_vector=4), ValueError, "straddle index 10 of dimension 1"),
        (lambda: v2(X.T, src_scalar_per_vector=4), ValueError, "need stride 1"),
        (lambda: v2(X, windows=(1, 3), step=(0, 2**30)), ValueError, "must stay within"),
        (lambda: v2(X, windows=(-1, 1)), ValueError, "from 0 to"),
        (lambda: v2(X, step=(1, 1)), ValueError, "give windows"),
        (lambda: v2_gather(X, [0, 1]), ValueError, "4 offsets"),
        (lambda: v1r3(REGISTERS, out=X, thread_step=(3, 0)), ValueError, "the same element"),
        (lambda: v1r3(REGISTERS[0], out=X), ValueError, r"shape \(threads, runs, rows, columns\)"),
        (lambda: v4(X), ValueError, r"shape \(16, 16\)"),
        (lambda: v4(np.ones((16, 16), "f4"), origin=(1, 0)), ValueError, "index 1 to 17"),
        (lambda: intra_row(np.ones((48, 2, 4), "f4")), ValueError, "whole warps"),
    ],
)
def test_an_unsupported_call_says_what_is_supported(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert (X == 1).all()
