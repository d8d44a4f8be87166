"""Launches of one kernel from several host threads."""

import pytest

from cpp_support import HERE, HOST, ON_GPU, run

pytestmark = pytest.mark.cpp_program


@pytest.mark.parametrize("target", [HOST, ON_GPU])
def test_launches(target):
    run(HERE / "launches.cpp", target)
