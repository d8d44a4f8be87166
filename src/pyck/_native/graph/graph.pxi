# Graph: the nodes under some roots, in order, and their structure as a key for programs.

@cython.final
cdef class Graph:
    cdef readonly list roots
    cdef readonly list nodes
    cdef readonly list sources
    cdef readonly list scalars
    cdef readonly bint is_traced
    cdef dict slots  # By the identity of each array and its position, once there are many.
    cdef vector[int64_t] structure
    cdef vector[int64_t] positions  # Of the sources, among the operands of the call.

    def __cinit__(self, list roots not None):
        self.roots = roots
        self.nodes = []
        self.sources = []
        self.scalars = []
        self.structure.reserve(128)
        cdef int allowance = 1
        for root in roots:
            self.structure.push_back(-1 - self.number(root))
            allowance = max(allowance, (<Node>root).allowance)
        if len(self.nodes) > allowance * kMaxNodes:
            raise past_limit("steps", allowance * kMaxNodes)
        if len(self.sources) + len(roots) > allowance * kMaxArrays:
            raise past_limit("arrays, its results included", allowance * kMaxArrays)
        if len(self.scalars) > allowance * kMaxScalars:
            raise past_limit("scalars", allowance * kMaxScalars)

    cdef int64_t number(self, Node root) except -1:
        """Runs no Python code, so no other graph comes between.

        It keeps its own stack, since the longest chain would overflow a small thread's.
        """
        cdef PyObject* path[kMaxDepth]
        cdef int32_t visited[kMaxDepth]  # Of the operands of each.
        cdef int length = not self.has(root)
        cdef tuple operands
        path[0], visited[0] = <PyObject*>root, 0
        while length:
            operands = (<Node>path[length - 1]).operands
            if visited[length - 1] == len(operands):
                length -= 1
                self.add(<Node>path[length])
                continue
            operand = operands[visited[length - 1]]
            visited[length - 1] += 1
            if not self.has(<Node>operand):
                path[length], visited[length] = <PyObject*>operand, 0
                length += 1
        return root.number

    cdef bint has(self, Node node) except -1:
        return node.number < len(self.nodes) and self.nodes[node.number] is node

    cdef int add(self, Node node) except -1:
        """Requires: it has the node's operands."""
        self.structure.push_back(<int64_t><void*>node.step)
        for operand in node.operands:
            self.structure.push_back((<Node>operand).number)
        if node.value is not None:
            self.scalars.append(node.value)
        elif not node.operands:
            self.structure.push_back(self.slot_of(node.first))
        node.number = len(self.nodes)
        self.nodes.append(node)
        return 0

    cpdef int slot_of(self, Source source) except -1:
        cdef int slot = self.find(source)
        if slot >= 0:
            return slot
        self.sources.append(source)
        self.is_traced |= source.library is None
        if len(self.sources) == kMaxArrays:
            self.slots = {}
        if self.slots is not None:
            for slot in range(len(self.slots), len(self.sources)):
                source = self.sources[slot]
                self.slots[(id(source.array), source.position)] = slot
        return len(self.sources) - 1

    cdef int find(self, Source source) except -2:
        cdef Source other
        cdef int slot, first = 0, end = len(self.sources)
        if self.slots is not None:
            first = self.slots.get((id(source.array), source.position), end)
            end = min(first + 1, end)
        for slot in range(first, end):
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
