"""Property: any chain of moves, arithmetic and casts leaves NumPy's bytes, and touches no others.

PYCK_TEST_SEED draws other programs, and PYCK_TEST_REPEAT that many times as many.
"""

import os
import random

import pytest

from pyck import _ext
from pyck._compile import materialising
from support import fused_cases
from support.backends import CUDA, EMULATION
from support.fused_programs import Program

SEED = os.environ.get("PYCK_TEST_SEED", "0")
REPEAT = int(os.environ.get("PYCK_TEST_REPEAT", "1"))

# On a device, each program costs a compilation.
PROGRAMS_PER_BATCH = {EMULATION: 1, CUDA: 5}
PROGRAMS_PER_BATCH_ON_THE_CPU = 40


@pytest.mark.parametrize("batch", range(3 * REPEAT))
@pytest.mark.parametrize("kind", fused_cases.KINDS)
def test_programs_match_numpy(backend, kind, batch):
    for index in range(PROGRAMS_PER_BATCH.get(backend.name, PROGRAMS_PER_BATCH_ON_THE_CPU)):
        rng = random.Random(f"{SEED} {backend.name} {kind.__name__} {batch} {index}")
        max_items = 60_000 if backend.name == EMULATION else 200_000
        fused_cases.draw_program(rng, kind, max_items, on_device=backend.is_device).check(backend)


@pytest.mark.parametrize("kind", fused_cases.KINDS)
def test_programs_match_numpy_with_every_computed_value_materialised(
    cpu_backend, monkeypatch, kind
):
    def pays(value, cost, uses, prices):
        return cost > 0 and uses > 0 and 0 not in value.type.shape

    monkeypatch.setattr(materialising, "_pays", pays)
    try:
        for index in range(PROGRAMS_PER_BATCH_ON_THE_CPU * REPEAT):
            rng = random.Random(f"{SEED} {cpu_backend.name} {kind.__name__} {index}")
            fused_cases.draw_program(rng, kind, 5_000, on_device=False).check(cpu_backend)
    finally:
        _ext.drop_caches()


@pytest.mark.parametrize("index", range(3 * REPEAT))
@pytest.mark.parametrize("kind", fused_cases.KINDS)
def test_programs_that_fill_a_gpu(device_backend, kind, index):
    if device_backend.name != CUDA:
        pytest.skip("left to the GPU")
    rng = random.Random(f"{SEED} {kind.__name__} {index}")
    program = Program(moderate=kind is not fused_cases.moves)
    kind(rng, program, rng.randint(2**23, 2**24)).check(device_backend)
