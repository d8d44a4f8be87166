# Trees: values in nested tuples, lists, dicts and bundles.

from collections import OrderedDict


cdef enum:
    # A container that lies deeper is a leaf, so that one which holds itself ends the walk.
    MAX_TREE_DEPTH = 32


cdef class Bundle:
    cdef readonly object _label
    cdef readonly tuple _arrays

    def __init__(self, label, tuple arrays not None, /):
        self._label, self._arrays = label, arrays


cdef inline bint is_mapping(value) except -1:
    if type(value) is not dict and type(value) is not OrderedDict:
        return False
    for name in value:
        if type(name) is not str and type(name) is not int:
            return False
    return True


cdef inline bint is_sequence(value) except -1:
    if isinstance(value, tuple):
        return type(value) is tuple or hasattr(type(value), "_make")
    return type(value) is list


cdef int flatten(tree, References& leaves, Key structure, int depth) except -1:
    """Appends the leaves in order. `depth` is how many more levels of containers to open."""
    cdef Py_ssize_t size, k
    if depth and type(tree) is tuple:
        size = PyTuple_Size(tree)
        structure.add(size)
        for k in range(size):
            flatten(<object>PyTuple_GetItem(tree, k), leaves, structure, depth - 1)
        return 0
    if depth and is_sequence(tree):
        children = tuple(tree)
    elif depth and is_mapping(tree):
        children = tuple(tree.values())
        structure.add_object(tuple(tree))
    elif depth and isinstance(tree, Bundle):
        children = (<Bundle>tree)._arrays
        structure.add_object((<Bundle>tree)._label)
    else:
        leaves.append(<PyObject*>tree)
        return structure.add(-1)
    structure.add(-2)
    structure.add_address(type(tree))
    if type(tree) is not list and type(tree) is not dict:
        structure.add_object(type(tree))
    return flatten(children, leaves, structure, depth)


cdef rebuild(tree, leaves, int depth):
    """The same containers around the next leaves of an iterator."""
    cdef Bundle bundle
    kind = type(tree)
    if depth and is_sequence(tree):
        children = [rebuild(child, leaves, depth - 1) for child in tree]
        return kind(children) if kind is tuple or kind is list else kind._make(children)
    if depth and is_mapping(tree):
        return kind([(name, rebuild(child, leaves, depth - 1)) for name, child in tree.items()])
    if depth and isinstance(tree, Bundle):
        bundle = <Bundle>Bundle.__new__(kind)
        bundle._label = (<Bundle>tree)._label
        bundle._arrays = rebuild((<Bundle>tree)._arrays, leaves, depth)
        return bundle
    return next(leaves)


def leaves_of(tree, /):
    cdef References leaves
    flatten(tree, leaves, Key.__new__(Key), MAX_TREE_DEPTH)
    return as_list(leaves, leaves.size())


def with_leaves(trees, leaves, /):
    remaining = iter(leaves)
    return [rebuild(tree, remaining, MAX_TREE_DEPTH) for tree in trees]
