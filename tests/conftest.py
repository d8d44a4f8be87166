"""Fixtures that run a test on each back end, and the settings of the property tests."""

import os
import tempfile

import hypothesis
import pytest

import pyck
from pyck._runtime import loader
from support.backends import CUDA, EMULATION, Backend

hypothesis.settings.register_profile(
    "pyck",
    derandomize=True,
    deadline=None,
    database=None,
    report_multiple_bugs=False,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("pyck")

CPU_LEVELS = list(loader.runnable_cpu_levels())
BEST_CPU_LEVEL = CPU_LEVELS[-1]
EMULATED = [EMULATION] if loader.is_built(EMULATION) else []
GPUS = [pytest.param(CUDA, marks=pytest.mark.gpu)] if CUDA in pyck.available_backends() else []


def pytest_configure(config):
    """Compiled kernels stay out of the user's cache. xdist's workers inherit the folder."""
    if not os.environ.get("PYCK_CACHE_DIR"):
        folder = tempfile.TemporaryDirectory(prefix="pyck-kernels-")
        config.add_cleanup(folder.cleanup)
        os.environ["PYCK_CACHE_DIR"] = folder.name


def pytest_report_header():
    return (
        f"pyck: CPU levels {', '.join(CPU_LEVELS)}; "
        f"CUDA emulation {'tested' if EMULATED else 'not built'}; "
        f"GPU {'tested' if GPUS else 'not available'}"
    )


def backend_fixture(names):
    """A fixture under which each named library in turn serves its target."""

    @pytest.fixture(params=names)
    def fixture(request):
        threads = pyck.get_num_threads()
        with loader.using(request.param):
            yield Backend(request.param)
        pyck.set_num_threads(threads)

    return fixture


backend = backend_fixture([*CPU_LEVELS, *EMULATED, *GPUS])
cpu_backend = backend_fixture(CPU_LEVELS)
device_backend = backend_fixture([*EMULATED, *GPUS])
native_backend = backend_fixture([*CPU_LEVELS, *GPUS])
best_backend = backend_fixture([BEST_CPU_LEVEL, *EMULATED, *GPUS])
best_native_backend = backend_fixture([BEST_CPU_LEVEL, *GPUS])
