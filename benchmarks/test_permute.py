"""Times each permute beside a plain copy of as many bytes. A wrong result is never timed."""

from results import COPY


def test_copy(device, case, measure):
    measure(COPY, device.plain_copy(case.nbytes))


def test_permute(device, case, contender, measure_if_right):
    measure_if_right(
        contender,
        lambda: contender.prepare(device, case),
        lambda result: device.is_right(case, result),
    )
