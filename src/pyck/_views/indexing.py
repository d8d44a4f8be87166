"""`view[key]`, and `view[key] = value`."""

from typing import Any

import numpy as np

from pyck._ext import Node, ViewBase
from pyck._graph import arithmetic, constants, gathers, reindexing
from pyck._graph.arithmetic import Value
from pyck._graph.missing import missing
from pyck._views import sharing
from pyck._views.operands import indices_of, node_beside, value_of
from pyck._views.selection import Selection


def get(view: ViewBase, key: Any) -> Any:
    items, node = key if isinstance(key, tuple) else (key,), view._node
    if any(map(_is_array, items)):
        if sharing.tracing.get() and isinstance(key, ViewBase) and _is_mask_of(key._node, node):
            return Selection(type(view)(node), key._node)
        nodes = [indices_of(each, node) if _is_array(each) else each for each in items]
        node = gathers.index(node, nodes)
        if node.type.shape and all(map(_is_computed_number, filter(_is_array, items))):
            return sharing.perhaps_sharing(view, node)
        return type(view)(node)
    node = reindexing.index(node, key)
    # NumPy copies a single item, and whatever an array picks, even one with no axes.
    is_copy = not (node.type.shape or _has_ellipsis(items)) or np.ndarray in map(type, items)
    return type(view)(node, None if is_copy else view)


def _is_computed_number(item: Any) -> bool:
    """NumPy would have a scalar for it, which indexes as an integer does."""
    return isinstance(item, ViewBase) and not item._node.type.shape and not item._is_array


def _part(view: ViewBase, items: tuple[Any, ...]) -> ViewBase:
    """What an assignment at a basic index writes to."""
    return type(view)(reindexing.index(view._node, items), view)


def _is_mask_of(mask: Node, node: Node) -> bool:
    return mask.type.dtype.kind == "b" and mask.type.shape == node.type.shape != ()


def assign(view: ViewBase, key: Any, value: Any) -> None:
    if not sharing.tracing.get():
        raise TypeError(
            "a view is immutable: to write through it, use pyck.copy(x, out=view[...]), or assign "
            "in a function under pyck.jit"
        )
    items = key if isinstance(key, tuple) else (key,)
    if any(map(_is_array, items)):
        return _assign_where(view, items, value)
    target = _part(view, items)
    # `v[key] += 1` ends by assigning to the elements what they have just been given.
    if not (isinstance(value, ViewBase) and sharing.are_the_same(target, value)):
        sharing.assign(target, _assigned(value, target._node))
    return None


def _assign_where(view: ViewBase, items: tuple[Any, ...], value: Any) -> None:
    """For an index of one mask, among slices."""
    place = next(k for k, item in enumerate(items) if _is_array(item))
    before, after = items[:place], items[place + 1 :]
    mask = node_beside(items[place], view._node)
    if mask.type.dtype != bool or not all(
        each is ... or isinstance(each, slice) for each in before + after
    ):
        raise missing("assignment at indices")
    rank = len(mask.type.shape)
    whole = (*before, *(slice(None),) * rank, *after)
    target = _part(view, whole)
    old, shape = target._node, target._node.type.shape
    end = len(shape) - len(after) if _has_ellipsis(before) else place + rank
    if shape[end - rank : end] != mask.type.shape:
        raise IndexError(
            f"a mask of shape {mask.type.shape} does not fit shape {view._node.type.shape}"
        )

    # NumPy has one axis for the chosen elements, along which the value must be the same.
    is_selected = isinstance(value, Selection) and rank == len(shape)
    new = _assigned(value.values_under(mask) if is_selected else value, old)
    trailing = len(shape) - end
    if not is_selected and isinstance(new, Node) and len(own := new.type.shape) > trailing:
        chosen = len(own) - trailing - 1
        if own[chosen] != 1:
            raise missing("indexing by a mask")
        new = reindexing.reshape(new, (*own[:chosen], *(1,) * rank, *own[chosen + 1 :]))
    mask = reindexing.reshape(mask, mask.type.shape + (1,) * trailing)
    sharing.assign(
        target, arithmetic.where(mask, constants.spread(new, old, shape, old.type.dtype), old)
    )


def _assigned(value: Any, old: Node) -> Value:
    is_listed = isinstance(value, (list, tuple))
    return node_beside(value, old, old.type.dtype) if is_listed else value_of(value)


def _is_array(item: Any) -> bool:
    kind = type(item)
    if kind is int or kind is slice or item is None or item is ...:
        return False
    return isinstance(item, (ViewBase, list, tuple, range)) or getattr(item, "ndim", 0) > 0


def _has_ellipsis(items: tuple[Any, ...]) -> bool:
    return any(item is ... for item in items)
