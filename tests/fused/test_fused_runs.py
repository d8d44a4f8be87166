"""Moves that strides cannot describe, with rows long enough for the CPU to take a run at a time."""

import random

import numpy as np
import pytest

from support.backends import Layout
from support.fused_programs import Program


def misfit(rng, term):
    """A reshape that cuts across the term's axes, less a few columns so that it cannot be flat."""
    columns = rng.randrange(20, 300)
    flat = term.reshape(term.size)[rng.randrange(5) :]
    rows = flat[: flat.size // columns * columns].reshape(flat.size // columns, columns)
    return rows[:, rng.randrange(3) : -1]


def any_move(rng, term, modes):
    choice = rng.randrange(5)
    if choice == 0 and term.size > 600:
        return misfit(rng, term)
    if choice == 1:
        return term.permute(1, 0)
    if choice == 2:
        return term[:: rng.choice([1, -1]), :: rng.choice([-1, 2, -3])]
    widths = [[rng.choice([0, 1, 7, 3 * n // 2]) for _ in "ab"] for n in term.shape]
    return term.pad(widths, rng.choice(modes)) if term.size < 20_000 else term[1:, 1:]


@pytest.mark.parametrize("seed", range(60))
def test_random_reads(cpu_backend, seed):
    rng = random.Random(seed)
    program, dtype = Program(), rng.choice(["u1", "i2", "f4", "f8", "c16"])
    term = program.input((rng.choice([1, 2, 31]), rng.randrange(40, 200)), dtype, Layout(after=0))
    for _ in range(rng.randint(2, 4)):
        term = any_move(rng, term, ["reflect", "edge", "wrap", "constant"])
    if term.size > 600:
        term = misfit(rng, term[:, 1:])
    program.store(program.apply("{} + {}", term, 1) if seed % 2 else term)
    program.check(cpu_backend)


@pytest.mark.parametrize("seed", range(30))
def test_random_writes(cpu_backend, seed):
    rng = random.Random(seed)
    program, dtype = Program(), np.dtype(rng.choice(["u1", "i2", "f4", "f8"]))
    destination = program.destination((rng.randrange(30, 60), rng.randrange(40, 200)), dtype)
    through = rng.choice([destination[:, 1:], destination.permute(1, 0), destination[:, ::-1]])
    if seed % 2:
        through = through.pad([(1, 2), (3, 0)])
    through = misfit(rng, through)
    program.store_through(program.input(through.shape, dtype), destination, through)
    program.check(cpu_backend)
