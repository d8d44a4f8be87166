"""The CPU's chains, which keep floats in registers, and its loops with one integer operand."""

import random

import numpy as np
import pytest

import pyck
from support.backends import GUARD_BYTES, Layout, assert_same_bits, dense_strides
from support.fused_programs import Program
from support.typed_arrays import (
    BFLOAT16,
    FLOAT8S,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INTEGERS,
    Guarded,
    assert_same_values,
    cast,
    random_bits,
    special_values,
    working_dtype,
)

STORED = (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "np.minimum({}, {})", "np.maximum({}, {})"]
# The last two have no link, so they break a chain in two.
UNARY = ["-{}", "abs({})", "np.floor({})", "np.sqrt({})"]


def rows_with_gaps(rng, shape, dtype):
    strides = dense_strides((shape[0], shape[1] + rng.choice([0, 0, 1, 9])), dtype.itemsize)
    return Layout(strides, before=GUARD_BYTES + rng.randrange(32) * dtype.itemsize, after=0)


def any_operand(rng, program, shape, dtype):
    """A whole array, a row, a column or one item, which may first be of a narrower type."""
    part = rng.choice([shape, shape, (1, shape[1]), (shape[0], 1), (1, 1)])
    stored = rng.choice([dtype, dtype, *FLOAT8S[:2], *STORED, *INTEGERS[:2], *INTEGERS[4:6]])
    term = program.input(part, stored, rows_with_gaps(rng, part, stored)).broadcast_to(shape)
    return term if stored == dtype else term.astype(dtype)


@pytest.mark.parametrize("seed", range(60))
def test_random_float_programs(cpu_backend, seed):
    rng = random.Random(seed)
    program, dtype = Program(moderate=seed % 3 > 0), rng.choice(STORED)
    shape = rng.choice([1, 3, 70]), rng.choice([5, 63, 127, 128, 129, 200, 641, 1153])
    first = program.input(shape, dtype, rows_with_gaps(rng, shape, dtype))
    terms = [first, *(any_operand(rng, program, shape, dtype) for _ in range(4))]
    mask = program.input(shape, "bool")
    for _ in range(rng.choice([1, 3, 10, 70])):
        pair = [terms[-1], rng.choice([*terms, *terms[:5], 0, 2.5])]
        rng.shuffle(pair)
        if (choice := rng.random()) < 0.15:
            terms.append(program.apply(rng.choice(UNARY), terms[-1]))
        elif choice < 0.3:
            terms.append(program.apply("np.where({}, {}, {})", mask, *pair))
        else:
            terms.append(program.apply(rng.choice(BINARY), *pair))
    if seed % 2:
        program.store_over(terms[-1], first)
    else:
        program.store(terms[-1], rows_with_gaps(rng, shape, dtype))
    if seed % 5 == 0:
        program.allocate(rng.choice(terms))
    program.check(cpu_backend)


@pytest.mark.parametrize("dtype", STORED, ids=str)
@pytest.mark.parametrize("formula", BINARY)
@np.errstate(all="ignore")
def test_every_pair_of_special_values_with_each_in_the_registers(cpu_backend, formula, dtype):
    specials = special_values(dtype)
    # Most rows have no NaN, which a chunk is tested for as a whole.
    rows = np.repeat(specials[:, None], 130, axis=1)
    function = eval("lambda a, b: " + formula.format("a", "b"))
    for other in (specials[:, None, None], np.tile(specials[:, None, None], rows.shape)):
        for job in (lambda a, b: function(-a, b), lambda a, b: function(b, -a)):
            wide = (x.astype(working_dtype(dtype)) for x in (rows, other))
            assert_same_values(pyck.fuse(job)(rows, other), cast(job(*wide), dtype))


@pytest.mark.parametrize("dtype", [d for d in FLOATS if d.itemsize <= 2], ids=str)
def test_every_narrow_float_is_widened_in_a_chain(cpu_backend, dtype):
    values = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    negated = (-pyck.view(values).astype("float32")).evaluate()
    assert_same_values(negated, -values.astype("float32"))


def test_a_column_that_is_read_both_as_one_item_and_whole(cpu_backend):
    x, column = random_bits(9 * 200, FLOAT32).reshape(9, 200), np.arange(9, dtype="f4")[:, None]

    def job(x, column):
        return np.where(x > column, x - column, column)

    with np.errstate(all="ignore"):
        assert_same_values(pyck.fuse(job)(x, column), job(x, column))


LARGE = {
    "contiguous": ((9_000_011,), lambda x: x * 2 + 1),
    "long rows": ((1901, 4703), lambda x: x[:, 1:] - x[:, :-1]),
    "transposed": ((3001, 3011), lambda x: x.T * 2),
    "with its transpose": ((3001, 3001), lambda x: x - x.T),
    "three layouts": ((209, 209, 209), lambda x: x + np.transpose(x, (1, 2, 0)) - x.T),
}


@pytest.mark.parametrize("name", LARGE)
def test_results_that_are_large_enough_to_stream(best_native_backend, name):
    shape, job = LARGE[name]
    dtype = STORED[2 + len(name) % 2]
    values = np.random.default_rng(0).integers(-999, 999, shape, np.int16).astype(dtype)
    x, expected = Guarded.holding(best_native_backend, values, Layout(after=0)), job(values)
    out = Guarded(
        best_native_backend, expected.shape, dtype, Layout(before=GUARD_BYTES + 3 * dtype.itemsize)
    )
    view = job(pyck.view(x.array))
    view.evaluate(out=out.array)
    assert_same_bits(out.read("out"), np.ascontiguousarray(expected))
    if expected.shape == shape:
        view.evaluate(out=x.array)
        assert_same_bits(x.read("x"), np.ascontiguousarray(expected))


@pytest.mark.parametrize("dtype", [FLOAT16, BFLOAT16], ids=str)
def test_narrowing_stores_that_stream(cpu_backend, dtype):
    block = random_bits(4099, FLOAT32)
    out = Guarded(cpu_backend, (4099 * 4001,), dtype, Layout(before=GUARD_BYTES + 6))
    (-pyck.view(np.tile(block, 4001))).evaluate(out=out.array)
    rows = out.read("out").reshape(-1, 4099)
    assert_same_values(rows[0], cast(-block, dtype))
    assert (rows.view("u2") == rows[0].view("u2")).all()


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("ufunc", [np.floor_divide, np.remainder, np.left_shift, np.right_shift])
@np.errstate(all="ignore")
def test_integers_by_one_number(cpu_backend, ufunc, dtype):
    numbers = np.concatenate(
        [special_values(dtype), random_bits(40, dtype), np.arange(9, dtype=dtype)]
    )
    for number in numbers:
        # Next to a multiple, a quotient that is a little off has the wrong floor.
        multiples = random_bits(300, dtype, 1) // number * number
        x = np.concatenate([numbers, multiples, multiples - 1, multiples + 1])
        assert_same_bits(ufunc(pyck.view(x), number).evaluate(), ufunc(x, number), f"by {number}")
    column = numbers[:, None]
    assert_same_bits(ufunc(pyck.view(x), column).evaluate(), ufunc(x, column), "by a column")


def test_a_chain_that_starts_with_a_sign_and_ends_before_a_loop(cpu_backend):
    """Its last chunk is pulled back within a block, far into a tile."""
    x = random_bits(30_011, FLOAT8S[1])
    assert_same_values((-pyck.view(x)).evaluate(), cast(-x.astype(FLOAT32), x.dtype))
