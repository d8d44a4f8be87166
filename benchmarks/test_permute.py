"""Times each permute beside a plain copy of as many bytes. A wrong result is never timed."""

import pytest

from contenders import PYCK
from report import COPY


def test_copy(device, case, measure):
    measure(COPY, device.plain_copy(case.nbytes))


def test_permute(device, case, contender, finish, measure):
    try:
        job = contender.prepare(device, case)
        assert device.is_right(case, finish(job())), f"wrong result for {case}"
    except Exception as error:
        if contender is PYCK:
            raise
        pytest.skip(f"{contender.name} cannot do {case.name}: {error!r:.200}")
    measure(contender.name, job)
