"""The caches are bounded in bytes, and give way when memory runs out."""

import ctypes
import textwrap

import numpy as np
import pytest

import pyck
from pyck import _ext
from pyck._compile import programs
from support.backends import assert_same_bits
from support.basics import run_python

pytestmark = pytest.mark.skipif(
    not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc 2.33"
)

PRELUDE = """
import ctypes, resource

class Heap(ctypes.Structure):
    _fields_ = [(f"field{k}", ctypes.c_size_t) for k in range(10)]

mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap

def megabytes():
    heap = mallinfo()
    return (heap.field4 + heap.field7) >> 20  # Mapped, and in use.

def stencil(k):
    height, width = 90 + k // 25, 90 + k % 25
    padded = pyck.view(np.ones((height, width), "f4")).pad(3, "reflect")
    total = sum(padded[i : i + height, j : j + width] for i in range(7) for j in range(7))
    assert (total.evaluate() == 49).all()
"""


def run(code):
    return run_python(PRELUDE + textwrap.dedent(code), PYTHONMALLOC="malloc", PYCK_NUM_THREADS="1")


@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("stencil(k)", 300),
        ("pyck.view(np.broadcast_to(0, (k + 2,) + (1,) * 62 + (2,))).T[1:]", 5000),
        ("pyck.rearrange(np.ones(2), 'a -> a' + ' ' * (100_000 + k))", 1000),
    ],
    ids=["plans", "steps", "patterns"],
)
def test_large_entries_do_not_add_up(call, count):
    code = f"""
        import einops.einops
        most = start = megabytes()
        for k in range({count}):
            {call}
            if k % 20 == 0:
                einops.einops._prepare_transformation_recipe.cache_clear()  # Not ours to bound.
                einops.einops._reconstruct_from_shape.cache_clear()
                most = max(most, megabytes())
        print(most - start)
    """
    assert int(run(code)) < 80


@pytest.mark.parametrize(
    "call",
    [
        "pyck.permute(x)",
        "(pyck.view(x).T * 1).evaluate()",
        "pyck.permute(x, out=x)",
        "(pyck.view(x).T * 1).evaluate(out=x)",
        "pyck.to_numpy(x.T)",
    ],
)
def test_a_call_takes_the_caches_room_if_there_is_no_other(call):
    code = f"""
        x = np.arange(256 * 256, dtype="f4").reshape(256, 256)
        expected = x.T.copy()
        for k in range(100):
            stencil(k)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 20), resource.RLIM_INFINITY))
        hoard = []
        try:
            while True:
                hoard.append(np.empty(x.nbytes, "u1"))
        except MemoryError:
            pass
        result = {call}
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(np.array_equal(result, expected))
    """
    assert run(code) == "True"


def test_dropping_the_caches_loses_only_time():
    x = np.arange(12.0).reshape(3, 4)
    view = pyck.view(x).T.pad(1) * 2
    view.evaluate(), pyck.permute(x)
    _ext.drop_caches()
    assert (len(programs.cache), _ext.cached_plans()) == (0, 0)
    assert_same_bits((view + view).evaluate(), np.pad(x.T, 1) * 4)


def test_the_plan_of_nested_pads_grows_in_proportion():
    def operations(depth):
        x = np.arange(5.0)[:, None] * np.arange(7)
        view = pyck.view(x)
        for _ in range(depth):
            view, x = view.pad(1, "wrap"), np.pad(x, 1, "wrap")
        assert_same_bits(view.evaluate(), x)
        lines = [line.split(" operations")[0] for line in pyck.explain(view).splitlines()]
        return max(int(line.split()[-1]) for line in lines if line.startswith("  axes"))

    assert operations(160) < 6 * operations(40)  # Quadratic growth would give 16.
