"""Times each fused job or expression beside a plain copy. A wrong result is never timed."""

import pytest

from results import COPY


@pytest.fixture(scope="module")
def inputs(device, case):
    return case.make_inputs(device.name)


@pytest.fixture(scope="module")
def expected(case, inputs):
    return case.expected(inputs)


def test_copy(device, case, measure):
    measure(COPY, device.allocating_copy(case.nbytes))


def test_job(case, contender, inputs, expected, measure_if_right):
    measure_if_right(
        contender,
        lambda: contender.prepare(case, inputs),
        lambda results: case.agree(results, expected),
    )
