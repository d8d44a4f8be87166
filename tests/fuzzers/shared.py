"""What the fuzzers share. Functions that draw something take a random.Random first."""

import contextlib
import ctypes
import functools
import logging
import os
import re
from dataclasses import replace
from unittest import mock

import numpy as np

import pyck
from pyck import _ext
from pyck._runtime import loader
from support.backends import EMULATION, Backend, Layout, assert_same_bits, cuda_sources, fetch
from support.move_cases import THREAD_COUNTS
from support.typed_arrays import Guarded

note = logging.getLogger("fuzz").debug

# Each kernel of the emulation costs seconds to compile, so most are only planned.
COMPILED_SHARE = 1 / 1000


def extreme(rng):
    """An integer of either sign beside a power of two, most often one at which a type ends."""
    bits = rng.choice([rng.randint(0, 65), 15, 16, 30, 31, 31, 32, 32, 56, 60, 61, 62, 63, 63, 64])
    return rng.choice([1, 1, 1, -1]) * ((1 << bits) + rng.choice([-2, -1, -1, 0, 0, 1]))


def vast(rng):
    """A length that no memory has, or that 32 bits cannot count."""
    bits = rng.choice([rng.randint(12, 61), rng.randint(12, 33), 31, 32])
    return (1 << bits) + rng.choice([-1, 0, 0, 1, rng.getrandbits(bits)])


def unguarded(rng, layout):
    """The layout, with a fence against its last byte or its first."""
    before, after = rng.choice([(0, 0), (0, 0), (0, 1), (layout.before, 0)])
    return replace(layout, before=before, after=after)


def refusal(error):
    """An outcome that counts the errors which differ only in their values as one."""
    words = re.sub(
        r"(, not|:) .*|\(.*\)|\{.*\}|\[.*\]|'.*'|<.*>|-?(0x\w+|\d+)", "_", str(error)
    ).split()
    return f"refused, {type(error).__name__}: {' '.join(words[:9])}"


_Describe = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.POINTER(ctypes.c_int64))
_DESCRIBE_SLOT, _TABLE_SLOTS = 4, 7  # of pyck_backend, in pointers


@functools.cache
def _cpu_with_caches(level, core_bytes, shared_bytes):
    """The device, and what must outlive it."""
    get_backend = ctypes.CDLL(loader.library_path(level)).pyck_get_backend
    get_backend.restype = ctypes.POINTER(ctypes.c_void_p * _TABLE_SLOTS)
    table = (ctypes.c_void_p * _TABLE_SLOTS)(*get_backend().contents)
    describe_truly = _Describe(table[_DESCRIBE_SLOT])

    @_Describe
    def describe(device, machine):
        status = describe_truly(device, machine)
        machine[0], machine[1] = core_bytes, shared_bytes
        return status

    table[_DESCRIBE_SLOT] = ctypes.cast(describe, ctypes.c_void_p)
    return _ext.Backend(ctypes.addressof(table)).device(0), table, describe


@contextlib.contextmanager
def any_cpu(rng):
    """Often one said to have tiny caches, on which small jobs prefetch and stream as large do."""
    level = rng.choice(loader.runnable_cpu_levels())
    caches = rng.choice([(2 << 20, 32 << 20), (4 << 10, 16 << 10), (4 << 10, 32 << 20)])
    pyck.set_num_threads(rng.choice(THREAD_COUNTS))
    note("on %s, with caches of %s", level, caches)
    with loader.using(level):
        _ext.set_cpu(_cpu_with_caches(level, *caches)[0])
        yield Backend(level)


@contextlib.contextmanager
def emulation():
    note("on the emulation")
    with loader.using(EMULATION), mock.patch.dict(os.environ, LD_PRELOAD=""):  # for its compiler
        yield Backend(EMULATION)


def any_backend(rng, emulated_share):
    is_emulated = rng.random() < emulated_share and loader.is_built(EMULATION)
    return emulation() if is_emulated else any_cpu(rng)


def fenced(rng, backend, values):
    return Guarded.holding(backend, values, unguarded(rng, Layout(before=0)))


def check_view(rng, backend, view, expected):
    """Evaluates the view over poison and between fences. Returns the outcome."""
    assert (view.shape, view.dtype) == (expected.shape, expected.dtype)
    if not will_run(rng, backend, [view]):
        return "planned for a device"
    if rng.random() < 0.2:
        assert_same_bits(fetch(view.evaluate()), expected)
    else:
        out = Guarded(backend, view.shape, view.dtype, unguarded(rng, Layout(before=0)))
        try:
            view.evaluate(out=out.array)
        except ValueError:
            out.assert_unchanged("out, after an error")
            raise
        assert_same_bits(out.read(), expected)
    return "right on a device" if backend.is_device else "right on the CPU"


def will_run(rng, backend, views):
    """On a device, plans the views and writes their kernels' source."""
    if not backend.is_device:
        return True
    return not cuda_sources(*views) or rng.random() < COMPILED_SHARE


def all_indices(shape):
    """One flat array of Python integers, which cannot overflow, for each axis."""
    return [axis.ravel().astype(object) for axis in np.indices(shape)]
