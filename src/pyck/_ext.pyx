# cython: language_level=3, auto_pickle=False, binding=False, annotation_typing=False
# cython: autotestdict=False, embedsignature=True, embedsignature.format=clinic
"""Unpacks arrays, looks their plan up and calls the back end. `_ext.pyi` states the contracts."""

import os
import sys

include "_native/declarations.pxi"
include "_native/run/float_mode.pxi"
include "_native/run/caches.pxi"
include "_native/run/backend.pxi"
include "_native/run/device.pxi"
include "_native/run/device_memory.pxi"
include "_native/run/streams.pxi"
include "_native/arrays/operand.pxi"
include "_native/arrays/adapter.pxi"
include "_native/arrays/ndarray.pxi"
include "_native/arrays/dlpack.pxi"
include "_native/arrays/torch.pxi"
include "_native/arrays/overlap.pxi"
include "_native/port/descriptor.pxi"
include "_native/port/encoding.pxi"
include "_native/run/call.pxi"
include "_native/run/move.pxi"
include "_native/run/keys.pxi"
include "_native/run/fused_plan.pxi"
include "_native/run/program.pxi"
include "_native/port/instances.pxi"
include "_native/graph/node.pxi"
include "_native/graph/graph.pxi"
include "_native/graph/view.pxi"
include "_native/run/trees.pxi"
include "_native/run/traces.pxi"
include "_native/xla/handler.pxi"

__version__ = PYCK_VERSION.decode()
