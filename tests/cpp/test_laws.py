"""The C++ test programs of namespace ck, and the models that their results are compared with.

Each program has one test here, so that a parallel run builds it only once for each target.
"""

import itertools

import numpy as np
import pytest
from ml_dtypes import bfloat16

from cpp_support import EMULATION, HERE, HOST, ON_GPU, TARGETS, run, run_on_arrays

pytestmark = pytest.mark.cpp_program

# These touch no memory in vectors, so the emulation would run the same code as the host.
HOST_AND_GPU = [HOST, ON_GPU]
POISON = -12345


def assert_same_numbers(actual, expected):
    """Bit for bit, except that one NaN is as good as another."""
    actual = np.frombuffer(actual, expected.dtype).reshape(expected.shape)
    bits = f"u{expected.itemsize}"
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(~np.isnan(actual), is_number)
    np.testing.assert_array_equal(actual.view(bits)[is_number], expected.view(bits)[is_number])


@pytest.mark.parametrize("target", HOST_AND_GPU)
def test_vocabulary(target):
    source = HERE / "vocabulary.cpp"
    run(source, target)

    every = np.arange(2**16, dtype=np.uint16)
    halves, brains = every.view(np.float16), every.view(bfloat16)

    def near_ties(values, dtype):
        ties = ((values[:-1].astype(np.float64) + values[1:].astype(np.float64)) / 2).astype(dtype)
        noise = np.random.default_rng(0).bytes(2**18)
        beside = [np.nextafter(ties, dtype(way)) for way in (-np.inf, np.inf)]
        return np.concatenate(
            [ties, *beside, np.array([65519.99, 65520], dtype), np.frombuffer(noise, dtype)]
        )

    with np.errstate(all="ignore"):
        cases = [
            (halves, np.float32),
            (brains, np.float32),
            (near_ties(halves, np.float32), np.float16),
            (near_ties(halves, np.float64), np.float16),
            (near_ties(brains, np.float32), bfloat16),
        ]
        results = run_on_arrays(source, target, "conversions", *(x for x, _ in cases))
        for result, (x, dtype) in zip(results, cases, strict=True):
            assert_same_numbers(result, x.astype(dtype))


@pytest.mark.parametrize("target", HOST_AND_GPU)
def test_transforms_and_descriptors(target):
    run(HERE / "transforms.cpp", target)


@pytest.mark.parametrize("target", HOST_AND_GPU)
def test_functors(target):
    run(HERE / "functors.cpp", target)


@pytest.mark.parametrize("target", TARGETS)
def test_buffers_and_threads(target):
    run(HERE / "buffers.cpp", target)


def gather_model(matrix, origin, step, offsets, invalid):
    """What the kernel `gather` gives after each of its three runs."""
    rows, columns = matrix.shape
    out = np.full((3, 4, 6), -1, np.float32)
    for run_number, (row, column) in enumerate([origin, origin + step, (0, origin[1])]):
        for (g, offset), i in itertools.product(enumerate(offsets), range(4)):
            at = row * columns + column + i + offset
            value = matrix.flat[at] if 0 <= at < matrix.size else 0
            is_valid = row < rows and column + i < columns
            out[run_number, 1 + g, 2 + i] = value if is_valid else invalid
    return out


@pytest.mark.parametrize("target", [EMULATION, ON_GPU])
def test_transfers(target):
    source = HERE / "transfers.cpp"
    run(source, target)

    matrix = np.random.default_rng(0).normal(size=(6, 10)).astype(np.float16)
    for origin, step, offsets in [
        ((1, 2), (1, 4), (30, 0, 10)),
        ((2, 8), (4, -6), (-20, 3, 29)),  # over the right edge, misaligned, then below the last row
        ((0, 0), (0, 6), (-2, 57, 57)),  # over both ends of the buffer
    ]:
        numbers = np.array([*matrix.shape, *origin, *step, *offsets], np.int32)
        results = run_on_arrays(source, target, "gather_rows", matrix, numbers)
        for result, invalid in zip(results, (-7, np.nan), strict=True):
            expected = gather_model(matrix, np.array(origin), step, offsets, invalid)
            assert_same_numbers(result, expected)


def sum_and_difference(shape, batches=1, strides=(0, 0, 0, 0)):
    """The arrays that a `Problem` of kernels.cpp receives, and the two that it must send."""
    size = shape[0] * shape[1]
    rng = np.random.default_rng(size)
    a, b, sums, differences = (
        np.full(size + (batches - 1) * s, POISON, t) for s, t in zip(strides, "fefd", strict=True)
    )
    a[:], b[:] = rng.normal(size=a.size), rng.normal(size=b.size)
    given = [np.array(shape, np.int32), a, b, sums.copy(), differences.copy()]
    for batch in range(batches):
        x, y, total, difference = (
            array[batch * stride :][:size]
            for array, stride in zip((a, b, sums, differences), strides, strict=True)
        )
        total[:] = (x + y).reshape(shape).T.ravel()
        difference[:] = (x - y).reshape(shape).T.ravel()
    return given, [sums, differences]


def negation(lengths, in_strides, out_strides, starts):
    """The arrays that `device_operator` receives, and the one that it must send."""
    x = np.random.default_rng(0).normal(size=4000).astype(np.float16)
    y = np.full(4000, POISON, np.float32)
    given = [np.array([*lengths, *in_strides, *out_strides, *starts], np.int32), x, y.copy()]
    indices = np.indices(lengths).reshape(3, -1)
    y[starts[1] + out_strides @ indices] = -x[starts[0] + in_strides @ indices]
    return given, [y]


def kernel_cases():
    for shape in [(1, 1), (13, 19)]:
        yield "plain", *sum_and_difference(shape)
    for shapes in [((9, 17), (5, 3)), ((3, 3), (20, 9)), ((0, 5), (4, 8))]:
        (given_a, wanted_a), (given_b, wanted_b) = map(sum_and_difference, shapes)
        yield "dual", given_a + given_b, wanted_a + wanted_b
    for batches, strides in [(1, (0, 0, 0, 0)), (5, (99, 0, 99, 120))]:
        given, wanted = sum_and_difference((9, 11), batches, strides)
        yield "batched", [*given, np.array([batches, *strides], np.int32)], wanted
    for problem in [
        ((3, 7, 20), (140, 20, 1), (140, 20, 1), (0, 0)),
        ((18, 3, 20), (60, 20, 1), (1, 360, 18), (0, 0)),
        ((12, 6, 5), (1, 13, 81), (7, 1, 85), (1, 3)),  # odd strides and starts, with gaps
        ((1, 2, 8), (2**31 - 1, 8, 1), (2**31 - 1, 8, 1), (0, 0)),  # the overhang wraps
    ]:
        yield "device_operator", *negation(*problem)


@pytest.mark.parametrize("target", [EMULATION, ON_GPU])
def test_kernels(target):
    source = HERE / "kernels.cpp"
    run(source, target)

    for service, given, wanted in kernel_cases():
        results = run_on_arrays(source, target, service, *given)
        for result, expected in zip(results, wanted, strict=True):
            assert_same_numbers(result, expected)
