"""Property: NumPy code that reduces, joins, gathers and assigns gives the same under jit.

PYCK_TEST_SEED draws other programs, and PYCK_TEST_REPEAT that many times as many.
"""

import os
import random

import pytest

import pyck
from support.array_programs import KINDS, ArrayProgram
from support.backends import CUDA, EMULATION

SEED = os.environ.get("PYCK_TEST_SEED", "0")
REPEAT = int(os.environ.get("PYCK_TEST_REPEAT", "1"))

# The programs of a batch, and their most items. On a device, each costs compilations.
SIZES = {EMULATION: (1, 40_000), CUDA: (5, 1_000_000)}


@pytest.mark.parametrize("batch", range(4 * REPEAT))
@pytest.mark.parametrize("kind", KINDS)
def test_programs_match_numpy(backend, kind, batch):
    count, max_items = SIZES.get(backend.name, (25, 200_000))
    for index in range(count):
        rng = random.Random(f"{SEED} {backend.name} {kind} {batch} {index}")
        pyck.set_num_threads(rng.choice([1, 2, 3]))
        while not ArrayProgram(rng, kind, max_items).check(rng, backend):
            pass
