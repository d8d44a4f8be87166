# Graph: the nodes under some roots, in order, and their structure as a key for programs.

@cython.final
cdef class Graph:
    cdef readonly list roots
    cdef readonly list nodes
    cdef readonly list sources
    cdef readonly list scalars
    cdef readonly bint is_traced
    cdef vector[int64_t] structure
    cdef vector[int64_t] positions  # Of the sources, among the operands of the call.

    def __cinit__(self, list roots not None):
        self.roots = roots
        self.nodes = []
        self.sources = []
        self.scalars = []
        self.structure.reserve(128)
        for root in roots:
            self.structure.push_back(-1 - self.number(root))
        if len(self.nodes) > kMaxNodes:
            raise past_limit("steps", kMaxNodes)
        if len(self.sources) + len(roots) > kMaxArrays:
            raise past_limit("arrays, its results included", kMaxArrays)
        if len(self.scalars) > kMaxScalars:
            raise past_limit("scalars", kMaxScalars)

    cdef int64_t number(self, Node root) except -1:
        """Runs no Python code, so no other graph comes between.

        It keeps its own stack, since the longest chain would overflow a small thread's.
        """
        cdef PyObject* path[kMaxDepth]
        cdef int length = not self.has(root)
        path[0] = <PyObject*>root
        while length:
            for operand in (<Node>path[length - 1]).operands:
                if not self.has(<Node>operand):
                    path[length] = <PyObject*>operand
                    length += 1
                    break
            else:
                length -= 1
                self.add(<Node>path[length])
        return root.number

    cdef bint has(self, Node node) except -1:
        return node.number < len(self.nodes) and self.nodes[node.number] is node

    cdef int add(self, Node node) except -1:
        """Requires: it has the node's operands."""
        cdef int64_t operands[3]
        cdef int count = 0, position
        for operand in node.operands:
            operands[count] = (<Node>operand).number
            count += 1
        if node.value is not None:
            self.scalars.append(node.value)
        elif count == 0:
            operands[0] = self.slot_of(node.first)
            count = 1
        self.structure.push_back(<int64_t><void*>node.step)
        for position in range(count):
            self.structure.push_back(operands[position])
        node.number = len(self.nodes)
        self.nodes.append(node)
        return 0

    cpdef int slot_of(self, Source source) except -1:
        cdef int slot = self.find(source)
        if slot >= 0:
            return slot
        self.sources.append(source)
        self.is_traced |= source.library is None
        return len(self.sources) - 1

    cdef int find(self, Source source) except -2:
        cdef Source other
        cdef int slot
        for slot in range(len(self.sources)):
            other = self.sources[slot]
            if other.array is not source.array or other.position != source.position:
                continue
            if other is not source and not describes_same_array(other.seen, source.seen):
                raise ValueError(
                    f"an array was {summary(other.seen)} in one view, and {summary(source.seen)} "
                    "in another. Make the views again."
                )
            return slot
        return -1

    def bind(self, Call call not None, /):
        cdef Source source
        for source in self.sources:
            if source.array is call:
                self.positions.push_back(source.position)
            else:
                self.positions.push_back(call.count)
                call.take(source, False)

    def position_of(self, Source source not None, /):
        cdef int slot = self.find(source)
        return None if slot < 0 else self.positions.at(slot)

    def key(self, Call call not None, options, /):
        cdef Key key = Key.__new__(Key)
        key.add(self.structure.size())
        key.words.insert(key.words.end(), self.structure.begin(), self.structure.end())
        key.words.insert(key.words.end(), self.positions.begin(), self.positions.end())
        key.add_object(options)
        key.add_call(call)
        return key.finish()

    def detached(self, list layouts not None, /):
        cdef list sources = [placeholder(None, k, layouts[k]) for k in self.positions]
        cdef dict copies = {}
        cdef Node node
        for node in self.nodes:
            if node.operands:
                copies[node] = new_node(node.step, tuple([copies[each] for each in node.operands]))
            elif node.value is None:
                copies[node] = input_node(sources[self.slot_of(node.first)], node.step)
            else:
                copies[node] = node
        return [copies[root] for root in self.roots]
