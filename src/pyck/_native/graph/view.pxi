# ViewBase: the part of a view that every step of an expression pays for.

cdef class ViewBase:
    cdef Node node
    cdef ViewBase base
    cdef readonly bint _is_array
    cdef public object _on_use

    def __cinit__(self, Node node not None, ViewBase shared=None, bint is_array=False, /):
        self.node = node
        self.base = None if shared is None else shared.find_base()
        self._is_array = is_array

    cdef ViewBase find_base(self):
        return self if self.base is None else self.base

    @property
    def _base(self):
        return self.find_base()

    @property
    def _node(self):
        cdef ViewBase base = self.find_base()
        if base._on_use is not None:
            on_use, base._on_use = base._on_use, None
            on_use()
        return self.node


def viewed(tuple values not None, dict adapters not None, step_for, view_class, otherwise, /):
    cdef list arguments = []
    cdef Source first = None
    for value in values:
        adapter = adapters.get(type(value))
        if adapter is None:
            value = otherwise(value)
        else:
            value = view_class(input_node(step_for, value, adapter), None, True)
        if first is None and type(value) is view_class and (<ViewBase?>value).node.anchored:
            first = (<ViewBase>value).node.first
        arguments.append(value)
    return arguments, first
