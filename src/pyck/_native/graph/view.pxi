# ViewBase: the part of a view that every step of an expression pays for.

cdef class ViewBase:
    cdef Node node
    cdef ViewBase base
    cdef Node origin  # The base's node, when this one was made of it.
    cdef readonly bint _is_array
    cdef readonly Py_ssize_t _epoch
    cdef public object _on_use, _memory

    def __cinit__(self, node, ViewBase shared=None, bint is_array=False, /):
        if type(node) is not Node:
            raise TypeError("a View cannot be constructed directly: use pyck.view")
        self.node = <Node>node
        self.base = None if shared is None else shared.find_base()
        self.origin = None if shared is None else self.base.node
        self._is_array = is_array
        self._epoch = epoch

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
        if self.base is not None and self.origin is not base.node:
            self.follow_base()
        return self.node

    cdef follow_base(self):
        cdef Node node = self.base.node
        for move in self.list_moves():
            node = new_node(move.step, (node, *move.operands[1:]))
        self.node, self.origin = node, self.base.node

    cdef list list_moves(self):
        cdef list moves = []
        cdef Node node = self.node
        while self.base is not None and node is not self.origin:
            moves.append(node)
            node = node.operands[0]
        return moves[::-1]

    @property
    def _moves(self):
        return self._node and self.list_moves()

    def _assign(self, Node node not None, /):
        self.find_base().node = node


def view_arrays(tuple values not None, view_class, /):
    cdef list viewed = []
    cdef bint is_complete = True
    cdef Source source
    for value in values:
        node = None
        adapter = adapters.get(type(value))
        if adapter is not None:
            source = Source.__new__(Source)
            source.look_at(value, adapter)
            node = input_node(source)
        if node is not None:
            value = view_class(node, None, True)
        elif type(value) is not view_class and type(value) not in constant_types:
            is_complete = False
        viewed.append(value)
    return viewed, is_complete


def first_array(values, /):
    for value in values:
        if isinstance(value, ViewBase) and (<ViewBase>value).node.anchored:
            return (<ViewBase>value).node.first
    return None
