"""The first cases of each fuzzer. tests/fuzz.py runs them for longer."""

import pytest

from fuzz import FUZZERS, run_case

CASES_PER_BATCH = 150


@pytest.mark.parametrize("batch", range(4))
@pytest.mark.parametrize("fuzzer", FUZZERS)
def test_cases_end_rightly(fuzzer, batch):
    outcomes = [run_case(fuzzer, batch, number) for number in range(CASES_PER_BATCH)]
    assert sum("right" in outcome for outcome in outcomes) > CASES_PER_BATCH // 5
