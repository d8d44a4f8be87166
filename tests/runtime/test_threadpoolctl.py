"""threadpoolctl sees and limits pyck's threads."""

import subprocess
import sys

import pytest

import pyck
from support.basics import run_python

threadpoolctl = pytest.importorskip("threadpoolctl")

_LIMIT_BEFORE_THE_FIRST_CALL = """
import os, numpy as np
count = lambda: len(os.listdir("/proc/self/task"))
pyck.set_num_threads(4)
x, before = np.ones((2048, 2048), "f4"), count()
with threadpoolctl.threadpool_limits(1):
    pyck.permute(x)
    assert (count(), pyck.get_num_threads()) == (before, 1)
pyck.permute(x)
assert count() > before and pyck.get_num_threads() == 4
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import pyck, threadpoolctl",
        "import threadpoolctl, pyck",
        "import pyck, importlib.util as u; u.find_spec('threadpoolctl'); import threadpoolctl",
    ],
)
def test_a_limit_holds_whichever_is_imported_first(imports):
    code = imports + _LIMIT_BEFORE_THE_FIRST_CALL
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_importing_pyck_imports_no_optional_package():
    printed = run_python("import sys; print({'threadpoolctl', 'dask', 'tqdm'} & set(sys.modules))")
    assert printed == "set()"


def test_pyck_is_listed_once_and_can_be_limited_alone(cpu_backend):
    pyck.set_num_threads(5)
    (info,) = (each for each in threadpoolctl.threadpool_info() if each["user_api"] == "pyck")
    assert (info["num_threads"], info["version"]) == (5, pyck.__version__)
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        assert pyck.get_num_threads() == 5
    with threadpoolctl.threadpool_limits(10**6, user_api="pyck"):
        assert pyck.get_num_threads() == 1024
    assert pyck.get_num_threads() == 5
