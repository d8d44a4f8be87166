"""How many threads pyck takes by default, and setting another number."""

import os

import pytest

import pyck
from pyck._runtime import thread_count
from support.basics import run_python

CORES = min([len(os.sched_getaffinity(0)), *thread_count.cgroup_quotas()])


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, CORES),
        ({"PYCK_NUM_THREADS": "37", "OMP_NUM_THREADS": "1"}, 37),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"OMP_NUM_THREADS": "1000"}, CORES),
        ({"OMP_NUM_THREADS": "many", "PYCK_NUM_THREADS": ""}, CORES),
    ],
)
def test_the_default_thread_count(monkeypatch, environment, expected):
    for name in ("PYCK_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert thread_count._default_count() == expected


def test_the_default_thread_count_honours_affinity():
    code = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(pyck.get_num_threads())
    """
    assert run_python(code) == "1"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, [3]),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, [1]),
        ("0::/outside/the/container", {"cpu.max": "200000 100000\n"}, [2]),
        (
            "5:cpuset:/\n4:cpu,cpuacct:/a",
            {
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/a/cpu.cfs_quota_us": "400000\n",
                "cpu/a/cpu.cfs_period_us": "100000\n",
            },
            [4],
        ),
        ("0::/", {}, []),
    ],
)
def test_cgroup_quotas(tmp_path, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(thread_count.cgroup_quotas(str(tmp_path / "membership"), str(tmp_path))) == expected


def test_set_num_threads():
    before = pyck.get_num_threads()
    try:
        pyck.set_num_threads(3)
        for bad, error in [
            (0, ValueError),
            (-1, ValueError),
            (2**40, ValueError),
            (2.0, TypeError),
        ]:
            with pytest.raises(error):
                pyck.set_num_threads(bad)
        assert pyck.get_num_threads() == 3
    finally:
        pyck.set_num_threads(before)
