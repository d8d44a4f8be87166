# ViewBase: the part of a view that every step of an expression pays for.

cdef class ViewBase:
    cdef readonly Node _node

    def __cinit__(self, Node node not None, /):
        self._node = node


def viewed(tuple values not None, dict adapters not None, step_for, view_class, otherwise, /):
    cdef list arguments = []
    cdef Source first = None
    for value in values:
        adapter = adapters.get(type(value))
        if adapter is None:
            value = otherwise(value)
        else:
            value = view_class(input_node(step_for, value, adapter))
        if first is None and type(value) is view_class and (<ViewBase?>value)._node.anchored:
            first = (<ViewBase>value)._node.first
        arguments.append(value)
    return arguments, first
