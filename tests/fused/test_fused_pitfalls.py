"""Inputs that are known to break padding, windows and arithmetic, each with its right result."""

import numpy as np
import pytest

import pyck
from support.backends import GUARD_BYTES, Layout, assert_same_bits, fetch, place
from support.fused_cases import PAD_MODES
from support.fused_programs import Program
from support.typed_arrays import (
    BFLOAT16,
    E4M3FN,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    Guarded,
    assert_same_values,
    evaluate_guarded,
    moderate_values,
)

HUGE = 2**63 - 2


def view_of(backend, values, dtype=np.int32):
    return pyck.view(place(backend, np.array(values, dtype)))


def listed(view):
    return fetch(view.evaluate()).tolist()


# Padding and windows


def test_wrapping_goes_round_more_than_once(native_backend):
    wrapped = view_of(native_backend, [0, 1, 2]).pad((4, 1), "wrap")
    assert listed(wrapped) == [2, 0, 1, 2, 0, 1, 2, 0]


@pytest.mark.parametrize("mode", PAD_MODES)
def test_every_short_length_and_width(cpu_backend, mode):
    for length, before, after in np.ndindex(5, 12, 12):
        x = np.arange(1, length + 2)
        result = pyck.view(x).pad((before, after), mode).evaluate()
        assert_same_bits(result, np.pad(x, (before, after), mode), f"{x} by {before}, {after}")


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (0, 0)], ids=str)
def test_an_empty_axis_takes_constant_padding(native_backend, shape):
    x = np.empty(shape, FLOAT32)
    padded = (view_of(native_backend, x, FLOAT32) + 1).pad((1, 2), constant_values=7)
    assert_same_bits(fetch(padded.evaluate()), np.pad(x, (1, 2), constant_values=7))


@pytest.mark.parametrize("mode", PAD_MODES[1:])
def test_an_empty_axis_has_nothing_to_repeat(mode):
    x = np.empty((0, 3))
    with pytest.raises(ValueError, match="empty"):
        pyck.view(x).pad(1, mode)
    assert pyck.view(x).pad([(0, 0), (1, 1)], mode).evaluate().shape == (0, 5)


def test_an_empty_slice_of_a_chain_is_empty(backend):
    chain = view_of(backend, np.ones((4, 6))).pad(1, "reflect").T.reshape(8, 6) * 2
    assert fetch(chain[5:2].T.evaluate()).shape == (6, 0)


def test_a_slice_of_padding_alone_is_the_fill(native_backend):
    padded = view_of(native_backend, np.ones((4, 6))).pad(3, constant_values=9)
    assert listed(padded[:2, 4:7] + 1) == [[10] * 3] * 2


@pytest.mark.parametrize("fill", [300, -1, np.nan, np.inf])
def test_a_fill_that_the_type_cannot_hold_raises(fill):
    with pytest.raises((ValueError, OverflowError), match=str(fill)):
        pyck.view(np.ones(3, np.uint8)).pad(1, constant_values=fill)


def test_padding_keeps_its_place_among_the_arithmetic(native_backend):
    one = view_of(native_backend, [1])
    assert listed(one.pad(1) + 1) == [1, 2, 1]
    assert listed((one + 1).pad(1)) == [0, 2, 0]


def test_padding_hides_what_the_arithmetic_would_make_of_it(native_backend):
    x = view_of(native_backend, [2, 4], FLOAT32)
    assert listed((1 / x).pad(1)) == [0, 0.5, 0.25, 0]


def test_windows_that_do_not_fit_are_left_out(native_backend):
    assert listed(view_of(native_backend, range(6)).windows(3, step=2)) == [[0, 1, 2], [2, 3, 4]]


def test_patches_of_a_padded_image(native_backend):
    patches = view_of(native_backend, [[1, 2], [3, 4]]).pad(1).windows((2, 2), step=2)
    assert listed(patches.reshape(4, 4)) == [[0, 0, 0, 1], [0, 0, 2, 0], [0, 3, 0, 0], [4, 0, 0, 0]]


@pytest.mark.parametrize(
    "call",
    [
        lambda v: v.windows(HUGE),
        lambda v: v.windows(3, step=HUGE),
        lambda v: v.windows(3, dilation=HUGE),
        lambda v: v.windows(3, step=0),
        lambda v: v.windows(3, dilation=0),
        lambda v: v.pad(1).windows(9),
        lambda v: v.pad(HUGE),
        lambda v: v.pad((0, HUGE), "reflect"),
        lambda v: v.pad((HUGE, 0), "wrap"),
        lambda v: v.pad(2**61).pad(2**61),
        lambda v: v.pad(2**40).windows(2**40),
    ],
)
def test_sizes_that_would_wrap_raise(call):
    with pytest.raises(ValueError):  # noqa: PT011
        call(pyck.view(np.arange(6)))


@pytest.mark.parametrize("mode", PAD_MODES)
def test_a_few_elements_from_far_inside_a_long_pad(native_backend, mode):
    x, before = np.arange(1, 8, dtype=np.int32), 84 * 2**34  # Whole periods of wrap and reflect.
    result = view_of(native_backend, x).pad((before, 0), mode)[5:20].evaluate()
    assert_same_bits(fetch(result), np.pad(x, (84, 0), mode)[5:20])


def test_more_reflected_rows_than_a_cuda_grid_has_in_y_or_z(best_backend):
    x = np.arange(2 * 65536, dtype=np.int32).reshape(65536, 2)
    result = view_of(best_backend, x).pad([(0, 0), (1, 1)], "reflect").evaluate()
    assert_same_bits(fetch(result), x[:, [1, 0, 1, 0]])


# Arithmetic


def test_scaling_to_fp8_by_a_factor_held_beside_the_data(native_backend):
    x, scale = view_of(native_backend, [[1, 100]], BFLOAT16), view_of(native_backend, [10], FLOAT32)
    result = np.clip(x * scale, -448, 448).astype(E4M3FN).T.evaluate()
    assert_same_bits(fetch(result), np.array([[10], [448]], FLOAT32).astype(E4M3FN))


@pytest.mark.parametrize("dtype", [FLOAT16, BFLOAT16, FLOAT32, FLOAT64], ids=str)
def test_nan_passes_through_relu_minimum_maximum_and_clip(native_backend, dtype):
    for length in (1, 3, 64, 67):
        nan, one = (view_of(native_backend, [n] * length, dtype) for n in (np.nan, 1))
        pairs = [(nan, one), (one, nan), (nan, 1), (1, nan), (one, np.nan), (np.nan, one)]
        terms = [f(*pair) for f in (np.minimum, np.maximum) for pair in pairs]
        terms += [
            np.clip(nan, 0, 2),
            np.clip(one, nan, 2),
            np.clip(one, 0, nan),
            pyck.ops.relu(nan),
        ]
        for index, result in enumerate(evaluate_guarded(native_backend, terms)):
            assert np.isnan(result).all(), (index, length)


def test_dividing_is_not_multiplying_by_the_reciprocal(backend):
    values = np.arange(256, dtype=FLOAT32)
    x = view_of(backend, values, FLOAT32)
    quotient, product = evaluate_guarded(backend, [x / 255, x * (1 / 255)])
    assert_same_bits(quotient, values / 255)
    assert np.count_nonzero(quotient != product) == 126


@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
def test_a_product_is_rounded_before_it_is_added(native_backend, dtype):
    eps = float(np.finfo(dtype).eps)
    a, b = (view_of(native_backend, [n] * 67, dtype) for n in (1 + eps, 1 - eps))
    assert listed(a * b - 1) == [0] * 67


def test_narrow_floats_round_at_the_store_or_at_astype(native_backend):
    x = view_of(native_backend, [2048], FLOAT16)
    assert listed(x + 1 + 1) == [2050]
    assert listed((x + 1).astype(FLOAT16) + 1) == [2048]
    assert listed(x * 64 / 128) == [1024]


# Strides, alignment, byte order, overlap


def test_big_endian_input_is_read_by_value(cpu_backend):
    assert listed(pyck.view(np.array([1, 2], ">f4")) * 2) == [2, 4]
    assert listed(pyck.view(np.array([1, 2], ">i2")).pad(1, constant_values=3)) == [3, 1, 2, 3]
    assert pyck.copy(np.array([1, 2], ">f4"), dtype="<f8").tolist() == [1, 2]


def test_a_field_of_a_packed_record_is_read_and_written(cpu_backend):
    program, field = Program(), Layout((350, 5), before=GUARD_BYTES + 1)
    program.store(program.apply("{} * {}", program.input((70, 70), FLOAT32, field), 2), field)
    program.check(cpu_backend)


def test_a_device_refuses_arithmetic_on_a_packed_field_with_nothing_written(device_backend):
    x = Guarded(device_backend, (70,), FLOAT32, Layout((5,)))
    with pytest.raises(ValueError, match="align"):
        (pyck.view(x.array) * 2).evaluate(out=x.array)
    x.assert_unchanged()


def test_adding_the_transpose_in_place(native_backend):
    x = Guarded.holding(native_backend, np.array([[0, 1], [2, 3]]))
    (pyck.view(x.array) + pyck.view(x.array).T).evaluate(out=x.array)
    assert x.read().tolist() == [[0, 3], [3, 6]]


def test_adding_a_large_transpose_in_place(best_backend):
    program = Program()
    x = program.input((1000, 1000), FLOAT32)
    program.store_over(program.apply("{} + {}", x, x.permute(1, 0)), x)
    program.check(best_backend)


def test_two_outputs_may_swap_their_inputs(native_backend):
    values = [moderate_values(300_000, FLOAT32, seed) for seed in (1, 2)]
    a, b = (Guarded.holding(native_backend, v) for v in values)
    pyck.evaluate(pyck.view(b.array) * 2, pyck.view(a.array) + 1, out=(a.array, b.array))
    assert_same_values(a.read(), values[1] * 2)
    assert_same_values(b.read(), values[0] + 1)


def test_an_operand_broadcast_from_the_output_is_read_first(native_backend):
    values = moderate_values(600 * 500, FLOAT32).reshape(600, 500)
    x = Guarded.holding(native_backend, values)
    (pyck.view(x.array) - pyck.view(x.array)[0]).evaluate(out=x.array)
    assert_same_values(x.read(), values - values[0])


def test_widening_in_place_reads_the_input_first(cpu_backend):
    wide = np.zeros(300_000, FLOAT32)
    narrow = wide.view(FLOAT16)[: wide.size]
    narrow[:] = values = moderate_values(wide.size, FLOAT16)
    pyck.copy(narrow, out=wide)
    assert_same_bits(wide, values.astype(FLOAT32))


def test_an_output_of_stride_zero_raises_with_nothing_written(backend):
    out = Guarded(backend, (4,), FLOAT32, Layout((0,)))
    with pytest.raises(ValueError, match="overlap"):
        (view_of(backend, range(4), FLOAT32) * 2).evaluate(out=out.array)
    out.assert_unchanged()
