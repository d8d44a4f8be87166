"""The transforms and descriptors of pyck.ck, as moves. That package is imported on first use."""

import math
from typing import Any

from pyck import _ext
from pyck._ext import Node
from pyck._graph import reindexing
from pyck._graph.stages import Link, along, through


def transform(node: Node, transforms: Any, lower_dims: Any, upper_dims: Any) -> Node:
    from pyck.ck._descriptor import links_of

    stage = links_of(transforms, lower_dims, upper_dims, 1)
    _ext.require_reach_inside(stage, node.type.shape, 1)
    return through(node, tuple(map(Link._make, stage)))


def read_through(buffer: Node, descriptor: Any) -> Node:
    from pyck.ck._descriptor import checked_descriptor

    value = checked_descriptor(descriptor)._value
    shape = buffer.type.shape
    if len(shape) != 1 and not (buffer.step.kind == "input" and buffer.first.seen.is_c_contiguous):
        raise ValueError(
            f"a descriptor reads a flat buffer, but this one has shape {shape} and is not a "
            "C-contiguous array. Reshape its view to one axis."
        )
    length, offsets = math.prod(shape), value.offset_range()
    value.check_reach()
    if offsets and not 0 <= offsets.start < offsets.stop <= length:
        raise ValueError(
            f"{descriptor} reaches offsets {offsets.start} to {offsets.stop - 1}, "
            f"but the buffer has {length} elements"
        )
    node = reindexing.reshape(buffer, length)
    stages = [tuple(map(Link._make, stage)) for stage in descriptor._stages]
    if stages[0][0].kind == "unmerge" and value.element_space_size != length:
        # It may run past the buffer's end, where no valid index leads.
        stages.insert(0, along((length,), {0: ("slice", (length, 0, value.element_space_size))}))
    for stage in stages:
        node = through(node, stage)
    return node
