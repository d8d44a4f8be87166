# cython: language_level=3, auto_pickle=False, binding=False, annotation_typing=False
"""Unpacks arrays, looks their plan up and calls the back end. `_ext.pyi` states the contracts."""

import os

include "_native/declarations.pxi"
include "_native/float_mode.pxi"
include "_native/operand.pxi"
include "_native/backend.pxi"
include "_native/device.pxi"
include "_native/adapter.pxi"
include "_native/device_memory.pxi"
include "_native/caches.pxi"
include "_native/ndarray.pxi"
include "_native/dlpack.pxi"
include "_native/torch.pxi"
include "_native/mover.pxi"
include "_native/descriptor.pxi"
include "_native/port.pxi"
include "_native/graph.pxi"
include "_native/mappings.pxi"
include "_native/view.pxi"
include "_native/fused.pxi"
include "_native/job.pxi"
include "_native/evaluator.pxi"
include "_native/encoding.pxi"

__version__ = PYCK_VERSION.decode()
