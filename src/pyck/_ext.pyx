# cython: language_level=3, auto_pickle=False, binding=False, annotation_typing=False
"""Unpacks arrays, looks their plan up and calls the back end. `_ext.pyi` states the contracts."""

import os

include "_native/declarations.pxi"
include "_native/run/float_mode.pxi"
include "_native/arrays/operand.pxi"
include "_native/run/backend.pxi"
include "_native/run/device.pxi"
include "_native/arrays/adapter.pxi"
include "_native/run/device_memory.pxi"
include "_native/run/caches.pxi"
include "_native/arrays/ndarray.pxi"
include "_native/arrays/dlpack.pxi"
include "_native/arrays/torch.pxi"
include "_native/run/mover.pxi"
include "_native/port/descriptor.pxi"
include "_native/port/port.pxi"
include "_native/graph/graph.pxi"
include "_native/arrays/mappings.pxi"
include "_native/graph/view.pxi"
include "_native/run/fused.pxi"
include "_native/run/job.pxi"
include "_native/run/evaluator.pxi"
include "_native/port/encoding.pxi"

__version__ = PYCK_VERSION.decode()
